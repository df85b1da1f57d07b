# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Each fault is set up for real, and `xroce why` has to name it."""
import json
import socket
import struct
import time

import pytest

from harness import wait_for
from harness.agent import Agent
from harness.needs import need
from harness.observe import NOBODY, XROCE, diagnosis, public_directory, stats, why
from harness.peer import UD, Op, Peer, patched, reth
from harness.programs import rping, stock_pair, verbs_pair
from harness.puppet import Puppet, connect_puppets


@pytest.fixture
def puppets(hosts):
    with Puppet(hosts[0]) as a, Puppet(hosts[1]) as b:
        yield a, b


@pytest.fixture
def fresh(lab):
    """Hosts whose daemons remember nothing, and whose link may be tampered with."""
    pair = lab.pair()
    for host in pair:
        host.daemon()
    return pair


@pytest.fixture
def scripted(lab):
    """A host, a puppet on it, and a peer that sends whatever it is told to."""
    host, far = lab.pair()
    host.daemon()
    return host, Puppet(host), lab.own(Peer(far, host))


def connect(hosts, puppets, ours=None, theirs=None):
    qpns = [puppet.create_qp() for puppet in puppets]
    puppets[0].connect(hosts[1].ip, qpns[1], **ours or {})
    puppets[1].connect(hosts[0].ip, qpns[0], **theirs or {})
    return qpns


def test_last_send_completion_that_nobody_polls(hosts, puppets):
    (a, b), (qpn, peer_qpn) = puppets, connect(hosts, puppets)
    for _ in range(3):
        b.post_recv(100)
        a.post_send(100)
        b.completion()
    a.completion(), a.completion()
    text = diagnosis(hosts[0], rf"QP {qpn}: 1 completion unpolled for \d+ s \(a send")
    assert f"to QP {peer_qpn} at {hosts[1].ip}, process {a.process.pid}" in text
    assert why(hosts[1], peer_qpn).status == 0
    trace = hosts[0].run(f"{XROCE} trace --history --qp {qpn}").output.splitlines()
    assert trace[-1].endswith("complete   send, wr_id 0x0: SUCCESS, 100 bytes")
    a.completion()
    assert why(hosts[0], qpn).status == 0


def test_cq_that_was_armed_too_late(hosts, puppets):
    a, b = puppets
    a.use_channel()
    qpn, _ = connect(hosts, puppets)
    a.post_send(8, opcode="RDMA_WRITE", region=b.region())
    diagnosis(hosts[0], "1 completion unpolled .* that CQ is not armed", qpn)
    a.arm()
    diagnosis(hosts[0], "that CQ is armed, but .* poll again after ibv_req_notify_cq", qpn)


def test_completions_are_not_blamed_on_a_qp_that_shares_their_cq(hosts, puppets):
    a, b = puppets
    connect(hosts, puppets)
    a.post_send(8, opcode="RDMA_WRITE", region=b.region())
    wait_for(lambda: any(qp["completions"] for qp in stats(hosts[0])["qps"].values()),
             "the first completion")
    qpn, _ = connect(hosts, puppets)
    for _ in range(2):
        a.post_send(8, opcode="RDMA_WRITE", region=b.region())
    diagnosis(hosts[0], "2 completions unpolled", qpn)


def test_no_receive_posted(hosts, puppets):
    (a, b), qpns = puppets, connect(hosts, puppets)
    a.post_send(100)
    diagnosis(hosts[0], r"has had no receive posted for \d+ s, and has sent \d+ RNR NAKs", qpns[0])
    diagnosis(hosts[1], r"no receive posted since .* \d+ RNR NAKs sent", qpns[1])
    b.post_recv(100)
    a.completion(), b.completion()
    assert [why(*side).status for side in zip(hosts, qpns)] == [0, 0]


