// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/verb_names.h"

#include <rdma/rdma_user_cm.h>
#include <xroce/verbs.h>

/* An extended command has the number of the plain one. */
static const char *const uverbs_names[] = {
	[IB_USER_VERBS_CMD_GET_CONTEXT] = "ibv_open_device",
	[IB_USER_VERBS_CMD_QUERY_DEVICE] = "ibv_query_device",
	[IB_USER_VERBS_CMD_QUERY_PORT] = "ibv_query_port",
	[IB_USER_VERBS_CMD_ALLOC_PD] = "ibv_alloc_pd",
	[IB_USER_VERBS_CMD_DEALLOC_PD] = "ibv_dealloc_pd",
	[IB_USER_VERBS_CMD_REG_MR] = "ibv_reg_mr",
	[IB_USER_VERBS_CMD_REREG_MR] = "ibv_rereg_mr",
	[IB_USER_VERBS_CMD_DEREG_MR] = "ibv_dereg_mr",
	[IB_USER_VERBS_CMD_ALLOC_MW] = "ibv_alloc_mw",
	[IB_USER_VERBS_CMD_DEALLOC_MW] = "ibv_dealloc_mw",
	[IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL] = "ibv_create_comp_channel",
	[IB_USER_VERBS_CMD_CREATE_CQ] = "ibv_create_cq",
	[IB_USER_VERBS_CMD_RESIZE_CQ] = "ibv_resize_cq",
	[IB_USER_VERBS_CMD_DESTROY_CQ] = "ibv_destroy_cq",
	[IB_USER_VERBS_CMD_CREATE_QP] = "ibv_create_qp",
	[IB_USER_VERBS_CMD_MODIFY_QP] = "ibv_modify_qp",
	[IB_USER_VERBS_CMD_QUERY_QP] = "ibv_query_qp",
	[IB_USER_VERBS_CMD_DESTROY_QP] = "ibv_destroy_qp",
	[IB_USER_VERBS_CMD_CREATE_SRQ] = "ibv_create_srq",
	[IB_USER_VERBS_CMD_MODIFY_SRQ] = "ibv_modify_srq",
	[IB_USER_VERBS_CMD_QUERY_SRQ] = "ibv_query_srq",
	[IB_USER_VERBS_CMD_DESTROY_SRQ] = "ibv_destroy_srq",
	[IB_USER_VERBS_CMD_CREATE_AH] = "ibv_create_ah",
	[IB_USER_VERBS_CMD_DESTROY_AH] = "ibv_destroy_ah",
	[IB_USER_VERBS_CMD_ATTACH_MCAST] = "ibv_attach_mcast",
	[IB_USER_VERBS_CMD_DETACH_MCAST] = "ibv_detach_mcast",
	[IB_USER_VERBS_CMD_OPEN_XRCD] = "ibv_open_xrcd",
	[XROCE_CMD_ADVISE_MR] = "ibv_advise_mr",
};

static const char *const ucma_names[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = "rdma_create_id",
	[RDMA_USER_CM_CMD_DESTROY_ID] = "rdma_destroy_id",
	[RDMA_USER_CM_CMD_BIND_IP] = "rdma_bind_addr",
	[RDMA_USER_CM_CMD_RESOLVE_IP] = "rdma_resolve_addr",
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = "rdma_resolve_route",
	[RDMA_USER_CM_CMD_CONNECT] = "rdma_connect",
	[RDMA_USER_CM_CMD_LISTEN] = "rdma_listen",
	[RDMA_USER_CM_CMD_ACCEPT] = "rdma_accept",
	[RDMA_USER_CM_CMD_REJECT] = "rdma_reject",
	[RDMA_USER_CM_CMD_DISCONNECT] = "rdma_disconnect",
	[RDMA_USER_CM_CMD_SET_OPTION] = "rdma_set_option",
	[RDMA_USER_CM_CMD_NOTIFY] = "rdma_notify",
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = "rdma_join_multicast",
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = "rdma_leave_multicast",
	[RDMA_USER_CM_CMD_MIGRATE_ID] = "rdma_migrate_id",
};

/* librdmacm starts by trying an id in the InfiniBand port space. */
static bool is_probe(const struct command *cmd)
{
	const struct rdma_ucm_cmd_hdr *hdr = cmd->body;
	const struct rdma_ucm_create_id *create = (const void *)(hdr + 1);

	return hdr->cmd == RDMA_USER_CM_CMD_CREATE_ID &&
	       cmd->len >= sizeof(*hdr) + sizeof(*create) && create->ps == RDMA_PS_IB;
}

const char *verb_name(enum xroce_request_op op, const struct command *cmd)
{
	uint32_t number;

	if (cmd->len < sizeof(number))
		return NULL;
	/* Both headers begin with it. */
	memcpy(&number, cmd->body, sizeof(number));
	if (op == XROCE_UCMA)
		return number < ARRAY_SIZE(ucma_names) && !is_probe(cmd) ? ucma_names[number]
									 : NULL;
	number &= ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
	return op == XROCE_UVERBS && number < ARRAY_SIZE(uverbs_names) ? uverbs_names[number]
								       : NULL;
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && !strcmp(name, names[i]))
			return true;
	return false;
}

bool verb_is_known(const char *name)
{
	return is_among(name, uverbs_names, ARRAY_SIZE(uverbs_names)) ||
	       is_among(name, ucma_names, ARRAY_SIZE(ucma_names));
}
