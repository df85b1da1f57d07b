# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""However much work one client or the host makes for the daemon, a bystander's QP survives."""
import pytest

from harness import scenarios, wait_for
from harness.counters import holdings
from harness.load import Bystander

pytestmark = pytest.mark.release

MIB = 1 << 20


@pytest.fixture
def hosts(lab):
    pair = lab.pair()
    for host in pair:
        host.daemon()
    return pair


def endure(hosts, scenario, **options):
    with scenario(*hosts, **options) as make_trouble, Bystander(*hosts) as bystander:
        make_trouble()
        report = bystander.stop()
        assert not report.failed_qps, report


def test_large_registration_beside_mmap(hosts):
    endure(hosts, scenarios.large_registration)


def test_large_process_forks(hosts):
    endure(hosts, scenarios.large_fork)


def test_process_with_6000_qps_exits(lab, hosts):
    host, daemon = hosts[1], lab.daemons[1]
    held, resident = holdings(host, daemon), daemon.resident_bytes()
    endure(hosts, scenarios.exit_with_many_qps)
    wait_for(lambda: holdings(host, daemon) == held, "the daemon to let go")
    # The margin is for tables that keep their size. The QPs alone took 20 MiB.
    wait_for(lambda: daemon.resident_bytes() < resident + 8 * MIB, "the memory to be given back")


def test_client_with_8000_cm_connections_is_killed(hosts):
    endure(hosts, scenarios.kill_with_many_connections)


def test_statistics_of_4000_active_qps(hosts):
    endure(hosts, scenarios.polled_statistics, seconds=1)


def test_addresses_and_routes_come_and_go(hosts):
    endure(hosts, scenarios.changing_addresses, seconds=0.5)
