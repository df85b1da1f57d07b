# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What is measured, and against what."""
import dataclasses
from collections.abc import Callable, Iterator
from functools import partial

from harness import scenarios

from . import allreduce, calls, footprint, transfers, waits, yardsticks
from .results import Figure, Row, Sample, Target
from .testbed import Testbed

OPERATIONS = ("write", "send", "read")
LOSSES = {0: None, 0.1: 0.8, 1: 0.5}
MIB = 1 << 20
RETH = 16

Probe = Callable[[Testbed], Sample]

WAIT_MS = 20
FEW_QPS, MANY_QPS = 2400, 24_000
# What goes on while the bystander's longest wait is measured.
WAITS: dict[str, tuple[str, Probe]] = {
    "quiet": ("nothing else", waits.quiet),
    "register": ("1 GiB registered", partial(waits.during, scenario=scenarios.large_registration)),
    "fork": ("1 GiB process forks", partial(waits.during, scenario=scenarios.large_fork)),
    "exit": ("6,000 QPs exit", partial(waits.during, scenario=scenarios.exit_with_many_qps)),
    "log": ("the log is full", waits.full_log),
    "fuse": ("100 ms page faults", waits.slow_file),
    "cm": ("8,000 connections killed", waits.cm_kill),
    "stats": ("4,000 QPs polled", partial(waits.lasting, scenario=scenarios.polled_statistics)),
    "addresses": ("addresses change",
                  partial(waits.lasting, scenario=scenarios.changing_addresses)),
}


def probes() -> Iterator[tuple[str, Probe]]:
    """A round. The machine's speed drifts, so a probe runs close to those it is compared with."""
    for mtu in (4096, 1024):
        for operation in OPERATIONS:
            yield f"{operation}-{mtu}", partial(transfers.stream, operation=operation, mtu=mtu)
            yield (f"udp-{operation}-{mtu}",
                   partial(transfers.udp_stream, operation=operation, mtu=mtu))
            yield (f"daemon-icrc-{operation}-{mtu}",
                   partial(transfers.stream_checked_in_daemon, operation=operation, mtu=mtu))
        yield f"raw-{mtu}", partial(yardsticks.raw_xdp, payload=mtu)
        if mtu == 4096:
            yield "tcp", yardsticks.tcp_stream
    yield "raw-64", partial(yardsticks.raw_xdp, payload=64, headers=RETH)
    yield "write-64", partial(transfers.stream, size=64)
    yield "udp-write-64", partial(transfers.udp_stream, size=64)
    yield "write-64-traced", partial(transfers.traced, size=64)
    yield "history", footprint.history
    for operation in ("send", "write", "read", "atomic"):
        yield f"{operation}-lat", partial(transfers.ping_pong, operation=operation, size=64)
    yield "tcp-lat", partial(yardsticks.tcp_ping_pong, size=64)
    for name, probe in [("udp", transfers.udp_ping_pong), ("private", transfers.private_ping_pong),
                        ("one-cpu", partial(transfers.private_ping_pong, one_cpu=True)),
                        ("events", partial(transfers.ping_pong, options="-e")),
                        ("crowded", transfers.crowded_ping_pong)]:
        yield f"{name}-lat", partial(probe, operation="send", size=64)
    yield "calls", calls.per_round_trip
    yield "allreduce", allreduce.over_xroce
    yield "tcp-allreduce", yardsticks.tcp_allreduce
    yield "tcp-local", partial(yardsticks.tcp_loopback, size=MIB)
    yield "local", partial(transfers.within_host, size=MIB)
    yield "private", partial(transfers.private_stream, size=MIB)
    yield "many-qps", partial(transfers.stream, qps=1000)
    yield "traced", transfers.traced
    yield "one-qp", transfers.stream
    yield "among-idle", partial(footprint.among_idle, count=10_000)
    yield "idle", footprint.idle
    yield "icrc", footprint.icrc
    for operation in ("write", "read"):
        for loss in LOSSES:
            yield (f"{operation}-{loss}%",
                   partial(transfers.lossy, operation=operation, percent=loss))
    yield "incast", transfers.incast
    yield "incast-qps", partial(transfers.incast, qps=64)
    yield "incast-ecn", partial(transfers.incast, marks=True)
    for loss in LOSSES:
        yield f"tcp-{loss}%", partial(yardsticks.tcp_lossy, percent=loss)
    for name, (_, probe) in WAITS.items():
        yield f"wait-{name}", probe
    for count in (FEW_QPS, MANY_QPS):
        yield f"cost-{count}", partial(waits.qp_cost, count=count)


