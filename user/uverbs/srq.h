/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared receive queues. */
#ifndef XROCE_UVERBS_SRQ_H
#define XROCE_UVERBS_SRQ_H

#include "uverbs/keys.h"
#include "uverbs/ring.h"

struct srq {
	struct object obj;
	struct pd *pd;
	struct ring ring;
	uint32_t max_sge, limit;
};

uverbs_handler uverbs_create_srq, uverbs_modify_srq, uverbs_query_srq, uverbs_destroy_srq;

/* For one that nothing refers to any more. */
void srq_destroy(struct context *ctx, struct object *obj);

static inline size_t recv_entry_size(uint32_t max_sge)
{
	return sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);
}

#endif
