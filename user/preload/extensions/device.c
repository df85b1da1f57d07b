// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/extensions/device.h"

#include <stdatomic.h>

#include "preload/extensions/domains.h"
#include "preload/extensions/library.h"
#include "preload/extensions/regions.h"
#include "preload/extensions/timestamps.h"

/* The provider's own functions, which are the same for every context. */
static struct {
	_Atomic typeof(((struct verbs_context *)0)->query_device_ex) query_device_ex;
	_Atomic typeof(((struct verbs_context *)0)->create_cq_ex) create_cq_ex;
} provider;

/* libibverbs refuses XRC by itself. The daemon is asked too, so that `xroce why` knows. */
static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	errno = library_command(context, IB_USER_VERBS_CMD_OPEN_XRCD, "", 0, 0) ?: EOPNOTSUPP;
	return NULL;
}

/* Here and not in the daemon, since a program that bypasses the hooks gets no timestamps. */
static int query_device_ex(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t attr_size)
{
	int err = atomic_load(&provider.query_device_ex)(context, input, attr, attr_size);

	if (!err)
		timestamps_describe(attr, attr_size);
	return err;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	bool has_parent = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD;
	/* An older program's structure ends before the fields that comp_mask does not name. */
	struct ibv_cq_init_attr_ex plain = {
		.cqe = attr->cqe,
		.cq_context = attr->cq_context,
		.channel = attr->channel,
		.comp_vector = attr->comp_vector,
		.wc_flags = attr->wc_flags & ~(uint64_t)TIMESTAMP_WC_FLAGS,
		.comp_mask = attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_PD,
		.flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0,
	};
	struct ibv_cq_ex *cq = atomic_load(&provider.create_cq_ex)(context, &plain);
	int err = 0;

	if (!cq)
		return NULL;
	if (has_parent)
		err = domains_add_cq(attr->parent_domain, cq);
	if (!err && attr->wc_flags & TIMESTAMP_WC_FLAGS)
		err = timestamps_enable(cq);
	if (!err)
		return cq;
	LIBRARY_CALL(ENOSYS, ibv_destroy_cq, ibv_cq_ex_to_cq(cq));
	errno = err;
	return NULL;
}

void device_extend(struct ibv_context *context)
{
	/* The structure grows downwards, and this is the latest of the operations. */
	struct verbs_context *ops = verbs_get_ctx_op(context, advise_mr);

	if (!ops)
		return;
	provider.query_device_ex = ops->query_device_ex;
	provider.create_cq_ex = ops->create_cq_ex;
	ops->query_device_ex = query_device_ex;
	ops->create_cq_ex = create_cq_ex;
	ops->open_xrcd = open_xrcd;
	ops->query_rt_values = timestamps_query_rt_values;
	ops->alloc_td = domains_alloc_td;
	ops->dealloc_td = domains_dealloc_td;
	ops->alloc_parent_domain = domains_alloc_parent;
	ops->advise_mr = regions_advise_mr;
}
