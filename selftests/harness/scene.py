# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The setting for tests that send frames of their own making."""
import functools

from .peer import Op, Peer, reth
from .process import wait_for
from .puppet import Puppet


class Scene:
    """A QP on a host with a daemon, and its scripted peer."""

    def __init__(self, lab, daemon="eth0", **link):
        self.host, self.far = lab.pair(**link)
        self.host.daemon(daemon)
        self.puppet = Puppet(self.host)
        self.address, self.rkey = self.puppet.region()
        self.peer = Peer(self.far, self.host)

    @functools.cached_property
    def maps(self):
        return self.host.maps()

    def connect(self, service="RC", **attributes):
        self.qpn = self.peer.target_qpn = self.puppet.create_qp(service)
        self.puppet.connect(self.far.ip, Peer.QPN, **attributes)
        return self.peer, self.puppet

    def reth(self, offset, length):
        return reth(self.address + offset, self.rkey, length)

    def write_frame(self, psn, data, offset=0, **fields):
        return self.peer.frame(Op.WRITE_ONLY, psn, self.reth(offset, len(data)) + data,
                               ack_request=True, **fields)

    def expect_ack(self, psn):
        packets = self.peer.receive_until(Op.ACK, psn)
        assert not packets[-1].is_nak, packets
        return packets

    def expect_count(self, name, count):
        wait_for(lambda: self.maps.qp_stats()[self.qpn][name] == count, f"{name} to be {count}")
