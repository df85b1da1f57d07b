# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Probes of xroce's speed."""
import contextlib
import math
import os
import subprocess

from harness import Failure, serving, tcp_listener
from harness.programs import STOCK_PORT

from . import faults, perftest
from .results import Sample
from .testbed import Testbed

BOTTLENECK_MEGABITS = 500
SPIN = ["sh", "-c", "while :; do :; done"]


def stream(bed: Testbed, **shape: int | str) -> Sample:
    return perftest.bandwidth(bed, bed.with_xroce(*bed.direct), **shape)


def ping_pong(bed: Testbed, operation: str, size: int, options: str = "") -> Sample:
    return perftest.latency(bed, bed.with_xroce(*bed.direct), operation, size, options)


def within_host(bed: Testbed, size: int) -> Sample:
    host, _ = bed.with_xroce(*bed.direct)
    return perftest.bandwidth(bed, (host, host), size=size)


def stream_checked_in_daemon(bed: Testbed, **shape: int | str) -> Sample:
    with bed.with_options("--icrc-xdp-max 256") as hosts:
        return perftest.bandwidth(bed, hosts, variant="icrc", **shape)


def udp_stream(bed: Testbed, **shape: int | str) -> Sample:
    with bed.with_udp() as hosts:
        return perftest.bandwidth(bed, hosts, **shape)


def private_stream(bed: Testbed, size: int) -> Sample:
    with bed.with_private() as hosts:
        return perftest.bandwidth(bed, hosts, size=size)


def udp_ping_pong(bed: Testbed, operation: str, size: int) -> Sample:
    with bed.with_udp() as hosts:
        return perftest.latency(bed, hosts, operation, size)


def private_ping_pong(bed: Testbed, operation: str, size: int, one_cpu: bool = False) -> Sample:
    with bed.with_private(str(min(os.sched_getaffinity(0))) if one_cpu else "") as hosts:
        return perftest.latency(bed, hosts, operation, size)


def crowded_ping_pong(bed: Testbed, operation: str, size: int) -> Sample:
    """Beside two processes that never sleep."""
    hosts = bed.with_xroce(*bed.direct)
    with hosts[0].start(SPIN), hosts[1].start(SPIN):
        return perftest.latency(bed, hosts, operation, size, variant="crowded")


def traced(bed: Testbed, **shape: int | str) -> Sample:
    """While `xroce trace` follows every QP of the sender."""
    _, sender = bed.with_xroce(*bed.direct)
    with sender.start([bed.build / "xroce", "trace"], stdout=subprocess.DEVNULL) as tracer:
        sample = stream(bed, **shape)
        if not tracer.running:
            raise Failure(f"the tracer ended early\n{tracer}")
    return sample


def lossy(bed: Testbed, operation: str, percent: float) -> Sample:
    bridge, hosts = bed.switched
    pair = bed.with_xroce(*hosts[:2])
    with faults.losing(bridge, percent, "udp dport 4791"):
        sample = perftest.bandwidth(bed, pair, operation, variant=f"{percent}% loss")
        return {**sample, "dropped": sum(bridge.hits())}


def incast(bed: Testbed, qps: int = 1, marks: bool = False) -> Sample:
    """Timed, not counted: each sender must be measured while all the others are sending."""
    bridge, hosts = bed.switched
    receiver, *senders = bed.with_xroce(*hosts)
    seconds = math.ceil(2 * bed.settings.seconds)
    commands = {port: f"ib_write_bw {perftest.BANDWIDTH} -D {seconds + 2} -f 1 -q {qps} -p {port}"
                for port in range(STOCK_PORT, STOCK_PORT + len(senders))}
    with contextlib.ExitStack() as stack:
        stack.enter_context(faults.marking(bridge, receiver, BOTTLENECK_MEGABITS) if marks
                            else faults.bottleneck(bridge, receiver, BOTTLENECK_MEGABITS))
        for port, command in commands.items():
            stack.enter_context(serving(receiver, command, tcp_listener(port)))
        clients = [stack.enter_context(sender.start(f"{command} {receiver.ip}", xroce=True))
                   for sender, command in zip(senders, commands.values())]
        failed = ["Completion with error" in client.wait(check=False).output for client in clients]
        rates = [0 if error else perftest.read_bytes(client) * 8 / seconds / 1e6
                 for client, error in zip(clients, failed)]
    squares = sum(rate * rate for rate in rates)
    return {"Mb/s": sum(rates), "limit": BOTTLENECK_MEGABITS, "errors": sum(failed),
            "jain": sum(rates) ** 2 / (len(rates) * squares) if squares else 0}
