# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A running xroced."""
import os
import re
import signal
from pathlib import Path

from .process import Failure, Process, run

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:")


class Daemon(Process):
    """Leaving its `with` block stops it, and fails unless it was healthy to the end."""

    def __exit__(self, *exception):
        self.stop()

    def wait_ready(self):
        self.expect(r"^xroced: ready$", timeout=60)
        return self

    @property
    def stopped(self):
        """Whether it was ended on purpose, by stop() or close()."""
        return self.popen.returncode is not None

    def check(self):
        if not self.stopped and (not self.running or SANITIZER_REPORT.search(self.output)):
            raise Failure(f"the daemon failed\n{self}")

    def stop(self):
        if self.stopped:
            return
        try:
            self.check()
            self.signal(signal.SIGTERM)
            self.wait(timeout=20)
            if SANITIZER_REPORT.search(self.output):
                raise Failure(f"the daemon failed on its way out\n{self}")
        finally:
            self.close()

    @property
    def server_pid(self):
        """The unprivileged child, which does all the work."""
        children = run(f"pgrep -P {self.pid}", check=False).output.split()
        return int(children[0]) if children else self.pid

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.server_pid}/fd"))

    def resident_bytes(self):
        pages = Path(f"/proc/{self.server_pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGESIZE")

    def anonymous_bytes(self):
        """Resident memory that is neither shared nor a file's: mostly the heap."""
        status = Path(f"/proc/{self.server_pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.server_pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
