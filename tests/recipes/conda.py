# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The recipes of docs/mpi.md that need conda-forge. `make check-conda` runs them."""
import shutil

import pytest

from harness import ROOT, run
from harness.mpi import MESSAGE_BYTES, ONE_SIDED_BYTES, check_recipe
from harness.recipes import Workspace, code_blocks

pytestmark = [
    pytest.mark.skipif(not shutil.which("micromamba"),
                       reason="micromamba is missing, and these tests install from conda-forge"),
    pytest.mark.timeout(900),
]


def install(heading):
    with Workspace() as workspace:
        workspace.copy(ROOT / "selftests/mpi/check.c", "program.c")
        # As the caller, who has micromamba's settings and cache.
        run(["sh", "-ec", *code_blocks("docs/mpi.md", heading)], cwd=workspace.path, timeout=800)
        yield workspace


@pytest.fixture(scope="module")
def open_mpi():
    yield from install("Open MPI 5")


@pytest.fixture(scope="module")
def mpich():
    yield from install("MPICH")


def test_open_mpi_5_over_ucx(open_mpi):
    check_recipe(open_mpi, "Open MPI 5 over UCX", MESSAGE_BYTES + ONE_SIDED_BYTES)


def test_open_mpi_5_over_libfabric(open_mpi):
    check_recipe(open_mpi, "Open MPI 5 over libfabric", MESSAGE_BYTES)


@pytest.mark.parametrize("transport", ["UCX", "libfabric"])
def test_mpich(mpich, transport):
    check_recipe(mpich, f"MPICH over {transport}", MESSAGE_BYTES + ONE_SIDED_BYTES)
