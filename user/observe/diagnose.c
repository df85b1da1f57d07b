// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/diagnose.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/duration.h"
#include "net/route.h"

/* Loss, a late receive and a busy program are all normal for less than this. */
#define PATIENCE	  SEC
#define UNPOLLED_PATIENCE (2 * SEC)
/* A QP that has carried on since a remark is held to it for this long. */
#define REMARK_LIFETIME (60 * SEC)
/* The workers are paused while a CQ is searched. */
#define MAX_SEARCHED 16384U

/* A number and its noun, for "%" PRIu64 " thing%s". */
#define PLURAL(count) (uint64_t)(count), (count) == 1 ? "" : "s"

struct patient {
	const struct verbs_qp *vqp;
	const struct qp *qp;
	uint64_t now;
	bool departing;
	struct xroce_diagnosis *out;
};

static __printf(2, 3) void say(const struct patient *p, const char *fmt, ...)
{
	size_t len = strlen(p->out->text);
	va_list args;

	va_start(args, fmt);
	vsnprintf(p->out->text + len, sizeof(p->out->text) - len, fmt, args);
	va_end(args);
}

static uint64_t age(const struct patient *p, uint64_t time)
{
	return p->now - min(time, p->now);
}

static struct duration_text since(const struct patient *p, uint64_t time)
{
	return duration_format(age(p, time));
}

static uint64_t count_drops(const struct patient *p)
{
	const struct xroce_qp_stats *stats = &p->out->qp.stats;

	return stats->icrc_errors + stats->pkey_errors + stats->source_errors + stats->bth_errors;
}

/* For example "; 3 frames dropped (2 ICRC, 1 P_Key) and 0 accepted". */
static void say_drops(const struct patient *p)
{
	const struct xroce_qp_stats *stats = &p->out->qp.stats;
	const struct {
		uint64_t count;
		const char *name;
	} kinds[] = { { stats->icrc_errors, "ICRC" },
		      { stats->pkey_errors, "P_Key" },
		      { stats->source_errors, "wrong source" },
		      { stats->bth_errors, "malformed" } };
	const char *separator = " (";

	if (!count_drops(p))
		return;
	say(p, "; %" PRIu64 " frame%s dropped", PLURAL(count_drops(p)));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!kinds[i].count)
			continue;
		say(p, "%s%" PRIu64 " %s", separator, kinds[i].count, kinds[i].name);
		separator = ", ";
	}
	say(p, ") and %" PRIu64 " accepted", (uint64_t)stats->rx_packets);
}

/* Says, after lead, what keeps this host from reaching the peer, if it knows of something. */
static bool say_obstacle(const struct patient *p, const char *lead)
{
	const struct route *route = p->qp->attr.path.route;
	const struct port *port = p->vqp->ctx->port;

	if (!route || route->local)
		return false;
	if (!port->active)
		say(p, "%sthe port is down: see `ip link show %s`", lead, port->netdev.name);
	else if (route->state == ROUTE_FAILED && route->error == ETIMEDOUT)
		say(p, "%sthe neighbour %s is unresolved: it does not answer %s on %s", lead,
		    gid_format(&route->next_hop).text,
		    gid_is_ipv4(&route->next_hop) ? "ARP" : "neighbour discovery",
		    port->netdev.name);
	else if (route->state == ROUTE_FAILED)
		say(p, "%sthere is no route to %s (%s)", lead, gid_format(&route->dgid).text,
		    strerror(route->error));
	else
		return false;
	return true;
}

static bool say_local_peer(const struct patient *p)
{
	const struct route *route = p->qp->attr.path.route;
	uint32_t qpn = p->qp->attr.dest_qpn;
	const struct verbs_qp *peer = verbs_qp_of(qp_table_find(context_host(p->vqp->ctx), qpn));
	enum xroce_qp_state state;

	if (!route || !route->local)
		return false;
	if (!peer) {
		say(p, "; this host has no QP %u", qpn);
		return true;
	}
	worker_pause(peer->ctx->worker);
	state = peer->qp.attr.state;
	worker_resume(peer->ctx->worker);
	if (state >= XROCE_QPS_RTR && state != XROCE_QPS_ERR)
		return false;
	say(p, "; QP %u, on this host, is in %s", qpn, qp_state_name(state));
	return true;
}

/* The likeliest reason why requests have gone unacknowledged. */
static void say_cause_of_silence(const struct patient *p)
{
	const struct qp *qp = p->qp;
	const struct port *port = p->vqp->ctx->port;

	if (say_obstacle(p, "; "))
		return;
	if (qp->remarked_at >= qp->req.progress_at)
		say(p, "; %s", qp->remark);
	else if (say_local_peer(p))
		return;
	else if (qp->attr.mtu > port->active_mtu)
		say(p, "; MTU mismatch: the path MTU is %u, but %s carries only %u", qp->attr.mtu,
		    port->netdev.name, port->active_mtu);
	else if (qp->last_heard)
		say(p, "; it was last heard %s ago", since(p, qp->last_heard).text);
	else
		say(p,
		    "; it has never been heard: check its address, QP number and state, and that UDP port %d is open",
		    XROCE_UDP_PORT);
	say_drops(p);
}

