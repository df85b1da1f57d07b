/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Address vectors and address handles. */
#ifndef XROCE_UVERBS_AH_H
#define XROCE_UVERBS_AH_H

#include "uverbs/keys.h"

struct ah {
	struct object obj;
	struct pd *pd;
	struct path path;
};

uverbs_handler uverbs_create_ah, uverbs_destroy_ah;
/* Fill in the call's path, which can mean asking the kernel. */
void uverbs_resolve_ah(struct call *call);

/* For one that nothing refers to any more. */
void ah_destroy(struct context *ctx, struct object *obj);

/*
 * Turn an address vector into a path that holds a ready route. Fails with -EINPROGRESS while the
 * neighbour is being resolved, and otherwise with the cause in why.
 */
int path_resolve(struct port *port, const struct ib_uverbs_ah_attr *attr, struct path *path,
		 char why[QP_TEXT_LEN]);

#endif
