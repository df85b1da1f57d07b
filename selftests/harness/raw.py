# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A client that speaks include/xroce/control.h itself, and so can do what the library will not."""
import contextlib
import enum
import os
import re
import socket
import struct

from .paths import ROOT
from .process import TIMEOUT

HEADER = (ROOT / "include/xroce/control.h").read_text()
VERSION = int(re.search(r"XROCE_CONTROL_VERSION (\d+)", HEADER)[1])
Op = enum.IntEnum("Op", re.findall(r"^\tXROCE_(\w+),", HEADER, re.M), start=0)

# The kernel's command numbers.
Verb = enum.IntEnum("Verb", dict(ALLOC_PD=3, DEALLOC_PD=4, REG_MR=9, DEREG_MR=13, CREATE_CHANNEL=17,
                                 CREATE_CQ=18, DESTROY_CQ=20, CREATE_QP=24, QUERY_QP=25,
                                 MODIFY_QP=26, DESTROY_QP=27))
Cm = enum.IntEnum("Cm", dict(CREATE_ID=0, DESTROY_ID=1, LISTEN=7, MIGRATE_ID=18))
RDMA_PS_TCP, IBV_QPT_RC, IBV_QPT_UD, IBV_QPS_INIT = 0x106, 2, 4, 1
IBV_QP_STATE, IBV_QP_PKEY_INDEX, IBV_QP_PORT, IBV_QP_QKEY = 1, 1 << 4, 1 << 5, 1 << 6
ROOM = 256


@contextlib.contextmanager
def identity(uid, gid, groups):
    before = os.getegid(), os.getgroups()
    try:
        os.setgroups(groups)
        os.setegid(gid)
        os.seteuid(uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(before[0])
        os.setgroups(before[1])


def first_word(data):
    return struct.unpack_from("I", data)[0]


class RawClient:
    """A refusal raises OSError. Descriptors from the latest reply are in `fds`."""

    def __init__(self, host, uid=0, gid=0, groups=(), hello=True):
        self.fds = []
        self.socket = host.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        host.lab.own(self)
        with identity(uid, gid, groups):
            self.socket.connect("\0xroce")
        self.socket.settimeout(TIMEOUT)
        if hello:
            self.call(Op.HELLO, VERSION)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._close_fds()
        self.socket.close()

    def _close_fds(self):
        while self.fds:
            os.close(self.fds.pop())

    def send(self, op, arg=0, body=b"", fds=()):
        socket.send_fds(self.socket, [struct.pack("II", op, arg) + body], fds)

    def receive(self):
        """The reply's value and body."""
        self._close_fds()
        reply, self.fds, *_ = socket.recv_fds(self.socket, 1 << 16, 4)
        if not reply:
            raise ConnectionResetError("the daemon hung up")
        error, value = struct.unpack_from("II", reply)
        if error:
            raise OSError(error, os.strerror(error))
        return value, reply[8:]

    def call(self, *request, **options):
        self.send(*request, **options)
        return self.receive()

    def open_device(self):
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            return self.call(Op.OPEN_DEVICE, fds=[memory.fileno()])[0]

    def open_cm(self):
        return self.call(Op.OPEN_CM)[0]

    def verb(self, file, command, layout, *fields, fds=()):
        body = struct.pack(f"={layout}", *fields)
        header = struct.pack("IHH", command, 2 + len(body) // 4, ROOM // 4)
        return self.call(Op.UVERBS, file, header + body, fds=fds)[1]

    def cm(self, file, command, layout, *fields):
        body = struct.pack(f"={layout}", *fields)
        return self.call(Op.UCMA, file, struct.pack("IHH", command, len(body), ROOM) + body)[1]

    def alloc_pd(self, file):
        return first_word(self.verb(file, Verb.ALLOC_PD, "8x"))

    def reg_mr(self, file, pd):
        return first_word(self.verb(file, Verb.REG_MR, "32xI4x", pd))

    def create_channel(self, file):
        return first_word(self.verb(file, Verb.CREATE_CHANNEL, "8x"))

    def create_cq(self, file, entries=1, channel=-1):
        return first_word(self.verb(file, Verb.CREATE_CQ, "16xI4xi4x", entries, channel))

    def create_qp(self, file, pd, cq, qp_type=IBV_QPT_RC):
        return first_word(self.verb(file, Verb.CREATE_QP, "16x3I25xB2x", pd, cq, cq, qp_type))

    def init_ud_qp(self, file, qp, qkey, fds=()):
        mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY
        self.verb(file, Verb.MODIFY_QP, "64x3I20xB7xB7x", qp, mask, qkey, IBV_QPS_INIT, 1, fds=fds)

    def create_id(self, file):
        return first_word(self.cm(file, Cm.CREATE_ID, "Q8xHB5x", 1, RDMA_PS_TCP, IBV_QPT_RC))
