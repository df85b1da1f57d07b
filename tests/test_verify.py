# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce verify, on the kinds of capture that people really have."""
import re
import struct
import zlib

import pytest

from harness import BUILD, ROOT, run

CAPTURES = ROOT / "tests/captures"
ETHERNET, RAW_IP, COOKED, COOKED_V2, WIFI = 1, 101, 113, 276, 105
IP = 14


def read_frames(name):
    data, frames = (CAPTURES / name).read_bytes()[24:], []
    while data:
        end = 16 + struct.unpack_from("<I", data, 8)[0]
        frames.append(data[16:end])
        data = data[end:]
    return frames


V4, V6 = read_frames("rc-pad.pcap"), read_frames("rc-pad-ipv6.pcap")
FRAMES = V4 + V6


def pcap(frames, link=ETHERNET, snap=65535, order="<"):
    return struct.pack(order + "IHHIIII", 0xa1b2c3d4, 2, 4, 0, 0, snap, link) + b"".join(
        struct.pack(order + "IIII", 0, 0, len(f[:snap]), len(f)) + f[:snap] for f in frames)


def pcapng(frames, link=ETHERNET):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        length = struct.pack("<I", len(body) + 12)
        return struct.pack("<I", kind) + length + body + length

    return (block(0x0a0d0d0a, struct.pack("<IHHq", 0x1a2b3c4d, 1, 0, -1))
            + block(1, struct.pack("<HHI", link, 0, 0))
            + b"".join(block(6, struct.pack("<IQII", 0, 0, len(f), len(f)) + f) for f in frames))


def patch(data, offset, new):
    return data[:offset] + new + data[offset + len(new):]


def udp_offset(frame):
    return IP + (20 if frame[IP] >> 4 == 4 else 40)


def icrc(body):
    """An implementation apart from xroce's, for an untagged frame less its last four bytes."""
    masked, udp = bytearray(body), udp_offset(body)
    variant = [1, 8, 10, 11] if udp == IP + 20 else [1, 2, 3, 7]
    for offset in [IP + n for n in variant] + [udp + 6, udp + 7, udp + 12]:
        masked[offset] = 0xff
    if udp != IP + 20:
        masked[IP] |= 0x0f
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked[IP:]))


def pad_count(frame):
    return frame[udp_offset(frame) + 9] >> 4 & 3


@pytest.fixture
def verify(tmp_path):
    def check(capture, status):
        (tmp_path / "capture").write_bytes(capture)
        result = run([BUILD / "xroce", "verify", tmp_path / "capture"], check=False)
        assert result.status == status, result
        return result.output

    return check


def totals(output):
    """Frames, RoCEv2 frames, and how many were good, bad in the ICRC, malformed and unchecked."""
    return [int(n) for n in re.findall(r"\b\d+\b", re.search(r"^\d+ frames.*", output, re.M)[0])]


def test_soft_roce_captures_are_good(verify):
    frames = [frame for path in CAPTURES.glob("*.pcap") for frame in read_frames(path.name)]
    assert len(frames) >= 375
    assert totals(verify(pcap(frames), 0)) == [len(frames)] * 3 + [0, 0, 0]


@pytest.mark.parametrize("container", [pcap, pcapng])
@pytest.mark.parametrize("link, wrap", [
    pytest.param(ETHERNET, lambda f: f, id="ethernet"),
    pytest.param(ETHERNET, lambda f: f + b"\1\2\3\4", id="fcs"),
    pytest.param(ETHERNET, lambda f: f[:12] + b"\x81\0\0\5" + f[12:], id="vlan"),
    pytest.param(ETHERNET, lambda f: f[:12] + b"\x88\xa8\0\4\x81\0\0\5" + f[12:], id="qinq"),
    pytest.param(COOKED, lambda f: bytes(14) + f[12:], id="cooked"),
    pytest.param(COOKED, lambda f: bytes(14) + b"\x81\0\0\5" + f[12:], id="cooked-vlan"),
    pytest.param(COOKED_V2, lambda f: f[12:IP] + bytes(18) + f[IP:], id="cooked-v2"),
    pytest.param(RAW_IP, lambda f: f[IP:], id="raw"),
])
def test_formats(verify, container, link, wrap):
    frames = FRAMES + [V4[0][:-1] + bytes([V4[0][-1] ^ 1])]
    output = verify(container([wrap(frame) for frame in frames], link), 1)
    assert totals(output) == [len(frames), len(frames), len(FRAMES), 1, 0, 0]
    assert f"frame {len(frames)}: 192.0.2." in output
    assert "no known mistake fits" in output


def test_big_endian_file_on_standard_input(tmp_path):
    (tmp_path / "capture").write_bytes(pcap(FRAMES, order=">"))
    with open(tmp_path / "capture") as file:
        assert totals(run([BUILD / "xroce", "verify", "-"], stdin=file).output)[2] == len(FRAMES)


