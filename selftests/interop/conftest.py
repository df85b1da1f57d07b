# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""One guest serves every test, because booting takes longer than most of them."""
import pytest

from harness import Lab
from interop.needs import boot


@pytest.fixture(scope="session")
def booted_guest():
    with Lab() as lab:
        yield boot(lab, more_nics=["e1000e", "vmxnet3"])


@pytest.fixture
def guest(booted_guest):
    yield booted_guest
    booted_guest.bridge.heal()
    booted_guest.check()


@pytest.fixture(scope="module", params=[1024, 4096])
def path_mtu(request):
    return request.param


@pytest.fixture(scope="module", params=["xdp", "udp"])
def xroce(request, booted_guest, path_mtu):
    """A host on this machine, with a daemon, on a link that allows this path MTU and no more."""
    with Lab() as lab:
        host = booted_guest.neighbour(lab, {1024: 1500, 4096: 9000}[path_mtu])
        host.daemon(f"--link {request.param} eth0")
        yield host


@pytest.fixture(params=["xroce_serves", "rxe_serves"])
def pair(request, guest, xroce):
    """A server and its client. In verbs-test the client is the requester."""
    return (xroce, guest) if request.param == "xroce_serves" else (guest, xroce)
