/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Between the rxe provider's rings and the transport. A client may change an entry while we read
 * it, so each is copied once, and only the copy is checked and used.
 */
#ifndef XROCE_UVERBS_QUEUES_H
#define XROCE_UVERBS_QUEUES_H

#include "transport/qp.h"

extern const struct qp_ops verbs_qp_ops;

#endif
