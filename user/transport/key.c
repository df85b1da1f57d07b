// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/key.h"

#include <errno.h>
#include <stdlib.h>

#define KEY_INDEX(value)     ((value) >> 8)
#define ACCESS_REMOTE_CHANGE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_REMOTE \
	(ACCESS_REMOTE_CHANGE | IBV_ACCESS_REMOTE_READ | FLUSH_ACCESS(XROCE_FLUSH_TYPES))

/* The link that points to a key with this index, or would. Keys are random, so they hash well. */
static struct key **link_to(const struct key_table *table, uint32_t value)
{
	struct key **link = &table->buckets[KEY_INDEX(value) & (table->size - 1)];

	while (*link && KEY_INDEX((*link)->value) != KEY_INDEX(value))
		link = &(*link)->next;
	return link;
}

static int grow(struct key_table *table)
{
	struct key_table bigger = { .size = max(2 * table->size, 16U), .count = table->count };

	bigger.buckets = calloc(bigger.size, sizeof(*bigger.buckets));
	if (!bigger.buckets)
		return -ENOMEM;
	for (uint32_t i = 0; i < table->size; i++) {
		for (struct key *key = table->buckets[i], *next; key; key = next) {
			next = key->next;
			key->next = NULL;
			*link_to(&bigger, key->value) = key;
		}
	}
	free(table->buckets);
	*table = bigger;
	return 0;
}

int key_insert(struct key_table *table, struct key *key)
{
	struct key **link;

	if (table->count == table->size && grow(table))
		return -ENOMEM;
	link = link_to(table, key->value);
	/* Programs use 0 and all ones for "no key". */
	if (*link || !KEY_INDEX(key->value) || !KEY_INDEX(~key->value))
		return -EEXIST;
	key->next = NULL;
	*link = key;
	table->count++;
	return 0;
}

static void unbind(struct key *window)
{
	if (window->region)
		window->region->windows--;
	window->region = NULL;
	window->valid = false;
}

void key_remove(struct key_table *table, struct key *key)
{
	unbind(key);
	*link_to(table, key->value) = key->next;
	table->count--;
}

void key_table_free(struct key_table *table)
{
	free(table->buckets);
	*table = (struct key_table){ 0 };
}

static enum xroce_key_fault find_by_index(const struct key_scope *scope, uint32_t value,
					  struct key **key)
{
	*key = scope->table->size ? *link_to(scope->table, value) : NULL;
	if (!*key)
		return XROCE_KEY_UNKNOWN;
	return (*key)->pd == scope->pd ? XROCE_KEY_OK : XROCE_KEY_WRONG_PD;
}

static enum xroce_key_fault find(const struct key_scope *scope, uint32_t value, struct key **key)
{
	enum xroce_key_fault fault = find_by_index(scope, value, key);

	return !fault && (*key)->value != value ? XROCE_KEY_STALE : fault;
}

static bool covers(const struct key *key, uint64_t iova, uint64_t length)
{
	return iova >= key->iova && length <= key->length &&
	       iova - key->iova <= key->length - length;
}

static enum xroce_key_fault why_invalid(const struct key *key)
{
	if (!key->invalidations)
		return XROCE_KEY_NOT_BOUND;
	return key->invalidations == 1 ? XROCE_KEY_INVALIDATED : XROCE_KEY_INVALIDATED_TWICE;
}

enum xroce_key_fault key_resolve(const struct key_scope *scope, uint32_t value, uint64_t iova,
				 uint64_t length, uint32_t access, uint64_t *addr)
{
	struct key *key;
	enum xroce_key_fault fault = find(scope, value, &key);

	if (fault)
		return fault;
	if (key->type != KEY_REGION && !(access & ACCESS_REMOTE))
		return XROCE_KEY_WRONG_TYPE;
	if (!key->valid)
		return why_invalid(key);
	if (key->type == KEY_WINDOW_2 && key->qpn != scope->qpn)
		return XROCE_KEY_WRONG_QP;
	if (access & ~key->access)
		return XROCE_KEY_NO_ACCESS;
	if (!covers(key, iova, length))
		return XROCE_KEY_OUT_OF_RANGE;
	*addr = key->addr + (iova - key->iova);
	return XROCE_KEY_OK;
}

