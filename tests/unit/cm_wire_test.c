// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The connection manager takes each side of conversations that Linux and a ConnectX had. Given the
 * same random numbers, it must say the same, byte for byte.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cm_rig.h"
#include "sample.h"
#include "wire/bytes.h"

#define CLIENT 0
#define SERVER 1
#define PORT   7174
#define TID_AT 8
#define BODY   24

static struct capture {
	uint8_t mads[CM_SIDR_REP + 1][XROCE_MAD_LEN]; /* the first of each kind */
	struct flow flow;			      /* of the first frame, the client's */
	struct {
		bool seen;
		uint32_t qpn, psn;
	} first_send[2];
	size_t frames;
} capture;

static void collect(struct sample *s)
{
	struct frame frame;
	const struct packet *pkt = &frame.packet;
	int side;

	assert_int_equal(frame_parse(&frame, s->bytes, s->len), FRAME_OK);
	if (!capture.frames++)
		capture.flow = frame.flow;
	side = gid_equal(&frame.flow.sgid, &capture.flow.sgid) ? CLIENT : SERVER;
	if (pkt->dest_qpn == XROCE_QPN_GSI) {
		uint16_t kind = load_be(pkt->payload + 16, 2);

		assert_in_range(kind, CM_REQ, CM_SIDR_REP);
		if (!capture.mads[kind][0])
			memcpy(capture.mads[kind], pkt->payload, XROCE_MAD_LEN);
	} else if (!(packet_flags(pkt) & XROCE_HAS_AETH) && !capture.first_send[side].seen) {
		capture.first_send[side].seen = true;
		capture.first_send[side].qpn = pkt->dest_qpn;
		capture.first_send[side].psn = pkt->psn;
	}
}

/* Read without the decoder, at offsets from the specification. */
static uint64_t field(enum cm_kind kind, size_t offset, unsigned int size)
{
	return load_be(capture.mads[kind] + BODY + offset, size);
}

static bool load(const char *path)
{
	memset(&capture, 0, sizeof(capture));
	if (!sample_read_captures(path, collect))
		return false;
	rig_start(0, false);
	rig.loss = 100;
	rig.nodes[CLIENT].gid = capture.flow.sgid;
	rig.nodes[CLIENT].guid = field(CM_REQ, 16, 8);
	rig.nodes[SERVER].gid = capture.flow.dgid;
	rig.nodes[SERVER].guid = field(CM_REP, 28, 8);
	return true;
}

static void script(uint32_t a, uint32_t b, uint32_t c)
{
	static uint32_t numbers[3];

	numbers[0] = a;
	numbers[1] = b;
	numbers[2] = c;
	rig.script = numbers;
	rig.script_len = ARRAY_SIZE(numbers);
}

static void play(int to, enum cm_kind kind)
{
	struct cm_path path = rig_path(to, !to);

	cm_receive(&rig.nodes[to].cm, &path, capture.mads[kind]);
}

static void expect_sent(enum cm_kind kind)
{
	assert_memory_equal(rig.last_mad, capture.mads[kind], XROCE_MAD_LEN);
}

/* Whoever starts a transaction picks its ID. */
static void expect_sent_but_tid(enum cm_kind kind)
{
	memcpy(rig.last_mad + TID_AT, capture.mads[kind] + TID_AT, 8);
	expect_sent(kind);
}

static void expect_data_from(int side, const struct cm_id *id)
{
	assert_true(capture.first_send[side].seen);
	assert_int_equal(id->qp.sq_psn, capture.first_send[side].psn);
	assert_int_equal(id->qp.remote_qpn, capture.first_send[side].qpn);
}

static struct rig_app *rping_connect(void)
{
	struct rig_app *app = rig_resolve(CLIENT, field(CM_REQ, 142, 2), SERVER, PORT, CM_PS_TCP);
	struct cm_param param = { .qpn = field(CM_REQ, 32, 3),
				  .responder_resources = 1,
				  .initiator_depth = 1,
				  .retry_count = 7,
				  .rnr_retry_count = 7 };

