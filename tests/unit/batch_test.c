// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Taking batches apart, and checking an ICRC without the IPv4 id. */
#include <netinet/ip.h>
#include <setjmp.h>
#include <stdarg.h>

#include "tests/unit/sample_batch.h"
#include "wire/bytes.h"
#include "wire/icrc.h"
#include "wire/ipv4_id.h"

#include <cmocka.h>

static struct sample_batch b;

static void locate(struct batch *batch)
{
	uint32_t gso_size = batch_find_gso_size(b.bytes, b.len);

	assert_int_equal(gso_size, b.frames->len - b.frames->bth);
	batch_mark(b.bytes + b.frames->udp, gso_size);
	assert_int_equal(batch_locate(batch, b.bytes, b.len), FRAME_OK);
}

static void segments_are_the_frames_that_were_joined(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint8_t segment[XROCE_MAX_FRAME];
		struct batch batch;

		sample_batch_random(&b, &seed);
		locate(&batch);
		for (size_t i = 0; i < b.count; i++) {
			const struct sample *s = &b.frames[i];

			assert_int_equal(batch_icrc_error(&batch), 0);
			assert_int_equal(batch_segment(&batch, segment), s->len);
			assert_memory_equal(segment + s->bth, s->bytes + s->bth, s->len - s->bth);
			assert_true(icrc_valid(segment + s->ip, s->len - s->ip));
			assert_int_equal(batch_next(&batch), i + 1 < b.count);
		}
	}
}

static void the_icrc_in_steps_is_the_icrc_for_every_id(void **state)
{
	uint64_t seed = 1;

	for (uint32_t round = 0; round < 16 * BATCH_PACKETS_MAX; round++) {
		struct sample_spec spec = sample_random_spec(&seed);
		uint32_t id = round % BATCH_PACKETS_MAX, icrc;
		struct sample s;
		size_t end;

		spec.option_words = 0;
		sample_build(&s, &spec);
		end = s.len - XROCE_ICRC_LEN;
		icrc = icrc_of_headers(s.bytes + s.ip, s.bth - s.ip);
		if (!spec.ipv6) {
			store_be(s.bytes + s.ip + offsetof(struct iphdr, id), 2, id);
			icrc ^= icrc_id_term(id);
		}
		icrc = icrc_from_bth(icrc, s.bytes + s.bth, end - s.bth);
		assert_int_equal(icrc, icrc_to_send(s.bytes + s.ip, end - s.ip));
	}
}

/* Its payload may well be a copy of some other packet for the same QP. */
static void a_packet_full_of_headers_is_no_batch(void **state)
{
	struct sample_spec spec = {
		.packet = { .opcode = XROCE_SEND_ONLY, .dest_qpn = SAMPLE_QPN, .len = 1024 }
	};
	struct sample s;

	sample_build(&s, &spec);
	for (size_t at = s.bth + 16; at + 16 < s.len; at += 16)
		memcpy(s.bytes + at, s.bytes + s.bth, sizeof(struct xroce_bth));
	store_be(s.bytes + s.udp + 6, 2, 0x1234);
	sample_seal(&s);
	assert_int_equal(batch_find_gso_size(s.bytes, s.len), 0);
}

static void a_packet_that_carries_a_whole_batch_is_no_batch(void **state)
{
	struct sample s;

	sample_batch_in_payload(&s);
	assert_int_equal(batch_find_gso_size(s.bytes, s.len), 0);
}

static void a_batch_does_not_begin_with_payload_like_a_bth(void **state)
{
	uint8_t payload[1024];
	struct packet pkt = { .opcode = XROCE_SEND_ONLY,
			      .dest_qpn = 17,
			      .len = sizeof(payload),
			      .payload = payload };

	for (size_t at = XROCE_ICRC_LEN; at + 8 <= sizeof(payload); at += 4) {
		memset(payload, 0, sizeof(payload));
		store_be(payload + at, 8, 0xffffffff00000012);
		assert_true(batch_may_begin_with(&pkt));
		store_be(payload + at, 8, 0xffffffff00000011);
		assert_false(batch_may_begin_with(&pkt));
	}
}

