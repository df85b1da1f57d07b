# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Long use and abuse leave the daemon as it was."""
import concurrent.futures
import contextlib
import errno
import itertools
import random
import re
import signal
import socket
import time

import pytest

from harness import BUILD, printed, run_pair, wait_for
from harness.counters import final_counters, holdings
from harness.icrc import icrc
from harness.peer import UD, Op, Peer, patched, reth
from harness.puppet import Connection
from harness.raw import RawClient

pytestmark = [pytest.mark.release, pytest.mark.timeout(400)]

ROUNDS = BUILD / "selftests/cm-rounds"
BTH = 14 + 20 + 8

ports = itertools.count(7000)


def commands(server, rounds):
    port = next(ports)
    return [[ROUNDS, role, server.ip, port, rounds] for role in ("server", "client")]


def connect_often(server, client, rounds):
    passive, active = commands(server, rounds)
    run_pair(server, passive, client, active, printed("listening"), timeout=300)


def kill_at_random(hosts, rng):
    """Ten programs, four of which are known to have got as far as moving data."""
    with contextlib.ExitStack() as stack:
        def start(host, command):
            return stack.enter_context(host.start(command, xroce=True))

        pairs = [commands(hosts[0], 10**9) for _ in range(5)]
        servers = [start(hosts[0], passive) for passive, _ in pairs]
        for server in servers:
            server.expect("listening")
        clients = [start(hosts[1], active) for _, active in pairs]
        for client in clients[:2]:
            client.expect("round 1$", timeout=60)
        for program in rng.sample(servers + clients, 10):
            time.sleep(rng.uniform(0, 0.01))
            program.signal(signal.SIGKILL)


def heap_in_use(host, daemon):
    with RawClient(host):
        return int(re.findall(r"^heap (\d+)", daemon.output, re.M)[-1])


def test_rounds_and_kills_leave_everything_flat(lab):
    hosts = lab.pair()
    wrapper = ["env", f"LD_PRELOAD={BUILD}/selftests/show-heap.so"]
    daemons = [host.daemon(wrapper=wrapper) for host in hosts]
    before = [(holdings(host, daemon), heap_in_use(host, daemon), daemon.anonymous_bytes())
              for host, daemon in zip(hosts, daemons)]
    rng = random.Random(1)

    for _ in range(20):
        kill_at_random(hosts, rng)
    connect_often(*hosts, 5000)

    for host, daemon, (held, heap, resident) in zip(hosts, daemons, before):
        wait_for(lambda: holdings(host, daemon) == held, "the daemon to let go")
        # A closed connection is remembered for some seconds. The margin is for malloc's caches,
        # and less than the smallest allocation for each round.
        wait_for(lambda: heap_in_use(host, daemon) < heap + (128 << 10), "the heap", timeout=100)
        assert daemon.anonymous_bytes() < resident + (8 << 20)


def malformed_frames(peer, region, rng):
    """Writes to a live QP's memory, from its peer's address, each with one fault."""
    def write(opcode=Op.WRITE_ONLY, **fields):
        data = rng.randbytes(4 * rng.randrange(1, 32))
        return peer.frame(opcode, rng.randrange(1 << 16), reth(*region, len(data)) + data, **fields)

    def resealed(frame, offset, data):
        frame = patched(frame, offset, data)
        return frame[:-4] + icrc(frame)

    for _ in range(200):
        frame = write()
        at = rng.randrange(BTH + 12, len(frame))
        yield patched(frame, at, bytes([frame[at] ^ 1 << rng.randrange(8)]))
        yield frame[:rng.randrange(BTH, len(frame))]
        yield resealed(frame, BTH + 1, bytes([rng.randrange(1, 16)]))
        yield write(pkey=rng.randrange(0x7FFF))
        yield write(qpn=rng.randrange(1 << 20, 1 << 23))
        yield write(opcode=UD | Op.SEND_ONLY)
        yield peer.frame(Op.WRITE_ONLY, 0, bytes(4 * rng.randrange(4)))
        yield resealed(frame, 14 + 12, socket.inet_aton("192.0.2.99"))


def flood(sender, frames, count):
    for frame in itertools.islice(itertools.cycle(frames), count):
        while True:
            try:
                sender.send(frame)
                break
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise


def test_a_million_malformed_frames(lab):
    count, canary = 1_000_000, 1 << 19
    a, b = lab.pair()
    with Peer(a, b) as peer:
        pass  # Only to build frames; the daemon wants the UDP port.
    a.daemon()
    daemon = b.daemon()
    connection = Connection(a, b)
    connection.verify()
    peer.target_qpn = qpn = connection.qpns[1]
    address, key = connection.b.region()
    frames = list(malformed_frames(peer, (address + canary, key), random.Random(1)))
    sender = a.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    sender.bind(("eth0", 0))
    before, lines = holdings(b, daemon), daemon.output.count("\n")
    memory, start = daemon.anonymous_bytes(), time.monotonic()

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        flooding = thread.submit(flood, sender, frames, count)
        while not flooding.done():
            connection.verify()
        flooding.result()

    drops = b.maps().drops()
    assert sum(drops.values()) == count
    assert {reason for reason in drops if not drops[reason]} <= {"pad"}
    assert connection.b.read(canary, canary) == bytes(canary)
    counters, = final_counters((b, qpn))
    assert counters["state"] == "XROCE_QPS_RTS" and not counters["completion_errors"]
    assert holdings(b, daemon) == before and daemon.anonymous_bytes() - memory < 1 << 20
    # Three places in the daemon report such frames, each at most ten times in five seconds.
    windows = (time.monotonic() - start) // 5 + 1
    assert 0 < daemon.output.count("\n") - lines <= 3 * 10 * windows
