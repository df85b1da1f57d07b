# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The preload library, against a private daemon. The cases are in preload/*.c."""
import contextlib
import errno
import json
import os
import re
import secrets
import signal
import socket
import struct

import pytest

from harness import BUILD, ROOT, Daemon, Process, run, wait_for
from harness.needs import need, need_built
from harness.paths import XROCED

LIBRARY = BUILD / "libxroce-preload.so"
PROBE = BUILD / "tests/preload/probe"
PLAIN = BUILD / "tests/preload/plain"
TSAN_LIBRARY = BUILD / "tsan/libxroce-preload.so"
TSAN_PROBE = BUILD / "tsan/tests/preload/probe"
XROCE_RUN = [BUILD / "xroce", "run", "--"]
# These are steps of other tests, or need root.
NOT_ALONE = re.compile(r"hold_|exceed_|root_|exit_and_|start_clean_|.*setuid")


def cases(*sources):
    text = "".join((ROOT / f"tests/preload/{source}.c").read_text() for source in sources)
    return [name for name in re.findall(r"^CASE\((\w+)\)", text, re.M) if not NOT_ALONE.match(name)]


THREADED = [*cases("closing", "cancel"), "threads_share_the_connection",
            "every_cm_waiter_gets_an_event", "cm_waiter_can_be_cancelled",
            "closing_a_cm_channel_leaves_its_waiter_asleep"]


@pytest.fixture(autouse=True)
def socket_name(monkeypatch):
    name = f"xroce-test-{secrets.token_hex(8)}"
    monkeypatch.setenv("XROCE_SOCKET", name)
    return name


@contextlib.contextmanager
def private_daemon():
    reader, writer = os.pipe()
    with open(reader, "rb") as ready, \
            Daemon([XROCED, "--private", "--ready-fd", writer], pass_fds=[writer]) as daemon:
        os.close(writer)
        assert ready.read(1), daemon
        yield daemon


@pytest.fixture
def daemon(socket_name):
    with private_daemon() as daemon:
        yield daemon


def output(*command):
    return run([*XROCE_RUN, *command]).output


def rdma(arguments):
    need("rdma")
    return json.loads(output("rdma", "-j", *arguments.split()))


