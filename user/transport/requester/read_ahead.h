/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which of the send queue's buffers to read with one call. */
#ifndef XROCE_TRANSPORT_REQUESTER_READ_AHEAD_H
#define XROCE_TRANSPORT_REQUESTER_READ_AHEAD_H

#include "transport/qp.h"

/* Plan for room packets, which begin with this piece of an SGE of request index. */
void read_ahead(struct qp *qp, uint32_t index, const struct ibv_sge *sge, struct memory_range piece,
		uint32_t room, struct dma_plan *plan);

#endif
