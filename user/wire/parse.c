// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Frames to packets. The XDP program makes the same checks in the same order. */
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "wire/batch.h"
#include "wire/bytes.h"

#define MAX_VLAN_TAGS 2
#define VLAN_TAG_LEN  4

/* Each returns the IP header's length, or 0 unless a whole UDP datagram follows it. */
static size_t parse_ipv4(struct batch *batch, const uint8_t *ip, size_t len)
{
	struct iphdr hdr;

	if (len < sizeof(hdr))
		return 0;
	memcpy(&hdr, ip, sizeof(hdr));
	if (hdr.version != 4 || hdr.ihl < 5 || hdr.protocol != IPPROTO_UDP ||
	    ntohs(hdr.frag_off) & (IP_MF | IP_OFFMASK))
		return 0;
	batch->end = batch->ip_offset + ntohs(hdr.tot_len);
	batch->ipv4_id = load_be(ip + offsetof(struct iphdr, id), 4);
	batch->flow = (struct flow){
		.sgid = gid_from_ipv4(hdr.saddr),
		.dgid = gid_from_ipv4(hdr.daddr),
		.traffic_class = hdr.tos,
		.hop_limit = hdr.ttl,
	};
	return hdr.ihl * 4;
}

static size_t parse_ipv6(struct batch *batch, const uint8_t *ip, size_t len)
{
	struct ip6_hdr hdr;

	if (len < sizeof(hdr))
		return 0;
	memcpy(&hdr, ip, sizeof(hdr));
	if (hdr.ip6_vfc >> 4 != 6 || hdr.ip6_nxt != IPPROTO_UDP)
		return 0;
	batch->end = batch->ip_offset + sizeof(hdr) + ntohs(hdr.ip6_plen);
	batch->ipv4_id = 0;
	batch->flow = (struct flow){
		.sgid = gid_from_bytes(&hdr.ip6_src),
		.dgid = gid_from_bytes(&hdr.ip6_dst),
		.flow_label = ntohl(hdr.ip6_flow) & 0xfffff,
		.traffic_class = ntohl(hdr.ip6_flow) >> 20,
		.hop_limit = hdr.ip6_hlim,
	};
	/* An IPv6 packet must not pass for an IPv4 one by using mapped addresses. */
	return gid_is_ipv4(&batch->flow.sgid) || gid_is_ipv4(&batch->flow.dgid) ? 0 : sizeof(hdr);
}

static void parse_bth(struct frame *frame, const uint8_t *at)
{
	struct xroce_bth bth;

	memcpy(&bth, at, sizeof(bth));
	frame->pkey = ntohs(bth.pkey);
	frame->packet = (struct packet){
		.opcode = bth.opcode,
		.solicited = bth.flags & XROCE_BTH_SOLICITED,
		.lacks_migreq = !(bth.flags & XROCE_BTH_MIGREQ),
		.ack_req = ntohl(bth.psn) & XROCE_BTH_ACKREQ,
		.dest_qpn = ntohl(bth.qpn) & XROCE_MASK_24,
		.psn = ntohl(bth.psn) & XROCE_MASK_24,
		.payload = at, /* until frame_decode() has moved past the headers */
	};
}

int datagram_locate(struct batch *batch, const uint8_t *data, size_t len)
{
	size_t offset = 2 * ETH_ALEN, ip_header_len = 0;
	struct udphdr udp;
	uint32_t vlan_id = 0;
	uint16_t type;

	for (unsigned int tags = 0;; tags++, offset += VLAN_TAG_LEN) {
		if (len < offset + sizeof(type))
			return FRAME_NOT_ROCE;
		type = load_be(data + offset, sizeof(type));
		if (tags == MAX_VLAN_TAGS || (type != ETH_P_8021Q && type != ETH_P_8021AD))
			break;
		if (len >= offset + VLAN_TAG_LEN)
			vlan_id = tags ? VLAN_ID_NESTED
				       : load_be(data + offset + sizeof(type), 2) & VLAN_ID_MASK;
	}
	offset += sizeof(type);
	batch->frame = data;
	batch->reversed = false;
	batch->frame_len = len;
	batch->ip_offset = offset;

	if (type == ETH_P_IP)
		ip_header_len = parse_ipv4(batch, data + offset, len - offset);
	else if (type == ETH_P_IPV6)
		ip_header_len = parse_ipv6(batch, data + offset, len - offset);
	offset += ip_header_len;
	if (!ip_header_len || len < offset + sizeof(udp))
		return FRAME_NOT_ROCE;
	memcpy(&udp, data + offset, sizeof(udp));
	if (ntohs(udp.dest) != XROCE_UDP_PORT)
		return FRAME_NOT_ROCE;
	batch->flow.src_port = ntohs(udp.source);
	batch->flow.vlan_id = vlan_id;

	/* Ethernet pads short frames, so the packets may end before the frame does. */
	if (batch->end > len || offset + ntohs(udp.len) > batch->end ||
	    ntohs(udp.len) < sizeof(udp) + XROCE_MIN_PACKET)
		return XROCE_DROP_LENGTH;
	batch->offset = batch->header_len = offset + sizeof(udp);
	batch->gso_size = ntohs(udp.len) - sizeof(udp);
	return FRAME_OK;
}

