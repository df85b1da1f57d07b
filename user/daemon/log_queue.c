// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/log_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"

#define EXIT_WAIT_SECONDS 2

/* A pipe, which takes a line whole or not at all. */
static int queue[2];
static pthread_t writer;
static uint64_t drops;

uint64_t log_queue_drops(void)
{
	return __atomic_load_n(&drops, __ATOMIC_RELAXED);
}

static void write_or_drop(int fd, const char *lines, size_t len)
{
	ssize_t written = TEMP_FAILURE_RETRY(write(fd, lines, len));

	for (size_t i = max(written, 0); i < len; i++)
		if (lines[i] == '\n')
			__atomic_fetch_add(&drops, 1, __ATOMIC_RELAXED);
}

static void enqueue(const char *line, size_t len)
{
	write_or_drop(queue[1], line, len);
}

static void *write_lines(void *arg)
{
	uint64_t reported = 0;
	char lines[PIPE_BUF];
	ssize_t len;

	while ((len = TEMP_FAILURE_RETRY(read(queue[0], lines, sizeof(lines)))) > 0) {
		uint64_t dropped;

		write_or_drop(STDERR_FILENO, lines, len);
		dropped = log_queue_drops();
		/* A short read has emptied the queue, and so ends with a whole line. */
		if (dropped == reported || len == sizeof(lines))
			continue;
		len = snprintf(lines, sizeof(lines),
			       "%s: dropped %" PRIu64 " lines that standard error did not take\n",
			       program_invocation_short_name, dropped - reported);
		if (write(STDERR_FILENO, lines, len) == len)
			reported = dropped;
	}
	return NULL;
}

static void finish(void)
{
	struct timespec deadline = { .tv_sec = time(NULL) + EXIT_WAIT_SECONDS };

	close(queue[1]);
	pthread_timedjoin_np(writer, NULL, &deadline);
}

int log_queue_start(void)
{
	int err;

	if (pipe2(queue, O_CLOEXEC) || fcntl(queue[1], F_SETFL, O_NONBLOCK))
		return -errno;
	err = pthread_create(&writer, NULL, write_lines, NULL);
	if (err)
		return -err;
	log_output = enqueue;
	return atexit(finish) || at_quick_exit(finish) ? -ENOMEM : 0;
}
