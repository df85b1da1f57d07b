# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""For the tests that need a build of their own."""
import os
import subprocess

from harness import BUILD, ROOT


def output_of(*command, **options):
    result = subprocess.run(command, cwd=ROOT, text=True, errors="replace", stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, **options)
    assert result.returncode == 0, result.stdout[-8000:]
    return result.stdout


def make(*arguments, directory=BUILD):
    env = {name: value for name, value in os.environ.items()
           if name not in ("MAKEFLAGS", "MFLAGS", "SANITIZE")}
    output_of("make", f"-j{os.cpu_count()}", f"O={os.path.relpath(directory, ROOT)}", *arguments,
              env=env)
