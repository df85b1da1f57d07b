// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "plan.h"

#include <stdlib.h>

#include "random.h"
#include "report.h"

#define MAX_GUARD 48
/* The longest SEND where any receive may get any message, so that each needs room for it. */
#define MAX_SHARED_RECEIVE 32768U
/* Each window has a bind, an access and an invalidation, and the last request may bring another. */
#define EXTRA_REQUESTS (2 * WINDOWS * 3 + 1)

struct planner {
	struct plan *plan;
	const struct shape *shape;
	uint64_t random;
};

static uint32_t allocate(struct planner *p, uint32_t side, uint32_t length, uint32_t alignment)
{
	uint32_t *size = &p->plan->sides[side].size;
	uint32_t offset = DIV_ROUND_UP(*size, alignment) * alignment;

	*size = offset + length + random_between(&p->random, 1, MAX_GUARD);
	return offset;
}

/* A third of the spans touch the one before, because a device may merge those. */
static struct sg_list allocate_list(struct planner *p, uint32_t side, uint32_t length)
{
	struct sg_list list = { .count = 1 };

	if (random_chance(&p->random, 30))
		list.count = random_between(&p->random, 2, MAX_SGE);
	list.count = min(list.count, length);
	for (uint32_t i = 0; i < list.count; i++) {
		uint32_t later = list.count - 1 - i;
		uint32_t part = later ? random_between(&p->random, 1, length - later) : length;

		if (i && random_chance(&p->random, 33))
			p->plan->sides[side].size =
				list.spans[i - 1].offset + list.spans[i - 1].length;
		list.spans[i] = (struct span){ allocate(p, side, part, 1), part };
		length -= part;
	}
	return list;
}

static uint32_t choose_length(struct planner *p, uint32_t most)
{
	uint32_t length = random_magnitude(&p->random, most), mtu = shape_mtu_bytes(p->shape);

	if (random_chance(&p->random, 4))
		return 0;
	if (random_chance(&p->random, 20))
		length = DIV_ROUND_UP(length, mtu) * mtu + random_between(&p->random, 0, 2) - 1;
	return min(length, most);
}

static bool receives_are_shared(const struct shape *shape)
{
	return shape->srq || shape->type != IBV_QPT_RC;
}

static uint32_t longest_send(const struct shape *shape)
{
	return receives_are_shared(shape) ? min(shape->max_length, MAX_SHARED_RECEIVE)
					  : shape->max_length;
}

static void add_receive(struct planner *p, const struct request *req)
{
	struct plan_side *side = &p->plan->sides[!req->side];
	uint32_t room = request_is_send(req) ? req->length : 0;

	if (receives_are_shared(p->shape))
		room = longest_send(p->shape) + (p->shape->type == IBV_QPT_UD ? GRH_SIZE : 0);
	if (random_chance(&p->random, 50))
		room += random_between(&p->random, 1, 100);
	side->receives[side->receive_count++] =
		(struct receive){ .qp = req->qp, .list = allocate_list(p, !req->side, room) };
}

static struct request *add_request(struct planner *p, uint32_t side, uint32_t qp,
				   enum ibv_wr_opcode opcode, uint32_t length)
{
	struct request *req = &p->plan->requests[p->plan->request_count++];

	*req = (struct request){
		.opcode = opcode,
		.phase = PHASE_TRANSFER,
		.side = side,
		.qp = qp,
		.length = length,
		.window = NO_WINDOW,
		.pattern = prng_next(&p->random),
	};
	if (random_chance(&p->random, 60))
		req->flags |= IBV_SEND_SIGNALED;
	if (request_takes_receive(req))
		add_receive(p, req);
	return req;
}

static struct request *add_transfer(struct planner *p, uint32_t side, uint32_t qp,
				    enum ibv_wr_opcode opcode, uint32_t length)
{
	struct request *req = add_request(p, side, qp, opcode, length);

	req->local = allocate_list(p, side, length);
	if (!request_is_send(req))
		req->remote = allocate(p, !side, length, 1);
	if (request_has_payload(req) && length <= MAX_INLINE && random_chance(&p->random, 50))
		req->flags |= IBV_SEND_INLINE;
	return req;
}

static void add_atomic(struct planner *p, uint32_t side, uint32_t qp, enum ibv_wr_opcode opcode)
{
	struct request *req = add_request(p, side, qp, opcode, ATOMIC_SIZE);

	req->local = sg_single(allocate(p, side, ATOMIC_SIZE, ATOMIC_SIZE), ATOMIC_SIZE);
	req->on_counter = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD && random_chance(&p->random, 70);
	req->mismatch = opcode == IBV_WR_ATOMIC_CMP_AND_SWP && random_chance(&p->random, 30);
	req->remote =
		req->on_counter ? COUNTER_OFFSET : allocate(p, !side, ATOMIC_SIZE, ATOMIC_SIZE);
	p->plan->sides[!side].counter_adds += req->on_counter;
}

