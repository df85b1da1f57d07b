// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * cm-rounds server|client ADDRESS PORT ROUNDS: connect through rdma_cm, send a message, check every
 * byte of it, disconnect, and start again. It blocks rather than spins, so many can run at once.
 */
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define must(condition)                     \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			exit(EXIT_FAILURE); \
		}                           \
	} while (0)

static uint8_t message[10000], expected[sizeof(message)];

static struct rdma_cm_id *create_endpoint(struct rdma_addrinfo *info)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .sq_sig_all = 1 };
	struct rdma_cm_id *id;

	must(!rdma_create_ep(&id, info, NULL, &attr));
	return id;
}

static void receive_one(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	must(!rdma_get_request(listener, &id));
	must(mr = rdma_reg_msgs(id, message, sizeof(message)));
	must(!rdma_post_recv(id, NULL, message, sizeof(message), mr));
	must(!rdma_accept(id, NULL));
	must(rdma_get_recv_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
	must(!memcmp(message, expected, sizeof(message)));
	must(!rdma_disconnect(id));
	must(!rdma_dereg_mr(mr));
	rdma_destroy_ep(id);
}

static void send_one(struct rdma_addrinfo *info)
{
	struct rdma_cm_id *id = create_endpoint(info);
	struct ibv_mr *mr;
	struct ibv_wc wc;

	must(mr = rdma_reg_msgs(id, expected, sizeof(expected)));
	must(!rdma_connect(id, NULL));
	must(!rdma_post_send(id, NULL, expected, sizeof(expected), mr, 0));
	must(rdma_get_send_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
	must(!rdma_disconnect(id));
	must(!rdma_dereg_mr(mr));
	rdma_destroy_ep(id);
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *info;
	struct rdma_cm_id *listener = NULL;
	long rounds;

	must(argc == 5);
	setlinebuf(stdout);
	rounds = strtol(argv[4], NULL, 10);
	hints.ai_flags = strcmp(argv[1], "server") ? 0 : RAI_PASSIVE;
	must(!rdma_getaddrinfo(argv[2], argv[3], &hints, &info));
	if (hints.ai_flags) {
		listener = create_endpoint(info);
		must(!rdma_listen(listener, 0));
		puts("listening");
	}
	for (long round = 1; round <= rounds; round++) {
		for (size_t i = 0; i < sizeof(expected); i++)
			expected[i] = round + i + i / 251;
		if (listener)
			receive_one(listener);
		else
			send_one(info);
		printf("round %ld\n", round);
	}
	return EXIT_SUCCESS;
}
