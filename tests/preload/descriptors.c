// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Paths, and what programs do to descriptors. */
#include <dlfcn.h>
#include <limits.h>
#include <rdma/ib_user_verbs.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "rig.h"

#define FD_LIMIT 1024

static bool is_uverbs0(const struct stat *st)
{
	return S_ISCHR(st->st_mode) && st->st_rdev == 0;
}

CASE(nodes_are_character_devices)
{
	int fd = open(RIG_NODE, O_RDWR);
	struct statx stx;
	struct stat st;

	CHECK(fd >= 0 && fcntl(fd, F_GETFD) == 0);
	CHECK(!fstat(fd, &st) && is_uverbs0(&st));
	CHECK(!fstatat(fd, "", &st, AT_EMPTY_PATH) && is_uverbs0(&st));
	CHECK(!stat(RIG_NODE, &st) && is_uverbs0(&st));
	CHECK(!lstat(RIG_NODE, &st) && is_uverbs0(&st));
	CHECK(!statx(AT_FDCWD, RIG_NODE, 0, STATX_TYPE, &stx) && S_ISCHR(stx.stx_mode));
	CHECK(!access(RIG_NODE, R_OK | W_OK) && !access("/dev/infiniband/rdma_cm", R_OK | W_OK));
	FAILS(stat("/dev/infiniband/uverbs1", &st), ENOENT);
	FAILS(open("/dev/infiniband/uverbs00", O_RDWR), ENOENT);
	FAILS(open(RIG_NODE, O_DIRECTORY), ENOTDIR);
}

CASE(old_and_fortified_entry_points_agree)
{
	int (*xstat)(int, const char *, struct stat *) = dlsym(RTLD_DEFAULT, "__xstat");
	int (*fxstat)(int, int, struct stat *) = dlsym(RTLD_DEFAULT, "__fxstat64");
	int (*open_2)(const char *, int) = dlsym(RTLD_DEFAULT, "__open_2");
	struct stat st;

	CHECK(xstat && fxstat && open_2);
	CHECK(!xstat(1, RIG_NODE, &st) && is_uverbs0(&st));
	CHECK(!xstat(1, "/", &st) && S_ISDIR(st.st_mode));
	CHECK(!fxstat(1, open_2(RIG_NODE, O_RDWR), &st) && is_uverbs0(&st));
}

CASE(paths_resolve_within_sys)
{
	char path[PATH_MAX];

	CHECK(realpath("/sys/class/infiniband/xroce0/ports/../ports//1", path));
	CHECK(!strcmp(path, "/sys/devices/virtual/infiniband/xroce0/ports/1"));
	CHECK(realpath(RIG_NODE, path) && !strcmp(path, RIG_NODE));
	REFUSED(realpath("/sys/class/infiniband/xroce9", path), ENOENT);
}

CASE(malformed_commands_get_an_errno)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
	} no_response = { { IB_USER_VERBS_CMD_ALLOC_PD, 4, 1 }, 0 };
	int cm = open("/dev/infiniband/rdma_cm", O_RDWR);
	static char big[8192];
	struct rig rig;

	rig_open(&rig);
	FAILS(write(rig.context->cmd_fd, "x", 1), EINVAL);
	FAILS(write(rig.context->cmd_fd, big, sizeof(big)), EINVAL);
	FAILS(write(rig.context->cmd_fd, &no_response, sizeof(no_response)), EFAULT);
	FAILS(write(cm, "x", 1), EINVAL);
	FAILS(write(cm, big, sizeof(big)), EINVAL);
	rig_exchange(&rig);
}

static void replace_descriptor(struct rig *rig, int copy)
{
	CHECK(copy >= 0 && !close(rig->context->cmd_fd));
	rig->context->cmd_fd = copy;
	CHECK(!ibv_resize_cq(rig->cq, RIG_DEPTH));
	rig_exchange(rig);
}

CASE(copies_of_a_descriptor_work)
{
	struct rig rig;

	rig_open(&rig);
	replace_descriptor(&rig, dup(rig.context->cmd_fd));
	replace_descriptor(&rig, dup2(rig.context->cmd_fd, 100));
	replace_descriptor(&rig, dup3(rig.context->cmd_fd, 101, O_CLOEXEC));
	replace_descriptor(&rig, fcntl(rig.context->cmd_fd, F_DUPFD, 102));
	replace_descriptor(&rig, fcntl(rig.context->cmd_fd, F_DUPFD_CLOEXEC, 103));
	CHECK(dup2(103, 103) == 103);
	rig_exchange(&rig);
	rig_close(&rig);
}

