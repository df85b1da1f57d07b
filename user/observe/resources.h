/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Contexts and their objects, for `rdma resource`. */
#ifndef XROCE_OBSERVE_RESOURCES_H
#define XROCE_OBSERVE_RESOURCES_H

#include "core/listing.h"

/* For any kind but rdma_cm ids. */
void resources_list(struct listing *listing);

#endif
