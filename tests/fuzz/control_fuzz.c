// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Commands from a client that has QPs at work and a connection through rdma_cm: the ones that set
 * those up, changed and given again, and any other.
 */
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "tests/fuzz/rig.h"

#define BLANK_LEN 384
#define FILES	  6

static const uint64_t zeros[BLANK_LEN / 8];

static struct request ucma_request(uint32_t file, uint32_t command, const void *in, size_t len)
{
	struct rdma_ucm_cmd_hdr hdr = { command, len, 1024 };
	struct request request = { XROCE_UCMA, file, sizeof(hdr) + len, { 0 } };

	memcpy(request.body, &hdr, sizeof(hdr));
	memcpy(request.body + 1, in, len);
	return request;
}

static int ucma(uint32_t file, uint32_t command, const void *in, size_t len)
{
	struct request request = ucma_request(file, command, in, len);

	return rig_serve(&request);
}

#define UCMA(NAME, name, ...)                                                         \
	ucma(file, RDMA_USER_CM_CMD_##NAME, &(struct rdma_ucm_##name){ __VA_ARGS__ }, \
	     sizeof(struct rdma_ucm_##name))

static struct sockaddr_in6 ipv4_address(uint32_t host)
{
	struct sockaddr_in in = { AF_INET, htons(7471), { htonl(host) }, { 0 } };
	struct sockaddr_in6 room = { 0 };

	memcpy(&room, &in, sizeof(in));
	return room;
}

/* Ids 0 and 1 are the listener and the caller. The last steps may be left to the input. */
static void connect_ids(uint8_t style)
{
	struct rdma_ucm_conn_param param = { .qp_num = qp_number(&rig_qp(QP_RC)->qp), .valid = 1 };
	struct sockaddr_in6 addr = ipv4_address(0xc0000201);
	int file = rig_serve(&(struct request){ .op = XROCE_OPEN_CM });

	for (int id = 0; id < 2; id++)
		require(!UCMA(CREATE_ID, create_id, .uid = 1 + id,
			      .ps = style & 1 ? RDMA_PS_UDP : RDMA_PS_TCP));
	require(!UCMA(BIND_IP, bind_ip, .addr = addr));
	require(!UCMA(LISTEN, listen, .backlog = 2));
	require(!UCMA(RESOLVE_IP, resolve_ip, .dst_addr = addr, .id = 1, .timeout_ms = 100));
	require(!UCMA(RESOLVE_ROUTE, resolve_route, .id = 1, .timeout_ms = 100));
	UCMA(JOIN_IP_MCAST, join_ip_mcast, .uid = 9, .addr = ipv4_address(0xe9fc0001), .id = 1);
	require(!UCMA(CONNECT, connect, .conn_param = param, .id = 1));
	rig_exchange();
	for (int event = 0; event < (style >> 1 & 7) && !UCMA(GET_EVENT, get_event, 0);)
		event++;
	if (style & 16)
		UCMA(ACCEPT, accept, .uid = 3, .conn_param = param, .id = 2);
}

static struct request choose_request(uint8_t op)
{
	uint8_t choice = next_byte();
	uint32_t extended = choice & 128 ? IB_USER_VERBS_CMD_FLAG_EXTENDED : 0;

	switch (op % 8) {
	case 0 ... 2:
		return rig.history[choice % rig.history_len];
	case 3 ... 4:
		if (op % 32 == 4)
			return uverbs_request(1, XROCE_CMD_QUERY_MR + choice % 8, zeros, 128);
		return uverbs_request(1, extended | choice % 64, zeros, 128);
	case 5 ... 6:
		return ucma_request(3, choice % 32, zeros, BLANK_LEN);
	default:
		return (struct request){ .op = XROCE_OPEN_DEVICE + choice % 3,
					 .arg = choice / 3 % FILES };
	}
}

static void command(uint8_t op)
{
	struct request request = choose_request(op);
	uint8_t choice = next_byte();

	/* Handles come first, so most changes go there. */
	damage(request.body + 1, min(request.len, 24U), choice % 4);
	damage(request.body, request.len, choice / 4 % 4);
	if (choice >= 240)
		request.len =
			next_number() % (sizeof(request.body) - sizeof(struct xroce_request) + 1);
	else if (choice >= 224)
		request.arg = next_byte() % FILES;
	rig_serve(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	rig_start(data, size);
	rig_furnish();
	connect_ids(next_byte());
	for (uint32_t posts = next_byte() % 8; posts; posts--) {
		uint32_t handle = next_byte() % RIG_QPS;

		rig_post_recv(handle ^ 1);
		rig_post_send(handle);
	}
	while (input_left()) {
		uint8_t op = next_byte();

		if (op < 208)
			command(op);
		else if (op < 240)
			rig_exchange();
		else
			rig_pass_time(MSEC << op % 16);
	}
	rig_finish();
	return 0;
}
