// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "mem/process_vm.h"

#include <string.h>
#include <sys/random.h>

/*
 * The kernel copies the pieces in order. Where the processor may reorder those stores, each piece
 * needs its own range, because pinning a range's pages is a barrier.
 */
#if defined(__x86_64__) || defined(__i386__) || defined(__s390x__)
#define STORES_ARE_ORDERED true
#else
#define STORES_ARE_ORDERED false
#endif

typedef ssize_t process_vm_call(pid_t pid, const struct iovec *local, unsigned long local_count,
				const struct iovec *remote, unsigned long remote_count,
				unsigned long flags);

static struct iovec remote_range(uint64_t addr, size_t len)
{
	return (struct iovec){ (void *)(uintptr_t)addr, len }; // NOLINT(performance-no-int-to-ptr)
}

/* The client names the guard, so a mapped one does not show that the pid is still the client's. */
static bool pid_matches_descriptor(struct process_vm *mem)
{
	struct memory *descriptor = &mem->descriptor->memory;
	uint64_t written, seen = 0;
	struct iovec remote = remote_range(mem->guard, sizeof(seen));

	return getrandom(&written, sizeof(written), GRND_NONBLOCK) == sizeof(written) &&
	       descriptor->write(descriptor, mem->guard,
				 &(struct iovec){ &written, sizeof(written) },
				 1) == sizeof(written) &&
	       process_vm_readv(mem->pid, &(struct iovec){ &seen, sizeof(seen) }, 1, &remote, 1,
				0) == sizeof(seen) &&
	       seen == written;
}

/* The guard goes in remote[0], which the caller leaves free. Returns the other bytes moved. */
static size_t call_guarded(struct process_vm *mem, process_vm_call *call,
			   const struct iovec *pieces, int count, struct iovec *remote, int ranges)
{
	struct iovec local[MEMORY_PIECES_MAX + 1];
	uint8_t byte = 0;
	ssize_t moved;

	local[0] = (struct iovec){ &byte, 1 };
	memcpy(local + 1, pieces, count * sizeof(*pieces));
	remote[0] = remote_range(mem->guard, 1);
	if (!mem->compared) {
		mem->memory.vectored = pid_matches_descriptor(mem);
		mem->compared = true;
	}
	moved = mem->memory.vectored ? call(mem->pid, local, count + 1, remote, ranges, 0) : 0;
	if (moved > 0)
		return moved - 1;
	mem->memory.vectored = false;
	mem->memory.read_ranges = NULL;
	return 0;
}

/* Returns the bytes moved, and sets *wanted. */
static size_t move(struct process_vm *mem, process_vm_call *call, uint64_t addr,
		   const struct iovec *pieces, int count, size_t *wanted)
{
	struct iovec remote[MEMORY_PIECES_MAX + 1];
	int ranges = 1;

	*wanted = 0;
	for (int i = 0; i < count; i++) {
		if (!i || !STORES_ARE_ORDERED)
			remote[ranges++] = remote_range(addr + *wanted, 0);
		remote[ranges - 1].iov_len += pieces[i].iov_len;
		*wanted += pieces[i].iov_len;
	}
	return (uintptr_t)addr == addr ? call_guarded(mem, call, pieces, count, remote, ranges) : 0;
}

static size_t read_ranges(struct memory *memory, const struct memory_range *ranges, int range_count,
			  const struct iovec *pieces, int count)
{
	struct iovec remote[MEMORY_RANGES_MAX + 1];
	int i;

	for (i = 0; i < range_count && (uintptr_t)ranges[i].addr == ranges[i].addr; i++)
		remote[i + 1] = remote_range(ranges[i].addr, ranges[i].len);
	return call_guarded(container_of(memory, struct process_vm, memory), process_vm_readv,
			    pieces, count, remote, i + 1);
}

static size_t transfer(struct memory *memory, bool write, uint64_t addr, const struct iovec *pieces,
		       int count)
{
	struct process_vm *mem = container_of(memory, struct process_vm, memory);
	struct memory *fallback = mem->fallback;
	struct iovec rest[MEMORY_PIECES_MAX];
	size_t wanted, skip;
	size_t moved = move(mem, write ? process_vm_writev : process_vm_readv, addr, pieces, count,
			    &wanted);

	if (moved == wanted)
		return moved;
	/* What has been written may have been seen and changed, and must not be written again. */
	for (skip = moved; skip >= pieces->iov_len; count--)
		skip -= pieces++->iov_len;
	memcpy(rest, pieces, count * sizeof(*pieces));
	rest[0] = (struct iovec){ (uint8_t *)pieces->iov_base + skip, pieces->iov_len - skip };
	return moved +
	       (write ? fallback->write : fallback->read)(fallback, addr + moved, rest, count);
}

static size_t read_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			  int count)
{
	return transfer(memory, false, addr, pieces, count);
}

static size_t write_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			   int count)
{
	return transfer(memory, true, addr, pieces, count);
}

static bool atomic(struct memory *memory, uint64_t addr, const struct atomic_op *op,
		   uint64_t *original)
{
	struct memory *fallback = container_of(memory, struct process_vm, memory)->fallback;

	return fallback->atomic(fallback, addr, op, original);
}

void process_vm_open(struct process_vm *mem, struct procmem *descriptor, pid_t pid, uint64_t guard)
{
	*mem = (struct process_vm){
		.memory = { .read = read_memory,
			    .write = write_memory,
			    .read_ranges = read_ranges,
			    .atomic = atomic,
			    .vectored = true },
		.descriptor = descriptor,
		.fallback = &descriptor->memory,
		.pid = pid,
		.guard = guard,
	};
}
