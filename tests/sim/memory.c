// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A host's memory, which objects to any write that no request has asked for. */
#include <stdlib.h>

#include "tests/sim/sim.h"

#define MEMORY_SIZE (64U << 20)
#define BUFFERS_MAX 32768
#define IOVA	    UINT64_C(0xfffe00000000)
#define WORD	    8

const uint8_t *random_content(void)
{
	static uint8_t noise[SIM_MESSAGE + 65536];
	uint64_t state = 0;

	if (!noise[0])
		for (size_t i = 0; i < sizeof(noise); i++)
			noise[i] = 1 + prng_next(&state) % 255;
	return noise + below(sizeof(noise) - SIM_MESSAGE);
}

struct buffer *buffer_create(struct host *host, uint32_t len, bool adjacent)
{
	struct buffer *buffer = &host->buffers[host->buffer_count++];

	if (!adjacent)
		host->used = (host->used + 2 * WORD) & -WORD;
	*buffer = (struct buffer){ .addr = host->used, .len = len };
	host->used += len;
	check(host->buffer_count < BUFFERS_MAX && host->used <= MEMORY_SIZE);
	memset(buffer_bytes(host, buffer), 0, len);
	return buffer;
}

uint8_t *buffer_bytes(const struct host *host, const struct buffer *buffer)
{
	return host->bytes + buffer->addr;
}

uint64_t buffer_iova(const struct buffer *buffer)
{
	return IOVA + buffer->addr;
}

static uint64_t end_of(const struct buffer *buffer)
{
	return buffer->addr + buffer->len;
}

/* The buffer at addr, or after the padding there. */
static struct buffer *buffer_from(const struct host *host, uint64_t addr)
{
	uint32_t low = 0, high = host->buffer_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (end_of(&host->buffers[middle]) <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	check(low < host->buffer_count);
	return &host->buffers[low];
}

/* How much of a range lies before its first hole. */
static size_t mapped(const struct host *host, uint64_t addr, size_t len)
{
	for (uint64_t at = addr; at < addr + len; at = end_of(buffer_from(host, at)))
		if (buffer_from(host, at)->unmapped)
			return at - addr;
	return len;
}

static size_t read_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			  int count)
{
	struct host *host = container_of(memory, struct host, memory);
	size_t got = 0;

	check(!memory->suspended && !host->engine.burst_len);
	check(buffer_from(host, addr)->addr <= addr);
	host->reads++;
	host->ranges_read++;
	for (int i = 0; i < count; i++) {
		size_t len = mapped(host, addr + got, pieces[i].iov_len);

		if (len)
			memcpy(pieces[i].iov_base, host->bytes + addr + got, len);
		got += len;
		if (len < pieces[i].iov_len)
			break;
	}
	return got;
}

static size_t read_ranges(struct memory *memory, const struct memory_range *ranges, int range_count,
			  const struct iovec *pieces, int count)
{
	struct host *host = container_of(memory, struct host, memory);
	const struct iovec *end = pieces + count;
	size_t got = 0, within = 0;

	check(!memory->suspended && !host->engine.burst_len);
	check(range_count <= MEMORY_RANGES_MAX && count <= MEMORY_PIECES_MAX);
	host->reads++;
	for (const struct memory_range *range = ranges; range < ranges + range_count; range++) {
		size_t len = mapped(host, range->addr, range->len), part;

		check(buffer_from(host, range->addr)->addr <= range->addr);
		host->ranges_read++;
		for (size_t at = 0; at < len; at += part) {
			check(pieces < end);
			part = min(len - at, pieces->iov_len - within);
			memcpy(pieces->iov_base + within, host->bytes + range->addr + at, part);
			within = (within + part) % pieces->iov_len;
			pieces += !within;
		}
		got += len;
		if (len < range->len)
			return got;
	}
	check(pieces == end);
	return got;
}

void memory_allow_ranges(struct host *host, bool allowed)
{
	host->memory.read_ranges = allowed ? read_ranges : NULL;
}

/* A program that polls the last byte of a WRITE must find all the others in place. */
static void check_target(const struct host *host, const struct buffer *target, uint64_t addr,
			 size_t len)
{
	/* One piece may hold the end of one message and the start of its neighbour. */
	uint64_t from = max(addr, target->addr), to = min(addr + len, end_of(target));

	check(!memcmp(host->bytes + from, target->content + (from - target->addr), to - from));
	if (to < end_of(target))
		return;
	check(to - from <= WORD);
	check(!memcmp(buffer_bytes(host, target), target->content, target->len));
}

static void write_piece(struct host *host, uint64_t addr, const void *buf, size_t len)
{
	memcpy(host->bytes + addr, buf, len);
	host->busy_until += len * sim.link.write_time / 4096;
	for (uint64_t at = addr; at < addr + len;) {
		const struct buffer *buffer = buffer_from(host, at);

		check(buffer->addr <= at && buffer->writable);
		if (buffer->content)
			check_target(host, buffer, addr, len);
		at = end_of(buffer);
	}
}

static size_t write_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			   int count)
{
	struct host *host = container_of(memory, struct host, memory);
	size_t written = 0;

	check(!memory->suspended && !host->engine.burst_len);
	for (int i = 0; i < count; i++) {
		size_t len = mapped(host, addr + written, pieces[i].iov_len);

		write_piece(host, addr + written, pieces[i].iov_base, len);
		written += len;
		if (len < pieces[i].iov_len)
			break;
	}
	return written;
}

void memory_start(struct host *host)
{
	if (!host->bytes) {
		host->bytes = malloc(MEMORY_SIZE);
		host->buffers = calloc(BUFFERS_MAX, sizeof(*host->buffers));
		check(host->bytes && host->buffers);
	}
	host->used = host->buffer_count = host->reads = host->ranges_read = 0;
	host->memory = (struct memory){ .read = read_memory,
					.write = write_memory,
					.atomic = memory_read_modify_write };
	memory_allow_ranges(host, sim.seed & 2);
	host->region = (struct key){
		.value = 0xabcd00 + (host - sim.hosts),
		.type = KEY_REGION,
		.pd = host,
		.valid = true,
		.access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			  IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND |
			  ACCESS_FLUSH,
		.iova = IOVA,
		.length = MEMORY_SIZE,
	};
	check(!key_insert(&host->keys, &host->region));
}
