# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The exit statuses of one build's commands. Only the command lines are listed here."""
import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness import ROOT, Host
from harness.puppet import Connection

from .usage import BAD_FLAG

CAPTURE = ROOT / "tests/captures/rc-send.pcap"

# In order: the attach and detach lines depend on those before them.
WITHOUT_DAEMON = """
xroced
xroced --help
xroced --version
xroced absent0
xroced eth0 eth0
xroced --workers 0 eth0
xroced --mode other eth0
xroced --private eth0
xroce
xroce --version
xroce no-such-command
xroce run
xroce run --loss 1 -- true
xroce run -- true
xroce run -- sh -c 'exit 7'
xroce run -- ./absent
xroce run -- ./text
xroce run --private --loss 1 --seed 1 -- sh -c 'exit 7'
xroce stats
xroce stats --json --prometheus
xroce why
xroce trace --history
xroce capture
xroce capture -w frames
xroce verify good.pcap
xroce verify bad.pcap
xroce verify text
xroce verify absent
xroce doctor eth0
xroce doctor absent0
xroce status eth0
xroce attach absent0
xroce attach --native lo
xroce attach --generic eth0
xroce status eth0
xroce detach eth0
xroce detach eth0
""".strip().splitlines()

WITH_DAEMON = """
xroced eth0
xroce status eth0
xroce doctor eth0
xroce stats
xroce why
xroce why {qpn}
xroce why 999999
xroce why words
xroce trace --history
xroce trace --qp {qpn} --history
xroce trace --qp 999999 --history
xroce capture --write absent/frames --count 1
""".strip().splitlines()

WITH_FAILED_QP = ["xroce why", "xroce why {qpn}"]


def write_inputs(directory: Path) -> None:
    good = CAPTURE.read_bytes()
    (directory / "good.pcap").write_bytes(good)
    # The file ends with the last frame's ICRC.
    (directory / "bad.pcap").write_bytes(good[:-1] + bytes([good[-1] ^ 1]))
    (directory / "text").write_text("neither a capture nor a program\n")


def facts(host: Host, subcommands: list[str], directory: Path) -> Iterator[str]:
    """The host must have no daemon."""
    def statuses(situation: str, lines: Iterable[str], qpn: int = 0) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            program, *arguments = line.format(qpn=qpn).split(" ", 1)
            done = host.run(" ".join([f"'{host.build / program}'", *arguments]), check=False,
                            cwd=directory)
            yield f"{situation}, line {number}: {line}: exits {done.status}"

    write_inputs(directory)
    yield from statuses("usage", (f"xroce {name} {flag}" for name in subcommands
                                  for flag in ("--help", BAD_FLAG)))
    yield from statuses("no daemon", WITHOUT_DAEMON)
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(host.daemon())
        connection = Connection(host, host)
        stack.enter_context(connection.a), stack.enter_context(connection.b)
        yield from statuses("a daemon", WITH_DAEMON, connection.qpns[0])
        address, key = connection.b.region()
        connection.a.post_send(1, opcode="RDMA_WRITE", region=(address, key ^ 1))
        yield f"a WRITE with a wrong key ends with {connection.a.completion().status}"
        yield from statuses("a failed QP", WITH_FAILED_QP, connection.qpns[0])
    yield f"xroced: after SIGTERM: exits {daemon.status}"
