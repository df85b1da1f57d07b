// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/extensions/timestamps.h"

#include "base/timer.h"
#include "preload/extensions/library.h"
#include "preload/process.h"
#include "preload/verbs/provider.h"

#define CLOCK_KHZ (SEC / 1000)

void timestamps_describe(struct ibv_device_attr_ex *attr, size_t attr_size)
{
	if (attr_size < offsetof(typeof(*attr), hca_core_clock) + sizeof(attr->hca_core_clock))
		return;
	attr->completion_timestamp_mask = UINT64_MAX;
	attr->hca_core_clock = CLOCK_KHZ;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *cq)
{
	return provider_current_entry(cq).written_at;
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *cq)
{
	return provider_current_entry(cq).wallclock;
}

int timestamps_enable(struct ibv_cq_ex *cq)
{
	struct xroce_enable_timestamps cmd = { .cq_handle = cq->handle };
	int err = library_command(cq->context, XROCE_CMD_ENABLE_TIMESTAMPS, &cmd, sizeof(cmd), 0);
	struct queue *queue;

	if (err)
		return err;
	if (!process_lock())
		return EACCES;
	queue = library_cq(cq);
	err = queue ? -provider_map_entries(queue, cq->context->cmd_fd) : EBADF;
	process_unlock();
	cq->read_completion_ts = read_completion_ts;
	cq->read_completion_wallclock_ns = read_completion_wallclock_ns;
	return err;
}

/* As on mlx5, all the cycles are in tv_nsec, and some programs read only that. */
int timestamps_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return errno = EINVAL;
	if (values->comp_mask)
		values->raw_clock = (struct timespec){ .tv_nsec = (long)clock_now() };
	return 0;
}
