# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A verbs program that holds thousands of QPs, or keeps traffic going while the test does more."""
import contextlib
import socket
from typing import NamedTuple

from .paths import BUILD
from .process import TIMEOUT, Failure
from .users import as_nobody

LOAD_AGENT = BUILD / "selftests/load-agent"
RETRY_EXC_ERR = 12


class Report(NamedTuple):
    rounds: int  # every QP has completed so many times its depth
    failed_qps: int
    first_error: int  # an ibv_wc_status
    wrong_reads: int
    longest_wait_ns: int


class CmCount(NamedTuple):
    established: int
    disconnected: int
    last_disconnected_ns: int  # as time.monotonic_ns() tells it


class Load(contextlib.ExitStack):
    """Drives load/main.c. With `nobody` it runs as that user."""

    def __init__(self, host, nobody=False):
        super().__init__()
        self.host = host
        host.lab.own(self)
        command = as_nobody(host.lab, LOAD_AGENT, build=host.build) if nobody else [LOAD_AGENT]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(TIMEOUT)
            self._stream = self.enter_context(ours.makefile("rw"))
            self.process = self.enter_context(host.start(command, xroce=not nobody, stdin=theirs,
                                                         stdout=theirs))

    def do(self, *command):
        """The numbers of the answer."""
        answer = ""
        with contextlib.suppress(OSError):
            print(*command, file=self._stream, flush=True)
            answer = self._stream.readline()
        if not answer.endswith("\n"):
            raise Failure(f"no answer to {command[0]}\n{self.process}")
        return [int(word) for word in answer.split()]

    def connect(self, peer, count=1, timeout=14, own_cqs=False):
        """Add RC connections with 7 retries. Traffic cannot be sent from QPs with their own CQs."""
        ours, theirs = self.do("create", count, int(own_cqs)), peer.do("create", count, 0)
        for near, far, qpns in (self, peer, theirs), (peer, self, ours):
            near.do("connect", timeout, f"::ffff:{far.host.ip}", *far.do("region"), *qpns)

    def start(self, operation, length, depth=1, per_ms=0, rounds=0, at_ns=0):
        """`per_ms` limits all QPs together. `at_ns` is a time as time.monotonic_ns() tells it."""
        self.do("start", operation, length, depth, per_ms, rounds, at_ns)

    def report(self):
        return Report(*self.do("report"))

    def wait_rounds(self, rounds, timeout=TIMEOUT):
        """Until every QP has done so many, or one has failed."""
        def done():
            report = self.report()
            return report.rounds >= rounds or report.failed_qps

        self.process.wait_until(done, f"{rounds} rounds of requests", timeout)

    def wait(self):
        """Until the rounds that start() asked for are over."""
        return Report(*self.do("wait"))

    def stop(self):
        return Report(*self.do("stop"))

    def dial(self, peer, count):
        """Make rdma_cm connections. An agent can dial once, or be dialled once."""
        self.do("dial", peer.host.ip, *peer.do("serve", peer.host.ip, 0), count)
        for side in self, peer:
            side.process.wait_until(lambda: side.cm_count().established == count,
                                    f"{count} connections", TIMEOUT)

    def cm_count(self):
        return CmCount(*self.do("count"))

    def exit(self):
        """Have it return from main() with everything still open."""
        self._stream.close()
        self.process.wait()


class Bystander(contextlib.ExitStack):
    """Another user's RC connection, which WRITEs 64 bytes each millisecond from `a` to `b`."""

    def __init__(self, a, b):
        super().__init__()
        self._writer, target = (self.enter_context(Load(host, nobody=True)) for host in (a, b))
        self._writer.connect(target)
        self._writer.start("write", 64, per_ms=1)
        self._writer.wait_rounds(1)

    def stop(self):
        """The report, once a WRITE that was posted after this call has completed."""
        self._writer.wait_rounds(self._writer.report().rounds + 2)
        return self._writer.stop()
