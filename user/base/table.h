/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Objects by small integer handle. All zero is an empty table. */
#ifndef XROCE_BASE_TABLE_H
#define XROCE_BASE_TABLE_H

#include "base/util.h"

struct table {
	void **slots;
	uint32_t size, count;
	uint32_t lowest_free; /* no slot below this is free */
};

/* Returns the lowest free handle, or -ENOMEM. */
int table_add(struct table *table, void *object);
void table_remove(struct table *table, uint32_t handle);
void table_free(struct table *table);

static inline void *table_get(const struct table *table, uint32_t handle)
{
	return handle < table->size ? table->slots[handle] : NULL;
}

/* The body may remove any entry. */
#define table_for_each(pos, table)                               \
	for (uint32_t slot_ = 0; slot_ < (table)->size; slot_++) \
		for ((pos) = (table)->slots[slot_]; (pos); (pos) = NULL)

#endif
