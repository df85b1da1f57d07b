# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Recording RoCE frames. They wait in a socket, so none is still on its way when they are read."""
import contextlib
import socket
import struct

ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
UDP_4791 = b"\x12\xb7"


def packet_socket(host, interface):
    raw = host.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    raw.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 128 << 20)
    raw.bind((interface, ETH_P_ALL))
    return raw


def is_roce(frame):
    if frame[12:14] == b"\x08\x00":
        return frame[23] == socket.IPPROTO_UDP and frame[36:38] == UDP_4791
    return (frame[12:14] == b"\x86\xdd" and frame[20] == socket.IPPROTO_UDP
            and frame[56:58] == UDP_4791)


class Capture:
    def __init__(self, host, interface):
        self._socket = packet_socket(host, interface)
        self._frames = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.frames()
        self._socket.close()

    def frames(self):
        """Every frame so far."""
        with contextlib.suppress(BlockingIOError):
            while self._socket.fileno() >= 0:
                frame = self._socket.recv(65536, socket.MSG_DONTWAIT)
                if is_roce(frame):
                    self._frames.append(frame)
        return self._frames

    def save(self, path):
        """Write a pcap file, without times."""
        with open(path, "wb") as pcap:
            pcap.write(struct.pack("<IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 65536, 1))
            for frame in self.frames():
                pcap.write(struct.pack("<IIII", 0, 0, len(frame), len(frame)) + frame)
        return path
