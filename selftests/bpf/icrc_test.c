// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The XDP program's ICRC check. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <unistd.h>

#include "selftests/bpf/cases.h"
#include "wire/icrc.h"

#define EVERY_BIT_UP_TO 160 /* past the headers, one bit of each byte will do */

static void check_captured(struct sample *s)
{
	struct frame frame;

	assert_int_equal(frame_parse(&frame, s->bytes, s->len), FRAME_OK);
	rig_add_address(frame.flow.dgid, XROCE_CLAIM_FRAMES | XROCE_CLAIM_BATCHES);
	if (frame.packet.dest_qpn != XROCE_QPN_MULTICAST)
		rig_add_qp(frame.packet.dest_qpn, frame.packet.opcode & XROCE_SERVICE_MASK,
			   &frame.flow.sgid);
	assert_verdict(s, REDIRECTED);

	for (size_t at = s->ip; at < s->ip + frame.ip_len; at++) {
		uint8_t covered = sample_covered_bits(s, at);

		for (unsigned int bit = 0; bit < 8; bit++) {
			if (at >= EVERY_BIT_UP_TO && bit != at % 8)
				continue;
			s->bytes[at] ^= 1 << bit;
			if (!(covered >> bit & 1))
				assert_verdict(s, REDIRECTED);
			else if (at >= s->bth)
				assert_verdict(s, XROCE_DROP_ICRC);
			else
				assert_int_not_equal(rig_verdict(s), REDIRECTED);
			s->bytes[at] ^= 1 << bit;
		}
	}
}

static void soft_roce_frames_pass_until_a_covered_bit_flips(void **state)
{
	assert_true(sample_read_captures("tests/captures/*.pcap", check_captured) >= 375);
}

static void hardware_frames_pass_until_a_covered_bit_flips(void **state)
{
	if (!sample_read_captures("../shared/hardware-frames/*.pcap", check_captured))
		skip();
}

static void assert_damage_is_seen(struct sample *s, size_t at)
{
	s->bytes[at] ^= 0x10;
	assert_verdict(s, XROCE_DROP_ICRC);
	s->bytes[at] ^= 0x10;
}

/* A test run splits a frame of more than about 3,500 bytes over several buffers. */
static void every_payload_size(void **state)
{
	uint64_t seed = 1;

	for (uint32_t i = 0; i <= 2 * XROCE_MAX_MTU + 1; i++) {
		struct sample_spec spec = send_only(i / 2);
		struct sample s;
		size_t psn;

		spec.ipv6 = i % 2;
		prepare(&s, spec);
		assert_verdict(&s, REDIRECTED);
		assert_damage_is_seen(&s, s.len - 1);
		assert_damage_is_seen(&s, s.len - XROCE_ICRC_LEN - 1);
		psn = s.bth + offsetof(struct xroce_bth, psn);
		assert_damage_is_seen(&s, psn + prng_next(&seed) % (s.len - psn));
		assert_int_equal(rig_stats(SAMPLE_QPN).icrc_errors, 3);
	}
}

/* Even lengths that no packet may have, since a good ICRC decides how those are counted. */
static void every_frame_length(void **state)
{
	struct sample whole, s;

	prepare(&whole, send_only(XROCE_MAX_MTU));
	for (size_t len = XROCE_MAX_FRAME;
	     len >= whole.bth + sizeof(struct xroce_bth) + XROCE_ICRC_LEN; len--) {
		s = whole;
		sample_resize(&s, len);
		sample_seal(&s);
		assert_verdict(&s, len > whole.len	   ? XROCE_DROP_LENGTH
				   : (whole.len - len) % 4 ? XROCE_DROP_PAD
							   : REDIRECTED);
		assert_damage_is_seen(&s, len - 1);
	}
}

static void total_length_filled_in_late(void **state)
{
	struct sample s;

	prepare(&s, send_only(100));
	store_be(s.bytes + s.ip + 2, 2, 0);
	sample_seal(&s);
	sample_resize(&s, s.len);
	assert_verdict(&s, XROCE_DROP_ICRC);
	assert_int_equal(rig_stats(SAMPLE_QPN).icrc_errors, 1);
	assert_int_equal(rig_stats(SAMPLE_QPN).rx_packets, 0);
}

static void flush_without_migreq_may_have_either_icrc(void **state)
{
	for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
		struct sample_spec spec = {
			.packet = { .opcode = XROCE_FLUSH,
				    .dest_qpn = SAMPLE_QPN,
				    .lacks_migreq = true },
			.ipv6 = ipv6,
		};
		struct sample s;
		size_t end;

		prepare(&s, spec);
		assert_false(icrc_is_standard(s.bytes + s.ip, s.len - s.ip));
		assert_verdict(&s, REDIRECTED);
		for (size_t at = s.bth + 5; at < s.len; at++)
			assert_damage_is_seen(&s, at);

		end = s.len - XROCE_ICRC_LEN;
		store_be(s.bytes + end, XROCE_ICRC_LEN,
			 __builtin_bswap32(icrc_compute(s.bytes + s.ip, end - s.ip)));
		assert_verdict(&s, REDIRECTED);
	}
}

