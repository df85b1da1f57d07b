// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Repeat each known mistake on a copy of the packet, and see whether the ICRC then fits. */
#include "wire/icrc_cause.h"

#include <endian.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "wire/bytes.h"
#include "wire/icrc.h"

enum late_field {
	LATE_IP_LENGTH = 1 << 0,
	LATE_IP_ID = 1 << 1,
	LATE_UDP_LENGTH = 1 << 2,
	LATE_SOURCE_PORT = 1 << 3,
};

/* Fields that were still zero when the sender computed the ICRC. */
static const struct {
	unsigned int fields;
	const char *ipv4, *ipv6;
} late[] = {
#define BEFORE(what) "the sender computed the ICRC before filling in " what
	{ LATE_IP_LENGTH, BEFORE("the IPv4 total length"), BEFORE("the IPv6 payload length") },
	{ LATE_IP_ID, BEFORE("the IPv4 id"), NULL },
	{ LATE_IP_LENGTH | LATE_IP_ID, BEFORE("the IPv4 total length and id"), NULL },
	{ LATE_UDP_LENGTH, BEFORE("the UDP length"), BEFORE("the UDP length") },
	{ LATE_IP_LENGTH | LATE_UDP_LENGTH, BEFORE("the IPv4 total length and the UDP length"),
	  BEFORE("the IPv6 payload length and the UDP length") },
	{ LATE_SOURCE_PORT, BEFORE("the UDP source port"), BEFORE("the UDP source port") },
#undef BEFORE
};

struct suspect {
	const uint8_t *ip;
	size_t len; /* without the ICRC */
	size_t udp; /* offset */
	bool ipv4;
	uint32_t icrc;
};

/* The ICRC with some fields zeroed. */
static uint32_t icrc_without(const struct suspect *s, unsigned int fields)
{
	size_t ip_length =
		s->ipv4 ? offsetof(struct iphdr, tot_len) : offsetof(struct ip6_hdr, ip6_plen);
	uint8_t copy[XROCE_MAX_FRAME];

	memcpy(copy, s->ip, s->len);
	if (fields & LATE_IP_LENGTH)
		store_be(copy + ip_length, 2, 0);
	if (fields & LATE_IP_ID)
		store_be(copy + offsetof(struct iphdr, id), 2, 0);
	if (fields & LATE_UDP_LENGTH)
		store_be(copy + s->udp + offsetof(struct udphdr, len), 2, 0);
	if (fields & LATE_SOURCE_PORT)
		store_be(copy + s->udp + offsetof(struct udphdr, source), 2, 0);
	return icrc_compute(copy, s->len);
}

/* In the 16 bits at offset. Random damage passes for this once in 65,536 times. */
static bool another_value_fits(const struct suspect *s, uint32_t right, size_t offset)
{
	return !(icrc_explain(s->icrc ^ right, s->len - offset) & UINT16_MAX);
}

const char *icrc_likely_cause(const struct frame *frame)
{
	struct suspect s = { .ip = frame->ip,
			     .len = frame->ip_len - XROCE_ICRC_LEN,
			     .ipv4 = frame->ip[0] >> 4 == 4 };
	uint32_t right = icrc_compute(s.ip, s.len);
	size_t bth, pad;

	s.udp = s.ipv4 ? (s.ip[0] & 0xf) * 4U : sizeof(struct ip6_hdr);
	s.icrc = __builtin_bswap32(load_be(s.ip + s.len, XROCE_ICRC_LEN));
	bth = s.udp + sizeof(struct udphdr);
	pad = (s.ip[bth + offsetof(struct xroce_bth, flags)] & XROCE_BTH_PAD_MASK) >>
	      XROCE_BTH_PAD_SHIFT;

	if (s.icrc == right)
		return NULL;
	if (s.icrc == icrc_to_send(s.ip, s.len))
		return "it covers the FLUSH's headers twice, as Soft-RoCE demands; xroced accepts that";
	if (!s.icrc)
		return "the sender left the ICRC zero";
	if (s.icrc == __builtin_bswap32(right))
		return "the sender stored the ICRC in the wrong byte order";
	if (s.icrc == (right ^ 1))
		return "only the ICRC's lowest bit is wrong, as `xroce fault --corrupt` on the sender makes it";
	if (s.icrc == ~right)
		return "the sender did not invert the finished CRC";
	if (s.len >= bth + sizeof(struct xroce_bth) + pad &&
	    s.icrc == icrc_compute(s.ip, s.len - pad))
		return "the sender left the padding out of the ICRC";
	for (size_t i = 0; i < ARRAY_SIZE(late); i++) {
		const char *cause = s.ipv4 ? late[i].ipv4 : late[i].ipv6;

		if (cause && s.icrc == icrc_without(&s, late[i].fields))
			return cause;
	}
	if (s.ipv4 && another_value_fits(&s, right, offsetof(struct iphdr, id)))
		return "the IPv4 id changed after the sender computed the ICRC";
	if (!another_value_fits(&s, right, s.udp + offsetof(struct udphdr, source)))
		return NULL;
	return load_be(s.ip + s.udp + offsetof(struct udphdr, source), 2) == XROCE_UDP_PORT
		       ? "the UDP source port was rewritten to 4791 after the sender computed the ICRC"
		       : "the UDP source port was rewritten, as by NAT, after the sender computed the ICRC";
}
