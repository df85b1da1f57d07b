// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Random applications on three connection managers, over a network that loses, repeats, delays and
 * reorders. XROCE_SEED=N replays one seed and prints its messages; XROCE_SEEDS=N runs that many.
 */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "cm_rig.h"

#define SEEDS	    5000
#define STEPS	    120
#define MAX_CLIENTS 12
#define PORT	    7471
#define CLOSED_PORT 7472

/* What the model knows about an application, beside what the rig has recorded. */
static struct model {
	struct rig_app *peer; /* a server's client */
	struct cm_id seen;    /* the id when it last called or heard anything */
	struct cm_param offer;
	uint8_t data[CM_MAX_PRIVATE];
	bool client, taken, accepted, rejected;
	uint64_t destroyed_at;
} models[RIG_APPS];

static uint64_t seed;
static bool rude; /* whether applications reject, and leave without a word */
static uint64_t events_seen[CM_EVENT_TIMEWAIT_EXIT + 1];

#define check(condition)                                                          \
	do {                                                                      \
		if (!(condition))                                                 \
			fail_msg("XROCE_SEED=%" PRIu64 ": %s", seed, #condition); \
	} while (0)

static struct model *model_of(const struct rig_app *app)
{
	return &models[app - rig.apps];
}

static bool has_event(const struct rig_app *app, enum cm_event_type type)
{
	for (uint32_t i = 0; i < app->event_count; i++)
		if (app->events[i] == type)
			return true;
	return false;
}

/* The first byte of private data says who sent it. */
static const struct cm_param *make_offer(struct rig_app *app, size_t max_len)
{
	struct model *model = model_of(app);

	model->offer = (struct cm_param){
		.qpn = 100 + (app - rig.apps),
		.private_data = model->data,
		.private_len = 1 + rig_below(max_len),
	};
	model->offer.responder_resources = rig_below(129);
	model->offer.initiator_depth = rig_below(129);
	model->offer.rnr_retry_count = rig_below(8);
	memset(model->data, 0, sizeof(model->data));
	model->data[0] = app - rig.apps;
	for (size_t i = 1; i < model->offer.private_len; i++)
		model->data[i] = rig_below(256);
	return &model->offer;
}

static struct rig_app *check_private_data(const struct rig_app *app)
{
	struct rig_app *sender;

	check(app->private_data[0] < rig.app_count);
	sender = &rig.apps[app->private_data[0]];
	check(!memcmp(app->private_data, model_of(sender)->data, app->last.param.private_len));
	return sender;
}

static void check_offer(const struct rig_app *app, const struct model *from)
{
	if (app->id->space == CM_PS_UDP)
		return;
	check(app->id->qp.remote_qpn == from->offer.qpn);
	check(app->id->qp.sq_psn == from->seen.qp.rq_psn);
	check(app->id->qp.initiator_depth == from->offer.responder_resources);
	check(app->id->qp.responder_resources == from->offer.initiator_depth);
	check(app->id->qp.rnr_retry_count == from->offer.rnr_retry_count);
	check(app->id->remote.port == from->seen.local.port);
}

static void check_request(struct rig_app *app)
{
	struct rig_app *client = check_private_data(app);

	check(model_of(client)->client && model_of(client)->seen.remote.port == PORT);
	check_offer(app, model_of(client));
	/* A request is new again only when every trace of it has gone. */
	for (struct rig_app *other = rig.apps; other < app; other++)
		if (model_of(other)->peer == client)
			check(!other->id && rig.now >= model_of(other)->destroyed_at + 10 * SEC);
	model_of(app)->peer = client;
}

static void check_reply(struct rig_app *app)
{
	struct model *server = model_of(check_private_data(app));

	check(server->peer == app && server->accepted);
	check(app->last.param.qpn == server->offer.qpn);
	check_offer(app, server);
}

static bool may_follow(const struct rig_app *app)
{
	int previous = app->event_count > 1 ? (int)app->events[app->event_count - 2] : -1;
	bool open = previous == -1 || previous == CM_EVENT_CONNECT_REQUEST ||
		    previous == CM_EVENT_CONNECT_RESPONSE || previous == CM_EVENT_ESTABLISHED;

	switch (app->last.type) {
	case CM_EVENT_CONNECT_REQUEST:
	case CM_EVENT_CONNECT_RESPONSE:
		return previous == -1;
	case CM_EVENT_ESTABLISHED:
	case CM_EVENT_UNREACHABLE:
		return previous == (app->listener ? CM_EVENT_CONNECT_REQUEST : -1);
	case CM_EVENT_TIMEWAIT_EXIT:
		return previous == CM_EVENT_DISCONNECTED;
	default:
		return open;
	}
}

static void on_event(struct rig_app *app)
{
	struct model *model = model_of(app);
	enum cm_event_type type = app->last.type;

	events_seen[type]++;
	check(may_follow(app) && !model->rejected);
	if (type == CM_EVENT_CONNECT_REQUEST)
		check_request(app);
	else if (type == CM_EVENT_CONNECT_RESPONSE ||
		 (type == CM_EVENT_ESTABLISHED && model->client))
		check_reply(app);
	else if (type == CM_EVENT_ESTABLISHED)
		check(model_of(model->peer)->accepted);
	else if (type == CM_EVENT_REJECTED && app->last.param.private_len && app->private_data[0])
		check(model_of(check_private_data(app))->rejected);
	model->seen = *app->id;
}

static void start_client(void)
{
	enum cm_port_space space = rig_below(4) ? CM_PS_TCP : CM_PS_UDP;
	uint16_t port = rude && !rig_below(8) ? CLOSED_PORT : PORT;
	int from = rig_below(RIG_NODES), to = rig_below(RIG_NODES);
	struct rig_app *app = rig_resolve(from, 0, to, port, space);

	check(!cm_connect(app->id, make_offer(app, space == CM_PS_TCP ? 56 : 180)));
	model_of(app)->client = true;
	model_of(app)->seen = *app->id;
}

static void take_request(struct rig_app *app)
{
	if (app->listener && !model_of(app)->taken)
		cm_request_taken(app->listener->id);
	model_of(app)->taken = true;
}

/* Do what a willing application would do next, if anything. */
static bool cooperate(struct rig_app *app)
{
	struct cm_id *id = app->id;

	if (!id)
		return false;
	take_request(app);
	if (id->state == CM_REQ_RCVD)
		check(!cm_accept(id, make_offer(app, id->space == CM_PS_TCP ? 196 : 136)));
	else if (id->state == CM_REP_RCVD)
		check(!cm_establish(id));
	else if (id->state == CM_DREQ_RCVD)
		return !cm_disconnect(id);
	else
		return false;
	model_of(app)->accepted = true;
	return true;
}

static void misbehave(struct rig_app *app)
{
	struct model *model = model_of(app);
	struct cm_id *id = app->id;

	take_request(app);
	switch (rig_below(4)) {
	case 0:
		rig_destroy(app);
		model->destroyed_at = rig.now;
		break;
	case 1:
		if (id->state != CM_REQ_RCVD)
			break;
		make_offer(app, 136);
		check(!cm_reject(id, CM_REJ_CONSUMER, model->data, model->offer.private_len));
		model->rejected = true;
		break;
	case 2:
		/* Data can have arrived only if the peer's QP is ready. */
		if (model->peer && model_of(model->peer)->accepted)
			cm_notify(id);
		break;
	default:
		check(!cm_disconnect(id));
	}
}

/* The listeners come first. */
#define FIRST_ENDPOINT (rig.apps + 2 * RIG_NODES)
#define APPS_END       (rig.apps + rig.app_count)

static void cooperate_until_quiet(void)
{
	for (bool busy = true; busy;) {
		busy = false;
		for (struct rig_app *app = FIRST_ENDPOINT; app < APPS_END; app++)
			busy |= cooperate(app);
		busy |= rig.timers.root != NULL;
		rig_run(500 * MSEC);
		check(rig.now < 3600 * SEC);
	}
}

static void play(void)
{
	uint64_t max_step = MSEC << rig_below(rude ? 13 : 8);
	uint32_t clients = 0;

	for (int step = 0; step < STEPS; step++) {
		uint32_t endpoints = APPS_END - FIRST_ENDPOINT;
		struct rig_app *app = FIRST_ENDPOINT + rig_below(endpoints);

		if (!endpoints || (clients < MAX_CLIENTS && !rig_below(6))) {
			start_client();
			clients++;
		} else if (app->id && rude && !rig_below(3)) {
			misbehave(app);
		} else {
			cooperate(app);
		}
		rig_run(rig_below(max_step));
	}
}

static bool connected(const struct rig_app *app)
{
	return app->id && app->id->state == CM_ESTABLISHED;
}

static bool has_connected_peer(const struct rig_app *app)
{
	for (struct rig_app *other = FIRST_ENDPOINT; other < APPS_END; other++)
		if (connected(other) &&
		    (model_of(app)->peer == other || model_of(other)->peer == app))
			return true;
	return false;
}

/* Only a loss can leave one side connected: the last word of a handshake is never confirmed. */
static void check_agreement(bool lossy)
{
	for (struct rig_app *app = FIRST_ENDPOINT; app < APPS_END; app++) {
		if (connected(app) && !(rude && lossy))
			check(has_connected_peer(app));
		if (!rude && model_of(app)->client)
			check(connected(app) || has_event(app, CM_EVENT_ESTABLISHED));
	}
}

static void check_endings(void)
{
	for (struct rig_app *app = FIRST_ENDPOINT; app < APPS_END; app++) {
		enum cm_event_type last = app->last.type;

		if (!app->id)
			continue;
		check(app->id->state == CM_CLOSED);
		if (app->id->space == CM_PS_UDP)
			check(app->listener || last == CM_EVENT_ESTABLISHED ||
			      last == CM_EVENT_UNREACHABLE);
		else
			check(model_of(app)->rejected || last == CM_EVENT_REJECTED ||
			      last == CM_EVENT_UNREACHABLE || last == CM_EVENT_TIMEWAIT_EXIT);
	}
}

static void simulate(bool verbose)
{
	static const uint32_t losses[] = { 0, 0, 5, 30, 70, 95 };
	bool lossy;

	rig_start(seed, seed & 1);
	memset(models, 0, sizeof(models));
	rig.verbose = verbose;
	rig.on_event = on_event;
	rude = rig_below(4);
	rig.loss = losses[rig_below(rude ? 6 : 4)];
	lossy = rig.loss > 0;
	rig.duplication = rig_below(3) * 15;
	rig.max_delay = 100 * USEC << rig_below(14);
	for (int node = 0; node < RIG_NODES; node++) {
		rig_listen(node, CM_PS_TCP, PORT, 1 + rig_below(4));
		rig_listen(node, CM_PS_UDP, PORT, 1 + rig_below(4));
	}

	play();
	rig.loss = 0;
	cooperate_until_quiet();
	check_agreement(lossy);
	rig.loss = lossy ? 30 : 0;
	for (struct rig_app *app = FIRST_ENDPOINT; app < APPS_END; app++)
		if (connected(app))
			check(!cm_disconnect(app->id));
	cooperate_until_quiet();
	check_endings();
	check(rig_finish() == 0);
}

static void random_conversations(void **state)
{
	const char *one = getenv("XROCE_SEED"), *count = getenv("XROCE_SEEDS");
	uint64_t seeds = count ? strtoull(count, NULL, 0) : SEEDS;

	if (one) {
		seed = strtoull(one, NULL, 0);
		return simulate(true);
	}
	for (seed = 0; seed < seeds; seed++)
		simulate(false);
	assert_true(events_seen[CM_EVENT_UNREACHABLE] && events_seen[CM_EVENT_REJECTED] &&
		    events_seen[CM_EVENT_TIMEWAIT_EXIT]);
}

/* For `make soak`. */
static void soak(void **state)
{
	const char *first = getenv("XROCE_FIRST_SEED");
	uint64_t end = clock_now() + strtoull(*state, NULL, 0) * SEC, count = 0;

	for (seed = first ? strtoull(first, NULL, 0) : 0; clock_now() < end; seed++, count++)
		simulate(false);
	print_message("%llu seeds\n", (unsigned long long)count);
}

static void a_seed_replays_exactly(void **state)
{
	for (seed = 0; seed < 20; seed++) {
		uint64_t digest;

		simulate(false);
		digest = rig.digest;
		simulate(false);
		assert_int_equal(rig.digest, digest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_conversations),
		cmocka_unit_test(a_seed_replays_exactly),
	};
	char *seconds = getenv("XROCE_SECONDS");
	const struct CMUnitTest long_run[] = { cmocka_unit_test_prestate(soak, seconds) };

	if (seconds)
		return cmocka_run_group_tests(long_run, NULL, NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
