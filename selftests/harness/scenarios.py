# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What must not delay a bystander. The tests check the outcome, and `make bench` times it.

A scenario takes two hosts with daemons, and troubles the second. It is a context manager that
prepares, and gives the function that makes the trouble.
"""
import contextlib
import itertools
import signal
import subprocess
import time

from .fuse import CONTENT
from .load import Load
from .observe import stats, why
from .process import Failure, wait_for
from .puppet import Connection
from .raw import Op, RawClient

GIB = 1 << 30
# 17 s, for a client that waits for its own memory.
LONG_TIMEOUT = 22


def for_seconds(seconds, function):
    """At least once."""
    deadline = time.monotonic() + seconds
    function()
    while time.monotonic() < deadline:
        function()


def cause_log_line(host):
    """Open the device without /proc/self/mem, and do not wait for the refusal."""
    RawClient(host).send(Op.OPEN_DEVICE)


@contextlib.contextmanager
def writing_to(a, b, count=1, per_ms=1):
    """An agent on `b` that receives 64-byte WRITEs throughout the block, all successful."""
    with Load(a) as writer, Load(b) as target:
        writer.connect(target, count, timeout=LONG_TIMEOUT)
        writer.start("write", 64, per_ms=per_ms)
        writer.wait_rounds(1)
        yield target
        if (report := writer.stop()).failed_qps:
            raise Failure(f"WRITEs failed: {report}")


@contextlib.contextmanager
def large_registration(a, b):
    with writing_to(a, b) as target:
        yield lambda: target.do("register", GIB)


@contextlib.contextmanager
def large_fork(a, b):
    with writing_to(a, b) as target:
        target.do("register", GIB)
        yield lambda: [target.do("fork") for _ in range(5)]


@contextlib.contextmanager
def exit_with_many_qps(a, b, count=6000):
    """Each has its own CQ. The trouble lasts until the daemon has none of them."""
    with Load(a) as peer, Load(b) as holder:
        holder.connect(peer, count, own_cqs=True)

        def leave():
            holder.exit()
            wait_for(lambda: not any(qp.get("pid") == holder.process.pid
                                     for qp in stats(b)["qps"].values()), "the QPs to go")

        yield leave


@contextlib.contextmanager
def kill_with_many_connections(a, b, count=8000):
    """The function returns the seconds until the last peer had RDMA_CM_EVENT_DISCONNECTED."""
    with Load(a) as server, Load(b) as client:
        client.dial(server, count)

        def kill():
            start = time.monotonic_ns()
            client.process.signal(signal.SIGKILL)
            with contextlib.suppress(Failure):
                wait_for(lambda: server.cm_count().disconnected == count, "the peers", timeout=30)
            _, heard, last = server.cm_count()
            if heard != count:
                raise Failure(f"only {heard} of {count} peers heard")
            return (last - start) / 1e9

        yield kill


@contextlib.contextmanager
def slow_file(a, b, files, seconds):
    """The peer READs one untouched page after another of a region on one of `files`."""
    slow = Connection(a, b, timeout=LONG_TIMEOUT)
    with slow.a, slow.b:
        (address, key), _ = slow.b.overlay_half(files.new_file())
        offsets = itertools.cycle(range(0, len(CONTENT) // 2, 4096))

        def read():
            offset = next(offsets)
            slow.a.post_send(64, opcode="RDMA_READ", region=(address + offset, key))
            status = slow.a.completion().status
            if status != "SUCCESS" or slow.a.read(64) != CONTENT[offset:offset + 64]:
                raise Failure(f"the READ ended with {status}, and the file's bytes did not arrive")

        yield lambda: for_seconds(seconds, read)


@contextlib.contextmanager
def polled_statistics(a, b, seconds, count=4000):
    """Each QP has one WRITE between two refreshes of the statistics, and little more."""
    def poll():
        active = sum(qp["rx_packets"] > 0 for qp in stats(b)["qps"].values())
        if active < count:
            raise Failure(f"xroce stats shows {active} active QPs of {count}")
        if (answer := why(b)).status not in (0, 1):
            raise Failure(str(answer))

    with writing_to(a, b, count, per_ms=count // 500):
        yield lambda: for_seconds(seconds, poll)


@contextlib.contextmanager
def changing_addresses(a, b, seconds, count=1000):
    """Addresses and routes come and go on a host that has so many idle connections."""
    numbers = range(100, 116)
    changes = "".join(f"address {verb} 192.0.2.{n}/32 dev eth0\n"
                      f"address {verb} 2001:db8::{n}/128 dev eth0\n"
                      f"route {verb} 2001:db8:{n}::/48 via {a.ip6}\n"
                      for verb in ("add", "delete") for n in numbers)

    def change():
        with b.start("ip -batch -", stdin=subprocess.PIPE) as ip:
            with ip.popen.stdin as pipe:
                pipe.write(changes.encode())
            ip.wait()

    with Load(a) as peer, Load(b) as holder:
        holder.connect(peer, count)
        yield lambda: for_seconds(seconds, change)
