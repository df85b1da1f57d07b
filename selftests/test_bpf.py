# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The XDP program under BPF test runs: each cmocka case in bpf/*_test.c is a test."""
import re

import pytest

from harness import BUILD, ROOT, run

CASES = [(source.stem, name) for source in sorted(ROOT.glob("selftests/bpf/*_test.c"))
         for name in re.findall(r"\bCASE\((\w+)\)", source.read_text())]


@pytest.mark.parametrize("program, case", CASES)
def test_case(program, case):
    output = run([BUILD / "selftests/bpf" / program], cwd=ROOT, env={"XROCE_CASE": case}).output
    if f"[  SKIPPED ] {case}" in output:
        pytest.skip("needs data or a kernel feature that this machine lacks")
    assert f"[       OK ] {case}" in output


def test_builds_for_big_endian(tmp_path):
    target = tmp_path / "xroce.bpf.o"
    run(["make", "-C", ROOT, f"O={tmp_path}", "BPF_TARGET=bpfeb", target], env={"MAKEFLAGS": ""})
    assert target.read_bytes()[:6] == b"\x7fELF\x02\x02"
