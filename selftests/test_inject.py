# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""`xroce fault`: each fault is injected into a running daemon, and its effect observed."""
import errno
import json
import time

import pytest

from harness import wait_for
from harness.observe import NOBODY, XROCE, diagnosis, public_directory, stats, why
from harness.programs import rping
from harness.puppet import Connection, Puppet
from harness.scene import Scene

# About 4 ms, and two retries.
IMPATIENT = dict(timeout=10, retry_cnt=2)


def fault(host, options="", check=True):
    return host.run(f"{XROCE} fault {options}", check=check)


@pytest.fixture
def pair(hosts):
    yield hosts
    for host in hosts:
        fault(host, "--clear")


@pytest.fixture(scope="module", params=["xdp", "udp", "one host"])
def ends(request, module_lab):
    a, b = module_lab.pair()
    for host in a, b:
        host.daemon("--link udp eth0" if request.param == "udp" else "eth0")
    return a, a if request.param == "one host" else b


@pytest.fixture
def scene(lab):
    """What a UC QP sends reaches a scripted peer as it left, since nothing is sent again."""
    scene = Scene(lab)
    with scene.peer:
        scene.connect("UC")
        yield scene


def psns_seen(scene, options, count=100):
    """The PSNs that arrive of that many packets, in order, counted from the first."""
    scene.connect("UC")
    before = stats(scene.host)
    fault(scene.host, options)
    scene.puppet.post_send(count * 1024)
    scene.puppet.completion()
    after = stats(scene.host)
    fault(scene.host, "--clear")
    change = {name: after[name] - before[name] for name in after if name.startswith("injected")}
    expected = count - change["injected_drops"] + change["injected_duplicates"]
    return [scene.peer.receive().psn for _ in range(expected)]


def test_loss_follows_the_seed(scene):
    first, again, other = (psns_seen(scene, f"--loss 30 --seed {seed}") for seed in (1, 1, 2))
    assert first == again != other
    assert first == sorted(set(first)) and 50 < len(first) < 90


def test_duplicate(scene):
    assert sorted(psns_seen(scene, "--duplicate 100")) == sorted(2 * list(range(100)))


def test_reorder(scene):
    seen = psns_seen(scene, "--reorder 20 --seed 1")
    assert sorted(seen) == list(range(100)) != seen


def test_jitter_keeps_the_order(scene):
    assert psns_seen(scene, "--delay 5ms --jitter 5ms") == list(range(100))


def test_delay(pair):
    link = Connection(*pair)
    fault(pair[0], "--delay 200ms")
    link.b.post_recv(8)
    status, seconds = link.a.timed_send(8)
    assert status == "SUCCESS" and seconds >= 0.2


def test_held_packets_leave_when_their_fault_ends(pair):
    link = Connection(*pair, timeout=0)
    fault(pair[0], "--delay 1min")
    link.a.post_send(8, opcode="RDMA_WRITE", region=link.b.region())
    text = diagnosis(pair[0], r"is silent: .*\(--delay 1min\)", link.qpns[0])
    assert "UDP port" not in text
    fault(pair[0], "--clear")
    wait_for(link.a.poll, "the completion")


def test_held_packets_do_not_cross_a_partition(scene):
    fault(scene.host, "--delay 1min")
    scene.puppet.post_send(8)
    scene.puppet.completion()
    fault(scene.host, "--partition")
    fault(scene.host, "--clear 1")
    wait_for(lambda: stats(scene.host)["injected_drops"] == 1, "the drop")
    fault(scene.host, "--clear")
    scene.puppet.post_send(8)
    assert scene.peer.receive().psn == 1


def test_the_receiver_knows_injected_corruption(ends):
    link = Connection(*ends, **IMPATIENT)
    fault(ends[0], f"--corrupt 100 --qp {link.qpns[0]}")
    assert link.transfer(8) == "RETRY_EXC_ERR"
    fault(ends[0], "--clear")
    diagnosis(ends[1], "bad ICRC .*`xroce fault --corrupt`", link.qpns[1])


def test_a_connection_request_into_a_partition_is_named(pair):
    fault(pair[1], "--partition")
    with pair[0].start(f"rping -c -a {pair[1].ip}", xroce=True):
        diagnosis(pair[0], r"QP \d+: its connection request has had no answer for")


def test_rate(pair):
    link = Connection(*pair)
    fault(pair[0], "--rate 4mbit")
    link.b.post_recv(200_000)
    status, seconds = link.a.timed_send(200_000)
    assert status == "SUCCESS" and seconds >= 200_000 * 8 / 4e6


