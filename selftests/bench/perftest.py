# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Running stock perftest, and reading its table."""
import re
from collections.abc import Callable

from harness import Failure, Host, Process
from harness.programs import stock_pair

from .results import Sample
from .testbed import Testbed

COMMON = "-x 1 -F"
BANDWIDTH = f"{COMMON} --report_gbits --noPeak"
# The fewest that perftest accepts.
MIN_ITERATIONS = 5
PILOT_BYTES = 32 << 20
PILOT_ITERATIONS = 5000


def columns(client: Process) -> list[float]:
    row = re.search(r"^ *\d+\s+\d+(\s+\d+\.\d+){3,}", client.output, re.M)
    if not row:
        raise Failure(f"perftest printed no result\n{client}")
    return [float(word) for word in row[0].split()]


def read_bandwidth(client: Process) -> Sample:
    size, _, _, _, million_messages = columns(client)
    if not million_messages:
        raise Failure(f"perftest printed a rate of zero\n{client}")
    # Of the two columns that say the same, this one has more digits.
    return {"Gb/s": million_messages * size * 8 / 1e3, "Mpps": million_messages,
            "ns": 1e3 / million_messages}


def read_bytes(client: Process) -> float:
    """On a crowded machine perftest can fail to calibrate its clock, and print rates of zero."""
    size, iterations, *_ = columns(client)
    return size * iterations


def read_latency(client: Process) -> Sample:
    _, _, _, _, median, mean, _, p99, _ = columns(client)
    return {"median": median, "p99": p99, "mean": mean}


def paced(bed: Testbed, key: tuple, pilot: int, run: Callable[[int], tuple[Sample, float]]) \
        -> Sample:
    """Run enough iterations to fill a sample's time; run() also says how many fit in a second.

    perftest's own timed mode would add seconds of margin. A first, short run is thrown away.
    """
    key = (bed.build, *key)
    if key not in bed.paces:
        _, bed.paces[key] = run(max(MIN_ITERATIONS, pilot))
    sample, bed.paces[key] = run(max(MIN_ITERATIONS, round(bed.paces[key] * bed.settings.seconds)))
    return sample


def bandwidth(bed: Testbed, hosts: tuple[Host, ...], operation: str = "write", size: int = 65536,
              mtu: int = 4096, qps: int = 1, variant: str = "") -> Sample:
    """The variant names whatever the caller has done that changes the pace."""
    command = f"ib_{operation}_bw {BANDWIDTH} -s {size} -m {mtu} -q {qps}"

    def run(iterations: int) -> tuple[Sample, float]:
        sample = read_bandwidth(stock_pair(*hosts, f"{command} -n {iterations}")[1])
        return sample, sample["Mpps"] * 1e6 / qps

    pilot = min(PILOT_BYTES // size, PILOT_ITERATIONS) // qps
    return paced(bed, (command, hosts, variant), pilot, run)


def latency(bed: Testbed, hosts: tuple[Host, ...], operation: str, size: int,
            options: str = "", variant: str = "") -> Sample:
    """In microseconds: half a round trip, or a whole one for a READ or an atomic."""
    command = f"ib_{operation}_lat {COMMON} {options}"
    command += "" if operation == "atomic" else f" -s {size}"

    def run(iterations: int) -> tuple[Sample, float]:
        sample = read_latency(stock_pair(*hosts, f"{command} -n {iterations}")[1])
        return sample, 1e6 / (2 * sample["mean"])

    return paced(bed, (command, hosts, variant), 500, run)
