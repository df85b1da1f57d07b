# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Other machines, the other byte order and the other compiler."""
import pytest

from building import make, output_of
from harness import BUILD
from harness.needs import need

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module", params=["s390x", "aarch64"])
def emulate(request):
    machine = request.param
    need(f"{machine}-linux-gnu-gcc", f"qemu-{machine}")
    make(f"cross/{machine}")
    return lambda program, *arguments: output_of(
        f"qemu-{machine}", "-L", f"/usr/{machine}-linux-gnu", BUILD / machine / program, *arguments)


def test_wire_agrees_with_captured_frames(emulate):
    assert "soft_roce_frames_parse_and_rebuild passed" in emulate("wire-test")


def test_simulator_sends_the_same_frames_as_here(emulate):
    """The report has a digest of every header sent, and of when."""
    here = output_of(BUILD / "tests/sim/xroce-sim", "-n", "200")
    assert "digest" in here and emulate("xroce-sim", "-n", "200") == here


def test_recovery_scenarios_pass(emulate):
    """The others move too much data for an emulator."""
    names = [name for name in emulate("xroce-sim", "-l").split() if name.startswith("lost_")]
    assert names
    emulate("xroce-sim", *names)


@pytest.mark.parametrize("target, elf_data", [("bpfel", 1), ("bpfeb", 2)])
def test_bpf_object_builds(target, elf_data):
    make(f"cross/{target}")
    assert (BUILD / target / "xroce.bpf.o").read_bytes()[:6] == b"\x7fELF\x02" + bytes([elf_data])


def test_clang_builds_the_product():
    """Warnings are errors, and the build under test was gcc's."""
    make("CC=clang", "CFLAGS=-O1", "all", directory=BUILD / "clang")
