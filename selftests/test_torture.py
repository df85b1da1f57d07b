# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A minute of `make torture`, with a new seed each time."""
import secrets

import pytest

from harness.needs import need
from torture.run import run_and_report


@pytest.mark.timeout(600)
def test_torture():
    need("nft", "tc")
    assert run_and_report(secrets.randbelow(10**9), duration=60), "the output says why"
