// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/wqe.h"

#define ON_RC (1 << 0)
#define ON_UC (1 << 1)
#define ON_UD (1 << 2)
/* Newer than some of the headers that we build with. */
#define WC_FLUSH	8
#define WC_ATOMIC_WRITE 9

struct wr_info {
	uint8_t wc_opcode;
	uint8_t services;
};

static const struct wr_info *wr_info(uint32_t opcode)
{
	static const struct wr_info unknown = { IBV_WC_SEND, 0 };
	static const struct wr_info known[] = {
		[IBV_WR_RDMA_WRITE] = { IBV_WC_RDMA_WRITE, ON_RC | ON_UC },
		[IBV_WR_RDMA_WRITE_WITH_IMM] = { IBV_WC_RDMA_WRITE, ON_RC | ON_UC },
		[IBV_WR_SEND] = { IBV_WC_SEND, ON_RC | ON_UC | ON_UD },
		[IBV_WR_SEND_WITH_IMM] = { IBV_WC_SEND, ON_RC | ON_UC | ON_UD },
		[IBV_WR_RDMA_READ] = { IBV_WC_RDMA_READ, ON_RC },
		[IBV_WR_ATOMIC_CMP_AND_SWP] = { IBV_WC_COMP_SWAP, ON_RC },
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IBV_WC_FETCH_ADD, ON_RC },
		[IBV_WR_LOCAL_INV] = { IBV_WC_LOCAL_INV, ON_RC | ON_UC },
		[IBV_WR_BIND_MW] = { IBV_WC_BIND_MW, ON_RC | ON_UC },
		[IBV_WR_SEND_WITH_INV] = { IBV_WC_SEND, ON_RC },
		[WR_FLUSH] = { WC_FLUSH, ON_RC },
		[IBV_WR_ATOMIC_WRITE] = { WC_ATOMIC_WRITE, ON_RC },
	};

	return opcode < ARRAY_SIZE(known) && known[opcode].services ? &known[opcode] : &unknown;
}

bool wr_is_supported(uint32_t opcode, enum xroce_service service)
{
	uint8_t on = service == XROCE_SERVICE_RC   ? ON_RC
		     : service == XROCE_SERVICE_UC ? ON_UC
						   : ON_UD;

	return wr_info(opcode)->services & on;
}

uint8_t wr_wc_opcode(uint32_t opcode)
{
	return wr_info(opcode)->wc_opcode;
}
