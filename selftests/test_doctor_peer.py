# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce doctor --peer, across a bridge that spoils the path in one way or another."""
import re

import pytest

from harness import BUILD


def probe(host, address, status):
    """The lines about the path, with single spaces."""
    result = host.run(f"{BUILD}/xroce doctor eth0 --peer {address}", check=False)
    assert result.status == status, result
    return re.findall(r"^\w+ (?:peer|path MTU|batches) .*", re.sub(" +", " ", result.output), re.M)


@pytest.fixture
def network(lab):
    return lab.bridged(mtu=9000)


@pytest.mark.parametrize("links", [("xdp", "udp"), ("udp", "xdp")], ids="-".join)
def test_good_path(network, links):
    _, a, b = network
    for host, link in zip((a, b), links):
        host.daemon(f"--link {link} eth0")
    for address in b.ip, b.ip6, b.link_local():
        assert probe(a, address, 0) == [
            f"ok peer {address} answers small packets",
            "ok path MTU full-size packets of 4096 get there and back",
            "ok batches they get through"]


@pytest.mark.parametrize("narrow_end", [0, 1])
def test_largest_path_mtu_that_gets_through(network, narrow_end):
    bridge, *hosts = network
    for host in hosts:
        host.segment_batches()
        host.daemon()
    assert "4096 get there" in probe(hosts[0], hosts[1].ip, 0)[1]
    bridge.drop(match=f"oifname {bridge.ports[hosts[narrow_end]]} meta length > 1500")
    _, mtu, batches = probe(hosts[0], hosts[1].ip, 1)
    assert re.match("PROBLEM path MTU 1024 is the largest .* use 4096; .* mtu 1120`", mtu)
    assert batches == "ok batches they get through"


def test_batches_that_are_lost_or_not_sent(network):
    bridge, a, b = network
    a.daemon()
    b.daemon("--no-batch eth0")
    bridge.drop(match="udp dport 4791 udp checksum != 0")
    assert probe(b, a.ip, 0)[2] == "ok batches none are sent on this path"
    assert probe(a, b.ip, 0)[2].startswith("note batches they do not get through")


def test_each_kind_of_silence_is_told_apart(lab, network):
    _, a, b = network
    assert "start `xroced eth0`" in probe(a, b.ip, 1)[0]
    a.daemon()
    lab.veth(a, b, ("eth1", "eth1"))
    a.configure("route add 192.0.2.128/25 dev eth1")
    for address, cause in [(b.ip, "does not answer; check that a current xroced runs there"),
                           ("192.0.2.99", "does not answer ARP"),
                           ("192.0.2.200", "is not by eth0"),
                           ("2001:db8:9::1", "Network is unreachable")]:
        line, = probe(a, address, 1)
        assert line.startswith("PROBLEM peer") and cause in line


@pytest.mark.parametrize("arguments", ["eth0 --peer nonsense", "eth0 --peer 224.0.0.1",
                                       "--peer 192.0.2.2", "eth0 --peer"])
def test_mistakes(network, arguments):
    result = network[1].run(f"{BUILD}/xroce doctor {arguments}", check=False)
    assert result.status == 2 and "Usage" in result.output
