// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/odp.h"

#include <errno.h>

#include "uverbs/ring.h"

// NOLINTNEXTLINE(misc-redundant-expression)
_Static_assert(DMA_CALL_MAX <= XROCE_COPY_BYTES, "an access is one request to the copier");

int uverbs_open_copier(struct call *call)
{
	struct xroce_open_copier_resp *resp = call->out;
	struct context *ctx = call->ctx;

	if (!ctx->copier_extent) {
		if (ring_alloc_memory(ctx, arena_round(sizeof(struct xroce_copier)),
				      &ctx->copier_extent))
			return -ENOMEM;
		copier_open(&ctx->copier, ctx->copier_extent->data, context_client(ctx)->uid);
	}
	resp->offset = ctx->copier_extent->offset;
	return 0;
}

int odp_check(struct context *ctx)
{
	if (ctx->copier_extent)
		return 0;
	client_explain(
		context_client(ctx),
		"on-demand paging needs the preload library that came with xroced, and the program to be allowed process_vm_writev() on itself");
	return -EOPNOTSUPP;
}

static void set_fallback(struct context *ctx, struct memory *fallback)
{
	if (ctx->access == &ctx->process_vm.memory)
		ctx->process_vm.fallback = fallback;
	else
		ctx->access = fallback;
}

void odp_add_region(struct context *ctx)
{
	if (!ctx->on_demand_regions++)
		set_fallback(ctx, &ctx->copier.memory);
}

void odp_remove_region(struct context *ctx)
{
	if (!--ctx->on_demand_regions)
		set_fallback(ctx, &ctx->procmem.memory);
}

/* The errnos are those of ibv_advise_mr(3). */
static int errno_of(enum xroce_key_fault fault)
{
	switch (fault) {
	case XROCE_KEY_OK:
		return 0;
	case XROCE_KEY_UNKNOWN:
	case XROCE_KEY_STALE:
		return -ENOENT;
	case XROCE_KEY_WRONG_PD:
		return -EPERM;
	case XROCE_KEY_OUT_OF_RANGE:
		return -EFAULT;
	default:
		return -EINVAL;
	}
}

int uverbs_advise_mr(struct call *call)
{
	const struct xroce_advise_mr *cmd = call->in;
	struct xroce_advise_mr_resp *resp = call->out;
	struct key_scope scope = { .table = &call->ctx->keys,
				   .pd = context_get(call->ctx, RESOURCE_PD, cmd->pd_handle) };
	enum xroce_key_fault fault;
	uint64_t start;

	if (!scope.pd)
		return -EINVAL;
	fault = key_resolve(&scope, cmd->lkey, cmd->iova, cmd->length, IBV_ACCESS_ON_DEMAND,
			    &start);
	if (fault)
		return errno_of(fault);
	if (cmd->writable &&
	    key_resolve(&scope, cmd->lkey, cmd->iova, cmd->length, IBV_ACCESS_LOCAL_WRITE, &start))
		return -EPERM;
	resp->start = start;
	return 0;
}
