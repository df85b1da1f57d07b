// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/run/report.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/process.h"
#include "cli/stats/stats.h"

/* A daemon that is stopped must not keep the command from its signal for ever. */
#define ANSWER_SECONDS 5

/* The output of one query on every host. */
struct answers {
	unsigned int count;
	int files[MAX_HOSTS + 1]; /* by host; -1 if there is none */
};

/* A query runs in a process of its own, on the host. Its answer is whatever it prints. */
typedef void query_fn(void);

static void exec_self(const char *subcommand, const char *first, const char *second)
{
	execl("/proc/self/exe", "xroce", subcommand, first, second, NULL);
	log_line("cannot run `xroce %s`: %m", subcommand);
}

static void query_why(void)
{
	exec_self("why", NULL, NULL);
}

static void query_stats(void)
{
	exec_self("stats", "--json", NULL);
}

static void query_trace(void)
{
	exec_self("trace", "--history", "--all");
}

static void query_totals(void)
{
	static struct snapshot snapshot;
	struct rpc rpc;

	if (!rpc_connect(&rpc) && snapshot_read(rpc.sock, &snapshot))
		fwrite(&snapshot.totals, sizeof(snapshot.totals), 1, stdout);
	fflush(stdout);
}

static pid_t start_query(const struct hosts *hosts, unsigned int host, query_fn *query, int file)
{
	pid_t pid = fork_bound(SIGKILL);

	if (pid != 0)
		return pid;
	dup2(file, STDOUT_FILENO);
	dup2(file, STDERR_FILENO);
	restore_signal(SIGALRM);
	alarm(ANSWER_SECONDS);
	if (hosts_enter(hosts, host))
		query();
	_exit(EXIT_SUCCESS);
}

/* All hosts at once, so that their answers describe one moment. */
static void ask(const struct hosts *hosts, query_fn *query, struct answers *answers)
{
	pid_t pids[MAX_HOSTS + 1];
	int status;

	answers->count = hosts->count;
	for (unsigned int host = 1; host <= answers->count; host++) {
		int file = answers->files[host] = memfd_create("answer", MFD_CLOEXEC);

		if (file < 0)
			log_line("cannot make a file for a daemon's answer: %m");
		pids[host] = file < 0 ? -1 : start_query(hosts, host, query, file);
	}
	for (unsigned int host = 1; host <= answers->count; host++)
		if (pids[host] > 0 && waitpid(pids[host], &status, 0) > 0 && WIFSIGNALED(status) &&
		    WTERMSIG(status) == SIGALRM)
			dprintf(answers->files[host], "xroced did not answer within %d s.\n",
				ANSWER_SECONDS);
}

static void discard(const struct answers *answers)
{
	for (unsigned int host = 1; host <= answers->count; host++)
		if (answers->files[host] >= 0)
			close(answers->files[host]);
}

/* With its parents. */
static bool make_directory(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
	return !mkdir(path, 0777) || errno == EEXIST;
}

bool report_prepare(const struct run *run)
{
	char *path;
	bool usable;

	if (!run->report)
		return true;
	/* With the slash, a file that is no directory fails the test. */
	if (asprintf(&path, "%s/", run->report) < 0)
		return false;
	usable = make_directory(path) && !access(path, W_OK | X_OK);
	if (!usable)
		log_line("cannot write the report to %s: %m", run->report);
	free(path);
	return usable;
}

static void save(const struct run *run, const struct hosts *hosts, const int *files,
		 const char *name)
{
	for (unsigned int host = 1; host <= hosts->count; host++) {
		char path[PATH_MAX + 32], prefix[16] = "";
		bool saved;
		int fd;

		if (hosts->enter)
			snprintf(prefix, sizeof(prefix), "h%u-", host);
		snprintf(path, sizeof(path), "%s/%s%s", run->report, prefix, name);
		fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		saved = fd >= 0 && copy_file(files[host], fd);
		if ((fd >= 0 && close(fd)) || !saved)
			log_line("cannot write %s: %m", path);
	}
}

static void ask_and_save(const struct run *run, const struct hosts *hosts, query_fn *query,
			 const char *name)
{
	struct answers answers;

	ask(hosts, query, &answers);
	save(run, hosts, answers.files, name);
	discard(&answers);
}

static bool have_same_contents(int one, int other)
{
	char a[BUFSIZ], b[BUFSIZ];
	ssize_t len;

	for (off_t at = 0; (len = pread(one, a, sizeof(a), at)) >= 0; at += len) {
		if (pread(other, b, sizeof(b), at) != len || memcmp(a, b, len) != 0)
			break;
		if (!len)
			return true;
	}
	return false;
}

/* Neighbouring hosts with the same answer share one entry. */
static void print_diagnoses(const struct hosts *hosts, const struct answers *answers)
{
	for (unsigned int first = 1, last; first <= answers->count; first = last + 1) {
		for (last = first; last < answers->count; last++)
			if (!have_same_contents(answers->files[first], answers->files[last + 1]))
				break;
		if (last > first)
			log_line("h%u to h%u:", first, last);
		else if (hosts->enter)
			log_line("h%u (" LAB_SUBNET "%u):", first, first);
		copy_file(answers->files[first], STDERR_FILENO);
	}
}

void report_state(const struct run *run, const struct hosts *hosts, const char *event)
{
	bool prints = event && !run->quiet;
	struct answers why;

	if (!prints && !run->report)
		return;
	ask(hosts, query_why, &why);
	if (prints) {
		log_line("%s; `xroce why` says:", event);
		print_diagnoses(hosts, &why);
	}
	if (run->report) {
		save(run, hosts, why.files, "why.txt");
		ask_and_save(run, hosts, query_stats, "stats.json");
		ask_and_save(run, hosts, query_trace, "trace.txt");
	}
	if (run->report && hosts->logs)
		save(run, hosts, hosts->logs, "xroced.log");
	discard(&why);
}

void report_totals(const struct run *run, const struct hosts *hosts)
{
	uint64_t packets = 0, bytes = 0, dropped = 0;
	struct xroce_totals totals;
	struct answers answers;
	unsigned int silent = 0;

	if (run->quiet)
		return;
	ask(hosts, query_totals, &answers);
	for (unsigned int host = 1; host <= answers.count; host++) {
		if (lseek(answers.files[host], 0, SEEK_END) != sizeof(totals) ||
		    pread(answers.files[host], &totals, sizeof(totals), 0) != sizeof(totals)) {
			silent++;
			continue;
		}
		packets += totals.devices[0].tx_packets;
		bytes += totals.devices[0].tx_bytes;
		dropped += totals.injected_drops;
	}
	discard(&answers);
	if (silent < hosts->count)
		stats_log_traffic(packets, bytes, dropped);
	if (silent)
		log_line("the traffic of %u host%s is unknown, because xroced did not answer",
			 silent, silent == 1 ? "" : "s");
}
