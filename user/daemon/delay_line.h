/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Copies of the packets that injected faults hold back, in the order in which they are due. */
#ifndef XROCE_DAEMON_DELAY_LINE_H
#define XROCE_DAEMON_DELAY_LINE_H

#include "net/route.h"
#include "transport/engine.h"

struct holding {
	uint32_t fault_id, src_qpn;
	bool corrupt;
};

struct held_packet {
	struct timer due; /* only for its place in the heap; it never fires */
	struct holding why;
	struct path path;
	struct route route; /* a copy, as only the control thread can hold a reference */
	struct packet packet;
	uint8_t payload[];
};

struct delay_line {
	struct timers heap;
	uint32_t count;
	struct timers *timers; /* the sending thread's */
	struct timer timer;    /* fires when a packet is due */
};

/* Returns false if there is no room. */
bool delay_line_add(struct delay_line *line, const struct path *path, const struct packet *pkt,
		    uint64_t due, struct holding why);
/* Make the packets that a fault holds due now, in their order. */
void delay_line_release(struct delay_line *line, uint32_t fault_id);
/* The one that is due first, or NULL. */
struct held_packet *delay_line_peek(const struct delay_line *line);
/* The caller frees it. */
void delay_line_remove(struct delay_line *line, struct held_packet *held);
void delay_line_clear(struct delay_line *line);

#endif
