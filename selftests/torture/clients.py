# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Pairs of torture-client processes."""
import collections
import re
import signal
import socket
import time

from harness import BUILD, Failure, wait_for
from harness.paths import XROCED

CLIENT = BUILD / "selftests/torture-client"
# A daemon from another tree needs that tree's command and preload library.
XROCE = (XROCED.parent if XROCED.with_name("libxroce-preload.so").exists()
         and XROCED.with_name("xroce").exists() else BUILD) / "xroce"
EXIT_PEER_GONE = 3
# A client reports a hang in its queues after 30 s. This is for one in a system call.
OVERTIME = 60


class Pair:
    """Two clients that work with each other for about `seconds`."""

    def __init__(self, hosts, seed, seconds, profile, threads=1, slow_sides=()):
        self.hosts = hosts
        self.seed = seed
        self.threads = threads
        self.deadline = time.monotonic() + seconds + OVERTIME
        self.victim = None
        self.clients = []
        ends = zip(*(socket.socketpair() for _ in range(threads)))
        for side, (host, sockets) in enumerate(zip(hosts, ends)):
            fds = [end.fileno() for end in sockets]
            command = [XROCE, "run", "--", CLIENT, "--side", side, "--seed", seed,
                       "--seconds", seconds, "--profile", profile,
                       *(["--same-host"] if self.same_host else []),
                       *(["--slow-memory"] if side in slow_sides else []), *fds]
            self.clients.append(host.start(command, pass_fds=fds))
            for end in sockets:
                end.close()

    def __str__(self):
        return "\n".join(map(str, self.clients))

    @property
    def same_host(self):
        return self.hosts[0] is self.hosts[1]

    @property
    def at_work(self):
        return not self.victim and all(client.running and client.output.startswith("started")
                                       for client in self.clients)

    def kill(self, side):
        self.victim = self.clients[side]
        self.victim.signal(signal.SIGKILL)

    def has_ended(self):
        """Fails if a client has failed or hangs."""
        statuses = [client.status for client in self.clients]
        for client, status in zip(self.clients, statuses):
            excused = -signal.SIGKILL if client is self.victim else EXIT_PEER_GONE
            if status not in (None, 0, excused):
                raise Failure(f"a client failed\n{self}")
        if None in statuses:
            if time.monotonic() > self.deadline:
                raise Failure(f"hang: a client is {OVERTIME} s overdue\n{self}")
            return False
        if any(statuses) and not self.victim:
            raise Failure(f"a client lost its peer\n{self}")
        return True

    def finish(self):
        """Wait for the end, and return the counts of what was checked."""
        wait_for(self.has_ended, "the clients to end", timeout=float("inf"))
        counts = collections.Counter()
        for client in self.clients:
            client.close()
            for line in re.findall(r"^checked:(.*)", client.output, re.M):
                counts.update({name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", line)})
        counts["pairs_on_one_host" if self.same_host else "pairs_on_two_hosts"] += 1
        counts["pairs_with_threads"] += self.threads > 1
        counts["clients_killed"] += bool(self.victim) and self.victim.status == -signal.SIGKILL
        return counts
