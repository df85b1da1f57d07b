# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What a build offers its users, as sets of facts that test_compat.py compares.

    release     the name of the released commit
    usage       commands and flags
    statuses    exit statuses
    counters    JSON keys, Prometheus metrics and sysfs files
    btf         BPF maps and their fields
"""
from pathlib import Path

RELEASE = Path(__file__).with_name("release").read_text().strip()
