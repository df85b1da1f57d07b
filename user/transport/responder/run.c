// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder/run.h"

#include "transport/psn.h"
#include "transport/report.h"

bool run_receive(struct qp *qp, const struct packet *first, uint32_t stride, uint32_t count)
{
	struct responder *resp = &qp->resp;
	struct packet pkt = { .opcode = first->opcode, .len = first->len };
	uint64_t addr;

	if (key_resolve(&qp->config.keys, first->rkey, first->va, (count + UINT64_C(1)) * pkt.len,
			IBV_ACCESS_REMOTE_WRITE, &addr))
		return false;
	dma_repeat(qp_dma(qp), first->payload + stride, pkt.len, stride, count);
	for (uint32_t i = 1; i <= count; i++) {
		pkt.psn = psn_add(first->psn, i);
		qp_trace_packet(qp, XROCE_TRACE_RX, &pkt);
	}
	resp->va += (uint64_t)count * pkt.len;
	resp->expected_psn = psn_add(resp->expected_psn, count);
	resp->msn = psn_add(resp->msn, count);
	return true;
}
