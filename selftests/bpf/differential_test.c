// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The XDP program and the daemon's parser must agree on every frame, however damaged.
 * XROCE_SEED and XROCE_ROUNDS choose another or a longer run.
 */
#include <inttypes.h>
#include <linux/if_ether.h>
#include <stdlib.h>

#include "selftests/bpf/cases.h"
#include "wire/icrc.h"

/* QP n has service qps[n], and all but the last are connected to SAMPLE_PEER. */
static const struct {
	enum xroce_service service;
	bool ipv6;
} qps[] = {
	{ XROCE_SERVICE_RC, false }, { XROCE_SERVICE_RC, true },  { XROCE_SERVICE_UC, false },
	{ XROCE_SERVICE_UC, true },  { XROCE_SERVICE_UD, false },
};

static bool is_host(const union xroce_gid *gid, enum sample_host host, bool ipv6)
{
	union xroce_gid other = sample_gid(host, ipv6);

	return gid_equal(gid, &other);
}

static int expected_at_qp(const struct frame *frame)
{
	uint8_t opcode = frame->packet.opcode, service = opcode & XROCE_SERVICE_MASK;
	uint32_t qpn = frame->packet.dest_qpn;

	if (gid_is_multicast(&frame->flow.dgid)) {
		if (qpn != XROCE_QPN_MULTICAST)
			return XROCE_DROP_NO_QP;
		return service == XROCE_SERVICE_UD ? REDIRECTED : XROCE_DROP_OPCODE;
	}
	if (qpn >= ARRAY_SIZE(qps))
		return XROCE_DROP_NO_QP;
	if (opcode != XROCE_CNP && service != qps[qpn].service)
		return XROCE_DROP_OPCODE;
	if (qps[qpn].service != XROCE_SERVICE_UD &&
	    !is_host(&frame->flow.sgid, SAMPLE_PEER, qps[qpn].ipv6))
		return XROCE_DROP_SOURCE;
	return REDIRECTED;
}

static int expected(const struct sample *s)
{
	struct frame frame;
	const union xroce_gid *to = &frame.flow.dgid;
	int verdict = frame_locate(&frame, s->bytes, s->len);

	if (verdict == FRAME_NOT_ROCE ||
	    !is_host(to, gid_is_multicast(to) ? SAMPLE_GROUP : SAMPLE_HOST, !gid_is_ipv4(to)))
		return PASSED;
	if (verdict != FRAME_OK)
		return verdict;
	if (!icrc_valid(frame.ip, frame.ip_len))
		return XROCE_DROP_ICRC;
	verdict = frame_decode(&frame);
	return verdict == FRAME_OK ? expected_at_qp(&frame) : verdict;
}

static void mutate(struct sample *s, uint64_t *seed)
{
	size_t n = prng_next(seed) >> 32;
	uint8_t byte = prng_next(seed);

	switch (prng_next(seed) % 6) {
	case 0:
		s->bytes[n % s->len] ^= 1 << byte % 8;
		break;
	case 1:
		s->bytes[n % (s->bth + sizeof(struct xroce_bth))] = byte;
		break;
	case 2:
		s->bytes[s->bth + n % sizeof(struct xroce_bth)] ^= 1 << byte % 8;
		break;
	case 3:
		s->len = ETH_HLEN + n % (byte % 2 ? s->bth : sizeof(s->bytes) - ETH_HLEN);
		break;
	case 4:
		sample_resize(s, s->bth + n % (byte % 2 ? 64 : sizeof(s->bytes) - s->bth));
		break;
	default:
		s->bytes[s->bth] = byte;
	}
}

static void generate(struct sample *s, uint64_t *seed)
{
	struct sample_spec spec = sample_random_spec(seed);
	uint32_t qpn = prng_next(seed) % (ARRAY_SIZE(qps) + 1);

	spec.packet.dest_qpn = qpn < ARRAY_SIZE(qps) ? qpn : XROCE_QPN_MULTICAST;
	spec.to = prng_next(seed) % 8 ? SAMPLE_HOST : SAMPLE_GROUP;
	sample_build(s, &spec);
	for (unsigned int left = prng_next(seed) % 4; left; left--)
		mutate(s, seed);
	/* Mostly, let the damage get past the ICRC. */
	if (prng_next(seed) % 4 && s->len >= s->bth + sizeof(struct xroce_bth) + XROCE_ICRC_LEN)
		sample_seal(s);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

static void verdicts_match_the_daemons_parser(void **state)
{
	uint64_t seed = setting("XROCE_SEED", 1), drops[XROCE_DROP_REASONS] = {}, accepted = 0;

	for (uint32_t qpn = 0; qpn < ARRAY_SIZE(qps); qpn++) {
		union xroce_gid peer = sample_gid(SAMPLE_PEER, qps[qpn].ipv6);

		rig_add_qp(qpn, qps[qpn].service,
			   qps[qpn].service == XROCE_SERVICE_UD ? NULL : &peer);
	}
	for (uint64_t left = setting("XROCE_ROUNDS", 200000); left; left--) {
		uint64_t replay = seed;
		struct sample s;
		int want, got;

		generate(&s, &seed);
		want = expected(&s);
		got = rig_verdict(&s);
		if (got != want)
			fail_msg("verdict %d, expected %d; replay with XROCE_SEED=%" PRIu64, got,
				 want, replay);
		if (got >= 0)
			drops[got]++;
		accepted += got == REDIRECTED;
	}
	assert_true(accepted > 0);
	for (int reason = 0; reason < XROCE_DROP_REASONS; reason++) {
		assert_true(drops[reason] > 0);
		assert_int_equal(rig_drops(reason), drops[reason]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { CASE(verdicts_match_the_daemons_parser) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
