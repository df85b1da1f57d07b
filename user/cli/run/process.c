// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/run/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/run/exec.h"

int exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

pid_t fork_bound(int signo)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		log_line("cannot fork: %m");
	if (pid == 0 && (prctl(PR_SET_PDEATHSIG, signo) || getppid() != parent))
		_exit(EXIT_RUN_FAILED);
	return pid;
}

void restore_signal(int signo)
{
	sigset_t none;

	signal(signo, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void redirect_to_null(int fd)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0)
		return;
	dup2(null, fd);
	close(null);
}

bool copy_file(int from, int to)
{
	char buffer[BUFSIZ];
	ssize_t len;

	for (off_t at = 0; (len = pread(from, buffer, sizeof(buffer), at)) > 0; at += len)
		if ((len = write(to, buffer, len)) < 0)
			break;
	return len == 0;
}
