# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""verbs-test with xroce at one end and rxe at the other. Both ends check every byte."""
import re
import warnings

import pytest

from harness import Failure, run_pair
from harness.icrc import icrc_ok
from harness.programs import STOCK_PORT, verbs_pair
from interop.frames import EMPTY_READ_RESPONSES, FATAL_NAKS, opcodes_from, path_mtu_on_wire
from interop.guest import PATIENCE

# The first five send 0-9 bytes, and the lengths around each path MTU that the link allows.
RC = ("rc_send rc_send_imm rc_write rc_write_imm rc_read atomics_compute atomic_write "
      "send_with_invalidate_revokes")
UC = "uc_send uc_send_imm uc_write uc_write_imm uc_drops_bad_writes"
UD = "ud_send ud_send_imm ud_reply_from_completion ud_checks_the_qkey"
STREAMS = ("mixed_operations one_large_write atomics_from_many_qps_count_exactly "
           "short_writes_with_a_gap short_sends_keep_their_immediate_data")
ORDER = "fence_waits_for_reads read_sees_earlier_write unsignalled_requests_are_silent"
REFUSALS = ("rkey_unknown remote_range_ends_late region_forbids_operation empty_rdma_needs_no_key "
            "atomic_write_must_be_aligned receive_too_short local_invalidate_revokes "
            "rnr_retries_run_out empty_srq_makes_the_sender_wait")

RC_REQUESTS = {*range(0x00, 0x0D), 0x13, 0x14, 0x16, 0x17, 0x1D}
RC_RESPONSES = set(range(0x0D, 0x13))
UC_REQUESTS = set(range(0x20, 0x2C))
UD_REQUESTS = {0x64, 0x65}


@pytest.fixture(params=[1, 2], ids=["ipv4", "ipv6"])
def gid(request):
    return request.param


def record(guest, pair, arguments):
    with guest.bridge.capture(guest) as capture:
        verbs_pair(*pair, arguments, timeout=PATIENCE)
    assert all(map(icrc_ok, capture.frames()))
    return capture


def record_despite_rxe(guest, pair, arguments):
    """rxe can fail its own QP when it repeats a long READ. Only that earns a second attempt."""
    guest.take_kernel_log()
    try:
        return record(guest, pair, arguments)
    except Failure:
        if not re.search(r"WARNING: .* rxe_completer\b", guest.take_kernel_log()):
            raise
    warnings.warn("Soft-RoCE failed its own QP, so the transfer was repeated")
    return record(guest, pair, arguments)


@pytest.mark.parametrize("loss", [0, 1], ids=["clean", "lossy"])
def test_rc(guest, pair, gid, path_mtu, loss):
    if loss:
        # rxe sends these once and never again, so no requester could recover from their loss.
        for frames in FATAL_NAKS, EMPTY_READ_RESPONSES:
            guest.bridge.fault("accept", match=f"ether saddr {guest.mac} {frames}")
        guest.bridge.drop(loss)
    capture = (record_despite_rxe if loss else record)(guest, pair, f"-g {gid} {RC} {STREAMS}")
    assert opcodes_from(pair[0], capture) >= RC_RESPONSES
    assert opcodes_from(pair[1], capture) >= RC_REQUESTS
    assert path_mtu_on_wire(capture) == path_mtu
    assert not loss or guest.bridge.hits()[-1]


def test_uc_and_ud(guest, pair, gid):
    capture = record(guest, pair, f"-g {gid} {UC} {UD}")
    assert opcodes_from(pair[1], capture) >= UC_REQUESTS | UD_REQUESTS


def test_order_and_refusals(guest, pair):
    record(guest, pair, f"{ORDER} {REFUSALS}")


def test_lost_refusal_is_repeated(guest, xroce):
    guest.bridge.drop(match=f"{FATAL_NAKS} numgen inc mod 2 == 0")
    record(guest, (xroce, guest), "send_with_invalidate_revokes")
    assert guest.bridge.hits()[0] >= 2


def test_read_is_repeated_before_an_empty_request(guest, xroce):
    # Only the response that carries the case's 23 bytes is this long.
    guest.bridge.drop(match="udp dport 4791 udp length 52 @th,64,8 0x10 numgen inc mod 2 == 0")
    record(guest, (guest, xroce), "empty_requests_follow_a_read")
    assert guest.bridge.hits()[0] >= 2


def test_notifications(pair):
    verbs_pair(*pair, "no_notification_is_lost", timeout=PATIENCE)


def test_corruption(guest, pair):
    guest.bridge.corrupt(1)
    verbs_pair(*pair, "mixed_operations", timeout=PATIENCE)
    assert guest.bridge.hits()[0]


@pytest.mark.parametrize("tool", ["ib_send_bw", "ib_write_bw", "ib_read_bw"])
def test_perftest(pair, tool):
    # Not with -R: there the client connects a second time, whether or not a slow server listens.
    server, client = pair
    command = f"{tool} -x 1 -F -n 20 -s 20001"
    _, process = run_pair(server, command, client, f"{command} {server.ip}",
                          lambda _: server.run(f"ss -Hlt sport = :{STOCK_PORT}").output)
    assert " 20001 " in process.output


def test_what_only_xroce_can_serve(guest, xroce, gid):
    # rxe lets a WRITE start before its window; gives a receive with a bad key the wrong status;
    # and attaches a QP to a group without joining it, so that its IP stack drops the frames.
    record(guest, (xroce, guest), f"-g {gid} window_grants_only_its_range receive_with_bad_memory "
           "multicast_reaches_each_member_once")


def test_what_only_xroce_can_ask(guest, xroce):
    # rxe completes neither a SEND above 2 GiB nor a receive that is posted in ERR.
    record(guest, (guest, xroce), "message_too_long requests_racing_an_error_complete_once")
