/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * On-demand paging. Registration does not check such a region's pages, so each access must. While a
 * context has one, the copier takes the place of the descriptor, which ignores protections.
 */
#ifndef XROCE_UVERBS_ODP_H
#define XROCE_UVERBS_ODP_H

#include "uverbs/call.h"

uverbs_handler uverbs_open_copier, uverbs_advise_mr;

/* Returns 0 if the context can have on-demand regions, or explains and returns -errno. */
int odp_check(struct context *ctx);
/* With no access to the context's memory under way. */
void odp_add_region(struct context *ctx);
void odp_remove_region(struct context *ctx);

#endif
