# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Reading the daemon's counters, which reach their map a little late."""
import time
from pathlib import Path

from .process import wait_for

# The map is promised to be at most this many seconds old.
REFRESH = 1.0


def counters_when(host, qpn, condition, what):
    """A QP's entry in xroce_qp_proto, once condition(entry) holds."""
    maps = host.maps()

    def entry():
        found = maps.qp_proto().get(qpn)
        return found if found and condition(found) else None

    return wait_for(entry, what)


def final_counters(*qps):
    """The entries of (host, QPN) pairs that have fallen silent. Nothing shows when they settle."""
    time.sleep(REFRESH)
    return [host.maps().qp_proto()[qpn] for host, qpn in qps]


def user_qps(entries):
    """Without QP 1, which the daemon keeps for the connection manager."""
    return {qpn: entry for qpn, entry in entries.items() if qpn > 1}


def holdings(host, daemon):
    """What a daemon holds for its clients: descriptors, shared mappings and map entries."""
    maps = host.maps()
    mappings = Path(f"/proc/{daemon.server_pid}/maps").read_text()
    return (daemon.descriptors(), mappings.count("memfd:"), len(maps.dump("xroce_qps")),
            set(maps.qp_stats()), set(user_qps(maps.qp_proto())))
