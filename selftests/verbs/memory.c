// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Registration of every kind of memory that a program has. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "conn.h"

#define SIZE 30000
#define ROOM (SIZE + 2 * GUARD)

/* Uses the memory as the source and the target of local and of remote accesses. */
static void exercise(struct conn *c)
{
	const uint32_t third = SIZE / 3;

	send_message(c, 0, third);
	if (active) {
		post_op(c, IBV_WR_RDMA_WRITE, third, third);
		post_op(c, IBV_WR_RDMA_READ, 2 * third, third);
		expect_send(c, IBV_WC_SUCCESS);
		expect_send(c, IBV_WC_SUCCESS);
		buffer_expect(&c->buf, 2 * third, 2 * third, third);
	} else {
		buffer_expect(&c->buf, third, third, third);
	}
	conn_close(c);
}

static void exercise_memory(void *memory)
{
	struct conn c;

	conn_open(&c, OPTIONS(.size = SIZE, .memory = memory));
	exercise(&c);
}

static uint8_t *map(size_t size, int protection, int flags, int fd)
{
	void *memory = mmap(NULL, size, protection, flags, fd, 0);

	check(memory != MAP_FAILED);
	return memory;
}

static uint8_t *map_anonymous(size_t size)
{
	return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

PAIR_CASE(memory_on_the_heap)
{
	exercise_memory(NULL);
}

PAIR_CASE(memory_on_the_stack)
{
	uint8_t memory[ROOM];

	exercise_memory(memory);
}

PAIR_CASE(memory_in_static_data)
{
	static uint8_t memory[ROOM];

	exercise_memory(memory);
}

static void exercise_file(int sharing)
{
	static uint8_t on_disk[ROOM], zeros[ROOM];
	FILE *file = tmpfile();
	uint8_t *memory;

	check(file);
	check_ok(ftruncate(fileno(file), ROOM));
	memory = map(ROOM, PROT_READ | PROT_WRITE, sharing, fileno(file));
	exercise_memory(memory);
	check_eq(pread(fileno(file), on_disk, ROOM, 0), ROOM);
	check_ok(memcmp(on_disk, sharing == MAP_SHARED ? memory : zeros, ROOM));
	munmap(memory, ROOM);
	fclose(file);
}

PAIR_CASE(memory_in_a_shared_file_mapping)
{
	exercise_file(MAP_SHARED);
}

PAIR_CASE(memory_in_a_private_file_mapping)
{
	exercise_file(MAP_PRIVATE);
}

PAIR_CASE(read_only_memory_is_a_source)
{
	uint8_t *memory = map_anonymous(ROOM);
	struct conn c;

	conn_open(&c, OPTIONS(.size = SIZE, .memory = memory));
	if (active) {
		check_ok(mprotect(memory, ROOM, PROT_READ));
		buffer_register(&c.buf, dev.pd, c.buf.iova, IBV_ACCESS_REMOTE_READ);
	}
	buffer_share(&c.buf, c.buf.mr->rkey);
	send_message(&c, 0, SIZE / 2);
	if (!active) {
		post_op(&c, IBV_WR_RDMA_READ, SIZE / 2, SIZE / 2);
		expect_send(&c, IBV_WC_SUCCESS);
		buffer_expect(&c.buf, SIZE / 2, SIZE / 2, SIZE / 2);
	}
	conn_close(&c);
	munmap(memory, ROOM);
}

PAIR_CASE(memory_at_any_iova)
{
	static const uint64_t iovas[] = { 0, 0x1003, 0xdead00000000beef, UINT64_MAX - SIZE };
	struct conn c;

	for (size_t i = 0; i < ARRAY_SIZE(iovas); i++) {
		uint64_t iova = iovas[i];

		step("iova %#llx", (unsigned long long)iova);
		conn_open(&c, OPTIONS(.size = SIZE));
		/* The kernel wants the iova and the address at the same place in their pages. */
		if (!dev.xroce)
			iova = (iova & 0xffffffffff0000) | ((uintptr_t)c.buf.data & 0xffff);
		buffer_register(&c.buf, dev.pd, iova, ACCESS_ALL);
		buffer_share(&c.buf, c.buf.mr->rkey);
		exercise(&c);
	}
}

SOLO_CASE(registration_checks_the_range)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	uint8_t *memory = map_anonymous(6 * page);

	check_ok(mprotect(memory + page, page, PROT_READ));
	check_ok(mprotect(memory + 2 * page, page, PROT_NONE));
	check_ok(munmap(memory + 4 * page, page));

	check_refused(ibv_reg_mr(dev.pd, memory, page + 1, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	check_refused(ibv_reg_mr(dev.pd, memory, 2 * page + 1, 0), EFAULT);
	check_refused(ibv_reg_mr(dev.pd, memory + 3 * page, 3 * page, 0), EFAULT);
	check_refused(ibv_reg_mr(dev.pd, memory, page, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	check_refused(ibv_reg_mr(dev.pd, memory, page, IBV_ACCESS_REMOTE_ATOMIC), EINVAL);
	check(!ibv_reg_mr(dev.pd, memory, SIZE_MAX, 0));
	munmap(memory, 6 * page);
}

/* Programs register and deregister in a loop; a key just given up must not come straight back. */
SOLO_CASE(keys_are_hard_to_guess)
{
	uint32_t keys[200];
	int repeated_steps = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct ibv_mr *mr = ibv_reg_mr(dev.pd, keys, sizeof(keys), ACCESS_ALL);

		check(mr);
		keys[i] = mr->rkey;
		check_ok(ibv_dereg_mr(mr));
		check(i < 1 || keys[i] != keys[i - 1]);
		repeated_steps += i >= 2 && (keys[i] >> 8) - (keys[i - 1] >> 8) ==
						    (keys[i - 1] >> 8) - (keys[i - 2] >> 8);
	}
	check(!dev.xroce || repeated_steps < 10);
}

/* The peer writes without pause, alternating two patterns, while the region is taken away. */
PAIR_CASE(deregistration_stops_writes_at_once)
{
	const uint32_t len = 1 << 19;
	struct request r;
	struct conn c;

	conn_open(&c, OPTIONS(.size = len + 1));
	if (active) {
		struct ibv_wc wc;

		do {
			request_init(&r, &c, IBV_WR_RDMA_WRITE, 0, len);
			r.sge.addr += c.sends_posted % 2;
			post(&c, &r);
			wc = next_send(&c);
		} while (wc.status == IBV_WC_SUCCESS);
		check_eq(wc.status, IBV_WC_REM_ACCESS_ERR);
	} else {
		wait_until(__atomic_load_n(c.buf.data, __ATOMIC_RELAXED) != c.buf.expected[0]);
		check_ok(ibv_dereg_mr(c.buf.mr));
		c.buf.mr = NULL;
		buffer_accept(&c.buf, 0, len);
	}
	conn_close(&c);
}
