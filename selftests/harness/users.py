# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Running a test's program as another user, who may be unable to reach the build directory."""
import shutil
from pathlib import Path

from .host import Host
from .observe import NOBODY, public_directory
from .paths import BUILD
from .process import words


def as_nobody(lab, program, interpreter=(), capability=None, build=BUILD):
    """The words that run a copy of the program under `xroce run`."""
    directory = public_directory(lab, build)
    grant = [f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}"] if capability else []
    return [*words(NOBODY), *grant, directory / "xroce", "run", "--", *interpreter,
            shutil.copy(program, directory)]


class UserHost(Host):
    """A host as an ordinary user sees it: its programs and its daemon run as nobody."""

    def __init__(self, host, build=BUILD, wrapper=(), xroced=None):
        super().__init__(host.lab, host.namespace)
        self.ip, self.ip6 = host.ip, host.ip6
        self.use_build(public_directory(host.lab, build))
        self.prefix = [*words(wrapper), *words(NOBODY)]
        if xroced:
            shutil.copy(xroced, self.xroced)

    def public(self, word):
        """A file of this project's is replaced with a copy that the user can reach."""
        if not isinstance(word, Path) or not word.is_file() or word.parent == self.build:
            return word
        copy = self.build / word.name
        return copy if copy.exists() else shutil.copy(word, copy)

    def command(self, command, xroce=False):
        if not isinstance(command, str):
            command = [self.public(word) for word in command]
        return super().command(command, xroce)

    def private_daemon(self):
        """Serves every program of this user's here until it is stopped."""
        daemon = self.start([self.xroced, "--private", "--ready-fd", "1"])
        daemon.expect(r"\A\n")
        return daemon
