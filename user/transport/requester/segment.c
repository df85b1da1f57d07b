// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/segment.h"

#include <inttypes.h>

#include "transport/requester/read_ahead.h"
#include "transport/requester/sendq.h"
#include "transport/turn.h"

/* The six opcodes of SEND and of WRITE follow the same pattern from their First. */
static uint8_t data_opcode(const struct send_wqe *wqe, bool first, bool last)
{
	uint8_t base = wqe_is_write(wqe) ? XROCE_WRITE_FIRST : XROCE_SEND_FIRST;
	bool immediate =
		wqe->opcode == IBV_WR_SEND_WITH_IMM || wqe->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	if (!last)
		return base + (first ? XROCE_SEND_FIRST : XROCE_SEND_MIDDLE);
	if (wqe->opcode == IBV_WR_SEND_WITH_INV)
		return first ? XROCE_SEND_ONLY_INV : XROCE_SEND_LAST_INV;
	return base + (first ? XROCE_SEND_ONLY : XROCE_SEND_LAST) + immediate;
}

static const uint8_t *read_sge(struct qp *qp, uint32_t index, const struct ibv_sge *sge,
			       uint32_t offset, uint32_t len, uint32_t room)
{
	uint64_t iova = sge->addr + offset, addr = 0;
	enum xroce_key_fault fault = key_resolve(&qp->config.keys, sge->lkey, iova, len, 0, &addr);
	struct dma_plan plan; /* too large to zero */
	const uint8_t *data;

	if (fault) {
		wqe_fail(qp, sq_at(qp, index), IBV_WC_LOC_PROT_ERR, "L_Key 0x%08x %s", sge->lkey,
			 key_fault_text(fault));
		return NULL;
	}
	data = dma_take(qp_dma(qp), addr, len);
	if (data)
		return data;
	plan.count = 0;
	if (room > 1)
		read_ahead(qp, index, sge, (struct memory_range){ iova, len }, room, &plan);
	data = burst_read(qp, addr, len, &plan);
	if (!data)
		wqe_fail(qp, sq_at(qp, index), IBV_WC_LOC_PROT_ERR,
			 "the memory at 0x%" PRIx64 " is registered, but unmapped or protected",
			 addr);
	return data;
}

/* len is not 0, and the request's SGEs hold offset + len bytes. */
static const uint8_t *gather(struct qp *qp, uint32_t index, uint32_t offset, uint32_t len,
			     uint32_t room)
{
	const struct ibv_sge *sge = sq_at(qp, index)->sge;
	uint8_t *joined = NULL;

	for (uint32_t done = 0; done < len; sge++) {
		const uint8_t *data;
		uint32_t piece;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		piece = min(len - done, sge->length - offset);
		if (piece < len && !joined) {
			/* For the pieces too, so that reading them cannot recycle the whole. */
			burst_make_room(qp, 2 * len);
			joined = dma_reserve(qp_dma(qp), len);
		}
		data = read_sge(qp, index, sge, offset, piece, room);
		if (!data || !joined)
			return data;
		memcpy(joined + done, data, piece);
		done += piece;
		offset = 0;
	}
	return joined;
}

static uint32_t build_data(struct qp *qp, uint32_t index, uint32_t nth, uint32_t room,
			   struct packet *pkt)
{
	struct send_wqe *wqe = sq_at(qp, index);
	bool last = nth == wqe->packets - 1;
	uint32_t offset = nth * qp->attr.mtu;

	pkt->opcode = qp->config.service | data_opcode(wqe, !nth, last);
	pkt->solicited = last && wqe->flags & IBV_SEND_SOLICITED && wqe_uses_receive(wqe);
	pkt->immediate = wqe->immediate;
	pkt->len = last ? wqe->length - offset : qp->attr.mtu;
	if (wqe->flags & IBV_SEND_INLINE || !pkt->len)
		pkt->payload = burst_copy(qp, wqe_inline_data(wqe) + offset, pkt->len);
	else
		pkt->payload = gather(qp, index, offset, pkt->len, room);
	return pkt->payload != NULL;
}

/*
 * The requests for a large READ end at fixed offsets. A responder remembers each by its PSNs, so
 * one that is sent again must not reach past the end of the original.
 */
static uint32_t build_read(const struct qp *qp, const struct send_wqe *wqe, uint32_t nth,
			   struct packet *pkt)
{
	uint32_t most = qp->req.read_packets;
	uint32_t packets = min(most - nth % most, wqe->packets - nth);
	uint32_t offset = nth * qp->attr.mtu;

	pkt->opcode = XROCE_READ_REQUEST;
	pkt->va += offset;
	pkt->dma_len = min(packets * qp->attr.mtu, wqe->length - offset);
	return packets;
}

uint32_t segment_build(struct qp *qp, uint32_t index, uint64_t psn, uint32_t room,
		       struct packet *pkt)
{
	struct send_wqe *wqe = sq_at(qp, index);

	*pkt = (struct packet){
		.dest_qpn = qp->attr.dest_qpn,
		.psn = psn & XROCE_MASK_24,
		.va = wqe->remote.addr,
		.rkey = wqe->remote.rkey,
		.dma_len = wqe->length,
	};
	switch (wqe->opcode) {
	case IBV_WR_RDMA_READ:
		return build_read(qp, wqe, psn - wqe->psn, pkt);
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		pkt->opcode = XROCE_COMPARE_SWAP;
		pkt->compare = wqe->remote.compare_add;
		pkt->swap_add = wqe->remote.swap;
		return 1;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		pkt->opcode = XROCE_FETCH_ADD;
		pkt->swap_add = wqe->remote.compare_add;
		return 1;
	case IBV_WR_ATOMIC_WRITE:
		pkt->opcode = XROCE_ATOMIC_WRITE;
		pkt->len = ATOMIC_SIZE;
		pkt->payload = burst_copy(qp, wqe_inline_data(wqe), ATOMIC_SIZE);
		return 1;
	case WR_FLUSH:
		pkt->opcode = XROCE_FLUSH;
		pkt->feth = wqe->remote.feth;
		return 1;
	default:
		return build_data(qp, index, psn - wqe->psn, room, pkt);
	}
}
