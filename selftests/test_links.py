# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Clean links of several shapes: nothing is lost, so nothing is sent twice."""
import re
import time

import pytest

from harness import serving, tcp_listener
from harness.counters import final_counters, user_qps
from harness.needs import need
from harness.programs import STOCK_PORT, rping, verbs_pair, verbs_pair_paused
from harness.puppet import Puppet

pytestmark = pytest.mark.release

SIGNS_OF_LOSS = ["retransmissions", "timeouts", "naks_sent", "naks_received"]


def assert_no_loss(counters):
    assert {name: counters[name] for name in SIGNS_OF_LOSS if counters[name]} == {}
    # What was sent behind a refused packet arrives out of sequence too.
    assert counters["rnr_naks_sent"] or not counters["out_of_sequence"]


def test_one_large_write_and_then_silence(hosts):
    with verbs_pair_paused(*hosts, "-m 1024 one_large_write") as qpns:
        responder, requester = final_counters(*zip(hosts, qpns))
        arrived = hosts[0].maps().qp_stats()[qpns[0]]
    assert_no_loss(responder)
    assert_no_loss(requester)
    assert requester["tx_packets"] - requester["probes"] == 1024
    assert requester["completions"] == 1
    assert (requester["peer"], requester["peer_qpn"]) == (hosts[0].ip, qpns[0])
    assert requester["state"] == "XROCE_QPS_RTS"
    assert arrived["rx_packets"] == requester["tx_packets"]
    assert arrived["rx_bytes"] == requester["tx_bytes"] > 1 << 20


def test_a_thousand_messages_of_179_packets(hosts):
    with verbs_pair_paused(*hosts, "-m 1024 many_179_packet_messages") as qpns:
        responder, requester = final_counters(*zip(hosts, qpns))
    assert_no_loss(responder)
    assert_no_loss(requester)
    resent = requester["probes"] + requester["rnr_retransmissions"]
    assert requester["tx_packets"] - resent == 179_000


def test_ten_seconds_of_ib_send_bw(hosts):
    need("ib_send_bw")
    command = "ib_send_bw -F -x 1 -D 10"
    maps, latest = [host.maps() for host in hosts], [{}, {}]
    with serving(hosts[0], command, tcp_listener(STOCK_PORT)) as server, \
            hosts[1].start(f"{command} {hosts[0].ip}", xroce=True) as client:
        # The entries go with their QPs, so keep the last that was seen.
        while client.running:
            for host_maps, seen in zip(maps, latest):
                seen.update(user_qps(host_maps.qp_proto()))
            time.sleep(0.25)
        client.wait()
        server.wait()
    (receiver,), (sender,) = (seen.values() for seen in latest)
    assert sender["tx_packets"] > 1000
    assert sender["rnr_naks_received"] or not sender["rnr_retransmissions"]
    assert_no_loss(sender)
    assert_no_loss(receiver)


@pytest.mark.parametrize("link_mtu, path_mtu", [(1500, 1024), (3000, 2048), (4100, 2048),
                                                (9000, 4096)])
def test_active_mtu_is_the_largest_that_works(lab, link_mtu, path_mtu):
    pair = lab.pair(mtu=link_mtu)
    daemons = [host.daemon() for host in pair]
    assert Puppet(pair[0]).port().mtu == path_mtu
    assert re.search(rf"\b{path_mtu}\b.*\b{link_mtu}\b", daemons[0].output)
    # IPv6, RETH and immediate data make the longest headers.
    verbs_pair(*pair, "-g 2 rc_write_imm ud_send_imm")


@pytest.mark.parametrize("link_mtu, path_mtu", [(4191, 2048), (4192, 4096)])
def test_rdma_cm_offers_the_path_mtu_that_linux_would(lab, link_mtu, path_mtu):
    bridge, *pair = lab.bridged(mtu=link_mtu)
    for host in pair:
        host.daemon("--no-batch eth0")
    with bridge.capture(pair[0]) as capture:
        rping(*pair, count=1, size=9001)
    assert path_mtu < max(map(len, capture.frames())) < path_mtu + 100
    assert Puppet(pair[0]).port().mtu == 4096


@pytest.mark.parametrize("workers", [1, 2])
def test_many_flows_over_four_queues(lab, workers):
    pair = lab.pair(queues=4)
    for host in pair:
        host.daemon(f"--workers {workers} eth0")
    verbs_pair(*pair, "sixty_four_flows mixed_operations")


def test_read_storm_into_a_small_ring(lab):
    pair = lab.pair(mtu=9000)
    for host in pair:
        host.daemon("--rx-ring 256 eth0")
    verbs_pair(*pair, "read_storm", timeout=100)
