# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The UDP link, with daemons and programs that have no privilege."""
import fcntl
import os
import re
import select
import signal
import socket
import struct
import threading

import pytest

from harness import run, wait_for
from harness.icrc import icrc, udp_offset
from harness.needs import need
from harness.observe import diagnosis, stats
from harness.peer import CNP, Op, Packet, Peer, patched, reth
from harness.programs import DATA_CASES, rping, verbs_pair
from harness.puppet import Connection, Puppet
from harness.raw import RawClient
from harness.users import UserHost

CE, TOS, SOURCE_ADDRESS = 3, 15, 26
OTHER_ADDRESS = "192.0.2.77"
IPV6_FLOWLABEL_MGR, IPV6_FL_A_GET, IPV6_FL_S_EXCL, IPV6_FL_F_CREATE = 32, 0, 1, 1
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000


def user_with_daemon(host, arguments="--link udp eth0"):
    user = UserHost(host, xroced=host.xroced)
    user.served_by = user.daemon(arguments)
    return user


def device(host):
    return stats(host)["devices"][0]


@pytest.fixture(scope="module")
def users(module_lab):
    return [user_with_daemon(host) for host in module_lab.pair(mtu=9000)]


@pytest.mark.parametrize("gid", [0, 1, 2], ids=["link-local", "ipv4", "ipv6"])
def test_verbs(users, gid):
    batches = stats(users[1])["batches_sent"]
    verbs_pair(*users, f"-g {gid} {DATA_CASES}")
    assert stats(users[1])["batches_sent"] > batches
    assert [host.xdp() for host in users] == [None, None]
    assert not any(device(host)["drops"]["icrc"] for host in users)


def test_connection_manager(users):
    need("rping")
    for address in users[0].ip, users[0].ip6:
        rping(*users, address, size=10_000)


@pytest.mark.parametrize("options", ["--mode generic", "--mode native", "--no-batch"])
def test_to_the_xdp_link(lab, options):
    near, far = lab.pair(mtu=9000)
    far.daemon(f"{options} eth0")
    near = user_with_daemon(near, "--link udp --workers 2 eth0")
    verbs_pair(near, far, f"-g 1 {DATA_CASES}")
    verbs_pair(far, near, "-g 2 rc_write_imm rc_read ud_send mixed_operations")
    assert not any(device(host)["drops"]["icrc"] for host in (near, far))


def test_an_exclusive_flow_label_of_another_program_does_not_stop_ipv6(lab):
    """`ping -F` takes one, and the kernel then refuses every label that is not leased."""
    near, far = [user_with_daemon(host) for host in lab.pair()]
    request = socket.inet_pton(socket.AF_INET6, far.ip6) + struct.pack(
        "=4sBBH8x", (0x12345).to_bytes(4, "big"), IPV6_FL_A_GET, IPV6_FL_S_EXCL, IPV6_FL_F_CREATE)
    with near.socket(socket.AF_INET6, socket.SOCK_DGRAM) as other:
        other.setsockopt(socket.IPPROTO_IPV6, IPV6_FLOWLABEL_MGR, request)
        verbs_pair(near, far, "-g 2 sixty_four_flows")
    assert device(near)["tx_drops"] + device(far)["tx_drops"] > 0


def test_stats_status_trace_and_capture(users):
    host = users[0]
    xroce, file = host.build / "xroce", host.build / "frames.pcapng"
    connection = Connection(*users)
    with host.start(f"{xroce} capture -w {file}") as capture:
        capture.expect("capturing")
        connection.verify()
        capture.signal(signal.SIGINT)
        frames = re.search(r"\d+", capture.wait().output)[0]
    assert int(frames) > 190
    assert f"{frames} good, 0 with a bad ICRC" in run([xroce, "verify", file]).output
    qp = stats(host)["qps"][connection.qpns[0]]
    assert qp["tx_bytes"] > 100_000 and qp["rx_bytes"] > 100_000
    assert "READ" in host.run([xroce, "trace", "--qp", connection.qpns[0], "--history"]).output
    assert re.search(r"mode: +udp\ndaemon: +serving xroce0, port active, path MTU 4096",
                     host.run(f"{xroce} status eth0").output)
    assert "0 problems" in host.run(f"{xroce} doctor eth0").output


@pytest.fixture
def scripted(lab):
    """A host, a puppet on it, and a scripted peer that is connected to the puppet."""
    host, far = lab.pair()
    far.add_addresses(f"{OTHER_ADDRESS}/24")
    host = user_with_daemon(host)
    puppet, peer = lab.own(Puppet(host)), lab.own(Peer(far, host))
    peer.target_qpn = puppet.create_qp()
    puppet.connect(far.ip, Peer.QPN)
    return host, puppet, peer


def write_frame(puppet, peer, psn, data, **fields):
    return peer.frame(Op.WRITE_ONLY, psn, reth(*puppet.region(), len(data)) + data,
                      ack_request=True, **fields)


def test_any_ipv4_id_is_accepted(scripted):
    host, puppet, peer = scripted
    for psn, ipv4_id in enumerate([0x1234, 0x1235, 0xFEDC]):
        peer.send_frame(write_frame(puppet, peer, psn, b"%4d" % psn, ipv4_id=ipv4_id))
        assert not peer.receive_until(Op.ACK, psn)[-1].is_nak
        assert puppet.read(4) == b"%4d" % psn
    assert stats(host)["ids_recovered"] == 2


