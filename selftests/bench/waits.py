# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Probes of how long a bystander waits, and of what a QP costs to make among many."""
import contextlib
import time
from collections.abc import Callable, Iterator

from harness import Failure, Host, scenarios
from harness.fuse import SlowFiles
from harness.load import RETRY_EXC_ERR, Bystander, Load
from harness.log_pipe import PipedDaemon

from .footprint import fresh_daemons
from .results import Sample
from .testbed import Testbed

READ_DELAY = 0.1


def watch(hosts: tuple[Host, ...], make_trouble: Callable[[], object]) -> tuple[Sample, object]:
    """A bystander that runs out of retries has waited until then, which is a miss."""
    with Bystander(*hosts) as bystander:
        outcome = make_trouble()
        report = bystander.stop()
    if report.first_error not in (0, RETRY_EXC_ERR):
        raise Failure(f"the bystander failed: {report}")
    return {"ms": report.longest_wait_ns / 1e6}, outcome


@contextlib.contextmanager
def own_daemons(bed: Testbed) -> Iterator[tuple[Host, ...]]:
    """No probe shares the machine with the clearing up after another."""
    yield fresh_daemons(bed)
    bed.bare()


def during(bed: Testbed, scenario: Callable, **options) -> Sample:
    with own_daemons(bed) as hosts, scenario(*hosts, **options) as make_trouble:
        return watch(hosts, make_trouble)[0]


def lasting(bed: Testbed, scenario: Callable, **options) -> Sample:
    return during(bed, scenario, seconds=2 * bed.settings.seconds, **options)


def quiet(bed: Testbed) -> Sample:
    with own_daemons(bed) as hosts:
        return watch(hosts, lambda: time.sleep(2 * bed.settings.seconds))[0]


def slow_file(bed: Testbed) -> Sample:
    try:
        files = SlowFiles(READ_DELAY)
    except OSError as error:
        raise Failure(f"cannot mount FUSE: {error}") from None
    with files:
        return lasting(bed, scenarios.slow_file, files=files)


def cm_kill(bed: Testbed) -> Sample:
    with own_daemons(bed) as hosts, scenarios.kill_with_many_connections(*hosts) as kill:
        sample, seconds = watch(hosts, kill)
    return {**sample, "s": seconds}


def full_log(bed: Testbed) -> Sample:
    a, b = bed.bare(*bed.direct)
    bed.start_daemon(a)
    daemon = bed.start_daemon(b, kind=PipedDaemon)

    def log():
        with daemon.pipe_full():
            scenarios.cause_log_line(b)
            time.sleep(bed.settings.seconds)

    sample, _ = watch((a, b), log)
    bed.bare()
    return sample


def qp_cost(bed: Testbed, count: int) -> Sample:
    with own_daemons(bed) as hosts, Load(hosts[0]) as agent:
        create, destroy = agent.do("cost", count)
    return {"create": create / 1e3, "destroy": destroy / 1e3}
