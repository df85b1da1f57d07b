# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What stock programs do not ask of rdma_cm: refusals, races, faults and odd addresses."""
import errno
import itertools
import shutil
import socket
import struct
import tempfile
import time
from pathlib import Path

import pytest

from harness import BUILD, wait_for
from harness.agent import (AGENT, CONSUMER_REJECT, INVALID_SERVICE_ID, KIND_MATCH, KINDS,
                           SIDR_REJECTED, SIDR_UNSUPPORTED, Agent, Event, complete)
from harness.icrc import icrc
from harness.peer import UD, Op, Peer, patched

TOS, REUSEADDR, AFONLY, ACK_TIMEOUT = range(4)

ports = itertools.count(7000)


def round_trip(client, ip):
    """Whatever the client has sent before has now been dealt with."""
    client.connect(ip, next(ports))
    assert client.event().name == "REJECTED"


@pytest.fixture
def port():
    return next(ports)


@pytest.fixture
def client(lab, hosts):
    return Agent(lab, hosts[0])


@pytest.fixture
def server(lab, hosts):
    return Agent(lab, hosts[1])


@pytest.fixture
def ip(hosts):
    return hosts[1].ip


def test_errnos_are_those_of_linux(hosts):
    hosts[0].run([BUILD / "selftests/commands/errnos", hosts[0].ip], xroce=True)


def test_private_data_and_addresses(client, server, ip, port):
    server.listen("::", port)
    active = client.connect(ip, port, "q" * 56)
    request = server.expect("CONNECT_REQUEST")
    assert request.data == "q" * 56
    assert server.do("address", request.id, "peer") == client.do("address", active)
    assert server.do("address", request.id) == [ip, str(port)]
    server.do("accept", request.id, "p" * 196)
    assert client.expect("CONNECT_RESPONSE").data == "p" * 196


@pytest.mark.parametrize("space, name, status", [("tcp", "REJECTED", CONSUMER_REJECT),
                                                 ("udp", "UNREACHABLE", SIDR_REJECTED)])
def test_reject_carries_private_data(client, server, ip, port, space, name, status):
    server.listen(ip, port, space=space)
    active = client.connect(ip, port, space=space)
    server.do("reject", server.expect("CONNECT_REQUEST").id, "busy")
    assert client.event() == Event(name, active, status, "busy")


@pytest.mark.parametrize("space, name, status", [("tcp", "REJECTED", INVALID_SERVICE_ID),
                                                 ("udp", "UNREACHABLE", SIDR_UNSUPPORTED)])
def test_no_listener(module_lab, client, ip, port, space, name, status):
    active = client.connect(ip, port, space=space)
    assert client.event() == Event(name, active, status)
    module_lab.daemons[0].expect("nothing listens on that port")


def test_server_gets_time_to_listen(client, ip):
    start = time.monotonic()
    round_trip(client, ip)
    assert time.monotonic() - start >= 0.02


def test_backlog_defers_requests(client, server, ip, port):
    listener = server.listen(ip, port, backlog=2)
    for _ in range(3):
        client.connect(ip, port)
    round_trip(client, ip)
    server.do("destroy", listener)
    assert server.quiet()
    # The two that waited are refused with the listener; the third finds none when it tries again.
    statuses = sorted(client.event().status for _ in range(3))
    assert statuses == [INVALID_SERVICE_ID, CONSUMER_REJECT, CONSUMER_REJECT]


def test_requests_beyond_the_backlog_arrive_later(client, server, ip, port):
    server.listen(ip, port, backlog=1)
    for name in "abc":
        client.connect(ip, port, name)
    assert sorted(server.expect("CONNECT_REQUEST").data for _ in range(3)) == list("abc")


def test_migration_takes_waiting_requests_along(client, server, ip, port):
    listener = server.listen(ip, port)
    client.connect(ip, port)
    round_trip(client, ip)
    server.do("migrate", listener)
    assert server.quiet(channel=0)
    server.do("accept", server.expect("CONNECT_REQUEST", channel=1).id)
    client.do("establish", client.expect("CONNECT_RESPONSE").id)
    server.expect("ESTABLISHED", channel=1)
    assert server.quiet(channel=1)
    server.do("destroy", listener)


