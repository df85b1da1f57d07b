/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A QP with its CQs and a buffer. Work requests are numbered in order and each completion must be
 * the next, so every case also checks that each request completes exactly once.
 */
#ifndef XROCE_SELFTESTS_VERBS_CONN_H
#define XROCE_SELFTESTS_VERBS_CONN_H

#include "buffer.h"

#define QKEY	  0x11223344
#define IMMEDIATE 0xa1b2c3d4
#define GRH_SIZE  40

/* Zero asks for a default. */
struct conn_options {
	enum ibv_qp_type type;
	enum ibv_mtu mtu;
	size_t size;  /* of the buffer */
	void *memory; /* see buffer_init() */
	uint32_t depth, sge, max_inline;
	int recv_cqe;
	bool signal_all;
	struct ibv_srq *srq;
	struct ibv_comp_channel *channel; /* for the receive CQ */
};

struct conn {
	struct ibv_qp *qp;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_ah *ah;
	struct ibv_qp_cap cap;
	struct ibv_qp_attr attr; /* what the transitions will set; a case may change it first */
	struct buffer buf;
	uint64_t sends_posted, sends_done;
	uint64_t recvs_posted, recvs_done;
};

#define OPTIONS(...) (&(struct conn_options){ __VA_ARGS__ })

/* Make a QP in RESET and learn the peer's. */
void conn_create(struct conn *c, const struct conn_options *options);
/* Replace it with an RC QP that has the ibv_wr_* interface. */
struct ibv_qp_ex *conn_make_extended(struct conn *c, uint64_t operations);
/* The attributes that the step up to INIT, RTR or RTS requires. */
int conn_mask(const struct conn *c, enum ibv_qp_state state);
void conn_move(struct conn *c, enum ibv_qp_state state);
/* From RESET to RTS, on both sides. */
void conn_connect(struct conn *c);
void conn_open(struct conn *c, const struct conn_options *options);
/* Verify the buffer, flush the receives that remain, and check that nothing else completes. */
void conn_close(struct conn *c);
/* Without those checks. */
void conn_destroy(struct conn *c);
enum ibv_qp_state conn_state(const struct conn *c);

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

/* A signalled request that uses the same offset in both buffers. */
void request_init(struct request *r, const struct conn *c, enum ibv_wr_opcode opcode, size_t offset,
		  uint32_t len);
/* Both return an errno. */
int try_post(struct conn *c, struct request *r);
int try_post_recv(struct conn *c, struct ibv_sge *list, int count);
void post(struct conn *c, struct request *r);
void post_op(struct conn *c, enum ibv_wr_opcode opcode, size_t offset, uint32_t len);
void post_recv(struct conn *c, size_t offset, uint32_t len);

struct ibv_wc next_completion(struct ibv_cq *cq);
void expect_empty(struct ibv_cq *cq);
/* The next completion, whatever its status. */
struct ibv_wc next_send(struct conn *c);
struct ibv_wc expect_send(struct conn *c, enum ibv_wc_status status);
struct ibv_wc expect_recv(struct conn *c, enum ibv_wc_status status);
/* Carry one SEND from the active side to the passive, whose receive queue must be empty. */
void send_message(struct conn *c, size_t offset, uint32_t len);
/* The passive half of that, after the receive was posted with room for a GRH if it needs one. */
struct ibv_wc expect_message(struct conn *c, size_t offset, uint32_t len);

bool is_readable(int fd);
/* Read and acknowledge the next asynchronous event, which must be this one. */
void expect_event(enum ibv_event_type type, const void *object);

#endif
