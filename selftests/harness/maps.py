# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""One interface's BPF maps. bpftool's lookup by name ignores namespaces, so this goes by id."""
import json
import re

from .paths import ROOT
from .process import run


def bpftool(arguments):
    return json.loads(run(f"bpftool -j {arguments}").output)


def drop_reasons():
    header = (ROOT / "include/xroce/maps.h").read_text()
    return [name.lower() for name in re.findall(r"^\tXROCE_DROP_(?!REASONS)(\w+),", header, re.M)]


class Maps:
    def __init__(self, program_id):
        ids = bpftool(f"prog show id {program_id}")["map_ids"]
        self.ids = {bpftool(f"map show id {id}").get("name"): id for id in ids}

    def dump(self, name):
        """The values, decoded by their BTF."""
        entries = bpftool(f"map dump id {self.ids[name]}")
        # An entry that is deleted during the dump comes without a value.
        return [entry["formatted"]["value"] for entry in entries if "formatted" in entry]

    def _by_qpn(self, name):
        return {value["qpn"]: value for value in self.dump(name)}

    def qp_stats(self):
        """XDP's counters by QPN, which are always current."""
        return self._by_qpn("xroce_qp_stats")

    def qp_proto(self):
        """The daemon's counters by QPN, which are up to a second old."""
        return self._by_qpn("xroce_qp_proto")

    def drops(self):
        """Dropped frames by reason: length, icrc, pkey, no_qp and so on."""
        drops = dict.fromkeys(drop_reasons(), 0)
        for entry in bpftool(f"map dump id {self.ids['xroce_drops']}"):
            reason = entry["formatted"]["key"].removeprefix("XROCE_DROP_").lower()
            drops[reason] = entry["formatted"]["value"]
        return drops