def at_least(bound: float) -> Target:
    return Target(bound, at_least=True)


def at_most(bound: float) -> Target:
    return Target(bound, at_least=False)


def versus(measure: str, title: str, probe: str, yardstick_name: str, yardstick: str,
           target: Target | None = None, key: str = "Gb/s", unit: str = "") -> Row:
    """The same figure from two probes."""
    return Row(measure, title, unit or key, Figure(probe, key), yardstick_name,
               Figure(yardstick, key), target)


def throughput_rows() -> Iterator[Row]:
    """A base may have only the default link, so every row is compared with that."""
    for prefix, link, target in [("", "XDP", None), ("daemon-icrc-", "XDP, ICRC in daemon", 0.5),
                                 ("udp-", "UDP", 0.9)]:
        for mtu in (4096, 1024):
            for operation in OPERATIONS:
                name = f"{operation}-{mtu}"
                row = versus(prefix + name, f"{link}: 64 KiB {operation.upper()}, path MTU {mtu}",
                             prefix + name, "TCP", "tcp", at_least(target) if target else None)
                yield dataclasses.replace(row, base_probe=name)
                if not prefix and operation == "write":
                    yield versus(name, row.title, name, "raw AF_XDP", f"raw-{mtu}", at_least(0.8))
    for prefix, link in [("", "XDP"), ("udp-", "UDP")]:
        row = versus(f"{prefix}rate", f"{link}: 64 B WRITE rate", f"{prefix}write-64", "raw AF_XDP",
                     "raw-64", at_least(0.7), "Mpps")
        yield dataclasses.replace(row, base_probe="write-64")
    yield versus("local", "1 MiB WRITE within one host", "local", "loopback TCP", "tcp-local",
                 at_least(0.5))
    yield versus("private", "1 MiB WRITE, private daemon", "private", "loopback TCP", "tcp-local",
                 at_least(1.6))


def latency_rows() -> Iterator[Row]:
    for name, title, of_tcp, target in [
            ("send", "XDP: ib_send_lat", "median", 0.7),
            ("write", "XDP: ib_write_lat", "median", 1),
            ("read", "XDP: ib_read_lat", "round trip", 0.7),
            ("atomic", "XDP: ib_atomic_lat", "round trip", 0.7),
            ("udp", "UDP: ib_send_lat", "median", 1.1),
            ("private", "Private: ib_send_lat", "median", 0.5),
            ("one-cpu", "Private, one CPU: ib_send_lat", "median", 1)]:
        probe, base = f"{name}-lat", "send-lat" if name == "udp" else ""
        yardstick = "blocking TCP" if of_tcp == "median" else "TCP's round trip"
        yield Row(probe, f"{title}, median", "µs", Figure(probe, "median"), yardstick,
                  Figure("tcp-lat", of_tcp), at_most(target), base)
        yield Row(probe, f"{title}, 99th percentile", "µs", Figure(probe, "p99"), "its median",
                  Figure(probe, "median"), at_most(2), base)
    yield Row("events-lat", "XDP: ib_send_lat -e, median", "µs", Figure("events-lat", "median"))
    yield Row("crowded-lat", "XDP: ib_send_lat beside two busy processes, mean", "µs",
              Figure("crowded-lat", "mean"))
    for key, title in ("calls", "system calls"), ("switches", "context switches"):
        yield Row("calls", f"XDP: {title} in a round trip", "", Figure("calls", key))
    yield versus("allreduce", "8-byte MPI allreduce, four ranks", "allreduce", "UCX over TCP",
                 "tcp-allreduce", at_least(1), "/s")


