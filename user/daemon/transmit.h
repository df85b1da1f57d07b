/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Packets to the sockets, or within this host to a worker's mailbox. */
#ifndef XROCE_DAEMON_TRANSMIT_H
#define XROCE_DAEMON_TRANSMIT_H

#include "transport/engine.h"

struct daemon;
struct host;

/* Each worker has one, and the control thread has one for MADs. */
struct sender {
	struct daemon *daemon;
	uint32_t index;	       /* of the worker whose sockets it uses */
	uint32_t unsent_ports; /* a bit for each with frames that the kernel has not taken */
	uint64_t loss_state;
};

extern const struct engine_ops transmit_ops;

/* Have the kernel send what was transmitted. Returns false if it left some for later. */
bool transmit_flush(struct sender *sender);

/* For struct host_ops. */
bool transmit_mad(struct host *host, const struct path *path, const struct packet *pkt);
bool transmit_flush_mads(struct host *host);

#endif
