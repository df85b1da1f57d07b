/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The polling program's half of the policy that daemon/idle_policy.h describes. */
#ifndef XROCE_PRELOAD_VERBS_IDLE_H
#define XROCE_PRELOAD_VERBS_IDLE_H

#include <xroce/doorbell.h>

/* A poll of this CQ has found nothing. May let the worker have the core until it has news. */
void idle_note_empty(struct xroce_doorbell *doorbell, const void *cq);
/* The calling thread has found a completion, and so has something to do. */
void idle_note_completion(void);
/* The calling thread is about to yield of its own accord. */
void idle_note_yield(void);

/* Around the system call with which a post wakes the worker. */
void idle_before_waking(struct xroce_doorbell *doorbell);
void idle_after_waking(void);

#endif
