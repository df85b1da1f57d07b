// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/real.h"

#include <dlfcn.h>

#define REAL_NAME(name) #name,
static const char *const names[REAL_COUNT] = { REAL_FUNCTIONS(REAL_NAME) };

void *real_functions[REAL_COUNT];

void *real_resolve(enum real_function which)
{
	int saved = errno;
	void *function = dlsym(RTLD_NEXT, names[which]);

	__atomic_store_n(&real_functions[which], function, __ATOMIC_RELAXED);
	errno = saved;
	return function;
}

/* dlsym is not safe in a signal handler. An earlier constructor resolves names on first use. */
static __attribute__((constructor)) void resolve_all(void)
{
	for (int which = 0; which < REAL_COUNT; which++)
		real_function(which);
}
