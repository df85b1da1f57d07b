/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The daemon's side of librdmacm's objects. */
#ifndef XROCE_UCMA_STATE_H
#define XROCE_UCMA_STATE_H

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "cm/cm.h"
#include "net/route.h"
#include "ucma/mad_queue.h"
#include "ucma/ucma.h"

#define EARLY_REQS 16

/* A REQ that found no listener, and is tried once more. Unused while its timer is not armed. */
struct early_req {
	struct timer timer;
	struct host *host;
	struct port *port;
	struct flow flow;
	uint8_t mad[XROCE_MAD_LEN];
};

struct ucma {
	struct host *host;
	struct cm cm;
	struct table ids, joins;
	struct list resolving; /* ids that wait for a neighbour */
	struct mad_queue mads;
	struct early_req early[EARLY_REQS];
	uint64_t stranger_window_end;
	uint32_t stranger_routes;
};

struct ucma_channel {
	struct file file;
	struct ucma *ucma;
	struct list ids, events;
	int client_end, daemon_end; /* of a socket pair, which holds a byte while an event waits */
	bool readable;		    /* that byte has been sent */
};

/* How far the active side has come before it can connect. */
enum ucma_stage {
	UCMA_UNRESOLVED,
	UCMA_RESOLVING,
	UCMA_ADDR_RESOLVED,
	UCMA_ROUTE_RESOLVED,
};

struct ucma_id {
	struct ucma_channel *channel;
	struct list node;
	struct cm_id *cm; /* NULL once its device is gone */
	uint32_t handle;
	uint64_t uid;	/* the library's name for it; a passive id has none until it is accepted */
	bool unclaimed; /* its request has not been read, so the client cannot name it */

	sa_family_t family;
	struct port *port; /* cm->path has the rest */
	struct route *route;
	enum ucma_stage stage;
	struct list resolving;
	struct timer resolve_timer;
	uint64_t resolve_by;
	uint8_t tos, ack_timeout;
	bool has_ack_timeout, address_moved;

	struct list events, joins;
	uint32_t events_unread, events_read;
};

struct ucma_join {
	struct ucma_id *id;
	struct list node;
	uint32_t handle, events_read;
};

struct ucma_event {
	struct list on_channel, on_id;
	struct ucma_id *id;    /* whose count it goes on: for a request, the listener */
	struct ucma_id *child; /* the request's new id */
	struct ucma_join *join;
	struct rdma_ucm_event_resp resp;
};

/* rdma_write_cm_event(), which is newer than some of the kernel headers that we build with. */
#define UCMA_CMD_WRITE_CM_EVENT 24

struct ucma_write_event {
	__u32 id, reserved, event, status;
	__u64 arg;
};

/* A command being served. Whatever the library left out of its body reads as zero. */
struct ucma_call {
	struct ucma_channel *channel;
	struct ucma_id *id;
	union {
		struct rdma_ucm_create_id create;
		struct rdma_ucm_destroy_id destroy;
		struct rdma_ucm_bind_ip bind;
		struct rdma_ucm_resolve_ip resolve;
		struct rdma_ucm_resolve_route route;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_init_qp_attr qp_attr;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_ip_mcast join;
		struct rdma_ucm_migrate_id migrate;
		struct ucma_write_event write_event;
		struct {
			struct rdma_ucm_set_option option;
			union {
				uint8_t byte;
				int flag;
			} value;
		};
	} in;
	union {
		uint32_t number; /* a handle, or a count of events */
		struct rdma_ucm_event_resp event;
		struct rdma_ucm_query_route_resp route;
		struct ib_uverbs_qp_attr qp_attr;
	} out;
};

static inline struct client *ucma_client(const struct ucma_id *id)
{
	return id->channel->file.client;
}

static inline struct ucma *ucma_of(struct cm *cm)
{
	return container_of(cm, struct ucma, cm);
}

#endif
