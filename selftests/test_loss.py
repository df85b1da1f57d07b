# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Transfers through a bridge that corrupts and drops frames."""
import pytest

from harness import wait_for
from harness.agent import KIND_MATCH, KINDS
from harness.bridge import NOT_QP_1
from harness.counters import counters_when
from harness.needs import need
from harness.peer import UD, Op
from harness.programs import rping, verbs_pair, verbs_pair_paused
from harness.puppet import Puppet, connect_puppets


@pytest.fixture(scope="module")
def network(module_lab):
    need("nft")
    bridge, a, b = module_lab.bridged(mtu=9000)
    a.segment_batches(), b.segment_batches()
    return bridge, a, b, [a.daemon(), b.daemon()]


@pytest.fixture
def bridge(network):
    yield network[0]
    network[0].heal()


@pytest.fixture
def hosts(network):
    return network[1:3]


@pytest.mark.parametrize("options", ["-m 1024", "-m 4096", "-g 2"])
def test_transfer_survives_corruption_and_loss(bridge, hosts, options):
    before = [host.maps().drops()["icrc"] for host in hosts]
    bridge.drop(1)
    bridge.corrupt(1, match=NOT_QP_1)
    with verbs_pair_paused(*hosts, f"{options} mixed_operations") as qpns:
        for host, qpn in zip(hosts, qpns):
            counters_when(host, qpn, lambda entry: entry["retransmissions"], "retransmissions")
        errors = [host.maps().qp_stats()[qpn]["icrc_errors"] for host, qpn in zip(hosts, qpns)]
        drops = [host.maps().drops()["icrc"] - old for host, old in zip(hosts, before)]
        dropped, corrupted = bridge.hits()
    assert dropped and all(errors)
    assert errors == drops
    assert sum(errors) == corrupted


def test_corruption_in_the_second_buffer_of_a_frame(bridge, hosts):
    # This is the last byte of a full WRITE Middle, and lies past the first page.
    bridge.fault("@th,32920,8 set @th,32920,8 ^ 1", 10, match="udp dport 4791 udp length 4120")
    with verbs_pair_paused(*hosts, "one_large_write") as qpns:
        assert hosts[0].maps().qp_stats()[qpns[0]]["icrc_errors"] == bridge.hits()[0] > 0


def test_atomics_happen_once_under_loss(bridge, hosts):
    bridge.drop(3)
    verbs_pair(*hosts, "atomics_from_many_qps_count_exactly")
    assert bridge.hits()[0]


def test_congestion_marks_reach_the_sender(bridge, hosts):
    bridge.mark_congestion(5)
    with verbs_pair_paused(*hosts, "-m 1024 one_large_write") as qpns:
        assert hosts[0].maps().qp_stats()[qpns[0]]["icrc_errors"] == 0
        counters_when(hosts[0], qpns[0], lambda entry: entry["ecn_marks"], "ECN marks")
        counters_when(hosts[1], qpns[1], lambda entry: entry["cnps_received"], "CNPs")


def test_rping_under_loss(bridge, hosts):
    need("rping")
    # Chance would seldom hit a CM message, so the first of each kind is lost for certain.
    for kind in KINDS.values():
        bridge.drop(match=f"{KIND_MATCH} {kind} @th,64,8 {UD + Op.SEND_ONLY} "
                    "numgen inc mod 1000 == 0")
    bridge.drop(2)
    rping(*hosts, count=100, size=20000)
    wait_for(lambda: all(bridge.hits()), "every kind of loss")


def test_total_loss_ends_after_every_retry(network, bridge, hosts):
    timeout, retries = 16, 3
    daemon = network[3][0]
    with Puppet(hosts[0]) as a, Puppet(hosts[1]) as b:
        qpn, _ = connect_puppets(a, hosts[0].ip, b, hosts[1].ip, timeout=timeout,
                                 retry_cnt=retries)
        b.post_recv(5000)
        assert a.timed_send(5000)[0] == "SUCCESS"

        bridge.drop(100)
        cpu = daemon.cpu_seconds()
        status, seconds = a.timed_send(5000)
        assert status == "RETRY_EXC_ERR"
        assert seconds >= (retries + 1) * 4.096e-6 * 2**timeout
        assert daemon.cpu_seconds() - cpu < seconds / 4
        counters = counters_when(hosts[0], qpn, lambda entry: entry["state"] == "XROCE_QPS_ERR",
                                 "the error state")
    assert counters["timeouts"] == retries + 1
