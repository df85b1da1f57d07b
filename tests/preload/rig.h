/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Two RC QPs of one context, connected to each other over GID 1. */
#ifndef XROCE_TESTS_PRELOAD_RIG_H
#define XROCE_TESTS_PRELOAD_RIG_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "case.h"

#define RIG_DEPTH 16
#define RIG_NODE  "/dev/infiniband/uverbs0"
#define RIG_ACCESS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct rig {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_cq_ex *cq_ex;
	struct ibv_cq *cq;   /* the same one, and the only one */
	struct ibv_srq *srq; /* for the receiver, if the rig has one */
	struct ibv_qp *sender, *receiver;
	struct {
		char out[512], in[512];
	} data;
};

int device_count(void);
struct ibv_context *open_device(void);

void rig_open(struct rig *rig);
void rig_open_with_srq(struct rig *rig);
/* With an SRQ, in a PD that exists. */
void rig_open_in(struct rig *rig, struct ibv_pd *pd);
/* Every step must succeed. Emptying leaves the PD and the context. */
void rig_empty(struct rig *rig);
void rig_close(struct rig *rig);

/* Another QP, in the reset state. */
struct ibv_qp *rig_create_qp(struct rig *rig, struct ibv_srq *srq);
void rig_connect(struct ibv_qp *qp, struct ibv_qp *peer);

/* Both return what the verb does. Sends are signalled. */
int rig_post_recv(struct rig *rig, uint64_t id);
int rig_post_send(struct rig *rig, uint64_t id);
struct ibv_wc rig_completion(struct rig *rig);
/* A WRITE, a READ, or an atomic that adds 1. After a failure, the QPs are connected again. */
enum ibv_wc_status rig_request(struct rig *rig, enum ibv_wr_opcode opcode, struct ibv_sge local,
			       const void *remote, uint32_t rkey);
/* Of data.out. */
enum ibv_wc_status rig_write(struct rig *rig, const void *remote, uint32_t rkey);
void rig_reconnect(struct rig *rig);
/* Send one message and check it. */
void rig_exchange(struct rig *rig);
/* Open a rig, send a message and close it. */
void check_device_works(void);

/* Private and writable. */
char *map_pages(size_t count);

/* An id that has found 127.0.0.1, and whose event waits in the channel. */
struct rdma_cm_id *resolve_loopback(struct rdma_event_channel *channel);

struct blocked {
	pthread_t thread;
	int (*call)(void *arg);
	void *arg;
	_Atomic pid_t tid;
	int result, error;
};

/* Make the call in a new thread, and wait until that sleeps. */
void block_in(struct blocked *blocked, int (*call)(void *arg), void *arg);
bool is_asleep(const struct blocked *blocked);
/* Each takes and acknowledges one event. Returns -1, or else 0 or an asynchronous event's type. */
int get_cm_event(void *channel);
int get_cq_event(void *channel);
int get_async_event(void *context);

#endif
