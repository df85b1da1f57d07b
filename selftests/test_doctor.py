# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce doctor: each test sets up a fault and looks for it and its fix."""
import re
import shutil
from socket import AF_INET, AF_INET6, SOCK_DGRAM

import pytest

from harness import BUILD
from harness.needs import need
from harness.observe import public_directory

USER = "setpriv --reuid=61001 --regid=61001 --clear-groups"


@pytest.fixture
def host(lab):
    return lab.pair(mtu=9000, queues=3)[0]


def doctor(host, arguments="eth0", wrapper="", program=BUILD / "xroce"):
    """The output, with single spaces."""
    result = host.run(f"{wrapper} {program} doctor {arguments}", check=False)
    assert result.status == int("PROBLEM" in result.output), result
    return re.sub(" +", " ", result.output)


def with_mount(mount):
    """`ip netns exec` gives each command its own mounts."""
    return f"sh -c '{mount} && exec \"$@\"' sh"


def test_healthy_host_is_left_as_it_was(host):
    output = doctor(host)
    for line in ("ok privileges", "ok AF_XDP", "ok BPF", "ok UDP port", "ok link", "ok MTU",
                 "ok queues 3", "ok XDP", "note daemon", "0 problems found"):
        assert line in output
    assert re.search("driver veth", output)
    assert host.xdp() is None
    assert "xroce doctor IFACE" in doctor(host, "")


@pytest.mark.parametrize("change, finding", [
    ("link set eth0 down", "PROBLEM link .*`ip link set dev eth0 up`"),
    ("address flush eth0", "note link .*no IP address"),
    ("link set eth0 mtu 1500", "note MTU 1500 allows path MTU 1024; .*ip link set dev eth0 mtu"),
    ("link set eth0 mtu 4179", "note MTU 4179 allows path MTU 2048; .*mtu 4192`"),
    ("link set eth0 mtu 4180", "note MTU 4180 allows path MTU 4096, but .* want 4192"),
    ("link set eth0 mtu 300", "PROBLEM MTU 300 is too small"),
    (f"link set eth0 xdpgeneric obj {BUILD}/selftests/bpf/others.bpf.o sec xdp",
     "PROBLEM XDP .*firewall.*`ip link set dev eth0 xdpgeneric off`"),
    (f"link set eth0 xdpgeneric obj {BUILD}/xroce.bpf.o sec xdp.frags", "ok XDP .*generic mode"),
], ids=["down", "no-address", "mtu-1500", "mtu-4179", "mtu-4180", "mtu-300", "foreign-program",
        "own-program"])
def test_interface(host, change, finding):
    host.configure(change)
    assert re.search(finding, doctor(host))


def test_other_interfaces(host):
    host.configure("link add br0 type bridge",
                   "link add wide numrxqueues 300 type veth peer name far", "link set wide up")
    assert "is not Ethernet" in doctor(host, "lo")
    assert "note driver bridge" in doctor(host, "br0")
    output = doctor(host, "wide")
    assert "PROBLEM link wide has no carrier" in output
    assert re.search("PROBLEM queues 300 .*ethtool -L wide", output)


@pytest.mark.parametrize("driver, commands", [
    ("ena", ["ethtool -L eth0 rx 1 tx 1", "ip link set dev eth0 mtu 3498"]),
    ("gve", ["ethtool -L eth0 rx 1 tx 1", "ip link set dev eth0 mtu 2032",
             "ethtool -K eth0 lro off rx-gro-hw off"]),
    ("mlx5_core", ["ethtool -K eth0 lro off rx-gro-hw off"]), ("ice", [])])
def test_driver_that_needs_other_settings(host, driver, commands):
    """The interface is a veth under that name, so its queues are not combined ones."""
    def advice():
        output = doctor(host, wrapper=f"env DRIVER={driver} "
                                      f"LD_PRELOAD={BUILD}/selftests/rename-driver.so")
        return re.findall("turns GRO off for all traffic; for native mode, run `(.*)`", output)

    assert advice() == commands
    for command in commands[:2]:
        host.run(command, check="lro" not in command)
    assert advice() == [command for command in commands if "lro" in command]


@pytest.mark.parametrize("family", [AF_INET, AF_INET6])
def test_port_taken(host, family):
    host.socket(family, SOCK_DGRAM).bind(("", 4791))
    for modules in "", "rdma_rxe":
        output = doctor(host, wrapper=with_mount(
            f"mount -t tmpfs none /sys/module && mkdir -p /sys/module/{modules}"))
        assert "PROBLEM UDP port 4791 is taken" in output
        assert ("modprobe -r rdma_rxe" in output) == bool(modules)


