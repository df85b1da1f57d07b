/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A RoCEv2 packet taken apart, and its conversion from and to an Ethernet frame. */
#ifndef XROCE_WIRE_PACKET_H
#define XROCE_WIRE_PACKET_H

#include <xroce/maps.h>
#include <xroce/opcode.h>
#include <xroce/trace.h>

#include "wire/gid.h"

#define ECN_MASK 0x3
#define ECN_ECT0 0x2
#define ECN_CE	 0x3

/* The IP and UDP headers, and the VLAN tag. */
struct flow {
	union xroce_gid sgid, dgid;
	uint32_t flow_label;
	uint16_t src_port;
	uint8_t traffic_class; /* DSCP and ECN */
	uint8_t hop_limit;
	uint32_t vlan_id; /* of a received frame; 0 if it shows none */
};

#define VLAN_ID_MASK 0xfff
/* For a frame with two tags. No VLAN device has it. */
#define VLAN_ID_NESTED VLAN_ID_MASK

/* As a congested switch does. A sender that cannot slow down has not set ECT. */
static inline void flow_mark_congestion(struct flow *flow)
{
	if (flow->traffic_class & ECN_MASK)
		flow->traffic_class |= ECN_CE;
}

struct feth {
	uint8_t types; /* enum xroce_placement_type, one bit each */
	uint8_t level; /* enum xroce_selectivity_level */
};

static inline bool feth_is_valid(struct feth feth)
{
	return feth.types && !(feth.types & ~XROCE_FLUSH_TYPES) && feth.level <= XROCE_FLUSH_REGION;
}

/*
 * A link may write a BTH just before a spaced packet's payload, and the ICRC just after it. Such
 * packets then lie end to end, as they do in a batch.
 */
#define PAYLOAD_HEADROOM ((uint32_t)sizeof(struct xroce_bth))
#define PAYLOAD_GAP	 (XROCE_ICRC_LEN + PAYLOAD_HEADROOM)
/* Shorter payload costs less to copy than an iovec does. */
#define PAYLOAD_COPY_MAX 1024

/* The transport headers, in host order. The opcode says which fields mean anything. */
struct packet {
	uint8_t opcode;
	bool solicited : 1, ack_req : 1;
	bool lacks_migreq : 1; /* as Soft-RoCE's packets do */
	bool is_spaced : 1;    /* see PAYLOAD_GAP */
	uint8_t syndrome;      /* AETH */
	uint32_t msn;
	uint32_t dest_qpn, psn;
	uint32_t qkey, src_qpn; /* DETH */
	uint64_t va;		/* RETH and AtomicETH */
	uint32_t rkey, dma_len;
	uint64_t swap_add, compare;
	uint64_t original; /* AtomicAckETH */
	union {
		uint32_t immediate; /* ImmDt, or the R_Key of an IETH */
		struct feth feth;
	};
	uint32_t len; /* of the payload, without pad */
	const uint8_t *payload;
};

/* A received frame. It points into the bytes that it was parsed from. */
struct frame {
	struct flow flow;
	struct packet packet;
	const uint8_t *ip; /* always set for a datagram, which needs it for its GRH */
	uint32_t ip_len;   /* through the ICRC */
	uint16_t pkey;
};

/* Linux takes a packet's priority from the delay and throughput bits of its ToS. */
#define TOS_CLASSES    4
#define TOS_CLASS(tos) ((tos) >> 3 & 3)

/* An Ethernet header, with room for two VLAN tags, up to but not including the EtherType. */
struct link_header {
	uint8_t len;
	uint8_t bytes[20];
	uint8_t priorities[TOS_CLASSES]; /* the first tag's PCP; all 0 if there is none */
};

static inline uint32_t packet_flags(const struct packet *pkt)
{
	return xroce_opcodes[pkt->opcode].flags;
}

static inline bool opcode_is_rc_request(uint8_t opcode)
{
	return (opcode & XROCE_SERVICE_MASK) == XROCE_SERVICE_RC &&
	       !(xroce_opcodes[opcode].flags & XROCE_IS_RESPONSE);
}

/* From the BTH through the ICRC. */
static inline uint32_t packet_wire_len(const struct packet *pkt)
{
	return xroce_opcodes[pkt->opcode].header_len + ((pkt->len + 3) & ~3U) + XROCE_ICRC_LEN;
}

