# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""On-demand paging over both ways to memory. The cases are in tests/preload/odp.c."""
import re
import signal
from pathlib import Path

import pytest

from harness import BUILD, ROOT, wait_for
from harness.observe import stats, why
from harness.users import UserHost

PROBE = BUILD / "tests/preload/probe"
CASES = re.findall(r"^CASE\((?!hold_|exceed_)(\w+)\)", (ROOT / "tests/preload/odp.c").read_text(),
                   re.M)


@pytest.fixture(scope="module", params=["descriptor", "process_vm"])
def host(request, module_lab):
    if request.param == "descriptor":
        host, _ = module_lab.pair()
        host.daemon("--workers 2 eth0")
    else:
        host = UserHost(module_lab.host())
        host.private_daemon()
    return host


@pytest.mark.parametrize("case", CASES)
def test_case(host, case):
    host.run([PROBE, case], xroce=True)


def test_refusal_is_explained(host):
    host.run([PROBE, "exceed_seccomp_with_a_region"], xroce=True)
    assert "ibv_reg_mr: Operation not supported: on-demand paging needs" in why(host).output


def stopped_client(host):
    """Returns once the daemon has suspended it, and served another."""
    stalls = stats(host)["memory_stalls"]
    client = host.start([PROBE, "hold_a_send_while_stopped"], xroce=True)
    wait_for(lambda: "\nState:\tT" in Path(f"/proc/{client.pid}/status").read_text() and
             stats(host)["memory_stalls"] > stalls, "the client to be suspended")
    host.run([PROBE, "large_transfers_and_atomics_are_exact"], xroce=True)
    return client


def test_stopped_client_holds_up_nobody(lab):
    host, _ = lab.pair()
    daemon = host.daemon()
    with stopped_client(host) as client:
        client.signal(signal.SIGCONT)
        client.wait()
    with stopped_client(host) as client:
        client.signal(signal.SIGKILL)
        wait_for(lambda: not stats(host)["qps"], "the daemon to let go")
    with stopped_client(host) as client:
        daemon.signal(signal.SIGTERM)
        daemon.wait().close()
        client.signal(signal.SIGKILL)


def test_stopped_client_is_given_up_when_no_thread_can_take_over(lab):
    host, _ = lab.pair()
    host.xroced = BUILD / "xroced"  # LeakSanitizer needs a thread at exit
    daemon = host.daemon()
    status = Path(f"/proc/{daemon.server_pid}/status").read_text()
    uid, gid = re.findall(r"^[UG]id:\s*(\d+)", status, re.M)
    # Root may lack CAP_SYS_RESOURCE.
    host.run(f"setpriv --reuid={uid} --regid={gid} --clear-groups "
             f"prlimit --pid {daemon.server_pid} --nproc=0")
    with stopped_client(host) as first, \
            host.start([PROBE, "hold_a_send_while_stopped"], xroce=True) as second:
        wait_for(lambda: "unmapped or protected" in why(host).output, "its QP to fail")
        assert "raise xroced's `ulimit -u`" in daemon.output
        for client in first, second:
            client.signal(signal.SIGKILL)
