// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each parse_ function takes one header off the cursor and returns what follows it. A record is
 * read only through pull(), and each header has a length, so the walk ends within the record.
 */
#include "cli/verify/unwrap.h"

#include <linux/if_ether.h>
#include <linux/mpls.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <pcap/dlt.h>
#include <pcap/sll.h>
#include <string.h>
#include <xroce/wire.h>

#define ETH_P_IBOE 0x8915 /* RoCEv1 */

#define PORT_GRE	 4754
#define PORT_VXLAN	 4789
#define PORT_VXLAN_GPE	 4790
#define PORT_GENEVE	 6081
#define PORT_VXLAN_LINUX 8472 /* the default of `ip link add type vxlan`, and flannel's */

#define GRE_CSUM    0x8000
#define GRE_ROUTING 0x4000
#define GRE_KEY	    0x2000
#define GRE_SEQ	    0x1000
#define GRE_VERSION 0x0007

#define ERSPAN3_FRAME_TYPE 0x7c00
#define ERSPAN3_FRAME_IP   0x0800
#define ERSPAN3_SUBHEADER  0x0001

#define VXLAN_HAS_PROTOCOL 0x04
#define GENEVE_OPTION_LEN  0x3f

enum layer {
	/* Below these, a layer is the enum content that ends the walk. */
	LAYER_ETHERNET = CONTENTS,
	LAYER_VLAN,
	LAYER_MPLS,
	LAYER_IP, /* of either version */
	LAYER_IPV4,
	LAYER_IPV6,
	LAYER_IPV6_OPTIONS,
	LAYER_IPV6_FRAGMENT,
	LAYER_UDP,
	LAYER_GRE,
	LAYER_ERSPAN2,
	LAYER_ERSPAN3,
	LAYER_VXLAN,
	LAYER_GENEVE,
};

struct cursor {
	const uint8_t *at, *end;
	struct datagram *datagram; /* describes the latest IP header */
};

/* Copy the next len bytes, unless header is NULL, and move past them. */
static bool pull(struct cursor *cursor, void *header, size_t len)
{
	if (len > (size_t)(cursor->end - cursor->at))
		return false;
	if (header)
		memcpy(header, cursor->at, len);
	cursor->at += len;
	return true;
}

static int by_ether_type(__be16 type)
{
	switch (ntohs(type)) {
	case ETH_P_TEB:
		return LAYER_ETHERNET;
	case ETH_P_8021Q:
	case ETH_P_8021AD:
	case ETH_P_QINQ1:
		return LAYER_VLAN;
	case ETH_P_MPLS_UC:
		return LAYER_MPLS;
	case ETH_P_IP:
		return LAYER_IPV4;
	case ETH_P_IPV6:
		return LAYER_IPV6;
	case ETH_P_IBOE:
		return CONTENT_ROCE_V1;
	default:
		return CONTENT_OTHER;
	}
}

static int by_tunnel_type(__be16 type)
{
	int layer = by_ether_type(type);

	return layer == CONTENT_OTHER ? CONTENT_UNKNOWN_TUNNEL : layer;
}

static int by_ip_protocol(const struct cursor *cursor, uint8_t protocol)
{
	bool ipv6 = cursor->datagram->ether_type == ETH_P_IPV6;

	switch (protocol) {
	case IPPROTO_UDP:
		return LAYER_UDP;
	case IPPROTO_GRE:
		return LAYER_GRE;
	case IPPROTO_IPIP:
		return LAYER_IPV4;
	case IPPROTO_IPV6:
		return LAYER_IPV6;
	case IPPROTO_ETHERNET:
		return LAYER_ETHERNET;
	case IPPROTO_HOPOPTS:
	case IPPROTO_ROUTING:
	case IPPROTO_DSTOPTS:
		return ipv6 ? LAYER_IPV6_OPTIONS : CONTENT_OTHER;
	case IPPROTO_FRAGMENT:
		return ipv6 ? LAYER_IPV6_FRAGMENT : CONTENT_OTHER;
	default:
		return CONTENT_OTHER;
	}
}

/* A header of len bytes with an EtherType in it. */
static int parse_typed(struct cursor *cursor, size_t type_offset, size_t len)
{
	__be16 type;

	if (!pull(cursor, NULL, type_offset) || !pull(cursor, &type, sizeof(type)) ||
	    !pull(cursor, NULL, len - type_offset - sizeof(type)))
		return CONTENT_TRUNCATED;
	return by_ether_type(type);
}

static int parse_ethernet(struct cursor *cursor)
{
	return parse_typed(cursor, offsetof(struct ethhdr, h_proto), ETH_HLEN);
}

static int parse_vlan(struct cursor *cursor)
{
	return parse_typed(cursor, sizeof(__be16), 2 * sizeof(__be16));
}

