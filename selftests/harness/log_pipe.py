# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A daemon whose standard error is a pipe, with a reader that the test can stop."""
import contextlib
import os
import signal

from .daemon import Daemon
from .process import Process


class PipedDaemon(Daemon):
    """What the reader takes from the pipe becomes the daemon's output."""

    def __init__(self, command, **options):
        read_end, self._write_end = os.pipe()
        super().__init__(command, stderr=self._write_end, **options)
        self._reader = Process(["cat"], stdin=read_end, stdout=self._log)
        os.close(read_end)

    @contextlib.contextmanager
    def pipe_full(self):
        self._reader.signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self._reader.pid, os.WSTOPPED)
            # Opened anew, so that the daemon's descriptor still blocks.
            filler = os.open(f"/proc/self/fd/{self._write_end}", os.O_WRONLY | os.O_NONBLOCK)
            with open(filler, "wb", buffering=0) as pipe:
                for size in 4096, 1:
                    while pipe.write(b"\n" * size):
                        pass
            yield
        finally:
            self._reader.signal(signal.SIGCONT)

    def close(self):
        super().close()
        if self._reader.popen.returncode is None:
            self._reader.close()
            os.close(self._write_end)
