/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What each BTH opcode means and which headers follow it, for the XDP program and the daemon. */
#ifndef XROCE_OPCODE_H
#define XROCE_OPCODE_H

#include <xroce/wire.h>

/* The top three bits of an opcode. */
enum xroce_service {
	XROCE_SERVICE_RC = 0x00,
	XROCE_SERVICE_UC = 0x20,
	XROCE_SERVICE_UD = 0x60,
};

#define XROCE_SERVICE_MASK 0xe0

/* The low five bits, except for the CNP, which belongs to no service. */
enum xroce_operation {
	XROCE_SEND_FIRST = 0x00,
	XROCE_SEND_MIDDLE = 0x01,
	XROCE_SEND_LAST = 0x02,
	XROCE_SEND_LAST_IMM = 0x03,
	XROCE_SEND_ONLY = 0x04,
	XROCE_SEND_ONLY_IMM = 0x05,
	XROCE_WRITE_FIRST = 0x06,
	XROCE_WRITE_MIDDLE = 0x07,
	XROCE_WRITE_LAST = 0x08,
	XROCE_WRITE_LAST_IMM = 0x09,
	XROCE_WRITE_ONLY = 0x0a,
	XROCE_WRITE_ONLY_IMM = 0x0b,
	XROCE_READ_REQUEST = 0x0c,
	XROCE_READ_RESPONSE_FIRST = 0x0d,
	XROCE_READ_RESPONSE_MIDDLE = 0x0e,
	XROCE_READ_RESPONSE_LAST = 0x0f,
	XROCE_READ_RESPONSE_ONLY = 0x10,
	XROCE_ACKNOWLEDGE = 0x11,
	XROCE_ATOMIC_ACKNOWLEDGE = 0x12,
	XROCE_COMPARE_SWAP = 0x13,
	XROCE_FETCH_ADD = 0x14,
	XROCE_SEND_LAST_INV = 0x16,
	XROCE_SEND_ONLY_INV = 0x17,
	XROCE_FLUSH = 0x1c,
	XROCE_ATOMIC_WRITE = 0x1d,
	XROCE_CNP = 0x81,
};

enum xroce_opcode_flag {
	/* Extension headers, in the order in which they follow the BTH. */
	XROCE_HAS_DETH = 1 << 0,
	XROCE_HAS_FETH = 1 << 1,
	XROCE_HAS_RETH = 1 << 2,
	XROCE_HAS_ATOMIC_ETH = 1 << 3,
	XROCE_HAS_AETH = 1 << 4,
	XROCE_HAS_ATOMIC_ACK_ETH = 1 << 5,
	XROCE_HAS_IMMDT = 1 << 6,
	XROCE_HAS_IETH = 1 << 7,
	XROCE_HAS_PAYLOAD = 1 << 8,
	/* An Only packet is both first and last. */
	XROCE_IS_FIRST = 1 << 9,
	XROCE_IS_LAST = 1 << 10,
	XROCE_IS_SEND = 1 << 11,
	XROCE_IS_WRITE = 1 << 12,
	XROCE_IS_RESPONSE = 1 << 13,
	XROCE_IS_CNP = 1 << 14,
};

struct xroce_opcode_info {
	__u16 flags;	  /* 0: no such opcode */
	__u16 header_len; /* the BTH and its extension headers */
};

#define XROCE_OP(f)                      \
	{                                \
		(f), XROCE_HEADER_LEN(f) \
	}
#define XROCE_LEN_IF(f, flag, len) ((f) & (flag) ? (len) : 0)
#define XROCE_HEADER_LEN(f)                                                                      \
	(sizeof(struct xroce_bth) + XROCE_LEN_IF(f, XROCE_HAS_DETH, sizeof(struct xroce_deth)) + \
	 XROCE_LEN_IF(f, XROCE_HAS_RETH, sizeof(struct xroce_reth)) +                            \
	 XROCE_LEN_IF(f, XROCE_HAS_ATOMIC_ETH, sizeof(struct xroce_atomic_eth)) +                \
	 XROCE_LEN_IF(f, XROCE_HAS_ATOMIC_ACK_ETH, 8) + XROCE_LEN_IF(f, XROCE_HAS_AETH, 4) +     \
	 XROCE_LEN_IF(f, XROCE_HAS_FETH | XROCE_HAS_IMMDT | XROCE_HAS_IETH, 4) +                 \
	 XROCE_LEN_IF(f, XROCE_IS_CNP, XROCE_CNP_RESERVED_LEN))

#define XROCE_IS_ONLY	  (XROCE_IS_FIRST | XROCE_IS_LAST)
#define XROCE_OP_SEND(f)  XROCE_OP(XROCE_IS_SEND | XROCE_HAS_PAYLOAD | (f))
#define XROCE_OP_WRITE(f) XROCE_OP(XROCE_IS_WRITE | XROCE_HAS_PAYLOAD | (f))
#define XROCE_OP_READ(f)  XROCE_OP(XROCE_IS_RESPONSE | XROCE_HAS_PAYLOAD | (f))
#define XROCE_OP_ACK(f)	  XROCE_OP(XROCE_IS_RESPONSE | XROCE_IS_ONLY | XROCE_HAS_AETH | (f))

