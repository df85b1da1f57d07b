# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Sequences of frames that xroce itself would not send."""
import contextlib
import itertools
import os
import random
import re
import signal
import struct
import zlib
from pathlib import Path

import pytest

from harness import Failure, raw, wait_for
from harness.counters import counters_when
from harness.needs import need
from harness.observe import stats
from harness.peer import UC, UD, Op, Peer, aeth, patched
from harness.scene import Scene

MTU = 1024
QKEY = 0x11223344
NAK_SEQUENCE, NAK_INVALID = 0x60, 0x61
FLUSH = 0x1C


@pytest.fixture
def scene(lab):
    return Scene(lab)


def is_stopped(pid):
    return all("State:\tT" in status.read_text()
               for status in Path(f"/proc/{pid}/task").glob("*/status"))


def test_fields_that_may_change_in_flight(scene):
    peer, puppet = scene.connect()
    peer.send_frame(scene.write_frame(0, b"a", 0, migrated=False))
    peer.send_frame(scene.write_frame(1, b"b", 1, migrated=True))
    peer.send_frame(patched(scene.write_frame(2, b"c", 2), 22, b"\x05"))  # TTL
    peer.send_frame(patched(scene.write_frame(3, b"d", 3), 15, b"\x03"))  # ECN
    scene.expect_ack(3)
    assert puppet.read(4) == b"abcd"


def test_fields_that_may_not(scene):
    peer, puppet = scene.connect()
    frame = scene.write_frame(0, b"evil")
    peer.send_frame(patched(frame, 18, b"\x12\x34"))  # IP id
    peer.send_frame(patched(frame, 34, b"\xd0\x00"))  # UDP source port
    peer.send_frame(scene.write_frame(0, b"good", 4))
    scene.expect_ack(0)
    assert puppet.read(8) == b"\0\0\0\0good"
    scene.expect_count("icrc_errors", 2)


def test_foreign_pkey_is_dropped_and_counted(scene):
    peer, puppet = scene.connect("UD")
    deth = struct.pack("!II", QKEY, Peer.QPN)
    puppet.post_recv(100)
    peer.send(UD + Op.SEND_ONLY, 0, deth + b"foreign", pkey=0x8001)
    peer.send(UD + Op.SEND_ONLY, 1, deth + b"ours")
    wc = puppet.completion()
    assert (wc.status, wc.length, wc.pkey_index) == ("SUCCESS", 44, 0)
    assert puppet.read(4, 40) == b"ours"
    scene.expect_count("pkey_errors", 1)
    assert scene.maps.drops()["pkey"] == 1


@pytest.mark.parametrize("mode", ["native", "generic"])
def test_every_receive_queue_is_served(lab, mode):
    need("ethtool")
    scene = Scene(lab, f"--mode {mode} eth0", queues=4)
    peer, puppet = scene.connect()
    for flow in range(64):
        peer.send_frame(scene.write_frame(flow, bytes([flow]), flow, source_port=0xC000 + flow))
        scene.expect_ack(flow)
    assert puppet.read(64) == bytes(range(64))
    if mode == "native":
        counts = re.findall(r"rx_queue_\d_xdp_redirect: (\d+)",
                            scene.host.run("ethtool -S eth0").output)
        assert len(counts) == 4 and "0" not in counts


def test_duplicate_read_inside_a_write(scene):
    peer, puppet = scene.connect(rq_psn=20)
    source, data = random.Random(1).randbytes(3 * MTU), random.Random(2).randbytes(3 * MTU)
    puppet.write(source)
    for _ in range(2):
        peer.send(Op.READ, 20, scene.reth(0, 3 * MTU))
        peer.send(Op.WRITE_FIRST, 23, scene.reth(8192, 3 * MTU) + data[:MTU])
    peer.send(Op.WRITE_MIDDLE, 24, data[MTU:2 * MTU])
    peer.send(Op.WRITE_LAST, 25, data[2 * MTU:], ack_request=True)
    responses = {packet.psn: packet.body[-MTU:] for packet in scene.expect_ack(25)
                 if packet.opcode != Op.ACK}
    assert responses[20] + responses[21] + responses[22] == source
    assert puppet.read(3 * MTU, 8192) == data


def test_ack_of_a_duplicate_does_not_cover_a_later_read(scene):
    peer, _ = scene.connect(rq_psn=30)
    peer.send_frame(scene.write_frame(30, b"data"))
    peer.send(Op.READ, 31, scene.reth(0, 4))
    assert peer.receive_until(Op.READ_ONLY, 31)[-1].body[4:] == b"data"
    peer.send_frame(scene.write_frame(30, b"data"))
    ack = peer.receive()
    assert (ack.opcode, ack.psn, ack.is_nak) == (Op.ACK, 30, False)