int batch_locate(struct batch *batch, const uint8_t *data, size_t len)
{
	int verdict = datagram_locate(batch, data, len);

	return verdict == FRAME_OK && batch_frame_len(batch) > XROCE_MAX_FRAME ? XROCE_DROP_LENGTH
									       : verdict;
}

int frame_locate(struct frame *frame, const uint8_t *data, size_t len)
{
	struct batch batch;
	int verdict = batch_locate(&batch, data, len);

	if (verdict == FRAME_NOT_ROCE)
		return verdict;
	frame->flow = batch.flow;
	if (verdict != FRAME_OK || !batch_is_single(&batch))
		return XROCE_DROP_LENGTH;
	frame->ip = data + batch.ip_offset;
	frame->ip_len = batch.end - batch.ip_offset;
	parse_bth(frame, data + batch.header_len);
	return FRAME_OK;
}

static void parse_extension_headers(struct packet *pkt, const uint8_t *at)
{
	uint32_t flags = packet_flags(pkt);

	if (flags & XROCE_HAS_DETH) {
		pkt->qkey = pull_be(&at, 4);
		pkt->src_qpn = pull_be(&at, 4) & XROCE_MASK_24;
	}
	if (flags & XROCE_HAS_FETH) {
		uint32_t feth = pull_be(&at, 4);

		pkt->feth.types = feth & XROCE_FETH_TYPES_MASK;
		pkt->feth.level = (feth & XROCE_FETH_LEVEL_MASK) >> XROCE_FETH_LEVEL_SHIFT;
	}
	if (flags & (XROCE_HAS_RETH | XROCE_HAS_ATOMIC_ETH)) {
		pkt->va = pull_be(&at, 8);
		pkt->rkey = pull_be(&at, 4);
	}
	if (flags & XROCE_HAS_RETH)
		pkt->dma_len = pull_be(&at, 4);
	if (flags & XROCE_HAS_ATOMIC_ETH) {
		pkt->swap_add = pull_be(&at, 8);
		pkt->compare = pull_be(&at, 8);
	}
	if (flags & XROCE_HAS_AETH) {
		pkt->syndrome = pull_be(&at, 1);
		pkt->msn = pull_be(&at, 3);
	}
	if (flags & XROCE_HAS_ATOMIC_ACK_ETH)
		pkt->original = pull_be(&at, 8);
	if (flags & (XROCE_HAS_IMMDT | XROCE_HAS_IETH))
		pkt->immediate = pull_be(&at, 4);
}

/* len runs from the BTH through the ICRC. */
static int decode(struct frame *frame, uint32_t len)
{
	struct packet *pkt = &frame->packet;
	const struct xroce_opcode_info *info = &xroce_opcodes[pkt->opcode];
	const uint8_t *bth = pkt->payload;
	uint8_t bth_flags = bth[offsetof(struct xroce_bth, flags)];
	uint32_t pad = (bth_flags & XROCE_BTH_PAD_MASK) >> XROCE_BTH_PAD_SHIFT;

	len -= XROCE_ICRC_LEN;
	if (bth_flags & XROCE_BTH_TVER_MASK)
		return XROCE_DROP_VERSION;
	if (!info->flags)
		return XROCE_DROP_OPCODE;
	if (len < info->header_len)
		return XROCE_DROP_LENGTH;
	len -= info->header_len;
	if (len > (info->flags & XROCE_HAS_PAYLOAD ? XROCE_MAX_MTU : 0))
		return XROCE_DROP_LENGTH;
	if (len % 4 || pad > len || (pad && !(info->flags & XROCE_IS_LAST)))
		return XROCE_DROP_PAD;
	if ((frame->pkey & XROCE_PKEY_BASE) != (XROCE_PKEY_DEFAULT & XROCE_PKEY_BASE))
		return XROCE_DROP_PKEY;

	parse_extension_headers(pkt, bth + sizeof(struct xroce_bth));
	pkt->payload = bth + info->header_len;
	pkt->len = len - pad;
	return FRAME_OK;
}

int frame_decode(struct frame *frame)
{
	return decode(frame, frame->ip + frame->ip_len - frame->packet.payload);
}

int batch_parse(const struct batch *batch, struct frame *frame)
{
	uint32_t len = batch_packet_len(batch);

	frame->flow = batch->flow;
	frame->ip = NULL;
	frame->packet.dest_qpn = 0;
	if (len < XROCE_MIN_PACKET)
		return XROCE_DROP_LENGTH;
	parse_bth(frame, batch->frame + batch->offset);
	return decode(frame, len);
}

int frame_parse(struct frame *frame, const uint8_t *data, size_t len)
{
	int verdict = frame_locate(frame, data, len);

	return verdict == FRAME_OK ? frame_decode(frame) : verdict;
}
