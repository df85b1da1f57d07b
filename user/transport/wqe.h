/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Work requests, in the transport's own copy: the consumer cannot change these. */
#ifndef XROCE_TRANSPORT_WQE_H
#define XROCE_TRANSPORT_WQE_H

#include <infiniband/verbs.h>

#include "base/util.h"
#include "wire/packet.h"

#define MAX_MESSAGE_SIZE 0x80000000U
#define ATOMIC_SIZE	 8

struct send_wqe {
	uint64_t wr_id;
	uint32_t opcode;	   /* enum ibv_wr_opcode */
	uint32_t flags;		   /* enum ibv_send_flags */
	uint32_t num_sge;	   /* 0 with IBV_SEND_INLINE */
	uint32_t length;	   /* of inline data or a FLUSH; else the SGEs are summed */
	uint32_t immediate;	   /* in host order; or the key to invalidate */
	enum ibv_wc_status status; /* not a success: it is to complete with this error */
	union {
		struct {
			uint64_t addr, compare_add, swap;
			uint32_t rkey;
			struct feth feth;
		} remote;
		struct {
			uint32_t ah, qpn, qkey;
		} ud;
		struct window_bind {
			uint64_t iova, length;
			uint32_t mr_key, mw_key, new_key, access;
		} bind;
	};

	/* The rest is the transport's. */
	uint64_t psn;		  /* the first, never wrapped */
	uint32_t packets;	  /* PSNs used: none by a local operation */
	uint32_t receives_before; /* earlier requests that use up one of the peer's receives */

	struct ibv_sge sge[]; /* or the inline data */
};

struct recv_wqe {
	uint64_t wr_id;
	uint32_t num_sge;
	bool malformed;
	struct ibv_sge sge[];
};

static inline uint8_t *wqe_inline_data(struct send_wqe *wqe)
{
	return (uint8_t *)wqe->sge;
}

static inline bool wqe_is_atomic(const struct send_wqe *wqe)
{
	return wqe->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       wqe->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool wqe_is_on_one_word(const struct send_wqe *wqe)
{
	return wqe_is_atomic(wqe) || wqe->opcode == IBV_WR_ATOMIC_WRITE;
}

/* An ACK cannot complete these; only their own response can. */
static inline bool wqe_awaits_response(const struct send_wqe *wqe)
{
	return wqe->opcode == IBV_WR_RDMA_READ || wqe_is_on_one_word(wqe) ||
	       wqe->opcode == WR_FLUSH;
}

static inline bool wqe_is_local(const struct send_wqe *wqe)
{
	return wqe->opcode == IBV_WR_LOCAL_INV || wqe->opcode == IBV_WR_BIND_MW;
}

static inline bool wqe_is_write(const struct send_wqe *wqe)
{
	return wqe->opcode == IBV_WR_RDMA_WRITE || wqe->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool wqe_is_send(const struct send_wqe *wqe)
{
	return wqe->opcode == IBV_WR_SEND || wqe->opcode == IBV_WR_SEND_WITH_IMM ||
	       wqe->opcode == IBV_WR_SEND_WITH_INV;
}

static inline bool wqe_uses_receive(const struct send_wqe *wqe)
{
	return wqe_is_send(wqe) || wqe->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline uint64_t sge_list_length(const struct ibv_sge *sge, uint32_t num_sge)
{
	uint64_t length = 0;

	for (uint32_t i = 0; i < num_sge; i++)
		length += sge[i].length;
	return length;
}

bool wr_is_supported(uint32_t opcode, enum xroce_service service);
/* The enum ibv_wc_opcode with which a request completes. */
uint8_t wr_wc_opcode(uint32_t opcode);

#endif
