# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Samples, and the judging of their medians against targets."""
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

# What one probe saw in one round.
Sample = dict[str, float]


class Figure(NamedTuple):
    probe: str
    key: str


class Target(NamedTuple):
    bound: float
    at_least: bool

    def met_by(self, value: float) -> bool:
        return value >= self.bound if self.at_least else value <= self.bound


@dataclass(frozen=True)
class Row:
    """The target is for the ratio to the yardstick or, if there is none, for the figure."""
    measure: str
    title: str
    unit: str
    figure: Figure
    yardstick_name: str = ""
    yardstick: Figure | None = None
    target: Target | None = None
    # The probe to compare with in a base build, if that may lack what this row's probe uses.
    base_probe: str = ""

    @property
    def base_figure(self) -> Figure:
        return Figure(self.base_probe or self.figure.probe, self.figure.key)

    @property
    def figures(self) -> list[Figure]:
        return [self.figure, self.yardstick] if self.yardstick else [self.figure]

    def summary(self, values: list[float]) -> float:
        """The median, except where none is allowed: there one in any round is too many."""
        if self.target == Target(0, at_least=False):
            return max(values)
        return statistics.median(values)


@dataclass(frozen=True)
class Outcome:
    row: Row
    verdict: str
    value: float | None = None
    yardstick: float | None = None
    # What the target is for, and the least and the most that it was in any one round.
    score: float | None = None
    spread: tuple[float, float] | None = None


@dataclass(frozen=True)
class Comparison:
    """A row's figure in the base build, and the current build's divided by it."""
    failed: bool = False
    value: float | None = None
    ratio: float | None = None
    spread: tuple[float, float] | None = None


def ratio(value: float, yardstick: float = 1) -> float:
    return value / yardstick


@dataclass
class Results:
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    failures: dict[str, list[str]] = field(default_factory=dict)

    def add(self, probe: str, sample: Sample) -> None:
        self.samples.setdefault(probe, []).append(sample)

    def fail(self, probe: str, why: str) -> None:
        self.failures.setdefault(probe, []).append(why)

    def series(self, figure: Figure) -> list[float]:
        return [sample[figure.key] for sample in self.samples[figure.probe]]

    def judge(self, row: Row) -> Outcome:
        """One failed round fails the row: the median of the survivors would flatter it."""
        if any(figure.probe in self.failures for figure in row.figures):
            return Outcome(row, "failed")
        series = [self.series(figure) for figure in row.figures]
        if row.yardstick and not all(series[1]):
            return Outcome(row, "failed")
        summaries = [row.summary(values) for values in series]
        score = ratio(*summaries)
        rounds = [ratio(*values) for values in zip(*series)]
        verdict = "" if not row.target else "met" if row.target.met_by(score) else "missed"
        return Outcome(row, verdict, summaries[0], summaries[1] if row.yardstick else None, score,
                       (min(rounds), max(rounds)))

    def compare(self, row: Row, base: "Results") -> Comparison:
        """Empty for a figure that the base was not measured for."""
        if row.base_figure.probe in base.failures:
            return Comparison(failed=True)
        if row.base_figure.probe not in base.samples:
            return Comparison()
        theirs = base.series(row.base_figure)
        value = row.summary(theirs)
        if row.figure.probe in self.failures or not all(theirs):
            return Comparison(value=value)
        ours = self.series(row.figure)
        rounds = list(map(ratio, ours, theirs))
        return Comparison(False, value, ratio(row.summary(ours), value), (min(rounds), max(rounds)))
