# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The daemon does not wait for whoever reads its log."""
import contextlib
import fcntl
import os
from pathlib import Path

import pytest

from harness import scenarios, wait_for
from harness.log_pipe import PipedDaemon
from harness.observe import stats
from harness.puppet import Connection, Puppet
from harness.raw import Op, RawClient

LONG_ADDRESS = "2001:db8:1111:2222:3333:4444:5555:6666"


@pytest.fixture
def piped(lab):
    a, b = lab.pair()
    a.daemon()
    return a, b, b.daemon(kind=PipedDaemon)


def test_full_pipe_stops_nothing(piped):
    a, b, daemon = piped
    bystander = Connection(a, b)
    with daemon.pipe_full():
        scenarios.cause_log_line(b)
        for _ in range(3):
            bystander.verify()
            bystander.connect()
        assert "/proc/self/mem" not in daemon.output
    daemon.expect("/proc/self/mem")
    assert stats(b)["log_drops"] == 0


def shrink_queue(daemon):
    """Lines wait in a pipe of the daemon's own. Being rate-limited, they fill 64 KiB slowly."""
    stderr = os.readlink(f"/proc/{daemon.server_pid}/fd/2")
    for link in Path(f"/proc/{daemon.server_pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if (target := os.readlink(link)).startswith("pipe:") and target != stderr:
                with open(os.open(link, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1)


def test_lines_that_find_no_room_are_counted(piped):
    a, b, daemon = piped
    bystander, puppet, client = Connection(a, b), Puppet(b), RawClient(b)

    def log_and_count():
        for _ in range(10):
            puppet.create_qp()
            for call, *arguments in [(client.call, Op.OPEN_DEVICE),
                                     (puppet.create_ah, LONG_ADDRESS),
                                     (puppet.connect, LONG_ADDRESS, 1)]:
                with pytest.raises(OSError):
                    call(*arguments)
            puppet.connect(b.ip, puppet.create_qp())
            puppet.post_send(1, lkey=0xBAD)
            assert puppet.completion().status == "LOC_PROT_ERR"
        return stats(b)["log_drops"]

    shrink_queue(daemon)
    with puppet, daemon.pipe_full():
        scenarios.cause_log_line(b)
        bystander.verify()
        wait_for(log_and_count, "lines to be dropped")
        bystander.verify()
        dropped = stats(b)["log_drops"]
    daemon.expect(f"dropped {dropped} lines")
