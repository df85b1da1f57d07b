# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Taking the samples, in rounds that interleave the probes and the builds."""
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, Failure

from .catalogue import PROBES, WITHOUT_XROCE
from .results import Results, Row
from .testbed import Testbed


def schedule(rows: list[Row], number: int, with_base: bool) -> Iterator[tuple[str, bool]]:
    """One round's probes, each with whether it is the base's. The builds take turns to go first."""
    needed = {figure.probe for row in rows for figure in row.figures}
    compared = {row.base_figure.probe for row in rows} - WITHOUT_XROCE if with_base else set()
    turns = (False, True) if number % 2 else (True, False)
    for name in PROBES:
        for of_base in turns:
            if name in (compared if of_base else needed):
                yield name, of_base


def take_sample(bed: Testbed, name: str, results: Results, build: Path | None) -> str:
    """Record a sample or a failure, and describe it. A given build has daemons for this alone."""
    # The probes were written for this build, and a base may break them in any way.
    expected = Failure if build in (None, BUILD) else Exception
    try:
        if build:
            bed.use_build(build)
        sample = PROBES[name](bed)
        bed.check()
        if build:
            # A daemon that fails on its way out must not count against the other build.
            bed.with_xroce()
    except expected as failure:
        why = "\n".join(["failed:", str(failure), *bed.reset()])
        results.fail(name, why)
        return why
    results.add(name, sample)
    return ", ".join(f"{value:.4g} {key}" for key, value in sample.items())


def measure(bed: Testbed, rows: list[Row], base: Path | None) -> tuple[Results, Results | None]:
    """The results of this build and of the base. A probe that fails spoils its own cells only."""
    ours, theirs = Results(), base and Results()
    for number in range(1, bed.settings.rounds + 1):
        for name, of_base in schedule(rows, number, bool(base)):
            start = time.monotonic()
            results, build = (theirs, base) if of_base else (ours, BUILD if base else None)
            outcome = take_sample(bed, name, results, build)
            print(f"[{number}/{bed.settings.rounds}] {name}{' of the base' if of_base else ''} "
                  f"({time.monotonic() - start:.1f} s): {outcome}", file=sys.stderr)
    return ours, theirs
