// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/sparse.h"

#include <errno.h>
#include <stdlib.h>

int sparse_set(struct sparse *array, uint32_t index, void *item)
{
	void **page;

	if (index / SPARSE_FANOUT >= SPARSE_FANOUT)
		return -ENOMEM;
	page = array->pages[index / SPARSE_FANOUT];
	if (!page && !(page = calloc(SPARSE_FANOUT, sizeof(*page))))
		return -ENOMEM;
	__atomic_store_n(&array->pages[index / SPARSE_FANOUT], page, __ATOMIC_RELEASE);
	__atomic_store_n(&page[index % SPARSE_FANOUT], item, __ATOMIC_SEQ_CST);
	if (index >= array->end)
		__atomic_store_n(&array->end, index + 1, __ATOMIC_RELEASE);
	return 0;
}

void sparse_clear_if(struct sparse *array, uint32_t index, void *item)
{
	void **page = __atomic_load_n(&array->pages[index / SPARSE_FANOUT], __ATOMIC_ACQUIRE);

	__atomic_compare_exchange_n(&page[index % SPARSE_FANOUT], &item, NULL, false,
				    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

void sparse_free(struct sparse *array)
{
	for (uint32_t i = 0; i < DIV_ROUND_UP(array->end, SPARSE_FANOUT); i++)
		free(array->pages[i]);
}
