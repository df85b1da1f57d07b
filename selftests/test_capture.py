# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce capture, as tshark and xroce verify read it."""
import re
import signal
import subprocess

import pytest

from harness import run, wait_for
from harness.needs import need
from harness.observe import NOBODY, XROCE, public_directory, stats
from harness.peer import Op, Peer
from harness.programs import stock_pair
from harness.puppet import Puppet, connect_puppets

INBOUND, OUTBOUND = "0x00000001", "0x00000002"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "frames.pcapng"


def start(host, arguments, **options):
    capture = host.start(f"{XROCE} capture {arguments}", **options)
    capture.expect("capturing")
    return capture


def finish(capture):
    """The frames captured, dropped and missed."""
    capture.signal(signal.SIGINT)
    return [int(number) for number in re.findall(r"\d+", capture.wait().output)]


def decode(file, *fields):
    need("tshark")
    with file.with_suffix(".txt").open("w+") as text:
        run(["tshark", "-r", file, "-Tfields", *(f"-e{field}" for field in fields)], stdout=text)
        text.seek(0)
        return [tuple(line.rstrip("\n").split("\t")) for line in text]


def test_both_directions_and_this_host(hosts, file):
    capture = start(hosts[0], f"-w {file}")
    for far in hosts:
        with Puppet(hosts[0]) as a, Puppet(far) as b:
            connect_puppets(a, hosts[0].ip, b, far.ip, path_mtu=5)
            b.post_recv(4101)
            a.timed_send(4101)
    frames, dropped, missed = finish(capture)
    assert (dropped, missed, file.stat().st_mode & 0o777) == (0, 0, 0o600)
    assert f"{frames} of them RoCEv2: {frames} good" in run([XROCE, "verify", file]).output
    seen = decode(file, "frame.interface_name", "frame.packet_flags_direction", "ip.dst",
                  "infiniband.bth.opcode", "_ws.malformed")
    local = ("xroce0-local", "0x00000000", "192.0.2.1")
    # UD SEND Only is the probe for batches.
    assert {row for row in seen if row[3] != "100"} == {
        (*local, "0", ""), (*local, "2", ""), (*local, "17", ""),
        ("xroce0", OUTBOUND, "192.0.2.2", "0", ""), ("xroce0", OUTBOUND, "192.0.2.2", "2", ""),
        ("xroce0", INBOUND, "192.0.2.1", "17", "")}


@pytest.mark.parametrize("options", ["", "--icrc-xdp-max 512"], ids=["xdp", "daemon"])
def test_every_dropped_frame_with_its_reason(lab, file, options):
    host, far = lab.pair()
    host.daemon(f"{options} eth0")
    peer, puppet = lab.own(Peer(far, host)), Puppet(host)
    peer.target_qpn = puppet.create_qp()
    capture = start(host, f"-w {file}")
    for psn in range(20):
        peer.send_frame(peer.frame(Op.SEND_ONLY, psn, bytes(1000))[:-4] + bytes(4))
        peer.send(Op.SEND_ONLY, psn, pkey=1)
    wait_for(lambda: sum(host.maps().drops().values()) == 40, "the drops")
    assert finish(capture) == [40, 40, 0]
    assert sorted(decode(file, "frame.comment", "frame.packet_flags_direction")) == (
        [("dropped by xroce: icrc", INBOUND)] * 20 + [("dropped by xroce: pkey", INBOUND)] * 20)
    assert "20 with a bad ICRC" in run([XROCE, "verify", file], check=False).output
    assert host.maps().dump("xroce_config")[0]["report_all"] == 0


def test_drops_that_overflow_the_xdp_ring_are_counted(lab, file):
    host, far = lab.pair()
    daemon, peer = host.daemon(), lab.own(Peer(far, host))
    capture = start(host, f"-w {file}")
    run(f"kill -STOP {daemon.server_pid}")
    for psn in range(400):
        peer.send(Op.SEND_ONLY, psn, qpn=999)
    run(f"kill -CONT {daemon.server_pid}")
    frames, _, missed = finish(capture)
    assert missed and frames + missed == host.maps().drops()["no_qp"]


def test_count_and_standard_output(hosts):
    need("ibv_rc_pingpong")
    capture = start(hosts[0], "-w - -c 7", stdout=subprocess.PIPE)
    with capture.popen.stdout as pipe:
        stock_pair(*hosts, "ibv_rc_pingpong -g 1 -n 20")
        assert "7 of them RoCEv2: 7 good" in run([XROCE, "verify", "-"], stdin=pipe).output
    capture.wait()


def test_stopped_reader_misses_frames_and_holds_nobody_up(hosts, file):
    need("ib_write_bw")

    def frames_so_far():
        device, = stats(hosts[0])["devices"]
        return device["tx_packets"] + device["rx_packets"] + sum(device["drops"].values())

    before, capture = frames_so_far(), start(hosts[0], f"-w {file}")
    capture.signal(signal.SIGSTOP)
    stock_pair(*hosts, "ib_write_bw -x 1 -n 1000")
    capture.signal(signal.SIGCONT)
    frames, _, missed = finish(capture)
    assert missed and frames + missed == pytest.approx(frames_so_far() - before, abs=100)
    assert f"{frames} good" in run([XROCE, "verify", file]).output


def test_needs_root_or_a_daemon_of_ones_own(lab, hosts):
    need("ibv_rc_pingpong", "ss")
    directory = public_directory(lab)
    refusal = hosts[0].run(f"{NOBODY} {directory}/xroce capture -w {directory}/no", check=False)
    assert refusal.status == 1 and "needs root" in refusal.output
    assert not (directory / "no").exists()
    script = """
        ./xroce capture -w yes -c 4 2>log & until grep -qs capturing log; do sleep 0.02; done
        ibv_rc_pingpong -g 1 -n 5 & until ss -Hltn | grep -q 18515; do sleep 0.02; done
        ibv_rc_pingpong -g 1 -n 5 127.0.0.1; wait
        ./xroce verify yes && ./xroce stats && ./xroce why && ./xroce trace --history"""
    output = lab.host().run([*f"{NOBODY} ./xroce run --private -- sh -c".split(), script],
                            cwd=directory).output
    assert re.search(r"4 good(.*\n)+xroce0 on lo(.*\n)+No QP of yours is in trouble", output)


def test_output_that_cannot_be_written(hosts):
    for path, cause in ("/dev/full", "No space"), ("/nonexistent/file", "No such file"):
        result = hosts[0].run(f"{XROCE} capture -w {path}", check=False)
        assert result.status == 1 and f"cannot write {path}: {cause}" in result.output


@pytest.mark.parametrize("redirection, state", [(">&-", "not open"), ("<&- >&-", "not open"),
                                                ("1</dev/null", "open only for reading")])
def test_standard_output_that_cannot_be_written(hosts, redirection, state):
    result = hosts[0].run(["sh", "-c", f"exec {XROCE} capture -w - {redirection}"], check=False)
    assert (result.status, result.output) == (
        1, f"xroce: standard output (descriptor 1) is {state}\n")


def test_closed_standard_streams_do_not_reach_the_daemon_or_the_file(hosts, file):
    need("ibv_rc_pingpong")
    capture = hosts[0].start(["sh", "-c", f"exec {XROCE} capture -w {file} -c 7 <&- >&- 2>&-"])
    capture.wait_until(file.exists, "the file")
    stock_pair(*hosts, "ibv_rc_pingpong -g 1 -n 20")
    capture.wait()
    assert "7 of them RoCEv2: 7 good" in run([XROCE, "verify", file]).output