static void an_ack_after_a_request_comes_first(void **state)
{
	struct sample_spec spec = { .packet = { .opcode = XROCE_SEND_ONLY, .len = 64 } };
	struct batch batch;
	struct frame frame;

	b.count = 2;
	sample_build(&b.frames[0], &spec);
	spec.packet = (struct packet){ .opcode = XROCE_ACKNOWLEDGE };
	sample_build(&b.frames[1], &spec);
	store_be(b.frames[1].bytes + b.frames[1].ip + 4, 2, 1);
	sample_seal(&b.frames[1]);
	sample_batch_join(&b);
	locate(&batch);
	batch_put_ack_first(&batch);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(batch_parse(&batch, &frame), FRAME_OK);
		assert_int_equal(frame.packet.opcode, i ? XROCE_SEND_ONLY : XROCE_ACKNOWLEDGE);
		assert_int_equal(batch_icrc_error(&batch), 0);
		assert_int_equal(batch_next(&batch), !i);
	}
}

static void a_run_ends_with_its_batch_or_at_the_limit(void **state)
{
	struct batch batch;

	sample_batch_run(&b, 61);
	locate(&batch);
	assert_int_equal(batch_count_run(&batch, UINT32_MAX), b.count - 1);
	assert_int_equal(batch_count_run(&batch, 5), 5);
	batch_skip(&batch, 5);
	assert_int_equal(batch_icrc_error(&batch), 0);
	assert_int_equal(batch_count_run(&batch, UINT32_MAX), b.count - 6);
	batch.end -= 4;
	assert_int_equal(batch_count_run(&batch, UINT32_MAX), b.count - 7);
}

static void a_run_ends_at_any_other_header(void **state)
{
	const size_t headers = sizeof(struct xroce_bth) + sizeof(struct xroce_reth);
	struct batch batch;

	sample_batch_run(&b, 64);
	locate(&batch);
	for (size_t i = 0; i < b.count; i++) {
		uint8_t *bth = b.bytes + batch.offset + i * batch.gso_size;

		for (size_t bit = 0; bit < 8 * headers; bit++) {
			bth[bit / 8] ^= 1 << bit % 8;
			assert_int_equal(batch_count_run(&batch, UINT32_MAX), i ? i - 1 : 0);
			bth[bit / 8] ^= 1 << bit % 8;
		}
	}
}

/* Send a packet with this id and flags, and receive it as a UDP socket shows it. */
static enum icrc_check pass(struct ipv4_ids *ids, uint32_t id_and_flags, uint32_t len,
			    uint64_t damage)
{
	struct sample_spec spec = { .packet = { .opcode = XROCE_SEND_ONLY, .len = len } };
	enum icrc_check check;
	struct batch batch;
	struct sample s;

	sample_build(&s, &spec);
	store_be(s.bytes + s.ip + 4, 4, id_and_flags);
	sample_seal(&s);
	store_be(s.bytes + s.ip + 4, 4, IPV4_ID_FIRST);
	store_be(s.bytes + s.len - 12, 8, load_be(s.bytes + s.len - 12, 8) ^ damage);
	assert_int_equal(batch_locate(&batch, s.bytes, s.len), FRAME_OK);
	check = icrc_check_without_id(&batch, ids);
	if (!damage && check != ICRC_BAD)
		assert_int_equal(batch.ipv4_id, id_and_flags);
	return check;
}

static void any_id_is_recovered_at_any_length(void **state)
{
	uint64_t seed = 2;

	for (uint32_t len = 0; len <= XROCE_MAX_MTU; len++) {
		uint32_t id = 2 + prng_next(&seed) % (UINT16_MAX - 2);
		struct ipv4_ids ids = { 0 };

		assert_int_equal(pass(&ids, id << 16 | IP_DF, len, 0), ICRC_RECOVERED);
		assert_int_equal(pass(&ids, (id + 1) << 16 | IP_DF, len, 0), ICRC_GOOD);
	}
}

