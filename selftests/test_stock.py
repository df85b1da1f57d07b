# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Debian's ibverbs-utils and perftest, unmodified, in both XDP modes."""
import math
import re

import pytest

from harness.needs import need
from harness.programs import stock_pair

pytestmark = pytest.mark.release

PERFTEST = [f"ib_{operation}_{measure}" for operation in ("send", "write", "read", "atomic")
            for measure in ("bw", "lat")]
# Preempted while it times the CPU's clock, perftest says this and takes the frequency to be 0.
CLOCK_NOT_CALIBRATED = "Correlation coefficient r^2"


@pytest.fixture(scope="module", params=["native", "generic"])
def pair(request, module_lab):
    need("ibv_rc_pingpong", "ib_send_bw")
    hosts = module_lab.pair(mtu=9000)
    for host in hosts:
        host.daemon(f"--mode {request.param} eth0")
        assert host.xdp()[1] == request.param
    return hosts


def pingpong(pair, command):
    for side in stock_pair(*pair, f"{command} -c -n 100"):
        assert "100 iters in" in side.output
        assert "invalid data" not in side.output


def perftest(pair, command, address=None):
    # Two decimals of MB/s would round a hundred atomics to nothing on a busy machine.
    count = 1000 if "atomic_bw" in command else 100
    for _ in range(3):
        _, client = stock_pair(*pair, f"{command} -F -n {count}", address)
        if CLOCK_NOT_CALIBRATED not in client.output:
            break
    row = re.search(rf"^ *\d+ +{count}((?:\s+\S+){{3}})", client.output, re.M)
    assert row and all(0 < float(figure) < math.inf for figure in row[1].split()), client


def test_devinfo(pair):
    host = pair[0]
    output = host.run("ibv_devinfo -v", xroce=True).output
    for line in [r"hca_id:\s+xroce0", r"state:\s+PORT_ACTIVE", r"active_mtu:\s+4096",
                 r"link_layer:\s+Ethernet", rf"GID\[ *0\]:\s+{host.link_local()}, RoCE v2",
                 rf"GID\[ *1\]:\s+::ffff:{host.ip}, RoCE v2", r"atomic_cap:\s+ATOMIC_HCA"]:
        assert re.search(line, output), output
    assert int(re.search(r"max_qp:\s+(\d+)", output)[1]) >= 16384
    assert int(re.search(r"max_cqe:\s+(\d+)", output)[1]) >= 1_000_000


@pytest.mark.parametrize("mtu", [256, 512, 1024, 2048, 4096])
def test_rc_pingpong_at_path_mtu(pair, mtu):
    pingpong(pair, f"ibv_rc_pingpong -g 1 -s 10000 -m {mtu}")


@pytest.mark.parametrize("options", ["-g 1", "-g 1 -e", "-g 2"], ids=["poll", "events", "ipv6"])
@pytest.mark.parametrize("service", ["rc", "uc", "ud", "srq"])
def test_pingpong(pair, service, options):
    pingpong(pair, f"ibv_{service}_pingpong {options}")


def test_rc_pingpong_with_the_wr_interface(pair):
    pingpong(pair, "ibv_rc_pingpong -g 1 -N")


def test_rc_pingpong_with_timestamps(pair):
    for side in stock_pair(*pair, "ibv_rc_pingpong -g 1 -t -n 100"):
        least, most = (int(re.search(rf"{bound} receive completion clock cycles = (\d+)",
                                     side.output)[1]) for bound in ("Min", "Max"))
        assert 0 < least <= most


def test_on_demand_paging(pair):
    pingpong(pair, "ibv_rc_pingpong -g 1 --odp --iodp --prefetch")
    perftest(pair, "ib_write_bw -x 1 --odp")


@pytest.mark.parametrize("options", ["-x 1", "-R"], ids=["sockets", "rdma_cm"])
@pytest.mark.parametrize("tool", PERFTEST)
def test_perftest(pair, tool, options):
    perftest(pair, f"{tool} {options}")


def test_perftest_over_ipv6(pair):
    perftest(pair, "ib_write_bw -x 2 --ipv6")
