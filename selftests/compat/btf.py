# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The maps of a BPF object and the layout of their keys and values, read from its BTF."""
from collections.abc import Iterator
from pathlib import Path

from harness.maps import bpftool

ALIASES = {"TYPEDEF", "CONST", "VOLATILE", "VAR"}
# Padding may be put to use, and the enumerator that counts the others grows with them.
UNPROMISED = {"reserved", "XROCE_DROP_REASONS"}


class Types:
    def __init__(self, file: Path) -> None:
        self.by_id = {entry["id"]: entry for entry in bpftool(f"btf dump file '{file}'")["types"]}

    def target(self, reference: dict) -> dict:
        """The type that a member, a pointer or an array refers to, without typedefs."""
        found = self.by_id[reference["type_id"]]
        return self.target(found) if found["kind"] in ALIASES else found

    def layout(self, entry: dict, path: str, bit: int = 0) -> Iterator[str]:
        if entry["kind"] in ("STRUCT", "UNION"):
            for member in entry["members"]:
                if member["name"] not in UNPROMISED:
                    yield from self.layout(self.target(member), f"{path}.{member['name']}",
                                           bit + member["bits_offset"])
        elif entry["kind"] == "ARRAY":
            yield from self.layout(self.target(entry), f"{path}[{entry['nr_elems']}]", bit)
        else:
            yield f"{path}: {entry['size']} bytes at {bit // 8}"
            yield from (f"{path}: {value['name']} = {value['val']}"
                        for value in entry.get("values", []) if value["name"] not in UNPROMISED)


def facts(file: Path) -> Iterator[str]:
    types = Types(file)
    section, = [entry for entry in types.by_id.values() if entry["name"] == ".maps"]
    for variable in section["vars"]:
        name = types.by_id[variable["type_id"]]["name"]
        # Each member of a map's definition is a pointer: to a type, or to an array for a number.
        for member in types.target(variable)["members"]:
            pointee = types.target(types.target(member))
            if member["name"] == "type":
                yield f"{name}: map type {pointee['nr_elems']}"
            elif member["name"] in ("key", "value"):
                yield from types.layout(pointee, f"{name} {member['name']}")
