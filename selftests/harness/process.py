# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Child processes that keep their output and never outlive their owner."""
import contextlib
import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
import time

# Generous, because a loaded machine must not fail a test: it is only reached when something hangs.
TIMEOUT = 60


class Failure(AssertionError):
    """A program or a condition did not do what was expected."""


def wait_for(condition, what, timeout=20):
    """Call condition until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while True:
        expired = time.monotonic() > deadline
        if result := condition():
            return result
        if expired:
            raise Failure(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.2, 0.05)


def words(command):
    """A command is a list, or a string to be split as a shell would."""
    return shlex.split(command) if isinstance(command, str) else [str(word) for word in command]


class Process:
    """A program in a process group of its own, with stdout and stderr in one file."""

    def __init__(self, command, env=None, **options):
        self.command = words(command)
        self._log = tempfile.TemporaryFile("ab+")
        self._final_output = None
        options = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log, **options}
        self.popen = subprocess.Popen(self.command, env={**os.environ, **(env or {})},
                                      start_new_session=True, **options)
        self.pid = self.popen.pid

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def __str__(self):
        status = "still running" if self.running else f"exit status {self.status}"
        return f"$ {shlex.join(self.command)}\n{self.output[-6000:]}[{status}]"

    @property
    def output(self):
        if self._final_output is not None:
            return self._final_output
        fd = self._log.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    @property
    def status(self):
        """The exit status, minus the number of a fatal signal, or None."""
        if self.popen.returncode is not None:
            return self.popen.returncode
        # Only close() reaps, so that the group's id cannot pass to a stranger before then.
        info = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if info is None:
            return None
        return info.si_status if info.si_code == os.CLD_EXITED else -info.si_status

    @property
    def running(self):
        return self.status is None

    def signal(self, number):
        if self.running:
            os.kill(self.pid, number)

    def wait_until(self, condition, what, timeout=20):
        """Like wait_for, but gives up if the program ends, and then shows its output."""
        with contextlib.suppress(Failure):
            wait_for(lambda: not self.running or condition(), what, timeout)
        if result := condition():
            return result
        raise Failure(f"gave up waiting for {what}\n{self}")

    def expect(self, pattern, timeout=20):
        """Wait for output that matches, and return the match."""
        return self.wait_until(lambda: re.search(pattern, self.output, re.M), repr(pattern),
                               timeout)

    def wait(self, timeout=TIMEOUT, check=True):
        if self.running:
            # Readable at the exit. Polling would add a fifth to the time of every short program.
            with open(os.pidfd_open(self.pid), "rb") as pidfd:
                exited = select.poll()
                exited.register(pidfd, select.POLLIN)
                exited.poll(timeout * 1000)
        self.wait_until(lambda: not self.running, "the program to end", timeout=0)
        if check and self.status != 0:
            raise Failure(str(self))
        return self

    def close(self):
        """Kill whatever is left of the group."""
        if self._final_output is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.popen.wait()
            self._final_output = self.output
            self._log.close()


def run(command, timeout=TIMEOUT, check=True, **options):
    """Run a program to its end, and return the Process."""
    with Process(command, **options) as process:
        return process.wait(timeout, check)