def preloaded(*command):
    """Without `xroce run`, which has its own say about a missing daemon."""
    env = {"LD_PRELOAD": str(LIBRARY), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return Process(command, env=env)


@pytest.mark.parametrize("case", cases("provider", "memory", "descriptors", "processes", "events",
                                       "closing", "cancel", "fork", "limits", "qkey", "extensions"))
def test_verbs_program(daemon, case):
    output(PROBE, case)


@pytest.mark.parametrize("case", THREADED)
def test_under_thread_sanitizer(daemon, case):
    need("setarch")
    # With io_sync, ThreadSanitizer itself crashes when a descriptor is closed under a send().
    options = f"halt_on_error=1 io_sync=0 suppressions={ROOT}/tests/preload/tsan.supp"
    # Older ThreadSanitizers cannot cope with as many random address bits as newer kernels use.
    command = ["setarch", "-R", "env", f"LD_PRELOAD={need_built(TSAN_LIBRARY)}",
               need_built(TSAN_PROBE), case]
    assert run(command, env={"TSAN_OPTIONS": options}).output == ""


@pytest.mark.parametrize("case", cases("plain"))
def test_plain_program(daemon, case):
    assert output(PLAIN, case) == ""


@pytest.mark.parametrize("what", ["queue", "device"])
def test_address_space_limit_is_named(daemon, what):
    assert "`ulimit -v`" in output(PROBE, f"exceed_ulimit_v_with_a_{what}")


def test_library_needs_only_libc_and_exports_only_its_functions():
    need("readelf", "nm")

    def exports(path):
        lines = run(["nm", "-D", "--defined-only", path]).output.splitlines()
        return {line.split()[-1].partition("@")[0] for line in lines}

    assert re.findall(r"NEEDED.*\[(.*)\]", run(["readelf", "-d", LIBRARY]).output) == ["libc.so.6"]
    libc = re.search(r"libc\.so\.6 => (\S+)", run(["ldd", LIBRARY]).output)[1]
    assert {"write", "__xstat", "__open_2", "fstat64"} <= exports(LIBRARY)
    assert exports(LIBRARY) - exports(libc) == {
        "ibv_open_device", "ibv_reg_mr_iova2", "ibv_rereg_mr", "ibv_dealloc_pd",
        "__asan_default_options"}


def test_device_is_listed(daemon):
    need("ibv_devinfo")
    info = output("ibv_devinfo", "-v")
    assert re.search(r"hca_id:\s+xroce0", info)
    assert re.search(r"fw_ver:\s+(\S+\n)", info)[1] == \
        output("cat", "/sys/class/infiniband/xroce0/fw_ver")
    assert re.search(r"GID\[\s*1\]:\s+::ffff:127\.0\.0\.1, RoCE v2", info)


def test_shell_tools_see_the_files(daemon):
    assert output("ls", "/sys/class/infiniband") == "xroce0\n"
    assert output("cat", "/sys/class/misc/rdma_cm/abi_version") == "4\n"
    assert output("bash", "-c", "cd /sys/class/infiniband/xroce0/ports && echo *") == "1\n"
    listing = output("ls", "-l", "/dev/infiniband")
    assert re.fullmatch(r"total 0\ncrw-rw-rw-.* 0, 0 .* rdma_cm\n"
                        r"crw-rw-rw-.* 0, 0 .* uverbs0\n", listing), listing


def test_rdma_shows_the_device_and_link(daemon):
    [device] = rdma("dev")
    guid = output("cat", "/sys/class/infiniband/xroce0/node_guid").strip()
    assert (device["ifname"], device["node_type"], device["node_guid"]) == ("xroce0", "ca", guid)
    [link] = rdma("link")
    assert (link["ifname"], link["port"], link["state"]) == ("xroce0", 1, "ACTIVE")
    assert rdma("link show xroce0/1") == [link]


def test_rdma_refuses_changes(daemon):
    need("rdma")
    result = run([*XROCE_RUN, "rdma", "link", "delete", "xroce0"], check=False)
    assert result.status != 0 and "not supported" in result.output


def test_rdma_lists_thousands_of_qps(daemon):
    with Process([*XROCE_RUN, PROBE, "hold_3000_qps"]) as holder:
        qpn, peer = map(int, holder.expect(r"(\d+) is connected to (\d+)").groups())
        assert rdma("resource show")[0]["qp"] == 3000
        qps = {qp["lqpn"]: qp for qp in rdma("resource show qp")}
        assert len(qps) == 3000
        expected = {"rqpn": peer, "type": "RC", "state": "RTS", "pid": holder.pid, "comm": "probe"}
        assert expected.items() <= qps[qpn].items()
        assert rdma(f"resource show qp link xroce0/1 lqpn {qpn}") == [qps[qpn]]


def test_child_does_not_keep_its_parents_qps(daemon):
    with Process([*XROCE_RUN, PROBE, "exit_and_leave_a_child"]) as parent:
        parent.wait()
        wait_for(lambda: rdma("resource show")[0]["qp"] == 0, "the QPs to go")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
@pytest.mark.parametrize("case", cases("death"))
def test_daemon_dies(daemon, case, how):
    with Process([*XROCE_RUN, PROBE, case]) as probe, contextlib.ExitStack() as later:
        probe.expect("^ready$")
        os.kill(daemon.server_pid if how == signal.SIGKILL else daemon.pid, how)
        daemon.wait(check=False).close()
        if case == "new_daemon_is_found":
            probe.expect("^alone$")
            later.enter_context(private_daemon())
        assert probe.wait().output.count("lost the connection to xroced") == 1


def test_no_daemon_is_explained_once():
    need("rping")
    with preloaded("rping", "-c", "-a", "127.0.0.1") as rping:
        lines = rping.wait(check=False).output.splitlines()
    [line] = [line for line in lines if line.startswith("xroce:")]
    assert "no daemon" in line and "xroced IFACE" in line and "--private" in line


def test_no_daemon_goes_unmentioned_by_other_programs():
    with preloaded(PLAIN, "unrelated_calls_leave_no_trace") as plain, \
            preloaded("sh", "-c", "! test -e /sys/class/infiniband") as shell:
        assert plain.wait().output == shell.wait().output == ""


def test_version_mismatch_is_explained(socket_name):
    need("ibv_devices")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as mock:
        mock.bind("\0" + socket_name)
        mock.listen()
        mock.settimeout(60)
        with preloaded("ibv_devices") as client, mock.accept()[0] as connection:
            hello, version = struct.unpack("II", connection.recv(64))
            connection.send(struct.pack("II", errno.EPROTONOSUPPORT, version + 7))
            client.wait()
    assert hello == 0 and "xroce0" not in client.output
    assert f"xroced speaks protocol {version + 7} and this client {version};" in client.output
