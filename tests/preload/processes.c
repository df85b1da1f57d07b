// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Threads, children and changes of identity. */
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "rig.h"

#define NOBODY 65534

static void *use_device(void *unused)
{
	for (int i = 0; i < 20; i++)
		check_device_works();
	return NULL;
}

CASE(threads_share_the_connection)
{
	pthread_t threads[6];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, use_device, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
}

CASE(process_ends_with_its_last_thread)
{
	static struct rig rig;

	rig_open(&rig);
	pthread_exit(NULL);
}

static void *use_device_once(void *tid)
{
	*(pid_t *)tid = gettid();
	check_device_works();
	return NULL;
}

static void *outlive_main(void *unused)
{
	char byte;

	AWAIT(readlink("/proc/self/exe", &byte, 1) < 0);
	/* The second thread must not depend on the first. */
	for (int i = 0; i < 2; i++) {
		pthread_t thread;
		pid_t tid;

		CHECK(!pthread_create(&thread, NULL, use_device_once, &tid));
		CHECK(!pthread_join(thread, NULL));
		AWAIT(tgkill(getpid(), tid, 0));
	}
	CHECK(!get_cm_event(resolve_loopback(rdma_create_event_channel())->channel));
	_exit(EXIT_SUCCESS);
}

CASE(device_opens_after_main_has_ended)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, outlive_main, NULL));
	pthread_exit(NULL);
}

CASE(signals_are_left_to_the_program)
{
	struct rig rig;
	sigset_t usr1;

	rig_open(&rig);
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	kill(getpid(), SIGUSR1);
	rig_exchange(&rig);
	CHECK(sigwaitinfo(&usr1, NULL) == SIGUSR1);
}

static void *allocate_for_ever(void *context)
{
	for (;;)
		CHECK(!ibv_dealloc_pd(ibv_alloc_pd(context)));
}

CASE(fork_during_another_threads_command)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, allocate_for_ever, open_device()));
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();

		if (!child)
			_exit(access(RIG_NODE, W_OK));
		expect_success(child);
	}
}

/* For the test that a child does not keep its parent's QPs alive. */
CASE(exit_and_leave_a_child)
{
	struct rig rig;

	rig_open(&rig);
	if (!fork())
		pause();
}

CASE(vfork_child_may_close_everything)
{
	struct rig rig;
	pid_t child;

	rig_open(&rig);
	/* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork): as Python does */
	child = vfork();
	if (!child) {
		dup2(STDERR_FILENO, rig.context->cmd_fd);
		closefrom(STDERR_FILENO + 1);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
	expect_success(child);
	rig_exchange(&rig);
	rig_close(&rig);
}

CASE(start_clean_and_use_the_device)
{
	CHECK(count_entries("/proc/self/fd") == 4);
	check_device_works();
}

static char *successor[] = { "probe", "start_clean_and_use_the_device", NULL };

CASE(spawned_child_starts_clean)
{
	struct rig rig;
	pid_t child;

	rig_open(&rig);
	CHECK(!posix_spawn(&child, "/proc/self/exe", NULL, NULL, successor, environ));
	expect_success(child);
	rig_exchange(&rig);
}

CASE(exec_starts_clean)
{
	struct rig rig;

	rig_open(&rig);
	CHECK(!execv("/proc/self/exe", successor));
}

/* The rest start as root. */
CASE(setuid_before_the_first_verb)
{
	CHECK(!setgid(NOBODY) && !setuid(NOBODY));
	check_device_works();
}

CASE(setuid_in_a_forked_child)
{
	struct rig rig;
	pid_t child;

	rig_open(&rig);
	child = fork();
	if (!child) {
		CHECK(!setresuid(NOBODY, NOBODY, NOBODY));
		check_device_works();
		_exit(0);
	}
	expect_success(child);
	CHECK(!setuid(NOBODY));
	rig_exchange(&rig);
}

CASE(setuid_and_fork_into_the_background)
{
	pid_t child;

	CHECK(!setgid(NOBODY) && !setuid(NOBODY) && !clearenv());
	child = fork();
	if (!child) {
		CHECK(setsid() > 0);
		check_device_works();
		CHECK(prctl(PR_GET_DUMPABLE) != 1);
		_exit(0);
	}
	expect_success(child);
}

CASE(unseen_setuid_is_explained)
{
	CHECK(device_count() == 1);
	CHECK(!syscall(SYS_setuid, NOBODY));
	REFUSED(open_device(), EACCES);
	CHECK(!prctl(PR_SET_DUMPABLE, 1));
	check_device_works();
}
