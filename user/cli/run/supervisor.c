// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 *   xroce --- supervisor -+- services: each xroced, and a lab's server
 *                         '- command ...
 *
 * xroce only passes signals on, so it may be killed outright. The supervisor learns of that from
 * the kernel, adopts the command's orphans, and ends them and then the services. The supervisor and
 * the services leave the process group, so a signal for the whole job spares them until that is
 * done.
 */
#include "cli/run/supervisor.h"

#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/timer.h"
#include "cli/run/process.h"
#include "cli/run/report.h"

/* How long a process gets to finish by itself, and then to act on SIGTERM. */
#define FINISH_TIME (1 * SEC)
#define TERM_TIME   (2 * SEC)
/* No signal announces the end of a process that is not our child. */
#define POLL_TIME (50 * MSEC)
/* Signals, and a failure, that follow a diagnosis this closely are the same event. */
#define DIAGNOSIS_LIFETIME (5 * SEC)

struct service {
	pid_t pid; /* 0 once reaped */
	int ready, log;
	char name[32];
};

struct supervisor {
	const struct run *run;
	struct hosts *hosts;
	sigset_t signals;      /* blocked, and taken with sigwaitinfo */
	sigset_t command_mask; /* what xroce started with, for the command to inherit */
	sighandler_t command_sigchld;
	struct service services[MAX_HOSTS + 1];
	unsigned int service_count, ready_count;
	pid_t command; /* 0 once reaped */
	int wait_status;
	uint64_t diagnosis_expiry;
};

pid_t service_fork(struct supervisor *supervisor, const char *name, int log, int *ready)
{
	struct service *service = &supervisor->services[supervisor->service_count];
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC)) {
		log_line("cannot make a pipe: %m");
		return -1;
	}
	pid = fork_bound(SIGTERM);
	if (pid == 0) {
		*ready = ends[1];
		setsid();
		redirect_to_null(STDIN_FILENO);
		redirect_to_null(STDOUT_FILENO);
		if (log >= 0)
			dup2(log, STDERR_FILENO);
		restore_signal(SIGTERM);
		return 0;
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return -1;
	}
	*service = (struct service){ .pid = pid, .ready = ends[0], .log = log };
	snprintf(service->name, sizeof(service->name), "%s", name);
	supervisor->service_count++;
	return pid;
}

void service_exec_daemon(const struct supervisor *supervisor, int ready,
			 const char *const *arguments)
{
	const struct run *run = supervisor->run;
	const char *argv[2 * MAX_FAULT_OPTIONS + 8] = { run->daemon, "--ready-fd" };
	const char **arg = argv + 2;
	char number[16];

	snprintf(number, sizeof(number), "%d", fcntl(ready, F_DUPFD, STDERR_FILENO + 1));
	*arg++ = number;
	for (unsigned int i = 0; i < MAX_FAULT_OPTIONS; i++) {
		if (!run->faults[i].value)
			continue;
		*arg++ = run->faults[i].option;
		*arg++ = run->faults[i].value;
	}
	while (*arguments)
		*arg++ = *arguments++;
	execv(run->daemon, (char **)argv);
	log_line("cannot run %s: %m", run->daemon);
	_exit(EXIT_RUN_FAILED);
}

static void print_log(const struct service *service)
{
	if (service->log >= 0)
		copy_file(service->log, STDERR_FILENO);
}

static bool await_byte(int fd)
{
	char byte;
	bool arrived = read(fd, &byte, 1) == 1;

	close(fd);
	return arrived;
}

bool services_await(struct supervisor *supervisor)
{
	while (supervisor->ready_count < supervisor->service_count) {
		const struct service *service = &supervisor->services[supervisor->ready_count++];

		if (await_byte(service->ready))
			continue;
		print_log(service);
		log_line("%s did not start", service->name);
		return false;
	}
	return true;
}

static struct service *find_service(struct supervisor *supervisor, pid_t pid)
{
	for (unsigned int i = 0; pid && i < supervisor->service_count; i++)
		if (supervisor->services[i].pid == pid)
			return &supervisor->services[i];
	return NULL;
}

