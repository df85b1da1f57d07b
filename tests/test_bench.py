# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The benchmark's arithmetic and reports. Nothing is timed here."""
import json
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from bench import chart, report, rounds, yardsticks
from bench.catalogue import PROBES, ROWS, WITHOUT_XROCE, at_least, at_most, versus
from bench.results import Comparison, Figure, Results, Row

SPEED = versus("speed", "A & B", "ours", "raw", "theirs", at_least(0.8))
RUN = {"cpus": 2, "cpu": "CPU", "kernel": "6.6", "mode": "native", "threaded": False, "xroced": "",
       "rounds": 1, "base": "0123abc"}


def results_of(**series):
    return Results({probe: [{"Gb/s": value} for value in values]
                    for probe, values in series.items()})


def last_cells(table):
    return [cell.strip() for cell in table.splitlines()[-1].strip("|").split("|")]


def test_every_row_has_its_probes_and_every_probe_a_row():
    assert {figure.probe for row in ROWS for figure in row.figures} == set(PROBES)


def test_medians_decide_and_rounds_give_the_range():
    outcome = results_of(ours=[1, 8, 30], theirs=[10, 10, 20]).judge(SPEED)
    assert (outcome.value, outcome.yardstick, outcome.score) == (8, 10, 0.8)
    assert (outcome.verdict, outcome.spread) == ("met", (0.1, 1.5))
    assert results_of(ours=[1, 7.9, 30], theirs=[10, 10, 20]).judge(SPEED).verdict == "missed"


def test_one_error_in_one_round_is_a_miss():
    row = Row("errors", "Errors", "", Figure("ours", "Gb/s"), target=at_most(0))
    assert results_of(ours=[0, 0, 0]).judge(row).verdict == "met"
    assert results_of(ours=[0, 1, 0]).judge(row).verdict == "missed"


def test_a_failed_round_or_a_dead_yardstick_fails_the_row():
    results = results_of(ours=[9, 9], theirs=[10, 10, 10])
    results.fail("ours", "it hung")
    assert results.judge(SPEED).verdict == "failed"
    assert results_of(ours=[9], theirs=[0]).judge(SPEED).verdict == "failed"


def test_the_three_reports_agree():
    results = results_of(ours=[5], theirs=[10])
    outcomes = [results.judge(SPEED)]
    assert last_cells(report.markdown(RUN, outcomes)) == [
        "A & B", "5 Gb/s", "raw: 10", "0.50×", "0.50–0.50", "≥ 0.8×", "**missed**"]
    assert json.loads(report.json_text(RUN, outcomes, results))["rows"][0]["score"] == 0.5
    assert "0.50× (≥ 0.8×)" in ElementTree.fromstring(chart.svg(outcomes)).itertext()


def test_the_ratio_to_the_base_is_of_medians_and_its_range_of_rounds():
    results, base = results_of(ours=[2, 9, 30], theirs=[10, 10, 10]), results_of(ours=[4, 6, 10])
    outcomes, comparison = [results.judge(SPEED)], results.compare(SPEED, base)
    assert comparison == Comparison(False, 6, 1.5, (0.5, 3))
    table = report.markdown(RUN, outcomes, [comparison])
    assert "base: 0123abc" in table
    assert last_cells(table)[-4:] == ["met", "6 Gb/s", "1.50×", "0.50–3.00"]
    assert json.loads(report.json_text(RUN, outcomes, results, base))["rows"][0]["base"] == {
        "failed": False, "value": 6, "ratio": 1.5, "spread": [0.5, 3]}


def test_there_is_no_ratio_without_two_figures():
    results = results_of(ours=[1])
    assert results.compare(SPEED, Results()) == Comparison()
    assert results.compare(SPEED, results_of(ours=[0])) == Comparison(value=0)
    results.fail("ours", "it hung")
    assert results.compare(SPEED, results_of(ours=[2, 2])) == Comparison(value=2)


def test_the_probes_without_xroce_are_the_yardsticks():
    assert WITHOUT_XROCE == {name for name, probe in PROBES.items()
                             if getattr(probe, "func", probe).__module__ == yardsticks.__name__}


def test_the_builds_take_turns_and_yardsticks_run_once():
    rows = [row for row in ROWS if row.measure == "write-4096"]
    ours, theirs, once = ("write-4096", False), ("write-4096", True), [("raw-4096", False),
                                                                       ("tcp", False)]
    assert list(rounds.schedule(rows, 1, with_base=True)) == [ours, theirs, *once]
    assert list(rounds.schedule(rows, 2, with_base=True)) == [theirs, ours, *once]
    assert list(rounds.schedule(rows, 2, with_base=False)) == [ours, *once]


def test_a_link_that_a_base_may_lack_is_compared_with_its_default():
    rows = [row for row in ROWS if row.measure == "udp-write-4096"]
    assert list(rounds.schedule(rows, 1, with_base=True)) == [
        ("write-4096", True), ("udp-write-4096", False), ("tcp", False)]
    results, base = results_of(**{"udp-write-4096": [12]}), results_of(**{"write-4096": [4]})
    assert results.compare(rows[0], base).ratio == 3


def test_a_failing_base_spoils_only_its_own_cells(monkeypatch):
    def probe(bed):
        if bed.use_build.call_args == mock.call(Path("base")):
            raise KeyError("a counter that the base lacks")
        return {"Gb/s": 9}

    monkeypatch.setattr(rounds, "PROBES", {"ours": probe, "theirs": probe})
    bed = mock.Mock(**{"settings.rounds": 2, "reset.return_value": []})
    results, base = rounds.measure(bed, [SPEED], Path("base"))
    assert results == results_of(ours=[9, 9], theirs=[9, 9])
    table = report.markdown(RUN, [results.judge(SPEED)], [results.compare(SPEED, base)])
    assert last_cells(table)[-4:] == ["met", "failed", "", ""]
