# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Under a resource limit the daemon works, or its log names the limit."""
import errno
import os

import pytest

from harness import wait_for
from harness.observe import XROCE
from harness.puppet import PROGRAM, PYTHON, Connection, Puppet
from harness.raw import RawClient

# AddressSanitizer needs terabytes of addresses.
pytestmark = pytest.mark.release

ULIMIT = {"-f": f"--fsize={100_000 << 10}", "-v": f"--as={8_000_000 << 10}"}
# A page more than 256 MiB, so that a process's quota has room for 15.
HUGE_CQ = (1 << 22) - 1


def refusal(function, tries):
    """The errno with which a call fails in the end."""
    with pytest.raises(OSError) as caught:
        for _ in range(tries):
            function()
    return caught.value.errno


@pytest.mark.parametrize("option", ULIMIT)
def test_daemon_under_ulimit(lab, option):
    host = lab.pair()[0]
    daemon = host.daemon(wrapper=["prlimit", ULIMIT[option]])
    connection = Connection(host, host)
    connection.verify()

    def new_client_with_huge_cqs():
        client = RawClient(host)
        file = client.open_device()
        for _ in range(8):
            client.create_cq(file, HUGE_CQ)

    assert refusal(new_client_with_huge_cqs, 4) == errno.ENOMEM
    daemon.expect(f"ulimit {option}")
    connection.verify()


def private_puppet(lab, option):
    return Puppet(lab.host(), command=["prlimit", ULIMIT[option], XROCE, "run", "--private", "--",
                                       *PYTHON, PROGRAM])


@pytest.mark.parametrize("option", ULIMIT)
def test_private_daemon_under_ulimit(lab, option):
    with private_puppet(lab, option) as puppet:
        puppet.open_again()
        puppet.connect("127.0.0.1", puppet.create_qp())
        data = os.urandom(10_000)
        puppet.write(data, len(data))
        puppet.post_send(len(data), len(data), "RDMA_WRITE", puppet.region())
        assert puppet.completion().status == "SUCCESS"
        assert puppet.read(len(data)) == data


def test_private_daemon_names_the_file_size_limit(lab):
    with private_puppet(lab, "-f") as puppet:
        assert refusal(lambda: puppet.open_again(HUGE_CQ), 1) == errno.ENOMEM
        puppet.process.expect("ulimit -f")


def test_quota_on_queues_is_named(lab):
    host = lab.pair()[0]
    daemon = host.daemon()
    with RawClient(host) as client:
        file = client.open_device()
        # To the last page, so that nothing but the quota's very edge is met.
        for entries in [HUGE_CQ] * 15 + [HUGE_CQ >> shift for shift in range(1, 9)]:
            client.create_cq(file, entries)
        assert refusal(lambda: client.create_cq(file), 1000) == errno.ENOMEM
    daemon.expect("quota of 4294967296 bytes of queues")


def test_daemon_out_of_descriptors_says_so(lab):
    host, limit = lab.pair()[0], 200
    daemon = host.daemon(wrapper=f"prlimit --nofile={limit}")
    with RawClient(host) as client:
        refusal(client.open_cm, limit)
        # A channel takes two descriptors. A connection takes the one that may be left.
        if daemon.descriptors() < limit:
            RawClient(host, hello=False)
        wait_for(lambda: daemon.descriptors() == limit, "the last descriptor to be taken")
        error = refusal(client.open_device, 1)
    assert error != errno.EBADF
    daemon.expect("ulimit -n")
    assert "something other" not in daemon.output
