// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * xroce run --private: a command and a daemon of its own, with nothing left behind.
 *
 *   xroce --- supervisor -+- xroced --private
 *                         '- command ...
 *
 * xroce only passes signals on, so it may be killed outright. The supervisor learns of that from
 * the kernel, adopts the command's orphans, and ends them and then the daemon. The supervisor and
 * the daemon leave the process group, so a signal for the whole job spares them until that is done.
 */
#include "cli/run/private.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/timer.h"
#include "cli/cli.h"

#define SIGNAL_ORPHANED SIGRTMAX

/* How long a process gets to finish by itself, and then to act on SIGTERM. */
#define FINISH_TIME (1 * SEC)
#define TERM_TIME   (2 * SEC)

struct supervisor {
	const struct run *run;
	sigset_t signals;      /* blocked, and taken with sigwaitinfo */
	sigset_t command_mask; /* what xroce started with, for the command to inherit */
	sighandler_t command_sigchld;
	pid_t daemon, command; /* 0 once reaped */
	int status;
};

static int exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

/* Fork a child that gets a signal when this process dies. */
static pid_t fork_bound(int signo)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		log_line("cannot fork: %m");
	if (pid == 0 && (prctl(PR_SET_PDEATHSIG, signo) || getppid() != parent))
		_exit(EXIT_RUN_FAILED);
	return pid;
}

static _Noreturn void exec_daemon(const struct run *run, int ready)
{
	const char *argv[10] = { run->daemon, "--private", "--ready-fd" }, **arg = argv + 3;
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	char number[16];
	sigset_t none;

	snprintf(number, sizeof(number), "%d", fcntl(ready, F_DUPFD, STDERR_FILENO + 1));
	*arg++ = number;
	if (run->loss) {
		*arg++ = "--loss";
		*arg++ = run->loss;
	}
	if (run->seed) {
		*arg++ = "--seed";
		*arg++ = run->seed;
	}
	setsid();
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execv(run->daemon, (char **)argv);
	log_line("cannot run %s: %m", run->daemon);
	_exit(EXIT_RUN_FAILED);
}

static bool start_daemon(struct supervisor *supervisor)
{
	bool serving;
	int ready[2];
	char byte;

	if (pipe2(ready, O_CLOEXEC)) {
		log_line("cannot make a pipe: %m");
		return false;
	}
	supervisor->daemon = fork_bound(SIGTERM);
	if (supervisor->daemon == 0)
		exec_daemon(supervisor->run, ready[1]);
	close(ready[1]);
	serving = read(ready[0], &byte, 1) == 1;
	close(ready[0]);
	if (!serving)
		log_line("the private daemon did not start");
	return serving;
}

static void start_command(struct supervisor *supervisor)
{
	supervisor->command = fork_bound(SIGKILL);
	if (supervisor->command != 0)
		return;
	signal(SIGCHLD, supervisor->command_sigchld);
	sigprocmask(SIG_SETMASK, &supervisor->command_mask, NULL);
	run_exec(supervisor->run);
}

static void reap(struct supervisor *supervisor)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == supervisor->command) {
			supervisor->command = 0;
			supervisor->status = exit_status(status);
		} else if (pid == supervisor->daemon) {
			supervisor->daemon = 0;
			if (supervisor->command > 0)
				log_line("the private daemon ended early, with status %d",
					 exit_status(status));
		}
	}
}

static pid_t parent_of(const char *stat_path)
{
	FILE *file = fopen(stat_path, "re");
	char line[128] = "", *name_end;

	if (!file)
		return 0;
	line[fread(line, 1, sizeof(line) - 1, file)] = '\0';
	fclose(file);
	name_end = strrchr(line, ')');
	return name_end ? strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

/* Signal every child but the daemon, and count those that can be signalled. */
static int signal_children(const struct supervisor *supervisor, int signo)
{
	int count = 0;
	glob_t all;

	if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &all))
		return 0;
	for (size_t i = 0; i < all.gl_pathc; i++) {
		pid_t pid = strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10);

		if (pid != supervisor->daemon && parent_of(all.gl_pathv[i]) == getpid())
			count += !kill(pid, signo);
	}
	globfree(&all);
	return count;
}

