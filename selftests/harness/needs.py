# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Skipping tests whose dependencies are missing."""
import os
import re
import shutil

import pytest


def in_ci():
    """CI installs and builds everything, so there whatever is missing is a failure."""
    return os.environ.get("CI") == "true" and os.geteuid() == 0


def missing(what):
    if in_ci():
        pytest.fail(f"{what} is missing: is it in tests/packages*.txt?", pytrace=False)
    pytest.skip(f"{what} is missing: run 'sudo make deps'")


def need_built(path):
    if not path.exists():
        (pytest.fail if in_ci() else pytest.skip)(f"{path} is missing: 'make check' builds it")
    return path


def kernel_at_least(major, minor):
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (major, minor)


def default_mode_on_veth():
    """Generic XDP gets whole batches, which AF_XDP can take from Linux 6.6."""
    return "generic" if kernel_at_least(6, 6) else "native"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(program)
