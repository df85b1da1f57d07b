# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The namespaces that the probes share, and what is attached to their links."""
import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, Bridge, Daemon, Failure, Host, Lab, wait_for
from harness.users import UserHost

PAIR_MTU = 9000
# Just enough for path MTU 4096, so that TCP's packets are as long as RoCE's, and as often lost.
BRIDGE_MTU = 4200
SENDERS = 4


@dataclass(frozen=True)
class Settings:
    rounds: int
    seconds: float
    mode: str | None
    threaded: bool
    xroced: str


class Testbed(Lab):
    """Hosts `a` and `b` share a veth pair. The first host of any group is the server."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.build = BUILD
        self.running: dict[Host, Daemon] = {}
        # The hosts that have had a daemon since the last change of build.
        self.served: set[Host] = set()
        # Iterations a second, as last seen for each perftest command.
        self.paces: dict[tuple, float] = {}

    @functools.cached_property
    def direct(self) -> tuple[Host, Host]:
        return self.pair(mtu=PAIR_MTU)

    @functools.cached_property
    def switched(self) -> tuple[Bridge, list[Host]]:
        bridge, *hosts = self.bridged(1 + SENDERS, mtu=BRIDGE_MTU)
        for host in hosts:
            # Otherwise TCP crosses the bridge in 64 KiB lumps, each with one chance of loss.
            host.run("ethtool -K eth0 tso off gso off")
        return bridge, hosts

    @functools.cached_property
    def mode(self) -> str:
        """The XDP mode that the daemon really uses, which raw AF_XDP then uses too."""
        host, _ = self.with_xroce(*self.direct)
        return host.xdp()[1]

    def thread_napi(self, host: Host) -> None:
        """To be called once a program is attached: until then veth has no NAPI."""
        if self.settings.threaded:
            host.run(["sh", "-c", "echo 1 >/sys/class/net/eth0/threaded"])

    def use_build(self, directory: Path) -> None:
        """The XDP programs must go first, or this build's daemons would adopt them."""
        self.bare(*self.served)
        self.served.clear()
        self.build = directory

    @functools.cache
    def as_user(self, host: Host, build: Path, cpus: str = "") -> UserHost:
        return UserHost(host, build, f"taskset -c {cpus}" if cpus else "")

    def start_daemon(self, host: Host, kind: type[Daemon] = Daemon, options: str = "") -> Daemon:
        host.use_build(self.build)
        if self.build == BUILD:
            # XROCE_DAEMON may name another.
            host.xroced = self.xroced
        self.served.add(host)
        mode = f"--mode {self.settings.mode}" if self.settings.mode else ""
        self.running[host] = host.daemon(f"{mode} {self.settings.xroced} {options} eth0", kind=kind)
        self.thread_napi(host)
        return self.running[host]

    def with_xroce(self, *hosts: Host) -> tuple[Host, ...]:
        """Have daemons on these hosts and on no others."""
        for host in set(self.running) - set(hosts):
            self.running.pop(host).stop()
        for host in hosts:
            if host not in self.running:
                self.start_daemon(host)
        return hosts

    @contextlib.contextmanager
    def with_options(self, options: str) -> Iterator[tuple[Host, ...]]:
        """The direct pair, with daemons of their own."""
        for host in self.bare(*self.direct):
            self.start_daemon(host, options=options)
        yield self.direct
        self.with_xroce()

    @contextlib.contextmanager
    def with_udp(self) -> Iterator[tuple[Host, ...]]:
        """The direct pair, on which an ordinary user runs everything."""
        hosts = tuple(self.as_user(host, self.build) for host in self.bare(*self.direct))
        with hosts[0].daemon("--link udp eth0"), hosts[1].daemon("--link udp eth0"):
            yield hosts

    @contextlib.contextmanager
    def with_private(self, cpus: str = "") -> Iterator[tuple[Host, ...]]:
        """One host twice, on which an ordinary user's programs share a private daemon."""
        host = self.as_user(self.bare(*self.direct)[0], self.build, cpus)
        with host.private_daemon():
            yield host, host

    def bare(self, *hosts: Host) -> tuple[Host, ...]:
        """Have no daemon anywhere, and no XDP program on these hosts."""
        self.with_xroce()
        wait_for(lambda: not any(host.xdp() for host in hosts), "the XDP programs to go")
        return hosts

    def check(self) -> None:
        for daemon in self.running.values():
            daemon.check()

    def reset(self) -> list[str]:
        """Stop the daemons, whatever state they are in, and return what they said."""
        # One that failed to start is not among those running.
        daemons = [daemon for daemon in self.daemons if not daemon.stopped]
        logs = [str(daemon) for daemon in daemons]
        self.running.clear()
        for daemon in daemons:
            with contextlib.suppress(Failure):
                daemon.stop()
        return logs
