# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Probes of what xroce costs: memory, idle time, idle QPs, and the work done for each packet."""
import contextlib
import json
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, Host, run

from . import transfers
from .results import Sample
from .testbed import Testbed

IDLE_QPS = BUILD / "selftests/bench/idle/idle-qps"
# These probes' programs have xroce's code in them, so each build has its own.
OWN_PROGRAMS = {"icrc": "selftests/bench/icrc/icrc-bench",
                "history": "selftests/bench/history/history-cost"}
# At most, in both daemons together: the post, the packet and its ACK at each end, the completion.
EVENTS_PER_WRITE = 6


def memory(pid: int, field: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"^{field}:\s+(\d+) kB", status, re.M)[1]) * 1024


def cpu_seconds(pids: list[int]) -> float:
    """From the scheduler's nanoseconds: a clock tick would be most of the target."""
    return sum(int(stat.read_text().split()[0]) for pid in pids
               for stat in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def fresh_daemons(bed: Testbed) -> tuple[Host, ...]:
    """Old ones would have freed memory to reuse."""
    return bed.with_xroce(*bed.bare(*bed.direct))


def idle(bed: Testbed) -> Sample:
    """Both of the daemon's processes; pages that they share count twice."""
    daemon = bed.running[fresh_daemons(bed)[0]]
    pids = [daemon.pid, daemon.server_pid]
    start, before = time.monotonic(), cpu_seconds(pids)
    time.sleep(2 * bed.settings.seconds)
    return {"%": 100 * (cpu_seconds(pids) - before) / (time.monotonic() - start),
            "MiB": sum(memory(pid, "VmRSS") for pid in pids) / 2**20}


@contextlib.contextmanager
def idle_qps(hosts: tuple[Host, ...], count: int) -> Iterator[None]:
    """Hold so many connections between two hosts."""
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(host.start(
            [IDLE_QPS, count, f"::ffff:{peer.ip}"], xroce=True,
            stdin=subprocess.PIPE)) for host, peer in zip(hosts, hosts[::-1])]
        for holder, peer in zip(holders, holders[::-1]):
            peer.expect("^created$", timeout=60)
            pipe = stack.enter_context(holder.popen.stdin)
            pipe.write("".join(re.findall(r"^\d+\n", peer.output, re.M)).encode())
            pipe.flush()
        for holder in holders:
            holder.expect("^connected$", timeout=60)
        yield


def among_idle(bed: Testbed, count: int) -> Sample:
    """What each idle QP adds to the daemon's memory, and the speed of one more QP among them."""
    hosts = fresh_daemons(bed)
    pid = bed.running[hosts[0]].server_pid
    fields = {"private": "RssAnon", "shared": "RssShmem"}
    before = {name: memory(pid, field) for name, field in fields.items()}
    with idle_qps(hosts, count):
        growth = {name: (memory(pid, field) - before[name]) / count / 1024
                  for name, field in fields.items()}
        sample = transfers.stream(bed)
    # The next probe must not share the machine with the clearing up.
    bed.bare()
    return {**sample, **growth}


def icrc(bed: Testbed) -> Sample:
    frames = json.loads(run([bed.build / OWN_PROGRAMS["icrc"]]).output)
    frame, = [frame for frame in frames if frame["payload"] == 4096]
    return {"xroce": 4096 * 8 / frame["xroce_ns"], "slicing": 4096 * 8 / frame["slicing_by_8_ns"],
            "program ns": frame["whole_program_ns"]}


def history(bed: Testbed) -> Sample:
    """The history cannot be turned off, so it is timed alone, with a warm cache."""
    return {"ns": EVENTS_PER_WRITE * float(run([bed.build / OWN_PROGRAMS["history"]]).output)}