static enum xroce_health check_failure(const struct patient *p)
{
	if (!p->qp->failure[0])
		return XROCE_HEALTHY;
	say(p, "%s", p->qp->failure);
	if (p->qp->req.gave_up)
		say_cause_of_silence(p);
	return XROCE_FAILED;
}

static enum xroce_health check_sends(const struct patient *p)
{
	const struct qp *qp = p->qp;
	const struct requester *req = &qp->req;
	struct gid_text peer = gid_format(&qp->attr.path.flow.dgid);
	bool heard = qp->last_heard && age(p, qp->last_heard) < PATIENCE;

	if (qp->config.service != XROCE_SERVICE_RC || qp->attr.state == XROCE_QPS_ERR ||
	    req->unacked == req->max_psn || age(p, req->progress_at) < PATIENCE)
		return XROCE_HEALTHY;
	if (heard && req->after_rnr) {
		say(p,
		    "the peer, QP %u at %s, has had no receive posted for %s, and has sent %" PRIu64
		    " RNR NAK%s",
		    qp->attr.dest_qpn, peer.text, since(p, req->progress_at).text,
		    PLURAL(qp->counters.rnr_naks_received));
		return XROCE_STUCK;
	}
	say(p, "the peer, QP %u at %s, %s PSN %u has waited %s for its ACK", qp->attr.dest_qpn,
	    peer.text, qp->last_heard > req->progress_at ? "answers, but" : "is silent:",
	    (uint32_t)req->unacked & XROCE_MASK_24, since(p, req->progress_at).text);
	if (qp->attr.timeout)
		say(p, " (%u of %u retries left)", req->retries, qp->attr.retry_cnt);
	else
		say(p, " (and with timeout 0 will wait for ever)");
	say_cause_of_silence(p);
	return XROCE_STUCK;
}

struct unpolled {
	uint32_t count;
	bool partial;
	const struct cq *cq; /* that has the oldest */
	struct cq_entry oldest;
};

