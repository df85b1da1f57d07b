# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce verify, on the kinds of capture that people really have."""
import bz2
import gzip
import random
import re
import struct
import subprocess
import zlib

import pytest

from harness import BUILD, ROOT, run
from harness.needs import need, need_built

CAPTURES = ROOT / "tests/captures"
LOOPBACK, ETHERNET, RAW_IP, COOKED, COOKED_V2, WIFI = 0, 1, 101, 113, 276, 105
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
SOFT_ROCE = [frame for path in sorted(CAPTURES.glob("*.pcap")) for frame in read_frames(path.name)]


def pcap(frames, link=ETHERNET, snap=65535, order="<"):
    return struct.pack(order + "IHHIIII", 0xa1b2c3d4, 2, 4, 0, 0, snap, link) + b"".join(
        struct.pack(order + "IIII", 0, 0, len(f[:snap]), len(f)) + f[:snap] for f in frames)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def pcapng(frames, link=ETHERNET, snap=0, order="<"):
    return (block(0x0a0d0d0a, struct.pack(order + "IHHq", 0x1a2b3c4d, 1, 0, -1), order)
            + block(1, struct.pack(order + "HHI", link, 0, snap), order)
            + b"".join(block(6, struct.pack(order + "IQII", 0, 0, len(f), len(f)) + f, order)
                       for f in frames))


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


def damaged(frame):
    return frame[:-1] + bytes([frame[-1] ^ 1])


@pytest.fixture(scope="module")
def sanitized():
    return need_built(BUILD / "asan/xroce")


@pytest.fixture
def verify(sanitized, tmp_path):
    def check(capture, *statuses):
        (tmp_path / "capture").write_bytes(capture)
        result = run([sanitized, "verify", tmp_path / "capture"], check=False)
        assert result.status in statuses, result
        assert not re.search("Sanitizer|runtime error", result.output), result
        return result.output

    return check


def totals(output):
    """Frames, RoCEv2 frames, and how many were good, bad in the ICRC, malformed and unchecked."""
    return [int(n) for n in re.findall(r"\b\d+\b", re.search(r"^\d+ frames.*", output, re.M)[0])]


def test_soft_roce_captures_are_good(verify):
    assert len(SOFT_ROCE) >= 375
    assert totals(verify(pcap(SOFT_ROCE), 0)) == [len(SOFT_ROCE)] * 3 + [0, 0, 0]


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
    pytest.param(LOOPBACK, lambda f: b"\2\0\0\0" + f[IP:], id="loopback"),
])
def test_formats(verify, container, link, wrap):
    frames = FRAMES + [damaged(V4[0])]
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
    (FRAMES, lambda b: icrc(patch(b, udp_offset(b), b"\x9a\xbc")), "source port was rewritten, as "
     "by NAT, after the sender computed the ICRC"),
    ([patch(f, udp_offset(f), b"\x12\xb7") for f in FRAMES],
     lambda b: icrc(patch(b, udp_offset(b), b"\xc0\x01")), "source port was rewritten to 4791 "
     "after the sender computed the ICRC"),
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
    (resealed(IP + 2, b"\x10\0"), "IP and UDP lengths"),
], ids=["version", "opcode", "pad", "short", "long"])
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
    assert "packed with bzip2" in verify(bz2.compress(pcap(V4)), 2)


@pytest.mark.parametrize("argument, cause", [
    ("absent", "absent as pcap or pcapng: No such file"), (".", "Is a directory"),
    ("- <&-", "standard input as pcap or pcapng: Bad file descriptor")])
def test_input_that_cannot_be_read(sanitized, argument, cause):
    result = run(["sh", "-c", f"{sanitized} verify {argument}"], check=False)
    assert result.status == 2 and cause in result.output


def test_source_port_4791_is_not_blamed_for_other_damage(verify):
    assert "no known mistake fits" in verify(pcap([damaged(resealed(IP + 20, b"\x12\xb7"))]), 1)


def compress(program, data):
    need(program)
    small_blocks = ["-B4"] if program == "lz4" else []
    return subprocess.check_output([program, "-qc", *small_blocks], input=data)


COMPRESSORS = pytest.mark.parametrize("program", ["gzip", "xz", "zstd", "pzstd", "lz4"])
# Other traffic that does not compress, so that a file takes several reads.
NOISE = [bytes(IP) + random.Random(seed).randbytes(60000) for seed in range(5)]


