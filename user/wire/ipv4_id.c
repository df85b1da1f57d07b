// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "wire/ipv4_id.h"

#include <netinet/ip.h>

#include "wire/icrc.h"

/* xroce numbers each batch from 0. */
#define LOW_IDS BATCH_PACKETS_MAX
/* A sender that counts its packets cannot stay among the low ids for this long. */
#define LOW_RUN_PROVEN UINT8_MAX

enum icrc_check icrc_check_without_id(struct batch *batch, struct ipv4_ids *ids)
{
	uint32_t error = batch_icrc_error(batch), word = batch->ipv4_id;
	size_t after_id = batch->header_len - batch->ip_offset - offsetof(struct iphdr, id) +
			  batch_packet_len(batch) - XROCE_ICRC_LEN;
	bool low, foreseen;
	uint16_t id;

	if (!gid_is_ipv4(&batch->flow.dgid))
		return error ? ICRC_BAD : ICRC_GOOD;
	if (error)
		word ^= icrc_explain(error, after_id);
	if ((word & UINT16_MAX) != IP_DF && batch_is_at_soft_roce_flush(batch))
		word = batch->ipv4_id ^
		       icrc_explain(batch_soft_roce_icrc_error(batch), after_id + XROCE_FLUSH_LEN);
	id = word >> 16;
	low = id < LOW_IDS;
	/* RoCEv2 sets DF. Were it optional, two errors of one bit would pass for other ids. */
	if ((word & UINT16_MAX) != IP_DF || (ids->low_run == LOW_RUN_PROVEN && !low))
		return ICRC_BAD;

	foreseen = !error || !id || id == (uint16_t)(ids->last + 1);
	ids->last = id;
	ids->low_run = low ? min(ids->low_run + 1, LOW_RUN_PROVEN) : 0;
	batch->ipv4_id = word;
	return foreseen ? ICRC_GOOD : ICRC_RECOVERED;
}
