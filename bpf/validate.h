/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Check a packet's BTH, first by itself and then against the QP that it names. */
#ifndef XROCE_BPF_VALIDATE_H
#define XROCE_BPF_VALIDATE_H

#include <xroce/opcode.h>

#include "maps.h"
#include "parse.h"

/* This mirrors frame_decode() in user/wire/parse.c. */
static __always_inline int validate_bth(const struct xroce_bth *bth, __u32 wire_len)
{
	const struct xroce_opcode_info *info = &xroce_opcodes[bth->opcode];
	__u32 pad = (bth->flags & XROCE_BTH_PAD_MASK) >> XROCE_BTH_PAD_SHIFT;
	__u32 len = wire_len - XROCE_ICRC_LEN;

	if (bth->flags & XROCE_BTH_TVER_MASK)
		return XROCE_DROP_VERSION;
	if (!info->flags)
		return XROCE_DROP_OPCODE;
	if (len < info->header_len)
		return XROCE_DROP_LENGTH;
	len -= info->header_len;
	if (len > (info->flags & XROCE_HAS_PAYLOAD ? XROCE_MAX_MTU : 0))
		return XROCE_DROP_LENGTH;
	if (len % 4 || pad > len || (pad && !(info->flags & XROCE_IS_LAST)))
		return XROCE_DROP_PAD;
	if ((bpf_ntohs(bth->pkey) ^ XROCE_PKEY_DEFAULT) & XROCE_PKEY_BASE)
		return XROCE_DROP_PKEY;
	return ACCEPT;
}

static __always_inline bool gid_equal(const union xroce_gid *a, const union xroce_gid *b)
{
	return !((a->word[0] ^ b->word[0]) | (a->word[1] ^ b->word[1]) | (a->word[2] ^ b->word[2]) |
		 (a->word[3] ^ b->word[3]));
}

static __always_inline int validate_destination(const struct packet *pkt)
{
	__u8 service = pkt->bth.opcode & XROCE_SERVICE_MASK;
	const struct xroce_qp_filter *qp;

	if (gid_is_multicast(&pkt->dgid) != (pkt->qpn == XROCE_QPN_MULTICAST))
		return XROCE_DROP_NO_QP;
	if (pkt->qpn == XROCE_QPN_MULTICAST)
		return service == XROCE_SERVICE_UD ? ACCEPT : XROCE_DROP_OPCODE;

	qp = bpf_map_lookup_elem(&xroce_qps, &pkt->qpn);
	if (!qp)
		return XROCE_DROP_NO_QP;
	if (service != qp->service && pkt->bth.opcode != XROCE_CNP)
		return XROCE_DROP_OPCODE;
	if (qp->connected && !gid_equal(&qp->peer, &pkt->sgid))
		return XROCE_DROP_SOURCE;
	return ACCEPT;
}

static __always_inline int validate(const struct packet *pkt)
{
	int verdict = validate_bth(&pkt->bth, packet_wire_len(pkt));

	return verdict == ACCEPT ? validate_destination(pkt) : verdict;
}

#endif
