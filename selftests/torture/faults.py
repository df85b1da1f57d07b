# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The faults. Each is a generator that yields the seconds for which it wants to be left alone."""
import contextlib
import os
import signal
from pathlib import Path

from harness import wait_for
from harness.observe import XROCE


@contextlib.contextmanager
def stopped(pid):
    """Gives whether the process has stopped. It may have ended instead."""
    def state():
        letter = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return letter if letter in "TZ" else None

    os.kill(pid, signal.SIGSTOP)
    try:
        yield wait_for(state, f"process {pid} to stop") == "T"
    finally:
        os.kill(pid, signal.SIGCONT)


def stop_daemon(stage, random):
    with stopped(random.choice(stage.server_pids)) as has_stopped:
        stage.counts["daemon_stops"] += has_stopped
        yield random.uniform(0.05, 0.4)


def stop_client(stage, random):
    pick, side, seconds = random.random(), random.randrange(2), random.uniform(0.05, 0.4)
    if pair := stage.pair_at_work(pick):
        client = pair.clients[side]
        stage.held = pair
        with stopped(client.pid) as has_stopped:
            stage.counts["client_stops"] += has_stopped
            yield seconds
        stage.held = None


def kill_client(stage, random):
    pick, side = random.random(), random.randrange(2)
    # With half of the pairs spared, even the slowest profile sometimes gets to its end.
    if (pair := stage.pair_at_work(pick)) and pair.seed % 2:
        pair.kill(side)
    yield 0.5


def lose(stage, random):
    percent = random.choice((0.1, 1, 3, 10, 100))
    stage.bridge.drop(percent)
    yield 0.2 if percent == 100 else random.uniform(0.3, 1)
    stage.counts["frames_lost"] += sum(stage.bridge.hits())
    stage.bridge.heal()


def duplicate(stage, random):
    stage.bridge.duplicate(*random.sample(stage.hosts, 2), random.choice((1, 5, 20)))
    yield random.uniform(0.3, 1)
    stage.counts["frames_duplicated"] += sum(stage.bridge.hits())
    stage.bridge.heal()


def reorder(stage, random):
    host = random.choice(stage.hosts)
    stage.bridge.reorder(host, random.choice((1, 3, 10)))
    yield random.uniform(0.3, 1)
    stage.counts["frames_reordered"] += stage.bridge.delays(host)
    stage.bridge.heal()
    stage.bridge.remove_queue(host)


def throttle(stage, random):
    """A frame keeps its transmit slot while it waits in the bridge, so this fills the ring."""
    host = random.choice(stage.hosts)
    stage.bridge.bottleneck(host, f"{random.choice((20, 100))}mbit", limit="4mb")
    yield random.uniform(0.3, 0.8)
    stage.bridge.remove_queue(host)


def inject(stage, random):
    """The daemon's own faults. Clients on one host check that nothing is repeated or overtaken."""
    host, other = random.sample(stage.hosts, 2)
    disorder = "--delay 100us --jitter 100us --reorder 1 --duplicate 1 --peer"
    more = random.choice(("", f"{disorder} {other.ip}", f"{disorder} {other.ip6}"))
    command = (f"{host.public(XROCE)} fault --loss 1 --corrupt 1 {more}"
               f" --seed {random.getrandbits(32)} --for 500ms")
    # Another fault may have stopped the daemon.
    with host.start(command) as injection:
        yield 0.5
        while injection.running:
            yield 0.05
        injection.wait()


def in_turn(stage, random, faults):
    """Run the faults for ever, each once in every turn and with a rest after it."""
    while True:
        for fault in random.sample(faults, len(faults)):
            yield random.uniform(0.1, 0.8)
            stage.note(fault.__name__)
            yield from fault(stage, random)


# One of each list can be in force at a time.
PROCESS_FAULTS = stop_daemon, stop_daemon, stop_daemon, stop_client, kill_client, kill_client
NETWORK_FAULTS = lose, duplicate, reorder, throttle, inject
