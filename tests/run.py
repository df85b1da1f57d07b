# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Run pytest with the given arguments, and end with the line `N passed, N failed, N skipped`."""
import collections
import signal
import sys

import pytest


class Tally:
    """Counts each test once. An error in collection, set-up or teardown is a failure."""

    def __init__(self):
        self.outcomes = {}

    def pytest_collectreport(self, report):
        if not report.passed:
            self.outcomes[report.nodeid] = report.outcome

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.outcomes[report.nodeid] = report.outcome

    def __str__(self):
        counts = collections.Counter(self.outcomes.values())
        return ", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped"))


def main():
    # Being told to end must remove namespaces and daemons, as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    tally = Tally()
    status = pytest.main(sys.argv[1:], plugins=[tally])
    print(tally)
    return status


if __name__ == "__main__":
    sys.exit(main())
