# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Readiness: --ready-fd, and a datagram socket in the service manager's place."""
import os
import socket
import struct

import pytest

from harness import BUILD


@pytest.fixture
def host(lab):
    return lab.pair()[0]


def listen(host, name):
    manager = host.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    manager.bind(name.replace("@", "\0", 1))
    manager.settimeout(60)
    return manager


def hear(manager):
    """A message, and its sender's pid."""
    message, [(_, _, credentials)], _, _ = manager.recvmsg(256, socket.CMSG_SPACE(12))
    return message.decode(), struct.unpack("iII", credentials)[0]


def assert_silence(manager):
    manager.setblocking(False)
    with pytest.raises(BlockingIOError):
        manager.recv(256)


@pytest.mark.parametrize("kind", ["path", "abstract"])
def test_the_main_process_reports_once_the_device_works(host, tmp_path, kind):
    name = str(tmp_path / "notify") if kind == "path" else "@notify"
    manager = listen(host, name)
    daemon = host.start([BUILD / "xroced", "eth0"], env={"NOTIFY_SOCKET": name})
    assert hear(manager) == ("READY=1", daemon.pid)
    assert "xroce0 on eth0" in daemon.output
    assert "xroce0" in host.run("ibv_devices", xroce=True).output
    daemon.popen.terminate()
    assert hear(manager) == ("STOPPING=1", daemon.pid)
    daemon.wait()
    assert_silence(manager)


def test_a_daemon_that_cannot_start_is_never_ready(host):
    manager = listen(host, "@notify")
    host.daemon()
    second = host.run([BUILD / "xroced", "eth0"], env={"NOTIFY_SOCKET": "@notify"}, check=False)
    assert second.status == 1
    assert_silence(manager)


def test_a_private_daemon_does_not_speak_for_the_service_that_runs_it(host):
    manager = listen(host, "@notify")
    host.run([BUILD / "xroce", "run", "--private", "--", "true"], env={"NOTIFY_SOCKET": "@notify"})
    assert_silence(manager)


@pytest.mark.parametrize("name", ["@nobody-listens", "relative", "/" + "x" * 200],
                         ids=["absent", "relative", "long"])
def test_a_bad_socket_is_reported_and_the_daemon_serves(host, name):
    daemon = host.daemon(env={"NOTIFY_SOCKET": name})
    daemon.expect("NOTIFY_SOCKET")
    assert "xroce0" in host.run("ibv_devices", xroce=True).output


@pytest.mark.parametrize("arguments, complaint", [
    ("99 eth0", "(descriptor 99) is not open"),
    # The daemon's own first socket would get this number.
    ("3 --private 3>&-", "(descriptor 3) is not open"),
    ("1 eth0 >&-", "(descriptor 1) is not open"),
    ("3 eth0 3</dev/null", "(descriptor 3) is open only for reading"),
])
def test_ready_fd_that_cannot_be_written(host, arguments, complaint):
    result = host.run(["sh", "-c", f"exec {BUILD}/xroced --ready-fd {arguments}"], check=False)
    assert (result.status, result.output) == (1, f"xroced: --ready-fd {complaint}\n")


def test_ready_fd_may_be_standard_error(host):
    daemon = host.daemon("--ready-fd 2 eth0")
    daemon.expect(r"^\n")
    host.configure("link set eth0 down")
    daemon.expect("port is down")


def test_closed_standard_streams_are_not_reused(host):
    manager = listen(host, "@notify")
    daemon = host.start(["sh", "-c", f"exec {BUILD}/xroced eth0 <&- >&- 2>&-"],
                        env={"NOTIFY_SOCKET": "@notify"})
    assert hear(manager)[0] == "READY=1"
    assert {os.readlink(f"/proc/{daemon.pid}/fd/{fd}") for fd in range(3)} == {"/"}
    assert "xroce0" in host.run("ibv_devices", xroce=True).output
