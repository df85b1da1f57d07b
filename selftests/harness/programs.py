# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""How to run the programs that many tests use. In each pair the first host is the server."""
import contextlib
import subprocess

from .pairs import cm_listener, printed, run_pair, serving, tcp_listener
from .paths import BUILD
from .process import TIMEOUT, Failure, run, words

VERBS_TEST = BUILD / "selftests/verbs-test"
# The pingpongs and perftest meet on this port.
STOCK_PORT = 18515
# One of verbs-test's cases for each kind of packet.
DATA_CASES = ("rc_send rc_send_imm rc_write rc_write_imm rc_read atomics_compute atomic_write "
              "send_with_invalidate_revokes uc_send uc_send_imm uc_write uc_write_imm ud_send "
              "ud_send_imm ud_reply_from_completion multicast_reaches_each_member_once "
              "mixed_operations rkey_unknown receive_too_short empty_srq_makes_the_sender_wait")


def verbs_cases(kind):
    """The names of verbs-test's "pair" or "solo" cases."""
    lines = run([VERBS_TEST, "-l"]).output.splitlines()
    return [line.split()[0] for line in lines if line.split()[1] == kind]


def verbs_solo(host, arguments):
    return host.run([VERBS_TEST, *words(arguments)], xroce=True)


def verbs_pair(server, client, arguments, timeout=TIMEOUT):
    command = [VERBS_TEST, *words(arguments)]
    return run_pair(server, command, client, [*command, "-c", server.ip or server.ip6],
                    printed("listening"), timeout=timeout)


@contextlib.contextmanager
def verbs_pair_paused(server, client, arguments):
    """Gives the two QP numbers when a case has done its work, and the QPs still exist."""
    command = [VERBS_TEST, "-w", *words(arguments)]
    with serving(server, command, printed("listening")) as passive, \
            client.start([*command, "-c", server.ip], xroce=True, stdin=subprocess.PIPE) as active:
        with active.popen.stdin:
            yield [int(side.expect(r"paused with QP (\d+)", TIMEOUT)[1])
                   for side in (active, passive)][::-1]
        active.wait()
        passive.wait()


def stock_pair(server, client, command, address=None, **options):
    """A pingpong or perftest tool, whose client is its server's command and an address."""
    ready = cm_listener if "-R" in words(command) else tcp_listener(STOCK_PORT)
    return run_pair(server, command, client, f"{command} {address or server.ip}", ready, **options)


def rping(server, client, address=None, count=10, size=64):
    """Fails unless the client has verified every ping."""
    command = f"rping -V -v -a {address or server.ip} -C {count} -S {size}"
    _, pinger = run_pair(server, f"{command} -s", client, f"{command} -c", cm_listener)
    if pinger.output.count("ping data: rdma-ping-") != count:
        raise Failure(f"there should be {count} pings\n{pinger}")
