// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/keys.h"

#include <errno.h>
#include <sys/random.h>

#include "uverbs/odp.h"

#define ACCESS_PERSISTENT FLUSH_ACCESS(XROCE_FLUSH_PERSISTENT)
#define ACCESS_SUPPORTED                                                             \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED |     \
	 IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB | FLUSH_ACCESS(XROCE_FLUSH_TYPES))
/* Flags in this range are hints, which a device may ignore. */
#define ACCESS_OPTIONAL (0x3ffU * IBV_ACCESS_OPTIONAL_FIRST)

int uverbs_alloc_pd(struct call *call)
{
	struct ib_uverbs_alloc_pd_resp *resp = call->out;
	struct pd *pd = object_create(call->ctx, RESOURCE_PD, sizeof(*pd));

	if (!pd)
		return -ENOMEM;
	resp->pd_handle = pd->obj.handle;
	return 0;
}

void pd_destroy(struct context *ctx, struct object *obj)
{
	object_free(ctx, RESOURCE_PD, obj);
}

int uverbs_dealloc_pd(struct call *call)
{
	const struct ib_uverbs_dealloc_pd *cmd = call->in;
	struct pd *pd = context_get(call->ctx, RESOURCE_PD, cmd->pd_handle);

	if (!pd)
		return -ENOENT;
	if (pd->obj.users)
		return -EBUSY;
	pd_destroy(call->ctx, &pd->obj);
	return 0;
}

/* A key is all that stands between a peer and the memory, so every bit of it is random. */
static int create_key(struct context *ctx, uint32_t pd_handle, const struct key *key,
		      struct verbs_key **out)
{
	enum resource kind = key->type == KEY_REGION ? RESOURCE_MR : RESOURCE_MW;
	struct pd *pd = context_get(ctx, RESOURCE_PD, pd_handle);
	struct verbs_key *vk;
	int err;

	if (!pd)
		return -ENOENT;
	vk = object_create(ctx, kind, sizeof(*vk));
	if (!vk)
		return -ENOMEM;
	vk->key = *key;
	vk->key.pd = vk->pd = pd;
	do {
		if (getrandom(&vk->key.value, sizeof(vk->key.value), 0) < 0)
			err = -EIO;
		else
			err = key_insert(&ctx->keys, &vk->key);
	} while (err == -EEXIST);
	if (err) {
		object_free(ctx, kind, &vk->obj);
		return err;
	}
	pd->obj.users++;
	*out = vk;
	return 0;
}

static void destroy_key(struct context *ctx, enum resource kind, struct object *obj)
{
	struct verbs_key *vk = container_of(obj, struct verbs_key, obj);

	key_remove(&ctx->keys, &vk->key);
	backing_release(ctx, vk->backing);
	vk->pd->obj.users--;
	object_free(ctx, kind, obj);
}

void region_destroy(struct context *ctx, struct object *obj)
{
	if (container_of(obj, struct verbs_key, obj)->key.access & IBV_ACCESS_ON_DEMAND)
		odp_remove_region(ctx);
	destroy_key(ctx, RESOURCE_MR, obj);
}

void window_destroy(struct context *ctx, struct object *obj)
{
	destroy_key(ctx, RESOURCE_MW, obj);
}

static int check_region(const struct ib_uverbs_reg_mr *cmd)
{
	uint32_t access = cmd->access_flags & ~ACCESS_OPTIONAL;

	if (access & ~ACCESS_SUPPORTED)
		return -EINVAL;
	if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	    !(access & IBV_ACCESS_LOCAL_WRITE))
		return -EINVAL;
	if (cmd->length && (cmd->start + (cmd->length - 1) < cmd->start ||
			    cmd->hca_va + (cmd->length - 1) < cmd->hca_va))
		return -EINVAL;
	/* The mappings of an on-demand region may change, and with them what there is to sync. */
	if (access & IBV_ACCESS_ON_DEMAND && access & ACCESS_PERSISTENT)
		return -EINVAL;
	/* An implicit region has pages of every size. */
	return cmd->length == UINT64_MAX && access & IBV_ACCESS_HUGETLB ? -EINVAL : 0;
}

static void describe_region(struct key *key, const struct ib_uverbs_reg_mr *cmd)
{
	key->access = cmd->access_flags & (ACCESS_SUPPORTED | IBV_ACCESS_RELAXED_ORDERING);
	key->iova = cmd->access_flags & IBV_ACCESS_ZERO_BASED ? 0 : cmd->hca_va;
	key->addr = cmd->start;
	key->length = cmd->length;
}

int uverbs_reg_mr(struct call *call)
{
	const struct ib_uverbs_reg_mr *cmd = call->in;
	struct ib_uverbs_reg_mr_resp *resp = call->out;
	struct key key = { .type = KEY_REGION, .valid = true };
	bool on_demand = cmd->access_flags & IBV_ACCESS_ON_DEMAND;
	struct verbs_key *mr;
	int err = check_region(cmd);

	describe_region(&key, cmd);
	if (!err && on_demand)
		err = odp_check(call->ctx);
	if (!err)
		err = create_key(call->ctx, cmd->pd_handle, &key, &mr);
	if (err)
		return err;
	if (on_demand)
		odp_add_region(call->ctx);
	err = key.access & ACCESS_PERSISTENT ? backing_adopt(call, &mr->backing) : 0;
	if (err) {
		region_destroy(call->ctx, &mr->obj);
		return err;
	}
	mr->hca_va = cmd->hca_va;
	resp->mr_handle = mr->obj.handle;
	resp->lkey = resp->rkey = mr->key.value;
	return 0;
}

