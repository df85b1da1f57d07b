// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/tap.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/timer.h"
#include "cli/cli.h"
#include "cli/text.h"

/* The reader polls, because waking it would cost the daemon a system call. */
#define POLL_MS 10

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
	interrupted = true;
}

/* A second signal is fatal, for when the output is blocked. */
static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = interrupt,
				    .sa_flags = SA_RESTART | SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
}

static bool map_queue(struct tap *tap, struct message_fds *fds)
{
	struct stat status;

	tap->shared = fds->count != 1 || fstat(fds->fd[0], &status)
			      ? MAP_FAILED
			      : mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED,
				     fds->fd[0], 0);
	if (tap->shared == MAP_FAILED)
		log_line("cannot map the daemon's buffer: %m");
	message_fds_close(fds);
	return tap->shared != MAP_FAILED;
}

bool tap_open(struct tap *tap, enum xroce_request_op op, uint32_t qpn)
{
	struct rpc_call call = { .op = op, .arg = qpn };
	int err;

	*tap = (struct tap){ 0 };
	if (!cli_connect(&tap->rpc))
		return false;
	err = rpc_call(tap->rpc.sock, &call);
	if (err)
		explain_refusal(err, qpn);
	if (err || !map_queue(tap, &call.fds)) {
		rpc_close(&tap->rpc);
		return false;
	}
	tap->file = call.value;
	tap->epoch = clock_read(CLOCK_REALTIME) - clock_now();
	catch_signals();
	return true;
}

/* What the daemon has written by then stays readable. */
static void stop(struct tap *tap)
{
	if (tap->file)
		rpc_call(tap->rpc.sock, &(struct rpc_call){ .op = XROCE_CLOSE, .arg = tap->file });
	tap->file = 0;
}

void tap_close(struct tap *tap)
{
	munmap(tap->shared, sizeof(*tap->shared) + tap->shared->size);
	rpc_close(&tap->rpc);
}

static void copy_out(const struct xroce_tap *shared, uint64_t position, void *to, size_t len)
{
	size_t at = position & (shared->size - 1), first = min(len, shared->size - at);

	memcpy(mempcpy(to, shared->data + at, first), shared->data, len - first);
}

static bool is_empty(const struct tap *tap)
{
	return tap->shared->read == __atomic_load_n(&tap->shared->written, __ATOMIC_ACQUIRE);
}

bool tap_read(struct tap *tap, struct tap_record *record)
{
	struct xroce_record *head = &record->head;
	uint64_t position = tap->shared->read;

	if (interrupted)
		stop(tap);
	if (is_empty(tap))
		return false;
	copy_out(tap->shared, position, head, sizeof(*head));
	position += sizeof(*head);
	head->len = min(head->len, sizeof(record->tail) - 1);
	copy_out(tap->shared, position, record->tail, head->len);
	record->tail[head->len] = '\0';
	__atomic_store_n(&tap->shared->read, position + head->len, __ATOMIC_RELEASE);
	return true;
}

bool tap_wait(struct tap *tap)
{
	struct pollfd daemon = { .fd = tap->rpc.sock, .events = POLLIN };

	if (tap->file && poll(&daemon, 1, POLL_MS) > 0) {
		tap->daemon_gone = true;
		tap->file = 0;
	}
	return tap->file || !is_empty(tap);
}

uint64_t tap_lost(const struct tap *tap)
{
	return __atomic_load_n(&tap->shared->lost, __ATOMIC_ACQUIRE);
}
