# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The benchmark's arithmetic and reports. Nothing is timed here."""
import json
from xml.etree import ElementTree

from bench import chart, report
from bench.catalogue import PROBES, ROWS, at_least, at_most, versus
from bench.results import Figure, Results, Row

SPEED = versus("speed", "A & B", "ours", "raw", "theirs", at_least(0.8))


def results_of(**series):
    return Results({probe: [{"Gb/s": value} for value in values]
                    for probe, values in series.items()})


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
    run = {"cpus": 2, "cpu": "CPU", "kernel": "6.6", "mode": "native", "threaded": False,
           "xroced": "", "rounds": 1}
    last = report.markdown(run, outcomes).splitlines()[-1]
    assert [cell.strip() for cell in last.strip("|").split("|")] == [
        "A & B", "5 Gb/s", "raw: 10", "0.50×", "0.50–0.50", "≥ 0.8×", "**missed**"]
    assert json.loads(report.json_text(run, outcomes, results))["rows"][0]["score"] == 0.5
    assert "0.50× (≥ 0.8×)" in ElementTree.fromstring(chart.svg(outcomes)).itertext()
