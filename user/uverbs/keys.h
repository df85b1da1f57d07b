/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains, memory regions and memory windows. */
#ifndef XROCE_UVERBS_KEYS_H
#define XROCE_UVERBS_KEYS_H

#include "uverbs/backing.h"
#include "uverbs/object.h"

struct pd {
	struct object obj;
};

/* A region or a window. */
struct verbs_key {
	struct object obj;
	struct pd *pd;
	struct key key;
	uint64_t hca_va;	 /* a region's iova, unless it is zero-based */
	struct backing *backing; /* of a persistent region */
};

uverbs_handler uverbs_alloc_pd, uverbs_dealloc_pd, uverbs_reg_mr, uverbs_rereg_mr, uverbs_query_mr,
	uverbs_dereg_mr, uverbs_alloc_mw, uverbs_dealloc_mw;

/* For objects that nothing refers to any more. */
void window_destroy(struct context *ctx, struct object *obj);
void region_destroy(struct context *ctx, struct object *obj);
void pd_destroy(struct context *ctx, struct object *obj);

#endif
