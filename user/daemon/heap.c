// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/heap.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <unistd.h>

static sem_t wanted, done;

static void *trim_main(void *arg)
{
	while (!TEMP_FAILURE_RETRY(sem_wait(&wanted))) {
		malloc_trim(0);
		sem_post(&done);
	}
	return NULL;
}

int heap_start(void)
{
	pthread_t thread;
	int err;

	if (sem_init(&wanted, false, 0) || sem_init(&done, false, 0))
		return -errno;
	err = pthread_create(&thread, NULL, trim_main, NULL);
	err = err ?: pthread_setschedparam(thread, SCHED_OTHER, &(struct sched_param){ 0 });
	return -(err ?: pthread_detach(thread));
}

void heap_trim(void)
{
	if (!sem_post(&wanted))
		TEMP_FAILURE_RETRY(sem_wait(&done));
}
