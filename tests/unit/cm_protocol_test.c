// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The connection manager's rules, one at a time. */
#include <arpa/inet.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cm_rig.h"

#define PORT 7471

static struct rig_app *listener;

static int start(void **state)
{
	rig_start(1, false);
	listener = rig_listen(1, CM_PS_TCP, PORT, 4);
	return 0;
}

static int finish(void **state)
{
	return rig_finish();
}

static struct rig_app *newest(void)
{
	return &rig.apps[rig.app_count - 1];
}

static struct rig_app *request(uint32_t qpn)
{
	struct rig_app *app = rig_resolve(0, 0, 1, PORT, CM_PS_TCP);

	assert_int_equal(cm_connect(app->id, &(struct cm_param){ .qpn = qpn }), 0);
	rig_run(MSEC);
	return app;
}

static void reply(struct rig_app *server)
{
	assert_int_equal(
		cm_accept(server->id, &(struct cm_param){ .qpn = 100 + (server - rig.apps) }), 0);
	rig_run(MSEC);
}

static void handshake(struct rig_app **client, struct rig_app **server)
{
	*client = request(17);
	*server = newest();
	reply(*server);
	assert_int_equal(cm_establish((*client)->id), 0);
	rig_run(MSEC);
}

static void expect_event(const struct rig_app *app, enum cm_event_type type, int status)
{
	assert_true(app->event_count);
	assert_int_equal(app->last.type, type);
	assert_int_equal(app->last.status, status);
}

static void inject(int to, int from, const struct cm_msg *msg)
{
	struct cm_path path = rig_path(to, from);
	uint8_t mad[XROCE_MAD_LEN];

	cm_encode(mad, msg);
	cm_receive(&rig.nodes[to].cm, &path, mad);
}

static void each_lost_message_costs_milliseconds(void **state)
{
	struct rig_app *client, *server;

	rig.lose[CM_REQ] = rig.lose[CM_REP] = rig.lose[CM_RTU] = rig.lose[CM_DREQ] =
		rig.lose[CM_DREP] = 1;
	client = request(17);
	rig_run(60 * MSEC);
	server = newest();
	reply(server);
	rig_run(60 * MSEC);
	assert_int_equal(cm_establish(client->id), 0);
	rig_run(110 * MSEC);
	expect_event(server, CM_EVENT_ESTABLISHED, 0);
	cm_disconnect(client->id);
	rig_run(60 * MSEC);
	expect_event(server, CM_EVENT_DISCONNECTED, 0);
	cm_disconnect(server->id);
	rig_run(110 * MSEC);
	expect_event(client, CM_EVENT_DISCONNECTED, 0);
	rig_run(SEC);
	expect_event(client, CM_EVENT_TIMEWAIT_EXIT, 0);
	expect_event(server, CM_EVENT_TIMEWAIT_EXIT, 0);
}

static void silent_peer_gets_the_advertised_patience(void **state)
{
	struct rig_app *client;

	rig.loss = 100;
	client = request(17);
	rig_run(68 * SEC);
	assert_int_equal(client->event_count, 0);
	rig_run(SEC);
	expect_event(client, CM_EVENT_UNREACHABLE, -ETIMEDOUT);
	assert_in_range(rig.sent[CM_REQ], 16, 24);
}

static void mra_buys_time_once(void **state)
{
	struct rig_app *client = request(17), *server = newest();

	rig_run(130 * SEC);
	assert_int_equal(client->event_count, 0);
	assert_ptr_equal(newest(), server);
	rig_run(10 * SEC);
	expect_event(client, CM_EVENT_UNREACHABLE, -ETIMEDOUT);
	expect_event(server, CM_EVENT_REJECTED, CM_REJ_TIMEOUT);
}

static void lost_rej_is_repeated_after_destroy(void **state)
{
	struct rig_app *client = request(17), *server = newest();

	rig.lose[CM_REJ] = 2;
	assert_int_equal(cm_reject(server->id, CM_REJ_CONSUMER, (const uint8_t *)"no", 3), 0);
	rig_destroy(server);
	rig_run(SEC);
	expect_event(client, CM_EVENT_REJECTED, CM_REJ_CONSUMER);
	assert_string_equal((const char *)client->private_data, "no");
	assert_ptr_equal(newest(), server);
}

