// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/idle_policy.h"

#include <time.h>

#define NAP	  (50 * USEC)
#define SHORT_NAP (15 * USEC)
/* How long a run must be before it counts as a stream. */
#define RUN 8U

/* A sender asks for an ACK when it stops, so a request without AckReq has more behind it. */
void idle_note_packet(struct idle_policy *idle, const struct packet *pkt)
{
	uint32_t flags = packet_flags(pkt);
	bool acked = (pkt->opcode & XROCE_SERVICE_MASK) == XROCE_SERVICE_RC &&
		     !(flags & XROCE_IS_RESPONSE);

	idle->arrived = true;
	idle->mid_burst =
		acked ? !pkt->ack_req : flags & XROCE_HAS_PAYLOAD && !(flags & XROCE_IS_LAST);
	idle->packet_run = idle->mid_burst ? idle->packet_run + 1 : idle->packet_run / 2;
}

void idle_note_post(struct idle_policy *idle, struct engine *engine)
{
	bool answers = engine->delivered && !engine->in_flight;

	idle->post_run = answers ? idle->post_run * 3 / 4 : min(idle->post_run + 1, 4 * RUN);
	engine->delivered = false;
}

enum rest idle_choose(struct idle_policy *idle, struct engine *engine, bool did_work)
{
	/* Once a stream is well under way, the end of a burst is only the gap before the next. */
	bool streaming =
		idle->arrived && idle->packet_run >= RUN && (idle->mid_burst || idle->naps >= RUN);

	idle->arrived = false;
	if (streaming) {
		idle->naps++;
		return REST_NAP;
	}
	if (did_work)
		return REST_NONE;
	idle->naps = 0;
	if (engine->sq_empty && idle->post_run >= RUN) {
		engine->sq_empty = false;
		return REST_SHORT_NAP;
	}
	return REST_SLEEP;
}

void idle_nap(enum rest rest)
{
	if (rest == REST_NAP || rest == REST_SHORT_NAP)
		nanosleep(&(struct timespec){ .tv_nsec = rest == REST_NAP ? NAP : SHORT_NAP },
			  NULL);
}
