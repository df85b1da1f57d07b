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

/* Without the lock, while a CQ with timestamps is being polled. Zero if its device is closed. */
struct cq_entry provider_current_entry(struct ibv_cq_ex *cq);

#endif
