# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Running a test's program as another user, who may be unable to reach the build directory."""
import shutil

from .observe import NOBODY, public_directory
from .paths import BUILD
from .process import words


def as_nobody(lab, program, interpreter=(), capability=None, build=BUILD):
    """The words that run a copy of the program under `xroce run`."""
    directory = public_directory(lab, build)
    grant = [f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}"] if capability else []
    return [*words(NOBODY), *grant, directory / "xroce", "run", "--", *interpreter,
            shutil.copy(program, directory)]
