// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/extensions/library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <xroce/control.h>

/* A Python wheel gives its copy a longer name. */
static int find_library(struct dl_phdr_info *info, size_t size, void *path)
{
	*(const char **)path = info->dlpi_name;
	return !strncmp(basename(info->dlpi_name), "libibverbs", strlen("libibverbs"));
}

/*
 * RTLD_NEXT does not see a library that only a plugin has loaded. Either way of finding it keeps it
 * loaded, so the result can be kept. Sets errno if it fails.
 */
void *library_find(void **kept, const char *name)
{
	void *function = __atomic_load_n(kept, __ATOMIC_ACQUIRE) ?: dlsym(RTLD_NEXT, name),
	     *library;
	const char *path;

	if (!function && dl_iterate_phdr(find_library, &path) &&
	    (library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD)))
		function = dlsym(library, name);
	if (function)
		__atomic_store_n(kept, function, __ATOMIC_RELEASE);
	else
		errno = ENOSYS;
	return function;
}

int library_command(struct ibv_context *context, uint32_t op, const void *args, size_t size,
		    size_t response_size)
{
	struct ib_uverbs_cmd_hdr header = { op, (sizeof(header) + size) / 4, response_size / 4 };
	char command[XROCE_MAX_REQUEST];

	memcpy(mempcpy(command, &header, sizeof(header)), args, size);
	return write(context->cmd_fd, command, sizeof(header) + size) < 0 ? errno : 0;
}

struct context *library_context(const struct ibv_context *context)
{
	struct file *file = fd_file(context->cmd_fd);

	return file && file_is_context(file) && file->state != FILE_INHERITED ? to_context(file)
									      : NULL;
}

struct queue *library_cq(const struct ibv_cq_ex *cq)
{
	struct context *context = library_context(cq->context);

	return context ? context_cq(context, cq) : NULL;
}
