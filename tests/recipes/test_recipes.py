# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The recipes of the README, docs/mpi.md and docs/ci.md, as they are written there."""
import contextlib
import json
import re

import pytest

from harness import BUILD, Process, run
from harness.mpi import MESSAGE_BYTES, ONE_SIDED_BYTES, check_job, check_recipe, need_pt2pt
from harness.needs import need
from harness.recipes import Workspace, code_blocks, rdma_bytes

# In each of 20 sums, each of four ranks has to send at least its own 256 KiB.
README_JOB_BYTES = 20 * 4 * (256 << 10)
# Two programs that meet through rdma_cm alone, and so take no TCP port of this machine.
YOUR_TESTS = """
rdma_server -s 127.0.0.1 &
until rdma_client -s 127.0.0.1; do sleep 0.05; done
wait $!
"""


@pytest.fixture
def workspace():
    with Workspace() as workspace:
        workspace.script("your-tests", YOUR_TESTS)
        yield workspace


@pytest.fixture
def user_namespaces(workspace):
    probe = workspace.run("unshare --map-root-user --net true", check=False)
    if probe.status:
        pytest.skip(f"user namespaces are forbidden: {probe.output}")


@pytest.fixture
def open_mpi(workspace, user_namespaces):
    need("mpirun", "mpicc")
    workspace.copy(BUILD / "allreduce", "build/allreduce")
    workspace.copy(BUILD / "selftests/mpi-check", "program")
    return workspace


def readme_commands():
    """Those after the one that installs."""
    block = code_blocks("README.md", "A cluster on one machine")[0]
    return [line for line in block.splitlines() if not line.startswith("sudo ")]


def test_readme_job(open_mpi):
    check_job(open_mpi.run(readme_commands()[0]), README_JOB_BYTES)


def test_readme_job_with_a_host_cut_off(open_mpi):
    job = open_mpi.run(readme_commands()[1], check=False)
    assert job.status != 0 and "all results are right" not in job.output, str(job)
    assert rdma_bytes(job) >= README_JOB_BYTES / 2, str(job)

    diagnoses = dict(re.findall(r"^xroce: (h\d).*\n((?:(?!xroce:).*\n)*)", job.output, re.M))
    assert re.search(r"^Fault 1: --partition.*\n +injected", diagnoses["h3"], re.M), str(job)
    # Timing decides which end of a connection gives up first.
    assert (re.search(r"^QP \d+: .*QP \d+ at 192\.0\.2\.3\b", job.output, re.M)
            or re.search(r"^QP \d+: .*injected fault 1", diagnoses["h3"], re.M)), str(job)


def test_open_mpi_4_over_ucx(open_mpi):
    check_recipe(open_mpi, "Open MPI 4 over UCX", MESSAGE_BYTES + ONE_SIDED_BYTES)


def test_open_mpi_4_over_libfabric(open_mpi):
    need_pt2pt()
    check_recipe(open_mpi, "Open MPI 4 over libfabric", MESSAGE_BYTES + ONE_SIDED_BYTES)


def test_mpi_on_real_hosts(open_mpi):
    """A lab stands in for them, without the preload library that it gives every program."""
    recipe, = code_blocks("docs/mpi.md", "On real hosts")
    open_mpi.script("bin/ssh", 'while [ "${1#-}" != "$1" ]; do shift; done\n'
                               'host=$1; shift\n'
                               'exec xroce-ssh "$host" "unset LD_PRELOAD; $*"')
    open_mpi.script("job", f"unset LD_PRELOAD\n{recipe}")
    check_job(open_mpi.run("xroce lab run 4 -- ./job"), MESSAGE_BYTES + ONE_SIDED_BYTES)


def ci_steps(heading):
    """The commands after the one that installs the package, which test_install.py covers."""
    job, = code_blocks("docs/ci.md", heading)
    install, *steps = re.findall(r"^ +(?:- )?run: (.*)", job, re.M)
    assert install.startswith("sudo apt-get install")
    return steps


def device_counters(path):
    return json.loads(path.read_text())["devices"][0]


def test_ci_job_on_one_host(workspace):
    need("rdma_server")
    for step in ci_steps("One host"):
        assert "rdma_client: end 0" in workspace.run(step).output
    for name in "clean", "lossy":
        assert device_counters(workspace.path / f"reports/{name}/stats.json")["rx_bytes"] > 0


def test_ci_job_of_several_steps(workspace, user_namespaces):
    """The step for a failure runs too. As on a runner, what a step starts lasts for the job."""
    need("qperf")
    with contextlib.ExitStack() as job:
        job.callback(workspace.run, "xroce lab down", check=False)
        steps = [job.enter_context(Process(workspace.command(step))).wait()
                 for step in ci_steps("Several hosts, in several steps")]
        output = "".join(step.output for step in steps)
        assert len(re.findall(r"rc_bw:\s+bw += +[1-9]", output)) == 2, output
        assert re.search(r"Fault 1: --loss 1.*\n +injected", output), output
        counters = device_counters(workspace.path / "h1-stats.json")
        assert counters["tx_bytes"] >= 1 << 16 and counters["retransmissions"] > 0

        assert workspace.environment["XROCE_LAB"] not in workspace.run("xroce lab list").output
        # The server is gone, if no process has its working directory here.
        users = run(["find", "/proc", "-maxdepth", "2", "-name", "cwd", "-lname", workspace.path],
                    check=False)
        assert "/cwd\n" not in users.output


@pytest.mark.parametrize("index", [0, 1], ids=["private", "lab"])
def test_unprivileged_container(workspace, user_namespaces, index):
    need("bwrap", "rdma_server")
    tests = workspace.run(code_blocks("docs/ci.md", "An unprivileged container")[index])
    assert "rdma_client: end 0" in tests.output and rdma_bytes(tests) > 0, tests