def test_other_traffic_is_ignored(verify):
    others = [patch(V4[0], 12, b"\x08\x06"), patch(V4[0], IP + 9, b"\x06"),
              patch(V4[0], IP + 22, b"\0\x35"), V4[0][:5], b"", bytes(60000)]
    assert totals(verify(pcap(others + V4), 0)) == [len(others + V4), len(V4), len(V4), 0, 0, 0]
    assert "No frame was seen" in verify(pcap(others), 2)


def test_short_snap_length(verify):
    whole = sum(len(frame) <= 68 for frame in FRAMES)
    assert 0 < whole < len(FRAMES)
    output = verify(pcap(FRAMES, snap=68), 0)
    assert totals(output) == [len(FRAMES), len(FRAMES), whole, 0, 0, len(FRAMES) - whole]
    assert "tcpdump -s 0" in output


def test_no_snap_length_makes_a_good_frame_bad(verify):
    for snap in range(1, min(map(len, FRAMES))):
        assert totals(verify(pcap(FRAMES, snap=snap), 2))[2:5] == [0, 0, 0]


@pytest.mark.parametrize("container", [pcap, pcapng])
@pytest.mark.parametrize("kept", [3, 40])
def test_file_cut_off(verify, container, kept):
    output = verify(container(V4 + V6[:1])[:len(container(V4)) + kept], 0)
    assert totals(output)[2] == len(V4)
    assert f"cut off after frame {len(V4)}" in output


def zeroed(body, *offsets):
    for offset in offsets:
        body = patch(body, offset, bytes(2))
    return icrc(body)


@pytest.mark.parametrize("frames, mistake, cause", [
    (V4, lambda b: zeroed(b, IP + 2), "before filling in the IPv4 total length"),
    (V4, lambda b: zeroed(b, IP + 4), "before filling in the IPv4 id"),
    (V4, lambda b: zeroed(b, IP + 2, IP + 4), "the IPv4 total length and id"),
    (V4, lambda b: zeroed(b, IP + 2, IP + 24), "the IPv4 total length and the UDP length"),
    (V4, lambda b: icrc(patch(b, IP + 4, b"\x9a\xbc")), "id changed after the sender computed the "
     "ICRC"),
    (V6, lambda b: zeroed(b, IP + 4), "before filling in the IPv6 payload length"),
    (FRAMES, lambda b: zeroed(b, udp_offset(b) + 4), "before filling in the UDP length"),
    (FRAMES, lambda b: zeroed(b, udp_offset(b)), "before filling in the UDP source port"),
    (FRAMES, lambda b: icrc(b[:-pad_count(b)]), "left the padding out of the ICRC"),
    (FRAMES, lambda b: icrc(b)[::-1], "wrong byte order"),
    (FRAMES, lambda b: bytes(n ^ 0xff for n in icrc(b)), "did not invert the finished CRC"),
    (FRAMES, lambda b: bytes(4), "left the ICRC zero"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_known_causes(verify, frames, mistake, cause):
    bodies = [frame[:-4] for frame in frames if pad_count(frame)]
    lines = verify(pcap([body + mistake(body) for body in bodies]), 1).splitlines()[:-1]
    assert len(lines) == len(bodies) > 0
    for line in lines:
        assert re.fullmatch(rf"frame \d+: \S+ > \S+, RC .*, QP \d+, PSN \d+: bad ICRC: .*{cause}",
                            line)


def resealed(offset, new):
    body = patch(V4[0], offset, new)[:-4]
    return body + icrc(body)


@pytest.mark.parametrize("frame, complaint", [
    (resealed(IP + 29, b"\x01"), "BTH version"),
    (resealed(IP + 28, b"\x13"), "does not fit the opcode"),
    (resealed(IP + 28, b"\x01\x10"), "pad count"),
    (resealed(IP + 2, b"\0\0"), "IP and UDP lengths"),
], ids=["version", "opcode", "pad", "length"])
def test_malformed_frames(verify, frame, complaint):
    output = verify(pcap([frame]), 1)
    assert totals(output) == [1, 1, 0, 0, 1, 0]
    assert complaint in output


def test_other_partitions_and_services_are_good_roce(verify):
    output = verify(pcap([resealed(IP + 30, b"\x80\x01"), resealed(IP + 28, b"\xa4")]), 0)
    assert "xroce would drop 2" in output


def test_unreadable_files(verify):
    assert "as pcap or pcapng" in verify(b"", 2)
    assert "as pcap or pcapng" in verify(b"not a capture, but long enough to be one", 2)
    assert "link type 802.11" in verify(pcap(V4, WIFI), 2)
    assert f"cannot read past frame {len(V4)}" in verify(pcap(V4) + b"\xff" * 64, 2)
