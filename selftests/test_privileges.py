# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""One user cannot act on another's connections, or in the host's name."""
import errno
import itertools
import os
import socket

import pytest

from harness.agent import AGENT, Agent, complete
from harness.load import Load
from harness.needs import need
from harness.observe import stats
from harness.puppet import PROGRAM, PYTHON, Puppet
from harness.raw import IBV_QPT_UD, Op, RawClient
from harness.users import as_nobody

ALICE = 60001
GSI_QKEY, ORDINARY_QKEY = 0x80010000, 0x00010000

ports = itertools.count(7000)


@pytest.fixture(autouse=True)
def setpriv():
    need("setpriv")


def set_qkey(lab, host, qkey, capability=None):
    with Puppet(host, command=as_nobody(lab, PROGRAM, PYTHON, capability)) as puppet:
        puppet.create_qp("UD")
        puppet.connect(host.ip, 0, qkey=qkey)
        return puppet.qkey()


def test_controlled_qkey_needs_cap_net_raw(lab, hosts):
    assert set_qkey(lab, hosts[0], ORDINARY_QKEY) == ORDINARY_QKEY
    assert set_qkey(lab, hosts[0], GSI_QKEY, "net_raw") == GSI_QKEY
    with pytest.raises(PermissionError) as refusal:
        set_qkey(lab, hosts[0], GSI_QKEY)
    assert refusal.value.errno == errno.EPERM


def raw_socket(host):
    return host.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)


@pytest.mark.parametrize("proof", ["none", "udp socket", "other namespace"])
def test_controlled_qkey_needs_a_raw_socket_of_this_namespace(hosts, proof):
    here, elsewhere = hosts
    sockets = {"none": [], "udp socket": [here.socket(socket.AF_INET, socket.SOCK_DGRAM)],
               "other namespace": [raw_socket(elsewhere)]}[proof]
    with RawClient(here, ALICE) as client:
        file = client.open_device()
        qp = client.create_qp(file, client.alloc_pd(file), client.create_cq(file), IBV_QPT_UD)
        with pytest.raises(PermissionError) as refusal:
            client.init_ud_qp(file, qp, GSI_QKEY, [each.fileno() for each in sockets])
        assert refusal.value.errno == errno.EPERM
        client.init_ud_qp(file, qp, GSI_QKEY, [raw_socket(here).fileno()])


def test_dropping_root_gives_up_its_rights(hosts):
    with RawClient(hosts[0]) as client:
        file = client.open_device()
        qp = client.create_qp(file, client.alloc_pd(file), client.create_cq(file), IBV_QPT_UD)
        os.setresuid(ALICE, ALICE, 0)
        try:
            with pytest.raises(PermissionError):
                client.call(Op.OPEN_CAPTURE)
            with pytest.raises(PermissionError):
                client.init_ud_qp(file, qp, GSI_QKEY)
            client.alloc_pd(file)
        finally:
            os.setresuid(0, 0, 0)
        client.call(Op.OPEN_CAPTURE)
        client.init_ud_qp(file, qp, GSI_QKEY)


@pytest.fixture
def agents(lab, hosts):
    """Nobody on the first host, and root on the second."""
    return Agent(lab, hosts[0], as_nobody(lab, AGENT)), Agent(lab, hosts[1])


def prepare(call, near, far, hosts):
    """An id of `near` that is ready for the call, and a function that finishes the handshake."""
    port = next(ports)
    if call == "connect":
        far.listen("::", port)
        return near.resolve(hosts[1].ip, port), lambda: complete(near, far)

    def finish():
        far.do("establish", far.expect("CONNECT_RESPONSE").id)
        near.expect("ESTABLISHED")

    near.listen("::", port)
    far.connect(hosts[0].ip, port)
    return near.expect("CONNECT_REQUEST").id, finish


@pytest.mark.parametrize("call", ["connect", "accept"])
def test_naming_another_users_qp_is_refused(hosts, agents, call):
    with Load(hosts[0]) as victim, Load(hosts[1]) as server:
        victim.dial(server, 1)
        qpn, = [qpn for qpn, qp in stats(hosts[0])["qps"].items()
                if qp["pid"] == victim.process.pid]
        id, _ = prepare(call, *agents, hosts)
        assert agents[0].errno(call, id, "data", qpn) == errno.EACCES

        # Whatever the refused call may have sent arrives before this handshake is over.
        id, finish = prepare(call, *agents, hosts)
        agents[0].do(call, id)
        finish()
        assert (victim.cm_count().disconnected, server.cm_count().disconnected) == (0, 0)
        assert stats(hosts[0])["qps"][qpn]["state"] == "RTS"


@pytest.mark.parametrize("call", ["connect", "accept"])
def test_number_that_a_connection_names_is_given_to_no_qp(hosts, agents, call):
    with Load(hosts[0]) as other:
        named = other.do("create", 1, 0)[0] + 5
        id, finish = prepare(call, *agents, hosts)
        agents[0].do(call, id, "data", named)
        finish()
        qpns = other.do("create", 10, 0)
    assert min(qpns) < named < max(qpns) and named not in qpns
