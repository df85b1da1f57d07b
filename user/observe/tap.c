// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Every tap costs the workers a little for each event. */
#define TAPS_PER_USER 8

static uint32_t count_taps(const struct list *taps, uid_t uid)
{
	const struct tap *tap;
	uint32_t count = 0;

	list_for_each(tap, taps, node)
		count += tap->file.client->uid == uid;
	return count;
}

/* Sealed, or the reader could shrink it and have us die of SIGBUS. Populated for the workers. */
static int map_queue(struct tap *tap)
{
	size_t len = sizeof(*tap->shared) + tap->size;
	void *shared;

	tap->fd = memfd_create("xroce-tap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (tap->fd < 0 || ftruncate(tap->fd, len) ||
	    fcntl(tap->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	shared = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, tap->fd, 0);
	if (shared == MAP_FAILED)
		return -errno;
	tap->shared = shared;
	tap->shared->size = tap->size;
	return 0;
}

int tap_open(struct tap **out, const struct list *taps, uint64_t size, const struct file_type *type,
	     struct client *client, struct command *cmd)
{
	struct tap *tap;
	int err;

	if (count_taps(taps, client->uid) >= TAPS_PER_USER)
		return -EUSERS;
	tap = malloc(sizeof(*tap));
	if (!tap)
		return -ENOMEM;
	*tap = (struct tap){ .size = size,
			     .for_root = client->is_root,
			     .lock = PTHREAD_MUTEX_INITIALIZER };
	err = map_queue(tap) ?: client_add_file(client, &tap->file, type);
	if (err) {
		tap_close(tap);
		return err;
	}
	cmd->value = tap->file.number;
	cmd->fds_out = (struct message_fds){ .fd = { tap->fd }, .count = 1 };
	*out = tap;
	return 0;
}

void tap_close(struct tap *tap)
{
	if (tap->shared)
		munmap(tap->shared, sizeof(*tap->shared) + tap->size);
	if (tap->fd >= 0)
		close(tap->fd);
	free(tap);
}

static void append(struct tap *tap, const void *data, size_t len)
{
	size_t at = tap->written & (tap->size - 1), first = min(len, tap->size - at);

	memcpy(tap->shared->data + at, data, first);
	memcpy(tap->shared->data, (const uint8_t *)data + first, len - first);
	tap->written += len;
}

void tap_lose(struct tap *tap, uint64_t records)
{
	tap->lost += records;
	__atomic_store_n(&tap->shared->lost, tap->lost, __ATOMIC_RELEASE);
}

/* A reader that lies about its position garbles only what it reads. */
void tap_put(struct tap *tap, struct xroce_record *record, const void *tail)
{
	uint64_t used;

	pthread_mutex_lock(&tap->lock);
	used = tap->written - __atomic_load_n(&tap->shared->read, __ATOMIC_ACQUIRE);
	if (used > tap->size - sizeof(*record) - record->len) {
		tap_lose(tap, 1);
	} else {
		record->lost = tap->lost;
		append(tap, record, sizeof(*record));
		append(tap, tail, record->len);
		__atomic_store_n(&tap->shared->written, tap->written, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&tap->lock);
}
