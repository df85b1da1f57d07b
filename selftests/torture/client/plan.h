/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A round's requests, in both directions. Each side derives the same plan from the same seed, and
 * so knows what must arrive. Every request has bytes of its own, with guard bytes around them.
 */
#ifndef XROCE_TORTURE_PLAN_H
#define XROCE_TORTURE_PLAN_H

#include "memory.h"
#include "shape.h"

#define WINDOWS	    3
#define NO_WINDOW   (-1)
#define GRH_SIZE    40U
#define ATOMIC_SIZE 8U
/* A word that all of a side's QPs add to. */
#define COUNTER_OFFSET 64U
#define COUNTER_STEP   UINT64_C(0x100000001)

/* The sides wait for each other after each phase. */
enum phase {
	PHASE_BIND,
	PHASE_TRANSFER,
	PHASE_INVALIDATE,
	PHASES
};

struct request {
	struct request *next; /* on the same send queue */
	enum ibv_wr_opcode opcode;
	enum phase phase;
	uint32_t side, qp, flags, length;
	struct sg_list local;
	uint32_t remote;
	int window; /* that it binds, invalidates or goes through */
	/* The payload and the immediate. An atomic finds pattern, and leaves ~pattern. */
	uint64_t pattern;
	bool chained;	 /* its source is what the request before it has moved */
	bool on_counter; /* a fetch-and-add on the counter */
	bool mismatch;	 /* a compare-and-swap that must change nothing */
};

struct receive {
	struct receive *next; /* on the same receive queue */
	uint32_t qp;
	struct sg_list list;
	bool posted, completed, succeeded;
};

struct plan_side {
	uint32_t size;	       /* of its buffer */
	uint64_t pattern;      /* that the buffer starts with */
	uint32_t counter_adds; /* by the other side */
	struct receive *receives;
	uint32_t receive_count;
};

struct plan {
	struct request *requests;
	uint32_t request_count;
	struct plan_side sides[2];
	bool has_windows;
};

void plan_make(struct plan *plan, const struct shape *shape, uint64_t seed, bool aborts);
void plan_free(struct plan *plan);

static inline bool request_is_send(const struct request *req)
{
	return req->opcode == IBV_WR_SEND || req->opcode == IBV_WR_SEND_WITH_IMM ||
	       req->opcode == IBV_WR_SEND_WITH_INV;
}

static inline bool request_is_write(const struct request *req)
{
	return req->opcode == IBV_WR_RDMA_WRITE || req->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
	       req->opcode == IBV_WR_ATOMIC_WRITE;
}

static inline bool request_is_atomic(const struct request *req)
{
	return req->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       req->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool request_has_imm(const struct request *req)
{
	return req->opcode == IBV_WR_SEND_WITH_IMM || req->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool request_takes_receive(const struct request *req)
{
	return request_is_send(req) || request_has_imm(req);
}

/* Whether it sends the bytes of its local list. */
static inline bool request_has_payload(const struct request *req)
{
	return request_is_send(req) || request_is_write(req);
}

#endif
