# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroced inside the guest, which has a NIC driver and VLAN devices, against rxe beside it."""
import pytest

from harness import BUILD
from harness.programs import rping, verbs_pair
from interop.frames import path_mtu_on_wire
from interop.guest import PATIENCE

CASES = ("send_gathers_and_scatters read_scatters atomics_compute one_large_write "
         "ud_reply_from_completion")


@pytest.mark.parametrize("mode", ["native", "generic"])
@pytest.mark.parametrize("link_mtu, largest", [(1500, 1024), (9000, 4096)])
def test_virtio_net(lab, guest, mode, link_mtu, largest):
    host = guest.nic_host(lab, link_mtu)
    host.daemon(f"--mode {mode} eth1")
    with guest.bridge.capture(host) as capture:
        for pair, gid in ((host, guest), 1), ((guest, host), 2):
            verbs_pair(*pair, f"-g {gid} {CASES}", timeout=PATIENCE)
            rping(*pair, count=3, size=9001)
    assert path_mtu_on_wire(capture) == largest


@pytest.mark.parametrize("number, driver", [(1, "virtio_net"), (2, "e1000e"), (3, "vmxnet3")])
@pytest.mark.parametrize("link_mtu", [1500, 9000])
def test_nic_with_no_option(lab, guest, number, driver, link_mtu):
    host, nic = guest.nic_host(lab, link_mtu, number), f"eth{number}"
    assert f"driver: {driver}" in host.run(f"ethtool -i {nic}").output
    daemon = host.daemon(nic)
    daemon.expect("the port is active")
    use_up_old_buffers(guest, host)
    for pair, gid in ((host, guest), 1), ((guest, host), 2):
        verbs_pair(*pair, f"-g {gid} {CASES}", timeout=PATIENCE)
    assert "UDP link" not in daemon.output
    output = host.run(f"{BUILD}/xroce doctor {nic} --peer {guest.ip}", check=False).output
    assert f"{guest.ip} answers small packets" in output and "the peer is not xroce" in output


@pytest.mark.parametrize("number, offload", [(1, "rx-gro-hw"), (3, "large-receive-offload")])
def test_offloads_that_generic_mode_turns_off_come_back(lab, guest, number, offload):
    host, nic = guest.nic_host(lab, 1500, number), f"eth{number}"
    host.run(f"ethtool -K {nic} {offload} on")
    before = host.run(f"ethtool -k {nic}").output
    with host.daemon(f"--mode generic {nic}"):
        assert f"{offload}: off" in host.run(f"ethtool -k {nic}").output
    assert host.run(f"ethtool -k {nic}").output == before


def rping_on_vlan(lab, ends):
    """`ends` holds two hosts, each with the interface to put the VLAN on."""
    addresses = {}
    for number, (host, interface) in enumerate(ends.items(), 129):
        addresses[host] = f"192.0.2.{number}", f"2001:db8:5::{number}"
        host.configure(f"link add link {interface} name vlan5 up type vlan id 5",
                       f"address add {addresses[host][0]}/26 dev vlan5",
                       f"address add {addresses[host][1]}/64 dev vlan5 nodad")
        lab.callback(host.configure, "link delete vlan5")
    a, b = ends
    for server, client in (a, b), (b, a):
        for address in addresses[server]:
            rping(server, client, address, count=3, size=9001)


def use_up_old_buffers(guest, host):
    """virtio-net drops long frames that land in buffers posted before native XDP was attached."""
    guest.run(["bash", "-c", f"for i in {{1..600}}; do echo >/dev/udp/{host.ip}/9; done"])


def test_vlan_on_virtio_net(lab, guest):
    """virtio-net has no tag offload. The bridge lets no untagged RoCE frame through."""
    host = guest.nic_host(lab)
    host.daemon("eth1")
    use_up_old_buffers(guest, host)
    guest.bridge.fault("accept", match="vlan id 5 udp dport 4791")
    guest.bridge.drop()
    rping_on_vlan(lab, {host: "eth1", guest: "eth0"})
    tagged, untagged = guest.bridge.hits()
    assert tagged and not untagged


@pytest.mark.parametrize("mode", ["native", "generic"])
@pytest.mark.parametrize("offload", ["on", "off"])
def test_vlan_on_veth(lab, guest, mode, offload):
    host = guest.inner_host(lab)
    guest.configure(f"link add veth0 up type veth peer name eth0 netns {host.namespace}")
    lab.callback(guest.configure, "link delete veth0")
    host.configure("link set eth0 up")
    guest.run("rdma link add rxe1 type rxe netdev veth0")
    for end, interface in (host, "eth0"), (guest, "veth0"):
        end.run(f"ethtool -K {interface} rxvlan {offload} txvlan {offload}")
    host.daemon(f"--mode {mode} eth0")
    rping_on_vlan(lab, {host: "eth0", guest: "veth0"})