/* The registration that would give the region as it is to become. */
static void merge_changes(const struct verbs_key *mr, const struct ib_uverbs_rereg_mr *cmd,
			  struct ib_uverbs_reg_mr *wanted)
{
	bool moves = cmd->flags & IBV_REREG_MR_CHANGE_TRANSLATION;

	*wanted = (struct ib_uverbs_reg_mr){
		.start = moves ? cmd->start : mr->key.addr,
		.length = moves ? cmd->length : mr->key.length,
		.hca_va = moves ? cmd->hca_va : mr->hca_va,
		.pd_handle =
			cmd->flags & IBV_REREG_MR_CHANGE_PD ? cmd->pd_handle : mr->pd->obj.handle,
		.access_flags = cmd->flags & IBV_REREG_MR_CHANGE_ACCESS ? cmd->access_flags
									: mr->key.access,
	};
}

static int check_change(struct context *ctx, const struct verbs_key *mr,
			const struct ib_uverbs_reg_mr *wanted, bool moves)
{
	if (wanted->access_flags & ACCESS_PERSISTENT &&
	    (moves || !(mr->key.access & ACCESS_PERSISTENT))) {
		client_explain(context_client(ctx),
			       "only ibv_reg_mr makes memory persistent; register a new region");
		return -EOPNOTSUPP;
	}
	if (mr->key.windows) {
		client_explain(context_client(ctx), "a memory window is still bound to the region");
		return -EBUSY;
	}
	/* libibverbs remembers the flag, to undo ibv_fork_init()'s work at deregistration. */
	if ((mr->key.access ^ wanted->access_flags) & IBV_ACCESS_ON_DEMAND) {
		client_explain(context_client(ctx),
			       "IBV_ACCESS_ON_DEMAND cannot be changed; register a new region");
		return -EOPNOTSUPP;
	}
	return check_region(wanted);
}

/* The key stays, and a failure changes nothing. */
int uverbs_rereg_mr(struct call *call)
{
	const struct ib_uverbs_rereg_mr *cmd = call->in;
	struct ib_uverbs_rereg_mr_resp *resp = call->out;
	struct verbs_key *mr = context_get(call->ctx, RESOURCE_MR, cmd->mr_handle);
	struct ib_uverbs_reg_mr wanted;
	struct pd *pd;
	int err;

	if (!cmd->flags || cmd->flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		return cmd->flags ? -EOPNOTSUPP : -EINVAL;
	if (!mr)
		return -ENOENT;
	merge_changes(mr, cmd, &wanted);
	pd = context_get(call->ctx, RESOURCE_PD, wanted.pd_handle);
	err = pd ? check_change(call->ctx, mr, &wanted,
				cmd->flags & IBV_REREG_MR_CHANGE_TRANSLATION)
		 : -ENOENT;
	if (err)
		return err;
	describe_region(&mr->key, &wanted);
	mr->hca_va = wanted.hca_va;
	mr->pd->obj.users--;
	mr->key.pd = mr->pd = pd;
	pd->obj.users++;
	resp->lkey = resp->rkey = mr->key.value;
	return 0;
}

int uverbs_query_mr(struct call *call)
{
	const struct xroce_query_mr *cmd = call->in;
	struct xroce_query_mr_resp *resp = call->out;
	const struct verbs_key *mr = context_get(call->ctx, RESOURCE_MR, cmd->mr_handle);

	if (!mr)
		return -ENOENT;
	resp->start = mr->key.addr;
	resp->length = mr->key.length;
	resp->access_flags = mr->key.access;
	return 0;
}

int uverbs_dereg_mr(struct call *call)
{
	const struct ib_uverbs_dereg_mr *cmd = call->in;
	struct verbs_key *mr = context_get(call->ctx, RESOURCE_MR, cmd->mr_handle);

	if (!mr)
		return -ENOENT;
	if (mr->key.windows)
		return -EBUSY;
	region_destroy(call->ctx, &mr->obj);
	return 0;
}

int uverbs_alloc_mw(struct call *call)
{
	const struct ib_uverbs_alloc_mw *cmd = call->in;
	struct ib_uverbs_alloc_mw_resp *resp = call->out;
	struct key key = { .type = cmd->mw_type == IBV_MW_TYPE_1 ? KEY_WINDOW_1 : KEY_WINDOW_2 };
	struct verbs_key *mw;
	int err;

	if (cmd->mw_type != IBV_MW_TYPE_1 && cmd->mw_type != IBV_MW_TYPE_2)
		return -EINVAL;
	err = create_key(call->ctx, cmd->pd_handle, &key, &mw);
	if (err)
		return err;
	resp->mw_handle = mw->obj.handle;
	resp->rkey = mw->key.value;
	return 0;
}

int uverbs_dealloc_mw(struct call *call)
{
	const struct ib_uverbs_dealloc_mw *cmd = call->in;
	struct verbs_key *mw = context_get(call->ctx, RESOURCE_MW, cmd->mw_handle);

	if (!mw)
		return -ENOENT;
	window_destroy(call->ctx, &mw->obj);
	return 0;
}
