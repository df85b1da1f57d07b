# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What a hardware peer sees of congestion control. The simulator checks the rates."""
import pytest

from harness.counters import counters_when
from harness.icrc import icrc_offset, udp_offset
from harness.peer import CNP, UC, Op, Packet, Peer, aeth, patched
from harness.puppet import Puppet
from harness.scene import Scene

MTU = 1024
ECT0, CE = 2, 3
TOS = 15  # its offset in a frame


@pytest.fixture
def scene(lab):
    return Scene(lab)


def traffic_class(frame):
    return frame[TOS] if frame[14] >> 4 == 4 else int.from_bytes(frame[14:16], "big") >> 4 & 0xFF


@pytest.mark.parametrize("gid_index", [1, 2], ids=["ipv4", "ipv6"])
def test_each_direction_has_its_own_dscp_and_ect(lab, gid_index):
    bridge, *hosts = lab.bridged()
    for host in hosts:
        host.daemon()
    a, b = (lab.own(Puppet(host)) for host in hosts)
    addresses = [host.ip if gid_index == 1 else host.ip6 for host in hosts]
    a_qpn, b_qpn = a.create_qp(), b.create_qp()
    # The ECN bits are not the program's to choose.
    a.connect(addresses[1], b_qpn, gid_index, traffic_class=26 << 2 | CE)
    b.connect(addresses[0], a_qpn, gid_index, traffic_class=10 << 2)
    with bridge.capture(hosts[0]) as capture:
        for opcode in "RDMA_WRITE", "RDMA_READ":
            a.post_send(3 * MTU, opcode=opcode, region=b.region())
            assert a.completion().status == "SUCCESS"
    seen = {(frame[6:12].hex(":"), traffic_class(frame)) for frame in capture.frames()
            if not Packet.parse(frame).is_probe}
    assert seen == {(hosts[0].mac, 26 << 2 | ECT0), (hosts[1].mac, 10 << 2 | ECT0)}


@pytest.mark.parametrize("service, offset", [("RC", 0), ("UC", UC)])
def test_mark_is_answered_with_a_cnp_like_a_connectx(scene, service, offset):
    peer, puppet = scene.connect(service)
    write = peer.frame(offset + Op.WRITE_ONLY, 0, scene.reth(0, 4) + b"data")
    peer.send_frame(patched(write, TOS, bytes([CE])))
    cnp = peer.receive_frame()
    assert (len(cnp), cnp[TOS]) == (74, 48 << 2 | ECT0)
    # The opcode, no MigReq, the P_Key, BECN, the QP, PSN 0, and 16 reserved bytes.
    assert cnp[udp_offset(cnp) + 8:icrc_offset(cnp)] == (
        bytes([CNP, 0, 0xFF, 0xFF, 0x40]) + Peer.QPN.to_bytes(3, "big") + bytes(4 + 16))
    assert puppet.read(4) == b"data"


def test_marked_read_response_is_answered_too(scene):
    peer, puppet = scene.connect(timeout=0)
    puppet.post_send(4, opcode="RDMA_READ", region=(0, 0))
    peer.receive_until(Op.READ, 0)
    peer.send_frame(patched(peer.frame(Op.READ_ONLY, 0, aeth() + b"data"), TOS, bytes([CE])))
    assert peer.receive_until(CNP, 0)[-1].qpn == Peer.QPN
    assert puppet.completion().status == "SUCCESS"


def test_cnp_uses_no_psn_and_is_not_acknowledged(scene):
    peer, _ = scene.connect(rq_psn=5)
    # A ConnectX sends it from UDP port 0. A mark on it must not start an exchange of CNPs.
    peer.send_frame(patched(peer.frame(CNP, 0, bytes(16), source_port=0), TOS, bytes([CE])))
    peer.send_frame(scene.write_frame(5, b"data"))
    assert [(packet.opcode, packet.psn) for packet in scene.expect_ack(5)] == [(Op.ACK, 5)]
    counters = counters_when(scene.host, scene.qpn, lambda entry: entry["cnps_received"], "a CNP")
    assert counters["cnps_sent"] == counters["duplicates"] == counters["rx_discards"] == 0


def test_sender_without_credits_sends_one_packet_and_waits(scene):
    peer, puppet = scene.connect(timeout=0)
    puppet.post_send(1)
    peer.receive_until(Op.SEND_ONLY, 0)
    peer.send(Op.ACK, 0, aeth(0, msn=1))
    assert puppet.completion().status == "SUCCESS"

    puppet.post_send(3 * MTU)
    first = peer.receive_until(Op.SEND_FIRST, 1)[-1]
    # What follows is a probe, where a sender with credits would have gone on.
    assert first.ack_request and peer.receive() == first
    peer.send(Op.ACK, 1, aeth(4, msn=1))
    peer.receive_until(Op.SEND_LAST, 3)
    peer.send(Op.ACK, 3, aeth(3, msn=2))
    assert puppet.completion().status == "SUCCESS"
