# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""When the daemon has real-time priority."""
import os

import pytest

from harness import wait_for
from harness.load import Load
from harness.puppet import Connection

pytestmark = pytest.mark.release

CPU = min(os.sched_getaffinity(0))


def is_real_time(thread):
    try:
        return os.sched_getscheduler(thread) != os.SCHED_OTHER
    except ProcessLookupError:  # a thread ends once its standby has replaced it
        return False


def real_time_threads(daemon):
    return list(filter(is_real_time, map(int, os.listdir(f"/proc/{daemon.server_pid}/task"))))


def hog(host):
    return host.start(["taskset", "-c", str(CPU), "sh", "-c", "while :; do :; done"])


def test_a_worker_is_real_time_only_for_light_traffic_beside_a_busy_thread(lab):
    a, b = lab.pair()
    daemon, _ = a.daemon(f"--cpus {CPU} eth0"), b.daemon()
    if os.sched_getscheduler(daemon.pid) != os.SCHED_RR:
        pytest.skip("real-time priority is not allowed here")
    assert real_time_threads(daemon) == []
    target, light, bulk = Load(a), Load(b), Load(b)
    light.connect(target)
    bulk.connect(target)

    with hog(a):
        # With pauses between messages it would stop spinning, and so make no yield that is slow.
        light.start("write", 64)
        raised = wait_for(lambda: real_time_threads(daemon), "the worker to be real-time")
        assert daemon.server_pid not in raised
        bulk.start("write", 1 << 16, depth=4)
        wait_for(lambda: not real_time_threads(daemon), "the worker to be ordinary again")
        assert light.stop().failed_qps == bulk.stop().failed_qps == 0


def test_a_daemon_that_may_not_raise_its_priority_serves_beside_a_busy_thread(lab):
    a, b = lab.pair()
    daemon = a.daemon(f"--cpus {CPU} eth0",
                      wrapper="prlimit --rtprio=0 --nice=0 setpriv --bounding-set=-sys_nice")
    b.daemon()
    connection = Connection(a, b)
    with hog(a):
        for _ in range(20):
            connection.verify(64)
        assert os.sched_getscheduler(daemon.pid) == os.SCHED_OTHER
        assert real_time_threads(daemon) == []
    assert "priority" not in daemon.output