static void check_is_pipe(int fd, int reader)
{
	struct stat st;
	char byte;

	CHECK(write(fd, "x", 1) == 1 && read(reader, &byte, 1) == 1);
	CHECK(!fstat(fd, &st) && S_ISFIFO(st.st_mode));
}

CASE(reused_numbers_are_ordinary_again)
{
	int ends[2], fd;

	CHECK(!pipe(ends));
	fd = open(RIG_NODE, O_RDWR);
	CHECK(fd >= 0 && dup2(ends[1], fd) == fd);
	check_is_pipe(fd, ends[0]);
	fd = open(RIG_NODE, O_RDWR);
	CHECK(fd >= 0 && syscall(SYS_dup3, ends[1], fd, 0) == fd);
	check_is_pipe(fd, ends[0]);
	check_device_works();
}

static int highest_fd(const struct rig *rig)
{
	return max(max(rig->context->cmd_fd, rig->context->async_fd), rig->channel->fd);
}

CASE(closing_every_other_descriptor_is_harmless)
{
	struct rig rig;

	rig_open(&rig);
	for (int fd = highest_fd(&rig) + 1; fd < FD_LIMIT; fd++)
		close(fd);
	CHECK(dup2(STDERR_FILENO, 200) == 200 && dup2(STDERR_FILENO, 900) == 900);
	CHECK(!close_range(highest_fd(&rig) + 1, ~0U, 0));
	CHECK(fcntl(200, F_GETFD) < 0 && fcntl(900, F_GETFD) < 0);
	CHECK(dup2(STDERR_FILENO, 200) == 200 && dup2(STDERR_FILENO, 900) == 900);
	closefrom(highest_fd(&rig) + 1);
	CHECK(fcntl(200, F_GETFD) < 0 && fcntl(900, F_GETFD) < 0);
	rig_exchange(&rig);
	check_device_works();
	rig_close(&rig);
}

CASE(overwriting_every_other_descriptor_is_harmless)
{
	struct rig rig;
	int ends[2];
	char byte;

	rig_open(&rig);
	CHECK(!pipe2(ends, O_NONBLOCK));
	for (int fd = max(highest_fd(&rig), ends[1]) + 1; fd < 600; fd++)
		CHECK(dup2(ends[1], fd) == fd);
	rig_exchange(&rig);
	check_device_works();
	rig_close(&rig);
	FAILS(read(ends[0], &byte, 1), EAGAIN);
}

CASE(losing_the_connection_fails_cleanly)
{
	struct rig rig;

	rig_open(&rig);
	for (int fd = highest_fd(&rig) + 1; fd < FD_LIMIT; fd++)
		syscall(SYS_close, fd);
	REFUSED(ibv_alloc_pd(rig.context), EIO);
	rig_close(&rig);
	check_device_works();
}

CASE(closed_devices_leave_nothing)
{
	int before;

	check_device_works();
	before = count_entries("/proc/self/fd");
	for (int i = 0; i < 20; i++)
		check_device_works();
	CHECK(count_entries("/proc/self/fd") == before);
	AWAIT(count_entries("/proc/self/task") == 1);
}

CASE(running_out_of_descriptors_is_an_errno)
{
	struct rlimit limit;
	int fd = -1, before;

	CHECK(!close(open(RIG_NODE, O_RDWR)));
	before = count_entries("/proc/self/fd");
	CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
	for (limit.rlim_cur = 3; fd < 0; limit.rlim_cur++) {
		CHECK(!setrlimit(RLIMIT_NOFILE, &limit));
		fd = open(RIG_NODE, O_RDWR);
		CHECK(fd >= 0 || errno == EMFILE);
	}
	CHECK(!close(fd) && count_entries("/proc/self/fd") == before);
}

/* For the test of `rdma resource`. */
CASE(hold_3000_qps)
{
	struct rig rig;

	rig_open(&rig);
	for (int i = 2; i < 3000; i++)
		rig_create_qp(&rig, NULL);
	printf("%u is connected to %u\n", rig.sender->qp_num, rig.receiver->qp_num);
	announce("ready");
	pause();
}
