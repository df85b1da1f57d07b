/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rdma_cm ids, for `rdma resource`. */
#ifndef XROCE_UCMA_LIST_H
#define XROCE_UCMA_LIST_H

#include "core/listing.h"

void ucma_list_ids(struct listing *listing);

#endif
