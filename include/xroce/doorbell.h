/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The start of a verbs context's shared memory: what the kernel would learn from POST_SEND and
 * REQ_NOTIFY_CQ, passed without a system call. The rings follow, at offsets that commands return.
 * A client can write anything here, so the daemon takes all of it as a hint.
 */
#ifndef XROCE_DOORBELL_H
#define XROCE_DOORBELL_H

#include <linux/types.h>
#include <stdbool.h>

/*
 * Handles of each kind count from 0 within a context, and stay below these. Each ring is a mapping,
 * of which Linux allows a process 65,530 by default.
 */
#define XROCE_MAX_QP 24576
#define XROCE_MAX_CQ 49152

enum xroce_cq_arm {
	XROCE_CQ_DISARMED = 0,
	XROCE_CQ_ARM_SOLICITED = 1 << 0,
	XROCE_CQ_ARM_NEXT = 1 << 1,
};

#define XROCE_ON_CPU(cpu) ((__u32)(cpu) + 1)
#define XROCE_CPU_MASK	  0xffffU
#define XROCE_OWN_CPU	  XROCE_CPU_MASK /* for a worker that never sleeps, and shares no core */
#define XROCE_CROWDED	  0x10000U
#define XROCE_POSTING	  0x20000U

struct xroce_doorbell {
	/* Set when the worker stops watching. Whoever clears it must write to the eventfd. */
	__u32 asleep __attribute__((aligned(64)));
	/*
	 * For sharing a core: see user/daemon/idle_policy.h. A side that predates these leaves them
	 * 0. The client sets poller to XROCE_ON_CPU() of a thread that finds its CQ empty, with
	 * XROCE_CROWDED if other threads want that CPU; or, with XROCE_POSTING, of one that wakes
	 * the worker with one post after another. The worker clears it.
	 */
	__u32 poller;
	/* XROCE_ON_CPU() of the worker while it is awake. The bits above change with any news. */
	__u32 worker;
	/* Set by threads that wait on that as a futex. The worker clears it, and wakes them. */
	__u32 waiting;
	/* A bit for each word of posted that may be non-zero. */
	__u64 summary[XROCE_MAX_QP / 64 / 64] __attribute__((aligned(64)));
	/* A bit for each QP with new work requests. */
	__u64 posted[XROCE_MAX_QP / 64] __attribute__((aligned(64)));
	/* enum xroce_qp_state, written by the daemon. Sends are refused before RTS. */
	__u8 qp_state[XROCE_MAX_QP];
	/* enum xroce_cq_arm: the client sets bits, and the daemon clears them as it notifies. */
	__u8 cq_arm[XROCE_MAX_CQ];
};

/*
 * Announce work already published in a QP's rings. Returns true if the worker must be woken.
 * The worker sets asleep and then reads summary, so one side always sees the other.
 */
static inline bool xroce_doorbell_ring(struct xroce_doorbell *db, __u32 qp)
{
	__atomic_fetch_or(&db->posted[qp / 64], 1ULL << qp % 64, __ATOMIC_SEQ_CST);
	__atomic_fetch_or(&db->summary[qp / 64 / 64], 1ULL << qp / 64 % 64, __ATOMIC_SEQ_CST);
	return __atomic_load_n(&db->asleep, __ATOMIC_SEQ_CST) &&
	       __atomic_exchange_n(&db->asleep, 0, __ATOMIC_SEQ_CST);
}

#endif
