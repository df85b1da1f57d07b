# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""libfabric, UCX and Open MPI, with no settings but those that choose a transport and a device."""
import re
import subprocess

import pytest

from harness import BUILD, run_pair, tcp_listener
from harness.counters import user_qps
from harness.mpi import MPI_TRANSPORTS, mpirun, need_pt2pt
from harness.needs import missing, need

# For QP 1, with this attribute in the MAD header.
CM_DREQ = "udp dport 4791 @th,104,24 1 @th,352,16 0x15"
MPI_CHECK = BUILD / "selftests/mpi-check"


def fi_pingpong(server, client, options):
    need("fi_pingpong")
    command = f"fi_pingpong -c -I 20 {options}"
    for side in run_pair(server, command, client, f"{command} {server.ip}", tcp_listener(47592)):
        assert re.search(r"\b20 +=20\b", side.output), side


@pytest.mark.parametrize("options", ["-e msg -d xroce0 -S 65536", "-e dgram -S 512"],
                         ids=["msg", "dgram"])
def test_fi_pingpong(hosts, options):
    fi_pingpong(*hosts, f"-p verbs {options}")


@pytest.mark.parametrize("size", [4096, 1 << 20], ids=["eager", "rendezvous"])
def test_fi_pingpong_over_rxm(lab, size):
    need("nft")
    bridge, *pair = lab.bridged(mtu=9000)
    for host in pair:
        host.daemon()
    # rxm 1.17 posts to a freed endpoint if it reads a disconnect before the message that preceded
    # it, as it can when preempted between the two queues. So the last DREQ is kept from it.
    bridge.drop(match=CM_DREQ)
    fi_pingpong(*pair, f"-p 'verbs;ofi_rxm' -e rdm -S {size}")


def ucx_perftest(hosts, options, **env):
    need("ucx_perftest")
    # Where it is built with MPI, it expects mpirun unless told otherwise.
    with_mpi = "-P <0|1>" in hosts[0].run("ucx_perftest -h", check=False).output
    command = f"ucx_perftest {'-P 0' if with_mpi else ''} -n 100 -w 10 {options}"
    sides = run_pair(hosts[0], command, hosts[1], f"{command} {hosts[0].ip}", tcp_listener(13337),
                     env=env)
    assert re.search(r"^Final: +100 ", sides[1].output, re.M), sides[1]
    assert not any("ERROR" in side.output for side in sides), sides[0]


@pytest.mark.parametrize("transport, test", [("rc_verbs", "am_lat"), ("ud_verbs", "am_lat"),
                                             ("rc_verbs", "put_bw -D zcopy -s 65536")])
def test_ucx_transport(hosts, transport, test):
    ucx_perftest(hosts, f"-d xroce0:1 -x {transport} -t {test}")


@pytest.mark.parametrize("transports", ["rc_verbs,ud_verbs", "ud_verbs"])
def test_ucx_tagged_messages(hosts, transports):
    ucx_perftest(hosts, "-t tag_bw -s 65536", UCX_TLS=transports, UCX_NET_DEVICES="xroce0:1")


def test_ucx_over_ipv6(hosts):
    ucx_perftest(hosts, "-d xroce0:1 -x ud_verbs -t am_lat", UCX_IB_GID_INDEX="2")


@pytest.mark.parametrize("transport", MPI_TRANSPORTS)
def test_mpi_job_of_four_hosts(lab, tmp_path, transport):
    need("mpirun")
    if not MPI_CHECK.exists():
        missing("libopenmpi-dev")
    if transport == "libfabric":
        need_pt2pt()
    _, *hosts = lab.bridged(4, mtu=9000)
    for host in hosts:
        host.daemon()

    command = mpirun(hosts, MPI_TRANSPORTS[transport], f"{BUILD}/xroce run -- {MPI_CHECK}")
    with hosts[0].start(command, stdin=subprocess.PIPE, env={"TMPDIR": str(tmp_path)}) as job:
        with job.popen.stdin:
            job.expect("4 ranks: all results are right", timeout=90)
            for host in hosts:
                qps = user_qps(host.maps().qp_stats()).values()
                # Each rank receives three messages of 1 MiB, and more.
                assert sum(qp["rx_bytes"] for qp in qps) > 3 << 20
        job.wait()
