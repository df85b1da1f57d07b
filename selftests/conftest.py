# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Everything here needs root. A test fails if any daemon is unwell when it ends."""
import os
from pathlib import Path

import pytest

from harness import Lab
from harness.paths import RELEASE_XROCED, XROCED


def daemons():
    return [daemon for lab in Lab.open_labs for daemon in lab.daemons]


def pytest_collection_modifyitems(items):
    if os.geteuid() != 0:
        for item in items:
            if Path(__file__).parent in item.path.parents:
                item.add_marker(pytest.mark.skip(reason="needs root"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.sections += [("xroced", str(daemon)) for daemon in daemons()]


@pytest.fixture(autouse=True)
def healthy_daemons():
    yield
    for daemon in daemons():
        daemon.check()


def new_lab(request):
    return Lab(RELEASE_XROCED if request.node.get_closest_marker("release") else XROCED)


@pytest.fixture
def lab(request):
    with new_lab(request) as lab:
        yield lab


@pytest.fixture(scope="module")
def module_lab(request):
    """For a topology that a module's tests share."""
    with new_lab(request) as lab:
        yield lab


@pytest.fixture(scope="module")
def hosts(module_lab):
    """Two hosts with a daemon each, on a link that allows every path MTU."""
    pair = module_lab.pair(mtu=9000)
    for host in pair:
        host.daemon()
    return pair
