// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The functions of libibverbs that keep from the kernel something that the daemon has use for. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "preload/hooks/hook.h"
#include "preload/verbs/context.h"
#include "preload/verbs/uverbs.h"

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
static void *find_function(void **kept, const char *name)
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

/* libibverbs refuses XRC by itself. The daemon is asked too, so that `xroce why` knows. */
static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct ib_uverbs_cmd_hdr command = { .command = IB_USER_VERBS_CMD_OPEN_XRCD,
					     .in_words = sizeof(command) / 4 };

	if (write(context->cmd_fd, &command, sizeof(command)) >= 0)
		errno = EOPNOTSUPP;
	return NULL;
}

HOOK(struct ibv_context *, ibv_open_device, struct ibv_device *device)
{
	static void *kept;
	typeof(&ibv_open_device) real = find_function(&kept, "ibv_open_device");
	struct ibv_context *context = real ? real(device) : NULL;

	if (context && fd_file(context->cmd_fd) && verbs_get_ctx_op(context, open_xrcd))
		verbs_get_ctx(context)->open_xrcd = open_xrcd;
	return context;
}

/* libibverbs removes the optional access flags, unless the kernel has the ioctl interface. */
HOOK(struct ibv_mr *, ibv_reg_mr_iova2, struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
     unsigned int access)
{
	static void *kept;
	typeof(&ibv_reg_mr_iova2) real = find_function(&kept, "ibv_reg_mr_iova2");
	struct ibv_mr *mr;

	uverbs_optional_access = access & IBV_ACCESS_RELAXED_ORDERING;
	mr = real ? real(pd, addr, length, iova, access) : NULL;
	uverbs_optional_access = 0;
	return mr;
}
