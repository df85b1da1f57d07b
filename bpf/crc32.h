/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Whether a message is a multiple of the CRC-32 polynomial, without a carry-less multiply.
 *
 * x^300 + x^155 + x^117 + x^89 + 1 is a multiple of that polynomial. So a bit can be cancelled,
 * leaving the remainder as it was, by XORing it into the bits 145, 183, 211 and 300 places later.
 * Squaring a polynomial over GF(2) doubles its exponents, so the same holds for whole bytes.
 * Three stages each shorten the message for a slower one:
 *
 *   bytes    10 instructions a word    leaves 320 bytes; only for long messages
 *   bits     25 instructions a word    leaves 40 bytes
 *   tables   50 instructions a word
 *
 * It is all inline because a return costs as much as ten words where return thunks are in use.
 */
#ifndef XROCE_BPF_CRC32_H
#define XROCE_BPF_CRC32_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <xroce/wire.h>

#define CRC_BLOCK_WORDS 5 /* the fewest that span 300 bits */
#define CRC_BLOCK	(CRC_BLOCK_WORDS * 8UL)
#define CRC_TAIL	(8 * CRC_BLOCK)	 /* the fewest blocks that span 300 bytes */
#define CRC_SHORT	(12 * CRC_BLOCK) /* up to here the first stage costs more than it saves */
#define CRC_MAX_LEN	(XROCE_MAX_FRAME + CRC_BLOCK)

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define le64_to_cpu(x) (x)
#else
#define le64_to_cpu(x) __builtin_bswap64(x)
#endif

/* The compiler would split an access that it knew to be unaligned into bytes. */
typedef __u64 __attribute__((may_alias)) crc_word;

struct crc_buffer {
	__u8 zeros[CRC_TAIL]; /* never written: what the first bytes find when they look back */
	__u8 message[CRC_MAX_LEN + CRC_BLOCK];
} __attribute__((aligned(8)));

/*
 * Step through len bytes a block at a time, until no more than keep are left. The barrier preserves
 * the one form of loop that every verifier can bound: a number compared with a constant.
 */
#define crc_for_blocks(at, len, keep)           \
	for (__u64 left = (len); left > (keep); \
	     left -= CRC_BLOCK, (at) += CRC_BLOCK, ({ barrier_var(left); }))

static const __u32 crc_tables[256][8] = {
#include <bpf/crc32_tables.inc>
};

/* Slicing-by-8. The word's low byte comes first in the message. */
static __always_inline __u32 crc_table_step(__u32 crc, __u64 word)
{
	const __u32(*tables)[8] = crc_tables;

	barrier_var(tables); /* keep the address in a register */
	word ^= crc;
	crc = 0;
#pragma unroll
	for (int i = 0; i < 8; i++)
		crc ^= tables[word >> 8 * i & 0xff][7 - i];
	return crc;
}

/* A word, plus what the cancelled bytes before it have passed on to it. */
static __always_inline __u64 crc_gather(const __u8 *at)
{
	return *(crc_word *)at ^ *(crc_word *)(at - 145) ^ *(crc_word *)(at - 183) ^
	       *(crc_word *)(at - 211) ^ *(crc_word *)(at - 300);
}

/* Cancel all but the tail, and return that. Each byte keeps what it passes on, for crc_gather(). */
static __always_inline __u8 *crc_cancel_bytes(__u8 *at, __u64 len)
{
	crc_for_blocks(at, len, CRC_TAIL) {
#pragma unroll
		for (__u64 i = 0; i < CRC_BLOCK; i += 8)
			*(crc_word *)(at + i) = crc_gather(at + i);
	}
	return at;
}

/* The next word for the later stages. After the first stage it must pass nothing on itself. */
static __always_inline __u64 crc_take(__u8 *at, bool gather)
{
	__u64 word = gather ? crc_gather(at) : *(crc_word *)at;

	if (gather)
		*(crc_word *)at = 0;
	return le64_to_cpu(word);
}

/* Cancel a block's bits. carry holds what earlier bits pass on to this block, then to the next. */
static __always_inline void crc_cancel_bits(__u64 carry[CRC_BLOCK_WORDS], __u8 *at, bool gather)
{
#pragma unroll
	for (int i = 0; i < CRC_BLOCK_WORDS; i++) {
		__u64 word = crc_take(at + 8 * i, gather) ^ carry[i];

		/* 145 = 2 * 64 + 17, 183 = 2 * 64 + 55, 211 = 3 * 64 + 19, 300 = 4 * 64 + 44 */
		carry[(i + 2) % CRC_BLOCK_WORDS] ^= word << 17 ^ word << 55;
		carry[(i + 3) % CRC_BLOCK_WORDS] ^= word >> 47 ^ word >> 9 ^ word << 19;
		carry[(i + 4) % CRC_BLOCK_WORDS] ^= word >> 45 ^ word << 44;
		carry[i] = word >> 20;
	}
}

/* The second and third stages, over whole blocks. */
static __always_inline bool crc_finish(__u8 *at, __u64 len, bool gather)
{
	__u64 carry[CRC_BLOCK_WORDS] = {};
	__u32 crc = 0;

	crc_for_blocks(at, len, CRC_BLOCK)
		crc_cancel_bits(carry, at, gather);
#pragma unroll
	for (int i = 0; i < CRC_BLOCK_WORDS; i++)
		crc = crc_table_step(crc, crc_take(at + 8 * i, gather) ^ carry[i]);
	return !crc;
}

static __always_inline bool crc_divides_long(struct crc_buffer *buf, __u64 len)
{
	__u64 cancelled = crc_cancel_bytes(buf->message, len) - buf->message;

	/* A difference of pointers is unknown to the verifier, so it checks the rest only once. */
	barrier_var(cancelled);
	return cancelled <= CRC_MAX_LEN - CRC_TAIL &&
	       crc_finish(buf->message + cancelled, CRC_TAIL, true);
}

/* Fill the last block with zeros. That multiplies by a power of x, which changes nothing here. */
static __always_inline void crc_pad(struct crc_buffer *buf, __u64 len)
{
#pragma unroll
	for (__u64 i = 0; i < CRC_BLOCK; i += 8)
		*(crc_word *)(buf->message + len + i) = 0;
}

/* Whether the polynomial divides the first len bytes of buf->message, which are destroyed. */
static __always_inline bool crc_divides(struct crc_buffer *buf, __u64 len)
{
	crc_pad(buf, len);
	barrier_var(len); /* so that the test bounds the register that the loop uses */
	return len <= CRC_SHORT ? crc_finish(buf->message, len, false) : crc_divides_long(buf, len);
}

#endif
