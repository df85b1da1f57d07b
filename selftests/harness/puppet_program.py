# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The other end of Puppet. Calls arrive, and results leave, on the socket that is its stdin."""
import ctypes
import fcntl
import ipaddress
import mmap
import os
import pickle
import socket
import struct
import sys
import time
import types

import pyverbs.enums as e
from pyverbs.addr import AH, GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ, CompChannel
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.pyverbs_error import PyverbsRDMAError
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

SIZE = 1 << 20
QKEY = 0x11223344
ACCESS = (e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE | e.IBV_ACCESS_REMOTE_READ
          | e.IBV_ACCESS_REMOTE_ATOMIC)
MAP_FIXED = 0x10
USERFAULTFD_IOC_NEW, UFFDIO_API, UFFDIO_REGISTER = 0xAA00, 0xC018AA3F, 0xC020AA00
UFFD_API, UFFDIO_REGISTER_MODE_MISSING = 0xAA, 1

libc = ctypes.CDLL(None)


def name_of(value, prefix, family):
    """IBV_WC_SUCCESS becomes "SUCCESS"."""
    return family(value).name.removeprefix(prefix)


def address_vector(address, gid_index, traffic_class=0):
    gid = ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}")
    text = gid.packed.hex(":", 2)
    return AHAttr(is_global=1, gr=GlobalRoute(dgid=GID(text), sgid_index=gid_index, hop_limit=64,
                                              traffic_class=traffic_class))


