/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Parent and thread domains. A parent domain has the handle of its protection domain, so the
 * provider and the daemon take the two for one. Its allocators are never called, because the only
 * buffers are the rings, which the daemon allocates. A thread domain removes no lock.
 */
#ifndef XROCE_PRELOAD_EXTENSIONS_DOMAINS_H
#define XROCE_PRELOAD_EXTENSIONS_DOMAINS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

struct ibv_td *domains_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int domains_dealloc_td(struct ibv_td *td);

struct ibv_pd *domains_alloc_parent(struct ibv_context *context,
				    struct ibv_parent_domain_init_attr *attr);
/* If pd is a parent domain or belongs to one, set err to 0 or an errno and return true. */
bool domains_dealloc_pd(struct ibv_pd *pd, int *err);

/* Returns 0 or an errno. */
int domains_add_cq(struct ibv_pd *parent, struct ibv_cq_ex *cq);

#endif
