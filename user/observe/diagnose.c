// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/diagnose.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/duration.h"
#include "net/netdev.h"
#include "net/route.h"
#include "transport/snapshot.h"
#include "wire/fault_text.h"

/* Loss, a late receive and a busy program are all normal for less than this. */
#define STUCK_AFTER    SEC
#define UNPOLLED_AFTER (2 * SEC)
/* How long a remark is reported once the QP has received a packet after it. */
#define REMARK_LIFETIME (60 * SEC)
/* About the ACK timeout that most programs set. */
#define SEVERE_DELAY (50 * MSEC)
/* The workers are paused while a CQ is searched. */
#define MAX_SEARCHED 16384U

/* A number and its noun, for "%" PRIu64 " thing%s". */
#define PLURAL(count) (uint64_t)(count), (count) == 1 ? "" : "s"

/* The QP under diagnosis. */
struct subject {
	const struct verbs_qp *vqp;
	const struct qp *qp;
	struct qp_progress snap;
	uint64_t now;
	bool departing;
	struct xroce_diagnosis *out;
};

static __printf(2, 3) void say(const struct subject *s, const char *fmt, ...)
{
	size_t len = strlen(s->out->text);
	va_list args;

	va_start(args, fmt);
	vsnprintf(s->out->text + len, sizeof(s->out->text) - len, fmt, args);
	va_end(args);
}

static uint64_t age(const struct subject *s, uint64_t time)
{
	return s->now - min(time, s->now);
}

static struct duration_text since(const struct subject *s, uint64_t time)
{
	return duration_format(age(s, time));
}

static uint64_t count_drops(const struct subject *s)
{
	const struct xroce_qp_stats *stats = &s->out->qp.stats;

	return stats->icrc_errors + stats->pkey_errors + stats->source_errors + stats->bth_errors;
}

/* For example "; 3 frames dropped (2 ICRC, 1 P_Key) and 0 accepted". */
static void say_drops(const struct subject *s)
{
	const struct xroce_qp_stats *stats = &s->out->qp.stats;
	const struct {
		uint64_t count;
		const char *name;
	} kinds[] = { { stats->icrc_errors, "ICRC" },
		      { stats->pkey_errors, "P_Key" },
		      { stats->source_errors, "wrong source" },
		      { stats->bth_errors, "malformed" } };
	const char *separator = " (";

	if (!count_drops(s))
		return;
	say(s, "; %" PRIu64 " frame%s dropped", PLURAL(count_drops(s)));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!kinds[i].count)
			continue;
		say(s, "%s%" PRIu64 " %s", separator, kinds[i].count, kinds[i].name);
		separator = ", ";
	}
	say(s, ") and %" PRIu64 " accepted", (uint64_t)stats->rx_packets);
}

/* Says, after lead, what keeps this host from reaching the peer, if it knows of something. */
static bool say_obstacle(const struct subject *s, const char *lead)
{
	const struct route *route = s->qp->attr.path.route;
	const struct port *port = s->vqp->ctx->port;

	if (!route || route->local)
		return false;
	if (faults_find_port_down(&context_host(s->vqp->ctx)->faults, port->index))
		say(s, "%sthe port is down, by an injected fault", lead);
	else if (!port->active)
		say(s, "%sthe port is down: see `ip link show %s`", lead, port->netdev.name);
	else if (route->state == ROUTE_FAILED && route->error == ETIMEDOUT)
		say(s, "%sthe neighbour %s is unresolved: it does not answer %s on %s", lead,
		    gid_format(&route->next_hop).text,
		    gid_is_ipv4(&route->next_hop) ? "ARP" : "neighbour discovery",
		    port->netdev.name);
	else if (route->state == ROUTE_FAILED)
		say(s, "%sthere is no route to %s (%s)", lead, gid_format(&route->dgid).text,
		    strerror(route->error));
	else
		return false;
	return true;
}

static bool say_local_peer(const struct subject *s)
{
	const struct route *route = s->qp->attr.path.route;
	uint32_t qpn = s->qp->attr.dest_qpn;
	const struct verbs_qp *peer = verbs_qp_of(qp_table_find(context_host(s->vqp->ctx), qpn));
	enum xroce_qp_state state;

	if (!route || !route->local)
		return false;
	if (!peer) {
		say(s, "; this host has no QP %u", qpn);
		return true;
	}
	worker_pause(peer->ctx->worker);
	state = peer->qp.attr.state;
	worker_resume(peer->ctx->worker);
	if (state >= XROCE_QPS_RTR && state != XROCE_QPS_ERR)
		return false;
	say(s, "; QP %u, on this host, is in %s", qpn, qp_state_name(state));
	return true;
}

