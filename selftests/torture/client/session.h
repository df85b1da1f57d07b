/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A session is a set of connected QPs, and the rounds of work that two threads run on them. */
#ifndef XROCE_TORTURE_SESSION_H
#define XROCE_TORTURE_SESSION_H

#include "client.h"
#include "peer.h"
#include "plan.h"

struct recv_queue {
	struct receive *unposted, *oldest;
	uint32_t used;
};

struct conn {
	struct ibv_qp *qp;
	uint32_t qpn, remote_qpn;
	struct request *unposted, *oldest;
	uint32_t sq_used;
	bool sq_failed;
	bool lost_response;	  /* perhaps: its first error was a flushed READ or atomic */
	struct request *incoming; /* the peer's oldest request that is not known to have arrived */
	struct recv_queue rq;
};

struct session {
	const struct client *client;
	struct peer *peer;
	struct memory *mem;
	struct shape shape;
	uint64_t seed, random;

	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
	struct ibv_mw *windows[WINDOWS];
	uint32_t window_keys[2][WINDOWS]; /* by side */
	uint32_t qkey;
	struct conn *conns;
};

/* Returns once its rounds are done, the time is up or the peer is gone. */
void session_run(const struct client *client, struct peer *peer, struct memory *mem, uint64_t seed);
void session_destroy_qps(struct session *s);
/* The sides agree on the answer. */
bool session_has_time(const struct client *client, struct peer *peer);

#endif
