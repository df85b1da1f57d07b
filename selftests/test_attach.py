# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The loader, through xroce attach, detach and status, and beside plain `ip link`."""
import re
from socket import AF_INET, SOCK_DGRAM
from sys import byteorder

import pytest

from harness import BUILD, run
from harness.maps import bpftool
from harness.needs import default_mode_on_veth

OBJECT = BUILD / "xroce.bpf.o"
OTHERS = BUILD / "selftests/bpf/others.bpf.o"
KEYWORDS = {"native": "xdpdrv", "generic": "xdpgeneric"}


@pytest.fixture
def host(lab):
    return lab.pair()[0]


def xroce(host, arguments, status=0):
    result = host.run(f"{BUILD}/xroce {arguments}", check=False)
    assert result.status == status, result
    return result.output


@pytest.mark.parametrize("mode", KEYWORDS)
def test_adopts_what_ip_link_attached(host, mode):
    host.configure(f"link set dev eth0 {KEYWORDS[mode]} obj {OBJECT} sec xdp.frags")
    program = host.xdp()[0]
    status = xroce(host, "status eth0")
    assert re.search(rf"^mode: +{mode}\nprogram: +{program}\ndaemon: +none", status, re.M)
    assert re.search(r"^  icrc +0$", status, re.M)
    ids = {name: int(id) for name, id in re.findall(r"^  (xroce_\w+) +(\d+)$", status, re.M)}
    assert len(ids) == 9 and ids.items() <= host.maps().ids.items()

    assert "already attached" in xroce(host, "attach eth0")
    assert host.xdp() == (program, mode)
    xroce(host, "detach eth0")
    assert host.xdp() is None


@pytest.mark.parametrize("option, mode", [("", default_mode_on_veth()), ("--native", "native"),
                                          ("--generic", "generic")])
def test_attach_outlives_the_command_and_passes_traffic(lab, option, mode):
    a, b = lab.pair()
    assert f"{mode} mode" in xroce(a, f"attach {option} eth0")
    assert a.xdp()[1] == mode
    receiver, sender = a.socket(AF_INET, SOCK_DGRAM), b.socket(AF_INET, SOCK_DGRAM)
    receiver.bind((a.ip, 4791))
    receiver.settimeout(20)
    sender.sendto(b"no daemon, so this is the kernel's", (a.ip, 4791))
    assert receiver.recv(100) == b"no daemon, so this is the kernel's"


def test_attach_does_not_change_the_mode(host):
    xroce(host, "attach --generic eth0")
    assert "xroce detach eth0" in xroce(host, "attach --native eth0", 1)
    assert host.xdp()[1] == "generic"


def test_driver_without_xdp_falls_back_to_generic(host):
    host.configure("link add br0 type bridge")
    assert "use generic mode" in xroce(host, "attach --native br0", 1)
    assert host.xdp("br0") is None
    assert "cannot attach to br0 in native mode" in xroce(host, "attach br0")
    assert host.xdp("br0")[1] == "generic"


def test_foreign_program_is_left_alone(host):
    host.configure(f"link set dev eth0 xdp obj {OTHERS} sec xdp")
    before = host.xdp()
    for command in "attach", "attach --generic", "detach", "status":
        output = xroce(host, f"{command} eth0", 1)
        assert f'"firewall" (id {before[0]})' in output and "ip link set dev eth0 xdp off" in output
    assert host.xdp() == before


def test_other_version_is_refused_but_can_be_detached(host):
    host.configure(f"link set dev eth0 xdp obj {OTHERS} sec xdp.frags")
    for command in "attach", "status":
        assert re.search("another version.*xroce_v0.*xroce detach eth0",
                         xroce(host, f"{command} eth0", 1))
    xroce(host, "detach eth0")
    xroce(host, "attach eth0")


def test_each_interface_has_its_own_maps(lab):
    a, b = lab.pair()
    for host in a, b:
        xroce(host, "attach eth0")
    assert not set(a.maps().ids.values()) & set(b.maps().ids.values())


def test_drops_have_names(host):
    xroce(host, "attach eth0")
    map_id = host.maps().ids["xroce_drops"]
    key, value = (" ".join(map(str, n.to_bytes(size, byteorder))) for n, size in ((1, 4), (7, 8)))
    run(f"bpftool map update id {map_id} key {key} value {value}")
    assert bpftool(f"map dump id {map_id}")[0]["formatted"]["key"] == "XROCE_DROP_ICRC"
    assert host.maps().drops()["icrc"] == 7
    assert re.search(r"^  icrc +7$", xroce(host, "status eth0"), re.M)


def test_mistakes_name_their_remedy(host):
    for command in "attach", "detach", "status":
        assert "`ip link` lists them" in xroce(host, f"{command} eth9", 1)
        assert "Usage" in xroce(host, command, 2)
        assert "Usage" in xroce(host, f"{command} --fast eth0", 2)
    assert "xroce attach eth0" in xroce(host, "status eth0", 1)
    assert "no XDP program" in xroce(host, "detach eth0", 1)


def test_without_privilege(host):
    def refused(command):
        result = host.run(f"setpriv --bounding-set -all {BUILD}/xroce {command} eth0", check=False)
        return result.status == 1 and re.search("no privilege.*run as root", result.output)

    assert refused("attach")
    xroce(host, "attach eth0")
    assert refused("detach") and refused("status")
    assert host.xdp()