static void id_of_a_flush_from_soft_roce_is_recovered(void **state)
{
	struct sample_spec spec = { .packet = { .opcode = XROCE_FLUSH, .lacks_migreq = true } };
	struct batch batch;
	struct sample s;

	sample_build(&s, &spec);
	store_be(s.bytes + s.ip + offsetof(struct iphdr, id), 2, 0x1234);
	sample_seal(&s);
	store_be(s.bytes + s.ip + offsetof(struct iphdr, id), 2, 0);
	assert_int_equal(batch_locate(&batch, s.bytes, s.len), FRAME_OK);
	assert_int_equal(icrc_check_without_id(&batch, &(struct ipv4_ids){ 0 }), ICRC_RECOVERED);
	assert_int_equal(batch.ipv4_id, 0x12340000 | IP_DF);
}

static void no_error_of_one_bit_passes_for_another_id(void **state)
{
	struct sample_spec spec = { .packet = { .opcode = XROCE_WRITE_ONLY_IMM,
						.len = XROCE_MAX_MTU } };
	struct sample s;

	sample_build(&s, &spec);
	for (size_t bit = 8 * (s.bth + sizeof(struct xroce_bth)); bit < 8 * s.len; bit++) {
		struct batch batch;

		s.bytes[bit / 8] ^= 1 << bit % 8;
		assert_int_equal(batch_locate(&batch, s.bytes, s.len), FRAME_OK);
		assert_int_equal(icrc_check_without_id(&batch, &(struct ipv4_ids){ 0 }), ICRC_BAD);
		s.bytes[bit / 8] ^= 1 << bit % 8;
	}
}

static unsigned int damage_that_passes(const struct ipv4_ids *ids)
{
	unsigned int passed = 0;
	uint64_t seed = 3;

	for (int i = 0; i < 1 << 18; i++) {
		struct ipv4_ids copy = *ids;

		passed += pass(&copy, IPV4_ID_FIRST, 64, prng_next(&seed)) != ICRC_BAD;
	}
	return passed;
}

static void a_sender_of_low_ids_is_held_to_them(void **state)
{
	struct ipv4_ids ids = { 0 };

	/* 16 bits of check let 4 of 2^18 pass, on average. */
	assert_in_range(damage_that_passes(&ids), 1, 12);
	for (uint32_t i = 0; i < 300; i++)
		assert_int_equal(pass(&ids, i % 15 << 16 | IP_DF, 64, 0), ICRC_GOOD);
	assert_int_equal(damage_that_passes(&ids), 0);
}

static void a_sender_that_counts_is_never_held_to_low_ids(void **state)
{
	struct ipv4_ids ids = { 0 };

	for (uint32_t i = 0; i < 3 << 16; i++)
		assert_int_equal(pass(&ids, i << 16 | IP_DF, 0, 0), ICRC_GOOD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(segments_are_the_frames_that_were_joined),
		cmocka_unit_test(the_icrc_in_steps_is_the_icrc_for_every_id),
		cmocka_unit_test(a_packet_full_of_headers_is_no_batch),
		cmocka_unit_test(a_packet_that_carries_a_whole_batch_is_no_batch),
		cmocka_unit_test(a_batch_does_not_begin_with_payload_like_a_bth),
		cmocka_unit_test(an_ack_after_a_request_comes_first),
		cmocka_unit_test(a_run_ends_with_its_batch_or_at_the_limit),
		cmocka_unit_test(a_run_ends_at_any_other_header),
		cmocka_unit_test(any_id_is_recovered_at_any_length),
		cmocka_unit_test(id_of_a_flush_from_soft_roce_is_recovered),
		cmocka_unit_test(no_error_of_one_bit_passes_for_another_id),
		cmocka_unit_test(a_sender_of_low_ids_is_held_to_them),
		cmocka_unit_test(a_sender_that_counts_is_never_held_to_low_ids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
