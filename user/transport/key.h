/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Memory regions and windows. The top 24 bits of a key find the object, and all 32 must match.
 * Keys are checked in every turn and for every packet received, so revoking one takes effect at
 * once.
 */
#ifndef XROCE_TRANSPORT_KEY_H
#define XROCE_TRANSPORT_KEY_H

#include <xroce/trace.h>

#include "transport/wqe.h"

enum key_type {
	KEY_REGION,
	KEY_WINDOW_1,
	KEY_WINDOW_2,
};

struct key {
	struct key *next;
	uint32_t value;
	enum key_type type;
	const void *pd;
	bool valid;		/* a window is valid only while bound */
	uint32_t invalidations; /* since it was last bound */
	uint32_t access;	/* enum ibv_access_flags */
	uint64_t iova, length;
	uint64_t addr; /* where iova lies in the consumer's memory */

	struct key *region; /* of a bound window */
	uint32_t qpn;	    /* the QP that a type 2 window was bound through */
	uint32_t windows;   /* bound to this region */
};

/* All zero is an empty table. */
struct key_table {
	struct key **buckets;
	uint32_t size, count;
};

/* Who is using a key. */
struct key_scope {
	struct key_table *table;
	const void *pd;
	uint32_t qpn;
};

/* Returns 0, -ENOMEM, or -EEXIST if the caller should draw another value. */
int key_insert(struct key_table *table, struct key *key);
void key_remove(struct key_table *table, struct key *key);
void key_table_free(struct key_table *table);

/* access is the flags needed, or 0 for a local read. Sets *addr if the whole range is allowed. */
enum xroce_key_fault key_resolve(const struct key_scope *scope, uint32_t value, uint64_t iova,
				 uint64_t length, uint32_t access, uint64_t *addr);

/* Whether it is a region whose owner does not need its bytes to arrive in order. */
bool key_is_relaxed(const struct key_scope *scope, uint32_t value);

/* The region or window, whether or not it is valid; or NULL. */
const struct key *key_lookup(const struct key_scope *scope, uint32_t value);

/* On failure, *bad_key is the key at fault. */
enum xroce_key_fault key_bind(const struct key_scope *scope, const struct window_bind *bind,
			      uint32_t *bad_key);

/* XROCE_KEY_INVALIDATED_TWICE is a warning: the key is invalid, as was asked. */
enum xroce_key_fault key_invalidate(const struct key_scope *scope, uint32_t value);

#endif
