// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int grow(struct table *table)
{
	uint32_t size = table->size ? 2 * table->size : 16;
	void **slots = reallocarray(table->slots, size, sizeof(*slots));

	if (!slots)
		return -ENOMEM;
	memset(slots + table->size, 0, (size - table->size) * sizeof(*slots));
	table->slots = slots;
	table->size = size;
	return 0;
}

int table_add(struct table *table, void *object)
{
	uint32_t handle = table->lowest_free;

	if (table->count == table->size && grow(table))
		return -ENOMEM;
	while (table->slots[handle])
		handle++;
	table->slots[handle] = object;
	table->lowest_free = handle + 1;
	table->count++;
	return handle;
}

void table_remove(struct table *table, uint32_t handle)
{
	table->slots[handle] = NULL;
	table->lowest_free = min(table->lowest_free, handle);
	table->count--;
}

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}
