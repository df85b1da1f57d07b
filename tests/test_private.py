# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""`xroce run`, and above all `xroce run --private`."""
import contextlib
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import BUILD, Process, run, wait_for
from harness.needs import need

XROCE = BUILD / "xroce"
LIBRARY = BUILD / "libxroce-preload.so"
PROBE = BUILD / "tests/preload/probe"
PRIVATE = [XROCE, "run", "--private", "--quiet"]
NO_DAEMON = {"XROCE_SOCKET": "xroce-test-nobody-listens"}
# Takes a port and a pingpong's command line, and starts the client when the server listens.
PINGPONG = """
port=$1; shift
"$@" -g 1 -p $port & server=$!
until ss -Hltn sport = $port | grep -q .; do sleep 0.02; done
"$@" -g 1 -p $port 127.0.0.1 && wait $server
"""


def shell(script, *arguments, options=()):
    return [*PRIVATE, *options, "--", "sh", "-c", script, "sh", *arguments]


def pingpong(command, options=()):
    need(command.split()[0], "ss")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return shell(PINGPONG, unused.getsockname()[1], *command.split(), options=options)


def survivors(socket_name):
    """The processes that have this private daemon's name in their environment."""
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if socket_name.encode() in environ.read_bytes():
                found.append(int(environ.parent.name))
    return found


def is_listening(socket_name):
    return f"@{socket_name}" in Path("/proc/net/unix").read_text(errors="replace")


class Job(Process):
    """A script under --private, which starts once its daemon's name and files are known."""

    def __init__(self, script):
        super().__init__(shell(f'cd -P /sys/class/infiniband; echo "$XROCE_SOCKET $PWD"; cd /\n'
                               f"{script}"))
        self.socket_name, self.tree = self.expect(r"^(xroce-\w+) (\S+)$").groups()

    def is_gone(self):
        return not (survivors(self.socket_name) or is_listening(self.socket_name)
                    or os.path.exists(self.tree))


def test_version_and_help():
    assert re.fullmatch(r"xroce \d+\.\d+\.\d+\n", run([XROCE, "--version"]).output)
    names = re.findall(r"^  (\w+) ", run([XROCE, "--help"]).output, re.M)
    assert "run" in names
    for name in names:
        assert run([XROCE, name, "--help"]).output.startswith(f"Usage: xroce {name} ")


@pytest.mark.parametrize("arguments, complaint", [
    ("walk", "no such command"),
    ("run", "no command to run"),
    ("run --fast true", "unrecognized option"),
    ("run --loss 1 true", "need --private"),
    ("run --private --loss 101 true", "from 0 to 100"),
    ("run --private --loss nan true", "from 0 to 100"),
    ("run --private --seed -1 true", "whole number"),
])
def test_bad_usage(arguments, complaint):
    result = run([XROCE, *arguments.split()], check=False)
    assert result.status == 2 and complaint in result.output and "Usage:" in result.output


@pytest.mark.parametrize("options", [[], ["--private"]], ids=["shared", "private"])
@pytest.mark.parametrize("command, status", [
    (["true"], 0), (["sh", "-c", "exit 42"], 42), (["/dev/null"], 126), (["/no/such/file"], 127),
], ids=["success", "failure", "not-executable", "not-found"])
def test_exit_status(options, command, status):
    result = run([XROCE, "run", *options, "--", *command], env=NO_DAEMON, check=False)
    assert result.status == status


def test_no_daemon_is_explained():
    assert "`xroced IFACE`" in run([XROCE, "run", "true"], env=NO_DAEMON).output


def test_other_preloads_are_kept_and_ours_is_added_once():
    command = [*PRIVATE, XROCE, "run", "printenv", "LD_PRELOAD"]
    env = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert run(command, env=env).output == f"libm.so.6:{LIBRARY.resolve()}\n"


def test_installed_files_are_found(tmp_path):
    def install(name, directory):
        (tmp_path / directory).mkdir(parents=True)
        return shutil.copy(BUILD / name, tmp_path / directory)

    command = [install("xroce", "bin"), *PRIVATE[1:], "printenv", "LD_PRELOAD"]
    for name, directory in ("libxroce-preload.so", "lib/xroce"), ("xroced", "sbin"):
        result = run(command, check=False)
        assert result.status == 125 and f"{name} is in neither" in result.output
        install(name, directory)
    assert run(command).output == f"{tmp_path}/lib/xroce/libxroce-preload.so\n"


def test_daemon_that_fails_to_start(tmp_path):
    for path in XROCE, LIBRARY:
        shutil.copy(path, tmp_path)
    (tmp_path / "xroced").symlink_to(shutil.which("false"))
    result = run([tmp_path / "xroce", "run", "--private", "echo", "ran"], check=False)
    assert (result.status, result.output) == (125, "xroce: the private daemon did not start\n")


def test_input_and_output_are_the_commands_alone():
    assert run(["sh", "-c", 'echo hello | "$@" | cat', "sh", *PRIVATE, "cat"]).output == "hello\n"


@pytest.mark.parametrize("program", [
    "ibv_rc_pingpong", "ibv_rc_pingpong -e", "ibv_rc_pingpong -N", "ibv_uc_pingpong",
    "ibv_ud_pingpong", "ibv_srq_pingpong",
])
def test_pingpong(program):
    result = run(pingpong(f"{program} -c -n 100"))
    assert result.output.count("100 iters in") == 2 and "invalid data" not in result.output


def test_some_loss_is_survived():
    """Not a pingpong, whose server leaves without knowing whether its last ACK arrived."""
    run([*PRIVATE, "--loss", "5", "--seed", "1", PROBE, "threads_share_the_connection"])


def test_total_loss_is_an_error():
    result = run(pingpong("ibv_rc_pingpong -e", ["--loss", "100"]), check=False)
    assert result.status == 1 and "retry counter exceeded" in result.output


def test_two_at_once_do_not_meet():
    need("rdma")
    with Job(f"exec {PROBE} hold_3000_qps") as first:
        first.expect("^ready$")
        assert "qp 0" in run([*PRIVATE, "rdma", "resource"]).output
        assert "qp 3000" in run([XROCE, "run", "rdma", "resource"],
                                env={"XROCE_SOCKET": first.socket_name}).output
    wait_for(first.is_gone, "the first job to go")


def test_nothing_is_left_behind():
    with Job("sleep 600 & setsid sh -c 'trap \"\" TERM; sleep 600' & exit 3") as job:
        assert job.wait(check=False).status == 3
        assert job.is_gone()


@pytest.mark.parametrize("name", ["HUP", "INT", "TERM", "USR1"])
def test_signals_reach_the_command_while_its_daemon_lives(name):
    with Job(f"trap 'ls /sys/class/infiniband; exit 7' {name}; echo trapped\n"
             "while :; do sleep 0.02; done") as job:
        job.expect("^trapped$")
        job.signal(signal.Signals[f"SIG{name}"])
        assert job.wait(check=False).status == 7
        assert job.output.endswith("xroce0\n") and job.is_gone()


def test_death_by_signal_is_reported_as_a_shell_would():
    assert run(shell("kill -KILL $$"), check=False).status == 128 + signal.SIGKILL


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["xroce", "group"])
def test_nothing_is_left_when_xroce_is_killed(kill):
    with Job("setsid sleep 600 & echo started; sleep 600") as job:
        job.expect("^started$")
        assert survivors(job.socket_name) and is_listening(job.socket_name)
        kill(job.pid, signal.SIGKILL)
        wait_for(job.is_gone, "the job to go")
