# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Many hosts that ask more of one than it can give."""
import concurrent.futures

import pytest

from harness.load import Load

pytestmark = pytest.mark.release

READERS, QPS = 30, 64


def test_thirty_hosts_read_from_one(lab):
    _, *hosts = lab.bridged(1 + READERS, mtu=4200)
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        daemons = list(threads.map(lambda host: host.daemon(), hosts))
        target, *readers = map(Load, hosts)
        for reader in readers:
            reader.connect(target, QPS)

        for reader in readers:
            reader.start("read", 1 << 16, depth=4)
        for reader in readers:
            reader.wait_rounds(1)
        reports = list(threads.map(Load.stop, readers))

        assert sum(report.failed_qps for report in reports) == 0, reports
        assert sum(report.wrong_reads for report in reports) == 0, reports
        list(threads.map(lambda daemon: daemon.stop(), daemons))
