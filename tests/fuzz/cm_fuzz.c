// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * MADs, calls and the passing of time, into a connection manager with live ids. It talks to itself:
 * what it sends is kept, for the input to deliver as it is or damaged.
 */
#include "cm/cm.h"
#include "tests/fuzz/input.h"

#define SLOTS 8
#define PORT  7471

static struct cm cm;
static struct timers timers;
static uint64_t now, seed;
static struct cm_id *ids[SLOTS], *listeners[2];
static uint8_t sent[SLOTS][XROCE_MAD_LEN];
static uint32_t sent_count;
static struct cm_path path;

static void send_mad(struct cm *from, struct cm_id *id, const struct cm_path *to,
		     const struct cm_msg *msg)
{
	uint8_t *mad = sent[sent_count++ % SLOTS], again[XROCE_MAD_LEN];
	struct cm_msg decoded;

	cm_encode(mad, msg);
	require(cm_decode(&decoded, mad));
	cm_encode(again, &decoded);
	require(!memcmp(mad, again, XROCE_MAD_LEN));
}

static void received(struct cm_id *id, const struct cm_msg *msg)
{
	require(*(struct cm_id **)id->owner == id);
}

static void take_event(struct cm_id *id, const struct cm_event *event)
{
	require(*(struct cm_id **)id->owner == id && event->param.private_len <= CM_MAX_PRIVATE);
	require(cm_reject_text(event->status) && cm_sidr_status_text(event->status));
}

static void *request(struct cm_id *listener, struct cm_id *id, const struct cm_event *event)
{
	for (size_t i = 0; i < SLOTS; i++) {
		if (!ids[i]) {
			ids[i] = id;
			return &ids[i];
		}
	}
	return NULL;
}

static uint32_t draw(struct cm *from)
{
	return prng_next(&seed);
}

static const struct cm_ops ops = { send_mad, received, request, take_event, draw };

static void deliver(void)
{
	uint8_t mad[XROCE_MAD_LEN], choice = next_byte();
	struct cm_path from = path;

	memcpy(mad, sent[(sent_count - 1 - choice % SLOTS) % SLOTS], sizeof(mad));
	for (int edits = choice / SLOTS % 16; edits; edits--) {
		uint8_t at = next_byte();

		mad[at] = next_byte();
	}
	from.dgid.raw[15] += choice >> 7;
	cm_receive(&cm, &from, mad);
}

static void deliver_raw(void)
{
	uint8_t mad[XROCE_MAD_LEN];

	for (size_t i = 0; i < sizeof(mad); i++)
		mad[i] = next_byte();
	cm_receive(&cm, &path, mad);
}

static void create(struct cm_id **slot, uint8_t choice)
{
	struct cm_id *id = *slot = cm_create_id(&cm, choice & 1 ? CM_PS_UDP : CM_PS_TCP, slot);

	require(id);
	id->reuse_addr = choice & 2;
	id->af_only = choice & 4;
	id->remote = (struct cm_addr){ .ip = path.dgid, .port = PORT + (choice >> 3 & 1) };
	id->path = path;
	cm_bind(id, &(struct cm_addr){ .ip = path.sgid, .port = choice & 16 ? PORT + 1 : 0 });
}

static void call(struct cm_id **slot, uint8_t choice)
{
	static const uint8_t data[256];
	struct cm_param param = { .qpn = choice >> 6,
				  .private_data = data,
				  .private_len = next_byte() };

	switch (choice % 8) {
	case 0:
		cm_connect(*slot, &param);
		break;
	case 1:
		cm_accept(*slot, &param);
		break;
	case 2:
		cm_establish(*slot);
		break;
	case 3:
		cm_reject(*slot, CM_REJ_CONSUMER, data, param.private_len);
		break;
	case 4:
		cm_notify(*slot);
		break;
	case 5:
		cm_disconnect(*slot);
		break;
	case 6:
		cm_listen(*slot, param.private_len);
		break;
	default:
		cm_destroy_id(*slot);
		*slot = NULL;
	}
}

static void pass_time(uint64_t duration)
{
	uint64_t end = now + duration;

	while (timers_next(&timers) <= end) {
		now = timers_next(&timers);
		timers_run(&timers, now);
	}
	now = end;
}

static void step(void)
{
	uint8_t op = next_byte();
	struct cm_id **slot = &ids[op / 8 % SLOTS];

	if (op % 8 < 3)
		deliver();
	else if (op % 8 == 3)
		op < 16 ? deliver_raw() : pass_time(MSEC << op / 16);
	else if (*slot)
		call(slot, next_byte());
	else
		create(slot, next_byte());
}

static void start(bool ipv6)
{
	static const union xroce_gid gid6 = { .raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = 1 } };

	now = seed = sent_count = 0;
	memset(sent, 0, sizeof(sent));
	memset(ids, 0, sizeof(ids));
	path = (struct cm_path){ .mtu = 3, .ack_timeout = CM_ACK_TIMEOUT };
	path.sgid = path.dgid = ipv6 ? gid6 : gid_from_ipv4(htonl(0xc0000201));
	cm_init(&cm, &ops, &timers, &now);
	for (size_t i = 0; i < ARRAY_SIZE(listeners); i++) {
		listeners[i] = cm_create_id(&cm, i ? CM_PS_UDP : CM_PS_TCP, &listeners[i]);
		require(listeners[i] && !cm_bind(listeners[i], &(struct cm_addr){ .port = PORT }) &&
			!cm_listen(listeners[i], SLOTS));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input_start(data, size);
	start(next_byte() & 1);
	while (input_left())
		step();

	for (size_t i = 0; i < SLOTS; i++)
		if (ids[i])
			cm_destroy_id(ids[i]);
	for (size_t i = 0; i < ARRAY_SIZE(listeners); i++)
		cm_destroy_id(listeners[i]);
	pass_time(120 * SEC);
	require(!cm.id_count && !cm.orphan_count && !timers.root);
	return 0;
}
