# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroced on bonds, VRFs and VLANs, which need the guest's kernel, against rxe beside it."""
import itertools
import re

import pytest

from harness import BUILD, cm_listener
from harness.pairs import run_pair
from harness.programs import rping, verbs_pair
from interop.guest import JUMBO, PATIENCE

CASES = "send_gathers_and_scatters read_scatters atomics_compute one_large_write"
# Their /26 and their /64 leave out the bridge, through which the guest takes commands.
OURS = "192.0.2.129/26", "2001:db8:5::129/64"
THEIRS = "192.0.2.130/26", "2001:db8:5::130/64"


@pytest.fixture
def hosts(lab, guest):
    """One for xroce, whose eth0 and eth1 have four queues each and lead to rxe's bridge."""
    host = guest.inner_host(lab)
    guest.configure(f"link add br1 mtu {JUMBO} up type bridge")
    lab.callback(guest.configure, "link delete br1")
    for i in range(2):
        shape = f"mtu {JUMBO} numrxqueues 4 numtxqueues 4"
        guest.configure(f"link add veth{i} {shape} master br1 up type veth "
                        f"peer name eth{i} {shape} netns {host.namespace}")
        lab.callback(guest.configure, f"link delete veth{i}")
    guest.run("rdma link add rxe1 type rxe netdev br1")
    return host, guest


def add_addresses(hosts, ours, theirs="br1"):
    for host, interface, (ip, ip6) in zip(hosts, (ours, theirs), (OURS, THEIRS)):
        host.configure(f"link set {interface} up", f"address add {ip} dev {interface}",
                       f"address add {ip6} dev {interface} nodad")


def add_vlans(lab, hosts, parent):
    for host, interface in zip(hosts, (parent, "br1")):
        host.configure(f"link set {interface} up",
                       f"link add link {interface} name vlan5 type vlan id 5")
        lab.callback(host.configure, "link delete vlan5")
    add_addresses(hosts, "vlan5", "vlan5")


def make_bond(host):
    host.configure("link add bond0 type bond mode active-backup miimon 100",
                   "link set eth0 master bond0", "link set eth1 master bond0",
                   f"link set bond0 mtu {JUMBO}")


def rping_both_ways(hosts):
    for pair, addresses in (hosts, OURS), (hosts[::-1], THEIRS):
        for address in addresses:
            rping(*pair, address.split("/")[0], count=3, size=9001)


@pytest.mark.parametrize("options", ["", "--link udp"])
def test_bond_through_a_failover(hosts, options):
    host, guest = hosts
    make_bond(host)
    add_addresses(hosts, "bond0")
    host.daemon(f"{options} bond0")
    rping_both_ways(hosts)
    assert "Active Slave: eth0" in host.run("cat /proc/net/bonding/bond0").output
    guest.configure("link set veth0 down")
    host.shell("until grep -q 'Active Slave: eth1' /proc/net/bonding/bond0; do sleep 0.1; done")
    rping_both_ways(hosts)


def test_every_queue_of_a_bond_is_served(lab, guest):
    """Where a veth has NAPI, it records the queue that the sender's flow hashed to."""
    host, peer = guest.inner_host(lab), guest.inner_host(lab)
    shape = "numrxqueues 4 numtxqueues 4"
    host.configure(f"link add eth0 {shape} type veth peer name eth0 {shape} netns {peer.namespace}",
                   "link add bond0 type bond mode active-backup", "link set eth0 master bond0")
    host.run("ethtool -K eth0 gro on")
    peer.run("ethtool -K eth0 tso off")
    add_addresses((host, peer), "bond0", "eth0")
    host.ip = OURS[0].split("/")[0]
    assert "16 queues" in host.daemon("bond0").output
    peer.daemon()
    verbs_pair(host, peer, f"sixty_four_flows {CASES}", timeout=PATIENCE)
    counts = re.findall(r"rx_queue_\d_xdp_packets: (\d+)", host.run("ethtool -S eth0").output)
    assert len(counts) == 4 and min(map(int, counts)) > 0


def test_native_mode_on_a_bond_is_explained(hosts):
    host, _ = hosts
    make_bond(host)
    add_addresses(hosts, "bond0")
    cause = "bond0 is a bond, and in native mode its frames cannot reach AF_XDP"
    assert cause in host.run([host.xroced, "--mode", "native", "bond0"], check=False).output
    host.configure(f"link set bond0 xdpdrv obj {BUILD}/xroce.bpf.o sec xdp.frags")
    assert cause in host.run([BUILD / "xroce", "doctor", "bond0"], check=False).output
    assert re.search(f"{cause}.*\n.*using the UDP link", host.daemon("bond0").output)
    rping_both_ways(hosts)


def test_vlan_on_a_bond(lab, hosts):
    make_bond(hosts[0])
    add_vlans(lab, hosts, "bond0")
    hosts[0].daemon("bond0")
    rping_both_ways(hosts)


@pytest.mark.parametrize("options", ["", "--link udp"])
def test_vrf(hosts, options):
    host, _ = hosts
    host.configure("link add red up type vrf table 10", "link set eth0 master red")
    add_addresses(hosts, "eth0")
    host.daemon(f"{options} eth0")
    rping_both_ways(hosts)