def test_killed_client_disconnects(client, server, ip, port):
    server.listen(ip, port)
    client.connect(ip, port)
    passive = complete(client, server)
    client.process.close()
    assert server.expect("DISCONNECTED").id == passive
    server.do("disconnect", passive)
    server.expect("TIMEWAIT_EXIT")


def test_killed_server_rejects_and_frees_its_port(lab, hosts, client, server, ip, port):
    server.listen(ip, port)
    active = client.connect(ip, port)
    server.expect("CONNECT_REQUEST")
    server.process.close()
    assert client.event() == Event("REJECTED", active, CONSUMER_REJECT)
    Agent(lab, hosts[1]).listen(ip, port)


def test_accept_fails_once_the_client_has_left(client, server, ip, port):
    server.listen(ip, port)
    client.do("destroy", client.connect(ip, port))
    round_trip(client, ip)
    assert server.errno("accept", server.expect("CONNECT_REQUEST").id) == errno.EINVAL
    assert server.quiet()


def test_options_reach_both_qps(client, server, ip, port):
    server.listen(ip, port)
    for options, expected in [((), "traffic_class 0 timeout 17 retry_cnt 5"),
                              ([(TOS, 96), (ACK_TIMEOUT, 12)],
                               "traffic_class 96 timeout 12 retry_cnt 5")]:
        active = client.connect(ip, port, options=options)
        passive = complete(client, server)
        assert client.do("attributes", active) == expected.split()
        assert server.do("attributes", passive) == expected.split()


def test_default_tos(lab, port):
    pair = lab.pair()
    pair[0].daemon("--tos 104 eth0")
    pair[1].daemon()
    client, server = (Agent(lab, host) for host in pair)
    server.listen(pair[1].ip, port)
    for options, expected in ((), "104"), ([(TOS, 0)], "0"):
        active = client.connect(pair[1].ip, port, options=options)
        passive = complete(client, server)
        assert client.do("attributes", active)[:2] == ["traffic_class", expected]
        assert server.do("attributes", passive)[:2] == ["traffic_class", expected]


def test_port_conflicts(lab, hosts, server, ip, port):
    other = Agent(lab, hosts[1])
    listener = server.listen(ip, port)
    assert other.errno("bind", other.create(), ip, port) == errno.EADDRINUSE
    assert other.errno("bind", other.create(), "0.0.0.0", port) == errno.EADDRNOTAVAIL
    assert other.errno("bind", other.create(), "::", port) == errno.EADDRNOTAVAIL
    assert other.errno("bind", other.create(), "192.0.2.99", 0) == errno.EADDRNOTAVAIL
    other.listen("::", port, options=[(AFONLY, 1)])
    other.listen(ip, port, space="udp")
    server.do("destroy", listener)
    for agent in server, other:
        agent.do("bind", number := agent.create(options=[(REUSEADDR, 1)]), ip, port)
    assert other.errno("listen", number, 0) == errno.EADDRINUSE


@pytest.mark.parametrize("bound, target", [("0.0.0.0", "127.0.0.1"), ("127.0.0.1", "127.0.0.1"),
                                           ("::1", "::1"), ("::", "::"), ("::", "0.0.0.0"),
                                           ("192.0.2.2", "192.0.2.2")])
def test_one_host(lab, hosts, server, port, bound, target):
    client = Agent(lab, hosts[1])
    server.listen(bound, port)
    client.connect(target, port)
    complete(client, server)


def test_loopback_listener_is_out_of_reach(client, server, ip, port):
    server.listen("127.0.0.1", port)
    active = client.connect(ip, port)
    assert client.event() == Event("REJECTED", active, INVALID_SERVICE_ID)


def test_link_local(hosts, client, server, port):
    address = hosts[1].link_local()
    assert server.errno("bind", server.create(), address, port) == errno.EINVAL
    server.listen(f"{address}%eth0", port)
    client.connect(f"{address}%eth0", port)
    peer, _ = server.do("address", complete(client, server), "peer")
    assert peer == f"{hosts[0].link_local()}%eth0"


def test_unreachable_addresses(client):
    assert client.errno("resolve", client.create(), "2001:db8:1::1", 1) == errno.ENETUNREACH
    number = client.create()
    client.do("resolve", number, "192.0.2.99", 1)
    assert client.event() == Event("ADDR_ERROR", number, -errno.ETIMEDOUT)


