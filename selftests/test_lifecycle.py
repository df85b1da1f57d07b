# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The preload library's cases that need root. The rest are in tests/test_preload.py."""
import re

from harness import BUILD
from harness.needs import need

PROBE = BUILD / "tests/preload/probe"


def test_server_that_drops_root_and_forks_needs_the_switch(hosts):
    command = [PROBE, "setuid_and_fork_into_the_background"]
    refused = hosts[0].run(command, xroce=True, check=False)
    assert refused.status != 0 and "set XROCE_ALLOW_DUMPABLE=1" in refused.output
    assert hosts[0].run(command, xroce=True, env={"XROCE_ALLOW_DUMPABLE": "1"}).output == ""


def test_controlled_qkey_goes_with_a_raw_socket(hosts):
    need("strace")
    trace = hosts[0].run(["strace", "-e", "trace=socket,sendmsg", PROBE,
                          "root_sets_a_controlled_qkey"], xroce=True).output
    [(raw, request)] = re.findall(r"SOCK_RAW\|SOCK_CLOEXEC, IPPROTO_RAW\) = (\d+)\n(.*)", trace)
    assert f"SCM_RIGHTS, cmsg_data=[{raw}]" in request


def test_deleting_the_interface_ends_the_wait_for_a_completion(lab):
    host, _ = lab.pair()
    host.daemon()
    with host.start([PROBE, "root_deletes_the_interface"], xroce=True) as probe:
        probe.expect("^ready$")
        host.configure("link delete eth0")
        probe.wait(timeout=20)
