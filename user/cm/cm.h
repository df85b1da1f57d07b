/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The connection manager: the IB CM protocol, and rdma_cm's IP addresses and ports above it.
 *
 * It does no I/O. It is handed MADs, a clock and timers, and reaches out through struct cm_ops,
 * whose functions must not call back into it. Calls return 0 or the -errno that Linux gives.
 */
#ifndef XROCE_CM_CM_H
#define XROCE_CM_CM_H

#include "base/list.h"
#include "base/timer.h"
#include "cm/mad.h"

#define CM_BUCKETS     4096
#define CM_MAX_BACKLOG 1024
/* Destroyed ids that still have something to repeat; beyond this the oldest is forgotten. */
#define CM_MAX_ORPHANS 16384

/* Linux's values on RoCE. */
#define CM_UDP_QKEY    0x01234567
#define CM_HOP_LIMIT   64
#define CM_ACK_TIMEOUT 17

enum cm_port_space {
	CM_PS_TCP = 0x0106, /* RC connections */
	CM_PS_UDP = 0x0111, /* finding a UD QP, by SIDR */
};

struct cm_addr {
	union xroce_gid ip; /* the wildcards are :: and ::ffff:0.0.0.0 */
	uint16_t port;
	uint32_t scope; /* the interface of a link-local address */
};

/* The way to a peer. Its GIDs are the id's addresses, except that they stand in for loopback. */
struct cm_path {
	uint32_t device;
	int ifindex;
	uint64_t guid;
	union xroce_gid sgid, dgid;
	uint32_t flow_label;
	uint8_t traffic_class, hop_limit;
	uint8_t mtu;	     /* 1 for 256 bytes to 5 for 4096 */
	uint8_t ack_timeout; /* 4.096 us times two to this power */
};

/* What one side offers with cm_connect() or cm_accept(). */
struct cm_param {
	uint32_t qpn, qkey;
	uint32_t vendor_id, vendor_options;
	uint8_t responder_resources, initiator_depth;
	uint8_t flow_control, retry_count, rnr_retry_count, srq;
	const uint8_t *private_data;
	size_t private_len;
};

/* Numbered as in librdmacm. */
enum cm_event_type {
	CM_EVENT_ADDR_RESOLVED,
	CM_EVENT_ADDR_ERROR,
	CM_EVENT_ROUTE_RESOLVED,
	CM_EVENT_CONNECT_REQUEST = 4,
	CM_EVENT_CONNECT_RESPONSE,
	CM_EVENT_UNREACHABLE = 7,
	CM_EVENT_REJECTED,
	CM_EVENT_ESTABLISHED,
	CM_EVENT_DISCONNECTED,
	CM_EVENT_DEVICE_REMOVAL,
	CM_EVENT_MULTICAST_JOIN,
	CM_EVENT_ADDR_CHANGE = 14,
	CM_EVENT_TIMEWAIT_EXIT,
	CM_EVENT_USER = 18,
	CM_EVENT_INTERNAL,
};

struct cm_event {
	enum cm_event_type type;
	int status;	       /* -errno, a REJ's reason or a SIDR_REP's status */
	struct cm_param param; /* the peer's, with the two RDMA READ depths swapped to our view */
};

/* The states from CM_REQ_SENT on have a peer. */
enum cm_state {
	CM_IDLE,
	CM_BOUND,
	CM_LISTEN,
	CM_REQ_SENT, /* or SIDR_REQ */
	CM_REQ_RCVD, /* or SIDR_REQ */
	CM_REP_SENT,
	CM_REP_RCVD,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_DREQ_RCVD,
	CM_TIMEWAIT,
	CM_CLOSED,
};

/* What the handshake has settled for the local QP. */
struct cm_qp {
	uint32_t qpn, remote_qpn;
	uint32_t sq_psn, rq_psn;
	uint8_t responder_resources, initiator_depth;
	uint8_t retry_count, rnr_retry_count;
};

struct cm_id {
	struct cm *cm;
	void *owner;  /* NULL once destroyed */
	uint32_t uid; /* of the user whose connection it is; the owner sets it */
	enum cm_port_space space;
	enum cm_state state;
	struct cm_addr local, remote;
	bool reuse_addr, af_only;
	uint64_t bound_at;
	uint32_t backlog; /* how many more requests may wait unread */