def test_rnr_retries_run_out(hosts, puppets):
    qpn, _ = connect(hosts, puppets, dict(rnr_retry=1))
    puppets[0].post_send(100)
    diagnosis(hosts[0], r"the peer has no receive posted, and rnr_retry is 1\.\n  failed", qpn)
    assert stats(hosts[0])["qps"][qpn]["rnr_retries_exceeded"] == 1


def test_datagram_without_a_receive(scripted):
    host, puppet, peer = scripted
    peer.target_qpn = puppet.create_qp("UD")
    puppet.connect("192.0.2.2", Peer.QPN, qkey=7)
    peer.send(UD + Op.SEND_ONLY, 0, struct.pack("!II", 7, Peer.QPN) + b"lost")
    diagnosis(host, "no receive posted .* 1 packet discarded")


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("interface, length, cause", [
    ("eth1", 20, "arrive on eth1, which xroced does not serve"),
    ("eth0", 3000, "pass XDP on eth0, as fragments do")], ids=["other_interface", "fragments"])
def test_frames_that_miss_xdp(lab, version, interface, length, cause):
    host, far = lab.pair()
    lab.veth(host, far, ("eth1", "eth1"))
    for name in "all", "eth1":
        host.sysctl(f"net.ipv4.conf.{name}.rp_filter", 0)
    ours, theirs = (host.ip, far.ip) if version == 4 else (host.ip6, far.ip6)
    family = socket.AF_INET if version == 4 else socket.AF_INET6
    daemon = host.daemon()
    puppet = Puppet(host)
    qpn = puppet.create_qp()
    puppet.connect(theirs, Peer.QPN, gid_index=1 if version == 4 else 2, timeout=0)
    puppet.post_send(100)

    host.socket(family, socket.SOCK_DGRAM).sendto(bytes(20), (ours, 4791))
    wait_for(lambda: stats(host)["xdp_misses"] == 1, "the host's own datagram to be counted")
    assert "are lost" not in daemon.output

    far.configure(f"route add {ours} dev {interface}",
                  f"neighbour replace {ours} dev {interface} "
                  f"lladdr {host.link(interface)['address']}")
    sender = far.socket(family, socket.SOCK_DGRAM)
    sender.bind((theirs, 0))
    for _ in range(50):
        sender.sendto(bytes(length), (ours, 4791))
    wait_for(lambda: stats(host)["xdp_misses"] == 51, "every datagram to be counted")
    diagnosis(host, f"frames from that address {cause}", qpn)
    daemon.expect(f"RoCEv2 frames from {theirs} are lost: they {cause}")


def test_peer_that_was_never_there(hosts, puppets):
    a = puppets[0]
    qpn = a.create_qp()
    a.connect(hosts[1].ip, 0x4321, timeout=0, sq_psn=77)
    a.post_send(100)
    diagnosis(hosts[0], r"QP 17185 at 192.0.2.2, is silent: PSN 77 has waited \d+ s .* for ever.* "
              "never been heard", qpn)


def test_peer_falls_silent_and_the_program_exits(hosts, puppets):
    (a, b), (qpn, _) = puppets, connect(hosts, puppets, dict(timeout=14))
    b.post_recv(100)
    assert a.timed_send(100)[0] == "SUCCESS"
    b.create_qp()
    assert a.timed_send(100)[0] == "RETRY_EXC_ERR"
    a.process.close()
    diagnosis(hosts[0], r"peer was silent .* last heard .*\n  failed: .* destroyed .* ago", qpn)
    assert f"QP {qpn}: SEND" in why(hosts[0]).output


def test_peer_on_this_host_is_not_ready(hosts):
    with Puppet(hosts[0]) as a, Puppet(hosts[0]) as b:
        qpn, peer_qpn = a.create_qp(), b.create_qp()
        a.connect(hosts[0].ip, peer_qpn, timeout=0)
        a.post_send(8)
        diagnosis(hosts[0], f"QP {peer_qpn}, on this host, is in RESET", qpn)
        diagnosis(hosts[0], r"still in RESET, and has discarded \d+ packet", peer_qpn)


