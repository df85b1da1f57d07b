// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/sample_batch.h"

#include "wire/bytes.h"

static bool is_ipv4(const struct sample *s)
{
	return s->bytes[s->ip] >> 4 == 4;
}

void sample_batch_join(struct sample_batch *b)
{
	const struct sample *first = b->frames;

	b->len = first->bth;
	memcpy(b->bytes, first->bytes, b->len);
	for (const struct sample *s = first; s < first + b->count; s++) {
		memcpy(b->bytes + b->len, s->bytes + s->bth, s->len - s->bth);
		b->len += s->len - s->bth;
	}
	if (is_ipv4(first))
		store_be(b->bytes + first->ip + 2, 2, b->len - first->ip);
	else
		store_be(b->bytes + first->ip + 4, 2, b->len - first->udp);
	store_be(b->bytes + first->udp + 4, 2, b->len - first->udp);
	/* An offloaded checksum is partial, so its value means nothing. */
	store_be(b->bytes + first->udp + 6, 2, 0x1234);
}

void sample_batch_random(struct sample_batch *b, uint64_t *seed)
{
	struct sample_spec spec;
	struct packet *pkt = &spec.packet;

	do
		spec = sample_random_spec(seed);
	while ((pkt->opcode & XROCE_SERVICE_MASK) != XROCE_SERVICE_RC);
	if (!(packet_flags(pkt) & XROCE_IS_LAST))
		pkt->len = XROCE_MIN_MTU << prng_next(seed) % 5;
	b->count = 2 + prng_next(seed) % (SAMPLE_BATCH_MAX - 1);
	for (size_t i = 0; i < b->count; i++, pkt->psn = (pkt->psn + 1) & XROCE_MASK_24) {
		struct sample *s = &b->frames[i];

		if (i == b->count - 1 && packet_flags(pkt) & XROCE_IS_LAST)
			pkt->len = prng_next(seed) % (pkt->len + 1);
		sample_build(s, &spec);
		if (is_ipv4(s))
			store_be(s->bytes + s->ip + 4, 2, i);
		sample_seal(s);
	}
	sample_batch_join(b);
}

void sample_batch_run(struct sample_batch *b, uint32_t len)
{
	struct sample_spec spec = { .packet = { .opcode = XROCE_WRITE_ONLY,
						.dest_qpn = SAMPLE_QPN,
						.len = len,
						.dma_len = len } };

	b->count = SAMPLE_BATCH_MAX;
	for (size_t i = 0; i < b->count; i++, spec.packet.va += len) {
		spec.packet.psn = (XROCE_MASK_24 - 3 + i) & XROCE_MASK_24;
		sample_build(&b->frames[i], &spec);
		store_be(b->frames[i].bytes + b->frames[i].ip + 4, 2, i);
		sample_seal(&b->frames[i]);
	}
	sample_batch_join(b);
}

void sample_batch_in_payload(struct sample *s)
{
	struct sample_spec spec = {
		.packet = { .opcode = XROCE_SEND_ONLY, .dest_qpn = SAMPLE_QPN, .len = 64 }
	};
	static struct sample_batch b = { .count = 3 };

	for (size_t i = 0; i < b.count; i++) {
		sample_build(&b.frames[i], &spec);
		store_be(b.frames[i].bytes + b.frames[i].ip + 4, 2, i);
		sample_seal(&b.frames[i]);
	}
	sample_batch_join(&b);
	*s = b.frames[0];
	s->len = b.len;
	memcpy(s->bytes, b.bytes, b.len);
	sample_seal(s);
}
