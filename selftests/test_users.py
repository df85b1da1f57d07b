# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Whom the preload library trusts, and programs that change their user."""
import errno
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from harness import BUILD
from harness.needs import need

ALICE, BOB = 61001, 61002
BWRAP = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--die-with-parent"]
AS_OVERFLOW = [*BWRAP, "--uid", "65534"]
SO_PEERPIDFD = 77
TRUST = "XROCE_TRUST_UNMAPPED=1"
PINGPONG = """ibv_rc_pingpong -g 1 -c -n 20 & until ss -Hltn | grep -q 18515; do sleep 0.02; done
              ibv_rc_pingpong -g 1 -c -n 20 127.0.0.1 && wait $!"""
# Holds the daemon's name, and reports what each client sends.
IMPOSTOR = f"""
import socket
server = socket.socket(socket.AF_UNIX, {socket.SOCK_SEQPACKET:d})
server.bind("\\0xroce")
server.listen()
print("listening", flush=True)
while True:
    with server.accept()[0] as client:
        print("received", len(client.recv(1024)), flush=True)
"""


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


@pytest.fixture(scope="module")
def xroce():
    """A copy that other users can reach, wherever the build directory is."""
    need("setpriv", "ibv_devinfo", "bwrap", "ss")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        for name in "xroce", "xroced", "libxroce-preload.so":
            Path(shutil.copy(BUILD / name, directory)).chmod(0o755)
        yield Path(directory, "xroce")


@pytest.mark.parametrize("wrapper, reason", [
    ([], f"uid {BOB}, which is not trusted"),
    (as_user(ALICE), f"uid {BOB}, which is not trusted"),
    # With nobody mapped, both the program and the impostor appear to be uid 65534.
    (["unshare", "--user"], "cannot tell from this user namespace"),
    (["env", "XROCE_TRUST_UNMAPPED=0", *as_user(ALICE), *BWRAP], "set XROCE_TRUST_UNMAPPED=1"),
    (["env", TRUST, *as_user(ALICE)], f"uid {BOB}, which is not trusted"),
    ([*as_user(ALICE), *AS_OVERFLOW], "cannot tell from this user namespace"),
], ids=["root", "user", "unmapped", "bwrap", "mapped", "overflow"])
def test_impostor_is_told_nothing(lab, xroce, wrapper, reason):
    host = lab.host()
    impostor = host.start([*as_user(BOB), "/usr/bin/python3", "-c", IMPOSTOR], cwd="/")
    impostor.expect("^listening$")
    result = host.run([*wrapper, xroce, "run", "ibv_devinfo"], check=False)
    assert result.status != 0 and reason in result.output.partition("no RDMA devices:")[2]
    impostor.wait_until(lambda: impostor.output.count("received") >= 2, "both connections")
    assert set(impostor.output.splitlines()) == {"listening", "received 0"}


def test_user_reaches_roots_daemon(hosts, xroce):
    assert "xroce0" in hosts[0].run([*as_user(ALICE), xroce, "run", "ibv_devinfo"]).output


def test_private_daemon_needs_no_privilege(lab, xroce):
    result = lab.host().run([*as_user(ALICE), xroce, "run", "--private", "ibv_devinfo"])
    assert "PORT_ACTIVE" in result.output


@pytest.mark.parametrize("options", [[], ["--unshare-pid", "--proc", "/proc", "--tmpfs", "/run"]],
                         ids=["user", "user-pid-mount"])
def test_sandboxed_program_reaches_roots_daemon_if_told_to_trust_it(hosts, xroce, options):
    sandbox = [*as_user(ALICE), *BWRAP, *options, xroce, "run", "--"]
    refusal = hosts[0].run([*sandbox, "ibv_devinfo"], check=False)
    assert refusal.status != 0 and TRUST in refusal.output
    assert hosts[0].run(["env", TRUST, *sandbox, "sh", "-c", PINGPONG]).output.count("iters") == 2


def needs_peer_pidfd():
    try:
        with socket.socket(socket.AF_UNIX) as unconnected:
            unconnected.getsockopt(socket.SOL_SOCKET, SO_PEERPIDFD)
    except OSError as error:
        if error.errno == errno.ENOPROTOOPT:
            pytest.skip("this kernel has no SO_PEERPIDFD")


@pytest.mark.parametrize("sandbox", [
    AS_OVERFLOW, [*AS_OVERFLOW, "--unshare-all", "--proc", "/proc"], ["env", TRUST, *AS_OVERFLOW],
], ids=["user", "all", "trusting"])
def test_private_daemon_as_the_overflow_uid(lab, xroce, sandbox):
    if TRUST not in sandbox:
        needs_peer_pidfd()
    result = lab.host().run([*as_user(ALICE), *sandbox, xroce, "run", "--private", "sh", "-c",
                             PINGPONG])
    assert result.output.count("iters") == 2


def test_daemon_as_the_overflow_uid_tells_its_owner_from_others(lab, xroce):
    needs_peer_pidfd()
    host = lab.host()
    daemon = host.start([*as_user(ALICE), "unshare", "--map-user=65534",
                         xroce.with_name("xroced"), "--private", "--ready-fd", "1"])
    daemon.expect(r"\A\n")
    host.run([*as_user(ALICE), xroce, "stats"])
    result = host.run(["env", TRUST, *as_user(BOB), *BWRAP, xroce, "stats"], check=False)
    assert result.status != 0 and "serves only" in result.output


@pytest.mark.parametrize("case", ["setuid_before_the_first_verb", "setuid_in_a_forked_child"])
def test_device_works_after_setuid(hosts, case):
    hosts[0].run([BUILD / "tests/preload/probe", case], xroce=True)


def test_unseen_setuid_is_explained(hosts):
    result = hosts[0].run([BUILD / "tests/preload/probe", "unseen_setuid_is_explained"], xroce=True)
    assert "has changed its uid" in result.output