static bool start_command(struct supervisor *supervisor)
{
	supervisor->command = fork_bound(SIGKILL);
	if (supervisor->command != 0)
		return supervisor->command > 0;
	if (!hosts_enter(supervisor->hosts, 1))
		_exit(EXIT_RUN_FAILED);
	signal(SIGCHLD, supervisor->command_sigchld);
	sigprocmask(SIG_SETMASK, &supervisor->command_mask, NULL);
	run_exec(supervisor->run);
}

static void reap(struct supervisor *supervisor)
{
	struct service *service;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == supervisor->command) {
			supervisor->command = 0;
			supervisor->wait_status = status;
		}
		service = find_service(supervisor, pid);
		if (!service)
			continue;
		service->pid = 0;
		if (supervisor->command > 0) {
			print_log(service);
			log_line("%s ended early, with status %d", service->name,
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

/* A child, or any process on the hosts; but no service, and no service's child. */
static bool is_program(struct supervisor *supervisor, pid_t pid, pid_t parent)
{
	const struct hosts *hosts = supervisor->hosts;

	if (find_service(supervisor, pid) || find_service(supervisor, parent))
		return false;
	return parent == getpid() || (hosts->contain && hosts->contain(hosts, pid));
}

/* This and signal_services() count the processes that can be signalled. */
static int signal_programs(struct supervisor *supervisor, int signo)
{
	int count = 0;
	glob_t all;

	if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &all))
		return 0;
	for (size_t i = 0; i < all.gl_pathc; i++) {
		pid_t pid = strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10);

		if (is_program(supervisor, pid, parent_of(all.gl_pathv[i])))
			count += !kill(pid, signo);
	}
	globfree(&all);
	return count;
}

static int signal_services(struct supervisor *supervisor, int signo)
{
	int count = 0;

	for (unsigned int i = 0; i < supervisor->service_count; i++)
		if (supervisor->services[i].pid)
			count += !kill(supervisor->services[i].pid, signo);
	return count;
}

/* The signal is repeated after each child's death, because that can hand us more orphans. */
static void end_all(struct supervisor *supervisor, int (*send)(struct supervisor *, int), int signo,
		    uint64_t timeout)
{
	const struct timespec pause = { .tv_nsec = POLL_TIME };
	uint64_t deadline = clock_now() + timeout;
	bool repeat = true;

	while (send(supervisor, repeat ? signo : 0) && clock_now() < deadline) {
		repeat = sigtimedwait(&supervisor->signals, NULL, &pause) == SIGCHLD ||
			 signo == SIGKILL;
		reap(supervisor);
	}
}

static void end_programs(struct supervisor *supervisor)
{
	end_all(supervisor, signal_programs, SIGTERM, TERM_TIME);
	end_all(supervisor, signal_programs, SIGKILL, TERM_TIME);
}

static void end_services(struct supervisor *supervisor)
{
	end_all(supervisor, signal_services, SIGTERM, 5 * TERM_TIME);
	end_all(supervisor, signal_services, SIGKILL, TERM_TIME);
	/* Until now, another program could enter a host. */
	end_all(supervisor, signal_programs, SIGKILL, TERM_TIME);
}

static __printf(2, 3) void diagnose(struct supervisor *supervisor, const char *fmt, ...)
{
	char event[64];
	va_list args;

	if (clock_now() < supervisor->diagnosis_expiry)
		return;
	va_start(args, fmt);
	vsnprintf(event, sizeof(event), fmt, args);
	va_end(args);
	report_state(supervisor->run, supervisor->hosts, event);
	supervisor->diagnosis_expiry = clock_now() + DIAGNOSIS_LIFETIME;
}

static bool asks_to_end(int signo)
{
	return signo > 0 && signo != SIGCHLD && signo != SIGUSR1 && signo != SIGUSR2;
}

