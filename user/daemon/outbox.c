// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/outbox.h"

#include "daemon/batching.h"

static bool continues(const struct link_burst *last, const struct link_burst *burst)
{
	return last->header == burst->header && last->port == burst->port &&
	       last->packets->dest_qpn == burst->packets->dest_qpn &&
	       !memcmp(&last->flow, &burst->flow, sizeof(last->flow));
}

void outbox_add(struct outbox *box, struct destination to, const struct link_burst *burst)
{
	struct packet *packets = box->packets + box->packet_count;

	memcpy(packets, burst->packets, burst->count * sizeof(*packets));
	box->packet_count += burst->count;
	if (box->first < box->count && continues(&box->bursts[box->count - 1], burst)) {
		box->bursts[box->count - 1].count += burst->count;
		return;
	}
	box->to[box->count] = to;
	box->bursts[box->count] = *burst;
	box->bursts[box->count++].packets = packets;
}

static void empty(struct outbox *box)
{
	box->first = box->count = box->packet_count = 0;
}

void outbox_transmit(struct outbox *box, uint64_t now)
{
	for (uint32_t first = box->first, end; first < box->count; first = end) {
		struct link_queue *queue = box->to[first].queue;
		uint32_t dropped;

		for (end = first; end < box->count && box->to[end].queue == queue; end++) {
			struct link_burst *burst = &box->bursts[end];

			burst->may_batch &= burst->count > 1;
			if (burst->may_batch)
				batching_prepare(box->to[end].route, queue, burst, now);
		}
		dropped = queue->ops->transmit(queue, box->bursts + first, end - first);
		if (dropped)
			__atomic_fetch_add(&box->to[first].route->port->tx_drops, dropped,
					   __ATOMIC_RELAXED);
	}
	empty(box);
}

void outbox_take(struct outbox *box)
{
	struct link_burst *burst = &box->bursts[box->first];

	burst->packets++;
	if (!--burst->count && ++box->first == box->count)
		empty(box);
}