bool key_is_relaxed(const struct key_scope *scope, uint32_t value)
{
	struct key *key;

	return !find(scope, value, &key) && key->access & IBV_ACCESS_RELAXED_ORDERING;
}

const struct key *key_lookup(const struct key_scope *scope, uint32_t value)
{
	struct key *key;

	return find(scope, value, &key) ? NULL : key;
}

static enum xroce_key_fault find_bindable_region(const struct key_scope *scope,
						 const struct window_bind *bind,
						 struct key **region)
{
	/* Persistence is a property of the memory, which a window cannot add. */
	uint32_t needed = IBV_ACCESS_MW_BIND |
			  (bind->access & FLUSH_ACCESS(XROCE_FLUSH_PERSISTENT)) |
			  (bind->access & ACCESS_REMOTE_CHANGE ? IBV_ACCESS_LOCAL_WRITE : 0);
	enum xroce_key_fault fault = find(scope, bind->mr_key, region);

	if (fault)
		return fault;
	if ((*region)->type != KEY_REGION || (*region)->access & IBV_ACCESS_ZERO_BASED)
		return XROCE_KEY_WRONG_TYPE;
	if (needed & ~(*region)->access)
		return XROCE_KEY_NO_ACCESS;
	return covers(*region, bind->iova, bind->length) ? XROCE_KEY_OK : XROCE_KEY_OUT_OF_RANGE;
}

enum xroce_key_fault key_bind(const struct key_scope *scope, const struct window_bind *bind,
			      uint32_t *bad_key)
{
	bool zero_based = bind->access & IBV_ACCESS_ZERO_BASED;
	struct key *window, *region = NULL;
	enum xroce_key_fault fault;

	/* The library loses track of a type 2 window's key, so only its index counts. */
	*bad_key = bind->mw_key;
	fault = find_by_index(scope, bind->mw_key, &window);
	if (fault)
		return fault;
	if (window->type == KEY_REGION || (window->type == KEY_WINDOW_1 && zero_based) ||
	    (window->type == KEY_WINDOW_2 && !bind->length))
		return XROCE_KEY_WRONG_TYPE;
	if (window->type == KEY_WINDOW_2 && window->valid)
		return XROCE_KEY_STILL_BOUND;

	/* Binding no bytes is how a type 1 window is invalidated. */
	if (bind->length) {
		*bad_key = bind->mr_key;
		fault = find_bindable_region(scope, bind, &region);
		if (fault)
			return fault;
	}
	unbind(window);
	window->value = (window->value & ~0xffU) | (bind->new_key & 0xff);
	window->invalidations = !region;
	if (!region)
		return XROCE_KEY_OK;

	region->windows++;
	window->region = region;
	window->valid = true;
	window->qpn = scope->qpn;
	window->access = bind->access & ACCESS_REMOTE;
	window->iova = zero_based ? 0 : bind->iova;
	window->length = bind->length;
	window->addr = region->addr + (bind->iova - region->iova);
	return XROCE_KEY_OK;
}

enum xroce_key_fault key_invalidate(const struct key_scope *scope, uint32_t value)
{
	struct key *key;
	enum xroce_key_fault fault = find(scope, value, &key);

	if (fault)
		return fault;
	if (key->type != KEY_WINDOW_2)
		return XROCE_KEY_WRONG_TYPE;
	if (key->valid && key->qpn != scope->qpn)
		return XROCE_KEY_WRONG_QP;
	unbind(key);
	return key->invalidations++ ? XROCE_KEY_INVALIDATED_TWICE : XROCE_KEY_OK;
}
