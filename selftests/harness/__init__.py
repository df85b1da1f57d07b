# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Hosts, links, daemons and programs for tests and benchmarks. Only `needs` imports pytest.

    with Lab() as lab:
        a, b = lab.pair(mtu=9000)
        a.daemon(), b.daemon()
        run_pair(a, "ib_write_bw -x 1", b, f"ib_write_bw -x 1 {a.ip}", tcp_listener(18515))
"""
from .bridge import Bridge
from .daemon import Daemon
from .host import Host
from .lab import Lab
from .pairs import cm_listener, printed, run_pair, serving, tcp_listener
from .paths import BUILD, ROOT, SHARED
from .process import Failure, Process, run, wait_for

__all__ = ["BUILD", "ROOT", "SHARED", "Bridge", "Daemon", "Failure", "Host", "Lab", "Process",
           "cm_listener", "printed", "run", "run_pair", "serving", "tcp_listener", "wait_for"]
