// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A group is good exactly when each of its packets is. */
#include <bpf/bpf.h>

#include "selftests/bpf/cases.h"
#include "selftests/bpf/group.skel.h"
#include "tests/unit/sample_batch.h"

static struct sample_batch b;
static struct group_bpf *skel;

/* The IPv4 ids wrap within it. */
static void build(struct sample_spec spec, size_t count)
{
	b.count = count;
	for (size_t i = 0; i < count; i++, spec.packet.psn++) {
		struct sample *s = &b.frames[i];

		sample_build(s, &spec);
		if (!spec.ipv6)
			store_be(s->bytes + s->ip + 4, 2, (0xfffe + i) & 0xffff);
		sample_seal(s);
	}
}

static bool is_good(void)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts, .data_in = b.bytes);

	skel = skel ?: group_bpf__open_and_load();
	assert_non_null(skel);
	sample_batch_join(&b);
	opts.data_size_in = b.len;
	assert_int_equal(bpf_prog_test_run_opts(bpf_program__fd(skel->progs.group), &opts), 0);
	assert_int_not_equal(opts.retval, XDP_ABORTED);
	return opts.retval == XDP_PASS;
}

static void good_packets_make_a_good_group(void **state)
{
	for (uint32_t len = 0; len <= 1024; len++) {
		struct sample_spec spec = send_only(len);

		spec.vlan_tags = len % 3;
		for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
			spec.ipv6 = ipv6;
			build(spec, len <= 256 ? SAMPLE_BATCH_MAX : 5);
			assert_true(is_good());
		}
	}
}

static void flip(size_t nth, size_t bit)
{
	b.frames[nth].bytes[b.frames[nth].bth + bit / 8] ^= 1 << bit % 8;
}

/* Packets shorter than their IP headers are the hard case: several overlap. */
static void one_or_two_flipped_bits_spoil_a_group(void **state)
{
	for (int kind = 0; kind < 4; kind++) {
		struct sample_spec spec = send_only(kind & 1 ? 64 : 0);

		spec.ipv6 = kind & 2;
		build(spec, 6);
		for (size_t bit = 0; bit < 8 * (b.frames->len - b.frames->bth); bit++) {
			bool covered = sample_covered_bits(b.frames, b.frames->bth + bit / 8);

			/* The second packet's BTH is what shows the packets' length. */
			for (size_t one = 2; one < b.count; one++) {
				flip(one, bit);
				assert_int_equal(is_good(), !covered);
				for (size_t other = one + 1; other < b.count; other++) {
					flip(other, bit);
					assert_int_equal(is_good(), !covered);
					flip(other, bit);
				}
				flip(one, bit);
			}
		}
	}
}

static void a_wrong_bth_with_a_right_icrc_spoils_a_group(void **state)
{
	/* Another service, an unknown opcode, the version, the P_Key and the QPN. */
	static const size_t bits[] = { 5, 7, 8, 24, 56 };

	for (size_t i = 0; i < ARRAY_SIZE(bits); i++) {
		build(send_only(64), 4);
		flip(3, bits[i]);
		sample_seal(&b.frames[3]);
		assert_false(is_good());
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(good_packets_make_a_good_group),
		CASE(one_or_two_flipped_bits_spoil_a_group),
		CASE(a_wrong_bth_with_a_right_icrc_spoils_a_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
