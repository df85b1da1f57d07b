# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Run random verbs programs on abused daemons, and check every byte. This is `make torture`."""
import argparse
import os
import secrets
import signal
import sys

from .run import run_and_report


def main():
    parser = argparse.ArgumentParser(prog="torture", description=__doc__)
    parser.add_argument("--duration", type=int, default=60, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    options = parser.parse_args()
    if options.duration < 1:
        parser.error("the duration must be at least a second")
    if os.geteuid() != 0:
        parser.error("network namespaces need root")
    # Being told to end must remove namespaces and daemons, as Ctrl-C does.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    return 0 if run_and_report(options.seed, options.duration) else 1


if __name__ == "__main__":
    sys.exit(main())
