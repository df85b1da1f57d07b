/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the device and its port say about themselves. */
#ifndef XROCE_UVERBS_DEVICE_H
#define XROCE_UVERBS_DEVICE_H

#include "uverbs/call.h"

/* What ibv_query_device() reports, besides the quotas in client.c. */
#define MAX_WR		 32767U
#define MAX_SGE		 32U
#define MAX_INLINE	 512U
#define MAX_CQE		 ((1U << 22) - 1)
#define COMP_VECTORS	 1U
#define MAX_MCAST_GROUPS 1024U
#define MAX_GROUP_QPS	 1024U

uverbs_handler uverbs_get_context, uverbs_query_device, uverbs_ex_query_device, uverbs_query_port;

static inline enum ibv_mtu mtu_to_code(uint32_t bytes)
{
	return bytes ? __builtin_ctz(bytes / 128) : 0;
}

#endif
