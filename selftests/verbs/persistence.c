// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Regions that a FLUSH makes durable: on xroce, shared mappings of a file. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "flush.h"

#define MAPPED	      (256 << 10)
#define SIZE	      (MAPPED - 2 * GUARD)
#define PERSISTENT    ACCESS_FLUSH(FLUSH_PERSISTENT)
#define SYS_CACHESTAT 451

struct file {
	char path[32];
	int fd;
	uint8_t *memory;
};

static uint8_t *map(void *at, size_t len, int flags, int fd)
{
	void *memory = mmap(at, len, PROT_READ | PROT_WRITE, flags, fd, 0);

	check(memory != MAP_FAILED);
	return memory;
}

static void file_create(struct file *file)
{
	struct statfs fs;

	check_ok(statfs("/var/tmp", &fs));
	if (!dev.xroce || (fs.f_type != EXT4_SUPER_MAGIC && fs.f_type != XFS_SUPER_MAGIC))
		skip("this needs xroce, and /var/tmp on ext4 or XFS");
	*file = (struct file){ .path = "/var/tmp/verbs test XXXXXX" };
	check((file->fd = mkstemp(file->path)) >= 0);
	check_ok(ftruncate(file->fd, MAPPED));
	file->memory = map(NULL, MAPPED, MAP_SHARED, file->fd);
}

static void file_close(struct file *file)
{
	check_ok(munmap(file->memory, MAPPED));
	check_ok(close(file->fd));
}

static uint64_t unwritten_pages(const struct file *file)
{
	struct {
		uint64_t cached, dirty, writeback, evicted, recently_evicted;
	} pages;
	uint64_t whole_file[2] = { 0 };

	if (syscall(SYS_CACHESTAT, file->fd, whole_file, &pages, 0))
		skip("this needs cachestat(), of Linux 6.5");
	return pages.dirty + pages.writeback;
}

PAIR_CASE(persistent_flush_leaves_no_page_unwritten)
{
	struct file file;
	struct conn c;

	file_create(&file);
	flush_conn_create(&c, OPTIONS(.size = SIZE, .memory = file.memory),
			  ACCESS_FLUSH(FLUSH_GLOBAL) | PERSISTENT | IBV_ACCESS_RELAXED_ORDERING);
	check_ok(unlink(file.path));
	c.attr.timeout = 21; /* for a busy disk */
	conn_connect(&c);
	for (uint8_t round = 0; round < 4; round++) {
		step("round %u", round);
		buffer_refill(&c.buf);
		check_ok(fdatasync(file.fd));
		barrier();
		if (active) {
			post_op(&c, IBV_WR_RDMA_WRITE, 0, SIZE);
			post_flush(&c, (struct flush){ FLUSH_PERSISTENT | round / 2, round % 2, 0,
						       SIZE });
			expect_send(&c, IBV_WC_SUCCESS);
			expect_send(&c, IBV_WC_SUCCESS);
		} else {
			buffer_expect(&c.buf, 0, 0, SIZE);
		}
		barrier();
		check_eq(unwritten_pages(&file), 0);
		buffer_verify(&c.buf);
	}
	conn_close(&c);
	file_close(&file);
}

static struct ibv_mr *register_persistent(void *memory, int access)
{
	return ibv_reg_mr_iova2(dev.pd, memory, MAPPED, 0,
				IBV_ACCESS_LOCAL_WRITE | PERSISTENT | access);
}

static void flush_mapping(int flags, int fd)
{
	void *memory = map(NULL, MAPPED, flags, fd);
	struct conn c;

	step("flags 0x%x, descriptor %d", flags, fd);
	flush_conn_create(&c, OPTIONS(.size = SIZE, .memory = memory), PERSISTENT);
	conn_connect(&c);
	if (active) {
		post_flush(&c, (struct flush){ FLUSH_PERSISTENT, FLUSH_RANGE, 0, SIZE });
		expect_send(&c, IBV_WC_SUCCESS);
	}
	conn_close(&c);
	check_ok(munmap(memory, MAPPED));
}

PAIR_CASE(volatile_memory_has_nothing_to_sync)
{
	int memfd = memfd_create("volatile", 0);
	struct file file;

	file_create(&file);
	check_ok(unlink(file.path));
	check_ok(ftruncate(memfd, MAPPED));
	flush_mapping(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	flush_mapping(MAP_SHARED | MAP_ANONYMOUS, -1);
	flush_mapping(MAP_SHARED, memfd);
	flush_mapping(MAP_PRIVATE, file.fd);
	file_close(&file);
	check_ok(close(memfd));
}

SOLO_CASE(persistence_is_refused_for_what_cannot_be_synced)
{
	struct file file, other;

	file_create(&file);
	file_create(&other);
	check_refused(register_persistent(file.memory, IBV_ACCESS_ON_DEMAND), EINVAL);

	step("two files");
	map(file.memory + MAPPED / 2, MAPPED / 2, MAP_SHARED | MAP_FIXED, other.fd);
	check_refused(register_persistent(file.memory, 0), EINVAL);

	step("a deleted file");
	check_ok(unlink(file.path));
	check_ok(unlink(other.path));
	check_refused(register_persistent(other.memory, 0), EINVAL);
	file_close(&file);
	file_close(&other);
}

SOLO_CASE(persistent_region_keeps_its_file_and_the_record_locks)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct ibv_mr *mr;
	struct file file;

	file_create(&file);
	check_ok(fcntl(file.fd, F_SETLK, &lock));
	/* This makes two mappings of it. */
	check_ok(madvise(file.memory, MAPPED / 2, MADV_DONTFORK));
	mr = register_persistent(file.memory, 0);
	check_ok(unlink(file.path));
	check(mr);
	check(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &lock, sizeof(lock), 0));
	check_eq(errno, EOPNOTSUPP);
	check_ok(ibv_dereg_mr(mr));
	check_ok(fcntl(file.fd, F_OFD_GETLK, &lock));
	check_eq(lock.l_pid, getpid());
	file_close(&file);
}
