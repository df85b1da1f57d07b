# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A stage: two fresh daemons on a bridge, with clients and faults for some seconds."""
import collections
import contextlib
import itertools
import math
import time
from random import Random

from harness import Failure, wait_for
from harness.counters import user_qps
from harness.observe import stats
from harness.users import UserHost

from . import faults
from .clients import XROCE, Pair

# The daemon's options for each kind of link. On the UDP link, it and its clients are one user's.
LINKS = {"native_xdp": "--mode native", "generic_xdp": "--mode generic",
         "unbatched_xdp": "--mode native --no-batch", "udp": "--link udp"}
# The network's MTU and queues, and each daemon's link, workers and receive ring.
SETUPS = [
    (1500, 1, [("unbatched_xdp", 1, 256), ("unbatched_xdp", 1, 2048)]),
    (9000, 4, [("native_xdp", 3, 512), ("native_xdp", 2, 256)]),
    (1500, 2, [("generic_xdp", 2, 256), ("generic_xdp", 1, 512)]),
    (9000, 1, [("generic_xdp", 1, 1024), ("unbatched_xdp", 2, 128)]),
    (9000, 1, [("udp", 1, 256), ("udp", 2, 2048)]),
    (1500, 2, [("udp", 2, 128), ("generic_xdp", 1, 512)]),
]
# One pair of each line runs at any time. Each is a profile, and whether it stays on one host.
WORKLOADS = [
    [("mixed", False)],
    [("bulk", False), ("flood", False)],
    [("many", False), ("mixed", True), ("mixed", True), ("flood", True), ("many", True)],
]
TICK = 0.02


def daemon_counters(host):
    reading = stats(host, host.public(XROCE))
    fields = {**reading, **reading["devices"][0]}
    return {name: value for name, value in fields.items() if type(value) is int}


class Stage:
    FAULTS = faults.PROCESS_FAULTS, faults.NETWORK_FAULTS

    def __init__(self, lab, seed, setup):
        self.lab = lab
        self.seed = seed
        self.counts = collections.Counter()
        self.events = collections.deque(maxlen=20)
        self.started = time.monotonic()
        self.pairs = []
        # A pair with a stopped client, whose pid must stay valid until it is continued.
        self.held = None
        mtu, queues, daemons = setup
        self.hosts = self.make_hosts(mtu, queues, [link for link, *_ in daemons])
        self.server_pids = [self.start_daemon(host, *options).server_pid
                            for host, options in zip(self.hosts, daemons)]

    def make_hosts(self, mtu, queues, links):
        self.bridge, *hosts = self.lab.bridged(mtu=mtu, queues=queues)
        seen_as = [UserHost(host, xroced=host.xroced) if link == "udp" else host
                   for host, link in zip(hosts, links)]
        for seen, host in zip(seen_as, hosts):
            self.bridge.ports[seen] = self.bridge.ports[host]
        return seen_as

    def start_daemon(self, host, link, workers, rx_ring):
        # Older ThreadSanitizers cannot cope with as many random address bits as newer kernels use.
        daemon = host.daemon(f"{LINKS[link]} --workers {workers} --rx-ring {rx_ring} eth0",
                             wrapper="setarch -R")
        self.counts[link] += 1
        self.counts["several_workers" if workers > 1 else "one_worker"] += 1
        return daemon

    def note(self, event):
        self.events.append(f"{time.monotonic() - self.started:7.2f} s  {event}")

    def pair_at_work(self, fraction):
        pairs = [pair for pair in self.pairs if pair.at_work]
        return pairs[int(fraction * len(pairs))] if pairs else None

    def start_pair(self, random, profile, same_host, time_left):
        hosts = random.sample(self.hosts, 2)
        mixed = profile == "mixed"
        pair = Pair([hosts[0]] * 2 if same_host else hosts, random.getrandbits(63),
                    min(random.randint(1, 4), math.ceil(time_left)), profile,
                    threads=random.randint(1, 4) if mixed else 1,
                    slow_sides=[side for side in (0, 1) if random.random() < 0.25])
        self.note(f"start {profile}, pids {pair.clients[0].pid} and {pair.clients[1].pid}")
        return pair

    def run_pairs(self, random, workload, end):
        """Start a pair whenever the last has ended. Like a fault, it yields seconds to wait."""
        for profile, same_host in itertools.cycle(random.sample(workload, len(workload))):
            if time.monotonic() >= end:
                return
            pair = self.start_pair(random, profile, same_host, end - time.monotonic())
            self.pairs.append(pair)
            while not pair.has_ended() or pair is self.held:
                yield TICK
            self.pairs.remove(pair)
            self.counts.update(pair.finish())

    def run(self, seconds):
        """Returns the counts of what was done and checked. Faults go on until the clients end."""
        end = time.monotonic() + seconds
        randoms = (Random(f"{self.seed}.{number}") for number in itertools.count())
        work = [self.run_pairs(next(randoms), workload, end) for workload in WORKLOADS]
        abuse = [faults.in_turn(self, next(randoms), kinds) for kinds in self.FAULTS]
        with contextlib.ExitStack() as stack:
            due = {stack.enter_context(contextlib.closing(task)): 0 for task in work + abuse}
            while len(due) > len(abuse):
                task = min(due, key=due.get)
                time.sleep(max(0, due[task] - time.monotonic()))
                try:
                    due[task] = next(task) + time.monotonic()
                except StopIteration:
                    del due[task]
                for daemon in self.lab.daemons:
                    daemon.check()
        for host in self.hosts:
            self.check_nothing_is_left(host)
            self.counts.update(daemon_counters(host))
        if self.counts["xdp_undelivered"]:
            raise Failure("a daemon took overruns or waiting frames for undelivered ones")
        for daemon in self.lab.daemons:
            daemon.stop()
        return self.counts

    def check_nothing_is_left(self, host):
        wait_for(lambda: not user_qps(stats(host, host.public(XROCE))["qps"]),
                 "the clients' QPs to go")

    def evidence(self):
        """What might explain a failure."""
        parts = ["The latest events:", *self.events]
        for host, daemon in zip(self.hosts, self.lab.daemons):
            parts.append(f"\n{daemon}")
            with contextlib.suppress(Failure):
                parts.append(host.run([XROCE, "why"], timeout=5, check=False).output[-3000:])
        return "\n".join(parts)
