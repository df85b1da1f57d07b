# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Sharing an interface through libxdp's dispatcher, which not every kernel allows."""
import re

import pytest

from harness import BUILD
from harness.needs import need
from harness.programs import rping


@pytest.fixture
def host(lab, guest):
    need("xdp-loader")
    guest.shell("mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf")
    host = guest.nic_host(lab, 1500)
    lab.callback(host.run, "xdp-loader unload --all eth1")
    return host


def load_firewall(host, mode="native"):
    host.run(f"xdp-loader load -m {mode} -n firewall eth1 {BUILD}/selftests/bpf/others.bpf.o")


def members(host):
    return sorted(re.findall(r"^ => +\d+ +(\w+)", host.run("xdp-loader status eth1").output, re.M))


def xroce(host, command):
    return host.run(f"{BUILD}/xroce {command} eth1").output


@pytest.mark.parametrize("mode", ["native", "skb"])
def test_daemon_joins_follows_and_leaves(guest, host, mode):
    load_firewall(host, mode)
    assert "xroce will join libxdp's dispatcher" in xroce(host, "doctor")
    with host.daemon("eth1") as daemon:
        assert members(host) == ["firewall", "xroce_v1"] and "serving" in xroce(host, "status")
        rping(host, guest, count=3, size=9001)
        load_firewall(host, mode)
        daemon.expect("removed or replaced")
        rping(guest, host, count=3, size=9001)
        assert daemon.output.count("attached the XDP program") == 1 and "UDP" not in daemon.output
    assert members(host) == ["firewall", "firewall"]


def test_attach_and_detach_leave_the_others_alone(host):
    load_firewall(host)
    xroce(host, "attach")
    with host.daemon("eth1") as daemon:
        assert "adopted the XDP program in native mode, in libxdp's dispatcher" in daemon.output
    assert members(host) == ["firewall", "xroce_v1"]
    xroce(host, "detach")
    assert members(host) == ["firewall"]


def test_dispatcher_whose_pins_are_out_of_reach(guest, host):
    load_firewall(host)
    daemon = host.daemon("eth1", wrapper="unshare -m sh -c 'umount /sys/fs/bpf; exec \"$@\"' sh")
    assert re.search("has libxdp's dispatcher, but xroce cannot .*\n.*using the UDP link",
                     daemon.output)
    rping(host, guest, count=3, size=9001)
    assert members(host) == ["firewall"]