def test_neighbour_that_never_answers(hosts, puppets):
    qpn = puppets[0].create_qp()
    with pytest.raises(OSError):
        puppets[0].connect("192.0.2.99", 17)
    diagnosis(hosts[0], "cannot go from INIT to RTR.* 192.0.2.99: the neighbour is unresolved", qpn)


def test_neighbour_that_stops_answering(fresh):
    a, b = Puppet(fresh[0]), Puppet(fresh[1])
    qpn, _ = connect(fresh, (a, b), dict(timeout=0))
    fresh[1].configure("address del 192.0.2.2/24 dev eth0")
    fresh[0].configure("neighbour flush all")
    a.post_send(8)
    diagnosis(fresh[0], "is silent.* the neighbour 192.0.2.2 is unresolved.* ARP on eth0", qpn)


@pytest.mark.parametrize("sq_psn", [1000, 10], ids=["ahead", "behind"])
def test_psn_mismatch(hosts, puppets, sq_psn):
    qpns = connect(hosts, puppets, dict(sq_psn=sq_psn, timeout=14), dict(rq_psn=500))
    puppets[1].post_recv(100)
    puppets[0].post_send(100)
    diagnosis(hosts[0], f"PSN mismatch: the peer expects 500, but sq_psn is {sq_psn}", qpns[0])
    diagnosis(hosts[1], f"PSN mismatch: the peer sends PSN {sq_psn}, but rq_psn is 500", qpns[1])


def test_path_mtus_differ(hosts, puppets):
    qpns = connect(hosts, puppets, dict(path_mtu=4))
    puppets[1].post_recv(5000)
    puppets[0].post_send(5000)
    diagnosis(hosts[0], "its path MTU is not 2048", qpns[0])
    diagnosis(hosts[1], "MTU mismatch: .* 2048 bytes, but the path MTU here is 1024", qpns[1])


def test_path_mtu_exceeds_the_link(fresh):
    a, b = Puppet(fresh[0]), Puppet(fresh[1])
    qpn, _ = connect_puppets(a, fresh[0].ip, b, fresh[1].ip, path_mtu=5, timeout=12)
    a.post_send(5000)
    diagnosis(fresh[0], "MTU mismatch: the path MTU is 4096, but eth0 carries only 1024", qpn)
    assert stats(fresh[0])["devices"][0]["tx_drops"] > 0


def test_bad_icrc_and_from_whom(scripted):
    host, puppet, peer = scripted
    peer.target_qpn = puppet.create_qp()
    puppet.connect("192.0.2.2", Peer.QPN)
    for _ in range(3):
        peer.send_frame(patched(peer.frame(Op.SEND_ONLY, 0, b"data"), 18, b"\x12\x34"))
    diagnosis(host, r"bad ICRC from 192.0.2.2: .*\b(id|ID|identification)\b.* "
              r"3 frames dropped \(3 ICRC\) and 0 accepted")


def test_pkey_mismatch(scripted):
    host, puppet, peer = scripted
    peer.target_qpn = puppet.create_qp()
    puppet.connect("192.0.2.2", Peer.QPN)
    peer.send(Op.SEND_ONLY, 0, b"data", pkey=0x8001)
    diagnosis(host, r"P_Key mismatch: 192.0.2.2 sent 0x8001.* \(1 P_Key\)", peer.target_qpn)


def test_key_out_of_range(scripted):
    host, puppet, peer = scripted
    peer.target_qpn = puppet.create_qp()
    puppet.connect("192.0.2.2", Peer.QPN)
    address, rkey = puppet.region()
    peer.send(Op.READ, 0, reth(address - 1, rkey, 8))
    diagnosis(host, f"READ of 8 bytes at {address - 1:#x}: R_Key {rkey:#010x} .* out of range")