def test_bytes_survive_every_network_fault_at_once(ends):
    link = Connection(*ends, timeout=14)
    for host in set(ends):
        fault(host, "--loss 2 --delay 200us --jitter 100us --reorder 2 --duplicate 2 --corrupt 2")
    for _ in range(3):
        link.verify(300_000)
    for host in set(ends):
        fault(host, "--clear")
    counters = stats(ends[0])
    for name in "drops", "delays", "reorders", "duplicates", "corruptions":
        assert counters[f"injected_{name}"] > 0, name
    wait_for(lambda: stats(ends[1])["qps"][link.qpns[1]]["icrc_errors"], "the bad ICRCs")


def test_total_loss_is_named_and_nothing_else_is_blamed(pair):
    link = Connection(*pair, **IMPATIENT)
    number = fault(pair[0], "--loss 100").output.split()[1].rstrip(":")
    assert link.transfer(8) == "RETRY_EXC_ERR"
    text = diagnosis(pair[0], rf"injected fault {number} \(--loss 100%\) last hit it", link.qpns[0])
    assert "UDP port" not in text and f"Fault {number}: --loss 100%.\n  injected: in force" in text
    trace = pair[0].run(f"{XROCE} trace --history --qp {link.qpns[0]}").output
    assert f"fault      PSN 0 dropped by injected fault {number}" in trace
    assert "(injected_drops)" in pair[0].run(f"{XROCE} stats").output


@pytest.mark.parametrize("limit", ["--qp {qpn}", "--peer {peer}"])
def test_a_limited_fault_spares_other_traffic(pair, limit):
    hit, spared = Connection(*pair, **IMPATIENT), Connection(pair[0], pair[0])
    fault(pair[0], "--loss 100 " + limit.format(qpn=hit.qpns[0], peer=pair[1].ip))
    assert hit.transfer(8) == "RETRY_EXC_ERR"
    spared.verify()
    assert "last hit it" not in why(pair[0], spared.qpns[0]).output


def test_partition_works_both_ways_and_spares_the_host_itself(pair):
    inward, outward = Connection(*pair, **IMPATIENT), Connection(*pair[::-1], **IMPATIENT)
    within = Connection(pair[1], pair[1])
    fault(pair[1], "--partition")
    inward.a.write(b"unwanted")
    assert (inward.transfer(8), outward.transfer(8)) == ("RETRY_EXC_ERR", "RETRY_EXC_ERR")
    assert inward.b.read(8) == bytes(8)
    within.verify()
    diagnosis(pair[1], r"\(--partition\) last hit it", outward.qpns[0])
    diagnosis(pair[1], "it is cut off; injected fault", inward.qpns[1])
    fault(pair[1], "--clear")
    inward.connect()
    inward.verify()


def test_a_connection_outlives_a_short_partition(pair):
    link = Connection(*pair)
    start = time.monotonic()
    fault(pair[0], "--partition --for 500ms")
    link.verify()
    assert time.monotonic() - start >= 0.5
    assert fault(pair[0]).output == "No fault is in force.\n"
    assert "--partition --for 500ms.\n  injected: ended" in why(pair[0]).output


def test_connection_messages_are_delayed_too(pair):
    for host in pair:
        fault(host, "--delay 2ms --duplicate 50")
    rping(*pair)


def test_port_down_and_up(pair):
    link = Connection(*pair, **IMPATIENT)
    fault(pair[0], "--port-down --device xroce0")
    assert link.a.event() == "PORT_ERR" and not link.a.port().active
    assert link.transfer(8) == "RETRY_EXC_ERR"
    diagnosis(pair[0], "--port-down", link.qpns[0])
    fault(pair[0], "--clear")
    assert link.a.event() == "PORT_ACTIVE"
    link.connect()
    link.verify()


@pytest.mark.parametrize("posted", ["receives", "sends", "nothing"])
def test_qp_fails_with_the_chosen_status(pair, posted):
    link, bystander = Connection(*pair), Connection(*pair)
    post = link.a.post_recv if posted == "receives" else link.a.post_send
    for _ in range(2 * (posted != "nothing")):
        post(8)
    fault(pair[0], f"--fail-qp rem_op_err --qp {link.qpns[0]}")
    assert link.a.event() == "QP_FATAL"
    for _ in range(2 * (posted == "nothing")):
        post(8)
    assert [link.a.completion().status for _ in range(2)] == ["REM_OP_ERR", "WR_FLUSH_ERR"]
    diagnosis(pair[0], r"failed on purpose; injected fault \d+ \(--fail-qp REM_OP_ERR",
              link.qpns[0])
    assert "none to fail" in fault(pair[0], f"--fail-qp 1 --qp {link.qpns[0]}", False).output
    bystander.verify()


