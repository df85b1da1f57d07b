# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""An overflow of the receive ring must leave no trace in later transfers."""
import time

import pytest

from harness import wait_for
from torture.clients import Pair
from torture.faults import stopped
from torture.stage import daemon_counters


def write_and_compare(hosts, seed, seconds):
    """In each round eight QPs WRITE 1 MiB each, and the target compares."""
    assert Pair(hosts, seed, seconds, "bulk").finish()["bytes"] >= 8 << 20


def stop_under_traffic(hosts, daemon):
    """The traffic is UC, because RC's windows are smaller than the ring.

    Only some overflows end with the kernel and the daemon in the ring at once, so there are many.
    """
    pair = Pair(hosts, seed=2, seconds=5, profile="flood", threads=2)
    while not pair.has_ended():
        with stopped(daemon.server_pid):
            time.sleep(0.2)
        time.sleep(0.05)
    pair.finish()


@pytest.mark.release
def test_bytes_are_right_after_the_receive_ring_overflows(lab):
    hosts = source, target = lab.pair(mtu=9000)
    # In batches, a round of the flood can fit the ring. The torture overflows it with those.
    source.daemon("--no-batch eth0")
    daemon = target.daemon()
    write_and_compare(hosts, seed=1, seconds=3)
    stop_under_traffic(hosts, daemon)
    wait_for(lambda: daemon_counters(target)["rx_overruns"], "the overflow to be counted")
    write_and_compare(hosts, seed=3, seconds=2)
