# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Which bytes of a message are ordered behind the rest."""
import re

import pytest

from harness.needs import need
from harness.puppet import Connection


@pytest.mark.parametrize("relaxed, pieces", [(False, ["56", "8"]), (True, ["64"])])
def test_last_bytes_land_apart_unless_the_region_is_relaxed(lab, relaxed, pieces):
    need("strace")
    a, b = lab.pair()
    a.daemon()
    daemon = b.daemon()
    link = Connection(a, b)
    if relaxed:
        link.b.relax_ordering()
    link.a.write(b"x" * 64)
    with b.start(f"strace -f -e trace=pwritev -p {daemon.server_pid}") as strace:
        strace.expect("attached")
        assert link.transfer(64) == "SUCCESS"
        call = strace.expect(r"pwritev\(.*= 64")[0]
    assert re.findall(r"iov_len=(\d+)", call) == pieces
    link.verify()
