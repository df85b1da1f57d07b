# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""`xroce lab`, as an ordinary user and as root."""
import contextlib
import json
import os
import re
import shutil
import signal
import tempfile
import uuid
from pathlib import Path

import pytest

from harness import BUILD, Process, run, wait_for
from harness.needs import in_ci, need

ORDINARY_UID = 54321
XDP_MODES = ["native", "generic"]
# Takes a server's host and a client's, and then a pingpong's options.
PINGPONG = """
pingpong() {
    server=$1 client=$2; shift 2
    xroce lab exec $server -- ibv_rc_pingpong -g 1 "$@" & pid=$!
    until xroce lab exec $server -- ss -Hltn | grep -q 18515; do sleep 0.02; done
    xroce lab exec $client -- ibv_rc_pingpong -g 1 "$@" $server && wait $pid
}
"""


class User:
    """Runs a copy of xroce that is not on the path, with a mark in the environment."""

    def __init__(self, uid, directory):
        self.uid, self.directory = uid, directory
        self.mark = f"test-{uuid.uuid4().hex}"
        self.prefix = [] if uid == os.geteuid() else [
            "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        self.tmp = directory / "tmp"
        self.tmp.mkdir()
        for path in directory, self.tmp:
            path.chmod(0o777)
        for name in "xroce", "xroce-ssh", "xroced", "libxroce-preload.so":
            shutil.copy(BUILD / name, directory, follow_symlinks=False)

    def start(self, *words, wrapper=()):
        """The labs of `up` and `down` are named after the mark, unless they have --name."""
        return Process([*self.prefix, *wrapper, self.directory / "xroce", "lab", *words],
                       cwd=self.directory,
                       env={"MARK": self.mark, "XROCE_LAB": self.mark, "TMPDIR": str(self.tmp)})

    def lab(self, *words, check=True, **options):
        with self.start(*words, **options) as process:
            return process.wait(check=check)

    def script(self, hosts, script, *options, check=True):
        need("ibv_rc_pingpong", "ss")
        return self.lab("run", hosts, *options, "--", "sh", "-ec", PINGPONG + script, check=check)

    def processes(self):
        found = []
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if self.mark.encode() in environ.read_bytes():
                    found.append(int(environ.parent.name))
        return found

    def has_nothing_left(self):
        return not self.processes() and not any(self.tmp.iterdir())


def new_user(uid):
    with tempfile.TemporaryDirectory() as directory:
        user = User(uid, Path(directory))
        if uid and run([*user.prefix, "unshare", "-Urn", "true"], check=False).status:
            (pytest.fail if in_ci() else pytest.skip)("user namespaces are forbidden")
        try:
            yield user
            wait_for(user.has_nothing_left, "the lab to go")
        finally:
            for pid in user.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)


@pytest.fixture
def ordinary():
    yield from new_user(os.geteuid() or ORDINARY_UID)


@pytest.fixture
def root():
    if os.geteuid():
        pytest.skip("needs root")
    yield from new_user(0)


@pytest.fixture
def nobody(root):
    yield from new_user(65534)