/* The client can write to the ring, but what it makes up there is told only to itself and root. */
static void search_cq(const struct patient *p, const struct cq *cq, struct unpolled *found)
{
	uint32_t unpolled = ring_unpolled(&cq->ring), first = cq->ring.index - unpolled;

	for (uint32_t i = 0; i < min(unpolled, MAX_SEARCHED); i++) {
		const struct cq_entry *entry = ring_slot(&cq->ring, (first + i) & cq->ring.mask);

		if (!i && age(p, entry->written_at) < UNPOLLED_PATIENCE)
			return;
		/* Few programs bother to collect what a disconnection flushes. */
		if (entry->wc.qp_num != qp_number(p->qp) || entry->wc.status == IBV_WC_WR_FLUSH_ERR)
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

static enum xroce_health check_completions(const struct patient *p)
{
	struct unpolled found = { 0 };

	if (p->departing)
		return XROCE_HEALTHY;
	search_cq(p, p->vqp->send_cq, &found);
	if (p->vqp->recv_cq != p->vqp->send_cq)
		search_cq(p, p->vqp->recv_cq, &found);
	if (!found.count || age(p, found.oldest.written_at) < UNPOLLED_PATIENCE)
		return XROCE_HEALTHY;
	say(p,
	    "%s%" PRIu64 " completion%s unpolled for %s (%sa %s, wr_id 0x%" PRIx64
	    ", in CQ %u); %s",
	    found.partial ? "at least " : "", PLURAL(found.count),
	    since(p, found.oldest.written_at).text, found.count > 1 ? "the oldest is " : "",
	    found.oldest.wc.opcode & IBV_WC_RECV ? "receive" : "send",
	    (uint64_t)found.oldest.wc.wr_id, found.cq->obj.handle, waiting_style(found.cq));
	return XROCE_STUCK;
}

static enum xroce_health check_receives(const struct patient *p)
{
	const struct verbs_qp *vqp = p->vqp;
	const struct qp *qp = p->qp;

	if (qp->attr.state == XROCE_QPS_ERR || !qp->resp.dry_since ||
	    age(p, qp->resp.dry_since) < PATIENCE ||
	    ring_posted(vqp->srq ? &vqp->srq->ring : &vqp->rq))
		return XROCE_HEALTHY;
	say(p, "no receive posted%s since a message needed one %s ago; ",
	    vqp->srq ? " to its SRQ" : "", since(p, qp->resp.dry_since).text);
	if (qp->config.service != XROCE_SERVICE_RC) {
		say(p, "%" PRIu64 " packet%s discarded", PLURAL(qp->counters.rx_discards));
		return XROCE_DOUBTFUL;
	}
	say(p, "%" PRIu64 " RNR NAK%s sent", PLURAL(qp->counters.rnr_naks_sent));
	return XROCE_STUCK;
}

/* A gap is loss. Packets that have never once begun at rq_psn are a mistake in the set-up. */
static enum xroce_health check_first_psn(const struct patient *p)
{
	const struct responder *resp = &p->qp->resp;

	if (p->qp->attr.state == XROCE_QPS_ERR || !resp->first_stray_at || resp->msn ||
	    resp->dry_since || resp->expected_psn != p->qp->attr.rq_psn ||
	    age(p, resp->first_stray_at) < PATIENCE)
		return XROCE_HEALTHY;
	say(p,
	    "PSN mismatch: the peer sends PSN %u, but rq_psn is %u, and none of its requests has been accepted in %s",
	    resp->stray_psn, resp->expected_psn, since(p, resp->first_stray_at).text);
	return XROCE_STUCK;
}

static enum xroce_health check_path(const struct patient *p)
{
	return !p->departing && p->qp->attr.state != XROCE_QPS_ERR && say_obstacle(p, "")
		       ? XROCE_DOUBTFUL
		       : XROCE_HEALTHY;
}

static enum xroce_health check_remark(const struct patient *p)
{
	const struct qp *qp = p->qp;

	if (!qp->remarked_at ||
	    (qp->last_heard > qp->remarked_at && age(p, qp->remarked_at) >= REMARK_LIFETIME))
		return XROCE_HEALTHY;
	say(p, "%s (%s ago)", qp->remark, since(p, qp->remarked_at).text);
	say_drops(p);
	return qp->attr.state < XROCE_QPS_RTR ? XROCE_STUCK : XROCE_DOUBTFUL;
}

/* XDP shows the daemon only a sample of what it drops, so there may be no remark. */
static enum xroce_health check_drops(const struct patient *p)
{
	if (!count_drops(p) || p->out->qp.stats.rx_packets)
		return XROCE_HEALTHY;
	say(p, "nothing sent to it gets through");
	say_drops(p);
	return XROCE_DOUBTFUL;
}

static enum xroce_health check_readiness(const struct patient *p)
{
	const struct qp *qp = p->qp;
	const struct trace_event *last = &qp->trace.events[(qp->trace.count - 1) % TRACE_HISTORY];

	if (qp->attr.state >= XROCE_QPS_RTR || !qp->trace.count || last->type != TRACE_RX ||
	    p->departing)
		return XROCE_HEALTHY;
	say(p,
	    "it is still in %s, and has discarded %" PRIu64
	    " packet%s, the last %s ago; move it to RTR before the peer sends",
	    qp_state_name(qp->attr.state), PLURAL(qp->counters.rx_discards),
	    since(p, last->time).text);
	return XROCE_DOUBTFUL;
}

static void say_healthy(const struct patient *p)
{
	const struct verbs_qp *vqp = p->vqp;
	const struct qp *qp = p->qp;

	say(p, "nothing is wrong; ");
	if (qp->attr.state == XROCE_QPS_ERR) {
		say(p, "its program moved it to ERR, as rdma_disconnect does");
		return;
	}
	if (qp->attr.state < XROCE_QPS_RTR) {
		say(p, "its program has not connected it yet");
		return;
	}
	say(p, "%" PRIu64 " send%s in progress, %" PRIu64 " receive%s posted, ",
	    PLURAL(qp->req.tail - qp->req.head + ring_posted(&vqp->sq)),
	    PLURAL(ring_posted(vqp->srq ? &vqp->srq->ring : &vqp->rq)));
	if (qp->last_heard)
		say(p, "and a packet last arrived %s ago", since(p, qp->last_heard).text);
	else
		say(p, "and no packet has arrived yet");
	say_drops(p);
}

void diagnose(const struct verbs_qp *qp, bool departing, struct xroce_diagnosis *out)
{
	/* Causes before symptoms: a program that does not poll also stops posting receives. */
	static enum xroce_health (*const checks[])(const struct patient *) = {
		check_failure, check_sends,  check_completions, check_receives,	 check_first_psn,
		check_path,    check_remark, check_drops,	check_readiness,
	};
	struct patient patient = { qp, &qp->qp, context_host(qp->ctx)->now, departing, out };

	for (size_t i = 0; !out->health && i < ARRAY_SIZE(checks); i++)
		out->health = checks[i](&patient);
	if (!out->health && !departing)
		say_healthy(&patient);
}