static void only_variant_fields_may_change_in_flight(void **state)
{
	struct sample s;

	prepare(&s, send_only(100));
	assert_verdict(&s, REDIRECTED);
	s.bytes[s.bth + 1] ^= XROCE_BTH_MIGREQ; /* the sender's choice, so covered */
	sample_seal(&s);
	assert_verdict(&s, REDIRECTED);
	s.bytes[s.ip + 8]--; /* TTL */
	s.bytes[s.ip + 1] |= ECN_CE;
	assert_verdict(&s, REDIRECTED);
	assert_damage_is_seen(&s, s.ip + 5);  /* id */
	assert_damage_is_seen(&s, s.udp + 1); /* source port */
	assert_int_equal(rig_stats(SAMPLE_QPN).rx_packets, 3);
	assert_int_equal(rig_stats(SAMPLE_QPN).icrc_errors, 2);
	assert_int_equal(rig_drops(XROCE_DROP_ICRC), 2);
}

static void long_frames_can_be_left_to_the_daemon(void **state)
{
	struct sample s;

	prepare(&s, send_only(1024));
	s.bytes[s.len - 1] ^= 1;
	rig_configure((struct xroce_config){ .icrc_xdp_max = s.len, .report_all = true });
	assert_verdict(&s, XROCE_DROP_ICRC);
	rig_configure((struct xroce_config){ .icrc_xdp_max = s.len - 1, .report_all = true });
	assert_verdict(&s, REDIRECTED);

	/* Damage that keeps a frame from reaching the daemon is still blamed on the ICRC. */
	s.bytes[s.bth + 3] ^= 1;
	assert_verdict(&s, XROCE_DROP_ICRC);
	sample_seal(&s);
	assert_verdict(&s, XROCE_DROP_PKEY);
}

static void tally_adds_to_the_counters(void **state)
{
	struct xroce_qp_stats delta = { SAMPLE_QPN, 0, 1, 2, 3, 4, 5, 6 }, sum;
	char why[LOADER_WHY_LEN];
	int tally = loader_load_tally(&rig.prog, why);

	if (tally < 0)
		fail_msg("%s", why);
	rig_add_qp(SAMPLE_QPN, XROCE_SERVICE_RC, NULL);
	assert_int_equal(loader_tally(tally, &delta), 0);
	assert_int_equal(loader_tally(tally, &delta), 0);
	sum = rig_stats(SAMPLE_QPN);
	assert_memory_equal(&sum, (&(struct xroce_qp_stats){ SAMPLE_QPN, 0, 2, 4, 6, 8, 10, 12 }),
			    sizeof(sum));

	/* For a QP that is gone, and without privilege, only the drops are counted. */
	delta.qpn++;
	assert_int_equal(seteuid(UINT16_MAX - 1), 0);
	assert_int_equal(loader_tally(tally, &delta), 0);
	assert_int_equal(rig_drops(XROCE_DROP_ICRC), 9);
	assert_int_equal(seteuid(0), 0);
	close(tally);
}

static void first_buffer_ends_anywhere(void **state)
{
	struct xdp_md ctx = {};
	struct sample s;
	LIBBPF_OPTS(bpf_test_run_opts, opts, .data_in = s.bytes, .ctx_in = &ctx,
		    .ctx_size_in = sizeof(ctx));
	int err;

	prepare(&s, send_only(1024));
	opts.data_size_in = s.len;
	/* A test run puts at least the Ethernet header there. */
	for (ctx.data_end = ETH_HLEN; ctx.data_end < s.bth + 32; ctx.data_end++) {
		err = bpf_prog_test_run_opts(rig.prog_fd, &opts);
		if (err == -EINVAL && ctx.data_end == ETH_HLEN) /* older kernels choose the split */
			skip();
		assert_int_equal(err, 0);
		assert_int_equal(opts.retval, XDP_REDIRECT);
		s.bytes[s.len - 1] ^= 1;
		assert_int_equal(bpf_prog_test_run_opts(rig.prog_fd, &opts), 0);
		assert_int_equal(opts.retval, XDP_DROP);
		s.bytes[s.len - 1] ^= 1;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(soft_roce_frames_pass_until_a_covered_bit_flips),
		CASE(hardware_frames_pass_until_a_covered_bit_flips),
		CASE(every_payload_size),
		CASE(every_frame_length),
		CASE(total_length_filled_in_late),
		CASE(flush_without_migreq_may_have_either_icrc),
		CASE(only_variant_fields_may_change_in_flight),
		CASE(long_frames_can_be_left_to_the_daemon),
		CASE(tally_adds_to_the_counters),
		CASE(first_buffer_ends_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
