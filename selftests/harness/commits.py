# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Building another commit from git's history, below the build directory."""
import os
import shutil
import tempfile
from pathlib import Path

from .paths import BUILD, ROOT
from .process import Failure, run

# Under sudo the checkout is another user's, and root already runs its Makefile.
GIT = ["git", "-C", ROOT, "-c", f"safe.directory={ROOT}"]
# What the make that started us would otherwise pass down.
INHERITED = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "SANITIZE")
BUILD_TIMEOUT = 500


class NoSuchCommit(Failure):
    """The tree lacks that part of the history, as a tarball or a shallow clone does."""


def resolve(name: str) -> str:
    """The commit's full hash."""
    # Without this, git would answer for any repository that a tarball was unpacked in.
    if not (ROOT / ".git").exists():
        raise NoSuchCommit(f"cannot build {name}: this tree is not a git checkout")
    if not shutil.which("git"):
        raise NoSuchCommit(f"cannot build {name}: git is missing")
    answer = run([*GIT, "rev-parse", "--verify", "--quiet", "--end-of-options",
                  f"{name}^{{commit}}"], check=False)
    if answer.status == 1:
        raise NoSuchCommit(f"cannot build {name}: it is not in this checkout's history")
    return answer.wait().output.split()[-1]


class Commit:
    """One commit's files in `source`, and what is made from them in `build`."""

    def __init__(self, name: str) -> None:
        self.hash = resolve(name)
        self.source = BUILD / "commits" / self.hash[:12]
        self.build = self.source / "build"
        if not self.source.exists():
            self._export()

    def _export(self) -> None:
        """The directory appears whole or not at all."""
        self.source.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.source.parent) as scratch:
            archive, tree = Path(scratch, "tree.tar"), Path(scratch, "tree")
            run([*GIT, "archive", "--prefix=tree/", f"--output={archive}", self.hash])
            run(["tar", "-x", "--no-same-owner", "--no-same-permissions", "-f", archive],
                cwd=scratch)
            tree.rename(self.source)

    def make(self, *files: str) -> None:
        """Make these files of the build directory, with the commit's own Makefile."""
        # An old commit cannot be mended for a new compiler's warnings.
        flags = f"CPPFLAGS={os.environ.get('CPPFLAGS', '')} -Wno-error"
        run(["env", *(f"--unset={name}" for name in INHERITED), "make",
             f"-j{len(os.sched_getaffinity(0))}", "O=build", flags,
             *(f"build/{file}" for file in files)], cwd=self.source, timeout=BUILD_TIMEOUT)

    def make_product(self) -> None:
        self.make("xroced", "xroce", "libxroce-preload.so", "xroce.bpf.o")
