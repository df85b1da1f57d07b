# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A FUSE file system whose reads are slow, or are held until the test lets them go."""
import contextlib
import ctypes
import errno
import itertools
import os
import random
import select
import stat
import struct
import threading

from .process import wait_for

SIZE = 1 << 20
CONTENT = random.Random(0).randbytes(SIZE)
ROOT = 1
LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
FUSE_ASYNC_READ = 1
SYS_FSOPEN, SYS_FSCONFIG, SYS_FSMOUNT = 430, 431, 432
CLOEXEC, FSCONFIG_SET_FLAG, FSCONFIG_SET_STRING, FSCONFIG_CMD_CREATE = 1, 0, 1, 6
# Seconds for which the kernel may keep names and attributes.
VALID = 3600

libc = ctypes.CDLL(None, use_errno=True)


def syscall(*arguments):
    result = libc.syscall(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def mount(device):
    """The descriptor of a mount that is attached nowhere, and so ends with this process."""
    context = syscall(SYS_FSOPEN, b"fuse", CLOEXEC)
    try:
        for key, value in dict(fd=device, rootmode=40000, user_id=0, group_id=0).items():
            syscall(SYS_FSCONFIG, context, FSCONFIG_SET_STRING, key.encode(), b"%d" % value, 0)
        syscall(SYS_FSCONFIG, context, FSCONFIG_SET_FLAG, b"allow_other", None, 0)
        syscall(SYS_FSCONFIG, context, FSCONFIG_CMD_CREATE, None, None, 0)
        return syscall(SYS_FSMOUNT, context, CLOEXEC, 0)
    finally:
        os.close(context)


def attributes(node):
    mode = (stat.S_IFDIR if node == ROOT else stat.S_IFREG) | 0o555
    return struct.pack("=QQ44xII20x", node, SIZE, mode, 1)


class SlowFiles(contextlib.ExitStack):
    """Every file holds CONTENT, and is read a page at a time. Raises OSError without FUSE."""

    def __init__(self, delay=0):
        super().__init__()
        self._delay = delay
        self._nodes = itertools.count(ROOT + 1)
        self._lock = threading.Lock()
        self._held = None
        with contextlib.ExitStack() as stack:
            self._device = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, self._device)
            self._mount = mount(self._device)
            stack.callback(os.close, self._mount)
            self.push(stack.pop_all())
        self._closing = threading.Event()
        server = threading.Thread(target=self._serve)
        server.start()
        self.callback(server.join)
        self.callback(self._closing.set)

    def new_file(self):
        """The path of a file of which nothing is cached."""
        return f"/proc/{os.getpid()}/fd/{self._mount}/{next(self._nodes)}"

    @contextlib.contextmanager
    def holding(self):
        """No read is answered until the block ends."""
        self._held = []
        try:
            yield
        finally:
            with self._lock:
                held, self._held = self._held, None
            for _, unique, data in held:
                self._reply(unique, data)

    def wait_held(self, files=1):
        wait_for(lambda: len({node for node, *_ in self._held}) >= files,
                 f"reads of {files} files")

    def _reply(self, unique, data=b"", error=0):
        # ENOENT: the request was withdrawn.
        with contextlib.suppress(FileNotFoundError):
            os.write(self._device, struct.pack("IiQ", 16 + len(data), -error, unique) + data)

    def _read(self, node, unique, offset, length):
        data = CONTENT[offset:offset + length]
        with self._lock:
            if self._held is not None:
                self._held.append((node, unique, data))
                return
        self._closing.wait(self._delay)
        self._reply(unique, data)

    def _answer(self, request):
        opcode, unique, node = struct.unpack_from("4xIQQ", request)
        body = request[40:]
        if opcode == INIT:
            self._reply(unique, struct.pack("=IIII48x", 7, 31, 0, FUSE_ASYNC_READ))
        elif opcode == LOOKUP:
            node = int(body.rstrip(b"\0"))
            self._reply(unique, struct.pack("=Q8xQQ8x", node, VALID, VALID) + attributes(node))
        elif opcode == GETATTR:
            self._reply(unique, struct.pack("=Q8x", VALID) + attributes(node))
        elif opcode == OPEN:
            self._reply(unique, bytes(16))
        elif opcode == READ:
            self._read(node, unique, *struct.unpack_from("8xQI", body))
        elif opcode not in (FORGET, BATCH_FORGET, INTERRUPT):
            self._reply(unique, error=errno.ENOSYS)

    def _serve(self):
        readable = select.poll()
        readable.register(self._device, select.POLLIN)
        while not self._closing.is_set():
            if readable.poll(50):
                with contextlib.suppress(BlockingIOError):
                    self._answer(os.read(self._device, 2 * SIZE))
