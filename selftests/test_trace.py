# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce trace."""
import re
import signal

import pytest

from harness.needs import need
from harness.observe import XROCE
from harness.programs import stock_pair
from harness.puppet import Puppet, connect_puppets


@pytest.fixture
def connection(hosts):
    with Puppet(hosts[0]) as a, Puppet(hosts[1]) as b:
        yield a, b, connect_puppets(a, hosts[0].ip, b, hosts[1].ip, rnr_retry=0)


def events(output):
    """Without times and QP numbers, and without the repeats that a slow machine may cause."""
    return list(dict.fromkeys(" ".join(line.split()[3:]) if line[0] != "-" else line
                              for line in output.splitlines()))


def test_history_and_then_live_until_the_qp_goes(hosts, connection):
    a, b, qpns = connection
    tracers = [host.start(f"{XROCE} trace --qp {qpn}") for host, qpn in zip(hosts, qpns)]
    for tracer in tracers:
        tracer.expect("-- live --")
    b.post_recv(100)
    a.timed_send(64)
    a.create_qp(), b.create_qp()
    start = ["state RESET -> INIT", "state INIT -> RTR", "state RTR -> RTS", "-- live --"]
    assert events(tracers[0].wait().output) == [
        *start, "post SEND, wr_id 0x0, 64 bytes", "tx RC SEND Only, PSN 0, 64 bytes, wants an ACK",
        "rx ACK, PSN 0", "complete send, wr_id 0x0: SUCCESS, 64 bytes", "state destroyed"]
    assert events(tracers[1].wait().output) == [
        *start, "rx RC SEND Only, PSN 0, 64 bytes, wants an ACK", "take receive, wr_id 0x0",
        "complete receive, wr_id 0x0: SUCCESS, 64 bytes", "tx ACK, PSN 0", "state destroyed"]


def test_events_before_an_error_outlive_the_flushes_and_the_program(hosts, connection):
    a, b, (qpn, _) = connection
    for _ in range(30):
        b.post_recv(8)
        a.timed_send(8)
    for _ in range(100):
        a.post_recv(8)
    assert a.timed_send(8)[0] == "RNR_RETRY_EXC_ERR"
    a.process.close()
    output = hosts[0].run(f"{XROCE} trace --qp {qpn}").output
    print(output)
    assert re.search(r"\d+ earlier events were not kept", output.splitlines()[0])
    assert re.search(r"rx +RNR NAK, PSN 30\n(.*\n)*.*RTS -> ERR: SEND .* no receive posted", output)
    assert output.endswith("destroyed\n")


def test_notifications(hosts):
    need("ibv_rc_pingpong")
    with hosts[0].start(f"{XROCE} trace") as tracer:
        tracer.expect("-- live --")
        stock_pair(*hosts, "ibv_rc_pingpong -g 1 -e -n 5")
        tracer.expect(r"notify +CQ 0")


def test_stopped_reader_loses_events_and_holds_nobody_up(lab):
    need("ib_write_bw")
    hosts = lab.pair()
    daemon = hosts[0].daemon()
    hosts[1].daemon()
    descriptors = daemon.descriptors()
    tracer = hosts[0].start(f"{XROCE} trace")
    tracer.expect("-- live --")
    tracer.signal(signal.SIGSTOP)
    stock_pair(*hosts, "ib_write_bw -x 1 -n 2000")
    tracer.signal(signal.SIGCONT)
    tracer.signal(signal.SIGINT)
    output = tracer.wait().output
    lost = sum(map(int, re.findall(r"^-- (\d+) events lost", output, re.M)))
    assert lost and lost + output.count("\n") >= 2000 * 64
    daemon.wait_until(lambda: daemon.descriptors() == descriptors, "the tap to be closed")


def test_tracers_are_limited_and_end_with_the_daemon(lab):
    host, _ = lab.pair()
    daemon = host.daemon()
    tracers = [host.start(f"{XROCE} trace") for _ in range(8)]
    for tracer in tracers:
        tracer.expect("-- live --")
    assert "too many" in host.run(f"{XROCE} trace", check=False).output
    daemon.stop()
    assert all(tracer.wait().output.endswith("-- xroced has gone --\n") for tracer in tracers)
