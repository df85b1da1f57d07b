# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""An MPI job of four ranks that does nothing but wait for small messages."""
import re
import tempfile

from harness import BUILD, Failure, Host
from harness.mpi import MPI_TRANSPORTS, mpirun

from .results import Sample
from .testbed import Testbed

RANKS = 4


def rate(bed: Testbed, hosts: tuple[Host, ...], transport: str, wrapper: str = "") -> Sample:
    program = f"{wrapper} {BUILD}/selftests/mpi-allreduce {bed.settings.seconds}"
    with tempfile.TemporaryDirectory() as scratch:
        job = hosts[0].run(mpirun(hosts, transport, program), env={"TMPDIR": scratch}, timeout=90)
    result = re.search(r"([\d.]+) allreduces a second", job.output)
    if not result:
        raise Failure(f"the job printed no rate\n{job}")
    return {"/s": float(result[1])}


def over_xroce(bed: Testbed) -> Sample:
    hosts = bed.with_xroce(*bed.switched[1][:RANKS])
    return rate(bed, hosts, MPI_TRANSPORTS["ucx"], f"{bed.build}/xroce run --")
