/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a session's QPs are like, and how much work each of its rounds has. */
#ifndef XROCE_TORTURE_SHAPE_H
#define XROCE_TORTURE_SHAPE_H

#include <infiniband/verbs.h>

#include "base/util.h"

#define MAX_INLINE 128U
#define MIB	   (1U << 20)

enum profile {
	PROFILE_MIXED, /* anything, on up to 32 QPs */
	PROFILE_BULK,  /* eight QPs WRITE 1 MiB each, from side 0 */
	PROFILE_MANY,  /* 2,000 QPs or more */
	PROFILE_FLOOD, /* long UC messages, which no window holds back */
	PROFILES,
};

struct shape {
	enum profile profile;
	enum ibv_qp_type type;
	enum ibv_mtu mtu;
	uint32_t qps, sq_depth, rq_depth, rd_atomic;
	uint32_t rounds, requests, max_length;
	uint32_t max_bytes; /* a round takes no more requests once a buffer is this long */
	bool ipv6, srq, cq_events, own_context;
	bool aborts; /* one side takes its buffer back in the middle of the last round */
};

extern const char *const profile_names[PROFILES];

struct shape shape_choose(uint64_t *random, enum profile profile, enum ibv_mtu max_mtu);

static inline uint32_t shape_mtu_bytes(const struct shape *shape)
{
	return 128U << shape->mtu;
}

#endif
