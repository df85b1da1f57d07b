// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/device.h"

#include <errno.h>
#include <stdlib.h>

#define VENDOR_SOFTWARE		0xffffff /* no OUI; Soft-RoCE reports the same */
#define DEVICE_FLUSH_GLOBAL	(UINT64_C(1) << 38)
#define DEVICE_FLUSH_PERSISTENT (UINT64_C(1) << 39)
#define DEVICE_ATOMIC_WRITE	(UINT64_C(1) << 40)
#define ACK_DELAY_CODE		15 /* 134 ms: the daemon shares its cores */
#define PHYS_STATE_DISABLED	3
#define PHYS_STATE_LINK_UP	5
#define WIDTH_1X		1
#define SPEED_10G		4
#define PORT_GRH_REQUIRED	1

/* rdma-core 44 does not name the first two. */
#define ODP_FLUSH	 (1U << 6)
#define ODP_ATOMIC_WRITE (1U << 7)
#define ODP_UD		 (IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV)
#define ODP_UC		 (ODP_UD | IBV_ODP_SUPPORT_WRITE)
#define ODP_RC \
	(ODP_UC | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC | ODP_FLUSH | ODP_ATOMIC_WRITE)

int uverbs_get_context(struct call *call)
{
	struct ib_uverbs_get_context_resp *resp = call->out;

	resp->num_comp_vectors = COMP_VECTORS;
	return 0;
}

/* The provider prints three fields of 16 bits. */
static uint64_t firmware_version(void)
{
	char *at;
	uint64_t version = strtoul(XROCE_VERSION, &at, 10);

	while (*at == '.')
		version = version << 16 | strtoul(at + 1, &at, 10);
	return version;
}

int uverbs_query_device(struct call *call)
{
	struct ib_uverbs_query_device_resp *resp = call->out;

	*resp = (struct ib_uverbs_query_device_resp){
		.fw_ver = firmware_version(),
		.node_guid = call->ctx->port->guid,
		.sys_image_guid = call->ctx->port->guid,
		.vendor_id = VENDOR_SOFTWARE,
		.device_cap_flags = IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT |
				    IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
				    IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW |
				    IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS,
		.max_mr_size = UINT64_MAX,
		.page_size_cap = 0xfffff000,
		.max_qp = resource_limit[RESOURCE_QP],
		.max_qp_wr = MAX_WR,
		.max_sge = MAX_SGE,
		.max_sge_rd = MAX_SGE,
		.max_cq = resource_limit[RESOURCE_CQ],
		.max_cqe = MAX_CQE,
		.max_mr = resource_limit[RESOURCE_MR],
		.max_mw = resource_limit[RESOURCE_MW],
		.max_pd = resource_limit[RESOURCE_PD],
		.max_ah = resource_limit[RESOURCE_AH],
		.max_qp_rd_atom = MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = MAX_RD_ATOMIC,
		.max_res_rd_atom = MAX_RD_ATOMIC * resource_limit[RESOURCE_QP],
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_mcast_grp = MAX_MCAST_GROUPS,
		.max_mcast_qp_attach = MAX_GROUP_QPS,
		.max_total_mcast_qp_attach = resource_limit[RESOURCE_MCAST],
		.max_srq = resource_limit[RESOURCE_SRQ],
		.max_srq_wr = MAX_WR,
		.max_srq_sge = MAX_SGE,
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY_CODE,
		.phys_port_cnt = 1,
	};
	return 0;
}

int uverbs_ex_query_device(struct call *call)
{
	const struct ib_uverbs_ex_query_device *cmd = call->in;
	struct ib_uverbs_ex_query_device_resp *resp = call->out;

	if (cmd->comp_mask || cmd->reserved)
		return -EINVAL;
	uverbs_query_device(call);
	resp->device_cap_flags_ex = resp->base.device_cap_flags | DEVICE_FLUSH_GLOBAL |
				    DEVICE_FLUSH_PERSISTENT | DEVICE_ATOMIC_WRITE;
	resp->odp_caps = (struct ib_uverbs_odp_caps){
		.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
		.per_transport_caps = { ODP_RC, ODP_UC, ODP_UD },
	};
	resp->response_length = min(sizeof(*resp), call->out_room);
	return 0;
}

int uverbs_query_port(struct call *call)
{
	const struct ib_uverbs_query_port *cmd = call->in;
	struct ib_uverbs_query_port_resp *resp = call->out;
	const struct port *port = call->ctx->port;
	__u64 drops[XROCE_DROP_REASONS];

	if (cmd->port_num != 1)
		return -EINVAL;
	port_read_drops(port, drops);
	*resp = (struct ib_uverbs_query_port_resp){
		.state = port->active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.phys_state = port->active ? PHYS_STATE_LINK_UP : PHYS_STATE_DISABLED,
		.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = PORT_GRH_REQUIRED,
		.max_msg_sz = MAX_MESSAGE_SIZE,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = mtu_to_code(port->active_mtu),
		.bad_pkey_cntr = min(drops[XROCE_DROP_PKEY], UINT32_MAX),
		.gid_tbl_len = PORT_GIDS,
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.active_width = WIDTH_1X,
		.active_speed = SPEED_10G,
	};
	return 0;
}