	bool passive;
	struct cm_path path;
	struct cm_qp qp;
	uint32_t local_id, remote_id;
	uint64_t remote_guid, tid;

	struct cm_msg sent; /* the last message, to be repeated */
	uint32_t queued;    /* messages that cm_ops.send has counted here, and that have not left */
	struct timer timer;
	uint64_t interval, give_up_at;
	bool got_mra;

	struct list by_port, by_local_id, by_local_qpn, by_remote_id, by_remote_qpn, orphan;
};

struct cm_ops {
	/* id is NULL for an answer that belongs to none. */
	void (*send)(struct cm *cm, struct cm_id *id, const struct cm_path *path,
		     const struct cm_msg *msg);
	/* For the record: a message has arrived for an id that has an owner. */
	void (*received)(struct cm_id *id, const struct cm_msg *msg);
	/* Returns the new id's owner, or NULL to drop the request, which the peer will repeat. */
	void *(*request)(struct cm_id *listener, struct cm_id *id, const struct cm_event *event);
	void (*event)(struct cm_id *id, const struct cm_event *event);
	uint32_t (*random)(struct cm *cm);
};

struct cm {
	const struct cm_ops *ops;
	struct timers *timers;
	const uint64_t *now;
	uint64_t hash_key;
	uint32_t id_count, orphan_count;
	uint32_t dreq_count; /* ids in CM_DREQ_SENT */
	struct list orphans;
	struct list ports[CM_BUCKETS], local_ids[CM_BUCKETS], local_qpns[CM_BUCKETS];
	struct list remote_ids[CM_BUCKETS], remote_qpns[CM_BUCKETS];
};

void cm_init(struct cm *cm, const struct cm_ops *ops, struct timers *timers, const uint64_t *now);
/* After every id has been destroyed. */
void cm_cleanup(struct cm *cm);

/* Whether this is a new REQ that cm_receive() would reject for want of a listener. */
bool cm_lacks_listener(struct cm *cm, const struct cm_path *path, const uint8_t mad[XROCE_MAD_LEN]);
/* path leads back to the sender. */
void cm_receive(struct cm *cm, const struct cm_path *path, const uint8_t mad[XROCE_MAD_LEN]);

/* A message counted in the queued of an id, which may be gone by now, has left or is lost. */
void cm_dequeued(struct cm *cm, uint32_t local_id);

/* NULL without memory. */
struct cm_id *cm_create_id(struct cm *cm, enum cm_port_space space, void *owner);
/* Tells the peer, if there is one. No event follows. */
void cm_destroy_id(struct cm_id *id);

/* Port 0 picks one. The caller has checked the address, and the right to the port. */
int cm_bind(struct cm_id *id, const struct cm_addr *addr);
/* For an id that is about to be destroyed. */
void cm_release_port(struct cm_id *id);
int cm_listen(struct cm_id *id, uint32_t backlog);
/* One of the listener's requests no longer waits. */
void cm_request_taken(struct cm_id *listener);

/* The id is bound, and the caller has filled in its remote address and its path. */
int cm_connect(struct cm_id *id, const struct cm_param *param);
/* Answer CM_EVENT_CONNECT_REQUEST. */
int cm_accept(struct cm_id *id, const struct cm_param *param);
/* Answer CM_EVENT_CONNECT_RESPONSE, once the QP is ready. */
int cm_establish(struct cm_id *id);
int cm_reject(struct cm_id *id, enum cm_reject_reason reason, const uint8_t *private_data,
	      size_t private_len);
/* Data has arrived, so the RTU need not. */
int cm_notify(struct cm_id *id);
int cm_disconnect(struct cm_id *id);

/*
 * A peer ends a connection when a new one offers the same QP number, whether or not such a QP
 * exists. These say whether a connection has offered qpn: any, or another user's to id's peer.
 */
bool cm_qpn_is_offered(struct cm *cm, uint32_t qpn);
bool cm_qpn_is_another_users(const struct cm_id *id, uint32_t qpn);

bool cm_ip_is_wildcard(const union xroce_gid *ip);
bool cm_ip_is_loopback(const union xroce_gid *ip);

/* Linux's choice, which spreads connections over UDP source ports. */
static inline uint32_t cm_flow_label(const struct cm_id *id)
{
	return (31 * id->local.port + id->remote.port) & 0xfffff;
}

#endif
