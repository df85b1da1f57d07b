# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The one failing exit status that the harness accepts."""
from types import SimpleNamespace

import pytest

from harness.pairs import RPING_EXIT_RACE as RACE, has_failed

PING = "ping data: rdma-ping-0: ABC\n"
ENDED = "client DISCONNECT EVENT...\n"


@pytest.mark.parametrize("program, status, output, failed", [
    ("rping", 255, ENDED + RACE + PING, False),
    ("rping", 255, PING[:15] + ENDED + RACE + PING[15:], False),
    ("rping", 255, "data mismatch!\nrping client failed: -1\n" + ENDED + RACE + PING, True),
    ("rping", 255, PING[:25] + "cq completion failed status 12\n" + RACE + PING[25:], True),
    ("rping", 255, ENDED + PING, True),
    ("rping", -13, ENDED + RACE + PING, True),
    ("ucmatose", 255, RACE, True),
], ids=["race", "interleaved", "mismatch", "completion", "no_race", "signal", "other_program"])
def test_only_rpings_own_race_is_forgiven(program, status, output, failed):
    assert has_failed(SimpleNamespace(command=[program], status=status, output=output)) == failed