def test_duplicate_atomic_repeats_its_answer(scene):
    peer, puppet = scene.connect()
    puppet.write(struct.pack("=Q", 40))
    for _ in range(3):
        peer.send(Op.FETCH_ADD, 0, struct.pack("!QIQQ", scene.address, scene.rkey, 2, 0))
        assert peer.receive_until(Op.ATOMIC_ACK, 0)[-1].body[4:] == struct.pack("!Q", 40)
    assert puppet.read(8) == struct.pack("=Q", 42)


def test_gap_gets_a_sequence_nak(scene):
    peer, puppet = scene.connect(rq_psn=0xFFFFFF)
    peer.send_frame(scene.write_frame(0, b"late", 4))
    nak = peer.receive()
    assert (nak.opcode, nak.psn, nak.body[0]) == (Op.ACK, 0xFFFFFF, NAK_SEQUENCE)
    assert puppet.read(8) == bytes(8)
    peer.send_frame(scene.write_frame(0xFFFFFF, b"soon"))
    peer.send_frame(scene.write_frame(0, b"late", 4))
    scene.expect_ack(0)
    assert puppet.read(8) == b"soonlate"


@pytest.mark.parametrize("opcode, claimed, length", [
    (Op.WRITE_MIDDLE, None, MTU), (Op.WRITE_FIRST, 2 * MTU, MTU - 4), (Op.WRITE_ONLY, 4, 8),
    (Op.WRITE_ONLY, 8, 4), (Op.WRITE_ONLY, MTU + 4, MTU + 4),
], ids=["no-first", "short-first", "above-reth", "below-reth", "above-mtu"])
def test_malformed_write_is_an_invalid_request(scene, opcode, claimed, length):
    peer, puppet = scene.connect()
    header = scene.reth(0, claimed) if claimed else b""
    peer.send(opcode, 0, header + b"x" * length, ack_request=True)
    nak = peer.receive()
    assert (nak.opcode, nak.psn, nak.body[0]) == (Op.ACK, 0, NAK_INVALID)
    assert puppet.event() == "QP_REQ_ERR"
    assert puppet.read(2 * MTU) == bytes(2 * MTU)


@pytest.mark.parametrize("feth", [0x00, 0x05, 0x21], ids=["no-type", "reserved-type", "level-2"])
def test_malformed_flush_is_an_invalid_request(scene, feth):
    peer, puppet = scene.connect(qp_access_flags=0x300)
    peer.send(FLUSH, 0, struct.pack("!I", feth) + scene.reth(0, 8))
    nak = peer.receive()
    assert (nak.opcode, nak.psn, nak.body[0]) == (Op.ACK, 0, NAK_INVALID)
    assert puppet.event() == "QP_REQ_ERR"


def test_flush_with_the_icrc_of_soft_roce_is_read(scene):
    peer, puppet = scene.connect(qp_access_flags=0x300)
    frame = peer.frame(FLUSH, 0, struct.pack("!I", 1) + scene.reth(0, 8))
    icrc = zlib.crc32(frame[-36:-4], int.from_bytes(frame[-4:], "little"))
    peer.send_frame(frame[:-4] + icrc.to_bytes(4, "little"))
    # The region has no FLUSH flag.
    assert puppet.event() == "QP_ACCESS_ERR"


def test_invalid_request_within_a_send_completes_its_receive(scene):
    peer, puppet = scene.connect()
    puppet.post_recv(3 * MTU)
    peer.send(Op.SEND_FIRST, 0, bytes(MTU))
    peer.send(Op.SEND_ONLY, 1, b"out of place")
    nak = peer.receive()
    assert (nak.opcode, nak.psn, nak.body[0]) == (Op.ACK, 1, NAK_INVALID)
    assert puppet.completion().status == "REM_INV_REQ_ERR"


def test_failed_qp_repeats_its_nak_only_to_a_peer_that_goes_back(scene):
    peer, puppet = scene.connect(rq_psn=7)
    peer.send(Op.WRITE_MIDDLE, 7, bytes(MTU))
    nak = peer.receive()
    assert (nak.psn, nak.body[0], puppet.event()) == (7, NAK_INVALID, "QP_REQ_ERR")
    peer.send_frame(scene.write_frame(8, b"late"))
    peer.send_frame(scene.write_frame(7, b"good"))
    assert peer.receive() == nak
    counters = counters_when(scene.host, scene.qpn, lambda entry: entry["rx_discards"] == 2,
                             "both to be discarded")
    assert (counters["naks_sent"], puppet.read(4)) == (2, bytes(4))


