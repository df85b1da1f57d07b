/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Spreading arriving payload over the SGEs of a receive, a READ or an atomic request. */
#ifndef XROCE_TRANSPORT_SCATTER_H
#define XROCE_TRANSPORT_SCATTER_H

#include "transport/qp.h"

struct scatter {
	const struct ibv_sge *sge;
	uint32_t num_sge;
	const void *pd;
	struct dma_stream *stream;
};

/* The caller has checked that it fits. On failure *bad_key is the L_Key at fault. */
enum xroce_key_fault scatter_write(struct qp *qp, const struct scatter *to, uint32_t offset,
				   const uint8_t *data, uint32_t len, bool last, uint32_t *bad_key);

static inline enum dma_place place_in_message(const struct key_scope *scope, uint32_t key,
					      bool last)
{
	if (!last)
		return DMA_WITHIN;
	return key_is_relaxed(scope, key) ? DMA_RELAXED_END : DMA_END;
}

#endif
