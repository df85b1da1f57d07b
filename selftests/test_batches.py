# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Batches on the XDP link: when they are sent, and what becomes of their packets."""
import re
import struct

import pytest

from harness import BUILD, run, wait_for
from harness.needs import kernel_at_least, need
from harness.observe import stats
from harness.puppet import Connection

LENGTH = 100 * 1024
LONGER_THAN_A_PACKET = "udp dport 4791 udp length > 1200"
# A probe has two MADs of 280 bytes, with their headers and ICRCs.
TWO_MADS = "udp dport 4791 udp length 568"


def connect(a, b, options=""):
    for host in a, b:
        host.daemon(f"{options} eth0")
    return Connection(a, b)


def wait_for_batches(connection):
    """Until both hosts send a message in batches. A probe alone is one batch."""
    def long_batches():
        before = [stats(host)["batches_sent"] for host in connection.hosts]
        connection.verify(LENGTH)
        return all(stats(host)["batches_sent"] > count + 1
                   for host, count in zip(connection.hosts, before))

    wait_for(long_batches, "batches")


@pytest.mark.parametrize("options", ["", "--mode native", "--icrc-xdp-max 0"])
def test_each_packet_of_a_batch_is_counted_for_its_qp(lab, options):
    connection = connect(*lab.pair(), options)
    wait_for_batches(connection)

    def counters():
        a, b = (stats(host)["qps"][qpn] for host, qpn in zip(connection.hosts, connection.qpns))
        return a["tx_packets"] > 100 and all(
            one[f"tx_{unit}"] == other[f"rx_{unit}"]
            for one, other in ((a, b), (b, a)) for unit in ("packets", "bytes"))

    wait_for(counters, "the counters to agree")


@pytest.mark.parametrize("options", ["", "--link udp"])
def test_a_batch_has_as_many_packets_as_the_kernel_takes(lab, options):
    need("nft")
    bridge, a, b = lab.bridged()
    connection = connect(a, b, options)
    wait_for_batches(connection)
    connection.connect(path_mtu=1)
    packets = 128 if kernel_at_least(6, 9) else 64
    # The UDP header; then each packet's BTH, payload and ICRC.
    bridge.fault("accept", match=f"udp dport 4791 udp length {8 + packets * (12 + 256 + 4)}")

    def full_batches():
        connection.verify(LENGTH)
        return bridge.hits()[0] > 0

    wait_for(full_batches, f"a batch of {packets}")
    for host in a, b:
        assert not any(stats(host)["devices"][0]["drops"].values())


@pytest.mark.parametrize("options", ["", "--link udp"])
def test_connecting_a_qp_probes_for_batches(lab, options):
    connection = connect(*lab.pair(), options)
    wait_for(lambda: all(stats(host)["batches_sent"] for host in connection.hosts), "the probes")


def test_payload_that_looks_like_headers_arrives(lab):
    connection = connect(*lab.pair())
    wait_for_batches(connection)
    # As the P_Key and QPN of a BTH would lie, wherever a packet could end.
    data = struct.pack("!ii", connection.qpns[1], -1) * (LENGTH // 8)
    connection.a.write(data)
    assert connection.transfer(LENGTH) == "SUCCESS" and connection.b.read(LENGTH) == data
    assert not any(stats(connection.hosts[1])["devices"][0]["drops"].values())


def test_a_flag_turns_batches_off(lab):
    bridge, a, b = lab.bridged()
    with bridge.capture(a) as capture:
        connection = connect(a, b, "--no-batch")
        for _ in range(3):
            connection.verify(LENGTH)
    assert 1024 < max(map(len, capture.frames())) < 1200
    assert stats(a)["batches_sent"] == 0 and a.xdp()[1] == "native"


@pytest.mark.parametrize("options", ["", "--icrc-xdp-max 0", "--link udp"])
def test_a_damaged_packet_in_a_batch_reaches_no_qp(lab, options):
    need("nft")
    bridge, a, b = lab.bridged()
    connection = connect(a, b, options)
    wait_for_batches(connection)
    # nftables reaches no further into a frame. At this MTU, that is the second packet's payload.
    connection.connect(path_mtu=1)
    bridge.corrupt(30, offset=300, match=LONGER_THAN_A_PACKET)

    def dropped():
        connection.verify(LENGTH)
        return sum(stats(host)["devices"][0]["drops"]["icrc"] for host in (a, b)) >= 20

    wait_for(dropped, "damaged packets")


def test_a_peer_that_batches_do_not_reach_gets_single_packets(lab):
    need("nft")
    bridge, a, b = lab.bridged()
    for match in LONGER_THAN_A_PACKET, TWO_MADS:
        bridge.drop(match=match)
    connection = connect(a, b)

    def gave_up():
        connection.verify(LENGTH)
        return "answers single packets but not batches" in lab.daemons[0].output

    wait_for(gave_up, "the daemon to say so")
    assert bridge.hits()[0] == 0 and bridge.hits()[1] > 0


def test_a_connection_outlives_a_path_that_stops_passing_batches(lab):
    need("nft")
    bridge, a, b = lab.bridged()
    connection = connect(a, b)
    connection.connect(timeout=18)
    wait_for_batches(connection)
    for match in LONGER_THAN_A_PACKET, TWO_MADS:
        bridge.drop(match=match)
    connection.verify(LENGTH)
    assert bridge.hits()[0] > 0


def test_verify_reads_a_capture_that_holds_batches(lab, tmp_path):
    bridge, a, b = lab.bridged()
    connection = connect(a, b)
    wait_for_batches(connection)
    with bridge.capture(a) as capture:
        connection.verify(LENGTH)
    output = run([BUILD / "xroce", "verify", capture.save(tmp_path / "frames.pcap")]).output
    good, batched = re.search(r"(\d+) good, .*\n(\d+) of the frames .* batches", output).groups()
    assert int(good) >= int(batched) >= 90
