// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * xroce run --private: a command and a daemon of its own, with nothing left behind.
 *
 *   xroce --- keeper -+- xroced --private
 *                     '- command ...
 *
 * xroce only passes signals on, so it may be killed outright. The keeper learns of that from the
 * kernel, adopts the command's orphans, and ends them and then the daemon. The keeper and the
 * daemon leave the process group, so a signal for the whole job spares them until that is done.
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

struct keeper {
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

static bool start_daemon(struct keeper *keeper)
{
	bool serving;
	int ready[2];
	char byte;

	if (pipe2(ready, O_CLOEXEC)) {
		log_line("cannot make a pipe: %m");
		return false;
	}
	keeper->daemon = fork_bound(SIGTERM);
	if (keeper->daemon == 0)
		exec_daemon(keeper->run, ready[1]);
	close(ready[1]);
	serving = read(ready[0], &byte, 1) == 1;
	close(ready[0]);
	if (!serving)
		log_line("the private daemon did not start");
	return serving;
}

static void start_command(struct keeper *keeper)
{
	keeper->command = fork_bound(SIGKILL);
	if (keeper->command != 0)
		return;
	signal(SIGCHLD, keeper->command_sigchld);
	sigprocmask(SIG_SETMASK, &keeper->command_mask, NULL);
	run_exec(keeper->run);
}

static void reap(struct keeper *keeper)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == keeper->command) {
			keeper->command = 0;
			keeper->status = exit_status(status);
		} else if (pid == keeper->daemon) {
			keeper->daemon = 0;
			if (keeper->command > 0)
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
static int signal_strays(const struct keeper *keeper, int signo)
{
	int count = 0;
	glob_t all;

	if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &all))
		return 0;
	for (size_t i = 0; i < all.gl_pathc; i++) {
		pid_t pid = strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10);

		if (pid != keeper->daemon && parent_of(all.gl_pathv[i]) == getpid())
			count += !kill(pid, signo);
	}
	globfree(&all);
	return count;
}

/* Wait for a child to end. Returns false if the deadline has passed. */
static bool await_child(struct keeper *keeper, uint64_t deadline)
{
	uint64_t now = clock_now();
	struct timespec left = { (deadline - now) / SEC, (deadline - now) % SEC };

	if (now >= deadline)
		return false;
	sigtimedwait(&keeper->signals, NULL, &left);
	reap(keeper);
	return true;
}

/* The signal is repeated because each death can hand us more orphans. */
static void end_strays(struct keeper *keeper, int signo, uint64_t patience)
{
	uint64_t deadline = clock_now() + patience;

	while (signal_strays(keeper, signo) && await_child(keeper, deadline))
		;
}

static void end_daemon(struct keeper *keeper, int signo, uint64_t patience)
{
	uint64_t deadline = clock_now() + patience;

	if (keeper->daemon > 0)
		kill(keeper->daemon, signo);
	while (keeper->daemon > 0 && await_child(keeper, deadline))
		;
}

static int keep(struct keeper *keeper)
{
	int signo = 0;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (start_daemon(keeper))
		start_command(keeper);
	setsid();
	while (keeper->command > 0 && signo != SIGNAL_ORPHANED) {
		signo = sigwaitinfo(&keeper->signals, NULL);
		if (signo == SIGCHLD)
			reap(keeper);
		else if (signo > 0 && signo != SIGNAL_ORPHANED)
			kill(keeper->command, signo);
	}
	if (signo != SIGNAL_ORPHANED)
		end_strays(keeper, 0, FINISH_TIME);
	end_strays(keeper, SIGTERM, TERM_TIME);
	end_strays(keeper, SIGKILL, TERM_TIME);
	end_daemon(keeper, SIGTERM, 5 * TERM_TIME);
	end_daemon(keeper, SIGKILL, TERM_TIME);
	return keeper->status;
}

static int relay_signals(const sigset_t *signals, pid_t keeper)
{
	siginfo_t info;
	int status;

	while (waitpid(keeper, &status, WNOHANG) != keeper) {
		if (sigwaitinfo(signals, &info) < 0 || info.si_signo == SIGCHLD)
			continue;
		/* The terminal's keys reach the command directly. A hangup may not. */
		if (info.si_code != SI_KERNEL || info.si_signo == SIGHUP)
			kill(keeper, info.si_signo);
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
	struct keeper keeper = { .run = run, .status = EXIT_RUN_FAILED };
	pid_t pid;

	if (!choose_socket()) {
		log_line("cannot name the private daemon's socket: %m");
		return EXIT_RUN_FAILED;
	}
	sigemptyset(&keeper.signals);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&keeper.signals, taken[i]);
	sigprocmask(SIG_BLOCK, &keeper.signals, &keeper.command_mask);
	keeper.command_sigchld = signal(SIGCHLD, SIG_DFL);
	pid = fork_bound(SIGNAL_ORPHANED);
	if (pid == 0)
		_exit(keep(&keeper));
	return pid < 0 ? EXIT_RUN_FAILED : relay_signals(&keeper.signals, pid);
}
