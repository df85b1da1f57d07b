// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Frames into QPs that are at work: their peers' own, damaged, and made up. */
#include "tests/fuzz/rig.h"

static void deliver_damaged(void)
{
	struct raw_frame *raw = rig_take_frame();
	uint8_t choice = next_byte();

	if (!raw)
		return;
	damage(raw->bytes, min(raw->len, 112U), choice % 4);
	rig_receive(raw->bytes, choice & 4 ? next_number() % (raw->len + 1) : raw->len);
	rig.frames_out -= !!(choice & 8); /* it will come again */
}

static void deliver_raw(void)
{
	uint8_t bytes[UINT8_MAX], len = next_byte();

	for (size_t i = 0; i < len; i++)
		bytes[i] = next_byte();
	rig_receive(bytes, len);
}

static uint32_t choose_length(uint32_t mtu)
{
	uint8_t choice = next_byte();

	return choice < 128 ? mtu * (choice % 4) + choice / 4 % 2 * ATOMIC_SIZE : next_number();
}

/* Well formed and near the PSN that the QP waits for, so that it gets past the first checks. */
static void deliver_forged(const struct qp *qp)
{
	static const struct link_header link = { .len = 12 };
	static const uint8_t payload[XROCE_MAX_MTU] = { 1, 2, 3 };
	struct flow flow = { .sgid = qp->attr.path.flow.dgid, .dgid = qp->attr.path.flow.sgid };
	uint8_t choice = next_byte(), bytes[XROCE_MAX_FRAME];
	struct packet pkt = { .dest_qpn = qp_number(qp), .qkey = RIG_QKEY, .payload = payload };
	uint32_t flags;

	pkt.opcode = choice % 32 == 31 ? XROCE_CNP : qp->config.service | choice % 32;
	pkt.ack_req = choice & 32;
	flow.traffic_class = choice >> 6;
	flags = packet_flags(&pkt);
	if (!flags)
		return;
	pkt.psn = flags & XROCE_IS_RESPONSE ? qp->req.unacked : qp->resp.expected_psn;
	pkt.psn = (pkt.psn + next_number()) & XROCE_MASK_24;
	pkt.syndrome = flags & XROCE_HAS_AETH ? next_byte() : 0;
	pkt.rkey = pkt.immediate = next_byte() % 6 << 8;
	if (flags & (XROCE_HAS_RETH | XROCE_HAS_ATOMIC_ETH)) {
		pkt.va = OPEN_BASE + next_byte() * 0x100;
		pkt.va += next_number();
		pkt.dma_len = choose_length(qp->attr.mtu);
	}
	if (flags & XROCE_HAS_FETH)
		pkt.feth = (struct feth){ .types = next_byte() % 16, .level = choice >> 6 };
	if (flags & XROCE_HAS_PAYLOAD)
		pkt.len = choose_length(qp->attr.mtu) % (XROCE_MAX_MTU + 1);
	rig_receive(bytes, frame_build(bytes, &link, &flow, &pkt));
}

static void step(void)
{
	uint8_t op = next_byte();
	uint32_t handle = op / 16 % 8 % RIG_QPS;

	switch (op % 16) {
	case 0 ... 2:
		rig_post_send(handle);
		break;
	case 3:
		rig_post_recv(handle);
		break;
	case 4 ... 7:
		deliver_forged(&rig_qp(handle)->qp);
		break;
	case 8 ... 9:
		deliver_damaged();
		break;
	case 10:
		rig_exchange();
		break;
	case 11 ... 12:
		rig_work();
		break;
	case 13:
		rig_pass_time(16 * USEC << op / 16);
		break;
	case 14:
		rig.room = op / 16 * 2;
		rig_poll_cqs();
		break;
	default:
		op < 16	   ? deliver_raw()
		: op < 128 ? (void)rig_take_frame()
			   : rig_change_state(handle);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	rig_start(data, size);
	rig_furnish();
	rig.guarded = true;
	while (input_left())
		step();
	rig_finish();
	return 0;
}
