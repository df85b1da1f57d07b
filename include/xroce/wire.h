/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* RoCEv2 headers as they lie on the wire (IBTA volume 1, chapter 9 and annex A17). */
#ifndef XROCE_WIRE_H
#define XROCE_WIRE_H

#include <linux/types.h>

#define XROCE_UDP_PORT 4791
#define XROCE_ICRC_LEN 4
#define XROCE_MIN_MTU  256
#define XROCE_MAX_MTU  4096
/* A BTH and an ICRC. */
#define XROCE_MIN_PACKET 16
/* Room for the longest frame: two VLAN tags, IPv4 options, every header and a full payload. */
#define XROCE_MAX_FRAME 4288
/* IPv6, UDP, BTH, RETH, immediate data and ICRC: what a link MTU needs beyond the path MTU. */
#define XROCE_HEADER_ROOM 84
/* Linux allows for an XRCETH and an AtomicETH in place of the RETH and the immediate data. */
#define XROCE_LINUX_HEADER_ROOM 96

#define XROCE_MASK_24	    0xffffffU
#define XROCE_QPN_GSI	    1U
#define XROCE_QPN_MULTICAST 0xffffffU
#define XROCE_QKEY_GSI	    0x80010000U
#define XROCE_MAD_LEN	    256

/* The P_Key table has one entry: full membership of the default partition. */
#define XROCE_PKEY_DEFAULT 0xffffU
#define XROCE_PKEY_BASE	   0x7fffU

/* An IPv6 address, or an IPv4 address as ::ffff:a.b.c.d. */
union xroce_gid {
	__u8 raw[16];
	__be32 word[4];
};

/* Base Transport Header */
struct xroce_bth {
	__u8 opcode;
	__u8 flags;
	__be16 pkey;
	__be32 qpn; /* FECN, BECN, 6 reserved bits, destination QP */
	__be32 psn; /* AckReq, 7 reserved bits, PSN */
} __attribute__((packed));

#define XROCE_BTH_SOLICITED 0x80
#define XROCE_BTH_MIGREQ    0x40
#define XROCE_BTH_PAD_MASK  0x30
#define XROCE_BTH_PAD_SHIFT 4
#define XROCE_BTH_TVER_MASK 0x0f
#define XROCE_BTH_BECN	    0x40000000U
#define XROCE_BTH_ACKREQ    0x80000000U

/* Datagram Extended Transport Header */
struct xroce_deth {
	__be32 qkey;
	__be32 src_qpn;
} __attribute__((packed));

/* The FLUSH Extended Transport Header is one word, which ends in these two fields. */
#define XROCE_FETH_LEVEL_MASK  0x30
#define XROCE_FETH_LEVEL_SHIFT 4
#define XROCE_FETH_TYPES_MASK  0x0f

enum xroce_selectivity_level {
	XROCE_FLUSH_RANGE,
	XROCE_FLUSH_REGION,
};

enum xroce_placement_type {
	XROCE_FLUSH_GLOBAL = 1 << 0,
	XROCE_FLUSH_PERSISTENT = 1 << 1,
};

#define XROCE_FLUSH_TYPES (XROCE_FLUSH_GLOBAL | XROCE_FLUSH_PERSISTENT)
/* The access flags that allow these placement types: IBV_ACCESS_FLUSH_*, from rdma-core 45 on. */
#define FLUSH_ACCESS(types) ((__u32)(types) << 8)

/* RDMA Extended Transport Header */
struct xroce_reth {
	__be64 va;
	__be32 rkey;
	__be32 length;
} __attribute__((packed));

struct xroce_atomic_eth {
	__be64 va;
	__be32 rkey;
	__be64 swap_add;
	__be64 compare;
} __attribute__((packed));

/* The ACK Extended Transport Header is one word: this syndrome, then a 24-bit MSN. */
#define XROCE_AETH_KIND_MASK  0x60
#define XROCE_AETH_CODE_MASK  0x1f
#define XROCE_AETH_ACK	      0x00
#define XROCE_AETH_RNR_NAK    0x20
#define XROCE_AETH_NAK	      0x60
#define XROCE_AETH_NO_CREDITS 0x1f /* the responder does not count credits */

enum xroce_nak_code {
	XROCE_NAK_SEQUENCE,
	XROCE_NAK_INVALID_REQUEST,
	XROCE_NAK_REMOTE_ACCESS,
	XROCE_NAK_REMOTE_OPERATION,
};

#define XROCE_CNP_RESERVED_LEN 16

#endif