def test_a_bad_icrc_is_dropped_counted_and_explained(scripted):
    host, puppet, peer = scripted
    peer.send_frame(write_frame(puppet, peer, 0, b"good").replace(b"good", b"evil"))
    diagnosis(host, "ICRC")
    assert device(host)["drops"]["icrc"] == stats(host)["qps"][peer.target_qpn]["icrc_errors"] == 1
    assert puppet.read(4) == bytes(4)


def test_a_stranger_and_stray_datagrams_are_dropped_and_counted(scripted):
    host, puppet, peer = scripted
    puppet.create_qp()
    peer.send_frame(write_frame(puppet, peer, 0, b"data"))
    peer.target_qpn = puppet.create_qp()
    puppet.connect(OTHER_ADDRESS, Peer.QPN)
    peer.send_frame(write_frame(puppet, peer, 0, b"data"))
    for length in 0, 15, 60_000:
        peer.send_datagram(bytes(length))
    wait_for(lambda: sum(device(host)["drops"].values()) == 5, "the drops")
    assert {name: count for name, count in device(host)["drops"].items() if count} == {
        "no_qp": 1, "source": 1, "length": 3}
    assert puppet.read(4) == bytes(4)


def test_a_local_socket_cannot_reach_a_qp(scripted):
    host, puppet, peer = scripted
    peer.target_qpn = puppet.create_qp()
    puppet.connect(host.ip, Peer.QPN)
    frame = write_frame(puppet, peer, 0, b"data")
    frame = patched(frame, SOURCE_ADDRESS, socket.inet_aton(host.ip))
    with host.socket(socket.AF_INET, socket.SOCK_DGRAM) as local:
        local.bind((host.ip, Packet.source_port))
        local.sendto(frame[udp_offset(frame) + 8:-4] + icrc(frame), (host.ip, 4791))
    wait_for(lambda: device(host)["rx_overruns"], "the kernel to drop it")
    assert puppet.read(4) == bytes(4)


def test_an_absent_link_local_peer_is_not_sent_to(scripted):
    """Packets for it would wait in the send buffer, which every QP needs."""
    with pytest.raises(OSError, match="timed out"):
        scripted[1].create_ah("fe80::1:ff:fe00:1", 0)


def test_a_congestion_mark_is_answered(scripted):
    _, puppet, peer = scripted
    peer.send_frame(patched(write_frame(puppet, peer, 0, b"data"), TOS, bytes([CE])))
    assert peer.receive_until(CNP, 0)[-1].qpn == Peer.QPN


def test_without_privilege_the_daemon_says_why_and_uses_udp(lab):
    user = user_with_daemon(lab.pair()[0], "eth0")
    assert re.search("no privilege .*\n.*using the UDP link", user.served_by.output)
    user.served_by.stop()
    refused = user.run([user.xroced, "--link", "xdp", "eth0"], check=False)
    assert refused.status == 1 and "no privilege" in refused.output


def test_a_second_user_is_told_who_has_the_port(lab):
    host, _ = lab.pair()
    user = user_with_daemon(host)
    second = host.run(f"setpriv --reuid=1 --regid=1 --clear-groups {user.xroced} eth0", check=False)
    assert second.status == 1
    assert re.search(r"xroced of uid 65534 .* already serves .*--private", second.output)


def test_an_ordinary_users_daemon_refuses_other_users(users):
    with pytest.raises(PermissionError):
        RawClient(users[0], uid=1, gid=1)


def test_a_port_that_is_taken_is_named(lab):
    host, _ = lab.pair()
    host.socket(socket.AF_INET, socket.SOCK_DGRAM).bind(("", 4791))
    refused = host.run([host.xroced, "--link", "udp", "eth0"], check=False)
    assert refused.status == 1 and "cannot open UDP port 4791" in refused.output


def open_tun(name):
    fd = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(fd, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN | IFF_NO_PI))
    return fd


@pytest.fixture
def tunnel(lab):
    """Two hosts whose tun0 are joined, as a VPN would join them."""
    if not os.path.exists("/dev/net/tun"):
        pytest.skip("this kernel has no tun device")
    hosts = lab.host("a"), lab.host("b")
    ends, done = [host.call(open_tun, "tun0") for host in hosts], threading.Event()

    def relay():
        while not done.is_set():
            for end in select.select(ends, [], [], 0.05)[0]:
                os.write(ends[end == ends[0]], os.read(end, 65536))

    for number, host in enumerate(hosts, 1):
        host.configure("link set tun0 up")
        host.link_local("tun0")
        host.add_addresses(f"192.0.2.{number}/24", interface="tun0")
    thread = threading.Thread(target=relay)
    thread.start()
    yield hosts
    done.set()
    thread.join()
    for end in ends:
        os.close(end)


def test_a_tunnel_gets_the_udp_link_even_from_root(tunnel):
    for host in tunnel:
        refusal = host.run([host.xroced, "--link", "xdp", "tun0"], check=False)
        assert refusal.status == 1 and "only the UDP link can serve it" in refusal.output
        assert re.search("tun0 is not Ethernet.*\n.*using the UDP link", host.daemon("tun0").output)
    Connection(*tunnel).verify()
