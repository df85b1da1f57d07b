// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/table.h"

#include <stdlib.h>

void cm_free_id(struct cm_id *id)
{
	struct cm *cm = id->cm;

	timer_cancel(cm->timers, &id->timer);
	cm->orphan_count -= list_linked(&id->orphan);
	cm->dreq_count -= id->state == CM_DREQ_SENT;
	cm->id_count--;
	list_remove(&id->by_port);
	list_remove(&id->by_local_id);
	list_remove(&id->by_local_qpn);
	list_remove(&id->by_remote_id);
	list_remove(&id->by_remote_qpn);
	list_remove(&id->orphan);
	free(id);
}

/* Keyed, because the peer chooses what is hashed. */
static size_t peer_bucket(const struct cm *cm, const struct cm_path *path, uint32_t number)
{
	uint64_t state = cm->hash_key << 32 | number;

	for (size_t i = 0; i < ARRAY_SIZE(path->dgid.word); i++)
		state = prng_next(&state) ^ ntohl(path->dgid.word[i]);
	return prng_next(&state) % CM_BUCKETS;
}

static bool uses_path(const struct cm_id *id, const struct cm_path *path)
{
	return id->path.device == path->device && gid_equal(&id->path.sgid, &path->sgid) &&
	       gid_equal(&id->path.dgid, &path->dgid);
}

static struct cm_id *find_local(struct cm *cm, uint32_t local_id)
{
	struct cm_id *id;

	list_for_each(id, &cm->local_ids[local_id % CM_BUCKETS], by_local_id)
		if (id->local_id == local_id)
			return id;
	return NULL;
}

void cm_dequeued(struct cm *cm, uint32_t local_id)
{
	struct cm_id *id = find_local(cm, local_id);

	if (id && id->queued)
		id->queued--;
}

void cm_assign_local_id(struct cm_id *id)
{
	struct cm *cm = id->cm;

	do
		id->local_id = cm->ops->random(cm);
	while (!id->local_id || find_local(cm, id->local_id));
	list_append(&cm->local_ids[id->local_id % CM_BUCKETS], &id->by_local_id);
}

void cm_set_local_qpn(struct cm_id *id, uint32_t qpn)
{
	id->qp.qpn = qpn;
	if (id->space == CM_PS_TCP)
		list_append(&id->cm->local_qpns[qpn % CM_BUCKETS], &id->by_local_qpn);
}

bool cm_qpn_is_offered(struct cm *cm, uint32_t qpn)
{
	const struct cm_id *id;

	list_for_each(id, &cm->local_qpns[qpn % CM_BUCKETS], by_local_qpn)
		if (id->qp.qpn == qpn)
			return true;
	return false;
}

bool cm_qpn_is_another_users(const struct cm_id *id, uint32_t qpn)
{
	const struct cm_id *other;

	list_for_each(other, &id->cm->local_qpns[qpn % CM_BUCKETS], by_local_qpn)
		if (other->qp.qpn == qpn && other->uid != id->uid &&
		    gid_equal(&other->path.dgid, &id->path.dgid))
			return true;
	return false;
}

void cm_learn_peer(struct cm_id *id, const struct cm_msg *msg)
{
	struct cm *cm = id->cm;

	id->remote_id = msg->local_id;
	id->remote_guid = msg->guid;
	id->qp.remote_qpn = msg->qpn;
	if (id->passive)
		list_append(&cm->remote_ids[peer_bucket(cm, &id->path, id->remote_id)],
			    &id->by_remote_id);
	if (id->space == CM_PS_TCP)
		list_append(&cm->remote_qpns[peer_bucket(cm, &id->path, msg->qpn)],
			    &id->by_remote_qpn);
}

struct cm_id *cm_find_local(struct cm *cm, const struct cm_path *path, uint32_t local_id)
{
	struct cm_id *id = find_local(cm, local_id);

	return id && uses_path(id, path) ? id : NULL;
}

struct cm_id *cm_find_request(struct cm *cm, const struct cm_path *path, enum cm_port_space space,
			      uint32_t remote_id)
{
	struct cm_id *id;

	list_for_each(id, &cm->remote_ids[peer_bucket(cm, path, remote_id)], by_remote_id)
		if (id->remote_id == remote_id && id->space == space && uses_path(id, path))
			return id;
	return NULL;
}

struct cm_id *cm_find_remote_qp(struct cm *cm, const struct cm_path *path, uint64_t guid,
				uint32_t qpn)
{
	struct cm_id *id;

	list_for_each(id, &cm->remote_qpns[peer_bucket(cm, path, qpn)], by_remote_qpn)
		if (id->qp.remote_qpn == qpn && id->remote_guid == guid && uses_path(id, path))
			return id;
	return NULL;
}
