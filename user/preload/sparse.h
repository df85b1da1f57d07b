/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An array of pointers that can be read without a lock. Zeroed memory is an empty one. */
#ifndef XROCE_PRELOAD_SPARSE_H
#define XROCE_PRELOAD_SPARSE_H

#include "base/util.h"

#define SPARSE_FANOUT 2048

struct sparse {
	uint32_t end; /* above every index ever set */
	void **pages[SPARSE_FANOUT];
};

static inline uint32_t sparse_end(const struct sparse *array)
{
	return __atomic_load_n(&array->end, __ATOMIC_ACQUIRE);
}

static inline void *sparse_get(const struct sparse *array, uint32_t index)
{
	void **page;

	if (index >= sparse_end(array))
		return NULL;
	page = __atomic_load_n(&array->pages[index / SPARSE_FANOUT], __ATOMIC_ACQUIRE);
	return page ? __atomic_load_n(&page[index % SPARSE_FANOUT], __ATOMIC_SEQ_CST) : NULL;
}

/* Returns 0 or -ENOMEM. Cannot fail for an index that has been set before. */
int sparse_set(struct sparse *array, uint32_t index, void *item);
/* Clear an index that has been set before, if it still holds that item. Needs no lock. */
void sparse_clear_if(struct sparse *array, uint32_t index, void *item);
void sparse_free(struct sparse *array);

#endif