/* clang-format off */
#define XROCE_CONNECTED_OPCODES(s) \
	[(s) | XROCE_SEND_FIRST]     = XROCE_OP_SEND(XROCE_IS_FIRST), \
	[(s) | XROCE_SEND_MIDDLE]    = XROCE_OP_SEND(0), \
	[(s) | XROCE_SEND_LAST]      = XROCE_OP_SEND(XROCE_IS_LAST), \
	[(s) | XROCE_SEND_LAST_IMM]  = XROCE_OP_SEND(XROCE_IS_LAST | XROCE_HAS_IMMDT), \
	[(s) | XROCE_SEND_ONLY]      = XROCE_OP_SEND(XROCE_IS_ONLY), \
	[(s) | XROCE_SEND_ONLY_IMM]  = XROCE_OP_SEND(XROCE_IS_ONLY | XROCE_HAS_IMMDT), \
	[(s) | XROCE_WRITE_FIRST]    = XROCE_OP_WRITE(XROCE_IS_FIRST | XROCE_HAS_RETH), \
	[(s) | XROCE_WRITE_MIDDLE]   = XROCE_OP_WRITE(0), \
	[(s) | XROCE_WRITE_LAST]     = XROCE_OP_WRITE(XROCE_IS_LAST), \
	[(s) | XROCE_WRITE_LAST_IMM] = XROCE_OP_WRITE(XROCE_IS_LAST | XROCE_HAS_IMMDT), \
	[(s) | XROCE_WRITE_ONLY]     = XROCE_OP_WRITE(XROCE_IS_ONLY | XROCE_HAS_RETH), \
	[(s) | XROCE_WRITE_ONLY_IMM] = XROCE_OP_WRITE(XROCE_IS_ONLY | XROCE_HAS_RETH | XROCE_HAS_IMMDT)

static const struct xroce_opcode_info xroce_opcodes[256] = {
	XROCE_CONNECTED_OPCODES(XROCE_SERVICE_RC),
	[XROCE_READ_REQUEST]         = XROCE_OP(XROCE_IS_ONLY | XROCE_HAS_RETH),
	[XROCE_READ_RESPONSE_FIRST]  = XROCE_OP_READ(XROCE_IS_FIRST | XROCE_HAS_AETH),
	[XROCE_READ_RESPONSE_MIDDLE] = XROCE_OP_READ(0),
	[XROCE_READ_RESPONSE_LAST]   = XROCE_OP_READ(XROCE_IS_LAST | XROCE_HAS_AETH),
	[XROCE_READ_RESPONSE_ONLY]   = XROCE_OP_READ(XROCE_IS_ONLY | XROCE_HAS_AETH),
	[XROCE_ACKNOWLEDGE]          = XROCE_OP_ACK(0),
	[XROCE_ATOMIC_ACKNOWLEDGE]   = XROCE_OP_ACK(XROCE_HAS_ATOMIC_ACK_ETH),
	[XROCE_COMPARE_SWAP]         = XROCE_OP(XROCE_IS_ONLY | XROCE_HAS_ATOMIC_ETH),
	[XROCE_FETCH_ADD]            = XROCE_OP(XROCE_IS_ONLY | XROCE_HAS_ATOMIC_ETH),
	[XROCE_SEND_LAST_INV]        = XROCE_OP_SEND(XROCE_IS_LAST | XROCE_HAS_IETH),
	[XROCE_SEND_ONLY_INV]        = XROCE_OP_SEND(XROCE_IS_ONLY | XROCE_HAS_IETH),
	[XROCE_FLUSH]                = XROCE_OP(XROCE_IS_ONLY | XROCE_HAS_FETH | XROCE_HAS_RETH),
	[XROCE_ATOMIC_WRITE]         = XROCE_OP(XROCE_IS_ONLY | XROCE_HAS_RETH | XROCE_HAS_PAYLOAD),

	XROCE_CONNECTED_OPCODES(XROCE_SERVICE_UC),

	[XROCE_SERVICE_UD | XROCE_SEND_ONLY]     = XROCE_OP_SEND(XROCE_IS_ONLY | XROCE_HAS_DETH),
	[XROCE_SERVICE_UD | XROCE_SEND_ONLY_IMM] =
		XROCE_OP_SEND(XROCE_IS_ONLY | XROCE_HAS_DETH | XROCE_HAS_IMMDT),

	[XROCE_CNP] = XROCE_OP(XROCE_IS_CNP),
};
/* clang-format on */

/* From the BTH to the ICRC. */
#define XROCE_FLUSH_LEN XROCE_HEADER_LEN(XROCE_HAS_FETH | XROCE_HAS_RETH)

/*
 * Soft-RoCE takes a FLUSH's transport headers for its payload too, so its ICRC covers them twice.
 * Its packets lack MigReq. Such a FLUSH is accepted with either ICRC, and sent with Soft-RoCE's.
 */
static inline int xroce_is_soft_roce_flush(const struct xroce_bth *bth, __u32 len)
{
	return bth->opcode == XROCE_FLUSH && !(bth->flags & XROCE_BTH_MIGREQ) &&
	       len == XROCE_FLUSH_LEN;
}

#endif