/* READ back what a WRITE has stored; or, behind a fence, WRITE on what a READ has fetched. */
static void add_chained(struct planner *p, const struct request *first)
{
	bool reads = first->opcode == IBV_WR_RDMA_WRITE;
	struct request *req =
		add_request(p, first->side, first->qp, reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
			    first->length);

	req->chained = true;
	req->pattern = first->pattern;
	req->flags |= reads ? 0 : IBV_SEND_FENCE;
	req->local = reads ? allocate_list(p, req->side, req->length) : first->local;
	req->remote = reads ? first->remote : allocate(p, !req->side, req->length, 1);
}

static void add_random(struct planner *p)
{
	/* UD has the first two, and UC the first four. */
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_WRITE,
		IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	const struct shape *shape = p->shape;
	bool rc = shape->type == IBV_QPT_RC;
	uint32_t choices = rc ? ARRAY_SIZE(opcodes) : shape->type == IBV_QPT_UC ? 4 : 2;
	uint32_t side = random_between(&p->random, 0, 1);
	uint32_t qp = random_between(&p->random, 0, shape->qps - 1), length;
	const struct request kind = { .opcode = opcodes[prng_next(&p->random) % choices] }, *req;

	if (request_is_atomic(&kind) || kind.opcode == IBV_WR_ATOMIC_WRITE) {
		add_atomic(p, side, qp, kind.opcode);
		return;
	}
	length = choose_length(p, request_is_send(&kind) ? longest_send(shape) : shape->max_length);
	req = add_transfer(p, side, qp, kind.opcode, length);
	if (rc && !request_takes_receive(req) && random_chance(&p->random, 25))
		add_chained(p, req);
}

static void add_bind(struct planner *p, uint32_t side, int window)
{
	uint32_t length = random_magnitude(&p->random, min(p->shape->max_length, 65536U));
	uint32_t qp = random_between(&p->random, 0, p->shape->qps - 1);
	struct request *bind = add_request(p, side, qp, IBV_WR_BIND_MW, length);

	bind->phase = PHASE_BIND;
	bind->window = window;
	bind->local = sg_single(allocate(p, side, length, 1), length);
}

/* Returns whether the peer also invalidates the window. */
static bool add_window_access(struct planner *p, const struct request *bind)
{
	bool reads = random_chance(&p->random, 50);
	struct request *req =
		add_request(p, !bind->side, bind->qp, reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
			    bind->length);

	req->window = bind->window;
	req->local = allocate_list(p, req->side, req->length);
	req->remote = bind->local.spans[0].offset;
	if (random_chance(&p->random, 40))
		return false;
	req = add_transfer(p, req->side, req->qp, IBV_WR_SEND_WITH_INV,
			   choose_length(p, longest_send(p->shape)));
	req->window = bind->window;
	/* A READ that is sent again needs its key. */
	req->flags |= reads ? IBV_SEND_FENCE : 0;
	return true;
}

static void add_local_inv(struct planner *p, const struct request *bind)
{
	struct request *req = add_request(p, bind->side, bind->qp, IBV_WR_LOCAL_INV, 0);

	req->phase = PHASE_INVALIDATE;
	req->window = bind->window;
}

static void add_random_until(struct planner *p, uint32_t count)
{
	const struct plan_side *sides = p->plan->sides;

	while (p->plan->request_count < count &&
	       max(sides[0].size, sides[1].size) < p->shape->max_bytes)
		add_random(p);
}

static void add_mixture(struct planner *p)
{
	uint32_t binds = p->plan->has_windows ? 2 * WINDOWS : 0;
	bool invalidated[2 * WINDOWS];

	for (uint32_t i = 0; i < binds; i++)
		add_bind(p, i / WINDOWS, i % WINDOWS);
	for (uint32_t i = 0; i < binds; i++) {
		add_random_until(p, p->shape->requests * i / binds);
		invalidated[i] = add_window_access(p, &p->plan->requests[i]);
	}
	add_random_until(p, p->shape->requests);
	for (uint32_t i = 0; i < binds; i++)
		if (!invalidated[i])
			add_local_inv(p, &p->plan->requests[i]);
}

void plan_make(struct plan *plan, const struct shape *shape, uint64_t seed, bool aborts)
{
	struct planner p = { plan, shape, seed };
	uint32_t room = shape->requests + EXTRA_REQUESTS;

	*plan = (struct plan){ 0 };
	check(plan->requests = calloc(room, sizeof(*plan->requests)));
	for (struct plan_side *side = plan->sides; side < plan->sides + 2; side++) {
		check(side->receives = calloc(room, sizeof(*side->receives)));
		side->size = COUNTER_OFFSET + ATOMIC_SIZE + MAX_GUARD;
		side->pattern = prng_next(&p.random);
	}
	if (shape->profile == PROFILE_BULK) {
		for (uint32_t qp = 0; qp < shape->qps; qp++)
			add_transfer(&p, 0, qp, IBV_WR_RDMA_WRITE, shape->max_length);
		return;
	}
	/* A region cannot be deregistered under a bound window. */
	plan->has_windows = shape->type == IBV_QPT_RC && !aborts && random_chance(&p.random, 50);
	add_mixture(&p);
}

void plan_free(struct plan *plan)
{
	free(plan->requests);
	free(plan->sides[0].receives);
	free(plan->sides[1].receives);
}
