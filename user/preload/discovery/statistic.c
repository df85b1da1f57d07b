// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* As on Soft-RoCE, counters belong to the port, none is optional, and no QP can be bound to one. */
#include "preload/discovery/statistic.h"

#include <xroce/observe.h>

#include "preload/discovery/resource.h"

static size_t begin_port(struct query *query)
{
	size_t start = query_begin_device(query);

	put_u32(query->out, RDMA_NLDEV_ATTR_PORT_INDEX, PORT_INDEX);
	return start;
}

static int get_counters(struct query *query, bool with_values)
{
	static struct xroce_hw_counter counters[XROCE_MAX_REPLY / sizeof(struct xroce_hw_counter)];
	struct rpc_call call = { .op = XROCE_READ_HW_COUNTERS,
				 .reply = counters,
				 .reply_size = sizeof(counters) };
	struct answers *out = query->out;
	int err = query_call(query, &call);
	size_t start, table;

	if (err)
		return err;
	start = begin_port(query);
	table = nest_begin(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	for (size_t i = 0; i < call.reply_len / sizeof(*counters); i++) {
		size_t entry = nest_begin(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		put_string(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, counters[i].name);
		if (with_values)
			put_u64(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, counters[i].value);
		else
			put_u32(out, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, i);
		nest_end(out, entry);
	}
	nest_end(out, table);
	answer_end(out, start);
	return 0;
}

static int get_qp_counters(struct query *query)
{
	size_t start;

	if (query->dump)
		return 0;
	if (query_u32(query, RDMA_NLDEV_ATTR_STAT_COUNTER_ID))
		return -ENOENT;
	start = begin_port(query);
	put_u32(query->out, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_NONE);
	answer_end(query->out, start);
	return 0;
}

int statistic_get(struct query *query)
{
	const uint32_t *of = query_u32(query, RDMA_NLDEV_ATTR_STAT_RES);

	if (!of)
		return get_counters(query, true);
	if (*of == RDMA_NLDEV_ATTR_RES_QP)
		return get_qp_counters(query);
	return *of == RDMA_NLDEV_ATTR_RES_MR ? resource_get_mr_counters(query) : -EINVAL;
}

int statistic_get_status(struct query *query)
{
	return get_counters(query, false);
}