def test_fatal_event(pair):
    link = Connection(*pair)
    link.a.post_recv(8)
    fault(pair[0], "--fatal")
    assert [link.a.event(), link.a.event()] == ["DEVICE_FATAL", "QP_FATAL"]
    assert link.a.completion().status == "WR_FLUSH_ERR"
    Connection(*pair).verify()


def test_nth_call_fails_alone(pair):
    with Puppet(pair[0]) as puppet:
        fault(pair[0], "--fail-call ibv_create_qp --errno ENOSPC --nth 3")
        puppet.create_qp(), puppet.create_qp()
        with pytest.raises(OSError) as refusal:
            puppet.create_qp()
        assert refusal.value.errno == errno.ENOSPC
        puppet.create_qp()
        answer = why(pair[0], f"--pid {puppet.process.pid}")
    assert "ibv_create_qp: No space left on device: injected fault" in answer.output
    assert answer.status == 0


def test_a_call_that_waits_for_a_neighbour_counts_once(lab):
    host, far = lab.pair()
    host.daemon()
    with Puppet(host) as puppet:
        fault(host, "--fail-call ibv_create_ah --errno EACCES --nth 2")
        for expected in errno.ETIMEDOUT, errno.EACCES:
            with pytest.raises(OSError) as refusal:
                puppet.create_ah("192.0.2.99")
            assert refusal.value.errno == expected


def test_every_call_of_an_rdma_cm_function_fails(pair):
    fault(pair[0], "--fail-call rdma_resolve_addr --errno EHOSTUNREACH")
    for _ in range(2):
        result = pair[0].run(f"rping -c -a {pair[1].ip}", xroce=True, check=False)
        assert "rdma_resolve_addr: No route to host" in result.output
    assert "(rping), " in why(pair[0]).output and "; 2 times in all" in why(pair[0]).output


def test_list_and_clear(pair):
    host = pair[0]
    first, second = (fault(host, options).output.split()[1].rstrip(":")
                     for options in ("--loss 0.5% --rate 1.5Gbit", "--delay 1500us --for 2min"))
    rows = fault(host).output.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [first, second]
    assert rows[0].endswith("--loss 0.5% --rate 1.5gbit")
    assert rows[1].endswith("--delay 1.5ms --for 2min")
    findings = json.loads(why(host, "--json --since 1us").output)["findings"]
    assert [found["subject"] for found in findings if found["kind"] == "fault"] == [
        f"Fault {second}", f"Fault {first}"]
    fault(host, f"--clear {first}")
    assert [row.split()[0] for row in fault(host).output.splitlines()[1:]] == [second]
    assert "is not in force" in fault(host, f"--clear {first}", check=False).output


def test_the_table_has_a_limit(pair):
    result = pair[0].run(["sh", "-ec", f"while {XROCE} fault --loss 1; do :; done"])
    assert result.output.count("Fault ") == 32 and "in force already" in result.output


def test_other_users_may_only_look(pair, lab):
    xroce = f"{NOBODY} {public_directory(lab)}/xroce"
    fault(pair[0], "--loss 1")
    for options in "--partition", "--clear":
        result = pair[0].run(f"{xroce} fault {options}", check=False)
        assert result.status == 1 and "only root and the user who started" in result.output
    assert pair[0].run(f"{xroce} fault").output.splitlines()[1].endswith(" --loss 1%")


@pytest.mark.parametrize("options, status, message", [
    ("--loss 101", 2, "from 0 to 100"),
    ("--delay 5", 2, "with its unit"),
    ("--rate 10mbps", 2, "100mbit"),
    ("--loss 0", 2, "would do nothing"),
    ("--for 1s", 2, "needs a fault to apply to"),
    ("--loss 1 --partition", 2, "--partition does not go with --loss"),
    ("--fatal --for 1s", 2, "--for does not go with --fatal"),
    ("--clear --loss 1", 2, "does not go with --clear"),
    ("--fail-qp SUCCESS", 2, "a status of error"),
    ("--fail-call ibv_reg_mr --errno EINPROGRESS", 2, "other than EINPROGRESS"),
    ("--partition --peer 0.0.0.0", 2, "IP address"),
    ("--partition --qp 9999", 1, "there is no QP 9999"),
    ("--partition --device xroce3", 1, "there is no device xroce3"),
    ("--fail-call ibv_post_send", 1, "--fail-qp fails posted requests"),
])
def test_mistakes(pair, options, status, message):
    result = fault(pair[0], options, check=False)
    assert result.status == status and message in result.output
    assert fault(pair[0]).output == "No fault is in force.\n"
