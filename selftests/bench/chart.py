# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A bar for each ratio that has a target, as SVG."""
from collections.abc import Iterator
from html import escape

from .report import ratio_text, target_text
from .results import Outcome

WIDTH, LEFT, BAR_SPACE, TOP, STEP = 900, 370, 400, 44, 22
COLOURS = {"met": "#2f7fb8", "missed": "#d9822b"}
INK = "#222"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, width: int = 1) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{INK}" stroke-width="{width}"/>'


def bar(outcome: Outcome, y: int, most: float) -> Iterator[str]:
    def x(ratio: float) -> float:
        return LEFT + BAR_SPACE * min(ratio / most, 1)

    row = outcome.row
    yield text(LEFT - 8, y + 4, f"{row.title} / {row.yardstick_name}", "end")
    yield (f'<rect x="{LEFT}" y="{y - 7}" width="{x(outcome.score) - LEFT:.1f}" height="14" '
           f'fill="{COLOURS[outcome.verdict]}"/>')
    yield line(x(outcome.spread[0]), y, x(outcome.spread[1]), y)
    yield line(x(row.target.bound), y - 10, x(row.target.bound), y + 10, width=2)
    yield text(LEFT + BAR_SPACE + 8, y + 4, f"{ratio_text(outcome.score)}× ({target_text(row)})")


def svg(outcomes: list[Outcome]) -> str:
    """Ratios that should be high come first, then those that should be low, on their own scale."""
    shown = [each for each in outcomes if each.row.yardstick and each.verdict in COLOURS]
    parts = [text(WIDTH / 2, 20, "Ratios of medians. Blue: met. Orange: missed. "
                  "Upright line: target. Thin line: range of the rounds.", "middle")]
    y = TOP
    for at_least, heading in [(True, "Higher is better"), (False, "Lower is better")]:
        if group := [each for each in shown if each.row.target.at_least == at_least]:
            most = 1.1 * max(each.row.target.bound for each in group)
            most = min(2 * most, max(most, *(1.05 * each.score for each in group)))
            parts.append(f'<g font-weight="bold">{text(LEFT, y + 4, heading)}</g>')
            for outcome in group:
                y += STEP
                parts += bar(outcome, y, most)
            y += STEP + 8
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
                      f'font-family="sans-serif" font-size="12" fill="{INK}">',
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", ""])
