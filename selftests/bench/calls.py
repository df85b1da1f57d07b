# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What a round trip asks of the kernel. Counting slows each call, so nothing is timed here."""
import re
import subprocess

from harness import Failure, Host, Process
from harness.programs import stock_pair

from . import perftest
from .results import Sample
from .testbed import Testbed

EVENTS = {"calls": "raw_syscalls:sys_enter", "switches": "context-switches"}
FEW, MANY = 1000, 11_000


def count_events(hosts: tuple[Host, ...], iterations: int) -> Sample:
    """On the whole machine."""
    command = ["perf", "stat", "-a", "-x,", "-e", ",".join(EVENTS.values()),
               "sh", "-c", "echo counting; cat"]
    with Process(command, stdin=subprocess.PIPE) as perf:
        with perf.popen.stdin:
            perf.expect("counting")
            stock_pair(*hosts, f"ib_send_lat {perftest.COMMON} -s 64 -n {iterations}")
        perf.wait()
    counts = {key: re.search(rf"^(\d+),,{event},", perf.output, re.M)
              for key, event in EVENTS.items()}
    if not all(counts.values()):
        raise Failure(f"perf could not count\n{perf}")
    return {key: int(count[1]) for key, count in counts.items()}


def per_round_trip(bed: Testbed) -> Sample:
    """The difference of two runs leaves out starting and ending."""
    hosts = bed.with_xroce(*bed.direct)
    few, many = count_events(hosts, FEW), count_events(hosts, MANY)
    return {key: (many[key] - few[key]) / (MANY - FEW) for key in EVENTS}