def test_soft_roce_device(host):
    device = "/sys/class/infiniband/rxe0"
    mock = with_mount(f"mount -t tmpfs none /sys/class && mkdir -p {device} && "
                      f"echo eth0 >{device}/parent")
    assert re.search("PROBLEM Soft-RoCE rxe0 on eth0 .*`rdma link delete rxe0`",
                     doctor(host, wrapper=mock))


@pytest.mark.parametrize("gid_type, takes_frames", [("RoCE v2", True), ("IB/RoCE v1", False)])
def test_nic_with_its_own_roce_engine(host, gid_type, takes_frames):
    types = "/sys/class/net/eth0/device/infiniband/mlx5_0/ports/1/gid_attrs/types"
    mock = with_mount(f"mount -t tmpfs none /sys/class && mkdir -p {types} && "
                      f"echo {gid_type} >{types}/1")
    advice = re.search("PROBLEM RoCE engine .*`devlink dev param set .* enable_roce value false",
                       doctor(host, wrapper=mock))
    assert bool(advice) == takes_frames


def test_no_privilege(host):
    assert re.search("note privileges .*needs CAP_NET_RAW; use sudo.*--link udp",
                     doctor(host, wrapper="setpriv --bounding-set -net_raw"))


def test_old_kernel(host):
    assert re.search("PROBLEM kernel Linux 2.6.* is too old",
                     doctor(host, wrapper="setarch --uname-2.6"))


def test_missing_libraries(host, tmp_path):
    output = doctor(host, wrapper=with_mount("mount -t tmpfs none /etc/libibverbs.d"),
                    program=shutil.copy(BUILD / "xroce", tmp_path))
    assert "install ibverbs-providers" in output
    assert re.search("libxroce-preload.so .*reinstall\nPROBLEM libraries", output)


@pytest.fixture
def xroce(lab):
    return public_directory(lab) / "xroce"


@pytest.mark.parametrize("user", ["", USER], ids=["root", "user"])
def test_user_namespace_gets_the_udp_link(host, xroce, user):
    wrapper = f"{user} unshare -Ur"
    output = doctor(host, wrapper=wrapper, program=xroce)
    assert re.search("note privileges .* in a user namespace .*--link udp", output)
    assert "0 problems" in output and not re.search("no privilege|CONFIG_", output)
    daemon = host.daemon(binary=xroce.with_name("xroced"), wrapper=wrapper)
    assert "using the UDP link" in daemon.output
    assert "0 problems" in doctor(host, wrapper=wrapper, program=xroce)


def test_user_namespace_with_its_own_network(host, xroce):
    output = doctor(host, "", f"{USER} unshare -Urn", xroce)
    assert "in a user namespace" in output and "0 problems" in output


@pytest.mark.parametrize("wrapper, arguments, problem", [
    (f"{USER} unshare -Ur", "eth0", "daemon .*XROCE_TRUST_UNMAPPED=1"),
    (USER, "--group root eth0", "daemon .*join that group"),
    (USER, "--group root --link udp eth0", "daemon .*join that group"),
    ("env XROCE_SOCKET=stale", "eth0", "daemon .*=stale; unset that to use the one that is"),
], ids=["unmapped", "group", "udp", "socket"])
def test_daemon_that_cannot_be_used_is_the_one_problem(host, xroce, wrapper, arguments, problem):
    host.daemon(arguments)
    output = doctor(host, "eth0 --peer 192.0.2.2", wrapper, xroce)
    assert re.search(f"PROBLEM {problem}", output) and "1 problem found" in output
    assert not re.search("rdma_rxe|CONFIG_|no privilege|start `xroced", output)


@pytest.mark.parametrize("wrapper", ["unshare -Ur", USER,
                                     f"env XROCE_TRUST_UNMAPPED=1 {USER} unshare -Ur"],
                         ids=["root-mapped", "user", "unmapped"])
def test_beside_a_daemon_that_can_be_used(host, xroce, wrapper):
    host.daemon()
    output = doctor(host, wrapper=wrapper, program=xroce)
    for line in "ok privileges none are needed", "ok device xroce0 is active", "0 problems":
        assert line in output


def test_under_a_private_daemon(host):
    host.daemon()
    output = doctor(host, wrapper=f"{BUILD}/xroce run --private --")
    assert "running, and private" in output and "leave `xroce run --private`" in output


@pytest.mark.parametrize("call, error, finding", [
    ("bpf", "EPERM", "BPF a seccomp filter or a security module forbids"),
    ("socket", "EACCES", "AF_XDP a seccomp filter or a security module forbids"),
    ("socket", "EAFNOSUPPORT", "AF_XDP .*CONFIG_XDP_SOCKETS"),
])
def test_call_that_fails_despite_the_capabilities(host, call, error, finding):
    need("strace")
    output = doctor(host, "", f"strace -o /dev/null -e inject={call}:error={error}")
    assert re.search(f"PROBLEM {finding}", output) and "no privilege" not in output
