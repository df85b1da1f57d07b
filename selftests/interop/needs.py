# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Booting a guest, or skipping the test that wants one."""
import platform

import pytest

from harness import Failure
from harness.needs import missing, need

from .guest import PROGRAMS, Guest, fetch_kernel


def need_kernel(package=None):
    """Skip the test unless a guest can run. Returns its kernel's release."""
    if platform.machine() != "x86_64":
        pytest.skip("the guest runs this machine's programs, and is an x86-64")
    need(*PROGRAMS, "nft", "rping")
    try:
        return fetch_kernel(package)
    except Failure as failure:
        print(failure)
        return missing("the guest's kernel")


def boot(lab, package=None, more_nics=()):
    need_kernel(package)
    return Guest(lab, package, more_nics)
