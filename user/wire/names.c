// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Wire values in words. */
#include <infiniband/verbs.h>
#include <stdio.h>

#include "wire/packet.h"

struct opcode_text opcode_format(uint8_t opcode)
{
	static const char *const operations[32] = {
		[XROCE_SEND_FIRST] = "SEND First",
		[XROCE_SEND_MIDDLE] = "SEND Middle",
		[XROCE_SEND_LAST] = "SEND Last",
		[XROCE_SEND_LAST_IMM] = "SEND Last with Immediate",
		[XROCE_SEND_ONLY] = "SEND Only",
		[XROCE_SEND_ONLY_IMM] = "SEND Only with Immediate",
		[XROCE_WRITE_FIRST] = "WRITE First",
		[XROCE_WRITE_MIDDLE] = "WRITE Middle",
		[XROCE_WRITE_LAST] = "WRITE Last",
		[XROCE_WRITE_LAST_IMM] = "WRITE Last with Immediate",
		[XROCE_WRITE_ONLY] = "WRITE Only",
		[XROCE_WRITE_ONLY_IMM] = "WRITE Only with Immediate",
		[XROCE_READ_REQUEST] = "READ Request",
		[XROCE_READ_RESPONSE_FIRST] = "READ Response First",
		[XROCE_READ_RESPONSE_MIDDLE] = "READ Response Middle",
		[XROCE_READ_RESPONSE_LAST] = "READ Response Last",
		[XROCE_READ_RESPONSE_ONLY] = "READ Response Only",
		[XROCE_ACKNOWLEDGE] = "Acknowledge",
		[XROCE_ATOMIC_ACKNOWLEDGE] = "Atomic Acknowledge",
		[XROCE_COMPARE_SWAP] = "CmpSwap",
		[XROCE_FETCH_ADD] = "FetchAdd",
		[XROCE_SEND_LAST_INV] = "SEND Last with Invalidate",
		[XROCE_SEND_ONLY_INV] = "SEND Only with Invalidate",
		[XROCE_FLUSH] = "FLUSH",
		[XROCE_ATOMIC_WRITE] = "ATOMIC WRITE",
	};
	struct opcode_text out = { "CNP" };

	if (!xroce_opcodes[opcode].flags)
		snprintf(out.text, sizeof(out.text), "opcode 0x%02x", opcode);
	else if (opcode != XROCE_CNP)
		snprintf(out.text, sizeof(out.text), "%s %s",
			 service_name(opcode & XROCE_SERVICE_MASK),
			 operations[opcode & ~XROCE_SERVICE_MASK]);
	return out;
}

const char *service_name(enum xroce_service service)
{
	return service == XROCE_SERVICE_RC ? "RC" : service == XROCE_SERVICE_UC ? "UC" : "UD";
}

const char *qp_state_name(enum xroce_qp_state state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return (size_t)state < ARRAY_SIZE(names) ? names[state] : "invalid";
}

const char *drop_reason_name(enum xroce_drop_reason reason)
{
	static const char *const names[XROCE_DROP_REASONS] = {
		[XROCE_DROP_LENGTH] = "length",	  [XROCE_DROP_ICRC] = "icrc",
		[XROCE_DROP_VERSION] = "version", [XROCE_DROP_OPCODE] = "opcode",
		[XROCE_DROP_PAD] = "pad",	  [XROCE_DROP_PKEY] = "pkey",
		[XROCE_DROP_NO_QP] = "no_qp",	  [XROCE_DROP_SOURCE] = "source",
	};

	return (size_t)reason < ARRAY_SIZE(names) ? names[reason] : "unknown";
}

const char *key_fault_text(enum xroce_key_fault fault)
{
	static const char *const text[] = {
		[XROCE_KEY_OK] = "is valid",
		[XROCE_KEY_UNKNOWN] =
			"is unknown: it was never registered here, or has been deregistered",
		[XROCE_KEY_STALE] = "is stale: the region or window now has another key",
		[XROCE_KEY_NOT_BOUND] = "belongs to a window that is not bound",
		[XROCE_KEY_INVALIDATED] = "has been invalidated",
		[XROCE_KEY_INVALIDATED_TWICE] = "has been invalidated twice",
		[XROCE_KEY_WRONG_PD] = "belongs to another protection domain",
		[XROCE_KEY_WRONG_QP] = "belongs to a window bound through another QP",
		[XROCE_KEY_WRONG_TYPE] =
			"is of the wrong kind (region, or window of type 1 or 2) for this",
		[XROCE_KEY_STILL_BOUND] =
			"belongs to a window that is still bound; invalidate it first",
		[XROCE_KEY_NO_ACCESS] = "lacks the access flag for this",
		[XROCE_KEY_OUT_OF_RANGE] = "does not cover that: the access is out of range",
	};

	return text[fault];
}

const char *wr_opcode_name(uint32_t opcode)
{
	static const char *const names[] = {
		[IBV_WR_RDMA_WRITE] = "WRITE",
		[IBV_WR_RDMA_WRITE_WITH_IMM] = "WRITE with immediate",
		[IBV_WR_SEND] = "SEND",
		[IBV_WR_SEND_WITH_IMM] = "SEND with immediate",
		[IBV_WR_RDMA_READ] = "READ",
		[IBV_WR_ATOMIC_CMP_AND_SWP] = "compare-and-swap",
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = "fetch-and-add",
		[IBV_WR_LOCAL_INV] = "LOCAL_INV",
		[IBV_WR_BIND_MW] = "BIND_MW",
		[IBV_WR_SEND_WITH_INV] = "SEND with invalidate",
		[WR_FLUSH] = "FLUSH",
		[IBV_WR_ATOMIC_WRITE] = "atomic WRITE",
	};

	return opcode < ARRAY_SIZE(names) && names[opcode] ? names[opcode]
							   : "request of an unknown kind";
}

const char *wc_status_name(uint32_t status)
{
#define STATUS(name) [IBV_WC_##name] = #name
	static const char *const names[] = {
		STATUS(SUCCESS),	   STATUS(LOC_LEN_ERR),	   STATUS(LOC_QP_OP_ERR),
		STATUS(LOC_PROT_ERR),	   STATUS(WR_FLUSH_ERR),   STATUS(MW_BIND_ERR),
		STATUS(BAD_RESP_ERR),	   STATUS(LOC_ACCESS_ERR), STATUS(REM_INV_REQ_ERR),
		STATUS(REM_ACCESS_ERR),	   STATUS(REM_OP_ERR),	   STATUS(RETRY_EXC_ERR),
		STATUS(RNR_RETRY_EXC_ERR), STATUS(REM_ABORT_ERR),  STATUS(FATAL_ERR),
		STATUS(RESP_TIMEOUT_ERR),  STATUS(GENERAL_ERR),
	};
#undef STATUS

	return status < ARRAY_SIZE(names) ? names[status] : NULL;
}
