# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""An XDP link that loses good frames says why, and gives way to the UDP link if it may."""
import re

import pytest

from harness import BUILD, run, wait_for
from harness.observe import diagnosis, stats, why
from harness.puppet import Connection


def remove_socket(host):
    """Frames then pass XDP, as on a queue that the driver does not report."""
    run(f"bpftool map delete id {host.maps('br0').ids['xroce_xsks']} key 0 0 0 0")


def run_program_below(host):
    """As a bond or netvsc does with a native program. The kernel refuses it on a bridge's port."""
    host.configure("link set eth0 nomaster")
    host.run(f"bpftool net attach xdpgeneric id {host.xdp('br0')[0]} dev eth0")
    host.configure("link set eth0 master br0")


FAULTS = pytest.mark.parametrize("fault, counter, cause", [
    (remove_socket, "xdp_misses", "RoCEv2 frames from 192.0.2.2 pass XDP on br0"),
    (run_program_below, "xdp_undelivered", "the kernel does not deliver frames .* on br0")],
    ids=["missed", "undelivered"])


def connect(lab, options):
    """The first host serves a bridge above its interface. Its QP retries for 30 s."""
    host, far = lab.pair()
    lab.veth(host, far, ("eth1", "eth1"))
    far.sysctl("net.ipv4.conf.eth1.arp_ignore", 1)
    # eth1 keeps the bridge's carrier up.
    host.configure("address flush eth0", "link add br0 address 02:00:00:00:00:01 up type bridge",
                   "link set eth0 master br0", "link set eth1 master br0",
                   f"address add {host.ip}/24 dev br0")
    host.daemon(f"{options} br0")
    far.daemon()
    connection = Connection(far, host, timeout=20)
    connection.verify()
    return host, connection


def doctor(host):
    return re.sub(" +", " ", host.run(f"{BUILD}/xroce doctor br0", check=False).output)


@FAULTS
def test_connection_survives_the_change_to_udp(lab, fault, counter, cause):
    host, connection = connect(lab, "")
    assert stats(host)[counter] == 0
    fault(host)
    connection.verify()
    assert "using the UDP link" in lab.daemons[0].output and host.xdp("br0") is None
    assert stats(host)[counter] > 0 and stats(host)["devices"][0]["link_downs"] == 0
    assert re.search(f"{cause}.*\n  warning: .* changed to the UDP link", why(host).output)
    assert re.search(f"note XDP xroced uses the UDP link instead, because: {cause}", doctor(host))


@FAULTS
def test_daemon_that_was_told_to_use_xdp_stays_and_explains(lab, fault, counter, cause):
    host, connection = connect(lab, "--link xdp")
    fault(host)
    connection.a.post_send(100)
    diagnosis(host, f"{cause}.*\n  stuck: .* use `--link udp`")
    count = stats(host)[counter]
    wait_for(lambda: stats(host)[counter] > count, "more frames to be counted")
    assert re.search(f"PROBLEM XDP {cause}", doctor(host)) and host.xdp("br0")
