/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* libibverbs, which the program has loaded and this library does not link with. */
#ifndef XROCE_PRELOAD_EXTENSIONS_LIBRARY_H
#define XROCE_PRELOAD_EXTENSIONS_LIBRARY_H

#include "preload/real.h"
#include "preload/verbs/context.h"

void *library_find(void **kept, const char *name);

/* Call libibverbs's own function. If there is none, the result is missing and errno is ENOSYS. */
#define LIBRARY_CALL(missing, name, ...)                                 \
	({                                                               \
		static void *kept_;                                      \
		typeof(&(name)) function_ = library_find(&kept_, #name); \
		function_ ? function_(__VA_ARGS__) : (missing);          \
	})

/* Whether it is an xroce device, and not one of the kernel's. */
static inline bool library_is_ours(const struct ibv_context *context)
{
	return fd_file(context->cmd_fd);
}

/* With the lock. NULL unless this process has the device open. */
struct context *library_context(const struct ibv_context *context);
/* With the lock. NULL if the program has closed the CQ's device. */
struct queue *library_cq(const struct ibv_cq_ex *cq);

/*
 * Send a plain command, as a provider does. If there is room for a response, args starts with a
 * pointer to it. Returns 0, or an errno that it also sets.
 */
int library_command(struct ibv_context *context, uint32_t op, const void *args, size_t size,
		    size_t response_size);

#endif
