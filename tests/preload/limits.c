// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Resource limits, and messages that cannot be written. */
#include <sys/resource.h>

#include "rig.h"

static void forbid_files(void)
{
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }));
}

CASE(device_works_under_ulimit_f)
{
	forbid_files();
	check_device_works();
}

/* There is no room for a thread's usual stack. */
CASE(device_works_under_ulimit_v)
{
	CHECK(device_count() == 1);
	leave_address_space(2 << 20);
	check_device_works();
}

/* The test reads the message of each of these. */
CASE(exceed_ulimit_v_with_a_queue)
{
	struct rig rig;

	rig_open(&rig);
	leave_address_space(1 << 20);
	CHECK(!ibv_create_cq(rig.context, 30000, NULL, NULL, 0));
	rig_exchange(&rig);
}

CASE(exceed_ulimit_v_with_a_device)
{
	CHECK(open_device());
	leave_address_space(0);
	REFUSED(open_device(), ENOMEM);
}

/* The library has something to say about a daemon that is not there. */
static void provoke_message(int stderr_fd)
{
	int saved = dup(STDERR_FILENO), fd;

	CHECK(!setenv("XROCE_SOCKET", "xroce-test-absent", 1));
	CHECK(dup2(stderr_fd, STDERR_FILENO) == STDERR_FILENO);
	fd = open(RIG_NODE, O_RDWR);
	CHECK(dup2(saved, STDERR_FILENO) == STDERR_FILENO && fd == -1);
}

static int broken_pipe(void)
{
	int ends[2];

	CHECK(!pipe(ends) && !close(ends[0]));
	return ends[1];
}

CASE(message_to_a_broken_pipe_raises_no_signal)
{
	CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
	provoke_message(broken_pipe());
}

CASE(message_beyond_ulimit_f_raises_no_signal)
{
	CHECK(signal(SIGXFSZ, SIG_DFL) != SIG_ERR);
	forbid_files();
	provoke_message(open("/tmp", O_TMPFILE | O_WRONLY, 0600));
}

CASE(message_leaves_the_programs_own_signal_pending)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	CHECK(!sigprocmask(SIG_BLOCK, &set, NULL) && !raise(SIGPIPE));
	provoke_message(broken_pipe());
	CHECK(!sigpending(&set) && sigismember(&set, SIGPIPE));
}
