# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""MPI jobs with one rank on each of several hosts."""
import pytest

from .paths import ROOT
from .process import run
from .recipes import code_blocks, rdma_bytes

# The least that four ranks of mpi/check.c send. Each sends 1 MiB to every other and into a sum,
# and then puts and gets 1 MiB.
MESSAGE_BYTES = 4 * (4 << 20)
ONE_SIDED_BYTES = 4 * (2 << 20)

# Debian's configuration switches UCX and libfabric off.
UCX = "--mca pml ucx --mca osc ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
MPI_TRANSPORTS = {
    "ucx": f"{UCX} -x UCX_TLS=rc_verbs,ud_verbs,self -x UCX_NET_DEVICES=xroce0:1",
    "libfabric": "--mca pml cm --mca mtl ofi --mca osc pt2pt "
                 "--mca mtl_ofi_provider_include 'verbs;ofi_rxm'",
}
UCX_OVER_TCP = f"{UCX} -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=eth0"


def mpirun(hosts, transport, program):
    """The command, for the first host. The ranks share cores, which Open MPI cannot know."""
    return (f"mpirun --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1 "
            f"--host {','.join(host.namespace for host in hosts)} "
            f"--mca plm_rsh_agent {ROOT}/selftests/mpi/netns-rsh --mca btl self "
            f"{transport} {program}")


def need_pt2pt():
    if "osc: pt2pt" not in run("ompi_info").output:
        pytest.skip("this Open MPI has no pt2pt component for the one-sided operations")


def check_job(job, least_bytes):
    assert "4 ranks: all results are right" in job.output, str(job)
    assert rdma_bytes(job) >= least_bytes, f"the job did not use RDMA throughout\n{job}"


def check_recipe(workspace, heading, least_bytes):
    recipe, = code_blocks("docs/mpi.md", heading)
    check_job(workspace.run(recipe), least_bytes)
