# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What worked with the released commit still works. The release's own build says what that is."""
import re
import signal
import socket

import pytest

from compat import RELEASE, btf, counters, statuses, usage
from harness import BUILD, ROOT, run, wait_for
from harness.commits import BUILD_TIMEOUT, Commit, NoSuchCommit
from harness.needs import need
from harness.observe import stats, why
from harness.programs import DATA_CASES, rping, verbs_pair
from harness.puppet import Connection

# The first test also pays for the build.
pytestmark = pytest.mark.timeout(BUILD_TIMEOUT + 100)

IPV6_CASES = "-g 2 rc_write_imm ud_send"


@pytest.fixture(scope="module")
def release():
    try:
        commit = Commit(RELEASE)
    except NoSuchCommit as reason:
        pytest.skip(str(reason))
    commit.make_product()
    return commit


def mixed_pair(lab, release):
    """A host with the release, and one with the current build."""
    old, new = lab.pair(mtu=9000)
    old.use_build(release.build)
    return old, new


@pytest.fixture(scope="module")
def connected(release, module_lab):
    """A mixed pair with daemons, and a connection that has carried data."""
    old, new = mixed_pair(module_lab, release)
    old.daemon(), new.daemon()
    connection = Connection(old, new)
    connection.verify()
    return connection


def assert_kept(old, new, *examples):
    """The examples show that the release's facts were read properly."""
    old = set(old)
    assert set(examples) <= old
    lost = sorted(old - set(new))
    assert not lost, "\n  ".join(["true of the release, but not of this build:", *lost])


def start_capture(host, file):
    capture = host.start([host.build / "xroce", "capture", "-w", file])
    capture.expect("capturing")
    return capture


def finish_capture(capture):
    """The number of frames written."""
    capture.signal(signal.SIGINT)
    return int(re.search(r"\d+", capture.wait().output)[0])


def verdict(build, file):
    """The exit status of xroce verify, the RoCEv2 frames that it found, and the good ones."""
    done = run([build / "xroce", "verify", file], check=False)
    counts = re.search(r"(\d+) of them RoCEv2: (\d+) good", done.output)
    assert counts, str(done)
    return done.status, int(counts[1]), int(counts[2])


def test_commands_and_flags(release, lab):
    assert_kept(*map(usage.facts, mixed_pair(lab, release)), "xroce verify",
                "xroce stats --json needs no value", "xroced --mode is accepted")


def test_exit_statuses(release, lab, tmp_path):
    names = usage.subcommands(release.build)
    old, new = (list(statuses.facts(host, names, tmp_path)) for host in mixed_pair(lab, release))
    assert {"0", "1", "2", "7", "126", "127"} <= {fact.split()[-1] for fact in old}
    assert_kept(old, new, "a failed QP, line 1: xroce why: exits 1")


def test_json_keys(connected):
    assert_kept(*map(counters.json_keys, connected.hosts), ".devices[].drops.icrc: int",
                ".qps[].peer: str")


def test_prometheus_metrics(connected):
    assert_kept(*map(counters.metrics, connected.hosts), "xroce_qp_tx_packets_total counter",
                "xroce_qp_tx_packets_total qpn", 'xroce_device_drops_total reason="icrc"')


def test_sysfs_counters(connected):
    assert_kept(*map(counters.sysfs_files, connected.hosts), "counters/port_xmit_data",
                "hw_counters/out_of_sequence")


def test_bpf_maps(connected):
    assert_kept(*(host.maps().ids for host in connected.hosts), "xroce_qp_stats")
    assert_kept(*(btf.facts(host.build / "xroce.bpf.o") for host in connected.hosts),
                "xroce_qp_stats value.rx_packets: 8 bytes at 8",
                "xroce_drops key: XROCE_DROP_ICRC = 1")


def test_capture_of_the_release_opens_whole(release, connected, tmp_path):
    old, new = connected.hosts
    file = tmp_path / "frames.pcapng"
    capture = start_capture(old, file)
    # A dropped frame carries a comment. With frames behind it, the file must be read past that.
    with new.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.sendto(bytes(32), (old.ip, 4791))
    wait_for(lambda: any(old.maps().drops().values()), "the drop")
    connected.verify()
    frames = finish_capture(capture)
    assert frames > 50
    assert verdict(BUILD, file) == verdict(release.build, file) == (1, frames, frames - 1)


