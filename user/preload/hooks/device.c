// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The one function of libibverbs that is hooked. That library refuses XRC by itself, with an errno
 * that few programs print; passed on to the daemon, the refusal is there for `xroce why`.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "preload/hooks/hook.h"
#include "preload/verbs/context.h"

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct ib_uverbs_cmd_hdr command = { .command = IB_USER_VERBS_CMD_OPEN_XRCD,
					     .in_words = sizeof(command) / 4 };

	if (write(context->cmd_fd, &command, sizeof(command)) >= 0)
		errno = EOPNOTSUPP;
	return NULL;
}

/* A Python wheel gives its copy a longer name. */
static int find_library(struct dl_phdr_info *info, size_t size, void *path)
{
	*(const char **)path = info->dlpi_name;
	return !strncmp(basename(info->dlpi_name), "libibverbs", strlen("libibverbs"));
}

/* RTLD_NEXT does not see a library that only a plugin has loaded. */
static typeof(&ibv_open_device) real_open_device(void)
{
	void *function = dlsym(RTLD_NEXT, "ibv_open_device"), *library;
	const char *path;

	if (function || !dl_iterate_phdr(find_library, &path))
		return function;
	library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	if (library) {
		function = dlsym(library, "ibv_open_device");
		dlclose(library);
	}
	return function;
}

HOOK(struct ibv_context *, ibv_open_device, struct ibv_device *device)
{
	typeof(&ibv_open_device) open_device = real_open_device();
	struct ibv_context *context;
	struct verbs_context *extended;

	if (!open_device) {
		errno = ENOSYS;
		return NULL;
	}
	context = open_device(device);
	extended =
		context && fd_file(context->cmd_fd) ? verbs_get_ctx_op(context, open_xrcd) : NULL;
	if (extended)
		extended->open_xrcd = open_xrcd;
	return context;
}
