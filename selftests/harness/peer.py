# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A scripted RoCEv2 endpoint, which sends and receives raw frames on a host without a daemon."""
import dataclasses
import enum
import socket
import struct

from .capture import is_roce, packet_socket
from .icrc import icrc, icrc_offset, icrc_ok, udp_offset
from .process import Failure

ROCE_PORT = 4791
DONT_FRAGMENT = 0x4000
ACK_WITHOUT_CREDITS = 0x1F

# RC opcodes. Add UC or UD for those services.
Op = enum.IntEnum("Op", """
    SEND_FIRST SEND_MIDDLE SEND_LAST SEND_LAST_IMM SEND_ONLY SEND_ONLY_IMM
    WRITE_FIRST WRITE_MIDDLE WRITE_LAST WRITE_LAST_IMM WRITE_ONLY WRITE_ONLY_IMM
    READ READ_FIRST READ_MIDDLE READ_LAST READ_ONLY ACK ATOMIC_ACK COMPARE_SWAP FETCH_ADD
""", start=0)
UC, UD = 0x20, 0x60
CNP = 0x81


def reth(address, rkey, length):
    return struct.pack("!QII", address, rkey, length)


def aeth(syndrome=ACK_WITHOUT_CREDITS, msn=0):
    return struct.pack("!I", syndrome << 24 | msn)


@dataclasses.dataclass
class Packet:
    opcode: int
    psn: int
    body: bytes = b""  # extended headers and payload
    qpn: int = 0
    ack_request: bool = False
    migrated: bool = False
    pkey: int = 0xFFFF
    source_port: int = 0xC123

    @classmethod
    def parse(cls, frame):
        udp = udp_offset(frame)
        port, opcode, flags, pkey, qpn, psn = struct.unpack_from("!H6xBBHII", frame, udp)
        body = frame[udp + 20:icrc_offset(frame) - (flags >> 4 & 3)]
        return cls(opcode, psn & 0xFFFFFF, body, qpn & 0xFFFFFF, bool(psn >> 31),
                   bool(flags & 0x40), pkey, port)

    def datagram(self):
        """From the UDP header to the room for the ICRC."""
        pad = -len(self.body) % 4
        bth = struct.pack("!BBHII", self.opcode, self.migrated << 6 | pad << 4, self.pkey,
                          self.qpn, self.ack_request << 31 | self.psn)
        payload = bth + self.body + bytes(pad + 4)
        return struct.pack("!HHHH", self.source_port, ROCE_PORT, 8 + len(payload), 0) + payload

    @property
    def is_probe(self):
        """A Get of the CM's ClassPortInfo or its answer, by which xroce tests for batches."""
        mad = self.body[8:]
        return self.qpn == 1 and mad[1:2] == b"\x07" and mad[16:18] == b"\x00\x01"

    @property
    def is_nak(self):
        return self.opcode == Op.ACK and self.body[0] >> 5 != 0


def patched(frame, offset, data):
    """An IPv4 frame as a router would change it: with a new header checksum and the old ICRC."""
    frame = bytearray(frame)
    frame[offset:offset + len(data)] = data
    frame[24:26] = bytes(2)
    frame[24:26] = (-sum(struct.unpack_from("!10H", frame, 14)) % 0xFFFF).to_bytes(2, "big")
    return bytes(frame)


class Peer:
    """Talks IPv4 to `target`. Set `target_qpn` before sending."""

    QPN = 0x1234

    def __init__(self, host, target):
        self.target_qpn = None
        self._ethernet = bytes.fromhex((target.mac + host.mac).replace(":", "") + "0800")
        self._addresses = socket.inet_aton(host.ip) + socket.inet_aton(target.ip)
        self._socket = packet_socket(host, "eth0")
        self._socket.settimeout(20)
        # Otherwise the kernel answers each frame with an ICMP error.
        self._port = host.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._port.bind(("", ROCE_PORT))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._socket.close()
        self._port.close()

    def frame(self, opcode, psn, body=b"", ipv4_id=0, **fields):
        datagram = Packet(opcode, psn, body, **{"qpn": self.target_qpn, **fields}).datagram()
        ip = struct.pack("!BxHHHBBxx", 0x45, 20 + len(datagram), ipv4_id, DONT_FRAGMENT, 64,
                         socket.IPPROTO_UDP)
        frame = patched(self._ethernet + ip + self._addresses + datagram, 0, b"")
        return frame[:-4] + icrc(frame)

    def send_frame(self, frame):
        self._socket.send(frame)

    def send_datagram(self, payload):
        self._port.sendto(payload, (socket.inet_ntoa(self._addresses[4:]), ROCE_PORT))

    def send(self, *arguments, **fields):
        self.send_frame(self.frame(*arguments, **fields))

    def receive_frame(self):
        frame = b""
        while not is_roce(frame) or Packet.parse(frame).is_probe:
            try:
                frame = self._socket.recv(65536)
            except TimeoutError:
                raise Failure("the scripted peer got no packet") from None
        if not icrc_ok(frame):
            raise Failure(f"bad ICRC in {frame.hex()}")
        return frame

    def receive(self):
        return Packet.parse(self.receive_frame())

    def receive_until(self, opcode, psn):
        """Every packet up to and including that one, or up to a NAK."""
        packets = [self.receive()]
        while (packets[-1].opcode, packets[-1].psn) != (opcode, psn) and not packets[-1].is_nak:
            packets.append(self.receive())
        return packets
