// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "shape.h"

#include "random.h"

const char *const profile_names[PROFILES] = { "mixed", "bulk", "many", "flood" };

static void choose_mixed(struct shape *shape, uint64_t *random)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_RC,
						  IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	static const uint32_t lengths[] = { 256, 16384, 16384, 262144, 4 * MIB };

	shape->type = random_element(random, types);
	shape->qps = random_magnitude(random, 32);
	shape->requests = random_between(random, 20, 400);
	shape->max_length = random_element(random, lengths);
	shape->srq = random_chance(random, 30);
	shape->aborts = random_chance(random, 30);
}

static void choose_bulk(struct shape *shape, enum ibv_mtu max_mtu)
{
	shape->mtu = max_mtu;
	shape->qps = shape->requests = 8;
	shape->max_length = MIB;
	shape->max_bytes = 16 * MIB;
	shape->rounds = 20;
}

static void choose_many(struct shape *shape, uint64_t *random)
{
	shape->qps = random_between(random, 2000, 3000);
	shape->sq_depth = shape->rq_depth = 4;
	shape->requests = 3 * shape->qps;
	shape->max_length = 8192;
	shape->max_bytes = 32 * MIB;
	shape->rounds = 4;
	shape->srq = random_chance(random, 30);
}

static void choose_flood(struct shape *shape, uint64_t *random)
{
	shape->type = IBV_QPT_UC;
	shape->qps = random_magnitude(random, 8);
	shape->requests = 400;
	shape->max_length = MIB;
	shape->max_bytes = 16 * MIB;
}

struct shape shape_choose(uint64_t *random, enum profile profile, enum ibv_mtu max_mtu)
{
	struct shape shape = { .profile = profile, .type = IBV_QPT_RC, .max_bytes = 4 * MIB };

	shape.mtu = random_between(random, IBV_MTU_256, max_mtu);
	shape.sq_depth = random_magnitude(random, 128);
	shape.rq_depth = random_magnitude(random, 128);
	shape.rd_atomic = random_magnitude(random, 16);
	shape.rounds = random_between(random, 1, 4);
	shape.ipv6 = random_chance(random, 50);
	shape.cq_events = random_chance(random, 50);
	shape.own_context = random_chance(random, 25);

	if (profile == PROFILE_MIXED)
		choose_mixed(&shape, random);
	else if (profile == PROFILE_BULK)
		choose_bulk(&shape, max_mtu);
	else if (profile == PROFILE_MANY)
		choose_many(&shape, random);
	else
		choose_flood(&shape, random);

	if (shape.srq)
		shape.rq_depth = max(shape.rq_depth, shape.qps / 4);
	if (shape.type == IBV_QPT_UD)
		shape.max_length = shape_mtu_bytes(&shape);
	if (shape.type != IBV_QPT_RC) {
		/* Nothing says when the last packet has come, so these QPs serve only once. */
		shape.rounds = 1;
		shape.rq_depth = shape.requests;
	}
	return shape;
}
