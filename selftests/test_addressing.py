# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""GIDs, routes, neighbours and interfaces, and what happens when they change."""
import errno
import os
import re

import pytest

from harness import wait_for
from harness.programs import rping, verbs_pair
from harness.puppet import Puppet, connect_puppets

QUICK = "atomics_compute rc_write ud_reply_from_completion -m 256"


def send_message(sender, receiver):
    data = os.urandom(5000)
    sender.write(data)
    receiver.post_recv(len(data))
    sender.post_send(len(data))
    assert sender.completion().status == receiver.completion().status == "SUCCESS"
    assert receiver.read(len(data)) == data


def await_event(puppet, name):
    while (event := puppet.event()) != name:
        assert event == "GID_CHANGE"


def gids(puppet, count=5):
    return [puppet.gid(index) for index in range(count)]


@pytest.fixture
def pair(lab):
    """Hosts that a test may change."""
    hosts = lab.pair()
    for host in hosts:
        host.daemon()
    return hosts


@pytest.fixture(scope="module")
def puppet(hosts):
    return Puppet(hosts[0])


def test_gid_table_starts_as_on_soft_roce(hosts, puppet):
    host = hosts[0]
    assert gids(puppet) == [host.link_local(), host.ip, host.ip6, None, None]


def test_every_gid_index_works(pair):
    for number, host in enumerate(pair, 11):
        host.add_addresses(f"192.0.2.{number}/24", f"2001:db8:1::{number}/64")
        with Puppet(host) as puppet:
            wait_for(lambda: all(gids(puppet)), "five GIDs")
    for index in range(5):
        verbs_pair(*pair, f"-g {index} {QUICK}")


@pytest.mark.parametrize("address, gid_index, errors", [
    ("192.0.2.2", 7, {errno.EINVAL, errno.ENODATA}),
    ("192.0.2.2", 255, {errno.EINVAL, errno.ENODATA}),
    ("192.0.2.2", 2, {errno.EINVAL}),
    ("2001:db8::2", 1, {errno.EINVAL}),
    ("::", 2, {errno.EINVAL}),
    ("2001:db8:ffff::1", 2, {errno.ENETUNREACH}),
    ("192.0.2.99", 1, {errno.ETIMEDOUT}),
], ids=["empty-slot", "last-index", "ipv6-to-ipv4", "ipv4-to-ipv6", "zero", "no-route", "silent"])
def test_unusable_address_is_refused(puppet, address, gid_index, errors):
    puppet.create_qp()
    with pytest.raises(OSError) as refusal:
        puppet.connect(address, 2, gid_index)
    assert refusal.value.errno in errors
    with pytest.raises(OSError) as refusal:
        puppet.create_ah(address, gid_index)
    assert refusal.value.errno in errors


def test_link_down_and_up(pair):
    a, b = (Puppet(host) for host in pair)
    connect_puppets(a, pair[0].ip, b, pair[1].ip)
    send_message(a, b)
    tables = gids(a), gids(b)

    pair[0].sysctl("net.ipv6.conf.eth0.keep_addr_on_down", 1)
    pair[0].configure("link set eth0 down")
    for puppet in a, b:
        await_event(puppet, "PORT_ERR")
        assert not puppet.port().active

    pair[0].configure("link set eth0 up")
    for puppet in a, b:
        await_event(puppet, "PORT_ACTIVE")
        assert puppet.port().active
    wait_for(lambda: (gids(a), gids(b)) == tables, "the GIDs to be where they were")
    send_message(a, b)
    send_message(b, a)


def test_address_deleted_and_added_again(pair):
    host = pair[0]
    a, b = (Puppet(host) for host in pair)
    connect_puppets(a, host.ip, b, pair[1].ip)
    table = gids(a)

    host.configure(f"address delete {host.ip}/24 dev eth0")
    assert a.event() == "GID_CHANGE"
    assert gids(a) == [table[0], None, *table[2:]]

    host.add_addresses(f"{host.ip}/24")
    assert a.event() == "GID_CHANGE"
    assert gids(a) == table
    send_message(a, b)
    send_message(b, a)


def test_through_a_gateway(lab):
    router, a, b = lab.host("router"), lab.host("a"), lab.host("b")
    router.sysctl("net.ipv4.ip_forward", 1)
    router.sysctl("net.ipv6.conf.all.forwarding", 1)
    for side, host in enumerate((a, b)):
        lab.veth(host, router, ("eth0", f"eth{side}"))
        gateway, gateway6 = f"192.0.2.{128 * side + 126}", f"2001:db8:{side + 1}::fe"
        router.add_addresses(f"{gateway}/25", f"{gateway6}/64", interface=f"eth{side}")
        host.add_addresses(f"192.0.2.{128 * side + 1}/25", f"2001:db8:{side + 1}::1/64")
        host.configure(f"route add 192.0.2.0/24 via {gateway}",
                       f"route add 2001:db8::/32 via {gateway6}")
        host.daemon()
    for index, address in (1, a.ip), (2, a.ip6):
        verbs_pair(a, b, f"-g {index} {QUICK}")
        rping(a, b, address)


def test_two_interfaces_are_two_devices(lab):
    both, neighbours = lab.host("both"), [lab.host("left"), lab.host("right")]
    addresses = ["192.0.2.1", "192.0.2.129"]
    for side, host in enumerate(neighbours):
        lab.veth(both, host, (f"eth{side}", "eth0"))
        both.add_addresses(f"{addresses[side]}/25", interface=f"eth{side}")
        host.add_addresses(f"192.0.2.{128 * side + 2}/25")
        host.daemon()
    both.daemon("eth0 eth1")

    for side, host in enumerate(neighbours):
        near, far = Puppet(both, f"xroce{side}"), Puppet(host)
        assert near.gid(1) == addresses[side]
        qpn, _ = connect_puppets(near, addresses[side], far, host.ip)
        send_message(far, near)
        assert both.maps(f"eth{side}").qp_stats()[qpn]["rx_packets"] >= 5
        # rdma_cm picks the device from the address, in either role.
        rping(both, host, addresses[side])
        rping(host, both)


def test_each_namespace_sees_only_its_own_device(hosts):
    guids = set()
    for host in hosts:
        (name, guid), = re.findall(r"(\S+)\s+([0-9a-f]{16})",
                                   host.run("ibv_devices", xroce=True).output)
        assert name == "xroce0"
        assert guid.endswith(host.mac.replace(":", "")[-6:])
        guids.add(guid)
    assert len(guids) == 2
    assert "xroce" not in hosts[0].run("ibv_devices", check=False).output


def test_neighbour_is_resolved_again_after_it_is_deleted(lab):
    a, b = lab.pair()
    a.daemon()
    with Puppet(a) as puppet:
        puppet.create_ah(b.ip)
        a.configure(f"neighbour delete {b.ip} dev eth0")
        puppet.create_ah(b.ip)
    assert b.mac in a.run(f"ip neighbour show {b.ip}").output
