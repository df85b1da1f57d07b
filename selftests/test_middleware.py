# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""libfabric, UCX and Open MPI, with no settings but those that choose a transport and a device."""
import re
import subprocess

import pytest

from harness import BUILD, ROOT, run_pair, tcp_listener
from harness.counters import user_qps
from harness.needs import missing, need

MPI_CHECK = BUILD / "selftests/mpi-check"
# Debian's configuration switches UCX and libfabric off.
MPI_TRANSPORTS = {
    "ucx": "--mca pml ucx --mca osc ucx --mca pml_ucx_tls any --mca pml_ucx_devices any "
           "-x UCX_TLS=rc_verbs,ud_verbs,self -x UCX_NET_DEVICES=xroce0:1",
    "libfabric": "--mca pml cm --mca mtl ofi --mca osc pt2pt "
                 "--mca mtl_ofi_provider_include 'verbs;ofi_rxm'",
}


@pytest.mark.parametrize("options", ["-p verbs -e msg -d xroce0 -S 65536",
                                     "-p 'verbs;ofi_rxm' -e rdm -S 4096",
                                     "-p 'verbs;ofi_rxm' -e rdm -S 1048576",
                                     "-p verbs -e dgram -S 512"],
                         ids=["msg", "rxm", "rxm-rendezvous", "dgram"])
def test_fi_pingpong(hosts, options):
    need("fi_pingpong")
    command = f"fi_pingpong -c -I 20 {options}"
    _, client = run_pair(hosts[0], command, hosts[1], f"{command} {hosts[0].ip}",
                         tcp_listener(47592))
    assert re.search(r"\b20 +=20\b", client.output), client


def ucx_perftest(hosts, options, **env):
    need("ucx_perftest")
    sides = run_pair(hosts[0], "ucx_perftest", hosts[1],
                     f"ucx_perftest {hosts[0].ip} -n 100 -w 10 {options}", tcp_listener(13337),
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
    _, *hosts = lab.bridged(4, mtu=9000)
    for host in hosts:
        host.daemon()
        (tmp_path / host.ip).write_text(host.namespace)

    # The four ranks share this machine's cores, which Open MPI cannot know.
    command = (f"mpirun --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1 "
               f"--host {','.join(host.ip for host in hosts)} "
               f"--mca plm_rsh_agent {ROOT}/selftests/mpi/netns-rsh --mca btl self "
               f"{MPI_TRANSPORTS[transport]} {BUILD}/xroce run -- {MPI_CHECK}")
    with hosts[0].start(command, stdin=subprocess.PIPE,
                        env={"NETNS_RSH_HOSTS": str(tmp_path), "TMPDIR": str(tmp_path)}) as job:
        with job.popen.stdin:
            job.expect("4 ranks: all results are right", timeout=90)
            for host in hosts:
                qps = user_qps(host.maps().qp_stats()).values()
                # Each rank receives three messages of 1 MiB, and more.
                assert sum(qp["rx_bytes"] for qp in qps) > 3 << 20
        job.wait()
