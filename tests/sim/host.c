// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The passing of time, and hosts that drive their engines as a worker would. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/sim/sim.h"

#define IDLE_BATCHES_MAX 200
#define STEPS_MAX	 5000000

struct sim sim;

static void print_event(struct engine *engine, const struct qp *qp, const struct trace_event *event)
{
	static const char *const names[] = {
		[XROCE_TRACE_STATE] = "state",
		[XROCE_TRACE_POST_SEND] = "fetch send",
		[XROCE_TRACE_TAKE_RECV] = "take receive",
		[XROCE_TRACE_COMPLETE_SEND] = "complete send",
		[XROCE_TRACE_COMPLETE_RECV] = "complete receive",
		[XROCE_TRACE_BIND] = "bind",
		[XROCE_TRACE_INVALIDATE] = "invalidate",
		[XROCE_TRACE_TIMEOUT] = "timeout",
	};

	printf("%12.3f us  QP %u  ", event->time / 1e3, qp_number(qp));
	if (event->type == XROCE_TRACE_TX || event->type == XROCE_TRACE_RX)
		printf("%s %s, PSN %u%s, %u bytes, syndrome 0x%02x\n",
		       event->type == XROCE_TRACE_TX ? "->" : "<-", opcode_format(event->code).text,
		       event->a & XROCE_MASK_24, event->a & XROCE_TRACE_ACK_REQ ? " AckReq" : "",
		       (uint32_t)event->b, (uint8_t)(event->b >> XROCE_TRACE_SYNDROME_SHIFT));
	else
		printf("%s %u %u %" PRIu64 "\n",
		       event->type < ARRAY_SIZE(names) ? names[event->type] : "other", event->code,
		       event->a, event->b);
}

static void resume_memory(struct timer *timer)
{
	engine_resume(&container_of(timer, struct host, resume)->memory);
}

void host_suspend_memory(struct host *host, uint64_t duration)
{
	if (!host->memory.suspended)
		engine_suspend(&host->engine, &host->memory);
	check(!host->engine.in_flight);
	timer_arm(&sim.timers, &host->resume, sim.now + duration);
}

static void start_host(struct host *host, uint8_t number, uint32_t max_in_flight)
{
	union xroce_gid ipv6 = { .raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = number } };

	engine_init(&host->engine, &link_ops, &host->dma, max_in_flight);
	host->engine.now = sim.now;
	host->engine.trace = sim.tracing ? print_event : NULL;
	host->gid = sim.seed & 1 ? ipv6 : gid_from_ipv4(htonl(0xc0000200 | number));
	host->tx_free_at = host->port_free_at = host->busy_until = host->idle_batches = 0;
	host->srq = (struct srq){ 0 };
	list_init(&host->inbox);
	timer_init(&host->resume, resume_memory);
	memory_start(host);
	session_start_host(host);
}

void sim_start(uint64_t seed, uint32_t hosts, uint32_t max_in_flight)
{
	sim.seed = sim.random = seed;
	sim.now = SEC;
	sim.link = (struct link){ .host_rate = 10 * GBIT,
				  .port_rate = 10 * GBIT,
				  .delay = 20 * USEC,
				  .batch_time = 2 * USEC,
				  .tx_slots = 256 };
	sim.perfect = sim.harsh = false;
	sim.in_order = true;
	sim.host_count = hosts;
	sim.endpoint_count = 0;
	list_init(&sim.frames);
	for (uint32_t i = 0; i < hosts; i++)
		start_host(&sim.hosts[i], i + 1, max_in_flight);
}

static uint64_t wakes_at(const struct host *host)
{
	bool ready = (!list_empty(&host->inbox) && !host->memory.suspended) ||
		     (engine_has_work(&host->engine) && host->tx_queued < sim.link.tx_slots);

	return max(ready ? sim.now : timers_next(&host->engine.timers), host->busy_until);
}

/* The program's next post would hide a lost doorbell, so look for one at once. */
static void check_doorbells(const struct host *host)
{
	for (uint32_t i = 0; i < sim.endpoint_count; i++) {
		const struct endpoint *ep = &sim.endpoints[i];

		if (ep->host == host && ep->fetched < ep->posted && ep->completed == ep->fetched)
			check(list_linked(&ep->qp.req.node) || list_linked(&ep->qp.parked) ||
			      ep->qp.attr.state != XROCE_QPS_RTS);
	}
}

static void run_pass(struct host *host)
{
	uint32_t activity = sim.activity;

	host->busy_until = sim.now + sim.link.batch_time;
	if (!host->memory.suspended)
		link_deliver(host);
	timers_run(&host->engine.timers, sim.now);
	engine_run(&host->engine);
	check_doorbells(host);
	host->idle_batches = sim.activity == activity ? host->idle_batches + 1 : 0;
	/* Each QP's timer may come a few times to no purpose. */
	check(host->idle_batches < IDLE_BATCHES_MAX + 4 * sim.endpoint_count);
}

static void set_time(uint64_t now)
{
	sim.now = max(sim.now, now);
	for (uint32_t i = 0; i < sim.host_count; i++)
		sim.hosts[i].engine.now = sim.now;
}

void sim_run(uint64_t deadline)
{
	for (uint32_t steps = 0;; steps++) {
		uint64_t next = timers_next(&sim.timers);

		check(steps < STEPS_MAX);
		for (uint32_t i = 0; i < sim.host_count; i++)
			next = min(next, wakes_at(&sim.hosts[i]));
		if (next == NEVER || next > deadline)
			break;
		set_time(next);
		timers_run(&sim.timers, sim.now);
		for (uint32_t i = 0; i < sim.host_count; i++)
			if (wakes_at(&sim.hosts[i]) <= sim.now)
				run_pass(&sim.hosts[i]);
	}
	if (deadline != NEVER)
		set_time(deadline);
}

void sim_finish(void)
{
	sim_run(NEVER);
	for (uint32_t i = 0; i < sim.endpoint_count; i++)
		check_outcome(&sim.endpoints[i]);
	for (uint32_t i = 0; i < sim.host_count; i++)
		check(!sim.hosts[i].engine.in_flight &&
		      list_empty(&sim.hosts[i].engine.ready_peers));
	for (uint32_t i = 0; i < sim.endpoint_count; i++)
		endpoint_destroy(&sim.endpoints[i]);
	for (uint32_t i = 0; i < sim.host_count; i++) {
		check(!sim.hosts[i].engine.timers.root && !engine_has_work(&sim.hosts[i].engine));
		check(!sim.hosts[i].cm.id_count);
		srq_check(&sim.hosts[i]);
		key_table_free(&sim.hosts[i].keys);
	}
	check(list_empty(&sim.frames));
}