static void notify_stands_in_for_the_rtu(void **state)
{
	struct rig_app *client, *server;

	rig.lose[CM_RTU] = 1;
	handshake(&client, &server);
	assert_int_equal(cm_notify(server->id), 0);
	expect_event(server, CM_EVENT_ESTABLISHED, 0);
	assert_int_equal(cm_notify(server->id), -EISCONN);
	rig_settle();
	assert_int_equal(rig.sent[CM_REP], 1);
}

static void dreq_overtakes_the_rtu(void **state)
{
	struct rig_app *client, *server;

	rig.lose[CM_RTU] = 1;
	handshake(&client, &server);
	cm_disconnect(client->id);
	rig_run(MSEC);
	assert_int_equal(server->events[1], CM_EVENT_ESTABLISHED);
	expect_event(server, CM_EVENT_DISCONNECTED, 0);
}

static void both_disconnect_at_once(void **state)
{
	struct rig_app *client, *server;

	handshake(&client, &server);
	cm_disconnect(client->id);
	cm_disconnect(server->id);
	rig_run(MSEC);
	expect_event(client, CM_EVENT_DISCONNECTED, 0);
	expect_event(server, CM_EVENT_DISCONNECTED, 0);
	rig_settle();
	assert_int_equal(rig.sent[CM_DREQ], 2);
}

static void destroyed_id_repeats_its_dreq(void **state)
{
	struct rig_app *client, *server;

	handshake(&client, &server);
	rig.lose[CM_DREQ] = 3;
	rig_destroy(client);
	rig_run(SEC);
	expect_event(server, CM_EVENT_DISCONNECTED, 0);
}

static void dreq_for_unknown_connection_is_answered(void **state)
{
	struct cm_msg drep;

	inject(1, 0, &(struct cm_msg){ .kind = CM_DREQ, .tid = 3, .local_id = 4, .remote_id = 5 });
	assert_true(cm_decode(&drep, rig.last_mad));
	assert_int_equal(drep.kind, CM_DREP);
	assert_true(drep.tid == 3 && drep.local_id == 5 && drep.remote_id == 4);
}

static void only_the_peer_can_disconnect(void **state)
{
	struct rig_app *client, *server;
	struct cm_msg dreq = { .kind = CM_DREQ };

	handshake(&client, &server);
	dreq.local_id = client->id->local_id;
	dreq.remote_id = server->id->local_id;
	inject(1, 0, &dreq);
	dreq.qpn = server->id->qp.qpn;
	inject(1, 2, &dreq);
	expect_event(server, CM_EVENT_ESTABLISHED, 0);
	inject(1, 0, &dreq);
	expect_event(server, CM_EVENT_DISCONNECTED, 0);
}

static void reused_qp_ends_the_stale_connection(void **state)
{
	struct rig_app *client, *server;

	handshake(&client, &server);
	expect_event(request(17), CM_EVENT_REJECTED, CM_REJ_STALE_CONNECTION);
	expect_event(client, CM_EVENT_DISCONNECTED, 0);
	request(17);
	expect_event(newest(), CM_EVENT_CONNECT_REQUEST, 0);
}

static void full_backlog_defers_requests(void **state)
{
	for (int i = 0; i < 6; i++)
		request(20 + i);
	rig_run(SEC);
	assert_int_equal(rig.nodes[1].cm.id_count, 1 + 4);
	assert_int_equal(rig.sent[CM_REJ], 0);
	cm_request_taken(listener->id);
	rig_run(5 * SEC);
	assert_int_equal(rig.nodes[1].cm.id_count, 1 + 5);
}

static uint16_t verdict(const struct cm_msg *req)
{
	struct cm_msg rej;

	inject(1, 0, req);
	assert_true(cm_decode(&rej, rig.last_mad));
	assert_int_equal(rej.kind, CM_REJ);
	return rej.reason;
}

