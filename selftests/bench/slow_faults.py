# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""How much do one client's slow page faults delay another client? Run as root, after `make`.

A bystander times small SENDs while a peer READs memory that a second client of the same daemon has
put under a userfaultfd that nobody answers, or has mapped from a slow file.
"""
import contextlib
import ctypes
import errno
import os
import stat
import statistics
import struct
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import Lab  # noqa: E402
from harness.puppet import Connection  # noqa: E402

DELAY = 0.1
SIZE = 1 << 20
SECONDS = 2
CLONE_NEWNS, MS_SLAVE_REC, MNT_DETACH = 0x20000, 0x84000, 2
LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 42

libc = ctypes.CDLL(None, use_errno=True)


def answer(opcode, node, body):
    """A FUSE file system in which every name is a file of zeros that takes DELAY to read."""
    def attributes(node):
        mode = (stat.S_IFDIR if node == 1 else stat.S_IFREG) | 0o555
        return struct.pack("=QQ44xII20x", node, SIZE, mode, 1)

    if opcode == INIT:
        return struct.pack("=II56x", 7, 31)
    if opcode == LOOKUP:
        return struct.pack("=Q32x", 2) + attributes(2)
    if opcode == GETATTR:
        return bytes(16) + attributes(node)
    if opcode == OPEN:
        return bytes(16)
    if opcode == READ:
        time.sleep(DELAY)
        return bytes(struct.unpack_from("16xI", body)[0])
    return None


def serve(device):
    with contextlib.suppress(OSError):
        while request := os.read(device, 2 * SIZE):
            opcode, unique, node = struct.unpack_from("4xIQQ", request)
            if opcode not in (FORGET, BATCH_FORGET):
                reply = answer(opcode, node, request[40:])
                error, reply = (-errno.ENOSYS, b"") if reply is None else (0, reply)
                os.write(device, struct.pack("IiQ", 16 + len(reply), error, unique) + reply)


@contextlib.contextmanager
def slow_file():
    with tempfile.TemporaryDirectory() as directory:
        device = os.open("/dev/fuse", os.O_RDWR)
        options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
        if libc.mount(b"slow", directory.encode(), b"fuse", 0, options.encode()):
            sys.exit(f"cannot mount FUSE: {os.strerror(ctypes.get_errno())}")
        threading.Thread(target=serve, args=[device], daemon=True).start()
        try:
            yield f"{directory}/zeros"
        finally:
            libc.umount2(directory.encode(), MNT_DETACH)


def measure(name, hosts, bystander, prepare):
    slow = Connection(*hosts, timeout=22)
    prepare(slow.b)
    address, key = slow.b.region()
    times, statuses, end = [], set(), time.monotonic() + SECONDS
    for offset in range(SIZE // 2, SIZE - 8192, 4096):
        slow.a.post_send(64, opcode="RDMA_READ", region=(address + offset, key))
        bystander.b.post_recv(64)
        times.append(bystander.a.timed_send(64)[1] * 1000)
        bystander.b.completion()
        statuses.add(slow.a.completion().status)
        if statuses != {"SUCCESS"}:
            slow.connect(timeout=22)
        if time.monotonic() > end:
            break
    print(f"{name:28}{statistics.median(times):10.2f}{max(times):10.2f}  {' '.join(statuses)}")


def main():
    if libc.unshare(CLONE_NEWNS) or libc.mount(None, b"/", None, MS_SLAVE_REC, None):
        sys.exit("run this as root")
    with slow_file() as path, Lab() as lab:
        hosts = lab.pair()
        for host in hosts:
            host.daemon()
        bystander = Connection(*hosts, timeout=22)
        print("{:28}{:>10}{:>10}  READs".format("the other client's memory", "median ms", "max"))
        measure("resident", hosts, bystander, lambda puppet: None)
        measure("userfaultfd, unanswered", hosts, bystander, lambda puppet: puppet.withhold_half())
        measure(f"file, {DELAY * 1000:.0f} ms a read", hosts, bystander,
                lambda puppet: puppet.overlay_half(path))


if __name__ == "__main__":
    main()
