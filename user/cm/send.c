// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/send.h"

#include <errno.h>

#include "cm/port.h"
#include "cm/table.h"
#include "cm/timeout.h"

/*
 * Waiting out the advertised timeout would make one lost MAD cost four seconds. Peers must bear
 * duplicates anyway, so start here and double up to that timeout.
 */
#define FIRST_INTERVAL (50 * MSEC)
/* Enough for a program to end a connection. */
#define DISCONNECT_TIME (500 * USEC)

void cm_deliver(struct cm_id *id, const struct cm_event *event)
{
	if (id->owner)
		id->cm->ops->event(id, event);
}

void cm_report(struct cm_id *id, enum cm_event_type type, int status)
{
	cm_deliver(id, &(struct cm_event){ .type = type, .status = status });
}

static void arm(struct cm_id *id, uint64_t delay)
{
	timer_arm(id->cm->timers, &id->timer, *id->cm->now + delay);
}

void cm_enter(struct cm_id *id, enum cm_state state)
{
	id->cm->dreq_count += (state == CM_DREQ_SENT) - (id->state == CM_DREQ_SENT);
	id->state = state;
	timer_cancel(id->cm->timers, &id->timer);
	/* The peer may now use its QP for another connection. */
	if (state >= CM_DREQ_SENT)
		list_remove(&id->by_remote_qpn);
	if (state >= CM_TIMEWAIT)
		list_remove(&id->by_local_qpn);
	if (state == CM_TIMEWAIT)
		arm(id, cm_time(min(id->path.ack_timeout, CM_RESPONSE_TIMEOUT)));
	else if (state == CM_CLOSED && !id->owner)
		arm(id, CM_LINGER);
}

struct cm_msg cm_message(const struct cm_id *id, enum cm_kind kind)
{
	return (struct cm_msg){
		.kind = kind,
		.tid = id->tid,
		.local_id = id->local_id,
		.remote_id = id->remote_id,
	};
}

void cm_resend(struct cm_id *id)
{
	if (!id->queued)
		id->cm->ops->send(id->cm, id, &id->path, &id->sent);
}

void cm_send(struct cm_id *id, const struct cm_msg *msg, enum cm_state state)
{
	id->sent = *msg;
	cm_enter(id, state);
	id->cm->ops->send(id->cm, id, &id->path, msg);
}

/*
 * A DREP waits for the peer's program, which may first have to end every connection before it.
 * Repeating thousands of DREQs meanwhile would only slow it down.
 */
static uint64_t first_interval(const struct cm *cm, enum cm_kind kind)
{
	uint64_t ahead = kind == CM_DREQ ? cm->dreq_count : 0;

	return min(max(FIRST_INTERVAL, ahead * DISCONNECT_TIME), cm_time(CM_RESPONSE_TIMEOUT));
}

void cm_send_reliably(struct cm_id *id, const struct cm_msg *msg, enum cm_state state)
{
	cm_send(id, msg, state);
	id->interval = first_interval(id->cm, msg->kind);
	id->give_up_at = *id->cm->now + CM_RETRY_TIMEOUT;
	arm(id, id->interval);
}

void cm_start_transaction(struct cm_id *id)
{
	id->tid = (uint64_t)id->cm->ops->random(id->cm) << 32 | id->local_id;
}

struct cm_msg cm_sidr_rep_message(const struct cm_id *id, enum cm_sidr_status status)
{
	struct cm_msg rep = cm_message(id, CM_SIDR_REP);

	rep.service_id = cm_service_id(id->space, id->local.port);
	rep.reason = status;
	return rep;
}

struct cm_msg cm_rej_message(const struct cm_id *id, enum cm_reject_reason reason)
{
	struct cm_msg rej = cm_message(id, CM_REJ);

	if (id->space == CM_PS_UDP)
		return cm_sidr_rep_message(id, CM_SIDR_REJECTED);
	rej.reason = reason;
	rej.subject = id->state == CM_REQ_RCVD	 ? CM_ABOUT_REQ
		      : id->state == CM_REP_RCVD ? CM_ABOUT_REP
						 : CM_ABOUT_OTHER;
	/* We may not know the peer's ID yet, so it finds the connection by our ID and GUID. */
	if (reason == CM_REJ_TIMEOUT) {
		rej.guid = id->path.guid;
		rej.info_len = sizeof(rej.guid);
	}
	return rej;
}

void cm_send_rej(struct cm_id *id, enum cm_reject_reason reason)
{
	struct cm_msg rej = cm_rej_message(id, reason);

	/* The protocol has no message that withdraws a SIDR_REQ. */
	if (id->space == CM_PS_UDP && !id->passive)
		cm_enter(id, CM_CLOSED);
	else
		cm_send(id, &rej, CM_CLOSED);
}

void cm_send_dreq(struct cm_id *id)
{
	struct cm_msg dreq;

	cm_start_transaction(id);
	dreq = cm_message(id, CM_DREQ);
	dreq.qpn = id->qp.remote_qpn;
	cm_send_reliably(id, &dreq, CM_DREQ_SENT);
}

static void retransmit(struct cm_id *id)
{
	cm_resend(id);
	id->interval = min(2 * id->interval, cm_time(CM_RESPONSE_TIMEOUT));
	arm(id, min(id->interval, id->give_up_at - *id->cm->now));
}

static void give_up(struct cm_id *id)
{
	if (id->state == CM_DREQ_SENT) {
		cm_enter(id, CM_TIMEWAIT);
		cm_report(id, CM_EVENT_DISCONNECTED, -ETIMEDOUT);
	} else {
		cm_send_rej(id, CM_REJ_TIMEOUT);
		cm_report(id, CM_EVENT_UNREACHABLE, -ETIMEDOUT);
	}
}

void cm_expire(struct timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer);

	if (id->state == CM_CLOSED) {
		cm_free_id(id);
	} else if (id->state == CM_TIMEWAIT) {
		cm_enter(id, CM_CLOSED);
		cm_report(id, CM_EVENT_TIMEWAIT_EXIT, 0);
	} else if (*id->cm->now < id->give_up_at) {
		retransmit(id);
	} else {
		give_up(id);
	}
}