def test_stale_key(hosts, puppets):
    qpns = connect(hosts, puppets)
    address, rkey = puppets[1].region()
    puppets[0].post_send(8, opcode="RDMA_WRITE", region=(address, rkey ^ 1))
    diagnosis(hosts[0], f"the peer refused R_Key {rkey ^ 1:#010x}", qpns[0])
    diagnosis(hosts[1], f"R_Key {rkey ^ 1:#010x} is stale", qpns[1])


def test_key_invalidated_twice(fresh):
    verbs_pair(*fresh, "second_invalidation_is_harmless")
    host = fresh[0]
    diagnosis(host, r"R_Key 0x\w{8} has been invalidated twice")
    trace = host.run(f"{XROCE} trace --history").output
    assert " bind " in trace and "has been invalidated twice" in trace


def test_cm_reject(fresh):
    need("rping")
    fresh[0].run(f"rping -c -a {fresh[1].ip} -p 7471", xroce=True, check=False)
    diagnosis(fresh[0], r"QP \d+: the connection with 192.0.2.2 port 7471 was rejected: .*listen")
    trace = fresh[0].run(f"{XROCE} trace --history").output
    assert "CM REQ sent" in trace and "CM REJ received: " in trace


def test_rdma_cm_failures_without_a_qp(lab, hosts):
    client, server = Agent(lab, hosts[0]), Agent(lab, hosts[1])
    server.listen(hosts[1].ip, 7472)
    client.connect(hosts[1].ip, 7472)
    server.do("reject", server.expect("CONNECT_REQUEST").id, "busy")
    diagnosis(hosts[0], r"rdma_cm: the connection with 192.0.2.2 port 7472 was rejected: .*28\)")
    client.do("resolve", client.create(), "192.0.2.98", 1)
    diagnosis(hosts[0], "rdma_cm: cannot resolve 192.0.2.98: the neighbour does not answer")


def test_healthy_qps_are_not_accused(lab):
    """Not under loss, not when idle for longer than any patience, and not once they are gone."""
    need("rping", "ib_send_bw", "nft")
    bridge, *pair = lab.bridged()
    for host in pair:
        host.daemon()
    a, b = Puppet(pair[0]), Puppet(pair[1])
    qpn, _ = connect(pair, (a, b))
    rping(*pair)
    bridge.drop(2)
    stock_pair(*pair, "ib_send_bw -x 1 -n 200")
    start = time.monotonic()
    while time.monotonic() < start + 2.5:
        a.post_send(20000)
        b.post_recv(20000)
        a.completion(), b.completion()
        assert [why(host).output for host in pair] == ["No QP is in trouble.\n"] * 2
    assert why(pair[0], hex(qpn)).output.startswith(f"QP {qpn}: nothing is wrong; 0 sends")


def test_only_recent_failures_are_kept(fresh):
    puppet = Puppet(fresh[0])
    qpns = []
    for _ in range(70):
        qpns.append(puppet.create_qp())
        with pytest.raises(OSError):
            puppet.connect(fresh[1].ip, 17, gid_index=50)
    findings = json.loads(why(fresh[0], "--json").output)["findings"]
    assert [found["qpn"] for found in findings if found["kind"] == "qp"] == qpns[:4:-1]
    assert (why(fresh[0], qpns[4]).status, why(fresh[0], qpns[5]).status) == (2, 1)


def test_live_trouble_comes_first_and_repeats_are_folded(fresh):
    puppets = [Puppet(host) for host in fresh]
    live, _ = connect(fresh, puppets, dict(rnr_retry=0))
    assert puppets[0].timed_send(8)[0] == "RNR_RETRY_EXC_ERR"
    for port in range(7001, 7005):
        fresh[0].run(f"rping -c -a {fresh[1].ip} -p {port}", xroce=True, check=False)
    first, second = diagnosis(fresh[0], "4 times in all").split("\n\n")
    assert first.startswith(f"QP {live}: ") and "port 7004 was rejected" in second
    assert second.count("QP") >= 4
    for limit in f"--pid {puppets[0].process.pid}", "--since 1us":
        assert why(fresh[0], limit).output == first + "\n"
    assert why(fresh[0], "--pid 1").output == "No QP of that process is in trouble.\n"