/* Wait for a child to end. Returns false if the deadline has passed. */
static bool await_child(struct supervisor *supervisor, uint64_t deadline)
{
	uint64_t now = clock_now();
	struct timespec left = { (deadline - now) / SEC, (deadline - now) % SEC };

	if (now >= deadline)
		return false;
	sigtimedwait(&supervisor->signals, NULL, &left);
	reap(supervisor);
	return true;
}

/* The signal is repeated because each death can hand us more orphans. */
static void end_children(struct supervisor *supervisor, int signo, uint64_t timeout)
{
	uint64_t deadline = clock_now() + timeout;

	while (signal_children(supervisor, signo) && await_child(supervisor, deadline))
		;
}

static void end_daemon(struct supervisor *supervisor, int signo, uint64_t timeout)
{
	uint64_t deadline = clock_now() + timeout;

	if (supervisor->daemon > 0)
		kill(supervisor->daemon, signo);
	while (supervisor->daemon > 0 && await_child(supervisor, deadline))
		;
}

static int supervise(struct supervisor *supervisor)
{
	int signo = 0;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (start_daemon(supervisor))
		start_command(supervisor);
	setsid();
	while (supervisor->command > 0 && signo != SIGNAL_ORPHANED) {
		signo = sigwaitinfo(&supervisor->signals, NULL);
		if (signo == SIGCHLD)
			reap(supervisor);
		else if (signo > 0 && signo != SIGNAL_ORPHANED)
			kill(supervisor->command, signo);
	}
	if (signo != SIGNAL_ORPHANED)
		end_children(supervisor, 0, FINISH_TIME);
	end_children(supervisor, SIGTERM, TERM_TIME);
	end_children(supervisor, SIGKILL, TERM_TIME);
	end_daemon(supervisor, SIGTERM, 5 * TERM_TIME);
	end_daemon(supervisor, SIGKILL, TERM_TIME);
	return supervisor->status;
}

static int relay_signals(const sigset_t *signals, pid_t supervisor)
{
	siginfo_t info;
	int status;

	while (waitpid(supervisor, &status, WNOHANG) != supervisor) {
		if (sigwaitinfo(signals, &info) < 0 || info.si_signo == SIGCHLD)
			continue;
		/* The terminal's keys reach the command directly. A hangup may not. */
		if (info.si_code != SI_KERNEL || info.si_signo == SIGHUP)
			kill(supervisor, info.si_signo);
	}
	return exit_status(status);
}

static bool choose_socket(void)
{
	uint64_t id[2];
	char name[64];

	if (getrandom(id, sizeof(id), 0) != sizeof(id))
		return false;
	snprintf(name, sizeof(name), "xroce-%016" PRIx64 "%016" PRIx64, id[0], id[1]);
	return !setenv(XROCE_SOCKET_ENV, name, 1);
}

int run_private(const struct run *run)
{
	const int taken[] = { SIGHUP,  SIGINT,	SIGQUIT, SIGTERM,	 SIGUSR1,
			      SIGUSR2, SIGALRM, SIGCHLD, SIGNAL_ORPHANED };
	struct supervisor supervisor = { .run = run, .status = EXIT_RUN_FAILED };
	pid_t pid;

	if (!choose_socket()) {
		log_line("cannot name the private daemon's socket: %m");
		return EXIT_RUN_FAILED;
	}
	sigemptyset(&supervisor.signals);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&supervisor.signals, taken[i]);
	sigprocmask(SIG_BLOCK, &supervisor.signals, &supervisor.command_mask);
	supervisor.command_sigchld = signal(SIGCHLD, SIG_DFL);
	pid = fork_bound(SIGNAL_ORPHANED);
	if (pid == 0)
		_exit(supervise(&supervisor));
	return pid < 0 ? EXIT_RUN_FAILED : relay_signals(&supervisor.signals, pid);
}
