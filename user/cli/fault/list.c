// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/fault/list.h"

#include <stdlib.h>

static int compare_ids(const void *a, const void *b)
{
	const struct xroce_fault_info *one = a, *other = b;

	return (one->id > other->id) - (one->id < other->id);
}

int fault_list(const struct rpc *rpc, struct xroce_fault_info list[XROCE_MAX_FAULTS])
{
	struct rpc_call call = { .op = XROCE_LIST_FAULTS,
				 .reply = list,
				 .reply_size = XROCE_MAX_FAULTS * sizeof(*list) };
	int err = rpc_call(rpc->sock, &call);

	if (err)
		return err;
	qsort(list, call.reply_len / sizeof(*list), sizeof(*list), compare_ids);
	return call.reply_len / sizeof(*list);
}
