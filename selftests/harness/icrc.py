# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""An ICRC that shares nothing with the product's: zlib's CRC-32 over an untagged frame."""
import zlib

ETHERNET = 14


def udp_offset(frame):
    first = frame[ETHERNET]
    return ETHERNET + ((first & 15) * 4 if first >> 4 == 4 else 40)


def icrc_offset(frame):
    """Found from the IP length, because Ethernet pads short frames."""
    ip = frame[ETHERNET:]
    if ip[0] >> 4 == 4:
        return ETHERNET + int.from_bytes(ip[2:4], "big") - 4
    return ETHERNET + 40 + int.from_bytes(ip[4:6], "big") - 4


def icrc(frame):
    ip = bytearray(frame[ETHERNET:icrc_offset(frame)])
    udp = udp_offset(frame) - ETHERNET
    if ip[0] >> 4 == 4:
        masked = [1, 8, 10, 11]  # TOS, TTL, checksum
    else:
        ip[0] |= 0x0F
        masked = [1, 2, 3, 7]  # traffic class, flow label, hop limit
    for i in masked + [udp + 6, udp + 7, udp + 12]:  # UDP checksum, BTH byte 4
        ip[i] = 0xFF
    return zlib.crc32(b"\xff" * 8 + ip).to_bytes(4, "little")


def icrc_ok(frame):
    offset = icrc_offset(frame)
    return frame[offset:offset + 4] == icrc(frame)