class Endpoint:
    """One buffer, one CQ and the latest QP."""

    def __init__(self, device):
        self.context = Context(name=device)
        self.pd = PD(self.context)
        self.cq = CQ(self.context, 1024)
        self.mr = MR(self.pd, SIZE, ACCESS)
        self.mr.write(bytes(SIZE), SIZE)
        self.qp = self.half = None
        self.others = []

    def gid(self, index):
        """The address as `ip` writes it, or None for an empty slot."""
        gid = ipaddress.IPv6Address(self.context.query_gid(1, index).gid)
        return None if gid.is_unspecified else str(gid.ipv4_mapped or gid)

    def port(self):
        attr = self.context.query_port(1)
        return types.SimpleNamespace(active=attr.state == e.IBV_PORT_ACTIVE,
                                     mtu=128 << attr.active_mtu, gids=attr.gid_tbl_len,
                                     bad_pkeys=attr.bad_pkey_cntr)

    def event(self):
        """Wait for an asynchronous event, and return its name."""
        event = self.context.get_async_event()
        event.ack()
        return name_of(event.event_type, "IBV_EVENT_", e.ibv_event_type)

    def use_channel(self):
        """Give later QPs a CQ that can be armed."""
        self.cq = CQ(self.context, 1024, None, CompChannel(self.context))

    def arm(self):
        self.cq.req_notify()

    def open_again(self, entries=1):
        """Open the device once more, and keep it with a CQ."""
        self.others.append(CQ(Context(name=self.context.name), entries))

    def create_qp(self, service="RC"):
        if self.qp:
            self.destroy_qp()
        self.qp = QP(self.pd, QPInitAttr(qp_type=getattr(e, f"IBV_QPT_{service}"), scq=self.cq,
                                         rcq=self.cq, cap=QPCap(128, 128, 1, 1)))
        return self.qp.qp_num

    def destroy_qp(self):
        self.qp.close()
        self.qp = None

    def connect(self, address, qpn, gid_index=1, traffic_class=0, **attributes):
        attr = QPAttr(port_num=1, path_mtu=e.IBV_MTU_1024)
        attr.ah_attr = address_vector(address, gid_index, traffic_class)
        defaults = dict(dest_qp_num=qpn, qp_access_flags=ACCESS, qkey=QKEY, max_rd_atomic=4,
                        max_dest_rd_atomic=4, min_rnr_timer=12, timeout=17, retry_cnt=7,
                        rnr_retry=7)
        for name, value in {**defaults, **attributes}.items():
            setattr(attr, name, value)
        self.qp.to_rts(attr)

    def qkey(self):
        return self.qp.query(e.IBV_QP_QKEY)[0].qkey

    def create_ah(self, address, gid_index=1):
        AH(self.pd, attr=address_vector(address, gid_index)).close()

    def relax_ordering(self):
        """Replace the buffer."""
        self.mr = MR(self.pd, SIZE, ACCESS | e.IBV_ACCESS_RELAXED_ORDERING)

    def region(self):
        return self.mr.buf, self.mr.rkey

    def read(self, length, offset=0):
        return self.mr.read(length, offset)

    def write(self, data, offset=0):
        self.mr.write(data, len(data), offset)

    def _pages(self):
        """The address and length of the whole pages in the second half of the buffer."""
        return (self.mr.buf + SIZE // 2) & -mmap.PAGESIZE, SIZE // 2

    def _call_on_pages(self, function, *arguments):
        assert function(*map(ctypes.c_long, (*self._pages(), *arguments))) != -1

    def unmap_half(self):
        self._call_on_pages(libc.munmap)

    def withhold_half(self):
        """Make the pages missing, under a userfaultfd that nobody answers."""
        self._call_on_pages(libc.madvise, mmap.MADV_DONTNEED)
        with open("/dev/userfaultfd") as device:
            fd = fcntl.ioctl(device, USERFAULTFD_IOC_NEW, 0)
        fcntl.ioctl(fd, UFFDIO_API, struct.pack("3Q", UFFD_API, 0, 0))
        fcntl.ioctl(fd, UFFDIO_REGISTER,
                    struct.pack("4Q", *self._pages(), UFFDIO_REGISTER_MODE_MISSING, 0))

    def overlay_half(self, path):
        """Give the pages a region of their own, then map a file there and touch none of it.

        Returns the region, and the offset of the pages in the buffer.
        """
        address, length = self._pages()
        self.half = MR(self.pd, length, ACCESS, address=address)
        with open(path) as file:
            self._call_on_pages(libc.mmap, mmap.PROT_READ | mmap.PROT_WRITE,
                                mmap.MAP_PRIVATE | MAP_FIXED, file.fileno(), 0)
        return (address, self.half.rkey), address - self.mr.buf

    def deregister_half(self):
        self.half.close()

    def _list(self, length, offset, lkey=None):
        return dict(num_sge=1, sg=[SGE(self.mr.buf + offset, length, lkey or self.mr.lkey)])

    def post_recv(self, length, offset=0):
        self.qp.post_recv(RecvWR(**self._list(length, offset)))

    def post_send(self, length, offset=0, opcode="SEND", region=(0, 0), lkey=None):
        wr = SendWR(opcode=getattr(e, f"IBV_WR_{opcode}"), **self._list(length, offset, lkey))
        wr.set_wr_rdma(region[1], region[0])
        self.qp.post_send(wr)

    def post_fetch_add(self, region, addend):
        """The old value arrives at the start of the buffer."""
        wr = SendWR(opcode=e.IBV_WR_ATOMIC_FETCH_AND_ADD, **self._list(8, 0))
        wr.set_wr_atomic(region[1], region[0], addend)
        self.qp.post_send(wr)

    def poll(self):
        """The next completion, or None."""
        count, completions = self.cq.poll(1)
        if not count:
            return None
        wc = completions[0]
        return types.SimpleNamespace(status=name_of(wc.status, "IBV_WC_", e.ibv_wc_status),
                                     length=wc.byte_len, pkey_index=wc.pkey_index)

    def completion(self):
        while not (wc := self.poll()):
            time.sleep(0.0001)
        return wc

    def timed_send(self, length):
        """Returns the status, and the seconds from before the post to after the completion."""
        start = time.monotonic()
        self.post_send(length)
        return self.completion().status, time.monotonic() - start


def main():
    endpoint = Endpoint(sys.argv[1])
    channel = socket.socket(fileno=0).makefile("rwb")
    while channel.peek(1):
        method, arguments, options = pickle.load(channel)
        try:
            result = getattr(endpoint, method)(*arguments, **options)
        except PyverbsRDMAError as error:
            result = OSError(abs(error.error_code), os.strerror(abs(error.error_code)))
        pickle.dump(result, channel)
        channel.flush()


if __name__ == "__main__":
    main()