def test_leaving_a_group_withdraws_its_event(server, ip):
    number = server.create("udp")
    server.do("bind", number, ip)
    server.do("join", number, "233.252.0.1")
    server.do("leave", number, "233.252.0.1")
    assert server.quiet()
    server.do("destroy", number)


@pytest.mark.parametrize("kind", KINDS)
def test_lost_message_is_repeated(lab, port, kind):
    bridge, a, b = lab.bridged()
    a.daemon(), b.daemon()
    client, server = Agent(lab, a), Agent(lab, b)
    bridge.drop(match=f"{KIND_MATCH} {KINDS[kind]} numgen inc mod 1000 < 2")
    server.listen(b.ip, port)
    active = client.connect(b.ip, port)
    passive = complete(client, server)
    client.do("disconnect", active)
    server.expect("DISCONNECTED")
    server.do("disconnect", passive)
    client.expect("DISCONNECTED")
    assert bridge.hits() == [2]


def test_address_moves_and_device_goes(lab, port):
    a, b = lab.pair()
    lab.veth(a, b, names=("eth1", "eth1"))
    a.daemon("eth0 eth1")
    agent = Agent(lab, a)
    listener = agent.listen(a.ip, port)
    a.configure(f"address delete {a.ip}/24 dev eth0", f"address add {a.ip}/24 dev eth1")
    assert agent.expect("ADDR_CHANGE").id == listener
    a.configure("link delete eth0")
    assert agent.expect("DEVICE_REMOVAL").id == listener
    agent.listen(a.ip, port)
    agent.do("destroy", listener)


def test_running_programs_use_a_device_that_returns(lab, port):
    pair = a, b = lab.pair()
    daemons = [host.daemon() for host in pair]
    client, server = (Agent(lab, host) for host in pair)
    client.listen(a.ip, port)
    server.listen(b.ip, port)
    a.configure("link delete eth0")
    for agent in client, server:
        agent.expect("DEVICE_REMOVAL")
    lab.veth(a, b)
    for host, daemon in zip(pair, daemons):
        host.add_addresses(f"{host.ip}/24")
        wait_for(lambda: daemon.output.count("port is active") == 2, "the port to return")
    server.listen(b.ip, port)
    client.connect(b.ip, port)
    complete(client, server)


def test_low_ports_are_for_root(lab, hosts, server, ip):
    directory = Path(lab.own(tempfile.TemporaryDirectory()))
    directory.chmod(0o755)
    for name in "xroce", "libxroce-preload.so", "selftests/cm-agent":
        shutil.copy(BUILD / name, directory)
    user = Agent(lab, hosts[1], f"setpriv --reuid=nobody --regid=nogroup --clear-groups "
                                f"{directory}/xroce run -- {directory}/cm-agent")
    assert user.errno("bind", user.create(), ip, 1023) == errno.EACCES
    user.listen(ip, 1024)
    server.listen(ip, 1023)


def test_private_daemon(lab, port):
    agent = Agent(lab, lab.host(), f"{BUILD}/xroce run --private -- {AGENT}")
    agent.listen("::", port)
    for target in "127.0.0.1", "::1":
        agent.connect(target, port)
        complete(agent, agent)


def test_strangers_cause_few_neighbour_queries(lab):
    a, b = lab.pair()
    a.daemon()
    peer = lab.own(Peer(b, a))
    mad = struct.pack("!I12xH", 0x01070203, KINDS["DREQ"]).ljust(256, b"\0")
    dreq = peer.frame(UD + Op.SEND_ONLY, 0, struct.pack("!II", 0x80010000, 1) + mad, qpn=1)
    peer.send_frame(dreq)
    peer.receive()

    start = time.monotonic()
    for number in range(10, 250):
        frame = patched(dreq, 26, socket.inet_aton(f"192.0.2.{number}"))
        peer.send_frame(frame[:-4] + icrc(frame))
    # An answer to a known address shows that the daemon has worked through them all.
    peer.send_frame(dreq)
    peer.receive()
    seconds = int(time.monotonic() - start) + 2
    assert 10 < len(a.run("ip -4 neighbour").output.splitlines()) <= 64 * seconds
