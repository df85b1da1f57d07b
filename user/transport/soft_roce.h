/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Workarounds for a peer that runs Linux's Soft-RoCE (rxe). The wire does not identify the peer, so
 * most apply to every connection. The tests against Soft-RoCE show the need for each.
 */
#ifndef XROCE_TRANSPORT_SOFT_ROCE_H
#define XROCE_TRANSPORT_SOFT_ROCE_H

#include "transport/psn.h"
#include "transport/wqe.h"
#include "wire/packet.h"

/*
 * After a WRITE, READ or FLUSH of no bytes, Soft-RoCE fails the QP if an earlier READ is
 * retransmitted. Such a request therefore waits until earlier READs and atomics have been answered.
 */
static inline bool soft_roce_needs_read_fence(const struct send_wqe *wqe)
{
	return !wqe->length &&
	       (wqe_is_write(wqe) || wqe->opcode == IBV_WR_RDMA_READ || wqe->opcode == WR_FLUSH);
}

/* The MigReq bit of the peer's latest packet. ConnectX NICs and xroce set it. */
enum peer_migreq {
	PEER_UNHEARD,
	PEER_SETS_MIGREQ,
	PEER_LACKS_MIGREQ,
};

/*
 * Soft-RoCE drops a FLUSH whose ICRC is right: see xroce_is_soft_roce_flush(). So a peer that may
 * be Soft-RoCE gets a copy without MigReq too, and takes whichever of the two it can.
 */
static inline bool soft_roce_needs_copy(const struct packet *request, enum peer_migreq peer,
					bool is_probe)
{
	return request->opcode == XROCE_FLUSH &&
	       (peer == PEER_LACKS_MIGREQ || (peer == PEER_UNHEARD && is_probe));
}

/*
 * Whether a request that reaches a QP in ERR draws its fatal NAK again. Soft-RoCE's retries need
 * not run out, so it can wait for ever if that NAK is lost. Packets after the refused one were
 * already in flight, and do not show that the peer has gone back.
 */
static inline bool soft_roce_needs_nak_again(const struct packet *request, uint32_t refused_psn)
{
	return request->psn == refused_psn ||
	       (request->ack_req && psn_before(request->psn, refused_psn));
}

#endif
