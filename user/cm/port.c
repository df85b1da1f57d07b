// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/port.h"

#include <errno.h>

/* The default of net.ipv4.ip_local_port_range. */
#define EPHEMERAL_FIRST 32768
#define EPHEMERAL_COUNT 28232

/* Some servers, qperf among them, tell the client their port before they listen on it. */
#define LISTEN_GRACE SEC

bool cm_ip_is_wildcard(const union xroce_gid *ip)
{
	return gid_is_ipv4(ip) ? !ip->word[3] : gid_is_zero(ip);
}

bool cm_ip_is_loopback(const union xroce_gid *ip)
{
	return gid_is_ipv4(ip) ? ip->raw[12] == 127 : !memcmp(ip, &in6addr_loopback, sizeof(*ip));
}

static struct list *port_bucket(struct cm *cm, uint16_t port)
{
	return &cm->ports[port % CM_BUCKETS];
}

static bool same_address(const struct cm_addr *a, const struct cm_addr *b)
{
	return gid_equal(&a->ip, &b->ip) && a->scope == b->scope;
}

static bool same_family(const struct cm_addr *a, const struct cm_addr *b)
{
	return gid_is_ipv4(&a->ip) == gid_is_ipv4(&b->ip);
}

static bool dual_stack(const struct cm_id *id, const struct cm_addr *addr)
{
	return gid_is_zero(&addr->ip) && !id->af_only;
}

static int check_conflicts(const struct cm_id *id, const struct cm_addr *addr, bool reuse)
{
	struct cm_id *other;

	list_for_each(other, port_bucket(id->cm, addr->port), by_port) {
		const struct cm_addr *taken = &other->local;

		if (other == id || other->space != id->space || taken->port != addr->port)
			continue;
		if (reuse && other->reuse_addr)
			continue;
		if (!same_family(addr, taken) && !dual_stack(id, addr) && !dual_stack(other, taken))
			continue;
		/* Not EADDRINUSE, unlike a socket. */
		if (cm_ip_is_wildcard(&addr->ip) || cm_ip_is_wildcard(&taken->ip))
			return -EADDRNOTAVAIL;
		if (same_address(addr, taken))
			return -EADDRINUSE;
	}
	return 0;
}

static int pick_port(const struct cm_id *id, struct cm_addr *addr)
{
	uint32_t start = id->cm->ops->random(id->cm) % EPHEMERAL_COUNT;

	for (uint32_t i = 0; i < EPHEMERAL_COUNT; i++) {
		addr->port = EPHEMERAL_FIRST + (start + i) % EPHEMERAL_COUNT;
		if (!check_conflicts(id, addr, false))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

int cm_bind(struct cm_id *id, const struct cm_addr *addr)
{
	struct cm_addr local = *addr;
	int err;

	if (id->state != CM_IDLE)
		return -EINVAL;
	err = local.port ? check_conflicts(id, &local, id->reuse_addr) : pick_port(id, &local);
	if (err)
		return err;
	id->local = local;
	id->state = CM_BOUND;
	id->bound_at = *id->cm->now;
	list_append(port_bucket(id->cm, local.port), &id->by_port);
	return 0;
}

void cm_release_port(struct cm_id *id)
{
	list_remove(&id->by_port);
}

int cm_listen(struct cm_id *id, uint32_t backlog)
{
	int err;

	if (id->state != CM_BOUND)
		return -EINVAL;
	/* A listener shares its port with nobody. */
	err = check_conflicts(id, &id->local, false);
	if (err)
		return err;
	id->reuse_addr = false;
	id->backlog = backlog && backlog < CM_MAX_BACKLOG ? backlog : CM_MAX_BACKLOG;
	id->state = CM_LISTEN;
	return 0;
}

void cm_request_taken(struct cm_id *listener)
{
	listener->backlog++;
}

static bool listens_on(const struct cm_id *id, const struct cm_addr *addr)
{
	if (cm_ip_is_wildcard(&id->local.ip))
		return same_family(&id->local, addr) || dual_stack(id, &id->local);
	return same_address(&id->local, addr);
}

struct cm_id *cm_find_listener(struct cm *cm, enum cm_port_space space, const struct cm_addr *addr)
{
	struct cm_id *id, *expected = NULL;

	list_for_each(id, port_bucket(cm, addr->port), by_port) {
		if (id->space != space || id->local.port != addr->port || !listens_on(id, addr))
			continue;
		if (id->state == CM_LISTEN)
			return id;
		if (id->state == CM_BOUND && *cm->now - id->bound_at < LISTEN_GRACE)
			expected = id;
	}
	return expected;
}
