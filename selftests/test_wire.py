# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What xroce puts on the wire, as judged by code that is not xroce's."""
import itertools
import re

import pytest

from harness import run
from harness.icrc import icrc_ok
from harness.needs import need
from harness.observe import stats
from harness.peer import UC, UD, Op, Packet
from harness.programs import rping, verbs_pair

CASES = ("rc_send rc_send_imm rc_write rc_write_imm rc_read uc_send uc_send_imm uc_write "
         "uc_write_imm ud_send ud_send_imm atomics_compute send_with_invalidate_revokes "
         "rkey_unknown rnr_retries_run_out")
SEND_LAST_INVALIDATE, SEND_ONLY_INVALIDATE = 0x16, 0x17


@pytest.fixture(scope="module", params=itertools.product(["xdp", "udp"], ["ipv4", "ipv6"]),
                ids="-".join)
def capture(request, module_lab):
    """Every opcode, at every path MTU and with every amount of padding."""
    need("rping")
    bridge, a, b = module_lab.bridged(mtu=9000)
    link, version = request.param
    options = f"--link {link} eth0"
    for host in a, b:
        host.segment_batches()
    with a.daemon(options), b.daemon(options), bridge.capture(a) as capture:
        verbs_pair(a, b, f"-g {1 if version == 'ipv4' else 2} {CASES}")
        rping(a, b, a.ip if version == "ipv4" else a.ip6)
        assert stats(b)["batches_sent"] > 20
    return capture


@pytest.fixture(scope="module")
def packets(capture):
    return [Packet.parse(frame) for frame in capture.frames()]


def test_every_opcode_was_sent(packets):
    expected = {*Op, *(UC + op for op in Op if op < Op.READ), UD + Op.SEND_ONLY,
                UD + Op.SEND_ONLY_IMM, SEND_LAST_INVALIDATE, SEND_ONLY_INVALIDATE}
    assert {packet.opcode for packet in packets} == expected


def test_an_independent_checker_accepts_every_icrc(capture):
    assert capture.frames()
    assert [frame.hex() for frame in capture.frames() if not icrc_ok(frame)] == []


def test_only_rc_asks_for_acknowledgement(packets):
    assert {packet.opcode & 0xE0 for packet in packets if packet.ack_request} == {0}


def test_pkey_is_the_default_partition(packets):
    assert {packet.pkey for packet in packets} == {0xFFFF}


def test_tshark_decodes_every_frame(capture, tmp_path):
    need("tshark")
    # Random payloads would be taken for the protocols that run above RDMA. RoCEv2 leaves the UDP
    # checksum zero over IPv6 too.
    heuristics = run("tshark -G heuristic-decodes").output
    above = set(re.findall(r"^infiniband\.payload\t(\S+)", heuristics, re.M)) - {"ethertype"}
    output = run(["tshark", "-n", "-r", capture.save(tmp_path / "frames.pcap"),
                  *(f"--disable-protocol={name}" for name in above),
                  "--disable-heuristic=eth_over_ib", "-o", "udp.ignore_ipv6_zero_checksum:TRUE",
                  "-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE",
                  "-T", "fields", "-e", "frame.protocols",
                  "-e", "infiniband.bth.opcode", "-e", "_ws.expert.message"]).output
    rows = [line.split("\t") for line in output.splitlines() if line.startswith("eth:")]
    assert [row for row in rows if "udp:infiniband" not in row[0] or row[2]] == []
    assert [int(row[1]) for row in rows] == [Packet.parse(f).opcode for f in capture.frames()]
