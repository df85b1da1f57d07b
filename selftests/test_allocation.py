# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Each allocation and each descriptor that serving a client needs is refused in turn."""
import contextlib
import itertools
import mmap
import time

import pytest

from harness import BUILD, Failure, run, wait_for
from harness.counters import holdings
from harness.needs import need_built
from harness.paths import ASAN_XROCED, RELEASE_XROCED
from harness.programs import VERBS_TEST
from harness.raw import VERSION, Op, RawClient

FAIL_IN, LEAK = range(2)
ROUNDS = BUILD / "selftests/cm-rounds"
# How long programs may take to notice an injected fault before they are killed instead.
GRACE = 0.1


def can_be_preloaded(binary):
    """Not with clang, which links the sanitizer's allocator into the program."""
    return binary.exists() and "libasan" in run(["ldd", binary]).output


def bad_daemon(host, path, binary):
    """A daemon with faults/bad_malloc.c, and the orders that it follows."""
    path.write_bytes(bytes(8))
    with open(path, "r+b") as file:
        orders = memoryview(mmap.mmap(file.fileno(), 0)).cast("i")
    wrapper = ["env", f"LD_PRELOAD={BUILD}/selftests/bad-malloc.so", f"BAD_MALLOC={path}",
               "ASAN_OPTIONS=verify_asan_link_order=0"]
    return host.daemon(binary=binary, wrapper=wrapper), orders


def test_a_leak_would_be_reported(lab, tmp_path):
    if not can_be_preloaded(need_built(ASAN_XROCED)):
        pytest.skip("the sanitizer's runtime is linked statically")
    host = lab.pair()[0]
    daemon, orders = bad_daemon(host, tmp_path / "orders", ASAN_XROCED)
    # More than one, since a stale pointer on a stack can hide a leak.
    for _ in range(10):
        with RawClient(host):
            orders[LEAK] = 1
        wait_for(lambda: not orders[LEAK], "the leak")
    with pytest.raises(Failure, match="LeakSanitizer: detected memory leaks|byte.s. leaked"):
        daemon.stop()


def attempt(host, commands, struck):
    """Run a server and its client. Returns whether both succeeded."""
    def settle(condition):
        wait_for(lambda: condition() or struck(), "the programs", timeout=60)
        deadline = time.monotonic() + GRACE
        wait_for(lambda: condition() or time.monotonic() > deadline, "the grace to pass")

    with host.start(commands[0], xroce=True) as server:
        settle(lambda: "listening" in server.output or not server.running)
        if "listening" not in server.output:
            return False
        with host.start(commands[1], xroce=True) as client:
            settle(lambda: server.status or client.status or not (server.running or client.running))
            return server.status == client.status == 0


def connection(host, number):
    return [[ROUNDS, role, host.ip, 7000 + number, 1] for role in ("server", "client")]


def datagrams(host, number):
    command = [VERBS_TEST, "-p", 7000 + number, "multicast_reaches_each_member_once"]
    return command, [*command, "-c", host.ip]


@pytest.mark.parametrize("workload", [connection, datagrams])
def test_failed_allocations(lab, tmp_path, workload):
    host = lab.pair()[0]
    binary = ASAN_XROCED if can_be_preloaded(ASAN_XROCED) else RELEASE_XROCED
    daemon, orders = bad_daemon(host, tmp_path / "orders", binary)
    before = holdings(host, daemon)
    for number in itertools.count(1):
        orders[FAIL_IN] = number
        succeeded = attempt(host, workload(host, number), lambda: orders[FAIL_IN] <= 0)
        daemon.check()
        if orders[FAIL_IN] > 0:
            break
    orders[FAIL_IN] = 0
    assert succeeded and number > 20
    wait_for(lambda: holdings(host, daemon) == before, "the daemon to let go")


def test_descriptors_run_out(lab):
    """Root has no quota, so it can use up whatever the daemon has."""
    host = lab.pair()[0]
    daemon = host.daemon(wrapper="prlimit --nofile=100")
    before = holdings(host, daemon)
    with RawClient(host) as hog, RawClient(host) as client:
        files = []
        with contextlib.suppress(OSError):
            while True:
                files.append(hog.open_cm())
        waiting = RawClient(host, hello=False)

        def insist(function, *arguments):
            for refusals in itertools.count():
                try:
                    return function(*arguments), refusals
                except OSError:
                    hog.call(Op.CLOSE, files.pop())

        file, refusals = insist(client.open_device)
        assert refusals >= 2
        for _ in range(2):
            insist(client.create_channel, file)
    with waiting:
        waiting.call(Op.HELLO, VERSION)
        waiting.open_device()
    wait_for(lambda: holdings(host, daemon) == before, "the daemon to let go")
