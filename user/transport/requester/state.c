// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Every transition of the requester. docs/transport.md has them as a table. */
#include "transport/requester/state.h"

static enum requester_state next_state(enum requester_state state, enum requester_event event)
{
	if (state == REQ_ERROR)
		return event == REQ_EV_FLUSH ? REQ_OPEN : REQ_ERROR;

	switch (event) {
	case REQ_EV_ACK:
		if (state == REQ_PROBING)
			return REQ_OPEN;
		return state == REQ_RNR_WAIT ? REQ_RNR_RESEND : state;
	case REQ_EV_LOSS:
	case REQ_EV_CAUGHT_UP:
		/* Both end an RNR episode, but only an ACK lifts the limit of one packet. */
		if (state == REQ_RNR_WAIT)
			return REQ_PROBING;
		return state == REQ_RNR_RESEND ? REQ_OPEN : state;
	case REQ_EV_RNR_NAK:
		return REQ_RNR_WAIT;
	case REQ_EV_PROBE_TIMEOUT:
		if (state == REQ_OPEN)
			return REQ_PROBING;
		return state == REQ_RNR_RESEND ? REQ_RNR_WAIT : state;
	case REQ_EV_ACK_TIMEOUT:
		return REQ_PROBING;
	case REQ_EV_ERROR:
		return REQ_ERROR;
	case REQ_EV_FLUSH:
		return REQ_OPEN;
	}
	return state;
}

void requester_event(struct requester *req, enum requester_event event)
{
	req->state = next_state(req->state, event);
}
