# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The options for machines with more cores: several workers, busy polling, the daemon's ICRC."""
import concurrent.futures
import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import printed, serving, wait_for
from harness.bridge import NOT_QP_1
from harness.needs import need, need_built
from harness.paths import TSAN_XROCED
from harness.programs import rping, verbs_pair
from harness.puppet import Connection
from harness.raw import Op, RawClient

CPUS = sorted(os.sched_getaffinity(0))[:2]


@pytest.fixture(scope="module")
def racers(module_lab):
    """A worker sends on the queue of its own number, so unequal counts force hand-offs."""
    need("setarch")
    hosts = module_lab.pair(queues=4, mtu=9000)
    for host, workers in zip(hosts, (3, 2)):
        # Older ThreadSanitizers cannot cope with as many random address bits as newer kernels use.
        host.daemon(f"--workers {workers} --cpus {','.join(map(str, CPUS))} eth0",
                    binary=need_built(TSAN_XROCED), wrapper="setarch -R")
    return hosts


def test_workers_are_pinned(racers):
    tasks = Path(f"/proc/{racers[0].lab.daemons[0].server_pid}/task").iterdir()
    masks = [os.sched_getaffinity(int(task.name)) for task in tasks]
    for cpu in CPUS:
        assert masks.count({cpu}) >= (CPUS * 3)[:3].count(cpu)


def test_traffic_and_commands_at_once(racers):
    a, b = racers

    def churn():
        with RawClient(a) as client:
            while not all(job.done() for job in jobs):
                file = client.open_device()
                client.create_qp(file, client.alloc_pd(file), client.create_cq(file))
                client.call(Op.LIST_QPS)
                client.call(Op.CLOSE, file)
                a.configure("address add 192.0.2.77/24 dev eth0",
                            "address delete 192.0.2.77/24 dev eth0")

    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        jobs = [threads.submit(verbs_pair, a, b, "-p 7001 sixty_four_flows one_large_write"),
                threads.submit(verbs_pair, b, a, "-p 7002 mixed_operations"),
                threads.submit(verbs_pair, a, a, "-p 7003 mixed_operations ud_send_imm"),
                threads.submit(rping, a, b, count=100)]
        churn()
        for job in jobs:
            job.result()


def test_hand_off_between_workers(racers):
    """Contexts go to the workers in turn, so the third pair is on workers 2 and 0."""
    for connection in [Connection(*racers) for _ in range(3)]:
        connection.verify()


def test_multicast_reaches_every_worker(racers):
    need("mckey")
    a, b = racers
    command = "stdbuf -oL mckey -m 233.252.0.1 -b"
    with contextlib.ExitStack() as stack:
        members = [stack.enter_context(serving(host, f"{command} {host.ip}", printed("joined")))
                   for host in (a, a, a, b, b)]
        b.run(f"{command} {b.ip} -s", xroce=True)
        for member in members:
            assert "data transfers complete" in member.wait().output


@pytest.mark.release
def test_busy_poll(lab):
    a, b = lab.pair()
    b.daemon()
    daemon = a.daemon("--busy-poll eth0")
    connection = Connection(a, b)
    connection.verify()
    idle_from = daemon.cpu_seconds()
    wait_for(lambda: daemon.cpu_seconds() > idle_from + 0.2, "the idle worker to spin")
    for task in Path(f"/proc/{daemon.server_pid}/task").iterdir():
        assert os.sched_getscheduler(int(task.name)) == os.SCHED_OTHER
    daemon.signal(signal.SIGTERM)
    daemon.wait().close()


def test_daemon_checks_the_icrc_of_long_frames(lab):
    bridge, a, b = lab.bridged(mtu=9000)
    for host in a, b:
        host.segment_batches()
        host.daemon("--icrc-xdp-max 500 eth0")
    connection = Connection(a, b, path_mtu=5, timeout=15)
    maps = b.maps()
    towards_b = f"ip daddr {b.ip} {NOT_QP_1}"

    bridge.corrupt(10, offset=1000, match=f"{towards_b} udp length > 1100")
    wait_for(lambda: connection.verify() or bridge.hits()[0] >= 20, "long frames to be corrupted")
    bridge.corrupt(30, offset=20, match=f"{towards_b} udp length 100-400")
    wait_for(lambda: connection.verify(200) or bridge.hits()[1] >= 5, "short ones too")

    wait_for(lambda: maps.qp_stats()[connection.qpns[1]]["icrc_errors"] == sum(bridge.hits()),
             "each to be counted for the QP")
    assert maps.drops()["icrc"] == sum(bridge.hits())
    assert maps.dump("xroce_config")[0]["icrc_xdp_max"] == 500
