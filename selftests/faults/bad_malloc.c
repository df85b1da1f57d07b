// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Preloaded into the daemon, this spoils allocations when a test says so. The two talk through the
 * file that BAD_MALLOC names, which holds a struct orders.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORT	   __attribute__((visibility("default")))
#define REAL(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))

struct orders {
	int32_t fail_in; /* counts allocations down, and the one that reaches 0 fails */
	int32_t leak;	 /* if not 0, the next free() does nothing but clear this */
};

static struct orders *orders;
static typeof(free) *real_free;

__attribute__((constructor)) static void map_orders(void)
{
	const char *path = getenv("BAD_MALLOC");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	real_free = REAL(free);
	orders = mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (orders == MAP_FAILED)
		abort();
	close(fd);
}

static bool fails(void)
{
	if (!orders || orders->fail_in <= 0 ||
	    __atomic_sub_fetch(&orders->fail_in, 1, __ATOMIC_RELAXED))
		return false;
	errno = ENOMEM;
	return true;
}

EXPORT void *malloc(size_t size)
{
	return fails() ? NULL : REAL(malloc)(size);
}

EXPORT void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : REAL(calloc)(count, size);
}

EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
	return fails() ? NULL : REAL(reallocarray)(old, count, size);
}

/* dlsym() itself calls this, so it cannot look anything up. */
EXPORT void free(void *memory)
{
	if (real_free &&
	    !(memory && orders && __atomic_exchange_n(&orders->leak, 0, __ATOMIC_RELAXED)))
		real_free(memory);
}
