// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/stats/snapshot.h"

#include <errno.h>
#include <stdlib.h>

#include "base/rpc.h"
#include "base/timer.h"
#include "cli/text.h"

#define QPS_PER_REPLY (XROCE_MAX_REPLY / sizeof(struct xroce_qp_info))

int snapshot_compare_qps(const void *left, const void *right)
{
	const struct xroce_qp_info *a = left, *b = right;

	return (int)a->proto.qpn - (int)b->proto.qpn;
}

static int read_qps(int sock, struct snapshot *snapshot)
{
	struct rpc_call call = { .op = XROCE_LIST_QPS,
				 .reply_size = QPS_PER_REPLY * sizeof(*snapshot->qps) };

	snapshot->qp_count = 0;
	do {
		struct xroce_qp_info *qps = reallocarray(
			snapshot->qps, snapshot->qp_count + QPS_PER_REPLY, sizeof(*qps));
		int err;

		if (!qps)
			return -ENOMEM;
		snapshot->qps = qps;
		call.reply = qps + snapshot->qp_count;
		err = rpc_call(sock, &call);
		if (err)
			return err;
		snapshot->qp_count += call.reply_len / sizeof(*qps);
		call.arg = call.value;
	} while (call.arg);
	qsort(snapshot->qps, snapshot->qp_count, sizeof(*snapshot->qps), snapshot_compare_qps);
	return 0;
}

bool snapshot_read(int sock, struct snapshot *snapshot)
{
	struct rpc_call devices = { .op = XROCE_LIST_DEVICES,
				    .reply = snapshot->devices,
				    .reply_size = sizeof(snapshot->devices) };
	struct rpc_call totals = { .op = XROCE_READ_TOTALS,
				   .arg = sizeof(snapshot->totals),
				   .reply = &snapshot->totals,
				   .reply_size = sizeof(snapshot->totals) };
	int err = rpc_call(sock, &devices) ?: rpc_call(sock, &totals);

	snapshot->time = clock_now();
	snapshot->device_count = devices.reply_len / sizeof(*snapshot->devices);
	err = err ?: read_qps(sock, snapshot);
	if (err)
		explain_refusal(err, 0);
	return !err;
}