/* The injected fault that last hit the QP, or NULL. */
static const struct fault *last_fault(const struct subject *s)
{
	return faults_find(&context_host(s->vqp->ctx)->faults, s->vqp->entry.fault_id);
}

static void say_fault(const struct subject *s)
{
	const struct qp_entry *entry = &s->vqp->entry;
	const struct fault *fault = last_fault(s);

	if (!entry->fault_id)
		return;
	say(s, "; injected fault %u", entry->fault_id);
	if (fault)
		say(s, " (%s)", fault_format(&fault->spec).text);
	say(s, " last hit it %s ago", since(s, entry->faulted_at).text);
}

/* A mild fault does not, and must not hide the true cause. */
static bool fault_explains_silence(const struct subject *s)
{
	const struct fault *fault = last_fault(s);

	return fault && s->vqp->entry.faulted_at >= s->snap.unacked_since &&
	       (fault_is_total(fault) ||
		max(fault->spec.loss, fault->spec.corrupt) >= XROCE_CERTAIN / 2 ||
		fault->spec.delay + fault->spec.jitter >= SEVERE_DELAY);
}

/* The likeliest reason why requests have gone unacknowledged. */
static void say_cause_of_silence(const struct subject *s)
{
	const struct qp *qp = s->qp;
	const struct port *port = s->vqp->ctx->port;
	const struct missed *missed = &port->net->missed;
	const struct route *route = qp->attr.path.route;
	int ifindex = route ? route->ifindex : port->ifindex;
	uint32_t mtu = netdev_path_mtu(port, ifindex, XROCE_HEADER_ROOM);

	if (fault_explains_silence(s) || say_obstacle(s, "; "))
		return;
	if (qp->remarked_at >= s->snap.unacked_since)
		say(s, "; %s", qp->remark);
	else if (say_local_peer(s))
		return;
	else if (missed->at > qp->last_heard && gid_equal(&missed->sgid, &qp->attr.path.flow.dgid))
		say(s, "; frames from that address %s", missed->cause);
	else if (port->link == XROCE_LINK_XDP && port->net->deafness.at > qp->last_heard)
		say(s, "; %s", port->net->deafness.cause);
	else if (qp->attr.mtu > mtu)
		say(s, "; MTU mismatch: the path MTU is %u, but %s carries only %u", qp->attr.mtu,
		    netdev_name(port->net, ifindex), mtu);
	else if (qp->last_heard)
		say(s, "; it was last heard %s ago", since(s, qp->last_heard).text);
	else
		say(s,
		    "; it has never been heard: check its address, QP number and state, and that UDP port %d is open",
		    XROCE_UDP_PORT);
	say_drops(s);
}

static enum xroce_health check_failure(const struct subject *s)
{
	if (!s->qp->failure[0])
		return XROCE_HEALTHY;
	say(s, "%s", s->qp->failure);
	if (s->snap.retries_exceeded)
		say_cause_of_silence(s);
	return XROCE_FAILED;
}

static enum xroce_health check_sends(const struct subject *s)
{
	const struct qp *qp = s->qp;
	const struct qp_progress *snap = &s->snap;
	struct gid_text peer = gid_format(&qp->attr.path.flow.dgid);
	bool heard = qp->last_heard && age(s, qp->last_heard) < STUCK_AFTER;

	if (qp->config.service != XROCE_SERVICE_RC || qp->attr.state == XROCE_QPS_ERR ||
	    !snap->awaits_ack || age(s, snap->unacked_since) < STUCK_AFTER)
		return XROCE_HEALTHY;
	if (heard && snap->peer_not_ready) {
		say(s,
		    "the peer, QP %u at %s, has had no receive posted for %s, and has sent %" PRIu64
		    " RNR NAK%s",
		    qp->attr.dest_qpn, peer.text, since(s, snap->unacked_since).text,
		    PLURAL(qp->counters.rnr_naks_received));
		return XROCE_STUCK;
	}
	say(s, "the peer, QP %u at %s, %s PSN %u has waited %s for its ACK", qp->attr.dest_qpn,
	    peer.text,
	    qp->last_heard > snap->unacked_since ? "answers, but" : "is silent:", snap->unacked_psn,
	    since(s, snap->unacked_since).text);
	if (qp->attr.timeout)
		say(s, " (%u of %u retries left)", snap->retries_left, qp->attr.retry_cnt);
	else
		say(s, " (and with timeout 0 will wait for ever)");
	say_cause_of_silence(s);
	return XROCE_STUCK;
}

struct unpolled {
	uint32_t count;
	bool partial;
	const struct cq *cq; /* that has the oldest */
	struct cq_entry oldest;
};