def test_sequence_nak_makes_the_requester_go_back(scene):
    peer, puppet = scene.connect(sq_psn=100, timeout=0)
    data = random.Random(3).randbytes(3 * MTU)
    puppet.write(data)
    puppet.post_send(3 * MTU)
    assert peer.receive_until(Op.SEND_LAST, 102)[-1].ack_request
    peer.send(Op.ACK, 101, aeth(NAK_SEQUENCE))
    assert peer.receive_until(Op.SEND_MIDDLE, 101)[-1].body == data[MTU:2 * MTU]
    assert puppet.poll() is None
    peer.send(Op.ACK, 101, aeth())
    peer.receive_until(Op.SEND_LAST, 102)
    peer.send(Op.ACK, 102, aeth(msn=1))
    assert puppet.completion().status == "SUCCESS"


def test_uc_drops_a_message_with_a_gap(scene):
    peer, puppet = scene.connect("UC")
    puppet.post_recv(3 * MTU)
    peer.send(UC + Op.SEND_FIRST, 0, bytes(MTU))
    peer.send(UC + Op.SEND_LAST, 2, bytes(MTU))
    peer.send(UC + Op.SEND_ONLY, 3, b"whole")
    wc = puppet.completion()
    assert (wc.status, wc.length, puppet.read(5)) == ("SUCCESS", 5, b"whole")


def test_an_ack_does_not_wait_for_the_messages_behind_it(scene, lab):
    peer, puppet = scene.connect()
    server = lab.daemons[0].server_pid
    os.kill(server, signal.SIGSTOP)
    try:
        wait_for(lambda: is_stopped(server), "the daemon to stop")
        for psn in range(40):
            peer.send(Op.WRITE_ONLY, psn, scene.reth(psn, 1) + bytes([psn]), ack_request=psn >= 9)
    finally:
        os.kill(server, signal.SIGCONT)
    # The other requests for an ACK still share one.
    assert [packet.psn for packet in scene.expect_ack(39)] == [9, 39]
    assert puppet.read(40) == bytes(range(40))


def test_totals_are_exact_when_the_daemon_takes_bad_frames_back(lab):
    scene = Scene(lab, "--icrc-xdp-max 500 eth0")
    peer, _ = scene.connect()
    server = lab.daemons[0].server_pid
    readers = [raw.RawClient(scene.host) for _ in range(8)]
    bad = patched(scene.write_frame(0, bytes(MTU)), 18, b"\x12\x34")
    psns = itertools.count()
    for turn in range(1, 6):
        # XDP counts all of them now, so the totals are read before the last is taken back.
        os.kill(server, signal.SIGSTOP)
        try:
            for psn in itertools.islice(psns, 100):
                peer.send_frame(scene.write_frame(psn, b"good"))
                for _ in range(9):
                    peer.send_frame(bad)
            for reader in readers:
                reader.send(raw.Op.READ_TOTALS)
        finally:
            os.kill(server, signal.SIGCONT)
        for reader in readers:
            reader.receive()
        scene.expect_count("icrc_errors", 900 * turn)
    scene.expect_ack(psn)

    def totals():
        device = stats(scene.host)["devices"][0]
        return device["rx_packets"], device["rx_bytes"]

    exact = 500, 500 * (12 + 16 + 4 + 4)
    with contextlib.suppress(Failure):
        wait_for(lambda: totals() == exact, "the totals to settle", timeout=5)
    assert totals() == exact


def longest_flight(lab, workers):
    """The most packets that a QP sends before it repeats one, as its window opens."""
    scene = Scene(lab, f"--workers {workers} eth0")
    peer, puppet = scene.connect(path_mtu=1, timeout=0)
    puppet.post_send(1 << 20, opcode="RDMA_WRITE")
    acked, flights = 0, []
    for _ in range(5):
        flight = set()
        while (psn := peer.receive().psn) not in flight:
            if psn >= acked:
                flight.add(psn)
        acked = max(flight) + 1
        peer.send(Op.ACK, acked - 1, aeth())
        flights.append(len(flight))
    return max(flights)


def test_more_workers_do_not_shrink_a_qps_window(lab):
    assert longest_flight(lab, workers=8) == longest_flight(lab, workers=1)
