# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Where things are."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("XROCE_BUILD", "build")
RELEASE_XROCED = BUILD / "xroced"
# `make sanitized` builds these two.
ASAN_XROCED = BUILD / "asan/xroced"
TSAN_XROCED = BUILD / "tsan/xroced"
# The one that tests start unless they ask for another.
XROCED = ROOT / (os.environ.get("XROCE_DAEMON") or RELEASE_XROCED)
# Optional data that cannot be distributed with the project.
SHARED = ROOT.parent / "shared"

# ip, bpftool and nft are not on an ordinary user's path.
os.environ["PATH"] += ":/usr/sbin:/sbin"