/* The client can write to the ring, but what it makes up there is told only to itself and root. */
static void search_cq(const struct subject *s, const struct cq *cq, struct unpolled *found)
{
	uint32_t unpolled = ring_unpolled(&cq->ring), first = cq->ring.index - unpolled;

	for (uint32_t i = 0; i < min(unpolled, MAX_SEARCHED); i++) {
		const struct cq_entry *entry = ring_slot(&cq->ring, (first + i) & cq->ring.mask);

		if (!i && age(s, entry->written_at) < UNPOLLED_AFTER)
			return;
		/* Few programs bother to collect what a disconnection flushes. */
		if (entry->wc.qp_num != qp_number(s->qp) ||
		    entry->wc.status == IBV_WC_WR_FLUSH_ERR || entry->wc.reserved)
			continue;
		if (!found->count++ || entry->written_at < found->oldest.written_at) {
			found->oldest = *entry;
			found->cq = cq;
		}
	}
	found->partial |= unpolled > MAX_SEARCHED;
}

static const char *waiting_style(const struct cq *cq)
{
	if (!cq->channel)
		return "the program is not calling ibv_poll_cq on that CQ";
	if (__atomic_load_n(&cq->ctx->doorbell->cq_arm[cq->obj.handle], __ATOMIC_RELAXED) ==
	    XROCE_CQ_DISARMED)
		return "that CQ is not armed, so no further event will wake the program";
	return "that CQ is armed, but no event comes for what is already in it: poll again after ibv_req_notify_cq";
}

static enum xroce_health check_completions(const struct subject *s)
{
	struct unpolled found = { 0 };

	if (s->departing)
		return XROCE_HEALTHY;
	search_cq(s, s->vqp->send_cq, &found);
	if (s->vqp->recv_cq != s->vqp->send_cq)
		search_cq(s, s->vqp->recv_cq, &found);
	if (!found.count || age(s, found.oldest.written_at) < UNPOLLED_AFTER)
		return XROCE_HEALTHY;
	say(s,
	    "%s%" PRIu64 " completion%s unpolled for %s (%sa %s, wr_id 0x%" PRIx64
	    ", in CQ %u); %s",
	    found.partial ? "at least " : "", PLURAL(found.count),
	    since(s, found.oldest.written_at).text, found.count > 1 ? "the oldest is " : "",
	    found.oldest.wc.opcode & IBV_WC_RECV ? "receive" : "send",
	    (uint64_t)found.oldest.wc.wr_id, found.cq->obj.handle, waiting_style(found.cq));
	return XROCE_STUCK;
}

static enum xroce_health check_receives(const struct subject *s)
{
	const struct verbs_qp *vqp = s->vqp;
	const struct qp *qp = s->qp;

	if (qp->attr.state == XROCE_QPS_ERR || !s->snap.rq_empty_since ||
	    age(s, s->snap.rq_empty_since) < STUCK_AFTER ||
	    ring_posted(vqp->srq ? &vqp->srq->ring : &vqp->rq))
		return XROCE_HEALTHY;
	say(s, "no receive posted%s since a message needed one %s ago; ",
	    vqp->srq ? " to its SRQ" : "", since(s, s->snap.rq_empty_since).text);
	if (qp->config.service != XROCE_SERVICE_RC) {
		say(s, "%" PRIu64 " packet%s discarded", PLURAL(qp->counters.rx_discards));
		return XROCE_DOUBTFUL;
	}
	say(s, "%" PRIu64 " RNR NAK%s sent", PLURAL(qp->counters.rnr_naks_sent));
	return XROCE_STUCK;
}

/* A gap is loss. Packets that have never once begun at rq_psn are a mistake in the set-up. */
static enum xroce_health check_first_psn(const struct subject *s)
{
	const struct qp_progress *snap = &s->snap;

	if (s->qp->attr.state == XROCE_QPS_ERR || !snap->first_unexpected_at ||
	    snap->has_accepted || snap->rq_empty_since ||
	    age(s, snap->first_unexpected_at) < STUCK_AFTER)
		return XROCE_HEALTHY;
	say(s,
	    "PSN mismatch: the peer sends PSN %u, but rq_psn is %u, and none of its requests has been accepted in %s",
	    snap->unexpected_psn, snap->rq_psn, since(s, snap->first_unexpected_at).text);
	return XROCE_STUCK;
}

static const struct trace_event *event_before(const struct trace *trace, uint64_t steps)
{
	return steps < min(trace->count, (uint64_t)TRACE_HISTORY)
		       ? &trace->events[(trace->count - 1 - steps) % TRACE_HISTORY]
		       : NULL;
}

static bool is_connection_request(const struct trace_event *event)
{
	return event && event->type == XROCE_TRACE_CM &&
	       !strcmp((const char *)(uintptr_t)event->b, "CM REQ sent");
}

/* rdma_cm repeats a request for over a minute before it gives up. */
static enum xroce_health check_connecting(const struct subject *s)
{
	const struct trace *trace = &s->qp->trace;
	uint64_t sent = 0, first;

