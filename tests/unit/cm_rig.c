// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm_rig.h"

#include <arpa/inet.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

struct rig rig;

struct flight {
	struct timer timer;
	int from, to;
	uint8_t mad[XROCE_MAD_LEN];
};

uint64_t rig_below(uint64_t limit)
{
	return limit ? prng_next(&rig.seed) % limit : 0;
}

struct cm_path rig_path(int from, int to)
{
	return (struct cm_path){
		.guid = rig.nodes[from].guid,
		.sgid = rig.nodes[from].gid,
		.dgid = rig.nodes[to].gid,
		.hop_limit = CM_HOP_LIMIT,
		.mtu = RIG_MTU,
		.ack_timeout = CM_ACK_TIMEOUT,
	};
}

static void land(struct timer *timer)
{
	struct flight *flight = container_of(timer, struct flight, timer);
	struct cm_path path = rig_path(flight->to, flight->from);

	cm_receive(&rig.nodes[flight->to].cm, &path, flight->mad);
	free(flight);
}

static void launch(int from, int to)
{
	struct flight *flight = malloc(sizeof(*flight));

	assert(flight);
	flight->from = from;
	flight->to = to;
	memcpy(flight->mad, rig.last_mad, XROCE_MAD_LEN);
	timer_init(&flight->timer, land);
	timer_arm(&rig.timers, &flight->timer, rig.now + 10 * USEC + rig_below(rig.max_delay));
}

static void send_mad(struct cm *cm, struct cm_id *id, const struct cm_path *path,
		     const struct cm_msg *msg)
{
	int from = container_of(cm, struct rig_node, cm) - rig.nodes;
	bool lost = rig.lose[msg->kind] || rig_below(100) < rig.loss;

	cm_encode(rig.last_mad, msg);
	rig.sent[msg->kind]++;
	rig.lose[msg->kind] -= rig.lose[msg->kind] > 0;
	rig.digest = prng_next(&rig.digest) ^ rig.now ^ msg->tid ^ msg->kind;
	if (rig.verbose)
		printf("%12.6f node %d sends %#x, %08x to %08x, reason %u%s\n",
		       (double)rig.now / SEC, from, msg->kind, msg->local_id, msg->remote_id,
		       msg->reason, lost ? ": lost" : "");
	for (int to = 0; to < RIG_NODES && !lost; to++) {
		if (!gid_equal(&rig.nodes[to].gid, &path->dgid))
			continue;
		do
			launch(from, to);
		while (rig_below(100) < rig.duplication);
	}
}

static void received(struct cm_id *id, const struct cm_msg *msg)
{
	assert(((struct rig_app *)id->owner)->id == id);
}

static void record(struct rig_app *app, const struct cm_event *event)
{
	assert(app->id && app->event_count < RIG_EVENTS);
	app->events[app->event_count++] = event->type;
	app->last = *event;
	app->last.param.private_data = app->private_data;
	if (event->param.private_len)
		memcpy(app->private_data, event->param.private_data, event->param.private_len);
	if (rig.verbose)
		printf("%12.6f id %08x gets event %d, status %d\n", (double)rig.now / SEC,
		       app->id->local_id, event->type, event->status);
	if (rig.on_event)
		rig.on_event(app);
}

static struct rig_app *new_app(void)
{
	if (rig.app_count == RIG_APPS)
		return NULL;
	return memset(&rig.apps[rig.app_count++], 0, sizeof(struct rig_app));
}

static void *request(struct cm_id *listener, struct cm_id *id, const struct cm_event *event)
{
	struct rig_app *app = new_app();

	if (app) {
		app->id = id;
		app->listener = listener->owner;
		record(app, event);
	}
	return app;
}

static void take_event(struct cm_id *id, const struct cm_event *event)
{
	record(id->owner, event);
}

static uint32_t draw(struct cm *cm)
{
	if (!rig.script_len)
		return prng_next(&rig.seed);
	rig.script_len--;
	return *rig.script++;
}

static const struct cm_ops ops = { send_mad, received, request, take_event, draw };

void rig_start(uint64_t seed, bool ipv6)
{
	memset(&rig, 0, sizeof(rig));
	rig.seed = seed;
	for (int i = 0; i < RIG_NODES; i++) {
		struct rig_node *node = &rig.nodes[i];

		inet_pton(AF_INET6, ipv6 ? "2001:db8::" : "::ffff:192.0.2.0", &node->gid);
		node->gid.raw[15] = node->guid = i + 1;
		cm_init(&node->cm, &ops, &rig.timers, &rig.now);
	}
}

static void run_until(uint64_t end)
{
	while (timers_next(&rig.timers) <= end) {
		rig.now = timers_next(&rig.timers);
		timers_run(&rig.timers, rig.now);
	}
}

void rig_run(uint64_t duration)
{
	uint64_t end = rig.now + duration;

	run_until(end);
	rig.now = end;
}

void rig_settle(void)
{
	run_until(rig.now + 3600 * SEC);
	assert(!rig.timers.root);
}

uint32_t rig_finish(void)
{
	uint32_t left = 0;

	for (uint32_t i = 0; i < rig.app_count; i++)
		rig_destroy(&rig.apps[i]);
	rig_settle();
	for (int i = 0; i < RIG_NODES; i++)
		left += rig.nodes[i].cm.id_count + rig.nodes[i].cm.orphan_count;
	return left;
}

struct rig_app *rig_create(int node, enum cm_port_space space)
{
	struct rig_app *app = new_app();

	assert(app);
	app->id = cm_create_id(&rig.nodes[node].cm, space, app);
	assert(app->id);
	return app;
}

void rig_destroy(struct rig_app *app)
{
	if (app->id)
		cm_destroy_id(app->id);
	app->id = NULL;
}

struct rig_app *rig_listen(int node, enum cm_port_space space, uint16_t port, uint32_t backlog)
{
	struct rig_app *app = rig_create(node, space);

	if (cm_bind(app->id, &(struct cm_addr){ .port = port }) || cm_listen(app->id, backlog))
		abort();
	return app;
}

struct rig_app *rig_resolve(int from, uint16_t from_port, int to, uint16_t port,
			    enum cm_port_space space)
{
	struct rig_app *app = rig_create(from, space);
	struct cm_id *id = app->id;

	if (cm_bind(id, &(struct cm_addr){ .ip = rig.nodes[from].gid, .port = from_port }))
		abort();
	id->remote = (struct cm_addr){ .ip = rig.nodes[to].gid, .port = port };
	id->path = rig_path(from, to);
	id->path.flow_label = cm_flow_label(id);
	return app;
}
