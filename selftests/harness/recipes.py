# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Running the manual's commands as they are written, as an ordinary user."""
import os
import re
import secrets
import shutil
import tempfile
from pathlib import Path

from .needs import need_built
from .paths import BUILD, ROOT
from .process import Failure, run, words

# Not nobody, whose uid is special: it also stands for every user that a namespace does not map.
ORDINARY_USER = "setpriv --reuid=daemon --regid=daemon --clear-groups" if os.geteuid() == 0 else ""
UNITS = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9}


def code_blocks(page, heading):
    """The fenced blocks between this heading and the next."""
    text = (ROOT / page).read_text()
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##|\Z)", text, re.M | re.S)
    blocks = re.findall(r"^```\w*\n(.*?)^```", section[1], re.M | re.S) if section else []
    if not blocks:
        raise Failure(f"{page} has no commands under '{heading}'")
    return blocks


def rdma_bytes(process):
    """What the daemons counted, from the last line of `xroce lab run` or `xroce run --private`."""
    total = re.search(rf"^xroce: RDMA sent ([\d.]+) ({'|'.join(UNITS)}) in", process.output, re.M)
    return float(total[1]) * UNITS[total[2]] if total else 0


class Workspace(tempfile.TemporaryDirectory):
    """A directory that any user can write, with copies of the product and the examples."""

    def __init__(self):
        super().__init__()
        self.path = Path(self.name)
        self.path.chmod(0o1777)
        shutil.copytree(ROOT / "docs/examples", self.path / "docs/examples")
        for name in "xroce", "xroce-ssh", "xroced", "libxroce-preload.so":
            self.copy(BUILD / name, f"build/{name}")
        self.environment = {
            "PATH": f"{self.name}/mpi/bin:{self.name}/bin:{self.name}/build:/usr/bin:/bin",
            "HOME": self.name, "TMPDIR": self.name, "XROCE_LAB": f"test-{secrets.token_hex(4)}"}

    def __enter__(self):
        return self

    def _place(self, name):
        (self.path / name).parent.mkdir(exist_ok=True)
        return self.path / name

    def copy(self, source, name):
        shutil.copy(need_built(source), self._place(name), follow_symlinks=False)

    def script(self, name, text):
        self._place(name).write_text(f"#!/bin/sh -e\n{text}\n")
        (self.path / name).chmod(0o755)

    def command(self, script):
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        return [*words(ORDINARY_USER), "env", "-iC", self.path, *variables, "sh", "-ec", script]

    def run(self, script, **options):
        return run(self.command(script), **options)