def cost_rows() -> Iterator[Row]:
    yield versus("qps-active", "1,000 active QPs", "many-qps", "one QP", "one-qp", at_least(0.8))
    yield versus("qps-among", "One QP among 10,000 idle", "among-idle", "one QP", "one-qp",
                 at_least(0.95))
    yield Row("memory", "Daemon's private memory per QP", "KiB", Figure("among-idle", "private"),
              target=at_most(4))
    yield Row("memory", "Shared rings per QP, depth 1", "KiB", Figure("among-idle", "shared"))
    yield Row("idle", "Idle daemon, share of a core", "%", Figure("idle", "%"), target=at_most(1))
    yield Row("idle", "Idle daemon, resident", "MiB", Figure("idle", "MiB"), target=at_most(64))
    yield Row("icrc", "ICRC in BPF, 4 KiB frame", "Gb/s", Figure("icrc", "xroce"), "slicing-by-8",
              Figure("icrc", "slicing"), at_least(2.5))
    yield versus("trace", "64 KiB WRITE under xroce trace", "traced", "untraced", "one-qp",
                 at_least(0.97))
    yield versus("trace", "64 B WRITE under xroce trace", "write-64-traced", "untraced", "write-64",
                 key="Mpps")
    yield versus("trace-history", "Always-on history, 64 B WRITE", "history", "the whole WRITE",
                 "write-64", at_most(0.03), "ns")


def network_rows() -> Iterator[Row]:
    for name, title in [("write", "64 KiB WRITE"), ("read", "64 KiB READ"), ("tcp", "TCP")]:
        for loss, share in LOSSES.items():
            if share:
                yield versus("loss", f"{title}, {loss}% loss", f"{name}-{loss}%", "no loss",
                             f"{name}-0%", None if name == "tcp" else at_least(share))
    for name, title in [("incast", "Four senders"), ("incast-qps", "Four senders of 64 QPs")]:
        yield Row(name, f"{title}, together", "Mb/s", Figure(name, "Mb/s"), "bottleneck",
                  Figure(name, "limit"), at_least(0.8))
        yield Row(name, f"{title}, Jain's index", "", Figure(name, "jain"), target=at_least(0.9))
        yield Row(name, f"{title}, QPs in error", "", Figure(name, "errors"), target=at_most(0))
    yield Row("incast-ecn", "Four senders, held by ECN alone", "Mb/s", Figure("incast-ecn", "Mb/s"),
              "marked above", Figure("incast-ecn", "limit"))


def isolation_rows() -> Iterator[Row]:
    for name, (title, _) in WAITS.items():
        yield Row(f"wait-{name}", f"Longest wait: {title}", "ms", Figure(f"wait-{name}", "ms"),
                  target=None if name == "quiet" else at_most(WAIT_MS))
    yield Row("wait-cm", "8,000 peers hear of a kill", "s", Figure("wait-cm", "s"),
              target=at_most(3))
    for call in ("create", "destroy"):
        yield versus(f"cost-{call}", f"{call.capitalize()} a QP and CQ at {MANY_QPS:,}",
                     f"cost-{MANY_QPS}", f"at {FEW_QPS:,}", f"cost-{FEW_QPS}", at_most(1.5), call,
                     "µs")


PROBES = dict(probes())
# These are the same for every build.
WITHOUT_XROCE = {name for name in PROBES if name.startswith(("raw-", "tcp"))}
ROWS = [*throughput_rows(), *latency_rows(), *cost_rows(), *network_rows(), *isolation_rows()]
