/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How a worker waits. Sleeping until woken is the rule, since verbs programs spin and cores are
 * few; but a wake-up costs several microseconds on each of two cores, and in two cases that is
 * more than it saves. None of this affects what is sent, only when.
 */
#ifndef XROCE_DAEMON_IDLE_POLICY_H
#define XROCE_DAEMON_IDLE_POLICY_H

#include "transport/engine.h"

enum rest {
	REST_NONE,
	/* A streaming program may share our core. Let it fill its queue without ringing. */
	REST_SHORT_NAP,
	/* Frames keep arriving. Take them a batch at a time, as a NIC's moderation does. */
	REST_NAP,
	REST_SLEEP,
};

/* All zero to begin with. */
struct idle_policy {
	uint32_t packet_run;	 /* grows while frames arrive in long bursts */
	bool arrived, mid_burst; /* in this batch */
	uint32_t naps;		 /* in a row */
	uint32_t post_run;	 /* grows while a program posts without waiting to hear anything */
};

/* A frame came from a socket. */
void idle_note_packet(struct idle_policy *idle, const struct packet *pkt);
/* A doorbell rang, and the engine has not run since. */
void idle_note_post(struct idle_policy *idle, struct engine *engine);

/* After a batch that left nothing to do. */
enum rest idle_choose(struct idle_policy *idle, struct engine *engine, bool did_work);
/* Take the nap, if it is one. */
void idle_nap(enum rest rest);

#endif