static int parse_mpls(struct cursor *cursor)
{
	struct mpls_label label;

	if (!pull(cursor, &label, sizeof(label)))
		return CONTENT_TRUNCATED;
	return ntohl(label.entry) & MPLS_LS_S_MASK ? LAYER_IP : LAYER_MPLS;
}

static int parse_ip(struct cursor *cursor)
{
	struct cursor peek = *cursor;
	uint8_t first;

	if (!pull(&peek, &first, sizeof(first)))
		return CONTENT_TRUNCATED;
	return first >> 4 == 6 ? LAYER_IPV6 : LAYER_IPV4;
}

/* The cursor has just passed the header that begins at ip. */
static void enter_ip(struct cursor *cursor, const uint8_t *ip, uint16_t ether_type, size_t len)
{
	struct datagram *datagram = cursor->datagram;

	datagram->tunnelled = datagram->ip;
	datagram->ip = ip;
	datagram->ether_type = ether_type;
	datagram->captured = cursor->end - ip;
	datagram->len = len;
	/* Padding and an FCS are not a tunnel's payload. An offload may leave the length 0. */
	if (len > (size_t)(cursor->at - ip) + sizeof(struct udphdr) && len < datagram->captured)
		cursor->end = ip + len;
}

static int parse_ipv4(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	struct iphdr ip;

	if (!pull(cursor, &ip, sizeof(ip)))
		return CONTENT_TRUNCATED;
	if (ip.version != 4 || ip.ihl * 4U < sizeof(ip) || ntohs(ip.frag_off) & IP_OFFMASK)
		return CONTENT_OTHER;
	if (!pull(cursor, NULL, ip.ihl * 4U - sizeof(ip)))
		return CONTENT_TRUNCATED;
	enter_ip(cursor, start, ETH_P_IP, ntohs(ip.tot_len));
	cursor->datagram->fragmented |= ntohs(ip.frag_off) & IP_MF;
	return by_ip_protocol(cursor, ip.protocol);
}

static int parse_ipv6(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	struct ip6_hdr ip;

	if (!pull(cursor, &ip, sizeof(ip)))
		return CONTENT_TRUNCATED;
	if (ip.ip6_vfc >> 4 != 6)
		return CONTENT_OTHER;
	enter_ip(cursor, start, ETH_P_IPV6, sizeof(ip) + ntohs(ip.ip6_plen));
	return by_ip_protocol(cursor, ip.ip6_nxt);
}

static int parse_ipv6_options(struct cursor *cursor)
{
	struct ip6_ext ext;

	if (!pull(cursor, &ext, sizeof(ext)) ||
	    !pull(cursor, NULL, (ext.ip6e_len + 1) * 8U - sizeof(ext)))
		return CONTENT_TRUNCATED;
	return by_ip_protocol(cursor, ext.ip6e_nxt);
}

static int parse_ipv6_fragment(struct cursor *cursor)
{
	struct ip6_frag fragment;

	if (!pull(cursor, &fragment, sizeof(fragment)))
		return CONTENT_TRUNCATED;
	if (fragment.ip6f_offlg & IP6F_OFF_MASK)
		return CONTENT_OTHER;
	cursor->datagram->fragmented |= fragment.ip6f_offlg & IP6F_MORE_FRAG;
	return by_ip_protocol(cursor, fragment.ip6f_nxt);
}

static int parse_udp(struct cursor *cursor)
{
	struct datagram *datagram = cursor->datagram;
	size_t offset = cursor->at - datagram->ip;
	struct udphdr udp;

	if (!pull(cursor, &udp, sizeof(udp)))
		return CONTENT_TRUNCATED;
	datagram->lengths_agree = offset + ntohs(udp.len) == datagram->len;
	switch (ntohs(udp.dest)) {
	case XROCE_UDP_PORT:
		return CONTENT_ROCE_V2;
	case PORT_VXLAN:
	case PORT_VXLAN_GPE:
	case PORT_VXLAN_LINUX:
		return LAYER_VXLAN;
	case PORT_GENEVE:
		return LAYER_GENEVE;
	case PORT_GRE:
		return LAYER_GRE;
	default:
		return CONTENT_OTHER;
	}
}

