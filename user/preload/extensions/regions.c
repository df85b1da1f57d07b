// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/extensions/regions.h"

#include "preload/extensions/library.h"
#include "preload/memory.h"
#include "preload/verbs/uverbs.h"

/* libibverbs exports these, but declares them only for providers. */
int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

static int query_region(struct ibv_mr *mr, struct xroce_query_mr_resp *region)
{
	struct xroce_query_mr cmd = { .response = (uintptr_t)region, .mr_handle = mr->handle };

	return library_command(mr->context, XROCE_CMD_QUERY_MR, &cmd, sizeof(cmd), sizeof(*region));
}

/* Returns 0, or an errno that it also sets. */
static int change_region(struct ibv_mr *mr, struct xroce_query_mr_resp region,
			 struct ib_uverbs_rereg_mr *cmd)
{
	int err = 0;

	if (cmd->flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		region.start = cmd->start;
		region.length = cmd->length;
	}
	if (cmd->flags & IBV_REREG_MR_CHANGE_ACCESS)
		region.access_flags = cmd->access_flags;
	if (cmd->flags & ~IBV_REREG_MR_CHANGE_PD)
		err = uverbs_check_region(region.start, region.length, region.access_flags);
	if (err)
		return errno = -err;
	return library_command(mr->context, IB_USER_VERBS_CMD_REREG_MR, cmd, sizeof(*cmd),
			       sizeof(struct ib_uverbs_rereg_mr_resp));
}

static bool is_valid_change(const struct ibv_mr *mr, int flags, const struct ibv_pd *pd,
			    const void *addr, size_t length, int access)
{
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION && !(addr && length))
		return false;
	if (flags & IBV_REREG_MR_CHANGE_PD && !(pd && pd->context == mr->context))
		return false;
	return !(flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) &&
	       (!access || flags & IBV_REREG_MR_CHANGE_ACCESS);
}

/* Keeps errno. */
static bool allow_fork(void *addr, size_t length)
{
	int saved = errno, err = LIBRARY_CALL(-1, ibv_dofork_range, addr, length);

	errno = saved;
	return !err;
}

int regions_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		     int access)
{
	struct ib_uverbs_rereg_mr_resp response;
	struct ib_uverbs_rereg_mr cmd = { .response = (uintptr_t)&response,
					  .mr_handle = mr->handle,
					  .flags = flags,
					  .start = (uintptr_t)addr,
					  .length = length,
					  .hca_va = (uintptr_t)addr,
					  .access_flags = access };
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION, counts_forks;
	struct xroce_query_mr_resp old;

	if (!is_valid_change(mr, flags, pd, addr, length, access)) {
		errno = EINVAL;
		return IBV_REREG_MR_ERR_INPUT;
	}
	if (flags & IBV_REREG_MR_CHANGE_PD)
		cmd.pd_handle = pd->handle;
	if (query_region(mr, &old))
		return IBV_REREG_MR_ERR_CMD;

	/* After ibv_fork_init(), libibverbs counts the ordinary regions on each page. */
	counts_forks = moves && !(old.access_flags & IBV_ACCESS_ON_DEMAND);
	if (counts_forks && LIBRARY_CALL(-1, ibv_dontfork_range, addr, length))
		return IBV_REREG_MR_ERR_DONT_FORK_NEW;
	if (change_region(mr, old, &cmd))
		return !counts_forks || allow_fork(addr, length)
			       ? IBV_REREG_MR_ERR_CMD
			       : IBV_REREG_MR_ERR_CMD_AND_DO_FORK_NEW;
	if (flags & IBV_REREG_MR_CHANGE_PD)
		mr->pd = pd;
	if (moves) {
		mr->addr = addr;
		mr->length = length;
	}
	return !counts_forks || allow_fork(to_pointer(old.start), old.length)
		       ? 0
		       : IBV_REREG_MR_ERR_DO_FORK_OLD;
}

/* The device has no page tables of its own, so only the program's pages need to be present. */
static int prefetch(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, bool must_succeed,
		    const struct ibv_sge *sge)
{
	struct xroce_advise_mr_resp range;
	struct xroce_advise_mr cmd = { .response = (uintptr_t)&range,
				       .iova = sge->addr,
				       .length = sge->length,
				       .lkey = sge->lkey,
				       .pd_handle = pd->handle,
				       .writable = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE };
	int err =
		library_command(pd->context, XROCE_CMD_ADVISE_MR, &cmd, sizeof(cmd), sizeof(range));

	if (err || advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return err;
	return memory_check(range.start, sge->length, cmd.writable) && must_succeed ? EFAULT : 0;
}

int regions_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *sg_list, uint32_t num_sge)
{
	int err = 0;

	if ((unsigned int)advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return errno = EOPNOTSUPP;
	if (flags & ~IBV_ADVISE_MR_FLAG_FLUSH || !num_sge)
		return errno = EINVAL;
	for (uint32_t i = 0; !err && i < num_sge; i++)
		err = prefetch(pd, advice, flags & IBV_ADVISE_MR_FLAG_FLUSH, &sg_list[i]);
	return err ? (errno = err) : 0;
}
