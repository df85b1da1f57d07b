# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A short run of each fuzzer, from generated seeds."""
import sys

import pytest

from building import make, output_of
from harness import BUILD, ROOT
from harness.needs import need

FUZZERS = sorted(path.stem for path in (ROOT / "tests/fuzz").glob("*_fuzz.c"))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", FUZZERS)
def test_fuzzer(name, tmp_path):
    need("clang")
    make("fuzzers")
    report = output_of(sys.executable, "-B", "tests/fuzz/run.py", BUILD / "fuzz" / name, tmp_path,
                       "-seed=1", "-runs=2000")
    assert "Done 2000 runs" in report
