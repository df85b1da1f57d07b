/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Choosing the link for a path's packets. */
#ifndef XROCE_DAEMON_TRANSMIT_H
#define XROCE_DAEMON_TRANSMIT_H

#include "daemon/impair.h"
#include "daemon/outbox.h"
#include "transport/engine.h"

/* Nothing announces that the kernel has room to transmit again. */
#define BLOCKED_RETRY (50 * USEC)

struct datapath;

/* Each worker has one, and the control thread has one for MADs. */
struct sender {
	struct datapath *datapath;
	uint32_t index;	       /* of the worker whose queues it uses */
	uint32_t unsent_ports; /* a bit for each with frames that the kernel has not taken */
	struct impairer impairer;
	struct outbox wire;
	/* For the worker's own QPs. Unless flushed, they are received without being framed. */
	struct outbox looped;
};

extern const struct engine_ops transmit_ops;

/* For one that is all zero. timers are its thread's. A worker's is its index; the MADs' is -1. */
void sender_init(struct sender *sender, struct datapath *datapath, struct timers *timers,
		 int worker);
void sender_destroy(struct sender *sender);

/* Have the kernel send the packets for the wire. Returns false if it left some for later. */
bool transmit_to_wire(struct sender *sender);
/* The same, and the looped packets go to the mailbox. After it, nothing refers to their payload. */
bool transmit_flush(struct sender *sender);

/* Returns false, having sent nothing, if the link has no room. */
bool transmit_mads(struct sender *sender, const struct path *path, const struct packet *packets,
		   uint32_t count);
/* The probe for batches, if one is due. If the socket is full, it leaves with the next packets. */
void transmit_probe(struct sender *sender, const struct path *path);

#endif
