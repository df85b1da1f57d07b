// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/extensions/domains.h"

#include "preload/extensions/library.h"
#include "preload/process.h"

/* Newer than rdma-core 44. It matters only to a device that needs bounce buffers. */
#define ALLOW_CC_UNPROTECTED_ALLOC (1U << 2)
#define PARENT_ATTRS                                                                       \
	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT | \
	 ALLOW_CC_UNPROTECTED_ALLOC)

struct parent_domain {
	struct ibv_pd ibv;
	struct list node;
	const struct ibv_pd *pd;
	const struct ibv_td *td;
};

/* Of all contexts, and under the lock. */
static struct list parents = { &parents, &parents };
/* Read without the lock, so that other programs' ibv_dealloc_pd() need not take it. */
static _Atomic bool has_had_parents;

static struct parent_domain *find_parent(const struct ibv_pd *pd)
{
	struct parent_domain *parent;

	list_for_each(parent, &parents, node)
		if (&parent->ibv == pd)
			return parent;
	return NULL;
}

/* domain is a protection domain or a thread domain. */
static bool has_parent(const void *domain)
{
	struct parent_domain *parent;

	list_for_each(parent, &parents, node)
		if (parent->pd == domain || parent->td == domain)
			return true;
	return false;
}

static const struct ibv_pd *domain_of(const struct queue *queue, enum queue_kind kind)
{
	if (!queue || !queue->object)
		return NULL;
	if (kind == QUEUE_CQ)
		return queue->cq.parent_domain;
	return kind == QUEUE_QP ? queue->ibv_qp->qp_base.pd : queue->ibv_srq->pd;
}

/* Regions, windows and address handles hold only the protection domain. */
static bool has_queues(const struct ibv_pd *pd)
{
	const struct context *context = library_context(pd->context);

	for (int kind = 0; context && kind < QUEUE_KINDS; kind++)
		for (uint32_t handle = 0; handle < context->queues[kind].end; handle++)
			if (domain_of(context_queue(context, kind, handle), kind) == pd)
				return true;
	return false;
}

struct ibv_td *domains_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct ibv_td *td;

	if (attr->comp_mask) {
		errno = EINVAL;
		return NULL;
	}
	td = malloc(sizeof(*td));
	if (td)
		td->context = context;
	return td;
}

int domains_dealloc_td(struct ibv_td *td)
{
	bool busy;

	if (!process_lock())
		return errno = EACCES;
	busy = has_parent(td);
	process_unlock();
	if (busy)
		return errno = EBUSY;
	free(td);
	return 0;
}

struct ibv_pd *domains_alloc_parent(struct ibv_context *context,
				    struct ibv_parent_domain_init_attr *attr)
{
	struct parent_domain *parent;

	if (!attr->pd || attr->pd->context != context ||
	    (attr->td && attr->td->context != context) || attr->comp_mask & ~PARENT_ATTRS) {
		errno = EINVAL;
		return NULL;
	}
	parent = malloc(sizeof(*parent));
	if (!parent)
		return NULL;
	*parent = (struct parent_domain){ .ibv = *attr->pd, .pd = attr->pd, .td = attr->td };
	if (!process_lock()) {
		free(parent);
		errno = EACCES;
		return NULL;
	}
	list_append(&parents, &parent->node);
	has_had_parents = true;
	process_unlock();
	return &parent->ibv;
}

bool domains_dealloc_pd(struct ibv_pd *pd, int *err)
{
	struct parent_domain *parent;
	bool busy;

	if (!has_had_parents)
		return false;
	if (!process_lock()) {
		*err = errno = EACCES;
		return true;
	}
	parent = find_parent(pd);
	busy = has_parent(pd) || (parent && has_queues(pd));
	if (parent && !busy)
		list_remove(&parent->node);
	process_unlock();
	*err = busy ? (errno = EBUSY) : 0;
	if (busy || !parent)
		return busy;
	free(parent);
	return true;
}

int domains_add_cq(struct ibv_pd *parent, struct ibv_cq_ex *cq)
{
	struct queue *queue;

	if (!process_lock())
		return EACCES;
	queue = find_parent(parent) && parent->context == cq->context ? library_cq(cq) : NULL;
	if (queue)
		queue->cq.parent_domain = parent;
	process_unlock();
	return queue ? 0 : EINVAL;
}
