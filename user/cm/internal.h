/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files of the connection manager share. */
#ifndef XROCE_CM_INTERNAL_H
#define XROCE_CM_INTERNAL_H

#include "cm/cm.h"

/* What we advertise, as Linux does. Timeouts are exponents for cm_time(). */
#define CM_RESPONSE_TIMEOUT 20
#define CM_MAX_RETRIES	    15
#define CM_SERVICE_TIMEOUT  24
#define CM_ACK_DELAY	    15

static inline uint64_t cm_time(unsigned int exponent)
{
	return UINT64_C(4096) << exponent;
}

/* How long a message is repeated: 69 seconds. */
#define CM_PATIENCE ((CM_MAX_RETRIES + 1) * cm_time(CM_RESPONSE_TIMEOUT))
/* How long a destroyed id stays: enough to see a peer like Linux repeat itself twice. */
#define CM_LINGER (10 * SEC)

static inline uint64_t cm_service_id(enum cm_port_space space, uint16_t port)
{
	return (uint64_t)space << 16 | port;
}

/* id.c */
void cm_free_id(struct cm_id *id);
void cm_assign_local_id(struct cm_id *id);
void cm_set_local_qpn(struct cm_id *id, uint32_t qpn);
/* Index an id by what its peer's REQ, SIDR_REQ or REP says. */
void cm_learn_peer(struct cm_id *id, const struct cm_msg *msg);
/* These find only ids whose peer is at the end of path. */
struct cm_id *cm_find_local(struct cm *cm, const struct cm_path *path, uint32_t local_id);
struct cm_id *cm_find_request(struct cm *cm, const struct cm_path *path, enum cm_port_space space,
			      uint32_t remote_id);
struct cm_id *cm_find_remote_qp(struct cm *cm, const struct cm_path *path, uint64_t guid,
				uint32_t qpn);

/* port.c */
/* Or an id that has just been bound and may be about to listen, which has no backlog yet. */
struct cm_id *cm_find_listener(struct cm *cm, enum cm_port_space space, const struct cm_addr *addr);

/* send.c */
struct cm_msg cm_message(const struct cm_id *id, enum cm_kind kind);
/* Send a message that needs no answer, and enter a state that waits for none. */
void cm_send(struct cm_id *id, const struct cm_msg *msg, enum cm_state state);
/* Send a message until it is answered. */
void cm_send_reliably(struct cm_id *id, const struct cm_msg *msg, enum cm_state state);
void cm_resend(struct cm_id *id);
void cm_enter(struct cm_id *id, enum cm_state state);
void cm_expire(struct timer *timer);
void cm_report(struct cm_id *id, enum cm_event_type type, int status);
void cm_deliver(struct cm_id *id, const struct cm_event *event);

/* calls.c */
void cm_send_dreq(struct cm_id *id);
/* Refuse, or abandon, a handshake. */
void cm_send_rej(struct cm_id *id, enum cm_reject_reason reason);

#endif