@COMPRESSORS
@pytest.mark.parametrize("container", [pcap, pcapng])
def test_compressed(verify, program, container):
    capture = container(V4 + NOISE + V6 * 100 + [damaged(V4[0])])
    assert verify(compress(program, capture), 1) == verify(capture, 1)


@COMPRESSORS
def test_compressed_in_parts_through_a_pipe(sanitized, program):
    capture = pcap(FRAMES)
    parts = b"".join(compress(program, part) for part in (capture[:1], b"", capture[1:]))
    result = subprocess.run(["bash", "-c", f"dd bs=1 status=none | {sanitized} verify -"],
                            input=parts, capture_output=True, check=True)
    assert result.stdout.decode().splitlines() == [
        "{0} frames, {0} of them RoCEv2: {0} good, 0 with a bad ICRC, 0 malformed, 0 not checked"
        .format(len(FRAMES))]


@COMPRESSORS
def test_compressed_file_cut_off_or_damaged(verify, program):
    packed = compress(program, pcap(V4 + NOISE))
    assert f"cut off after frame {len(V4 + NOISE)}" in verify(packed[:-1], 0)
    assert "cut off after frame" in verify(packed[:-70000], 0)
    assert "cut off before its first frame" in verify(packed[:14], 2)
    output = verify(damaged(packed), 2)
    assert re.search(rf"cannot read .*: {program.lstrip('p')}: \w", output)
    assert "tcpdump misses" not in output


def test_mergecap_of_different_interfaces(verify, tmp_path):
    need("mergecap")
    parts = {"ethernet": pcap(V4, snap=262144), "snapped": pcap(V6, snap=70),
             "cooked": pcap([bytes(14) + f[12:] for f in V6], COOKED, snap=9000),
             "wifi": pcap(V4, WIFI), "raw": pcap([damaged(V4[0])[IP:]], RAW_IP)}
    for name, capture in parts.items():
        (tmp_path / name).write_bytes(capture)
    run(["mergecap", "-a", "-w", "merged", *parts], cwd=tmp_path)
    merged, count = (tmp_path / "merged").read_bytes(), 2 * len(FRAMES) + 1
    for output in verify(merged, 1), verify(gzip.compress(merged), 1):
        assert totals(output) == [count, count - len(V4), len(FRAMES), 1, 0, len(V6)]
        assert f"frame {count}: " in output and "the snap length was 70 bytes" in output
        assert re.search(f"^{len(V4)} skipped: .* link type 802.11", output, re.M)


def every_kind_of_block(frame):
    """Two sections, with four frames of which one is cut."""
    lengths = struct.pack("<II", len(frame), len(frame))
    return (pcapng([frame[IP:]], RAW_IP, order=">") + pcapng([], snap=len(frame))
            + block(5, bytes(12)) + block(0xbad, b"") + block(3, lengths[:4] + frame)
            + block(3, struct.pack("<I", 2000) + patch(frame, IP + 2, b"\x07\0"))
            + block(2, struct.pack("<HHQ", 0, 7, 0) + lengths + frame))


def test_pcapng_sections_and_block_types(verify):
    assert totals(verify(every_kind_of_block(V4[0]), 0)) == [4, 4, 3, 0, 0, 1]


