# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Things that die, vanish or change under a running daemon."""
import os
import resource
import signal
import socket
from pathlib import Path

import pytest

from harness import BUILD, cm_listener, run, serving, wait_for
from harness.counters import holdings
from harness.needs import need
from harness.programs import rping, verbs_pair
from harness.puppet import Connection, Puppet

OUR_PROGRAM = f"obj {BUILD}/xroce.bpf.o sec xdp.frags"
OTHER_PROGRAM = '__attribute__((section("xdp"))) int other(void *context) { return 2; }'
WHOLE_BUFFER = 1 << 20


@pytest.fixture
def pair(lab):
    return lab.pair(queues=4)


def connected(pair, **attributes):
    for host in pair:
        host.daemon()
    connection = Connection(*pair, **attributes)
    connection.verify()
    return connection


def await_event(puppet, name):
    while puppet.event() != name:
        pass


class Chatter:
    """Ordinary traffic towards a host. It is UDP, so that a loss cannot be made good unseen."""

    def __init__(self, host, peer):
        self.sink, self.source = (side.socket(socket.AF_INET, socket.SOCK_DGRAM)
                                  for side in (host, peer))
        self.sink.bind((host.ip, 0))
        self.sink.settimeout(10)

    def check(self, count=200):
        for _ in range(count):
            data = os.urandom(100)
            self.source.sendto(data, self.sink.getsockname())
            assert self.sink.recv(1000) == data


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("adopted", [False, True], ids=["attached", "adopted"])
@pytest.mark.parametrize("victim", ["parent", "child"])
def test_daemon_killed(lab, pair, victim, adopted):
    host = pair[0]
    if adopted:
        host.configure(f"link set dev eth0 xdp {OUR_PROGRAM}")
    connection, chatter = connected(pair), Chatter(*pair)
    old = lab.daemons.pop(0)
    processes = {"parent": old.pid, "child": old.server_pid}
    lab.callback(old.close)

    os.kill(processes[victim], signal.SIGKILL)
    if adopted:
        # Attaching and detaching are the driver's affair, and some reset the link for it.
        chatter.check()
    new = host.daemon()
    chatter.check()

    assert all(map(has_ended, processes.values())) and old.status != 0
    assert ("adopted" in new.output) or not adopted
    assert connection.a.event() == "DEVICE_FATAL"
    assert holdings(host, new)[2:] == (1, {1}, set())
    Connection(*pair).verify()


def test_killed_daemon_takes_its_program_along(lab, pair):
    chatter, daemon = Chatter(*pair), pair[0].daemon()
    daemon.close()
    wait_for(lambda: not pair[0].xdp(), "the program to go")
    chatter.check()


