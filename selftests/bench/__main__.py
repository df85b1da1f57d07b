# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Measure xroce beside raw AF_XDP and kernel TCP, in interleaved rounds. Needs root."""
import argparse
import os
import shutil
import signal
import sys
from pathlib import Path

from harness import BUILD, Failure
from harness.commits import Commit

from . import chart, report
from .catalogue import ROWS
from .footprint import OWN_PROGRAMS
from .results import Row
from .rounds import measure
from .testbed import Settings, Testbed

PROGRAMS = ["ib_write_bw", "iperf3", "sockperf", "ethtool", "nft", "tc"]


def chosen_rows(names: str) -> list[Row]:
    """A name is a measure, or one word of several: `read` or `1024`."""
    def matches(name: str, row: Row) -> bool:
        return name in (row.measure, *row.measure.split("-"))

    for name in names.split(","):
        if not any(matches(name, row) for row in ROWS):
            raise argparse.ArgumentTypeError(f"no measure is called '{name}'; --help lists them")
    return [row for row in ROWS if any(matches(name, row) for name in names.split(","))]


def parse_arguments() -> argparse.Namespace:
    measures = ", ".join(dict.fromkeys(row.measure for row in ROWS))
    parser = argparse.ArgumentParser(prog="bench", description=__doc__,
                                     epilog=f"Measures: {measures}.")
    parser.add_argument("--only", type=chosen_rows, default=ROWS, metavar="MEASURE,...",
                        help="whole names, or a word that several share, such as 4096")
    parser.add_argument("--base", metavar="COMMIT",
                        help="build this commit too, and measure it in the same rounds")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=1.0, help="of each sample; default: 1")
    parser.add_argument("--mode", choices=["native", "generic"],
                        help="XDP mode of xroce and raw AF_XDP alike; default: the daemon's")
    parser.add_argument("--threaded", action="store_true", help="threaded NAPI, for both")
    parser.add_argument("--xroced", default="", metavar="OPTIONS",
                        help="more options for the daemon, as in --xroced='--workers 2'")
    parser.add_argument("--output", type=Path, default=BUILD / "bench", metavar="DIR",
                        help="for bench.md, bench.json and bench.svg; default: build/bench")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not arguments.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    if arguments.threaded and arguments.mode == "generic":
        parser.error("veth has no NAPI to thread in generic mode")
    return arguments


def build_base(name: str, rows: list[Row]) -> Commit:
    base = Commit(name)
    print(f"Building {name} in {base.source}", file=sys.stderr)
    base.make_product()
    for probe in OWN_PROGRAMS.keys() & {row.figure.probe for row in rows}:
        try:
            base.make(OWN_PROGRAMS[probe])
        except Failure as failure:
            print(f"The base will fail the probe {probe}:\n{failure}", file=sys.stderr)
    return base


def main() -> int:
    arguments = parse_arguments()
    if os.geteuid() != 0:
        sys.exit("bench: making namespaces needs root: run 'sudo make bench'")
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        sys.exit(f"bench: cannot find {', '.join(missing)}: run 'sudo make deps'")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    settings = Settings(arguments.rounds, arguments.seconds, arguments.mode, arguments.threaded,
                        arguments.xroced)
    base = build_base(arguments.base, arguments.only) if arguments.base else None
    with Testbed(settings) as bed:
        conditions = report.conditions(settings, bed.mode, base and base.hash)
        results, base_results = measure(bed, arguments.only, base and base.build)
    outcomes = [results.judge(row) for row in arguments.only]
    comparisons = [results.compare(row, base_results) for row in arguments.only] if base else []
    files = {"bench.md": report.markdown(conditions, outcomes, comparisons),
             "bench.json": report.json_text(conditions, outcomes, results, base_results),
             "bench.svg": chart.svg(outcomes)}
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (arguments.output / name).write_text(text)
    print(files["bench.md"], end="")
    return 1 if results.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