	script(field(CM_REQ, 0, 4), 0, field(CM_REQ, 44, 3));
	assert_int_equal(cm_connect(app->id, &param), 0);
	expect_sent_but_tid(CM_REQ);
	return app;
}

static void as_rping_client(void **state)
{
	struct rig_app *app;

	assert_true(load(*state));
	app = rping_connect();
	play(CLIENT, CM_REP);
	assert_int_equal(app->last.type, CM_EVENT_CONNECT_RESPONSE);
	assert_int_equal(app->last.param.private_len, 196);
	assert_int_equal(app->id->qp.rnr_retry_count, 7);
	expect_data_from(CLIENT, app->id);
	assert_int_equal(app->id->qp.rq_psn, capture.first_send[SERVER].psn);
	assert_int_equal(cm_establish(app->id), 0);
	expect_sent_but_tid(CM_RTU);
	assert_int_equal(cm_disconnect(app->id), 0);
	expect_sent_but_tid(CM_DREQ);
	play(CLIENT, CM_DREP);
	assert_int_equal(app->last.type, CM_EVENT_DISCONNECTED);
	assert_int_equal(rig_finish(), 0);
}

static void as_rping_server(void **state)
{
	struct cm_param param = { .responder_resources = 1,
				  .initiator_depth = 1,
				  .rnr_retry_count = 7 };
	struct rig_app *app = &rig.apps[1];

	assert_true(load(*state));
	rig_listen(SERVER, CM_PS_TCP, PORT, 1);
	script(field(CM_REP, 0, 4), field(CM_REP, 20, 3), 0);
	play(SERVER, CM_REQ);
	assert_int_equal(app->last.type, CM_EVENT_CONNECT_REQUEST);
	assert_int_equal(app->last.param.private_len, 56);
	assert_int_equal(app->id->remote.port, field(CM_REQ, 142, 2));
	assert_int_equal(app->id->path.ack_timeout, CM_ACK_TIMEOUT);
	expect_data_from(SERVER, app->id);
	param.qpn = field(CM_REP, 12, 3);
	assert_int_equal(cm_accept(app->id, &param), 0);
	expect_sent(CM_REP);
	play(SERVER, CM_RTU);
	assert_int_equal(app->last.type, CM_EVENT_ESTABLISHED);
	play(SERVER, CM_DREQ);
	assert_int_equal(app->last.type, CM_EVENT_DISCONNECTED);
	assert_int_equal(cm_disconnect(app->id), 0);
	expect_sent(CM_DREP);
	assert_int_equal(rig_finish(), 0);
}

static void without_listener(void **state)
{
	struct rig_app *app;

	assert_true(load("tests/captures/cm-reject.pcap"));
	play(SERVER, CM_REQ);
	expect_sent(CM_REJ);
	app = rping_connect();
	play(CLIENT, CM_REJ);
	assert_int_equal(app->last.type, CM_EVENT_REJECTED);
	assert_int_equal(app->last.status, 8);
	assert_int_equal(rig_finish(), 0);
}

static void as_udaddy(void **state)
{
	struct rig_app *client, *server = &rig.apps[2];

	assert_true(load(*state));
	client = rig_resolve(CLIENT, field(CM_SIDR_REQ, 18, 2), SERVER, PORT, CM_PS_UDP);
	script(field(CM_SIDR_REQ, 0, 4), 0, 1);
	assert_int_equal(cm_connect(client->id, &(struct cm_param){ 0 }), 0);
	expect_sent_but_tid(CM_SIDR_REQ);

	rig_listen(SERVER, CM_PS_UDP, PORT, 1);
	play(SERVER, CM_SIDR_REQ);
	assert_int_equal(server->last.param.private_len, 180);
	assert_int_equal(
		cm_accept(server->id, &(struct cm_param){ .qpn = field(CM_SIDR_REP, 8, 3) }), 0);
	expect_sent(CM_SIDR_REP);

	play(CLIENT, CM_SIDR_REP);
	assert_int_equal(client->last.type, CM_EVENT_ESTABLISHED);
	assert_int_equal(client->last.param.qpn, capture.first_send[CLIENT].qpn);
	assert_int_equal(client->last.param.qkey, 0x01234567);
	assert_int_equal(rig_finish(), 0);
}

