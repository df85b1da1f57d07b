// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/delay_line.h"

#include <stdlib.h>

/* About 70 MB of the longest packets. */
#define HELD_MAX 16384

bool delay_line_add(struct delay_line *line, const struct path *path, const struct packet *pkt,
		    uint64_t due, struct holding why)
{
	struct held_packet *held = line->count < HELD_MAX ? malloc(sizeof(*held) + pkt->len) : NULL;
	const struct route *route = path->route;

	if (!held)
		return false;
	*held = (struct held_packet){
		.why = why,
		.path = { path->flow, &held->route },
		.route = { .port = route->port,
			   .ifindex = route->ifindex,
			   .state = __atomic_load_n(&route->state, __ATOMIC_RELAXED),
			   .local = route->local,
			   .header = route->header },
		.packet = *pkt,
	};
	held->packet.is_spaced = false;
	if (pkt->len)
		held->packet.payload = memcpy(held->payload, pkt->payload, pkt->len);
	timer_arm(&line->heap, &held->due, due);
	line->count++;
	timer_arm_by(line->timers, &line->timer, due);
	return true;
}

struct held_packet *delay_line_peek(const struct delay_line *line)
{
	return line->count ? container_of(line->heap.root, struct held_packet, due) : NULL;
}

void delay_line_remove(struct delay_line *line, struct held_packet *held)
{
	timer_cancel(&line->heap, &held->due);
	line->count--;
}

void delay_line_release(struct delay_line *line, uint32_t fault_id)
{
	struct timers old = line->heap;
	uint64_t now = clock_now();

	line->heap = (struct timers){ NULL };
	while (old.root) {
		struct held_packet *held = container_of(old.root, struct held_packet, due);
		uint64_t due = held->due.deadline;

		timer_cancel(&old, &held->due);
		timer_arm(&line->heap, &held->due, held->why.fault_id == fault_id ? now++ : due);
	}
	timer_arm_by(line->timers, &line->timer, timers_next(&line->heap));
}

void delay_line_clear(struct delay_line *line)
{
	for (struct held_packet *held; (held = delay_line_peek(line)); free(held))
		delay_line_remove(line, held);
	timer_cancel(line->timers, &line->timer);
}