def test_another_vrf_is_reached_over_the_wire(hosts):
    host, _ = hosts
    for number, address in enumerate((OURS[0], THEIRS[0])):
        host.configure(f"link add vrf{number} up type vrf table {10 + number}",
                       f"link set eth{number} master vrf{number} up",
                       f"address add {address} dev eth{number}")
    host.daemon("eth0 eth1")
    ours, theirs = (addresses[0].split("/")[0] for addresses in (OURS, THEIRS))
    command = f"rping -V -a {theirs} -C 3 -S 60000"
    run_pair(host, f"{command} -s", host, f"{command} -c -I {ours}", cm_listener)
    assert int(re.search(r"eth1: *(\d+)", host.run("cat /proc/net/dev").output)[1]) > 3 * 60000


@pytest.mark.parametrize("options", ["", "--link udp"])
def test_vlan_with_a_smaller_mtu(lab, guest, options):
    """Both ends are xroce, since rxe goes by the parent's MTU."""
    hosts = a, b = guest.inner_host(lab), guest.inner_host(lab)
    a.configure(f"link add eth0 mtu {JUMBO} type veth peer name eth0 mtu {JUMBO} "
                f"netns {b.namespace}")
    for host in hosts:
        host.configure("link set eth0 up", "link add link eth0 name vlan5 mtu 1500 type vlan id 5")
    add_addresses(hosts, "vlan5", "vlan5")
    a.daemon(f"{options} eth0")
    b.daemon("--link udp eth0")
    rping_both_ways(hosts)


@pytest.mark.parametrize("options", ["", "--link udp"])
def test_vlan_priority_follows_the_tos(lab, guest, options):
    host = guest.nic_host(lab)
    for end, interface in (host, "eth1"), (guest, "eth0"):
        end.configure(f"link add link {interface} name vlan5 type vlan id 5")
        lab.callback(end.configure, "link delete vlan5")
    add_addresses((host, guest), "vlan5", "vlan5")
    host.daemon(f"{options} --tos 104 eth1")
    host.configure("link set vlan5 type vlan egress-qos-map 0:1 2:3 4:5 6:7")
    ours = f"ip saddr {OURS[0].split('/')[0]} udp dport 4791 @th,64,8 < 0x20"
    guest.bridge.fault("accept", match=f"vlan pcp 3 {ours}")
    guest.bridge.fault("accept", match=f"vlan id 5 {ours}")
    rping(guest, host, THEIRS[0].split("/")[0], count=3)
    with_priority, others = guest.bridge.hits()
    assert with_priority and not others


@pytest.fixture
def two_vlans(lab, guest):
    """Hosts on virtio-net, which shows XDP the tags, and on e1000e. Both are on VLANs 5 and 6."""
    hosts = guest.nic_host(lab, 1500), guest.nic_host(lab, 1500, number=2)
    for number, host in enumerate(hosts, 1):
        for vlan in 5, 6:
            host.configure(f"link add link eth{number} name vlan{vlan} up type vlan id {vlan}",
                           f"address add fe80::{number}/64 dev vlan{vlan} nodad")
            lab.callback(host.configure, f"link delete vlan{vlan}")
    hosts[1].daemon("--link udp eth2").expect("the port is active")
    return hosts


@pytest.mark.parametrize("options", ["", "--link udp"])
@pytest.mark.parametrize("interface, vlan", [("vlan6", 6), ("eth2", 0)])
def test_frame_for_the_address_of_another_vlan_is_dropped(two_vlans, options, interface, vlan):
    host, far = two_vlans
    ours = OURS[0].split("/")[0]
    host.configure(f"address add {OURS[0]} dev vlan5")
    host.shell("echo 0 | tee /proc/sys/net/ipv4/conf/*/rp_filter")
    far.configure(f"address add {THEIRS[0]} dev {interface}",
                  f"neighbour add {ours} dev {interface} lladdr {host.link('eth1')['address']}")
    daemon = host.daemon(f"{options} eth1")
    with far.start(f"rping -c -a {ours}", xroce=True):
        daemon.expect(f"dropped a frame from .* for QP 1 at {ours}, which is not on VLAN {vlan}")
    assert "rejected a request" not in daemon.output


@pytest.mark.parametrize("options", ["", "--link udp"])
def test_link_local_address_on_two_vlans_is_answered_on_each(guest, two_vlans, options):
    host, far = two_vlans
    host.daemon(f"{options} eth1")
    for vlan in 5, 6:
        guest.bridge.fault("accept", match=f"vlan id {vlan} udp dport 4791")
        guest.bridge.drop()
        run_pair(host, "rping -V -C 3 -s -a ::", far, f"rping -V -C 3 -c -a fe80::1%vlan{vlan}",
                 cm_listener)
        assert guest.bridge.hits()[0]
        guest.bridge.heal()


def test_vlans_of_one_host_reach_each_other(two_vlans):
    host, _ = two_vlans
    addresses = {"vlan5": "192.0.2.129", "vlan6": "192.0.2.193"}
    host.configure(*(f"address add {ip}/26 dev {name}" for name, ip in addresses.items()))
    host.daemon("eth1")
    for source, destination in itertools.permutations([host.ip, *addresses.values()], 2):
        command = f"rping -V -C 1 -a {destination}"
        run_pair(host, f"{command} -s", host, f"{command} -c -I {source}", cm_listener)