static void request_from_hardware(void **state)
{
	struct rig_app *app = &rig.apps[1];
	struct cm_msg msg;

	if (!load("../shared/hardware-frames/mlx-vlan-cm-send.pcap"))
		skip();
	assert_true(cm_decode(&msg, capture.mads[CM_REQ]));
	cm_encode(rig.last_mad, &msg);
	expect_sent(CM_REQ);

	rig_listen(SERVER, CM_PS_TCP, field(CM_REQ, 14, 2), 1);
	script(field(CM_RTU, 4, 4), 0, 0);
	play(SERVER, CM_REQ);
	assert_int_equal(app->last.param.vendor_id, 0x15b3);
	assert_int_equal(app->last.param.responder_resources, 16);
	assert_int_equal(app->id->path.mtu, 3);
	assert_int_equal(app->id->path.ack_timeout, 18);
	assert_int_equal(flow_source_port(app->id->path.flow_label, 1, 1), capture.flow.src_port);
	assert_int_equal(cm_accept(app->id, &(struct cm_param){ .qpn = 2 }), 0);
	play(SERVER, CM_RTU);
	assert_int_equal(app->last.type, CM_EVENT_ESTABLISHED);
	assert_int_equal(rig_finish(), 0);
}

/* What no capture shows, against the tables of chapter 12. */
static void fields_missing_from_captures(void **state)
{
	uint8_t mad[XROCE_MAD_LEN], *body = mad + BODY;

	cm_encode(mad, &(struct cm_msg){
			       .kind = CM_MRA, .subject = CM_ABOUT_REP, .service_timeout = 24 });
	assert_int_equal(load_be(mad + 16, 2), 0x11);
	assert_int_equal(load_be(body + 8, 2), 0x40c0);
	cm_encode(mad, &(struct cm_msg){ .kind = CM_REJ,
					 .subject = CM_ABOUT_OTHER,
					 .info_len = 8,
					 .reason = 4,
					 .guid = 0x0102030405060708,
					 .private_data = { 9 } });
	assert_memory_equal(body + 8, "\x80\x10\0\4\1\2\3\4\5\6\7\10", 12);
	assert_int_equal(body[84], 9);
	cm_encode(mad, &(struct cm_msg){ .kind = CM_REP,
					 .vendor_id = 0x010203,
					 .responder_resources = 4,
					 .initiator_depth = 5,
					 .flow_control = 1,
					 .srq = 1,
					 .private_data = { 9 } });
	assert_memory_equal(body + 15, "\1\0\0\0\2\0\0\0\3\4\5\1\x10", 13);
	assert_int_equal(body[36], 9);
	cm_encode(mad, &(struct cm_msg){ .kind = CM_SIDR_REP, .reason = 2, .private_data = { 9 } });
	assert_int_equal(body[4], 2);
	assert_int_equal(body[96], 9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		{ "rping_client", as_rping_client,
		  .initial_state = "tests/captures/cm-rping.pcap" },
		{ "rping_server", as_rping_server,
		  .initial_state = "tests/captures/cm-rping.pcap" },
		{ "rping_client_ipv6", as_rping_client,
		  .initial_state = "tests/captures/cm-rping-ipv6.pcap" },
		{ "rping_server_ipv6", as_rping_server,
		  .initial_state = "tests/captures/cm-rping-ipv6.pcap" },
		{ "udaddy", as_udaddy, .initial_state = "tests/captures/cm-sidr.pcap" },
		{ "udaddy_ipv6", as_udaddy, .initial_state = "tests/captures/cm-sidr-ipv6.pcap" },
		cmocka_unit_test(without_listener),
		cmocka_unit_test(request_from_hardware),
		cmocka_unit_test(fields_missing_from_captures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
