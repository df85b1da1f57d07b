// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which frames the XDP program claims, which it drops, and how it counts and reports them. */
#include <linux/if_ether.h>
#include <unistd.h>

#include "selftests/bpf/cases.h"

#define UD_SEND	   (XROCE_SERVICE_UD | XROCE_SEND_ONLY)
#define NO_COUNTER 0

static void tags_options_and_ethernet_padding(void **state)
{
	for (unsigned int i = 0; i < 2 * 3 * 11; i++) {
		struct sample_spec spec = send_only(XROCE_MAX_MTU);
		struct sample s;

		spec.packet.opcode = XROCE_WRITE_ONLY_IMM;
		spec.ipv6 = i % 2;
		spec.vlan_tags = i % 3;
		spec.option_words = i % 11;
		prepare(&s, spec);
		assert_verdict(&s, REDIRECTED);
		s.len += 10;
		assert_verdict(&s, REDIRECTED);
		assert_int_equal(rig_stats(SAMPLE_QPN).rx_packets, 2);
		assert_int_equal(rig_stats(SAMPLE_QPN).rx_bytes, 2 * packet_wire_len(&spec.packet));
	}
}

static void other_traffic_passes(void **state)
{
	static const struct {
		bool ipv6;
		uint8_t offset, size;
		uint64_t value;
	} changes[] = {
		{ false, 12, 2, ETH_P_ARP },
		{ false, ETH_HLEN, 1, 0x65 },	    /* version */
		{ false, ETH_HLEN, 1, 0x44 },	    /* header length */
		{ false, ETH_HLEN + 6, 2, 0x2000 }, /* first fragment */
		{ false, ETH_HLEN + 6, 2, 0x0001 }, /* later fragment */
		{ false, ETH_HLEN + 9, 1, IPPROTO_TCP },
		{ false, ETH_HLEN + 19, 1, SAMPLE_STRANGER }, /* destination */
		{ false, ETH_HLEN + 22, 2, XROCE_UDP_PORT + 1 },
		{ true, ETH_HLEN, 1, 0x40 },
		{ true, ETH_HLEN + 6, 1, IPPROTO_FRAGMENT },
		{ true, ETH_HLEN + 39, 1, SAMPLE_STRANGER },
		{ true, ETH_HLEN + 42, 2, XROCE_UDP_PORT + 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		struct sample_spec spec = send_only(64);
		struct sample s;

		spec.ipv6 = changes[i].ipv6;
		prepare(&s, spec);
		store_be(s.bytes + changes[i].offset, changes[i].size, changes[i].value);
		assert_verdict(&s, PASSED);
	}
	for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
		assert_int_equal(rig_drops(reason), 0);
}

static void ipv6_cannot_pose_as_ipv4(void **state)
{
	struct sample_spec spec = send_only(64);
	struct sample s;

	prepare(&s, spec);
	spec.ipv6 = true;
	sample_build(&s, &spec);
	memcpy(s.bytes + s.ip + 8, sample_gid(SAMPLE_PEER, false).raw, sizeof(union xroce_gid));
	sample_seal(&s);
	assert_verdict(&s, PASSED);
}

static void everything_passes_once_the_daemon_is_gone(void **state)
{
	struct sample s;

	prepare(&s, send_only(64));
	assert_verdict(&s, REDIRECTED);
	close(rig.socket);
	rig.socket = -1;
	assert_verdict(&s, PASSED);
	s.bytes[s.len - 1] ^= 1;
	assert_verdict(&s, PASSED);
	assert_int_equal(rig_stats(SAMPLE_QPN).rx_packets, 1);
}

/* The frame adds one to its reason's drops and to the QP's counter at that offset, and no more. */
static void assert_dropped(const struct sample *s, enum xroce_drop_reason reason, size_t counter)
{
	struct xroce_qp_stats expected = rig_stats(SAMPLE_QPN), found;
	uint64_t drops = rig_drops(reason);

	assert_verdict(s, reason);
	assert_int_equal(rig_drops(reason), drops + 1);
	if (counter != NO_COUNTER)
		++*(__u64 *)((char *)&expected + counter);
	found = rig_stats(SAMPLE_QPN);
	assert_memory_equal(&found, &expected, sizeof(found));
	assert_int_equal(rig.last_report.len, s->len);
	assert_memory_equal(rig.last_report.frame, s->bytes, min(s->len, XROCE_MAX_FRAME));
}

#define COUNTER(name) offsetof(struct xroce_qp_stats, name)

static void bad_bth_fields(void **state)
{
	static const struct {
		uint32_t len;
		uint8_t offset, value;
		enum xroce_drop_reason reason;
		size_t counter;
	} faults[] = {
		{ 8, 1, 0x01, XROCE_DROP_VERSION, COUNTER(bth_errors) },
		{ 8, 0, 0x15, XROCE_DROP_OPCODE, COUNTER(bth_errors) }, /* reserved */
		{ 8, 0, UD_SEND, XROCE_DROP_OPCODE, COUNTER(bth_errors) },
		{ 8, 0, XROCE_SERVICE_UC | XROCE_SEND_ONLY, XROCE_DROP_OPCODE,
		  COUNTER(bth_errors) },
		{ 8, 0, XROCE_WRITE_ONLY, XROCE_DROP_LENGTH,
		  COUNTER(bth_errors) }, /* half a RETH */
		{ 8, 0, XROCE_ACKNOWLEDGE, XROCE_DROP_LENGTH, COUNTER(bth_errors) }, /* a payload */
		{ 0, 1, 1 << XROCE_BTH_PAD_SHIFT, XROCE_DROP_PAD, COUNTER(bth_errors) },
		{ 7, 0, XROCE_SEND_MIDDLE, XROCE_DROP_PAD, COUNTER(bth_errors) },
		{ 8, 3, 0xfe, XROCE_DROP_PKEY, COUNTER(pkey_errors) },
		{ 8, 7, 0x00, XROCE_DROP_NO_QP, NO_COUNTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		struct sample s;

		prepare(&s, send_only(faults[i].len));
		s.bytes[s.bth + faults[i].offset] = faults[i].value;
		sample_seal(&s);
		assert_dropped(&s, faults[i].reason, faults[i].counter);
		assert_int_equal(rig.last_report.qpn, load_be(s.bytes + s.bth + 5, 3));
	}
}

static void limited_membership_matches_our_full_one(void **state)
{
	struct sample s;

	prepare(&s, send_only(8));
	store_be(s.bytes + s.bth + 2, 2, XROCE_PKEY_BASE);
	sample_seal(&s);
	assert_verdict(&s, REDIRECTED);
}

static void bad_lengths(void **state)
{
	struct sample good, s;

	prepare(&good, send_only(64));
	s = good;
	s.len--;
	assert_dropped(&s, XROCE_DROP_LENGTH, NO_COUNTER);
	assert_int_equal(rig.last_report.qpn, 0);
	s = good;
	s.bytes[s.udp + 5] -= 4;
	assert_dropped(&s, XROCE_DROP_LENGTH, NO_COUNTER);
	sample_resize(&s, s.bth + sizeof(struct xroce_bth) + XROCE_ICRC_LEN - 1);
	assert_dropped(&s, XROCE_DROP_LENGTH, NO_COUNTER);
	sample_resize(&s, XROCE_MAX_FRAME + 1);
	assert_dropped(&s, XROCE_DROP_LENGTH, NO_COUNTER);
}

static void only_a_connected_qp_checks_the_source(void **state)
{
	for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
		struct sample_spec spec = send_only(8);
		struct sample s;

		spec.ipv6 = ipv6;
		spec.from = SAMPLE_STRANGER;
		prepare(&s, spec);
		assert_dropped(&s, XROCE_DROP_SOURCE, COUNTER(source_errors));
		rig_add_qp(SAMPLE_QPN, XROCE_SERVICE_RC, NULL);
		assert_verdict(&s, REDIRECTED);
	}
}

static void cnp_suits_any_qp(void **state)
{
	static const enum xroce_service services[] = { XROCE_SERVICE_RC, XROCE_SERVICE_UC,
						       XROCE_SERVICE_UD };
	struct sample_spec spec = send_only(0);
	struct sample s;

	spec.packet.opcode = XROCE_CNP;
	sample_build(&s, &spec);
	assert_verdict(&s, XROCE_DROP_NO_QP);
	for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
		rig_add_qp(SAMPLE_QPN, services[i], NULL);
		assert_verdict(&s, REDIRECTED);
	}
}

