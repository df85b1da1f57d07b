# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""`xroce run`, and above all `xroce run --private`."""
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, Process, puppet, run, wait_for
from harness.needs import need, need_built
from harness.observe import NOBODY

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


def children(pid):
    need("pgrep")
    return [int(child) for child in run(["pgrep", "-P", pid]).output.split()]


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


def loud(*command):
    """Without --quiet. Only standard error is kept."""
    return ["sh", "-c", 'exec "$@" >/dev/null', "sh", *(w for w in command if w != "--quiet")]


def test_summary_says_whether_rdma_was_used():
    assert run(loud(*PRIVATE, "echo", "hello")).output == "xroce: RDMA sent no packets\n"
    summary = run(loud(*pingpong("ibv_rc_pingpong -n 100 -s 1024"))).output
    size, packets = re.fullmatch(r"xroce: RDMA sent (\d+) kB in (\d+) packets\n", summary).groups()
    assert int(size) >= 204 and int(packets) >= 200


@pytest.mark.parametrize("script, event", [
    ("exit 3", "exited with status 3"), ("kill -KILL $$", "was ended by signal 9 (Killed)"),
])
def test_failure_is_diagnosed_unless_quiet(script, event):
    output = run(loud(*shell(script)), check=False).output
    assert output.startswith(f"xroce: the command {event}; `xroce why` says:\nNo QP")
    assert run(shell(script), check=False).output == ""


def hung_job(tmp_path, script, cause):
    """Python with two connected endpoints. It says "hung" once `xroce why` names the cause."""
    (tmp_path / "job.py").write_text(f"""
import runpy, subprocess, time
Endpoint = runpy.run_path("{puppet.PROGRAM}", run_name="endpoint")["Endpoint"]
a, b = Endpoint("xroce0"), Endpoint("xroce0")
a_qpn, b_qpn = a.create_qp(), b.create_qp()
a.connect("127.0.0.1", b_qpn), b.connect("127.0.0.1", a_qpn)
{script}
while b"{cause}" not in subprocess.run(["{XROCE}", "why"], capture_output=True).stdout:
    time.sleep(0.1)
print("hung", flush=True)
time.sleep(600)
""")
    return [XROCE, "run", "--private", "--report", tmp_path, *puppet.PYTHON, tmp_path / "job.py"]


def test_diagnosis_precedes_a_signal_for_xroce(tmp_path):
    with Process(hung_job(tmp_path, "b.post_recv(8), a.post_send(8)", "unpolled")) as job:
        job.expect("^hung$")
        job.signal(signal.SIGTERM)
        assert job.wait(check=False).status == 128 + signal.SIGTERM
    assert job.output.count("`xroce why` says") == 1 and "received SIGTERM" in job.output
    assert "unpolled" in job.output and "destroyed" not in job.output
    assert "unpolled" in (tmp_path / "why.txt").read_text()
    assert "SUCCESS, 8 bytes" in (tmp_path / "trace.txt").read_text()
    assert len(json.loads((tmp_path / "stats.json").read_text())["qps"]) == 2


@pytest.mark.parametrize("script, cause", [
    ("a.post_send(8)", "no receive posted"), ("b.post_recv(8), a.post_send(8)", "unpolled"),
])
def test_hang_is_diagnosed_under_timeout(tmp_path, script, cause):
    """SIGALRM is how timeout learns that the time is up. It then signals the whole group."""
    with Process(["timeout", 600, *hung_job(tmp_path, script, cause)]) as job:
        job.expect("^hung$")
        job.signal(signal.SIGALRM)
        assert job.wait(check=False).status == 124
    assert re.search(rf"`xroce why` says:\n(.*\n)*QP \d+: .*{cause}", job.output)


def test_report_is_saved_after_success_too(tmp_path):
    run([*PRIVATE, "--report", tmp_path / "a/b", "true"])
    assert {path.name for path in (tmp_path / "a/b").iterdir()} == {
        "why.txt", "stats.json", "trace.txt"}


def test_report_has_the_last_events_of_healthy_qps(tmp_path):
    run(pingpong("ibv_rc_pingpong -e", ["--report", tmp_path]))
    trace = (tmp_path / "trace.txt").read_text()
    assert "SUCCESS" in trace and trace.count("destroyed") == 2


def test_report_that_cannot_be_saved_stops_the_command():
    result = run([*PRIVATE, "--report", "/dev/null", "echo", "ran"], check=False)
    assert (result.status, result.output) == (
        125, "xroce: cannot write the report to /dev/null: Not a directory\n")


def test_cleaning_up_needs_no_reader_of_the_diagnosis():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        result = run([XROCE, "run", "--private", "sh", "-c", "echo $XROCE_SOCKET; exit 3"],
                     stderr=closed, check=False)
    assert result.status == 3 and not survivors(result.output.strip())


def test_sanitized_program_runs_with_options_of_its_own():
    program = need_built(BUILD / "asan/xroced")
    result = run(shell('ASAN_OPTIONS=detect_leaks=1 "$1" --version', program))
    assert result.output.startswith("xroced ")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("grant, cause", [
    ("setcap cap_ipc_lock+ep", "has file capabilities"), ("chmod g+s", "is setgid"),
])
def test_program_that_ignores_the_preload_library_is_named(grant, cause):
    need("ibv_devices", "setcap")
    with tempfile.TemporaryDirectory() as directory:
        if os.statvfs(directory).f_flag & os.ST_NOSUID:
            pytest.skip("the temporary directory is mounted nosuid")
        os.chmod(directory, 0o755)
        for path in XROCE, LIBRARY, BUILD / "xroced", *map(shutil.which, ("ibv_devices", "true")):
            shutil.copy(path, directory)
        run(["sh", "-c", f"{grant} ibv_devices; {grant} true; cp ibv_devices copy"], cwd=directory)
        private = [*NOBODY.split(), "./xroce", *PRIVATE[1:]]
        output = run([*private, "env", "./ibv_devices"], cwd=directory, check=False).output
        assert output.startswith(f"xroce: ./ibv_devices {cause}") and "xroce0" not in output
        assert "xroce0" in run([*private, "./copy"], cwd=directory).output
        assert run([*private, "./true"], cwd=directory).output == ""


def test_diagnosis_gives_up_on_a_stopped_daemon():
    script = 'echo $PPID $$; read line; exit 3'
    with Process([XROCE, "run", "--private", "sh", "-c", script], stdin=subprocess.PIPE) as job:
        supervisor, command = map(int, job.expect(r"^(\d+) (\d+)$").groups())
        daemon, = set(children(supervisor)) - {command}
        server, = children(daemon)
        os.kill(server, signal.SIGSTOP)
        try:
            job.popen.stdin.close()
            job.expect("^xroced did not answer")
        finally:
            os.kill(server, signal.SIGCONT)
        assert job.wait(check=False).status == 3
