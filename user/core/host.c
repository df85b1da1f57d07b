// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/host.h"

#include <errno.h>
#include <stdlib.h>

#include "core/worker.h"

int host_init(struct host *host, const struct host_ops *ops, struct net *net, struct timers *timers)
{
	*host = (struct host){ .ops = ops, .net = net, .timers = timers, .next_qpn = FIRST_QPN };
	list_init(&host->qp_list);
	list_init(&host->groups);
	host->qps = calloc(XROCE_MAX_DEVICE_QPS, sizeof(*host->qps));
	host->qp_workers = calloc(XROCE_MAX_DEVICE_QPS, sizeof(*host->qp_workers));
	return host->qps && host->qp_workers ? 0 : -ENOMEM;
}

void host_destroy(struct host *host)
{
	table_free(&host->contexts);
	free(host->qps);
	free(host->qp_workers);
}

void host_pause(struct host *host)
{
	for (uint32_t i = 0; i < host->worker_count; i++)
		worker_request_pause(host->workers[i]);
	for (uint32_t i = 0; i < host->worker_count; i++)
		worker_await_pause(host->workers[i]);
	host->paused_at = clock_now();
}

void host_resume(struct host *host)
{
	for (uint32_t i = 0; i < host->worker_count; i++)
		worker_resume(host->workers[i]);
}

bool host_slice_is_over(const struct host *host)
{
	return clock_now() - host->paused_at >= SLICE_TIME;
}

void host_yield(struct host *host)
{
	if (!host_slice_is_over(host))
		return;
	host_resume(host);
	host_pause(host);
}
