/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the daemon and the preload library add to the kernel's uverbs ABI, for the verbs that the
 * rxe provider cannot express. A daemon that lacks one of these commands gives EOPNOTSUPP.
 */
#ifndef XROCE_VERBS_H
#define XROCE_VERBS_H

#include <rdma/ib_user_verbs.h>

/* An optional access flag: the library has found that a persistent region has nothing to sync. */
#define XROCE_ACCESS_VOLATILE (1U << 29)

/* Plain commands, numbered well above the kernel's. */
enum xroce_verbs_command {
	XROCE_CMD_QUERY_MR = 112,
	XROCE_CMD_ADVISE_MR,
	XROCE_CMD_ENABLE_TIMESTAMPS,
	XROCE_CMD_OPEN_COPIER,
	XROCE_CMD_DISCARD_COMPLETIONS,
};

struct xroce_query_mr {
	__aligned_u64 response;
	__u32 mr_handle;
	__u32 reserved;
};

struct xroce_query_mr_resp {
	__aligned_u64 start;
	__aligned_u64 length;
	__u32 access_flags;
	__u32 reserved;
};

/* Check one SGE of ibv_advise_mr(). The client faults the pages in. */
struct xroce_advise_mr {
	__aligned_u64 response;
	__aligned_u64 iova;
	__u32 length;
	__u32 lkey;
	__u32 pd_handle;
	__u32 writable;
};

struct xroce_advise_mr_resp {
	__aligned_u64 start;
};

struct xroce_enable_timestamps {
	__u32 cq_handle;
	__u32 reserved;
};

/*
 * Set wc.reserved in the CQ's unpolled entries for a QP that has been reset. The library skips
 * them, since only the provider can lock the CQ to take them out.
 */
struct xroce_discard_completions {
	__aligned_u64 response;
	__u32 cq_handle;
	__u32 qpn;
};

struct xroce_discard_completions_resp {
	__u32 count;
	__u32 reserved;
};

/* The provider reads only the completion. The times, in nanoseconds, fit in the slot's padding. */
struct cq_entry {
	struct ib_uverbs_wc wc;
	/* CLOCK_MONOTONIC. Without timestamps, it is the start of the worker's pass. */
	__u64 written_at;
	__u64 wallclock; /* CLOCK_REALTIME, with timestamps */
};

/* Must precede the context's first on-demand region. */
struct xroce_open_copier {
	__aligned_u64 response;
};

struct xroce_open_copier_resp {
	__aligned_u64 offset; /* of a struct xroce_copier, among the rings */
};

#define XROCE_COPY_PIECES 192
#define XROCE_COPY_BYTES  (256U << 10)

/*
 * One access to the client's memory, for a thread of the client to make. The daemon describes it
 * and advances requested. The thread sets moved, and then done to requested. Both are futexes.
 */
struct xroce_copier {
	__u32 requested;
	__u32 done;
	__u64 addr;
	__u32 is_write;
	__u32 moved; /* bytes, up to the first that cannot be reached */
	__u32 count;
	__u32 lengths[XROCE_COPY_PIECES]; /* of pieces that must be written in order */
	__u8 data[XROCE_COPY_BYTES] __attribute__((aligned(64)));
};

#endif
