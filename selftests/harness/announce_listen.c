// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Preloaded into a stock server to tell the harness when a client may connect. */
#include <dlfcn.h>
#include <stdio.h>

#include <rdma/rdma_cma.h>

__attribute__((visibility("default"))) int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	typeof(rdma_listen) *real = dlsym(RTLD_NEXT, "rdma_listen");
	int err = real(id, backlog);

	if (!err)
		fputs("rdma_listen: listening\n", stderr);
	return err;
}