/* The largest path MTU whose packets fit a link's MTU, or else the smallest there is. */
static inline uint32_t path_mtu_within(uint32_t link_mtu, uint32_t header_room)
{
	uint32_t mtu = XROCE_MAX_MTU;

	while (mtu > XROCE_MIN_MTU && mtu + header_room > link_mtu)
		mtu /= 2;
	return mtu;
}

static inline struct packet mad_packet(const uint8_t mad[XROCE_MAD_LEN], uint32_t psn)
{
	return (struct packet){
		.opcode = XROCE_SERVICE_UD | XROCE_SEND_ONLY,
		.dest_qpn = XROCE_QPN_GSI,
		.psn = psn & XROCE_MASK_24,
		.qkey = XROCE_QKEY_GSI,
		.src_qpn = XROCE_QPN_GSI,
		.len = XROCE_MAD_LEN,
		.payload = mad,
	};
}

/* The parsers' verdicts, besides an enum xroce_drop_reason. */
#define FRAME_OK       (-1)
#define FRAME_NOT_ROCE (-2) /* not an unfragmented UDP datagram for port 4791 */

/*
 * Find the datagram and check its lengths: FRAME_OK, FRAME_NOT_ROCE or XROCE_DROP_LENGTH. Fills in
 * the flow, and with FRAME_OK also ip, ip_len and the BTH's fields, so the ICRC can be checked.
 */
int frame_locate(struct frame *frame, const uint8_t *data, size_t len);

/* Then check version, opcode, length for that opcode, pad and P_Key, and read the other headers. */
int frame_decode(struct frame *frame);

/* Both steps, without the ICRC. */
int frame_parse(struct frame *frame, const uint8_t *data, size_t len);

/* Build a frame in XROCE_MAX_FRAME bytes at out and return its length. The ICRC is left zero. */
size_t frame_build(uint8_t *out, const struct link_header *link, const struct flow *flow,
		   const struct packet *pkt);

/* The parts of frame_build(), each of which returns where it has ended. */
uint8_t *build_link(uint8_t *at, const struct link_header *link, const struct flow *flow);
/* The IP and UDP headers for len bytes of packets, with IPv4 id 0 and no UDP checksum. */
uint8_t *build_headers(uint8_t *at, const struct flow *flow, uint32_t len);
/* The BTH and the extension headers. */
uint8_t *build_transport(uint8_t *at, const struct packet *pkt);
/* The payload and its pad. There must be room for the ICRC too. */
uint8_t *build_payload(uint8_t *at, const struct packet *pkt);

/* The longest IP and UDP headers, and the longest transport headers. */
#define HEADERS_MAX	      68
#define TRANSPORT_HEADERS_MAX 40
/* The IPv4 id and flags of a frame that is sent alone, or is the first of a batch. */
#define IPV4_ID_FIRST 0x4000U

/* Give IP and UDP headers the lengths for another packet, and IPv4's the id and flags. */
void headers_resize(uint8_t *ip, size_t headers_len, uint32_t packet_len, uint32_t ipv4_id);
/* Then compute the IPv4 checksum, and clear UDP's. */
void headers_checksum(uint8_t *ip, size_t headers_len);

/* Fill in the ICRC of a frame just built. */
void frame_seal(uint8_t *frame, size_t len, const struct link_header *link);

/* The UDP source port for a flow label or, where that is 0, for a pair of QPs. */
uint16_t flow_source_port(uint32_t flow_label, uint32_t local_qpn, uint32_t remote_qpn);

struct opcode_text {
	char text[40];
};

/* For example "RC SEND Only". */
struct opcode_text opcode_format(uint8_t opcode);
const char *service_name(enum xroce_service service);
const char *qp_state_name(enum xroce_qp_state state);

/* One word for a drop reason, as in the enumerator's name: "icrc", "no_qp". */
const char *drop_reason_name(enum xroce_drop_reason reason);
/* Completes the sentence "key 0x1234 ...". */
const char *key_fault_text(enum xroce_key_fault fault);
/* IBV_WR_FLUSH, which is newer than some of the headers that we build with. */
#define WR_FLUSH 14
/* "SEND", "READ" and so on. */
const char *wr_opcode_name(uint32_t opcode);
/* An enum ibv_wc_status without its prefix, or NULL for one that RoCE has no use for. */
const char *wc_status_name(uint32_t status);

#endif
