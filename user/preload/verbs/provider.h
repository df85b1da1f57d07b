/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Wrappers around the rxe provider's functions, for its bugs and for the doorbell that it does not
 * ring. They use only the public structures of libibverbs. These calls need the lock.
 */
#ifndef XROCE_PRELOAD_VERBS_PROVIDER_H
#define XROCE_PRELOAD_VERBS_PROVIDER_H

#include "preload/verbs/context.h"

/* The object behind a create command's user_handle, or NULL if it is not one of libibverbs's. */
void *provider_object(const struct context *context, uint64_t user_handle, size_t size);

/* Once the provider has finished creating the CQ, and after each resize. Returns 0 or -errno. */
int provider_wrap_cq(struct queue *cq, int fd);

void provider_wrap_qp(const struct queue *qp);

/*
 * For provider_current_entry(). To be done again after a resize, during which the provider keeps
 * other threads from polling. Returns 0 or -errno.
 */
int provider_map_entries(struct queue *cq, int fd);
/* The daemon has marked entries of the CQ as discarded. Returns 0 or -errno. */
int provider_skip_discarded(struct queue *cq, int fd);

/* Without the lock, between start_poll and end_poll. Zero unless the entries are mapped. */
struct cq_entry provider_current_entry(struct ibv_cq_ex *cq);

#endif