/* Returns false if the supervisor was stopped first. */
static bool await_command(struct supervisor *supervisor)
{
	while (supervisor->command > 0) {
		int signo = sigwaitinfo(&supervisor->signals, NULL);

		if (signo == SUPERVISOR_STOP) {
			diagnose(supervisor, "ending the command");
			return false;
		}
		/* Before the command gets the signal, while its QPs exist. */
		if (asks_to_end(signo))
			diagnose(supervisor, "received SIG%s", sigabbrev_np(signo));
		if (signo == SIGCHLD)
			reap(supervisor);
		else if (signo > 0)
			kill(supervisor->command, signo);
	}
	return true;
}

static void report_end(struct supervisor *supervisor)
{
	int status = supervisor->wait_status;

	if (WIFSIGNALED(status))
		diagnose(supervisor, "the command was ended by signal %d (%s)", WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
	else if (status)
		diagnose(supervisor, "the command exited with status %d", WEXITSTATUS(status));
	else if (clock_now() >= supervisor->diagnosis_expiry)
		report_state(supervisor->run, supervisor->hosts, NULL);
}

static bool start_hosts(struct supervisor *supervisor)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return supervisor->hosts->start(supervisor->hosts, supervisor);
}

static int supervise(struct supervisor *supervisor)
{
	bool started = start_hosts(supervisor) && start_command(supervisor);

	setsid();
	/* Whoever read standard error may have gone, and there is still cleaning up to do. */
	signal(SIGPIPE, SIG_IGN);
	if (started && await_command(supervisor)) {
		report_end(supervisor);
		end_all(supervisor, signal_programs, 0, FINISH_TIME);
	}
	end_programs(supervisor);
	if (started)
		report_totals(supervisor->run, supervisor->hosts);
	end_services(supervisor);
	return started ? exit_status(supervisor->wait_status) : EXIT_RUN_FAILED;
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

static void take_signals(struct supervisor *supervisor)
{
	const int taken[] = { SIGHUP,  SIGINT,	SIGQUIT, SIGTERM,	 SIGUSR1,
			      SIGUSR2, SIGALRM, SIGCHLD, SUPERVISOR_STOP };

	sigemptyset(&supervisor->signals);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&supervisor->signals, taken[i]);
	sigprocmask(SIG_BLOCK, &supervisor->signals, &supervisor->command_mask);
	supervisor->command_sigchld = signal(SIGCHLD, SIG_DFL);
}

int supervise_command(const struct run *run, struct hosts *hosts)
{
	struct supervisor supervisor = { .run = run,
					 .hosts = hosts,
					 .wait_status = W_EXITCODE(EXIT_RUN_FAILED, 0) };
	pid_t pid;

	take_signals(&supervisor);
	pid = fork_bound(SUPERVISOR_STOP);
	if (pid == 0)
		_exit(supervise(&supervisor));
	return pid < 0 ? EXIT_RUN_FAILED : relay_signals(&supervisor.signals, pid);
}

/* Keep nothing of the caller's: whoever reads its output waits until every writer has closed. */
static _Noreturn void supervise_detached(struct supervisor *supervisor, int ready)
{
	setsid();
	take_signals(supervisor);
	signal(SIGPIPE, SIG_IGN);
	close_range(STDERR_FILENO + 1, ready - 1, 0);
	close_range(ready + 1, ~0U, 0);
	if (!chdir("/") && start_hosts(supervisor) && write(ready, "\n", 1) == 1) {
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			redirect_to_null(fd);
		while (!asks_to_end(sigwaitinfo(&supervisor->signals, NULL)))
			reap(supervisor);
	}
	end_programs(supervisor);
	end_services(supervisor);
	_exit(EXIT_SUCCESS);
}

bool supervise_in_background(const struct run *run, struct hosts *hosts)
{
	struct supervisor supervisor = { .run = run, .hosts = hosts };
	int ready[2];
	pid_t pid;

	if (pipe2(ready, O_CLOEXEC) || (pid = fork()) < 0) {
		log_line("cannot start the supervisor: %m");
		return false;
	}
	if (pid == 0)
		supervise_detached(&supervisor, ready[1]);
	close(ready[1]);
	return await_byte(ready[0]);
}
