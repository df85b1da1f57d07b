# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Fail if an include points up the layers, or if object files call each other in a circle.

usage: layers.py ROOT OBJECT...
"""
import graphlib
import re
import subprocess
import sys
from pathlib import Path

# What each layer may include besides itself, include/ and whatever those may include.
USES = {
    "base": [],
    "loader": ["base"],
    "wire": ["base"],
    "mem": ["base"],
    "transport": ["mem", "wire"],
    "cm": ["wire"],
    "link": ["loader", "wire"],
    "net": ["link"],
    "core": ["net", "transport"],
    "uverbs": ["core"],
    "ucma": ["cm", "core"],
    "observe": ["uverbs"],
    "daemon": ["observe", "ucma"],
    "cli": ["cm", "loader"],
    "preload": ["base"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def below(layer: str) -> set[str]:
    return {layer}.union(*map(below, USES[layer]))


def layer_of(root: Path, path: Path) -> str:
    top, second, *_ = path.relative_to(root).parts
    return second if top == "user" else top


def resolve(root: Path, source: Path, name: str) -> Path | None:
    """The file that the compiler would find, if it is one of ours."""
    for directory in source.parent, root / "include", root / "user", root:
        if (directory / name).is_file():
            return (directory / name).resolve()
    return None


def upward_includes(root: Path) -> list[str]:
    faults = []
    for source in sorted([*root.glob("user/**/*.[ch]"), *root.glob("loader/*.[ch]")]):
        layer, where = layer_of(root, source), source.relative_to(root)
        if layer not in USES:
            faults.append(f"{where}: tests/layers.py knows no layer '{layer}'")
            continue
        for number, line in enumerate(source.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            header = resolve(root, source, match[1]) if match else None
            if header and layer_of(root, header) not in below(layer) | {"include"}:
                faults.append(f"{where}:{number}: {layer} may not include "
                              f"{header.relative_to(root)}")
    return faults


def circles(objects: list[str]) -> list[str]:
    """The programs share a library, so their objects are checked together."""
    definer: dict[str, str] = {}
    needs: dict[str, list[str]] = {name: [] for name in objects}
    for line in subprocess.check_output(["nm", "-gAP", *objects], text=True).splitlines():
        name, symbol, kind, *_ = line.split()
        if kind == "U":
            needs[name.rstrip(":")].append(symbol)
        else:
            definer[symbol] = name.rstrip(":")
    calls = {name: {definer[symbol]: symbol for symbol in symbols if symbol in definer}
             for name, symbols in needs.items()}
    faults = []
    while True:
        try:
            graphlib.TopologicalSorter(calls).prepare()
            return faults
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            steps = [f"{caller} uses {calls[caller][callee]}"
                     for caller, callee in zip(circle, circle[1:])]
            faults.append("a circle of calls: " + "; ".join(steps))
            del calls[circle[0]][circle[1]]


def main() -> int:
    faults = upward_includes(Path(sys.argv[1]).resolve()) + circles(sys.argv[2:])
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
