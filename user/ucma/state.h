/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the ucma*.c files share. */
#ifndef XROCE_UCMA_STATE_H
#define XROCE_UCMA_STATE_H

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "cm/cm.h"
#include "net/route.h"
#include "ucma/mad_queue.h"
#include "ucma/ucma.h"

struct ucma {
	struct host *host;
	struct cm cm;
	struct table ids, joins;
	struct list resolving; /* ids that wait for a neighbour */
	struct mad_queue mads;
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

/* ucma_id.c */
struct ucma_channel *ucma_find_channel(const struct client *client, uint32_t file);
struct ucma_id *ucma_find_id(const struct ucma_channel *channel, uint32_t handle);
/* The caller sets cm. NULL without memory or quota. */
struct ucma_id *ucma_new_id(struct ucma_channel *channel);
void ucma_free_id(struct ucma_id *id);
/* Give up the port, the connection and the route, and keep only the handle and its events. */
void ucma_retire_id(struct ucma_id *id);
int ucma_create_id(struct ucma_call *call);
int ucma_destroy_id(struct ucma_call *call);
int ucma_migrate_id(struct ucma_call *call);
int ucma_set_option(struct ucma_call *call);

/* ucma_event.c */
/* Returns the event for the caller to complete, or NULL without memory. */
struct ucma_event *ucma_queue_event(struct ucma_id *id, enum cm_event_type type, int status);
/* For commands whose only effect may be an event: has the client left too many unread? */
bool ucma_events_pile_up(const struct ucma_id *id);
/* Take back an id's unread events: all of them, or those of one join. */
void ucma_withdraw_events(struct ucma_id *id, const struct ucma_join *join);
void ucma_move_id(struct ucma_id *id, struct ucma_channel *to);
int ucma_get_event(struct ucma_call *call);
int ucma_write_event(struct ucma_call *call);

/* ucma_addr.c */
int ucma_parse_addr(struct cm_addr *addr, const struct sockaddr_in6 *sa);
/* The way from a port's GID to dgid, with the default attributes. */
struct cm_path ucma_path(const struct port *port, int gid_index, const union xroce_gid *dgid);
void ucma_resolve_expire(struct timer *timer);
void ucma_resolve_continue(struct ucma_id *id);
void ucma_resolve_stop(struct ucma_id *id);
int ucma_bind(struct ucma_call *call);
int ucma_listen(struct ucma_call *call);
int ucma_resolve_addr(struct ucma_call *call);
int ucma_resolve_route(struct ucma_call *call);

/* ucma_query.c */
int ucma_fill_ah(struct ib_uverbs_ah_attr *ah, const struct port *port, const struct cm_path *path);
int ucma_query_route(struct ucma_call *call);
int ucma_init_qp_attr(struct ucma_call *call);

/* ucma_conn.c */
void *ucma_on_request(struct cm_id *listener, struct cm_id *cm_id, const struct cm_event *event);
void ucma_on_event(struct cm_id *cm_id, const struct cm_event *event);
int ucma_connect(struct ucma_call *call);
int ucma_accept(struct ucma_call *call);
int ucma_reject(struct ucma_call *call);
int ucma_disconnect(struct ucma_call *call);
int ucma_notify(struct ucma_call *call);

/* ucma_mad.c */
void ucma_on_send(struct cm *cm, struct cm_id *cm_id, const struct cm_path *path,
		  const struct cm_msg *msg);
void ucma_on_received(struct cm_id *cm_id, const struct cm_msg *msg);
void ucma_trace_received(struct ucma_id *id, uint32_t qpn, enum cm_kind kind, uint32_t detail);

/* ucma_mcast.c */
void ucma_free_join(struct ucma_join *join);
int ucma_join(struct ucma_call *call);
int ucma_leave(struct ucma_call *call);

#endif