@pytest.mark.parametrize("tail, cause", [
    (struct.pack("<III", 6, 8, 8), "impossible length"),
    (struct.pack("<III", 6, 13, 13), "impossible length"),
    (struct.pack("<III", 6, 0xfffffffc, 0), "impossible length"),
    (struct.pack("<III", 6, 12, 16), "two lengths differ"),
    *((block(kind, b""), "too short for its type") for kind in (1, 2, 3, 6)),
    (block(6, struct.pack("<IQII", 1, 0, 0, 0)), "interface has not been described"),
    (pcapng([])[:28] + block(3, bytes(4)), "interface has not been described"),
    (block(6, struct.pack("<IQII", 0, 0, 5, 5) + bytes(4)), "longer than its block"),
    (block(3, b"\xff" * 4), "longer than its block"),
    (patch(pcapng([]), 8, b"junk"), "no byte-order magic"),
    (patch(pcapng([]), 12, b"\2"), "version is not 1"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damaged_pcapng(verify, tail, cause):
    assert re.search(f"cannot read past frame {len(V4)}: .*{cause}", verify(pcapng(V4) + tail, 2))


def test_pcapng_cut_anywhere(verify):
    capture = every_kind_of_block(min(V4, key=len))
    for length in range(0, len(capture), 9):
        output = verify(capture[:length], 0, 2)
        assert "cannot read past" not in output and ("as pcap or pcapng" in output) == (length < 28)


def ethernet(kind, payload):
    return bytes(12) + struct.pack(">H", kind) + payload


def ipv4(protocol, payload, fragment=0):
    return ethernet(0x0800, struct.pack(">BxHxxHBBxx8x", 0x45, 20 + len(payload), fragment, 64,
                                        protocol) + payload)


def ipv6(protocol, payload):
    return ethernet(0x86dd, struct.pack(">BxxxHBB32x", 0x60, len(payload), protocol, 64) + payload)


def udp(port, payload):
    return struct.pack(">HHHxx", 50000, port, 8 + len(payload)) + payload


def gre(flags, kind, payload):
    return struct.pack(">HH", flags, kind) + bytes(4 * flags.bit_count()) + payload


def vxlan(frame, port=4789):
    return udp(port, b"\x08" + bytes(7) + frame)


def is_v4(frame):
    return frame[IP] >> 4 == 4


TUNNELS = {
    "vxlan": lambda f: ipv4(17, vxlan(f)),
    "vxlan-linux": lambda f: ipv6(17, vxlan(f, 8472)),
    "vxlan-vlan-fcs": lambda f: ipv4(17, vxlan(f[:12] + b"\x81\0\0\5" + f[12:])) + b"\1\2\3\4",
    "vxlan-gpe": lambda f: ipv4(17, udp(4790, struct.pack("BxxB4x", 12, 2 - is_v4(f)) + f[IP:])),
    "geneve": lambda f: ipv4(17, udp(6081, struct.pack(">BxH4xHBB4x", 2, 0x6558, 0, 0, 1) + f)),
    "gre": lambda f: ipv4(47, bytes(2) + f[12:]),
    "gretap": lambda f: ipv4(47, gre(0xb000, 0x6558, f)),
    "ip6gretap": lambda f: ipv6(60, b"\x2f\0\4\1\4\1\1\0" + gre(0, 0x6558, f)),
    "gre-in-udp": lambda f: ipv4(17, udp(4754, gre(0x2000, 0x6558, f))),
    "erspan-1": lambda f: ipv4(47, gre(0, 0x88be, f)),
    "erspan-2": lambda f: ipv4(47, gre(0x1000, 0x88be, b"\x10" + bytes(7) + f)),
    "erspan-3": lambda f: ipv4(47, gre(0x1000, 0x22eb, b"\x20" + bytes(11) + f)),
    "erspan-3-subheader": lambda f: ipv4(47, gre(0x1000, 0x22eb,
                                                 struct.pack(">B9xH8x", 0x20, 1) + f)),
    "erspan-3-ip": lambda f: ipv4(47, gre(0, 0x22eb, struct.pack(">B9xH", 0x20, 0x800) + f[IP:])),
    "ip-in-ip": lambda f: ipv4(4 if is_v4(f) else 41, f[IP:]),
    "mpls": lambda f: ipv4(47, gre(0, 0x8847, b"\0\1\0\x40\0\2\1\x40" + f[IP:])),
    "vxlan-in-erspan": lambda f: ipv4(47, gre(0, 0x88be, ipv4(17, vxlan(f)))),
}


@pytest.mark.parametrize("name", TUNNELS)
def test_tunnels(verify, name):
    frames, count = FRAMES + [damaged(V4[0])], len(FRAMES) + 1
    output = verify(pcap(map(TUNNELS[name], frames)), 1)
    assert totals(output) == [count, count, len(FRAMES), 1, 0, 0]
    assert output == (verify(pcap(frames), 1)
                      + f"{count} of the RoCEv2 frames were inside a tunnel.\n")


def test_wireshark_finds_roce_in_those_tunnels(tmp_path):
    need("tshark")
    names = [name for name in TUNNELS if name != "erspan-3-ip"]  # which Wireshark 4.0 lacks
    (tmp_path / "capture").write_bytes(pcap(TUNNELS[name](V4[0]) for name in names))
    layers = subprocess.check_output(
        ["tshark", "-r", tmp_path / "capture", "-dudp.port==8472,vxlan", "-Tfields",
         "-eframe.protocols"], text=True).split()
    assert [name for name, line in zip(names, layers) if "infiniband" in line] == names


def test_no_cut_makes_a_tunnelled_frame_bad(verify):
    """In pcapng, where each block has an allocation of its own for ASan to guard."""
    frames = [wrap(frame) for wrap in TUNNELS.values() for frame in (V4[0], V6[0])]
    cuts = [frame[:length] for frame in frames for length in range(len(frame) - 4)]
    for link, strip in (ETHERNET, 0), (RAW_IP, IP), (LOOPBACK, IP - 4), (COOKED_V2, 0):
        counts = totals(verify(pcapng([cut[strip:] for cut in cuts], link), 2))
        assert counts[0] == len(cuts) and counts[2:5] == [0, 0, 0]


def test_random_damage_to_tunnels(verify):
    rng, frames = random.Random(1), []
    for wrap in [*TUNNELS.values(), bytes] * 1000:
        frame = bytearray(wrap(rng.choice(FRAMES)))
        for _ in range(rng.randint(1, 4)):
            frame[rng.randrange(min(len(frame), 150))] = rng.choice([0, 255, rng.randrange(256)])
        frames.append(bytes(frame[:rng.choice([None, rng.randrange(200)])]))
    count, _, *verdicts = totals(verify(pcapng(frames), 1))
    assert count == len(frames) and all(verdicts)


def test_roce_v1(verify):
    frames = [ethernet(0x8915, V6[0][IP:]), ethernet(0x8100, b"\0\5\x89\x15" + V6[0][IP:])]
    frames.append(TUNNELS["erspan-2"](frames[0]))
    for output in verify(pcap(frames), 2), verify(pcap(frames + V4), 0):
        assert "3 skipped: they are RoCEv1" in output and "tcpdump misses" not in output


LONG = [frame for frame in SOFT_ROCE if len(frame) > 300]


@pytest.mark.parametrize("wrap, length", [(bytes, 128), (TUNNELS["erspan-2"], 178)],
                         ids=["span", "erspan"])
def test_frames_cut_by_a_mirror_port(verify, wrap, length):
    output = verify(pcap([wrap(frame[:128]) for frame in LONG]), 2)
    assert totals(output) == [len(LONG), len(LONG), 0, 0, 0, len(LONG)]
    assert f"cut to {length} bytes" in output and "snap length" not in output


@pytest.mark.parametrize("form", ["pcap", "pcapng"])
def test_editcap_snap_length(verify, tmp_path, form):
    need("editcap")
    (tmp_path / "whole").write_bytes(pcapng(LONG + [TUNNELS["vxlan"](LONG[0])], snap=262144))
    run(["editcap", "-F", form, "-s", "128", "whole", "cut"], cwd=tmp_path)
    output = verify((tmp_path / "cut").read_bytes(), 2)
    assert f"{len(LONG) + 1} not checked: the snap length was 128 bytes" in output


@pytest.mark.parametrize("capture, line", [
    (pcap([ipv4(17, vxlan(LONG[0])[:200], fragment=0x2000), ipv4(17, V4[0], fragment=25)]),
     "1 not checked: .* IP fragments"),
    (pcap([ipv6(44, b"\x11\0\0\1\0\0\0\0" + udp(4791, bytes(400))[:200])]),
     "1 not checked: .* IP fragments"),
    (pcap([ipv6(0, b"\x11" + bytes(7) + V6[0][IP + 40:])]), "1 not checked: .* extension headers"),
    (pcap([ipv4(47, gre(0, 0x8949, V4[0]))]), "1 skipped: their tunnel"),
    (pcap(V4[:1], snap=30), "1 skipped: they end within their headers"),
    (pcap(LONG[:1], snap=128) + pcap(LONG[:1], snap=96)[24:], "2 not checked: .* 96 to 128 bytes"),
], ids=["fragment", "ipv6-fragment", "ipv6-option", "tunnel", "headers", "two-lengths"])
def test_nothing_is_skipped_in_silence(verify, capture, line):
    output = verify(capture, 2)
    assert re.search(f"^{line}", output, re.M) and "tcpdump misses" not in output
