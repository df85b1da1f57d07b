# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""FLUSH with xroce at one end and rxe at the other."""
from harness.programs import verbs_pair
from interop.frames import EMPTY_READ_RESPONSES, opcodes_from
from interop.guest import PATIENCE

FLUSH = 0x1C
TRANSFERS = "flush_follows_writes flushes_mix_with_reads"
REFUSALS = "flush_needs_the_key_to_allow_it flush_needs_the_qp_to_allow_it"


def test_flush(guest, pair):
    with guest.bridge.capture(guest) as capture:
        verbs_pair(*pair, f"{TRANSFERS} {REFUSALS}", timeout=PATIENCE)
    assert FLUSH in opcodes_from(pair[1], capture)


def test_lost_request_is_repeated(guest, xroce):
    # Not from rxe, which repeats a FLUSH with the address 0.
    guest.bridge.drop(match=f"udp dport 4791 @th,64,8 {FLUSH} numgen inc mod 3 == 1")
    verbs_pair(guest, xroce, "flush_follows_writes", timeout=PATIENCE)
    assert guest.bridge.hits()[0]


def test_lost_response_is_repeated(guest, xroce):
    # Not by rxe, which ignores a duplicate FLUSH.
    guest.bridge.drop(match=f"{EMPTY_READ_RESPONSES} numgen inc mod 3 == 0")
    verbs_pair(xroce, guest, "flush_follows_writes", timeout=PATIENCE)
    assert guest.bridge.hits()[0]
