# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""verbs-test's cases, across a veth pair and within one host."""
import re

import pytest

from harness.needs import need
from harness.programs import verbs_cases, verbs_pair, verbs_solo

# These need another set-up, which other tests give them.
ELSEWHERE = {"data_path_makes_no_system_call", "many_179_packet_messages", "one_large_write",
             "read_storm", "second_invalidation_is_harmless", "sixty_four_flows"}
BASICS = ["rc_send", "rc_write_imm", "rc_read", "uc_write", "ud_send", "ud_reply_from_completion",
          "multicast_reaches_each_member_once", "mixed_operations"]


def cases(kind):
    return [case for case in verbs_cases(kind) if case not in ELSEWHERE]


@pytest.mark.parametrize("case", cases("pair"))
def test_pair(hosts, case):
    verbs_pair(*hosts, case)


@pytest.mark.parametrize("case", cases("solo"))
def test_solo(hosts, case):
    verbs_solo(hosts[0], case)


@pytest.mark.parametrize("case", BASICS)
def test_ipv6(hosts, case):
    verbs_pair(*hosts, f"-g 2 {case}")


@pytest.mark.parametrize("case", BASICS + ["retries_run_out", "rnr_retries_run_out",
                                           "send_with_invalidate_revokes", "flush_follows_writes"])
def test_two_processes_of_one_host(hosts, case):
    verbs_pair(hosts[0], hosts[0], case)


@pytest.mark.parametrize("options", ["--mode native", "--no-batch", "--no-batch --mode generic"])
def test_other_modes(lab, options):
    pair = lab.pair(mtu=9000)
    for host in pair:
        host.daemon(f"{options} eth0")
    verbs_pair(*pair, BASICS)


@pytest.mark.parametrize("opcode", [0x1C, 0x10], ids=["requests", "responses"])
def test_lost_flush_is_repeated(lab, opcode):
    need("nft")
    bridge, *pair = lab.bridged()
    for host in pair:
        host.daemon("--no-batch eth0")
    bridge.drop(match=f"udp dport 4791 @th,64,8 {opcode} numgen inc mod 5 == 0")
    verbs_pair(*pair, "flush_follows_writes flushes_mix_with_reads")
    assert bridge.hits()[0]


def test_no_system_call_while_the_daemon_is_awake(lab):
    host, _ = lab.pair()
    host.daemon("--busy-poll eth0")
    verbs_solo(host, "data_path_makes_no_system_call")


def test_second_invalidation_names_the_key(lab):
    host, _ = lab.pair()
    daemon = host.daemon()
    _, client = verbs_pair(host, host, "second_invalidation_is_harmless")
    key = re.search(r"key (\w+):", client.output)[1]
    daemon.expect(f"LOCAL_INV.*0x0*{key}")
