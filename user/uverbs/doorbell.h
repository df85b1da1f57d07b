/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The daemon's side of xroce/doorbell.h. Everything here needs the worker's lock. */
#ifndef XROCE_UVERBS_DOORBELL_H
#define XROCE_UVERBS_DOORBELL_H

#include "uverbs/context.h"

/* A doorbell's eventfd was written. The index may be stale. */
void doorbell_watch(struct worker *worker, uint32_t index);

/* Hand newly posted work to the transport. Both return whether there was any. */
bool doorbells_poll(struct worker *worker);
bool doorbell_poll(struct context *ctx);

/* Tell clients to use the eventfd again. Returns false if one posted meanwhile. */
bool doorbells_try_sleep(struct worker *worker);

#endif
