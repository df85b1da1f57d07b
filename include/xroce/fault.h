/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Faults that are injected on purpose, as `xroce fault` and xroced tell each other of them. */
#ifndef XROCE_FAULT_H
#define XROCE_FAULT_H

#include <xroce/wire.h>

/* The most that are in force at once. */
#define XROCE_MAX_FAULTS 32
/* A chance of 100%. */
#define XROCE_CERTAIN	1000000000U
#define XROCE_MAX_DELAY 60000000000ULL
#define XROCE_VERB_LEN	32

enum xroce_fault_kind {
	XROCE_FAULT_NETWORK,   /* packets that are sent suffer the chances and times below */
	XROCE_FAULT_PARTITION, /* nothing is sent or received */
	XROCE_FAULT_PORT_DOWN,
	XROCE_FAULT_CALL, /* a verb fails with errno status */
	/* These two end at once. */
	XROCE_FAULT_QP, /* its first flushed request completes with status */
	XROCE_FAULT_FATAL,
	XROCE_FAULT_KINDS,
};

/* Times are in nanoseconds. */
struct xroce_fault {
	__u32 kind;	/* enum xroce_fault_kind */
	__u32 status;	/* an errno, or an enum ibv_wc_status */
	__u64 duration; /* 0: until it is cleared */
	__u64 seed;

	/* What it is limited to. Zero is no limit. */
	union xroce_gid peer;
	__u32 qpn;
	__u32 device; /* its index plus one */

	__u32 loss, reorder, duplicate, corrupt; /* of XROCE_CERTAIN */
	__u64 delay, jitter;
	__u64 rate; /* bits per second, or 0 */

	__u64 nth; /* call from now, or 0 for every one */
	char verb[XROCE_VERB_LEN];
};

struct xroce_fault_info {
	struct xroce_fault fault;
	__u32 id; /* from 1, and never reused */
	__u32 ended;
	__u64 age;  /* since it began or, if it has ended, since then */
	__u64 hits; /* packets, calls or QPs that it has affected */
};

#endif
