# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Open MPI with one rank in each of several namespaces."""
from .paths import ROOT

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
