# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Servers and their clients. A client starts only once its server is ready for it."""
import contextlib
import re
from pathlib import Path

from .paths import BUILD
from .process import TIMEOUT, Failure, wait_for

TCP_LISTEN = "0A"
RPING_EXIT_RACE = "rdma_get_cm_event: Bad file descriptor\n"
# All that a run without errors prints. Standard error can cut into a line of standard output.
RPING_STDERR = re.compile(r"rdma_listen: listening\n|(server|client) DISCONNECT EVENT\.\.\.\n"
                          r"|wait for RDMA_READ_ADV state 10\n")
RPING_STDOUT = re.compile(r"((server )?ping data: rdma-ping-\d+: [A-z]*\n)*")


def tcp_listener(port):
    """Ready when a TCP port is open."""
    def ready(server):
        with contextlib.suppress(OSError):
            for table in ("tcp", "tcp6"):
                for line in Path(f"/proc/{server.pid}/net/{table}").read_text().splitlines():
                    _, local, _, state, *_ = line.split()
                    if state == TCP_LISTEN and local.endswith(f":{port:04X}"):
                        return True
        return False

    return ready


def printed(text):
    """Ready when the server has printed this."""
    return lambda server: text in server.output


def cm_listener(server):
    """Ready when rdma_listen() has returned, which nothing outside the server can see."""
    return "rdma_listen: listening" in server.output


@contextlib.contextmanager
def serving(host, command, ready, xroce=True, env=None):
    """Start a server and wait until ready(server). Failures inside the block show its output."""
    env = dict(env or {})
    if ready is cm_listener:
        env["LD_PRELOAD"] = str(host.public(BUILD / "selftests/announce-listen.so"))
    with host.start(command, xroce, env=env) as server:
        server.wait_until(lambda: ready(server), "the server to listen")
        try:
            yield server
        except Failure as failure:
            raise Failure(f"{failure}\n\nThe server:\n{server}") from None


def lost_rpings_exit_race(program):
    """Until rdma-core 59, rping closes its event channel without stopping the thread that reads it.

    If that thread is between two events, its next read fails and it calls exit(-1), on any device.
    Its status then hides main()'s, so the output must show that nothing else went wrong.
    """
    if "rping" not in program.command or program.status != 255:
        return False
    before, raced, after = program.output.partition(RPING_EXIT_RACE)
    return bool(raced and RPING_STDOUT.fullmatch(RPING_STDERR.sub("", before + after)))


def has_failed(program):
    return bool(program.status) and not lost_rpings_exit_race(program)


def run_pair(server_host, server_command, client_host, client_command, ready, xroce=True, env=None,
             timeout=TIMEOUT):
    """Run both programs, by default under `xroce run`. Both must succeed; both are returned."""
    with serving(server_host, server_command, ready, xroce, env) as server, \
            client_host.start(client_command, xroce, env=env) as client:
        # A client whose server has failed would wait for the whole timeout.
        with contextlib.suppress(Failure):
            wait_for(lambda: not client.running or has_failed(server), "the client", timeout)
        if has_failed(client.wait(timeout=1, check=False)):
            raise Failure(str(client))
        server.wait_until(lambda: not server.running, "the server to end")
        if has_failed(server):
            raise Failure(f"the server failed; the client:\n{client}")
    return server, client