def test_peer_of_a_killed_client_gets_an_error(hosts):
    connection = Connection(*hosts, timeout=12)
    for _ in range(100):
        connection.a.post_send(WHOLE_BUFFER // 2)
    for _ in range(50):
        connection.b.post_recv(WHOLE_BUFFER // 2)
    assert connection.b.completion().status == "SUCCESS"
    connection.b.process.signal(signal.SIGKILL)
    errors = [status for status in (connection.a.completion().status for _ in range(100))
              if status != "SUCCESS"]
    assert errors[0] in ("RETRY_EXC_ERR", "REM_OP_ERR")
    assert set(errors[1:]) == {"WR_FLUSH_ERR"}


def test_cm_peer_of_a_killed_client_is_disconnected(hosts):
    need("rping")
    command = f"stdbuf -oL rping -V -v -a {hosts[0].ip}"
    with serving(hosts[0], f"{command} -s", cm_listener) as server, \
            hosts[1].start(f"{command} -c", xroce=True) as client:
        client.expect("rdma-ping-20:")
        client.signal(signal.SIGKILL)
        server.expect("DISCONNECT EVENT|cq completion failed")


def test_memory_unmapped_under_a_region(hosts):
    connection = Connection(*hosts)
    connection.b.unmap_half()
    for opcode in "RDMA_WRITE", "RDMA_READ":
        assert connection.transfer(WHOLE_BUFFER, opcode) == "REM_OP_ERR"
        connection.connect()
    connection.a, connection.b = connection.b, connection.a
    for opcode in "RDMA_WRITE", "RDMA_READ":
        assert connection.transfer(WHOLE_BUFFER, opcode) == "LOC_PROT_ERR"
        connection.hosts = hosts[::-1]
        connection.connect()
    connection.verify()


def test_transfer_waits_for_a_link_that_is_down(pair):
    connection = connected(pair, timeout=20)
    pair[0].configure("link set eth0 down")
    await_event(connection.a, "PORT_ERR")
    connection.a.write(b"late")
    connection.a.post_send(4, opcode="RDMA_WRITE", region=connection.b.region())
    pair[0].configure("link set eth0 up")
    assert connection.a.completion().status == "SUCCESS"
    assert connection.b.read(4) == b"late"


def test_interface_deleted(lab, pair):
    lab.veth(*pair, ("eth1", "eth1"))
    daemon = pair[0].daemon("eth0 eth1")
    pair[1].daemon()
    connection = Connection(*pair)
    connection.a.post_recv(100)
    connection.a.post_send(WHOLE_BUFFER)
    pair[0].configure("link delete eth0")
    await_event(connection.a, "DEVICE_FATAL")
    assert "SUCCESS" not in [connection.a.completion().status for _ in range(2)]
    assert "eth0 is gone" in daemon.output
    devices = pair[0].run("ibv_devices", xroce=True).output
    assert "xroce0" not in devices and "xroce1" in devices
    assert Puppet(pair[0], "xroce1").port().active


@pytest.mark.parametrize("link", ["xdp", "udp"])
@pytest.mark.parametrize("unseen", [False, True], ids=["seen_gone", "replaced_at_once"])
def test_interface_made_again(lab, pair, link, unseen):
    daemons = [host.daemon(f"--link {link} eth0") for host in pair]
    for made in 2, 3:
        old = Connection(*pair)
        old.verify()
        for daemon in daemons if unseen else []:
            os.kill(daemon.server_pid, signal.SIGSTOP)
        pair[0].configure("link delete eth0")
        if not unseen:
            wait_for(lambda: daemons[0].output.count("is gone") == made - 1, "the port to go")
        lab.veth(*pair)
        for host in pair:
            host.add_addresses(f"{host.ip}/24", f"{host.ip6}/64")
        for daemon in daemons:
            os.kill(daemon.server_pid, signal.SIGCONT)
            wait_for(lambda: daemon.output.count("port is active") == made, "the port to return")
        await_event(old.a, "DEVICE_FATAL")
        for gid in 1, 2:
            verbs_pair(*pair, f"-g {gid} mixed_operations multicast_reaches_each_member_once")
        rping(*pair)


def test_mtu_changed(pair):
    def set_mtu(link_mtu, path_mtu):
        for host in pair:
            host.configure(f"link set eth0 mtu {link_mtu}")
        wait_for(lambda: connection.a.port().mtu == connection.b.port().mtu == path_mtu, "the MTU")

    connection = connected(pair)
    set_mtu(9000, 4096)
    connection.verify()
    connection.connect(path_mtu=5, timeout=12)
    connection.verify()
    set_mtu(1500, 1024)
    assert connection.transfer(100_000) == "RETRY_EXC_ERR"
    connection.connect()
    connection.verify()


def test_queue_count_changed(lab, pair):
    need("ethtool")
    for host in pair:
        host.run("ethtool -L eth0 rx 2 tx 2")
    connection = connected(pair)
    for host, daemon in zip(pair, lab.daemons):
        host.run("ethtool -L eth0 rx 4")
        daemon.expect("4 queues")
    for host in pair:
        host.run("ethtool -L eth0 tx 4")
    connection.verify()
    # The kernel refuses to take away a queue that has a socket.
    if pair[0].run("ethtool -L eth0 rx 1 tx 1", check=False).status == 0:
        lab.daemons[0].expect("1 queue,")
    connection.verify()


def test_socket_that_cannot_be_opened_is_tried_again(pair):
    need("ethtool")
    host = pair[0]
    for side in pair:
        side.run("ethtool -L eth0 rx 1 tx 1")
    daemon, puppet = host.daemon(), Puppet(host)
    assert puppet.port().active
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    host.run("ethtool -L eth0 rx 2")
    await_event(puppet, "PORT_ERR")
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)
    await_event(puppet, "PORT_ACTIVE")
    assert daemon.output.count("cannot open an AF_XDP socket on queue 1") == 1


def test_program_replaced_and_restored(lab, pair, tmp_path):
    need("clang")
    (tmp_path / "other.c").write_text(OTHER_PROGRAM)
    run(f"clang -O2 -target bpf -c {tmp_path}/other.c -o {tmp_path}/other.o")
    host = pair[0]
    host.configure(f"link set dev eth0 xdp {OUR_PROGRAM}")
    connection = connected(pair, timeout=20)

    def replace(program):
        run(f"ip -n {host.namespace} -force link set dev eth0 xdp {program}")

    replace(OUR_PROGRAM)
    wait_for(lambda: connection.qpns[0] in host.maps().qp_stats(), "the QP in the new maps")
    connection.verify()
    for restoration in OUR_PROGRAM, "off":
        replace(f"obj {tmp_path}/other.o sec xdp")
        other = host.xdp()
        await_event(connection.a, "PORT_ERR")
        assert host.xdp() == other
        replace(restoration)
        await_event(connection.a, "PORT_ACTIVE")
        connection.verify()


def test_link_of_the_program_detached(lab, pair):
    """Netlink says nothing of this."""
    connection = connected(pair, timeout=20)
    program = pair[0].xdp()[0]
    link = run(["sh", "-c", f"bpftool link | grep -w 'prog {program}'"]).output.partition(":")[0]
    run(f"bpftool link detach id {link}")
    wait_for(lambda: pair[0].xdp(), "a new program")
    connection.verify()


def test_neighbour_changes_its_mac(lab):
    """The bridge drops frames for the old address, which a veth would deliver all the same."""
    bridge, *pair = lab.bridged()
    connection = connected(pair)
    old = pair[1].mac
    pair[1].sysctl("net.ipv4.conf.eth0.arp_notify", 1)
    pair[1].configure("link set eth0 address 02:00:00:00:00:22")
    bridge.drop(match=f"ether daddr {old}")
    connection.verify()
