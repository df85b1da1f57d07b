// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/impair.h"

/* How long a reordered packet is held, for later ones to overtake it. */
#define REORDER_TIME MSEC
/* The queue before a rate limit, as the time that it takes to drain. */
#define RATE_QUEUE (50 * MSEC)

/* One packet on its way through the faults. */
struct departure {
	struct impairer *impairer;
	struct qp_entry *from;
	const struct path *path;
	const struct packet *pkt;
	uint64_t due;
	struct fault *held_by; /* the last that needs the delay line */
	struct holding why;
	bool duplicate;
};

static bool covers_departure(const struct fault *fault, const struct path *path, uint32_t qpn,
			     const struct packet *pkt)
{
	const struct route *route = path->route;
	const struct flow *flow = &path->flow;
	bool outward = fault_covers(&fault->spec, route->port->index, &flow->dgid, qpn);

	if (fault->spec.kind == XROCE_FAULT_NETWORK || !route->local)
		return outward;
	/* A host that is cut off still reaches itself, unless it is all that there is. */
	if (!fault->spec.qpn && gid_is_zero(&fault->spec.peer) && route->port->ifindex)
		return false;
	return outward ||
	       fault_covers(&fault->spec, route->local->index, &flow->sgid, pkt->dest_qpn);
}

static struct fault_stream *stream_of(struct impairer *impairer, const struct fault *fault)
{
	struct fault_stream *stream = &impairer->streams[fault - impairer->host->faults.slots];

	if (stream->id != fault->id)
		*stream = (struct fault_stream){ fault->id,
						 fault->spec.seed + impairer->seed_offset, 0 };
	return stream;
}

static bool happens(struct fault_stream *stream, uint32_t chance)
{
	return chance && (prng_next(&stream->random) >> 32) * XROCE_CERTAIN >> 32 < chance;
}

static void hit(const struct departure *out, struct fault *fault, enum xroce_fault_effect effect)
{
	fault_hit(out->impairer->host, fault, out->from, effect, out->pkt->psn);
}

/* All threads share the rate. Returns false if its queue is full. */
static bool queue_for_rate(struct fault *fault, struct departure *out)
{
	uint64_t time = DIV_ROUND_UP(packet_wire_len(out->pkt) * SEC * 8, fault->spec.rate);
	uint64_t busy_until = counter_read(&fault->busy_until), done;

	do {
		if (busy_until > out->due + RATE_QUEUE)
			return false;
		done = max(busy_until, out->due) + time;
	} while (!__atomic_compare_exchange_n(&fault->busy_until, &busy_until, done, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	out->due = done;
	return true;
}

static void delay(struct fault *fault, struct fault_stream *stream, struct departure *out)
{
	const struct xroce_fault *spec = &fault->spec;
	uint64_t least = spec->delay - min(spec->jitter, spec->delay);

	out->due += least + prng_next(&stream->random) % (spec->delay + spec->jitter - least + 1);
	/* The heap keeps no order among equal times. */
	stream->last_due = out->due = max(out->due, stream->last_due + 1);
	out->held_by = fault;
	hit(out, fault, XROCE_EFFECT_DELAY);
}

/* Returns false if the packet is dropped. */
static bool apply(struct fault *fault, struct departure *out)
{
	const struct xroce_fault *spec = &fault->spec;
	struct fault_stream *stream = stream_of(out->impairer, fault);

	if (spec->kind != XROCE_FAULT_NETWORK || happens(stream, spec->loss) ||
	    (spec->rate && !queue_for_rate(fault, out))) {
		hit(out, fault, XROCE_EFFECT_DROP);
		return false;
	}
	if (spec->rate || spec->delay || spec->jitter)
		delay(fault, stream, out);
	if (happens(stream, spec->reorder)) {
		out->due += REORDER_TIME;
		out->held_by = fault;
		hit(out, fault, XROCE_EFFECT_REORDER);
	}
	if (happens(stream, spec->corrupt)) {
		out->why.corrupt = true;
		out->held_by = fault;
		hit(out, fault, XROCE_EFFECT_CORRUPT);
	}
	if (happens(stream, spec->duplicate)) {
		out->duplicate = true;
		hit(out, fault, XROCE_EFFECT_DUPLICATE);
	}
	return true;
}

static bool hold(const struct departure *out)
{
	return delay_line_add(&out->impairer->line, out->path, out->pkt, out->due, out->why);
}

bool impair_departure(struct impairer *impairer, struct qp_entry *from, const struct path *path,
		      const struct packet *pkt)
{
	struct departure out = { impairer, from, path, pkt, .due = clock_now() };
	struct faults *faults = &impairer->host->faults;
	struct fault *fault;

	out.why.src_qpn = from ? qp_number(from->qp) : XROCE_QPN_GSI;
	faults_for_each(fault, faults, faults->on_packets)
		if (covers_departure(fault, path, out.why.src_qpn, pkt) && !apply(fault, &out))
			return true;
	out.why.fault_id = out.held_by ? out.held_by->id : 0;
	if (out.held_by && !hold(&out))
		hit(&out, out.held_by, XROCE_EFFECT_DROP);
	if (out.duplicate && !hold(&out))
		counter_inc(&impairer->host->counters.injected_drops);
	return out.held_by;
}

bool impair_held(struct host *host, const struct held_packet *held)
{
	struct fault *fault;

	faults_for_each(fault, &host->faults, host->faults.on_packets) {
		if (fault->spec.kind == XROCE_FAULT_NETWORK ||
		    !covers_departure(fault, &held->path, held->why.src_qpn, &held->packet))
			continue;
		fault_hit(host, fault, NULL, XROCE_EFFECT_DROP, 0);
		return true;
	}
	return false;
}

bool impair_arrival(struct host *host, const struct port *port, struct qp_entry *to,
		    const struct frame *frame)
{
	struct fault *fault;

	faults_for_each(fault, &host->faults, host->faults.on_packets) {
		if (fault->spec.kind == XROCE_FAULT_NETWORK ||
		    !fault_covers(&fault->spec, port->index, &frame->flow.sgid,
				  frame->packet.dest_qpn))
			continue;
		fault_hit(host, fault, to, XROCE_EFFECT_DROP, frame->packet.psn);
		return true;
	}
	return false;
}
