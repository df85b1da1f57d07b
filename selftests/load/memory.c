// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Work that keeps this process's mmap_lock busy. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "load.h"

static atomic_bool mapping;

static void *map_and_unmap(void *unused)
{
	while (mapping) {
		must(!munmap(map_anonymous(REGION_SIZE), REGION_SIZE));
		usleep(100);
	}
	return NULL;
}

/* BYTES. Registers untouched memory, and keeps it, while another thread maps and unmaps. */
void memory_register(void)
{
	size_t size = next_number();
	void *memory = map_anonymous(size);
	pthread_t thread;

	/* EINVAL: this kernel has no huge pages anyway. */
	must(!madvise(memory, size, MADV_NOHUGEPAGE) || errno == EINVAL);
	mapping = true;
	must_succeed(pthread_create(&thread, NULL, map_and_unmap, NULL));
	must(ibv_reg_mr(dev.pd, memory, size, FULL_ACCESS));
	mapping = false;
	must_succeed(pthread_join(thread, NULL));
}

void memory_fork(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(EXIT_SUCCESS);
	must(child > 0 && waitpid(child, &status, 0) == child && !status);
}