@pytest.fixture(params=["ordinary", "root"])
def user(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("arguments, complaint", [
    ("", "Usage"),
    ("walk", "no such action"),
    ("run -- true", "number of hosts"),
    ("run 0 true", "from 1 to 254"),
    ("run 255 true", "from 1 to 254"),
    ("run 2", "no command"),
    ("run 2 --", "no command"),
    ("run 2 --loss 101 true", "from 0 to 100"),
    ("run 2 --name a/b true", "a lab's name"),
    ("up 2 true", "unexpected argument"),
    ("up 2 --report x", "are for `xroce lab run`"),
    ("exec", "name a host"),
    ("exec h0 true", "a host is named like"),
    ("exec 192.0.2.255 true", "a host is named like"),
    ("exec example.org true", "a host is named like"),
    ("exec h1 --", "no command"),
    ("exec -L 1:h2:1 h1 true", "invalid option"),
    ("down other", "--name"),
])
def test_bad_usage(arguments, complaint):
    result = run([BUILD / "xroce", "lab", *arguments.split()], check=False)
    assert result.status == 2 and complaint in result.output and "Usage:" in result.output


def test_each_host_has_its_own_name_address_and_device(user):
    output = user.script(3, """
        for host in h1 h2 192.0.2.3; do xroce lab exec $host -- sh -c '
            port=/sys/class/infiniband/xroce0/ports/1
            echo $(hostname; id -u; pwd; getent hosts h3; ls /sys/class/net
                   cat $port/state $port/gids/1)'
        done""", "--quiet").output
    assert output.splitlines() == [
        f"h{n} {user.uid} {user.directory} 192.0.2.3 h3 eth0 lo 4: ACTIVE "
        f"0000:0000:0000:0000:0000:ffff:c000:020{n}" for n in (1, 2, 3)]


def test_verbs_between_hosts_on_the_users_link(user):
    output = user.script(3, "pingpong h2 h3 -c -n 10 -m 4096; xroce status eth0").output
    assert output.count("10 iters in") == 2 and "invalid data" not in output
    assert re.search(r"^mode: +(\w+)", output, re.M)[1] in (["udp"] if user.uid else XDP_MODES)
    assert int(re.search(r"^xroce: RDMA sent .* in (\d+) packets\n\Z", output, re.M)[1]) >= 20
    assert "xroce why" not in output


def test_the_uid_of_unmapped_users_can_have_a_lab(nobody):
    assert nobody.script(2, "pingpong h1 h2 -n 10").output.count("10 iters in") == 2


def test_64_hosts(ordinary):
    assert ordinary.script(64, "pingpong h64 h33 -n 10").output.count("10 iters in") == 2


def test_exec_stands_in_for_ssh(ordinary):
    output = ordinary.script(3, r"""
        xroce lab exec h2 -- printf '[%s]' 'a b' '$HOME'; echo
        xroce lab exec h2 printf '[%s]' 'a b' '$(hostname)' ';' echo
        xroce-ssh -x -o BatchMode=yes -p 22 me@h2 -l me xroce-ssh -- h3 hostname
        echo hostname | SHELL=/bin/sh xroce-ssh h2
        echo kept | { xroce-ssh -n h2 cat; cat; }
        xroce-ssh h2 exit 42 || echo $?
        xroce-ssh h4 true || echo $?""", "--quiet").output
    assert re.fullmatch(r"\[a b\]\[\$HOME\]\n\[a\]\[b\]\[h2\]\nh3\nh2\nkept\n42\n"
                        r"xroce-ssh: lab \S+ has no host h4; its last is h3\n125\n", output)


def test_labs_stay_up_and_do_not_meet(user):
    need("ibv_rc_pingpong")
    other = ["--name", f"{user.mark}-2"]
    user.lab("up", 2, wrapper=["sh", "-c", '"$@" 2>&1 | cat', "sh"])
    user.lab("up", 3, *other)
    again = user.lab("up", 1, check=False)
    assert again.status == 1 and "is up already" in again.output
    assert re.findall(rf"^{user.mark}(\S*) +(\d+)", user.lab("list").output, re.M) == [
        ("", "2"), ("-2", "3")]
    with user.start("exec", "h2", "--", "ibv_rc_pingpong", "-g", 1) as server:
        server.wait_until(lambda: "ibv_rc_pingpong" in user.lab("exec", "h2", "xroce stats").output,
                          "the server's QP")
        assert "There are no QPs" in user.lab("exec", *other, "h2", "xroce stats").output
        user.lab("down", *other)
        assert server.running
        user.lab("down")
        assert server.status == -signal.SIGTERM
    assert user.has_nothing_left() and user.mark not in user.lab("list").output
    again = user.lab("down", check=False)
    assert again.status == 1 and "no lab named" in again.output


def test_exec_finds_the_only_lab(root):
    script = 'unset XROCE_LAB; "$@" exec h1 true; "$@" up 2 --name a; "$@" exec h2 hostname; ' \
             '"$@" up 1 --name b; "$@" exec h1 true; "$@" down --name a; "$@" down --name b'
    output = root.lab(wrapper=["unshare", "--net", "sh", "-c", script, "sh"]).output
    assert re.fullmatch(r"xroce: you have no lab; .*\nh2\nxroce: you have 2 labs; .*\n", output)


def test_a_lab_is_its_users_alone(root, ordinary):
    root.lab("up", 1)
    result = ordinary.lab("exec", "--name", root.mark, "h1", "true", check=False)
    assert result.status == 125 and root.mark not in ordinary.lab("list").output
    root.lab("down")


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["xroce", "group"])
def test_nothing_is_left_when_xroce_is_killed(user, kill):
    script = "setsid xroce lab exec h2 -- sh -c 'echo started; sleep 600' & sleep 600"
    with user.start("run", 2, "--name", user.mark, "sh", "-c", script) as job:
        job.expect("^started$")
        with user.start("exec", "h2", "echo joined; sleep 600") as visitor:
            visitor.expect("^joined$")
            kill(job.pid, signal.SIGKILL)
            wait_for(user.has_nothing_left, "the lab to go")


