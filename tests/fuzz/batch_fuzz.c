// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Damaged batches: each packet must read the same in its batch as in a frame of its own. */
#include "tests/fuzz/input.h"
#include "tests/unit/sample_batch.h"
#include "wire/icrc.h"
#include "wire/ipv4_id.h"

/* The packets of a run are not parsed, so each must be what the first one implies. */
static void check_run(struct batch batch, const struct packet *first)
{
	uint32_t count = batch_count_run(&batch, UINT32_MAX);
	struct frame frame;

	for (uint32_t i = 1; i <= count; i++) {
		const struct packet *pkt = &frame.packet;

		require(batch_next(&batch) && batch_parse(&batch, &frame) == FRAME_OK);
		require(pkt->opcode == first->opcode && pkt->dest_qpn == first->dest_qpn);
		require(pkt->psn == ((first->psn + i) & XROCE_MASK_24) && !pkt->ack_req);
		require(pkt->rkey == first->rkey && pkt->va == first->va + i * first->len);
		require(pkt->len == first->len && pkt->dma_len == first->len);
		require(pkt->payload == first->payload + i * batch.gso_size);
	}
}

static void check_packet(struct batch *batch, struct ipv4_ids *ids)
{
	uint8_t segment[XROCE_MAX_FRAME];
	struct frame in_batch, alone;
	int verdict = batch_parse(batch, &in_batch);

	require(verdict == frame_parse(&alone, segment, batch_segment(batch, segment)));
	if (verdict != FRAME_OK)
		return;
	require(in_batch.packet.psn == alone.packet.psn && in_batch.packet.len == alone.packet.len);
	require(!memcmp(in_batch.packet.payload, alone.packet.payload, alone.packet.len));
	require(!batch_icrc_error(batch) == icrc_valid(alone.ip, alone.ip_len));
	if (icrc_check_without_id(batch, ids) != ICRC_BAD)
		require(!batch_icrc_error(batch));
	if (alone.packet.opcode == XROCE_WRITE_ONLY && alone.packet.len == alone.packet.dma_len)
		check_run(*batch, &in_batch.packet);
}

static void check_frame(uint8_t *frame, size_t len, bool mark)
{
	uint32_t gso_size = batch_find_gso_size(frame, len);
	struct ipv4_ids ids = { 0 };
	struct batch batch;

	if (datagram_locate(&batch, frame, len) != FRAME_OK)
		return;
	/* On the UDP link the kernel gives the size, which is whatever the sender chose. */
	if (gso_size || mark)
		batch_mark(frame + batch.header_len - 8, gso_size ?: next_number() % UINT16_MAX);
	if (batch_locate(&batch, frame, len) != FRAME_OK)
		return;
	batch_put_ack_first(&batch);
	do
		check_packet(&batch, &ids);
	while (batch_next(&batch));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct sample_batch b;
	uint8_t choice, *exact;
	uint64_t seed;

	input_start(data, size);
	seed = next_number();
	choice = next_byte();
	if (choice & 32)
		sample_batch_run(&b, seed % XROCE_MIN_MTU);
	else
		sample_batch_random(&b, &seed);
	for (unsigned int left = choice % 4; left; left--) {
		struct sample *s = &b.frames[next_byte() % b.count];

		damage(s->bytes, min(s->len, s->bth + TRANSPORT_HEADERS_MAX), 1);
	}
	sample_batch_join(&b);
	damage(b.bytes, b.frames->bth, choice / 4 % 2);
	if (choice & 8)
		b.len -= next_number() % b.len;
	/* So that the sanitizer sees a read past the end. */
	exact = malloc(b.len);
	require(exact);
	check_frame(memcpy(exact, b.bytes, b.len), b.len, choice & 16);
	free(exact);
	return 0;
}
