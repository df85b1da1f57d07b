/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creating and destroying queue pairs. */
#ifndef XROCE_UVERBS_QP_H
#define XROCE_UVERBS_QP_H

#include "core/qp_table.h"
#include "uverbs/cq.h"
#include "uverbs/srq.h"

struct verbs_qp {
	struct object obj;
	struct context *ctx;
	struct pd *pd;
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	struct ring sq, rq;
	struct ib_uverbs_qp_dest dest; /* as it was given, for QUERY_QP */
	struct list attachments;       /* to multicast groups */

	struct qp_entry entry;
	struct qp qp;
};

/* NULL for NULL. */
static inline struct verbs_qp *verbs_qp_of(const struct qp_entry *entry)
{
	return entry ? container_of(entry, struct verbs_qp, entry) : NULL;
}

uverbs_handler uverbs_create_qp, uverbs_ex_create_qp, uverbs_destroy_qp;

/* For one that nothing refers to any more. */
void verbs_qp_destroy(struct context *ctx, struct object *obj);

#endif
