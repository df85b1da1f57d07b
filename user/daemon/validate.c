// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/validate.h"

#include "base/log.h"
#include "net/gids.h"
#include "net/route.h"
#include "observe/capture_frame.h"
#include "observe/rejects.h"
#include "observe/totals.h"

#define EXPLAIN_GAP (100 * MSEC)

static void report(struct arrival *in, enum xroce_drop_reason reason, const uint8_t *frame,
		   uint32_t len)
{
	struct worker *worker = &in->poller->worker;
	uint64_t *next_explanation = &in->poller->next_explanation[reason];
	uint32_t kept = min(len, (uint32_t)XROCE_MAX_FRAME);

	capture_drop(worker->host->observer, in->port, reason, frame, kept, len);
	if (worker->engine.now < *next_explanation)
		return;
	*next_explanation = worker->engine.now + EXPLAIN_GAP;
	rejects_explain(worker, in->port, reason, frame, kept);
}

static void report_packet(struct arrival *in, enum xroce_drop_reason reason)
{
	uint8_t frame[XROCE_MAX_FRAME];

	report(in, reason, frame, arrival_frame(in, frame));
}

void validate_refuse_frame(struct arrival *in, const uint8_t *frame, uint32_t len)
{
	counter_inc(&in->port->drops[XROCE_DROP_LENGTH]);
	report(in, XROCE_DROP_LENGTH, frame, len);
}

bool validate_is_left_to_daemon(const struct arrival *in)
{
	uint32_t xdp_max = in->poller->datapath->options->icrc_xdp_max;

	return xdp_max && batch_frame_len(in->batch) > xdp_max;
}

/* For frames above --icrc-xdp-max. XDP has counted them as received, so take a bad one back. */
static bool long_frame_holds(struct arrival *in)
{
	struct datapath *datapath = in->poller->datapath;
	struct xroce_qp_stats correction;

	if (!validate_is_left_to_daemon(in) || !batch_icrc_error(in->batch))
		return true;
	correction = (struct xroce_qp_stats){
		.qpn = in->frame.packet.dest_qpn,
		.rx_packets = -1,
		.rx_bytes = -(uint64_t)packet_wire_len(&in->frame.packet),
		.icrc_errors = 1,
	};
	filter_tally(&in->port->filter, &correction);
	totals_invalidate(datapath->host->observer);
	report_packet(in, XROCE_DROP_ICRC);
	return false;
}

/* This mirrors validate_destination() in bpf/validate.h. */
static int check_destination(const struct frame *frame, const struct qp *qp)
{
	uint8_t opcode = frame->packet.opcode, service = opcode & XROCE_SERVICE_MASK;
	uint32_t qpn = frame->packet.dest_qpn;

	if (gid_is_multicast(&frame->flow.dgid) != (qpn == XROCE_QPN_MULTICAST))
		return XROCE_DROP_NO_QP;
	if (qpn == XROCE_QPN_MULTICAST || qpn == XROCE_QPN_GSI)
		return service == XROCE_SERVICE_UD ? FRAME_OK : XROCE_DROP_OPCODE;
	if (!qp)
		return XROCE_DROP_NO_QP;
	if (service != qp->config.service && opcode != XROCE_CNP)
		return XROCE_DROP_OPCODE;
	if (qp->attr.path.route && !gid_equal(&qp->attr.path.flow.dgid, &frame->flow.sgid))
		return XROCE_DROP_SOURCE;
	return FRAME_OK;
}

static int judge(struct arrival *in, struct qp_entry *entry)
{
	const struct qp *qp = entry ? entry->qp : NULL;
	int verdict = in->verdict == FRAME_OK ? check_destination(&in->frame, qp) : in->verdict;
	/* Only a connected QP's packets are known to have one sender. */
	struct ipv4_ids anyone = { 0 };
	bool from_peer = verdict == FRAME_OK && qp && qp->attr.path.route;
	enum icrc_check icrc;

	if (batch_packet_len(in->batch) < XROCE_MIN_PACKET)
		return XROCE_DROP_LENGTH;
	icrc = icrc_check_without_id(in->batch, from_peer ? &entry->ids : &anyone);
	if (icrc == ICRC_RECOVERED)
		counter_inc(&in->poller->worker.host->counters.ids_recovered);
	/* A bad ICRC outranks other faults, which are then most likely its symptoms. */
	return icrc == ICRC_BAD ? XROCE_DROP_ICRC : verdict;
}

static void count_error(struct xroce_qp_stats *stats, enum xroce_drop_reason reason)
{
	if (reason == XROCE_DROP_ICRC)
		stats->icrc_errors++;
	else if (reason == XROCE_DROP_PKEY)
		stats->pkey_errors++;
	else if (reason == XROCE_DROP_SOURCE)
		stats->source_errors++;
	else if (reason != XROCE_DROP_NO_QP)
		stats->bth_errors++;
}

static bool is_sound(struct arrival *in, struct qp_entry *entry)
{
	int verdict;

	if (!(in->flags & LINK_UNCHECKED))
		return in->verdict == FRAME_OK &&
		       (in->flags & (LINK_LOCAL | LINK_FORWARDED) || long_frame_holds(in));
	verdict = judge(in, entry);
	in->flags &= ~LINK_UNCHECKED;
	if (verdict == FRAME_OK)
		return true;
	counter_inc(&in->port->drops[verdict]);
	if (entry)
		count_error(&entry->untallied, verdict);
	report_packet(in, verdict);
	return false;
}

/* XDP claims an address on every VLAN, and so does a UDP socket that is bound to one. */
static bool is_on_its_vlan(const struct arrival *in, const struct qp_entry *entry)
{
	const struct flow *flow = &in->frame.flow;
	const struct route *route = entry ? entry->qp->attr.path.route : NULL;

	if ((!flow->vlan_id && !in->port->sees_tags) || in->flags & LINK_LOCAL ||
	    gid_is_multicast(&flow->dgid))
		return true;
	if (route ? route->vlan_id == flow->vlan_id : port_receiving_gid(in->port, flow) >= 0)
		return true;
	counter_inc(&in->port->strays);
	log_limited("%s: dropped a frame from %s for QP %u at %s, which is not on VLAN %u",
		    in->port->name, gid_format(&flow->sgid).text, in->frame.packet.dest_qpn,
		    gid_format(&flow->dgid).text, flow->vlan_id);
	return false;
}

bool validate(struct arrival *in, struct qp_entry *entry)
{
	return is_sound(in, entry) && is_on_its_vlan(in, entry);
}
