// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The XDP program must treat a packet in a batch as it would treat that packet alone. */
#include "selftests/bpf/cases.h"
#include "tests/unit/sample_batch.h"
#include "wire/batch.h"

#define ROUNDS 10000

static struct sample_batch b;

static void reset_qp(void)
{
	union xroce_gid peer = sample_gid(SAMPLE_PEER, b.bytes[b.frames->ip] >> 4 == 6);

	rig_add_qp(SAMPLE_QPN, XROCE_SERVICE_RC, &peer);
}

static void damage(struct sample *s, uint64_t *seed)
{
	size_t span = prng_next(seed) % 2 ? sizeof(struct xroce_bth) : s->len - s->bth;

	s->bytes[s->bth + prng_next(seed) % span] ^= 1 << prng_next(seed) % 8;
	if (prng_next(seed) % 2)
		sample_seal(s);
}

/* Returns how many packets the daemon's parser takes from the batch that the program passed on. */
static size_t compare_with_single_frames(void)
{
	struct batch batch;
	struct frame frame;
	size_t good = 0;

	assert_int_equal(batch_locate(&batch, b.bytes, b.len), FRAME_OK);
	for (size_t i = 0; i < b.count; i++) {
		const struct sample *s = &b.frames[i];
		bool taken = batch_parse(&batch, &frame) == FRAME_OK;

		assert_int_equal(taken, rig_verdict(s) == REDIRECTED);
		if (taken)
			assert_memory_equal(b.bytes + batch.offset, s->bytes + s->bth,
					    s->len - s->bth);
		good += taken;
		assert_int_equal(batch_next(&batch), i + 1 < b.count);
	}
	return good;
}

static void each_packet_is_judged_and_counted_as_if_alone(void **state)
{
	size_t whole = 0, partial = 0, lost = 0;
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct xroce_qp_stats batched, single;
		uint32_t gso_size;

		sample_batch_random(&b, &seed);
		for (unsigned int left = prng_next(&seed) % 4; left; left--)
			damage(&b.frames[prng_next(&seed) % b.count], &seed);
		sample_batch_join(&b);
		gso_size = batch_find_gso_size(b.bytes, b.len);
		reset_qp();
		if (rig_run_in_place(b.bytes, b.len) != XDP_REDIRECT) {
			for (size_t i = 0; gso_size && i < b.count; i++)
				assert_int_not_equal(rig_verdict(&b.frames[i]), REDIRECTED);
			assert_int_equal(rig_stats(SAMPLE_QPN).rx_packets, 0);
			lost++;
			continue;
		}
		assert_int_equal(gso_size, b.frames->len - b.frames->bth);
		batched = rig_stats(SAMPLE_QPN);
		reset_qp();
		if (compare_with_single_frames() == b.count)
			whole++;
		else
			partial++;
		single = rig_stats(SAMPLE_QPN);
		assert_memory_equal(&batched, &single, sizeof(single));
	}
	assert_true(whole > ROUNDS / 8 && partial > ROUNDS / 8 && lost > 0);
}

static void a_daemon_that_claims_no_batches_gets_none(void **state)
{
	uint64_t seed = 2;

	for (int ipv6 = 0; ipv6 <= 1; ipv6++)
		rig_add_address(sample_gid(SAMPLE_HOST, ipv6), XROCE_CLAIM_FRAMES);
	for (int round = 0; round < 100; round++) {
		sample_batch_random(&b, &seed);
		reset_qp();
		assert_int_equal(rig_run_in_place(b.bytes, b.len), XDP_DROP);
	}
}

/* The daemon trusts the mark, so only the program may make it. */
static void a_batch_that_comes_marked_is_dropped(void **state)
{
	uint64_t seed = 3;

	for (int round = 0; round < 100; round++) {
		sample_batch_random(&b, &seed);
		batch_mark(b.bytes + b.frames->udp, b.frames->len - b.frames->bth);
		reset_qp();
		assert_int_equal(rig_run_in_place(b.bytes, b.len), XDP_DROP);
	}
	assert_int_equal(rig_drops(XROCE_DROP_LENGTH), 100);
}

static void a_packet_that_carries_a_whole_batch_stays_one_packet(void **state)
{
	struct sample s;

	sample_batch_in_payload(&s);
	rig_add_qp(SAMPLE_QPN, XROCE_SERVICE_RC, NULL);
	assert_verdict(&s, REDIRECTED);
	assert_int_equal(rig_stats(SAMPLE_QPN).rx_packets, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(each_packet_is_judged_and_counted_as_if_alone),
		CASE(a_daemon_that_claims_no_batches_gets_none),
		CASE(a_batch_that_comes_marked_is_dropped),
		CASE(a_packet_that_carries_a_whole_batch_stays_one_packet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
