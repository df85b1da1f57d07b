// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Makes one librdmacm call for each line of input, "CALL NUMBER [WORD [VALUE]]", and answers with
 * a line that starts with the errno. NUMBER names an id, or a channel. Connections have no QP:
 * the VALUE of connect and accept is the QP number to name, and by default one is made up.
 */
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"

#define IDS	      256
#define FIRST_PASSIVE 100
#define RESOLVE_MS    500

static struct rdma_event_channel *channels[2];
static struct rdma_cm_id *ids[IDS];
static unsigned int next_passive = FIRST_PASSIVE;

static unsigned int number;
static char word[256], value[32], answer[512];

#define say(...) snprintf(answer, sizeof(answer), __VA_ARGS__)

static int integer(const char *text)
{
	return strtol(text, NULL, 0);
}

static struct sockaddr *address(void)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *info;
	static struct sockaddr_storage storage;

	if (getaddrinfo(word, *value ? value : "0", &hints, &info))
		abort();
	memcpy(&storage, info->ai_addr, info->ai_addrlen);
	freeaddrinfo(info);
	return (struct sockaddr *)&storage;
}

static struct rdma_conn_param *param(void)
{
	static struct rdma_conn_param conn = { .retry_count = 5, .private_data = word };

	conn.qp_num = *value ? (uint32_t)integer(value) : (getpid() << 8 | number) & 0xffffff;
	conn.private_data_len = strlen(word);
	return &conn;
}

static int create(void)
{
	return rdma_create_id(channels[0], &ids[number], &ids[number],
			      strcmp(word, "udp") ? RDMA_PS_TCP : RDMA_PS_UDP);
}

static int set_option(void)
{
	int name = integer(word), flag = integer(value);
	uint8_t byte = flag;

	if (name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT)
		return rdma_set_option(ids[number], RDMA_OPTION_ID, name, &byte, sizeof(byte));
	return rdma_set_option(ids[number], RDMA_OPTION_ID, name, &flag, sizeof(flag));
}

static int get_event(void)
{
	struct pollfd readable = { .fd = channels[number]->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	const struct rdma_conn_param *conn;

	errno = EAGAIN;
	if (poll(&readable, 1, integer(word)) != 1 || rdma_get_cm_event(channels[number], &event))
		return -1;
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		ids[next_passive] = event->id;
		event->id->context = &ids[next_passive++];
	}
	conn = &event->param.conn;
	say("%s %td %d %.*s", rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"),
	    (struct rdma_cm_id **)event->id->context - ids, event->status, conn->private_data_len,
	    conn->private_data_len ? (const char *)conn->private_data : "");
	return rdma_ack_cm_event(event);
}

static int show_address(void)
{
	struct rdma_cm_id *id = ids[number];
	struct sockaddr *addr =
		strcmp(word, "peer") ? rdma_get_local_addr(id) : rdma_get_peer_addr(id);
	char host[128], port[8];

	if (getnameinfo(addr, sizeof(struct sockaddr_in6), host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		abort();
	say("%s %s", host, port);
	return 0;
}

static int show_qp_attributes(void)
{
	struct ibv_qp_attr rtr = { .qp_state = IBV_QPS_RTR }, rts = { .qp_state = IBV_QPS_RTS };
	int mask;

	if (rdma_init_qp_attr(ids[number], &rtr, &mask) ||
	    rdma_init_qp_attr(ids[number], &rts, &mask))
		return -1;
	say("traffic_class %d timeout %d retry_cnt %d", rtr.ah_attr.grh.traffic_class, rts.timeout,
	    rts.retry_cnt);
	return 0;
}

static int perform(const char *call)
{
	struct rdma_cm_id *id = ids[number];

	if (!strcmp(call, "create"))
		return create();
	if (!strcmp(call, "destroy"))
		return rdma_destroy_id(id);
	if (!strcmp(call, "option"))
		return set_option();
	if (!strcmp(call, "bind"))
		return rdma_bind_addr(id, address());
	if (!strcmp(call, "listen"))
		return rdma_listen(id, integer(word));
	if (!strcmp(call, "resolve"))
		return rdma_resolve_addr(id, NULL, address(), RESOLVE_MS);
	if (!strcmp(call, "route"))
		return rdma_resolve_route(id, RESOLVE_MS);
	if (!strcmp(call, "connect"))
		return rdma_connect(id, param());
	if (!strcmp(call, "accept"))
		return rdma_accept(id, param());
	if (!strcmp(call, "establish"))
		return rdma_establish(id);
	if (!strcmp(call, "reject"))
		return rdma_reject(id, word, strlen(word));
	if (!strcmp(call, "notify"))
		return rdma_notify(id, IBV_EVENT_COMM_EST);
	if (!strcmp(call, "disconnect"))
		return rdma_disconnect(id);
	if (!strcmp(call, "migrate"))
		return rdma_migrate_id(id, channels[1]);
	if (!strcmp(call, "join"))
		return rdma_join_multicast(id, address(), NULL);
	if (!strcmp(call, "leave"))
		return rdma_leave_multicast(id, address());
	if (!strcmp(call, "event"))
		return get_event();
	if (!strcmp(call, "address"))
		return show_address();
	if (!strcmp(call, "attributes"))
		return show_qp_attributes();
	abort();
}

int main(void)
{
	char line[512], call[16], subject[8];
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(channels); i++) {
		channels[i] = rdma_create_event_channel();
		if (!channels[i]) {
			perror("rdma_create_event_channel");
			return 1;
		}
	}
	while (fgets(line, sizeof(line), stdin)) {
		*word = *value = *answer = 0;
		if (sscanf(line, "%15s %7s %255s %31s", call, subject, word, value) < 2)
			return 1;
		number = (unsigned int)integer(subject) % IDS;
		error = perform(call) ? errno : 0;
		printf("%d %s\n", error, answer);
		fflush(stdout);
	}
	return 0;
}
