// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Many rdma_cm connections, each with a QP. A thread handles their events. */
#include <arpa/inet.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>

#include "load.h"

#define HANDSHAKES 16 /* at once */
#define RESOLVE_MS 5000

static struct rdma_event_channel *channel;
static struct sockaddr_in server = { .sin_family = AF_INET };
static size_t to_dial;
static _Atomic uint64_t established, disconnected, last_disconnected_at;

static void dial_next(void)
{
	struct rdma_cm_id *id;

	if (!to_dial)
		return;
	to_dial--;
	must(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&server, RESOLVE_MS));
}

static void add_qp(struct rdma_cm_id *id)
{
	static struct ibv_cq *cq;
	struct ibv_qp_init_attr init;

	cq = cq ?: create_cq(id->verbs, 1);
	init = qp_init_attr(cq);
	must(!rdma_create_qp(id, NULL, &init));
}

static void hang_up(struct rdma_cm_id *id)
{
	last_disconnected_at = clock_now();
	disconnected++;
	must(!rdma_disconnect(id));
	rdma_destroy_qp(id);
	must(!rdma_destroy_id(id));
}

static void handle_event(void)
{
	struct rdma_cm_event *borrowed, event;

	must(!rdma_get_cm_event(channel, &borrowed));
	event = *borrowed;
	must(!rdma_ack_cm_event(borrowed));
	switch (event.event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		must(!rdma_resolve_route(event.id, RESOLVE_MS));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		add_qp(event.id);
		must(!rdma_connect(event.id, NULL));
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		add_qp(event.id);
		must(!rdma_accept(event.id, NULL));
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		established++;
		dial_next();
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		hang_up(event.id);
		break;
	default:
		errx(EXIT_FAILURE, "%s, status %d", rdma_event_str(event.event), event.status);
	}
}

static void *handle_events(void *unused)
{
	for (;;)
		handle_event();
	return NULL;
}

static void start_thread(void)
{
	pthread_t thread;

	must_succeed(pthread_create(&thread, NULL, handle_events, NULL));
}

static void open_channel(void)
{
	must(!channel);
	must(inet_pton(AF_INET, next_word(), &server.sin_addr) == 1);
	server.sin_port = htons(next_number());
	channel = rdma_create_event_channel();
	must(channel);
}

/* IP PORT. Answers with the port, which the device chooses if PORT is 0. */
void cm_serve(void)
{
	struct rdma_cm_id *id;

	open_channel();
	must(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	must(!rdma_bind_addr(id, (struct sockaddr *)&server) && !rdma_listen(id, 0));
	printf("%u", ntohs(rdma_get_src_port(id)));
	start_thread();
}

/* IP PORT COUNT */
void cm_dial(void)
{
	open_channel();
	to_dial = next_number();
	for (int i = 0; i < HANDSHAKES; i++)
		dial_next();
	start_thread();
}

/* Answers with how many were established and disconnected, and when the last was, in ns. */
void cm_count(void)
{
	uint64_t gone = disconnected;

	printf("%ju %ju %ju", (uintmax_t)established, (uintmax_t)gone,
	       (uintmax_t)last_disconnected_at);
}
