# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A sender with no window and no probes, as NICs are. The simulator checks its goodput."""
import itertools
import random

import pytest

from harness import wait_for
from harness.observe import stats
from harness.peer import CNP, Op, patched
from harness.scene import Scene
from torture.faults import stopped

MTU = 1024
RING = 256
ECT0, TOS = 2, 15  # and its offset in a frame
NAK_SEQUENCE = 0x60


class Nic:
    """WRITEs one message. Every frame has a new IPv4 id, also when it is sent again."""

    def __init__(self, scene, packets, ecn=ECT0):
        self.scene, self.packets, self.ecn = scene, packets, ecn
        self.peer, self.puppet = scene.connect()
        self.data = random.Random(packets).randbytes(packets * MTU)
        self.ids = itertools.count(0xFF00)

    def send(self, psns):
        """In a burst, of which only the last asks for an ACK."""
        for psn in psns:
            last = psn == self.packets - 1
            opcode = Op.WRITE_LAST if last else Op.WRITE_MIDDLE if psn else Op.WRITE_FIRST
            header = b"" if psn else self.scene.reth(0, len(self.data))
            frame = self.peer.frame(opcode, psn, header + self.data[psn * MTU:][:MTU],
                                    ipv4_id=next(self.ids) & 0xFFFF, ack_request=psn == psns[-1])
            self.peer.send_frame(patched(frame, TOS, bytes([self.ecn])))

    def expect_nak(self):
        """Returns its PSN."""
        nak = self.peer.receive_until(Op.ACK, None)[-1]
        assert nak.body[0] == NAK_SEQUENCE
        return nak.psn

    def has_arrived(self):
        return self.puppet.read(len(self.data)) == self.data


@pytest.mark.parametrize("packets, ecn, is_notified", [
    (RING // 2, ECT0, False), (RING - 8, ECT0, True), (RING - 8, 0, False)])
def test_cnp_is_sent_before_the_ring_is_full(lab, packets, ecn, is_notified):
    nic = Nic(Scene(lab, f"--rx-ring {RING} eth0"), packets, ecn)
    with stopped(lab.daemons[0].server_pid):
        nic.send(range(packets))
    replies = nic.scene.expect_ack(packets - 1)
    assert any(reply.opcode == CNP for reply in replies) == is_notified and nic.has_arrived()


@pytest.mark.parametrize("link", ["xdp", "udp"])
def test_overrun_and_a_lost_resend_cost_no_timeout(lab, link):
    scene = Scene(lab, f"--link {link} --rx-ring 64 eth0")
    nic = Nic(scene, 800)
    with stopped(lab.daemons[0].server_pid):
        nic.send(range(700))
    wait_for(lambda: stats(scene.host)["qps"][scene.qpn]["naks_sent"] or nic.send([700]),
             "the gap to show")
    lost = nic.expect_nak()
    nic.send(range(lost + 1, lost + 5))
    assert nic.expect_nak() == lost
    for first in range(lost, nic.packets, 16):
        nic.send(range(first, min(first + 16, nic.packets)))
        scene.expect_ack(min(first + 16, nic.packets) - 1)
    assert nic.has_arrived()


def test_packets_that_are_late_or_come_twice_draw_one_nak(lab):
    nic = Nic(Scene(lab), 8)
    nic.send([0, 2, 2, 4, 3, 5, 5, 6])
    assert nic.expect_nak() == 1
    nic.send(range(1, 8))
    nic.scene.expect_ack(7)
    assert nic.has_arrived()
