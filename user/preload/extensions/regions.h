/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_rereg_mr() and ibv_advise_mr(), with the results that their manual pages give. */
#ifndef XROCE_PRELOAD_EXTENSIONS_REGIONS_H
#define XROCE_PRELOAD_EXTENSIONS_REGIONS_H

#include <infiniband/verbs.h>

int regions_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		     int access);
int regions_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *sg_list, uint32_t num_sge);

#endif
