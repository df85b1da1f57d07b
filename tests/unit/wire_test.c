// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The frame parser, the builder and the ICRC, against frames that other implementations sent. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tests/unit/sample.h"
#include "wire/bytes.h"
#include "wire/icrc.h"

#include <cmocka.h>

static void assert_parses(struct frame *frame, const struct sample *s)
{
	assert_int_equal(frame_parse(frame, s->bytes, s->len), FRAME_OK);
	assert_true(icrc_valid(frame->ip, frame->ip_len));
}

/* Rebuilding gives the same bytes, apart from those that are the sender's own choice. */
static void check_captured(struct sample *s)
{
	struct link_header link = { .len = s->ip - 2 };
	struct sample rebuilt = *s;
	struct frame frame;

	assert_parses(&frame, s);
	assert_int_equal(packet_wire_len(&frame.packet), s->ip + frame.ip_len - s->bth);

	memcpy(link.bytes, s->bytes, link.len);
	rebuilt.len = frame_build(rebuilt.bytes, &link, &frame.flow, &frame.packet);
	assert_int_equal(rebuilt.len, s->ip + frame.ip_len);
	if (gid_is_ipv4(&frame.flow.dgid)) {
		memcpy(rebuilt.bytes + s->ip + 4, s->bytes + s->ip + 4, 2);   /* id */
		memcpy(rebuilt.bytes + s->ip + 10, s->bytes + s->ip + 10, 2); /* checksum */
	}
	rebuilt.bytes[s->bth + 1] ^=
		(rebuilt.bytes[s->bth + 1] ^ s->bytes[s->bth + 1]) & XROCE_BTH_MIGREQ;
	sample_seal(&rebuilt);
	assert_memory_equal(rebuilt.bytes, s->bytes, rebuilt.len);
}

static void soft_roce_frames_parse_and_rebuild(void **state)
{
	assert_true(sample_read_captures("tests/captures/*.pcap", check_captured) >= 375);
}

static void hardware_frames_parse_and_rebuild(void **state)
{
	if (!sample_read_captures("../shared/hardware-frames/*.pcap", check_captured))
		skip();
}

static void every_field_survives_a_round_trip(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		struct sample_spec spec = sample_random_spec(&seed);
		struct packet *sent = &spec.packet, *got;
		uint32_t flags = packet_flags(sent);
		struct frame frame;
		struct sample s;

		sent->solicited = prng_next(&seed) % 2;
		sent->ack_req = prng_next(&seed) % 2;
		sent->va = sent->original = prng_next(&seed);
		sent->swap_add = prng_next(&seed);
		sent->compare = prng_next(&seed);
		sent->rkey = sent->qkey = prng_next(&seed);
		sent->dma_len = sent->syndrome = prng_next(&seed);
		sent->immediate = prng_next(&seed);
		if (flags & XROCE_HAS_FETH)
			sent->feth = (struct feth){ prng_next(&seed) % 16, prng_next(&seed) % 4 };
		sent->msn = sent->src_qpn = prng_next(&seed) & XROCE_MASK_24;
		sample_build(&s, &spec);
		assert_parses(&frame, &s);
		got = &frame.packet;

#define ASSERT_FIELD(present, field) assert_int_equal(got->field, (present) ? sent->field : 0)
		ASSERT_FIELD(true, opcode);
		ASSERT_FIELD(true, solicited);
		ASSERT_FIELD(true, ack_req);
		assert_int_equal(got->lacks_migreq,
				 sent->lacks_migreq || sent->opcode == XROCE_CNP);
		ASSERT_FIELD(true, dest_qpn);
		ASSERT_FIELD(true, psn);
		ASSERT_FIELD(true, len);
		ASSERT_FIELD(flags & XROCE_HAS_DETH, qkey);
		ASSERT_FIELD(flags & XROCE_HAS_DETH, src_qpn);
		ASSERT_FIELD(flags & (XROCE_HAS_RETH | XROCE_HAS_ATOMIC_ETH), va);
		ASSERT_FIELD(flags & (XROCE_HAS_RETH | XROCE_HAS_ATOMIC_ETH), rkey);
		ASSERT_FIELD(flags & XROCE_HAS_RETH, dma_len);
		ASSERT_FIELD(flags & XROCE_HAS_ATOMIC_ETH, swap_add);
		ASSERT_FIELD(flags & XROCE_HAS_ATOMIC_ETH, compare);
		ASSERT_FIELD(flags & XROCE_HAS_AETH, syndrome);
		ASSERT_FIELD(flags & XROCE_HAS_AETH, msn);
		ASSERT_FIELD(flags & XROCE_HAS_ATOMIC_ACK_ETH, original);
		if (flags & XROCE_HAS_FETH)
			assert_memory_equal(&got->feth, &sent->feth, sizeof(got->feth));
		else
			ASSERT_FIELD(flags & (XROCE_HAS_IMMDT | XROCE_HAS_IETH), immediate);
	}
}

static void built_ipv4_header_has_its_checksum(void **state)
{
	for (uint32_t len = 0; len <= XROCE_MAX_MTU; len++) {
		uint32_t sum = 0;
		struct sample s;

		sample_build(&s, &(struct sample_spec){
					 .packet = { .opcode = XROCE_SEND_ONLY, .len = len } });
		for (size_t i = s.ip; i < s.udp; i += 2)
			sum += load_be(s.bytes + i, 2);
		assert_int_equal(sum % 0xffff, 0);
	}
}

static void icrc_covers_exactly_the_invariant_bits(void **state)
{
	for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
		struct sample s;

		sample_build(&s, &(struct sample_spec){
					 .packet = { .opcode = XROCE_WRITE_ONLY, .len = 301 },
					 .ipv6 = ipv6 });
		for (size_t bit = 8 * s.ip; bit < 8 * s.len; bit++) {
			bool covered = sample_covered_bits(&s, bit / 8) >> bit % 8 & 1;

			s.bytes[bit / 8] ^= 1 << bit % 8;
			assert_int_equal(icrc_valid(s.bytes + s.ip, s.len - s.ip), !covered);
			s.bytes[bit / 8] ^= 1 << bit % 8;
		}
	}
}

/* Each copy is on the heap and no longer than it claims, so a sanitizer sees any overrun. */
static void truncated_frames_are_refused(void **state)
{
	uint64_t seed = 2;

	for (int round = 0; round < 100; round++) {
		struct sample_spec spec = sample_random_spec(&seed);
		struct frame frame;
		struct sample s;

		sample_build(&s, &spec);
		for (size_t len = 1; len < s.len; len++) {
			uint8_t *copy = malloc(len);

			assert_non_null(copy);
			memcpy(copy, s.bytes, len);
			assert_int_equal(frame_parse(&frame, copy, len),
					 len < s.bth ? FRAME_NOT_ROCE : XROCE_DROP_LENGTH);
			free(copy);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(soft_roce_frames_parse_and_rebuild),
		cmocka_unit_test(hardware_frames_parse_and_rebuild),
		cmocka_unit_test(every_field_survives_a_round_trip),
		cmocka_unit_test(built_ipv4_header_has_its_checksum),
		cmocka_unit_test(icrc_covers_exactly_the_invariant_bits),
		cmocka_unit_test(truncated_frames_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
