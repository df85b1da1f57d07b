# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The results as a Markdown table and as JSON."""
import dataclasses
import json
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from .results import Comparison, Outcome, Results, Row
from .testbed import Settings

HEADINGS = ["Measure", "Median", "Yardstick", "Ratio", "Range of rounds", "Target", "Result"]
BASE_HEADINGS = ["Base", "Ratio to base", "Range to base"]


def conditions(settings: Settings, mode: str, base: str | None = None) -> dict:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return {**dataclasses.asdict(settings), "mode": mode, "base": base,
            "kernel": platform.release(),
            "cpu": model[1] if model else platform.machine(), "cpus": len(os.sched_getaffinity(0))}


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def ratio_text(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.3f}"


def target_text(row: Row) -> str:
    if not row.target:
        return ""
    unit = "×" if row.yardstick else f" {row.unit}"
    return f"{'≥' if row.target.at_least else '≤'} {row.target.bound:g}{unit}".strip()


def cells(outcome: Outcome) -> list[str]:
    row = outcome.row
    if outcome.verdict == "failed":
        return [row.title, "", row.yardstick_name, "", "", target_text(row), "**failed**"]
    comparison = ["", ""]
    if row.yardstick:
        comparison = [f"{row.yardstick_name}: {number(outcome.yardstick)}",
                      f"{ratio_text(outcome.score)}×"]
    return [row.title, f"{number(outcome.value)} {row.unit}".strip(), *comparison,
            "–".join(map(ratio_text if row.yardstick else number, outcome.spread)),
            target_text(row), "**missed**" if outcome.verdict == "missed" else outcome.verdict]


def base_cells(row: Row, comparison: Comparison) -> list[str]:
    if comparison.value is None:
        return ["failed" if comparison.failed else "", "", ""]
    value = f"{number(comparison.value)} {row.unit}".strip()
    if comparison.ratio is None:
        return [value, "", ""]
    return [value, f"{ratio_text(comparison.ratio)}×", "–".join(map(ratio_text, comparison.spread))]


def markdown(run: dict, outcomes: list[Outcome], comparisons: Sequence[Comparison] = ()) -> str:
    """With a base, there is a comparison for each outcome."""
    table = [HEADINGS + BASE_HEADINGS if comparisons else HEADINGS, *map(cells, outcomes)]
    for line, outcome, comparison in zip(table[1:], outcomes, comparisons):
        line += base_cells(outcome.row, comparison)
    widths = [max(map(len, column)) for column in zip(*table)]
    table.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in table]
    napi = ", threaded NAPI" if run["threaded"] else ""
    options = f"`xroced {run['xroced']}`" if run["xroced"] else "default settings"
    base = f"; base: {run['base'][:12]}" if comparisons else ""
    return "\n".join([f"{run['cpus']} × {run['cpu']}, Linux {run['kernel']}; veth, {run['mode']} "
                      f"XDP{napi}, {options}; rounds: {run['rounds']}{base}.", "", *lines, ""])


def json_text(run: dict, outcomes: list[Outcome], results: Results,
              base: Results | None = None) -> str:
    def entry(outcome: Outcome) -> dict:
        row = outcome.row
        return {"measure": row.measure, "title": row.title, "unit": row.unit,
                "value": outcome.value, "yardstick_name": row.yardstick_name,
                "yardstick": outcome.yardstick, "score": outcome.score, "spread": outcome.spread,
                "target": row.target and row.target._asdict(), "verdict": outcome.verdict,
                "base": base and dataclasses.asdict(results.compare(row, base))}

    return json.dumps({"conditions": run, "rows": [entry(outcome) for outcome in outcomes],
                       **dataclasses.asdict(results), "base": base and dataclasses.asdict(base)},
                      indent=1) + "\n"
