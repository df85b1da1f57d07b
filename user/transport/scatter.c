// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/scatter.h"

enum xroce_key_fault scatter_write(struct qp *qp, const struct scatter *to, uint32_t offset,
				   const uint8_t *data, uint32_t len, bool last, uint32_t *bad_key)
{
	struct key_scope scope = qp->config.keys;

	scope.pd = to->pd;
	for (const struct ibv_sge *sge = to->sge; len && sge < to->sge + to->num_sge; sge++) {
		enum xroce_key_fault fault;
		uint32_t piece;
		uint64_t addr;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		piece = min(len, sge->length - offset);
		fault = key_resolve(&scope, sge->lkey, sge->addr + offset, piece,
				    IBV_ACCESS_LOCAL_WRITE, &addr);
		if (fault) {
			*bad_key = sge->lkey;
			return fault;
		}
		dma_write(qp_dma(qp), to->stream, addr, data, piece,
			  place_in_message(&scope, sge->lkey, last && piece == len));
		data += piece;
		len -= piece;
		offset = 0;
	}
	/* A completion follows. */
	if (last)
		dma_flush(qp_dma(qp));
	return XROCE_KEY_OK;
}