def test_json(hosts, puppets):
    qpn, peer_qpn = connect(hosts, puppets, dict(rnr_retry=0))
    assert json.loads(why(hosts[0], f"--json {qpn}").output)["trouble"] is False
    assert puppets[0].timed_send(8)[0] == "RNR_RETRY_EXC_ERR"
    answer = why(hosts[0], f"--json --pid {puppets[0].process.pid}")
    assert answer.status == 1 and json.loads(answer.output) == dict(trouble=True, findings=[dict(
        kind="qp", subject=f"QP {qpn}", health="failed", live=True, age_ms=0, count=1,
        text="SEND (wr_id 0x0): the peer has no receive posted, and rnr_retry is 0", qpn=qpn,
        device="xroce0", type="RC", state="ERR", pid=puppets[0].process.pid, process="python3",
        peer=hosts[1].ip, peer_qpn=peer_qpn)])


@pytest.mark.parametrize("command, cause", [
    ("ibv_xsrq_pingpong -g 1", "ibv_open_xrcd: Operation not supported: xroce has no XRC"),
    ("rping -c -a 2001:db8:1::1",
     "rdma_resolve_addr: Network is unreachable: there is no route to 2001:db8:1::1"),
    ("ibv_rc_pingpong -g 1 -r 1000000", "ibv_create_qp: Invalid argument: a queue holds at most"),
])
def test_refused_call(fresh, command, cause):
    assert fresh[0].run(command, xroce=True, check=False).status
    answer = why(fresh[0])
    assert answer.status == 0 and cause in answer.output
    assert f"({command.split()[0][:15]})" in answer.output


def test_address_handle_without_a_route(fresh):
    with pytest.raises(OSError):
        Puppet(fresh[0]).create_ah("2001:db8:1::1", gid_index=2)
    assert "ibv_create_ah: Network is unreachable: from GID 2 to" in why(fresh[0]).output


def test_fence_of_ucx(hosts, puppets):
    qpns = connect(hosts, puppets)
    puppets[0].post_send(8, opcode="RDMA_READ", region=(0, 0xFF))
    for side in 0, 1:
        diagnosis(hosts[side], "UCX sends this as a fence: set UCX_FENCE_MODE=weak", qpns[side])


def test_unaligned_atomic(fresh):
    verbs_pair(*fresh, "atomic_write_must_be_aligned")
    both = "".join(diagnosis(host, "aligned") for host in fresh)
    assert "is not aligned to 8 bytes" in both and "is not on 8 aligned bytes" in both


def test_other_users_learn_nothing(lab, hosts, puppets):
    xroce = f"{NOBODY} {public_directory(lab)}/xroce"
    qpn, _ = connect(hosts, puppets, dict(rnr_retry=0))
    assert puppets[0].timed_send(8)[0] == "RNR_RETRY_EXC_ERR"
    for command in f"why {qpn}", f"trace --qp {qpn}":
        refusal = hosts[0].run(f"{xroce} {command}", check=False)
        assert refusal.status and "belongs to another user" in refusal.output
    assert stats(hosts[0], xroce)["qps"][qpn] == dict(qpn=qpn, device="xroce0", type="RC",
                                                      state="ERR", hidden=True)
    for options in "", "--prometheus":
        assert hosts[1].ip not in hosts[0].run(f"{xroce} stats {options}").output
    puppets[0].create_qp()
    assert why(hosts[0], qpn, xroce).status == 2
    assert why(hosts[0], xroce=xroce).output == "No QP of yours is in trouble.\n"
    assert hosts[0].run(f"{xroce} trace --history").output == ""