static void bad_requests_are_told_why(void **state)
{
	struct cm_msg good, bad;

	rig.loss = 100;
	good = request(17)->id->sent;
	bad = good, bad.transport = 1;
	assert_int_equal(verdict(&bad), CM_REJ_INVALID_TRANSPORT);
	bad = good, bad.mtu = RIG_MTU + 1;
	assert_int_equal(verdict(&bad), CM_REJ_INVALID_MTU);
	bad = good, bad.local_gid = rig.nodes[2].gid;
	assert_int_equal(verdict(&bad), CM_REJ_INVALID_GID);
	bad = good, bad.service_id |= UINT64_C(1) << 40;
	assert_int_equal(verdict(&bad), CM_REJ_INVALID_SERVICE_ID);
	/* The IP CM header claims to come from 127.0.2.1. */
	bad = good, bad.private_data[16] = 127;
	assert_int_equal(verdict(&bad), CM_REJ_INVALID_SERVICE_ID);
	assert_int_equal(rig.nodes[1].cm.id_count, 1);
}

static void rejected_flood_is_bounded(void **state)
{
	struct cm_msg req;

	rig.loss = 100;
	req = request(17)->id->sent;
	for (req.local_id = 1; req.local_id <= 2 * CM_MAX_ORPHANS; req.local_id++) {
		inject(1, 0, &req);
		cm_request_taken(listener->id);
		rig_destroy(&rig.apps[--rig.app_count]);
	}
	assert_int_equal(rig.nodes[1].cm.id_count, 1 + CM_MAX_ORPHANS);
}

/* Lose a DREQ that follows the end of 2,000 other ids. Returns the client that waits for it. */
static struct rig_app *lose_dreq_behind_many(bool connected)
{
	struct rig_app *client, *server;
	struct cm_msg req;

	handshake(&client, &server);
	rig.loss = 100;
	req = request(18)->id->sent;
	for (req.local_id = 1; req.local_id <= 2000; req.local_id++) {
		inject(1, 0, &req);
		cm_request_taken(listener->id);
		if (connected) {
			struct cm_param param = { .qpn = 1000 + req.local_id };

			assert_int_equal(cm_accept(newest()->id, &param), 0);
			inject(1, 0,
			       &(struct cm_msg){ .kind = CM_RTU,
						 .tid = req.tid,
						 .local_id = req.local_id,
						 .remote_id = newest()->id->local_id });
		}
		rig_destroy(&rig.apps[--rig.app_count]);
	}
	rig_destroy(server);
	assert_int_equal(rig.sent[CM_DREQ], connected ? 2001 : 1);
	return client;
}

static void dreq_behind_many_is_repeated_later(void **state)
{
	struct rig_app *client = lose_dreq_behind_many(true);

	rig.loss = 0;
	rig_run(900 * MSEC);
	assert_int_equal(client->id->state, CM_ESTABLISHED);
	rig_run(200 * MSEC);
	expect_event(client, CM_EVENT_DISCONNECTED, 0);
}

static void ids_that_have_ended_delay_no_dreq(void **state)
{
	struct rig_app *client = lose_dreq_behind_many(false);

	rig.loss = 0;
	rig_run(60 * MSEC);
	expect_event(client, CM_EVENT_DISCONNECTED, 0);
}

static void private_data_has_limits(void **state)
{
	static const uint8_t data[256];
	struct rig_app *client = rig_resolve(0, 0, 1, PORT, CM_PS_TCP);
	struct cm_param param = { .private_data = data, .private_len = 57 };

	assert_int_equal(cm_connect(client->id, &param), -EINVAL);
	param.private_len = 56;
	assert_int_equal(cm_connect(client->id, &param), 0);
	rig_run(MSEC);
	param.private_len = 197;
	assert_int_equal(cm_accept(newest()->id, &param), -EINVAL);
	assert_int_equal(cm_reject(newest()->id, CM_REJ_CONSUMER, data, 149), -EINVAL);
	assert_int_equal(cm_reject(newest()->id, CM_REJ_CONSUMER, data, 148), 0);
}

enum {
	REUSE = 1,
	AF_ONLY = 2
};

static int bind_to(const char *ip, int options)
{
	struct cm_id *id = rig_create(0, CM_PS_TCP)->id;
	struct cm_addr addr = { .port = PORT };

	inet_pton(AF_INET6, ip, &addr.ip);
	id->reuse_addr = options & REUSE;
	id->af_only = options & AF_ONLY;
	return cm_bind(id, &addr);
}