def test_configuration_of_the_release(release, lab, tmp_path):
    """The current unit's commands, run by hand on the release's /etc/default/xroce."""
    def setting(source, name):
        unit = (source / "user/dist/xroced.service.in").read_text()
        return re.search(rf"^{name}=(.*)", unit, re.M)[1]

    def script(name):
        command = setting(ROOT, name).replace("@PREFIX@/sbin/xroced", f"'{host.xroced}'")
        return ["-c", f"set -a; . '{file}'; exec {command}"]

    host, _ = lab.pair()
    assert setting(ROOT, "EnvironmentFile") == setting(release.source, "EnvironmentFile")
    shipped = (release.source / "user/dist/xroce.default").read_text()
    file = tmp_path / "xroce"
    file.write_text(shipped)
    assert host.run(["sh", *script("ExecCondition")], check=False).status == 1

    values = {"XROCE_INTERFACES": "eth0", "XROCE_OPTIONS": "--workers 2 --mode generic"}
    assert set(re.findall(r"^(\w+)=", shipped, re.M)) == set(values)
    file.write_text(re.sub(r"^(\w+)=.*", lambda line: f'{line[1]}="{values[line[1]]}"', shipped,
                           flags=re.M))
    host.run(["sh", *script("ExecCondition")])
    host.daemon(script("ExecStart"), binary="sh")
    assert host.xdp()[1] == "generic"
    assert [device["interface"] for device in stats(host)["devices"]] == ["eth0"]


@pytest.mark.parametrize("role", ["server", "client"])
@pytest.mark.parametrize("link", ["xdp", "udp"])
@pytest.mark.parametrize("mode", ["native", "generic"])
def test_release_as_the_far_end(release, lab, mode, link, role):
    need("rping")
    old, new = mixed_pair(lab, release)
    old.daemon(f"--mode {mode} eth0")
    new.daemon(f"--mode {mode} eth0" if link == "xdp" else "--link udp eth0")
    assert old.xdp()[1] == mode and (link == "udp" or new.xdp()[1] == mode)
    pair = (old, new) if role == "server" else (new, old)
    verbs_pair(*pair, DATA_CASES)
    verbs_pair(*pair, IPV6_CASES)
    rping(*pair, size=10_000)
    if role == "server":
        verbs_pair(*pair, "flush_needs_the_qp_to_allow_it")
    for host in pair:
        assert stats(host)["devices"][0]["drops"]["icrc"] == 0


@pytest.fixture(scope="module")
def upgraded(release, module_lab):
    """Two hosts with the current daemon, and the release's command and preload library."""
    pair = module_lab.pair(mtu=9000)
    for host in pair:
        host.daemon()
        host.use_build(release.build)
    return pair


def test_library_of_the_release(release, upgraded):
    need("rping")
    mappings = upgraded[0].run("cat /proc/self/maps", xroce=True).output
    assert str((release.build / "libxroce-preload.so").resolve()) in mappings
    verbs_pair(*upgraded, f"{DATA_CASES} no_notification_is_lost srq_resize_keeps_receives")
    rping(*upgraded)


def test_command_of_the_release(release, connected, upgraded, tmp_path):
    host, far = upgraded
    xroce, file = release.build / "xroce", tmp_path / "frames.pcapng"
    connection = Connection(host, far)
    qpn = connection.qpns[0]
    capture = start_capture(host, file)
    connection.verify()
    frames = finish_capture(capture)
    assert verdict(release.build, file) == (0, frames, frames)

    for read in counters.json_keys, counters.metrics:
        assert_kept(read(connected.hosts[0]), read(host))
    qp = stats(host)["qps"][qpn]
    assert (qp["state"], qp["peer"], qp["peer_qpn"]) == ("RTS", far.ip, connection.qpns[1])
    assert qp["tx_bytes"] > 100_000 and qp["rx_bytes"] > 100_000
    assert "serving xroce0" in host.run([xroce, "status", "eth0"]).output
    assert "READ" in host.run([xroce, "trace", "--qp", qpn, "--history"]).output
    assert why(host, qpn).status == 0


def test_daemon_adopts_the_program_that_the_release_attached(release, lab):
    host, far = lab.pair()
    host.run([release.build / "xroce", "attach", "eth0"])
    program = host.xdp()
    host.daemon(), far.daemon()
    assert host.xdp() == program
    verbs_pair(host, far, "rc_write_imm")
