# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The transport in the simulator."""
import pytest

from building import output_of
from harness import BUILD

SIM = BUILD / "tests/sim/xroce-sim"
SEEDS = 2000


@pytest.mark.parametrize("scenario", output_of(SIM, "-l").split())
def test_scenario(scenario):
    output_of(SIM, scenario)


@pytest.mark.parametrize("first", range(0, 3 * SEEDS, SEEDS))
def test_random_runs(first):
    report = output_of(SIM, "-s", str(first), "-n", str(SEEDS))
    # Runs that no longer reach some mechanism would pass for the wrong reason.
    counters = dict(line.split() for line in report.splitlines()[2:])
    assert int(counters["completions"]) > 100 * SEEDS
    assert [name for name, total in counters.items() if total == "0"] == []


def test_a_seed_replays_alone_as_it_ran_among_others():
    def events(first, count):
        trace = output_of(SIM, "-t", "-s", str(first), "-n", str(count))
        return [line for line in trace.splitlines() if " us  QP " in line]

    alone = [event for seed in range(20) for event in events(seed, 1)]
    assert len(alone) > 1000 and alone == events(0, 20)
