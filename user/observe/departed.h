/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory of QPs that were in trouble when they were destroyed. */
#ifndef XROCE_OBSERVE_DEPARTED_H
#define XROCE_OBSERVE_DEPARTED_H

#include "observe/observer.h"
#include "uverbs/qp.h"

/* A zeroed record, in place of the oldest. A healthy QP's goes to observer->finished. */
struct departed *departed_add(struct observer *observer, const struct client *owner,
			      enum xroce_health health);
/* The nth oldest that is still kept, or NULL. */
const struct departed *departed_at(const struct observer *observer, uint32_t nth);
/* Exactly one of the two is set. Returns 0, -ENOENT, or -EACCES for another user's. */
int departed_or_live(struct observer *observer, const struct client *asker, uint32_t qpn,
		     const struct verbs_qp **live, const struct departed **departed);

#endif