static void multicast_needs_ud_and_its_own_qpn(void **state)
{
	static const struct {
		enum sample_host to;
		uint8_t opcode;
		uint32_t qpn;
		int verdict;
	} rows[] = {
		{ SAMPLE_GROUP, UD_SEND, XROCE_QPN_MULTICAST, REDIRECTED },
		{ SAMPLE_GROUP, UD_SEND, SAMPLE_QPN, XROCE_DROP_NO_QP },
		{ SAMPLE_GROUP, XROCE_SEND_ONLY, XROCE_QPN_MULTICAST, XROCE_DROP_OPCODE },
		{ SAMPLE_GROUP, XROCE_CNP, XROCE_QPN_MULTICAST, XROCE_DROP_OPCODE },
		{ SAMPLE_HOST, UD_SEND, XROCE_QPN_MULTICAST, XROCE_DROP_NO_QP },
	};

	rig_add_qp(SAMPLE_QPN, XROCE_SERVICE_UD, NULL);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		struct sample s;

		sample_build(&s, &(struct sample_spec){
					 .packet = { .opcode = rows[i / 2].opcode,
						     .dest_qpn = rows[i / 2].qpn },
					 .ipv6 = i % 2,
					 .to = rows[i / 2].to,
				 });
		assert_verdict(&s, rows[i / 2].verdict);
	}
}

static void by_default_drops_are_sampled_for_each_reason(void **state)
{
	uint64_t sent = 0;
	struct sample s;

	rig_configure((struct xroce_config){});
	sample_build(&s, &(struct sample_spec){});
	for (; rig.reports < 3; sent++)
		assert_int_equal(rig_run(&s), XDP_DROP);
	assert_true(sent > rig.reports);
	assert_int_equal(rig_drops(XROCE_DROP_NO_QP), sent);
	s.bytes[s.len - 1] ^= 1;
	assert_verdict(&s, XROCE_DROP_ICRC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(tags_options_and_ethernet_padding),
		CASE(other_traffic_passes),
		CASE(ipv6_cannot_pose_as_ipv4),
		CASE(everything_passes_once_the_daemon_is_gone),
		CASE(bad_bth_fields),
		CASE(limited_membership_matches_our_full_one),
		CASE(bad_lengths),
		CASE(only_a_connected_qp_checks_the_source),
		CASE(cnp_suits_any_qp),
		CASE(multicast_needs_ud_and_its_own_qpn),
		CASE(by_default_drops_are_sampled_for_each_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
