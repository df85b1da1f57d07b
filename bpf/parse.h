/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Find the RoCEv2 packet in a frame. This mirrors frame_locate() in user/wire/parse.c. */
#ifndef XROCE_BPF_PARSE_H
#define XROCE_BPF_PARSE_H

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <stdbool.h>
#include <xroce/maps.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define MAX_VLAN_TAGS	  2
#define VLAN_TAG_LEN	  4
#define IPV4_FRAGMENT	  0x3fff /* More Fragments, and the offset */
#define IP_MAX_HEADER_LEN 60

/* What the longest frame can hold after the shortest headers, and that behind the longest. */
#define PACKET_MAX	  (XROCE_MAX_FRAME - ETH_HLEN - sizeof(struct iphdr) - sizeof(struct udphdr))
#define LOADED_PACKET_MAX (IP_MAX_HEADER_LEN + sizeof(struct udphdr) + PACKET_MAX)

/* The verdict on a good frame; any other is an enum xroce_drop_reason. */
#define ACCEPT (-1)

struct packet {
	union xroce_gid sgid, dgid;
	struct xroce_bth bth __attribute__((aligned(4)));
	__u32 qpn;
	__u32 frame_len;
	__u32 ip_offset;
	__u32 ip_header_len;
	__u32 ip_len;  /* as the IP header has it */
	__u32 udp_len; /* as the UDP header has it */
	/* For a packet of a batch, the lengths above are those that segmentation would give it. */
	__u32 bth_offset;
	__u32 nth;
};

static __always_inline bool gid_is_ipv4(const union xroce_gid *gid)
{
	return !gid->word[0] && !gid->word[1] && gid->word[2] == bpf_htonl(0xffff);
}

static __always_inline bool gid_is_multicast(const union xroce_gid *gid)
{
	return gid_is_ipv4(gid) ? (gid->raw[12] & 0xf0) == 0xe0 : gid->raw[0] == 0xff;
}

/* From the BTH through the ICRC. */
static __always_inline __u32 packet_wire_len(const struct packet *pkt)
{
	return pkt->udp_len - sizeof(struct udphdr);
}

static __always_inline __u32 headers_end(const struct packet *pkt)
{
	return pkt->ip_offset + pkt->ip_header_len + sizeof(struct udphdr);
}

/*
 * Each returns whether a whole UDP datagram follows the IP header. They avoid the headers' bit
 * fields, which are laid out for the build machine and not for the BPF target.
 */
static __always_inline bool parse_ipv4(struct packet *pkt, struct xdp_md *ctx)
{
	struct iphdr ip;
	__u8 first;

	if (bpf_xdp_load_bytes(ctx, pkt->ip_offset, &ip, sizeof(ip)))
		return false;
	first = *(const __u8 *)&ip;
	if (first < 0x45 || first > 0x4f || ip.protocol != IPPROTO_UDP ||
	    ip.frag_off & bpf_htons(IPV4_FRAGMENT))
		return false;
	pkt->ip_header_len = (first & 0xf) * 4;
	pkt->ip_len = bpf_ntohs(ip.tot_len);
	pkt->sgid = (union xroce_gid){ .word = { 0, 0, bpf_htonl(0xffff), ip.saddr } };
	pkt->dgid = (union xroce_gid){ .word = { 0, 0, bpf_htonl(0xffff), ip.daddr } };
	return true;
}

static __always_inline bool parse_ipv6(struct packet *pkt, struct xdp_md *ctx)
{
	struct ipv6hdr ip;

	if (bpf_xdp_load_bytes(ctx, pkt->ip_offset, &ip, sizeof(ip)) ||
	    *(const __u8 *)&ip >> 4 != 6 || ip.nexthdr != IPPROTO_UDP)
		return false;
	pkt->ip_header_len = sizeof(ip);
	pkt->ip_len = sizeof(ip) + bpf_ntohs(ip.payload_len);
	pkt->sgid = *(const union xroce_gid *)&ip.saddr;
	pkt->dgid = *(const union xroce_gid *)&ip.daddr;
	/* An IPv6 packet must not pass for an IPv4 one by using mapped addresses. */
	return !gid_is_ipv4(&pkt->sgid) && !gid_is_ipv4(&pkt->dgid);
}

/*
 * Whether this is an unfragmented datagram for port 4791. Headers are copied, because a driver may
 * end the first buffer anywhere: with a large MTU, mlx5 leaves it empty.
 */
