// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The functions of libibverbs that have no public pointer to replace. */
#include "preload/extensions/device.h"
#include "preload/extensions/domains.h"
#include "preload/extensions/library.h"
#include "preload/extensions/regions.h"
#include "preload/hooks/hook.h"
#include "preload/verbs/uverbs.h"

HOOK(struct ibv_context *, ibv_open_device, struct ibv_device *device)
{
	struct ibv_context *context = LIBRARY_CALL(NULL, ibv_open_device, device);

	if (context && library_is_ours(context))
		device_extend(context);
	return context;
}

/* libibverbs removes the optional access flags, unless the kernel has the ioctl interface. */
HOOK(struct ibv_mr *, ibv_reg_mr_iova2, struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
     unsigned int access)
{
	struct ibv_mr *mr;

	uverbs_optional_access = access & IBV_ACCESS_RELAXED_ORDERING;
	mr = LIBRARY_CALL(NULL, ibv_reg_mr_iova2, pd, addr, length, iova, access);
	uverbs_optional_access = 0;
	return mr;
}

HOOK(int, ibv_rereg_mr, struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
     int access)
{
	if (library_is_ours(mr->context))
		return regions_rereg_mr(mr, flags, pd, addr, length, access);
	return LIBRARY_CALL(IBV_REREG_MR_ERR_INPUT, ibv_rereg_mr, mr, flags, pd, addr, length,
			    access);
}

HOOK(int, ibv_dealloc_pd, struct ibv_pd *pd)
{
	int err;

	return domains_dealloc_pd(pd, &err) ? err : LIBRARY_CALL(ENOSYS, ibv_dealloc_pd, pd);
}
