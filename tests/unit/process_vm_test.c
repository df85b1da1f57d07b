// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A pid reaches only the address space that has the guard page. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "mem/process_vm.h"

static struct procmem descriptor;
static struct process_vm mem;
static const struct iovec pieces[] = { { "one ", 4 }, { "two", 4 } };

static char *map_pages(size_t count)
{
	char *pages = mmap(NULL, count * getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(pages != MAP_FAILED);
	return pages;
}

static void open_memory(pid_t pid, const void *guard)
{
	assert_int_equal(procmem_open(&descriptor, open("/proc/self/mem", O_RDWR)), 0);
	process_vm_open(&mem, &descriptor, pid, (uintptr_t)guard);
}

static size_t write_pieces(const char *to)
{
	return mem.memory.write(&mem.memory, (uintptr_t)to, pieces, ARRAY_SIZE(pieces));
}

static void pieces_move_without_the_descriptor(void **state)
{
	char *target = map_pages(1), back[8];

	open_memory(getpid(), map_pages(1));
	assert_true(memory_read(&mem.memory, (uintptr_t)target, back, sizeof(back)));
	procmem_close(&descriptor);
	assert_int_equal(write_pieces(target), sizeof(back));
	assert_true(memory_read(&mem.memory, (uintptr_t)target, back, sizeof(back)));
	assert_string_equal(back, "one two");
}

/* The child stands for a process that has been given the client's pid. */
static void write_with_pid_of_child(char *target)
{
	pid_t child = fork();
	char theirs = 1;

	if (!child)
		_exit(sleep(30));
	assert_true(child > 0);
	mem.pid = child;
	assert_int_equal(write_pieces(target), 8);
	process_vm_readv(child, &(struct iovec){ &theirs, 1 }, 1, &(struct iovec){ target, 1 }, 1,
			 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	assert_int_equal(theirs, 0);
	assert_string_equal(target, "one two");
	assert_false(mem.memory.vectored);
	assert_null(mem.memory.read_ranges);
}

static void a_pid_that_is_reused_later_is_not_written(void **state)
{
	char *target = map_pages(1), *guard = map_pages(1), byte;

	assert_int_equal(madvise(guard, 1, MADV_DONTFORK), 0);
	open_memory(getpid(), guard);
	assert_true(memory_read(&mem.memory, (uintptr_t)target, &byte, 1));
	assert_true(mem.memory.vectored);
	write_with_pid_of_child(target);
}

static void a_guard_that_another_process_has_too_proves_nothing(void **state)
{
	open_memory(getpid(), map_pages(1));
	write_with_pid_of_child(map_pages(1));
}

static void a_write_stops_at_an_unmapped_page(void **state)
{
	char *guard = map_pages(1), *end = map_pages(2) + getpagesize();

	open_memory(getpid(), guard);
	assert_int_equal(munmap(end, getpagesize()), 0);
	assert_int_equal(write_pieces(end - 6), 6);
	assert_memory_equal(end - 6, "one tw", 6);
	assert_true(mem.memory.vectored);
}

static void ranges_are_read_in_order_up_to_an_unmapped_page(void **state)
{
	char *guard = map_pages(1), *page = map_pages(2), *end = page + getpagesize();
	const struct memory_range ranges[] = { { (uintptr_t)end - 4, 4 },
					       { (uintptr_t)page, 3 },
					       { (uintptr_t)end, 1 },
					       { (uintptr_t)page, 1 } };
	char got[] = "..........";
	const struct iovec into[] = { { got, 2 }, { got + 3, 7 } };

	open_memory(getpid(), guard);
	assert_int_equal(munmap(end, getpagesize()), 0);
	memcpy(end - 4, "one", 4);
	memcpy(page, "two", 4);
	assert_int_equal(mem.memory.read_ranges(&mem.memory, ranges, ARRAY_SIZE(ranges), into, 2),
			 7);
	assert_memory_equal(got, "on.e\0two..", sizeof(got));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_move_without_the_descriptor),
		cmocka_unit_test(a_pid_that_is_reused_later_is_not_written),
		cmocka_unit_test(a_guard_that_another_process_has_too_proves_nothing),
		cmocka_unit_test(a_write_stops_at_an_unmapped_page),
		cmocka_unit_test(ranges_are_read_in_order_up_to_an_unmapped_page),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