def test_failure_is_diagnosed_on_every_host_and_reported(user):
    result = user.script(4, "pingpong h1 h2 -e", "--loss", 100, "--report", "out/lab", check=False)
    assert result.status == 1
    assert re.search(r"^xroce: the command exited with status 1; `xroce why` says:\n(.*\n)*"
                     r"xroce: h2 \(192\.0\.2\.2\):\n(.*\n)*  failed: .* at 192\.0\.2\.1, (.*\n)+"
                     r"xroce: h3", result.output, re.M)
    report = user.directory / "out/lab"
    assert {path.name for path in report.iterdir()} == {
        f"h{n}-{name}" for n in range(1, 5)
        for name in ("why.txt", "stats.json", "trace.txt", "xroced.log")}
    assert "failed: " in (report / "h2-why.txt").read_text()
    assert "RTR -> RTS" in (report / "h2-trace.txt").read_text()
    assert "ready" in (report / "h2-xroced.log").read_text()
    assert json.loads((report / "h2-stats.json").read_text())["devices"]


def test_hosts_with_one_diagnosis_share_an_entry(ordinary):
    result = ordinary.lab("run", 3, "false", check=False)
    assert result.status == 1 and result.output.splitlines()[1:] == [
        "xroce: h1 to h3:", "No QP of yours is in trouble.", "xroce: RDMA sent no packets"]


def test_daemon_that_fails_to_start_shows_its_log(ordinary):
    (ordinary.directory / "xroced").write_text("#!/bin/sh\necho broken >&2; exit 1\n")
    for action, status in (["run", 2, "true"], 125), (["up", 2], 1):
        result = ordinary.lab(*action, check=False)
        assert (result.status, result.output) == (
            status, "broken\nxroce: the daemon of h1 did not start\n")


def test_forbidden_user_namespaces_are_explained(ordinary):
    """The limit is that of a user namespace of the test's own."""
    script = 'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all "$@"'
    result = ordinary.lab("run", 2, "true", check=False,
                          wrapper=["unshare", "-Ur", "sh", "-c", script, "sh"])
    assert result.status == 125
    assert "needs root or a user namespace" in result.output and "sysctl" in result.output


def test_host_that_is_cut_off_is_named(user):
    result = user.script(3, "xroce lab exec h2 -- xroce fault --partition; pingpong h2 h1 -e",
                         check=False)
    assert result.status == 1
    assert re.search(r"^xroce: h2 \(192\.0\.2\.2\):\n((?!xroce:).*\n)*.*[Ii]njected", result.output,
                     re.M)


def test_fault_options_reach_every_daemon_of_a_lab_that_is_up(ordinary):
    ordinary.lab("up", 2, "--delay", "3ms", "--duplicate", 7)
    ordinary.lab("exec", "h2", "xroce fault --partition")
    first, second = (ordinary.lab("exec", host, "xroce fault").output for host in ("h1", "h2"))
    ordinary.lab("down")
    assert all("--delay 3ms --duplicate 7%" in text for text in (first, second))
    assert "partition" in second and "partition" not in first
