# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""iproute2's `rdma resource` and `rdma statistic`."""
import errno
import json
import re
import struct

import pytest

from harness import BUILD
from harness.agent import Agent, complete
from harness.needs import need
from harness.puppet import Connection
from harness.raw import Op, RawClient
from harness.users import UserHost

HOLDER = BUILD / "selftests/commands/hold"
KINDS = {"pd": "pdn", "cq": "cqn", "qp": "lqpn", "cm_id": "cm-idn", "mr": "mrn", "ctx": "ctxn",
         "srq": "srqn"}
REGIONS = 5000


def rdma(host, arguments):
    need("rdma")
    return json.loads(host.run(f"rdma -j {arguments}", xroce=True).output)


def show(host, kind, filters=""):
    """iproute2 prints an empty object for each entry that a filter leaves out."""
    return [entry for entry in rdma(host, f"-d resource show {kind} {filters}") if entry]


def hold(host, regions=1):
    """Returns what commands/hold.c says of its objects."""
    process = host.lab.own(host.start([HOLDER, host.ip, str(regions)], xroce=True))
    return {**json.loads(process.expect(r"^{.*}$")[0]), "pid": process.pid}


@pytest.fixture(scope="module")
def holders(module_lab):
    """A host with a program of root's and one of nobody's, and the host as nobody sees it."""
    host, _ = module_lab.pair()
    host.daemon()
    user = UserHost(host)
    return host, user, hold(host, REGIONS), hold(user)


def test_summary_counts_what_is_listed(holders):
    host, user, *_ = holders
    expected = {"pd": 4, "cq": 2, "qp": 8, "cm_id": 2, "mr": REGIONS + 1, "ctx": 2, "srq": 2}
    for viewer in host, user:
        assert expected.items() <= rdma(viewer, "resource")[0].items()
        for kind, number in KINDS.items():
            numbers = [entry[number] for entry in show(viewer, kind)]
            assert len(numbers) == len(set(numbers)) == expected[kind]


def test_objects_refer_to_each_other(holders):
    host, _, _, held = holders
    mine = {kind: show(host, kind, f"pid {held['pid']}") for kind in KINDS}
    [ctx], [cq], [mr], [srq], [cm_id] = (mine[kind] for kind in ("ctx", "cq", "mr", "srq", "cm_id"))
    [pd] = [pd for pd in mine["pd"] if pd["users"]]
    assert (ctx["comm"], pd["ctxn"], cq["ctxn"]) == ("hold", ctx["ctxn"], ctx["ctxn"])
    assert {entry["pdn"] for entry in (mr, srq, *mine["qp"])} == {pd["pdn"]}
    assert (pd["users"], cq["users"], cq["cqe"]) == (6, 8, held["cqe"])
    assert (mr["mrlen"], int(mr["rkey"], 16), int(mr["lkey"], 16)) == (100, *[held["key"]] * 2)
    assert [qp["lqpn"] for qp in mine["qp"]] == held["qpns"]
    assert (cm_id["state"], cm_id["src-addr"]) == ("LISTEN", f"{host.ip}:{held['port']}")
    first, second, _, fourth = held["qpns"]
    assert f" type BASIC lqpn {first}-{second},{fourth} " in host.run(
        f"rdma resource show srq pid {held['pid']}", xroce=True).output


def test_filters(holders):
    host, _, _, held = holders
    for kind, number in KINDS.items():
        entry = show(host, kind, f"pid {held['pid']}")[0]
        device = "link xroce0/1" if kind in ("qp", "cm_id") else "dev xroce0"
        assert show(host, kind, f"{device} {number} {entry[number]}") == [entry]
        assert show(host, kind, f"{device} {number} 999999") == []
    assert [mr["mrlen"] for mr in show(host, "mr", "mrlen 4000-4002")] == [4000, 4001, 4002]
    assert [srq["pid"] for srq in show(host, "srq", f"lqpn {held['qpns'][1]}")] == [held["pid"]]
    assert show(host, "srq", f"lqpn {held['qpns'][2]}") == []


def test_other_users_details_are_hidden(holders):
    host, user, _, held = holders
    public = {"ifindex", "ifname", "port", "type", "state", "ps", "adaptive-moderation"}
    for kind, number in KINDS.items():
        own = {entry[number]: entry for entry in show(host, kind, f"pid {held['pid']}")}
        for entry in show(user, kind):
            if entry[number] in own:
                assert entry == {name: value for name, value in own[entry[number]].items()
                                 if name not in ("rkey", "lkey")}
            else:
                assert {name for name, value in entry.items() if value} <= {*public, number}


def test_ids_follow_a_connection(lab, hosts):
    client, server = (Agent(lab, host) for host in hosts)

    def ids(host):
        return [(entry["state"], entry.get("port"), entry["src-addr"], entry["dst-addr"])
                for entry in show(host, "cm_id")]

    client.create()
    server.listen("0.0.0.0", 7471)
    active = client.resolve(hosts[1].ip, 7471)
    near, far = ":".join(client.do("address", active)), f"{hosts[1].ip}:7471"
    assert ids(hosts[0]) == [("ROUTE_RESOLVED", 1, near, far)]
    client.do("connect", active, "hello", 4242)
    complete(client, server)
    assert ids(hosts[1]) == [("LISTEN", None, "0.0.0.0:7471", "0.0.0.0:0"),
                             ("CONNECT", 1, far, near)]
    assert [entry["qp-type"] for entry in show(hosts[0], "cm_id", "lqpn 4242")] == ["RC"]
    client.do("disconnect", active)
    server.expect("DISCONNECTED")
    assert ids(hosts[1])[1][0] == "DISCONNECT"


def test_statistics_agree_with_sysfs(hosts):
    host = hosts[0]
    connection = Connection(*hosts)
    connection.verify()
    [link] = rdma(host, "statistic show link xroce0/1")
    assert link["sent_pkts"] >= 25 and min(link["sent_bytes"], link["rcvd_bytes"]) > 100_000
    with connection.a, connection.b:
        regions = [{"ifindex": 0, "ifname": "xroce0", "mrn": mr["mrn"]} for mr in show(host, "mr")]
        assert regions and rdma(host, "statistic show mr") == regions
    [link] = rdma(host, "statistic")
    files = host.run(["sh", "-c", "cd /sys/class/infiniband/xroce0/ports/1/hw_counters; grep . *"],
                     xroce=True).output
    counters = {name: int(value) for name, value in re.findall(r"(\w+):(\d+)", files)}
    del counters["lifespan"]
    assert link == {"ifname": "xroce0", "port": 1, **counters}
    assert rdma(host, "statistic qp show") == rdma(host, "statistic mode supported") == []
    assert host.run("rdma statistic qp mode", xroce=True).output.split() == \
        "link xroce0/1 mode qp auto off".split()
    refusal = host.run("rdma statistic qp set link xroce0/1 auto type on", xroce=True, check=False)
    assert refusal.status and "not supported" in refusal.output


@pytest.mark.parametrize("op, device, body, error", [
    (Op.LIST_RESOURCES, 0, b"", errno.EINVAL),
    (Op.LIST_RESOURCES, 0, struct.pack("4I", len(KINDS), 0, 0, 0), errno.EINVAL),
    (Op.LIST_RESOURCES, 1, bytes(16), errno.ENODEV),
    (Op.READ_HW_COUNTERS, 1, b"", errno.ENODEV),
], ids=["short", "kind", "device", "counters"])
def test_bad_request_is_refused(hosts, op, device, body, error):
    with RawClient(hosts[0]) as client, pytest.raises(OSError) as refusal:
        client.call(op, device, body)
    assert refusal.value.errno == error