	while (is_connection_request(event_before(trace, sent)))
		sent++;
	if (!sent || s->departing)
		return XROCE_HEALTHY;
	first = event_before(trace, sent - 1)->time;
	if (age(s, first) < STUCK_AFTER)
		return XROCE_HEALTHY;
	say(s,
	    "its connection request has had no answer for %s, and was sent %" PRIu64
	    " time%s: the peer is unreachable, or has not called rdma_accept",
	    since(s, first).text, PLURAL(sent));
	return XROCE_STUCK;
}

static enum xroce_health check_path(const struct subject *s)
{
	return !s->departing && s->qp->attr.state != XROCE_QPS_ERR && say_obstacle(s, "")
		       ? XROCE_DOUBTFUL
		       : XROCE_HEALTHY;
}

/* A QP that only receives has nothing that could time out. */
static enum xroce_health check_cut_off(const struct subject *s)
{
	const struct faults *faults = &context_host(s->vqp->ctx)->faults;
	const struct fault *fault = last_fault(s);

	if (!fault || !fault_is_total(fault) || !fault_is_in_force(faults, fault))
		return XROCE_HEALTHY;
	say(s, "it is cut off");
	return XROCE_DOUBTFUL;
}

static enum xroce_health check_remark(const struct subject *s)
{
	const struct qp *qp = s->qp;

	if (!qp->remarked_at ||
	    (qp->last_heard > qp->remarked_at && age(s, qp->remarked_at) >= REMARK_LIFETIME))
		return XROCE_HEALTHY;
	say(s, "%s (%s ago)", qp->remark, since(s, qp->remarked_at).text);
	say_drops(s);
	return qp->attr.state < XROCE_QPS_RTR ? XROCE_STUCK : XROCE_DOUBTFUL;
}

/* XDP shows the daemon only a sample of what it drops, so there may be no remark. */
static enum xroce_health check_drops(const struct subject *s)
{
	if (!count_drops(s) || s->out->qp.stats.rx_packets)
		return XROCE_HEALTHY;
	say(s, "nothing sent to it gets through");
	say_drops(s);
	return XROCE_DOUBTFUL;
}

static enum xroce_health check_readiness(const struct subject *s)
{
	const struct qp *qp = s->qp;
	const struct trace_event *last = event_before(&qp->trace, 0);

	if (qp->attr.state >= XROCE_QPS_RTR || !last || last->type != XROCE_TRACE_RX ||
	    s->departing)
		return XROCE_HEALTHY;
	say(s,
	    "it is still in %s, and has discarded %" PRIu64
	    " packet%s, the last %s ago; move it to RTR before the peer sends",
	    qp_state_name(qp->attr.state), PLURAL(qp->counters.rx_discards),
	    since(s, last->time).text);
	return XROCE_DOUBTFUL;
}

static void say_healthy(const struct subject *s)
{
	const struct verbs_qp *vqp = s->vqp;
	const struct qp *qp = s->qp;

	say(s, "nothing is wrong; ");
	if (qp->attr.state == XROCE_QPS_ERR) {
		say(s, "its program moved it to ERR, as rdma_disconnect does");
		return;
	}
	if (qp->attr.state < XROCE_QPS_RTR) {
		say(s, "its program has not connected it yet");
		return;
	}
	say(s, "%" PRIu64 " send%s in progress, %" PRIu64 " receive%s posted, ",
	    PLURAL(s->snap.sends_in_progress + ring_posted(&vqp->sq)),
	    PLURAL(ring_posted(vqp->srq ? &vqp->srq->ring : &vqp->rq)));
	if (qp->last_heard)
		say(s, "and a packet last arrived %s ago", since(s, qp->last_heard).text);
	else
		say(s, "and no packet has arrived yet");
	say_drops(s);
}

void diagnose(const struct verbs_qp *qp, bool departing, struct xroce_diagnosis *out)
{
	/* Causes before symptoms: a program that does not poll also stops posting receives. */
	static enum xroce_health (*const checks[])(const struct subject *) = {
		check_failure,	 check_sends,	   check_completions, check_receives,
		check_first_psn, check_connecting, check_path,	      check_cut_off,
		check_remark,	 check_drops,	   check_readiness,
	};
	struct subject subject = {
		.vqp = qp,
		.qp = &qp->qp,
		.snap = qp_progress(&qp->qp),
		.now = context_host(qp->ctx)->now,
		.departing = departing,
		.out = out,
	};

	for (size_t i = 0; !out->health && i < ARRAY_SIZE(checks); i++)
		out->health = checks[i](&subject);
	if (!out->health && !departing)
		say_healthy(&subject);
	say_fault(&subject);
}
