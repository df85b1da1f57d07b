// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Creating and destroying ids. */
#include <stdlib.h>

#include "cm/send.h"
#include "cm/table.h"

void cm_init(struct cm *cm, const struct cm_ops *ops, struct timers *timers, const uint64_t *now)
{
	cm->ops = ops;
	cm->timers = timers;
	cm->now = now;
	cm->hash_key = ops->random(cm);
	cm->id_count = cm->orphan_count = cm->dreq_count = 0;
	list_init(&cm->orphans);
	for (size_t i = 0; i < CM_BUCKETS; i++) {
		list_init(&cm->ports[i]);
		list_init(&cm->local_ids[i]);
		list_init(&cm->local_qpns[i]);
		list_init(&cm->remote_ids[i]);
		list_init(&cm->remote_qpns[i]);
	}
}

void cm_cleanup(struct cm *cm)
{
	struct cm_id *id;

	list_for_each_safe(id, &cm->orphans, orphan)
		cm_free_id(id);
}

struct cm_id *cm_create_id(struct cm *cm, enum cm_port_space space, void *owner)
{
	struct cm_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->cm = cm;
	id->owner = owner;
	id->space = space;
	timer_init(&id->timer, cm_expire);
	list_init(&id->by_port);
	list_init(&id->by_local_id);
	list_init(&id->by_local_qpn);
	list_init(&id->by_remote_id);
	list_init(&id->by_remote_qpn);
	list_init(&id->orphan);
	cm->id_count++;
	return id;
}

static void notify_peer(struct cm_id *id)
{
	switch (id->state) {
	case CM_REQ_SENT:
		cm_send_rej(id, CM_REJ_TIMEOUT);
		break;
	case CM_REQ_RCVD:
	case CM_REP_SENT:
	case CM_REP_RCVD:
		cm_send_rej(id, CM_REJ_CONSUMER);
		break;
	case CM_ESTABLISHED:
	case CM_DREQ_RCVD:
		cm_disconnect(id);
		break;
	default:
		break;
	}
}

/* An orphan finishes its DREQ, and then keeps a late or repeated message from looking new. */
void cm_destroy_id(struct cm_id *id)
{
	struct cm *cm = id->cm;

	if (id->state < CM_REQ_SENT) {
		cm_free_id(id);
		return;
	}
	notify_peer(id);
	id->owner = NULL;
	cm_release_port(id);
	if (cm->orphan_count == CM_MAX_ORPHANS)
		cm_free_id(list_first(&cm->orphans, struct cm_id, orphan));
	list_append(&cm->orphans, &id->orphan);
	cm->orphan_count++;
	if (id->state != CM_DREQ_SENT)
		cm_enter(id, CM_CLOSED);
}
