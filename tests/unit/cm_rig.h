/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Connection managers on virtual time, joined by a network that misbehaves to order. */
#ifndef XROCE_TESTS_UNIT_CM_RIG_H
#define XROCE_TESTS_UNIT_CM_RIG_H

#include "cm/cm.h"

#define RIG_NODES  3
#define RIG_APPS   64
#define RIG_EVENTS 8
#define RIG_MTU	   5

struct rig_node {
	struct cm cm;
	union xroce_gid gid;
	uint64_t guid;
};

/* The owner of an id, with what it has been told. */
struct rig_app {
	struct cm_id *id; /* NULL once destroyed */
	struct rig_app *listener;
	uint32_t event_count;
	enum cm_event_type events[RIG_EVENTS];
	struct cm_event last;
	uint8_t private_data[CM_MAX_PRIVATE];
};

struct rig {
	uint64_t now, seed;
	struct timers timers;
	struct rig_node nodes[RIG_NODES];
	struct rig_app apps[RIG_APPS];
	uint32_t app_count;
	void (*on_event)(struct rig_app *app); /* may not call the connection manager */

	uint32_t loss, duplication; /* percent */
	uint64_t max_delay;
	uint32_t lose[CM_SIDR_REP + 1]; /* how many of the next messages of each kind */
	uint32_t sent[CM_SIDR_REP + 1];
	uint8_t last_mad[XROCE_MAD_LEN];
	uint64_t digest; /* of every MAD, and of when it was sent */
	bool verbose;

	/* What the connection managers get for their next random numbers. */
	const uint32_t *script;
	size_t script_len;
};

extern struct rig rig;

/* Node n has 192.0.2.(n+1) or 2001:db8::(n+1). */
void rig_start(uint64_t seed, bool ipv6);
/* Destroy every id, let time run out, and return how many ids are left. */
uint32_t rig_finish(void);

uint64_t rig_below(uint64_t limit);
void rig_run(uint64_t duration);
/* Run until no timer is left. */
void rig_settle(void);

struct cm_path rig_path(int from, int to);
struct rig_app *rig_create(int node, enum cm_port_space space);
void rig_destroy(struct rig_app *app);
/* On the dual-stack wildcard. */
struct rig_app *rig_listen(int node, enum cm_port_space space, uint16_t port, uint32_t backlog);
/* Ready for cm_connect(). */
struct rig_app *rig_resolve(int from, uint16_t from_port, int to, uint16_t port,
			    enum cm_port_space space);

#endif