static __always_inline bool parse_udp(struct packet *pkt, struct xdp_md *ctx, struct udphdr *udp)
{
	__be16 type;

	pkt->ip_offset = ETH_HLEN;
#pragma unroll
	for (int tags = 0; tags <= MAX_VLAN_TAGS; tags++) {
		if (bpf_xdp_load_bytes(ctx, pkt->ip_offset - sizeof(type), &type, sizeof(type)))
			return false;
		if (tags == MAX_VLAN_TAGS ||
		    (type != bpf_htons(ETH_P_8021Q) && type != bpf_htons(ETH_P_8021AD)))
			break;
		pkt->ip_offset += VLAN_TAG_LEN;
	}
	if (!(type == bpf_htons(ETH_P_IP) && parse_ipv4(pkt, ctx)) &&
	    !(type == bpf_htons(ETH_P_IPV6) && parse_ipv6(pkt, ctx)))
		return false;

	if (bpf_xdp_load_bytes(ctx, pkt->ip_offset + pkt->ip_header_len, udp, sizeof(*udp)) ||
	    udp->dest != bpf_htons(XROCE_UDP_PORT))
		return false;
	pkt->udp_len = bpf_ntohs(udp->len);
	return true;
}

/* Check the lengths against the frame and each other and, if they fit, read the BTH. */
static __always_inline bool parse_bth(struct packet *pkt, struct xdp_md *ctx)
{
	pkt->qpn = pkt->nth = 0;
	pkt->bth_offset = headers_end(pkt);
	pkt->frame_len = bpf_xdp_get_buff_len(ctx);
	/* Ethernet pads short frames, so the packet may end before the frame does. */
	if (pkt->ip_offset + pkt->ip_len > pkt->frame_len ||
	    pkt->ip_len != pkt->ip_header_len + pkt->udp_len ||
	    pkt->udp_len < sizeof(struct udphdr) + XROCE_MIN_PACKET ||
	    bpf_xdp_load_bytes(ctx, pkt->bth_offset, &pkt->bth, sizeof(pkt->bth)))
		return false;
	pkt->qpn = bpf_ntohl(pkt->bth.qpn) & XROCE_MASK_24;
	return true;
}

/* Turn a copy of the frame's IP and UDP headers into those that the packet would have on a wire. */
static __always_inline void segment_headers(const struct packet *pkt, __u8 *ip, __u64 ip_header_len)
{
	struct udphdr *udp = (void *)ip + ip_header_len;
	struct ipv6hdr *ipv6 = (void *)ip;
	struct iphdr *ipv4 = (void *)ip;

	udp->len = bpf_htons(pkt->udp_len);
	if (ip[0] >> 4 == 4) {
		ipv4->tot_len = bpf_htons(pkt->ip_len);
		ipv4->id = bpf_htons(bpf_ntohs(ipv4->id) + pkt->nth);
	} else {
		ipv6->payload_len = udp->len;
	}
}

/*
 * Copy a packet to ip, behind the IP and UDP headers that it has, or would have, on a wire. Returns
 * where it ends, which is within LOADED_PACKET_MAX bytes.
 */
static __always_inline __u8 *load_packet(struct xdp_md *ctx, const struct packet *pkt, __u8 *ip)
{
	__u64 ip_header_len = pkt->ip_header_len, len = packet_wire_len(pkt);
	struct udphdr *udp;

	/* Each barrier keeps two tests from becoming one that the verifier cannot follow. */
	barrier_var(len);
	if (ip_header_len > IP_MAX_HEADER_LEN || len > PACKET_MAX)
		return NULL;
	barrier_var(len);
	if (len < XROCE_ICRC_LEN)
		return NULL;
	barrier_var(len);
	barrier_var(ip_header_len);
	udp = (void *)ip + ip_header_len;
	/* A first or only packet follows its headers, so one call copies both. */
	if (pkt->bth_offset == headers_end(pkt)
		    ? bpf_xdp_load_bytes(ctx, pkt->ip_offset, ip,
					 ip_header_len + sizeof(*udp) + len)
		    : bpf_xdp_load_bytes(ctx, pkt->ip_offset, ip, ip_header_len + sizeof(*udp)) ||
			      bpf_xdp_load_bytes(ctx, pkt->bth_offset, udp + 1, len))
		return NULL;
	segment_headers(pkt, ip, ip_header_len);
	return (__u8 *)(udp + 1) + len;
}

#endif