static void binds_conflict_as_in_linux(void **state)
{
	static const struct {
		const char *first, *second;
		int first_options, second_options, result;
	} cases[] = {
		{ "::ffff:192.0.2.1", "::ffff:192.0.2.1", 0, 0, -EADDRINUSE },
		{ "::ffff:192.0.2.1", "::ffff:192.0.2.9", 0, 0, 0 },
		{ "::ffff:192.0.2.1", "::ffff:0.0.0.0", 0, 0, -EADDRNOTAVAIL },
		{ "::ffff:0.0.0.0", "2001:db8::1", 0, 0, 0 },
		{ "::", "::ffff:192.0.2.1", 0, 0, -EADDRNOTAVAIL },
		{ "::", "::ffff:0.0.0.0", AF_ONLY, 0, 0 },
		{ "2001:db8::1", "2001:db8::1", REUSE, 0, -EADDRINUSE },
		{ "2001:db8::1", "2001:db8::1", REUSE, REUSE, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(bind_to(cases[i].first, cases[i].first_options), 0);
		assert_int_equal(bind_to(cases[i].second, cases[i].second_options),
				 cases[i].result);
		rig_destroy(newest() - 1);
		rig_destroy(newest());
	}
}

static void listener_shares_no_port(void **state)
{
	assert_int_equal(bind_to("2001:db8::1", REUSE), 0);
	assert_int_equal(bind_to("2001:db8::1", REUSE), 0);
	assert_int_equal(cm_listen(newest()->id, 0), -EADDRINUSE);
	rig_destroy(newest() - 1);
	assert_int_equal(cm_listen(newest()->id, 0), 0);
	assert_int_equal(bind_to("2001:db8::1", REUSE), -EADDRINUSE);
}

static void af_only_listener_ignores_ipv4(void **state)
{
	listener->id->af_only = true;
	expect_event(request(17), CM_EVENT_REJECTED, CM_REJ_INVALID_SERVICE_ID);
}

static struct rig_app *bind_in_place_of_listener(void)
{
	struct rig_app *app;

	rig_destroy(listener);
	app = rig_create(1, CM_PS_TCP);
	assert_int_equal(cm_bind(app->id, &(struct cm_addr){ .port = PORT }), 0);
	return app;
}

static void request_waits_for_a_late_listen(void **state)
{
	struct rig_app *late = bind_in_place_of_listener(), *client = request(17);

	assert_int_equal(cm_listen(late->id, 4), 0);
	rig_run(100 * MSEC);
	reply(newest());
	expect_event(client, CM_EVENT_CONNECT_RESPONSE, 0);
}

static void bound_port_that_never_listens_rejects(void **state)
{
	struct rig_app *client;

	bind_in_place_of_listener();
	client = request(17);
	rig_run(2 * SEC);
	expect_event(client, CM_EVENT_REJECTED, CM_REJ_INVALID_SERVICE_ID);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_lost_message_costs_milliseconds),
		TEST(silent_peer_gets_the_advertised_patience),
		TEST(mra_buys_time_once),
		TEST(lost_rej_is_repeated_after_destroy),
		TEST(notify_stands_in_for_the_rtu),
		TEST(dreq_overtakes_the_rtu),
		TEST(both_disconnect_at_once),
		TEST(destroyed_id_repeats_its_dreq),
		TEST(dreq_for_unknown_connection_is_answered),
		TEST(only_the_peer_can_disconnect),
		TEST(reused_qp_ends_the_stale_connection),
		TEST(full_backlog_defers_requests),
		TEST(bad_requests_are_told_why),
		TEST(rejected_flood_is_bounded),
		TEST(dreq_behind_many_is_repeated_later),
		TEST(ids_that_have_ended_delay_no_dreq),
		TEST(private_data_has_limits),
		TEST(binds_conflict_as_in_linux),
		TEST(listener_shares_no_port),
		TEST(af_only_listener_ignores_ipv4),
		TEST(request_waits_for_a_late_listen),
		TEST(bound_port_that_never_listens_rejects),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