static int parse_gre(struct cursor *cursor)
{
	struct {
		__be16 flags, protocol;
	} gre;
	uint16_t flags;

	if (!pull(cursor, &gre, sizeof(gre)))
		return CONTENT_TRUNCATED;
	flags = ntohs(gre.flags);
	if (flags & (GRE_ROUTING | GRE_VERSION))
		return CONTENT_UNKNOWN_TUNNEL;
	if (!pull(cursor, NULL,
		  __builtin_popcount(flags & (GRE_CSUM | GRE_KEY | GRE_SEQ)) * sizeof(__be32)))
		return CONTENT_TRUNCATED;
	/* ERSPAN type I has neither a sequence number nor a header. */
	if (gre.protocol == htons(ETH_P_ERSPAN))
		return flags & GRE_SEQ ? LAYER_ERSPAN2 : LAYER_ETHERNET;
	return gre.protocol == htons(ETH_P_ERSPAN2) ? LAYER_ERSPAN3 : by_tunnel_type(gre.protocol);
}

static int parse_erspan2(struct cursor *cursor)
{
	return pull(cursor, NULL, 2 * sizeof(__be32)) ? LAYER_ETHERNET : CONTENT_TRUNCATED;
}

static int parse_erspan3(struct cursor *cursor)
{
	struct {
		__be32 session, timestamp;
		__be16 group_tag, flags;
	} erspan;

	if (!pull(cursor, &erspan, sizeof(erspan)) ||
	    !pull(cursor, NULL, ntohs(erspan.flags) & ERSPAN3_SUBHEADER ? 2 * sizeof(__be32) : 0))
		return CONTENT_TRUNCATED;
	return (ntohs(erspan.flags) & ERSPAN3_FRAME_TYPE) == ERSPAN3_FRAME_IP ? LAYER_IP
									      : LAYER_ETHERNET;
}

static int parse_vxlan(struct cursor *cursor)
{
	/* By VXLAN-GPE's next protocol. */
	static const int layers[] = { CONTENT_UNKNOWN_TUNNEL, LAYER_IPV4, LAYER_IPV6,
				      LAYER_ETHERNET };
	struct {
		uint8_t flags, reserved[2], protocol;
		__be32 vni;
	} vxlan;

	if (!pull(cursor, &vxlan, sizeof(vxlan)))
		return CONTENT_TRUNCATED;
	if (!(vxlan.flags & VXLAN_HAS_PROTOCOL))
		return LAYER_ETHERNET;
	return vxlan.protocol < ARRAY_SIZE(layers) ? layers[vxlan.protocol]
						   : CONTENT_UNKNOWN_TUNNEL;
}

static int parse_geneve(struct cursor *cursor)
{
	struct {
		uint8_t option_len, flags;
		__be16 protocol;
		__be32 vni;
	} geneve;

	if (!pull(cursor, &geneve, sizeof(geneve)) ||
	    !pull(cursor, NULL, (geneve.option_len & GENEVE_OPTION_LEN) * sizeof(__be32)))
		return CONTENT_TRUNCATED;
	return by_tunnel_type(geneve.protocol);
}

static int parse_link(struct cursor *cursor, int link_type)
{
	switch (link_type) {
	case DLT_EN10MB:
		return parse_ethernet(cursor);
	case DLT_LINUX_SLL:
		return parse_typed(cursor, offsetof(struct sll_header, sll_protocol), SLL_HDR_LEN);
	case DLT_LINUX_SLL2:
		return parse_typed(cursor, offsetof(struct sll2_header, sll2_protocol),
				   SLL2_HDR_LEN);
	case DLT_NULL:
	case DLT_LOOP:
		return pull(cursor, NULL, sizeof(uint32_t)) ? LAYER_IP : CONTENT_TRUNCATED;
	case DLT_RAW:
	case DLT_IPV4:
	case DLT_IPV6:
		return LAYER_IP;
	default:
		return CONTENT_UNKNOWN_LINK;
	}
}

enum content unwrap(const struct record *record, struct datagram *datagram)
{
	static int (*const parsers[])(struct cursor * cursor) = {
		[LAYER_ETHERNET] = parse_ethernet,
		[LAYER_VLAN] = parse_vlan,
		[LAYER_MPLS] = parse_mpls,
		[LAYER_IP] = parse_ip,
		[LAYER_IPV4] = parse_ipv4,
		[LAYER_IPV6] = parse_ipv6,
		[LAYER_IPV6_OPTIONS] = parse_ipv6_options,
		[LAYER_IPV6_FRAGMENT] = parse_ipv6_fragment,
		[LAYER_UDP] = parse_udp,
		[LAYER_GRE] = parse_gre,
		[LAYER_ERSPAN2] = parse_erspan2,
		[LAYER_ERSPAN3] = parse_erspan3,
		[LAYER_VXLAN] = parse_vxlan,
		[LAYER_GENEVE] = parse_geneve,
	};
	struct cursor cursor = { record->data, record->data + record->captured, datagram };
	int layer = parse_link(&cursor, record->link_type);

	*datagram = (struct datagram){ 0 };
	while (layer >= CONTENTS)
		layer = parsers[layer](&cursor);
	return layer;
}
