# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The names under which a host's `xroce` and daemon publish their counters."""
import json
import re
from collections.abc import Iterator

from harness import Host

PORT = "/sys/class/infiniband/xroce0/ports/1"
# The values of the other labels are names that queries select by.
VARYING_LABELS = {"qpn", "peer", "peer_qpn", "pid", "process"}


def key_paths(value: object, path: str) -> Iterator[str]:
    yield f"{path}: {type(value).__name__}"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from key_paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")


def json_keys(host: Host) -> Iterator[str]:
    return key_paths(json.loads(host.run([host.build / "xroce", "stats", "--json"]).output), "")


def metrics(host: Host) -> Iterator[str]:
    text = host.run([host.build / "xroce", "stats", "--prometheus"]).output
    yield from re.findall(r"^# TYPE (.*)", text, re.M)
    for name, labels in re.findall(r"^(\w+)(\{.*\})? \S+$", text, re.M):
        yield name
        for label, value in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels):
            yield f"{name} {label}" if label in VARYING_LABELS else f"{name} {label}={value}"


def sysfs_files(host: Host) -> list[str]:
    """Those that hold a number."""
    listing = host.run(["sh", "-c", f"grep . {PORT}/counters/* {PORT}/hw_counters/*"], xroce=True)
    return re.findall(rf"^{PORT}/(\S+):\d+$", listing.output, re.M)
