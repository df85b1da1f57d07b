// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/idle_policy.h"

#include <time.h>

#define NAP	  (50 * USEC)
#define SHORT_NAP (15 * USEC)
/* How long a run must be before it counts as a stream. */
#define RUN 8U

/* A sender asks for an ACK when it stops, so a request without AckReq has more behind it. */
void pace_note_packet(struct pace *pace, const struct packet *pkt)
{
	uint32_t flags = packet_flags(pkt);
	bool acked = (pkt->opcode & XROCE_SERVICE_MASK) == XROCE_SERVICE_RC &&
		     !(flags & XROCE_IS_RESPONSE);

	pace->arrived = true;
	pace->mid_burst =
		acked ? !pkt->ack_req : flags & XROCE_HAS_PAYLOAD && !(flags & XROCE_IS_LAST);
	pace->packet_run = pace->mid_burst ? pace->packet_run + 1 : pace->packet_run / 2;
}

void pace_note_post(struct pace *pace, struct engine *engine)
{
	bool answers = engine->news && !engine->in_flight;

	pace->post_run = answers ? pace->post_run * 3 / 4 : min(pace->post_run + 1, 4 * RUN);
	engine->news = false;
}

enum rest pace_choose(struct pace *pace, struct engine *engine, bool did_work)
{
	/* Once a stream is well under way, the end of a burst is only the gap before the next. */
	bool pouring =
		pace->arrived && pace->packet_run >= RUN && (pace->mid_burst || pace->naps >= RUN);

	pace->arrived = false;
	if (pouring) {
		pace->naps++;
		return REST_NAP;
	}
	if (did_work)
		return REST_NONE;
	pace->naps = 0;
	if (engine->ran_dry && pace->post_run >= RUN) {
		engine->ran_dry = false;
		return REST_SHORT_NAP;
	}
	return REST_SLEEP;
}

void pace_nap(enum rest rest)
{
	if (rest == REST_NAP || rest == REST_SHORT_NAP)
		nanosleep(&(struct timespec){ .tv_nsec = rest == REST_NAP ? NAP : SHORT_NAP },
			  NULL);
}
