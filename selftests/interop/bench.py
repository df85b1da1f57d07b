# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Stock perftest on xroce and on Soft-RoCE, each across a veth pair in the same guest."""
import argparse
import collections
import os
import re
import shlex
import signal
import statistics
import sys

from harness import Failure, Lab
from harness.process import words
from harness.programs import STOCK_PORT

from .guest import JUMBO, Guest

# `size` is the payload of one iteration, and `read` makes a figure of perftest's columns.
Measure = collections.namedtuple("Measure", "title unit command iterations size read")
# Their /26 leaves out the bridge, through which the guest takes commands.
ADDRESSES = "192.0.2.129", "192.0.2.130"
WRITE = "ib_write_bw --noPeak"

MEASURES = [
    Measure("64 KiB WRITE, path MTU 1024", "MB/s", f"{WRITE} -s 65536 -m 1024", 250, 65536,
            lambda row: row[4] * 65536),
    Measure("64 KiB WRITE, path MTU 4096", "MB/s", f"{WRITE} -s 65536 -m 4096", 600, 65536,
            lambda row: row[4] * 65536),
    Measure("64 B WRITE rate", "thousand/s", f"{WRITE} -s 64", 15000, 64,
            lambda row: row[4] * 1000),
    Measure("64 B `ib_send_lat`, median (lower is better)", "us", "ib_send_lat -s 64", 1000, 64,
            lambda row: row[4]),
]


class Stack:
    """A server and a client, each a host and a device; and the interface at the server's end."""

    def __init__(self, guest, ends, interface):
        self.guest, self.ends, self.interface = guest, ends, interface

    def measure(self, measure):
        def inside(host, command, xroce=False):
            return shlex.join(words([*host.wrapper(xroce), *words(command)]))

        command = f"{measure.command} -n {measure.iterations} -x 1 -F"
        server, client = (inside(host, f"{command} -d {device}", True)
                          for host, device in self.ends)
        count = inside(self.ends[0][0], f"grep {self.interface}: /proc/net/dev")
        process = self.guest.shell(f"""
            {count}
            {server} >/dev/null &
            until grep -q ':{STOCK_PORT:X} 0*:0000 0A' /proc/$!/net/tcp; do
                kill -0 $!
                sleep 0.1
            done
            {client} {ADDRESSES[0]}
            wait $!
            {count}""")
        before, after = map(int, re.findall(rf"{self.interface}: *(\d+)", process.output))
        if after - before < measure.iterations * measure.size:
            raise Failure(f"the bytes did not cross the veth\n{process}")
        row = re.search(r"^ *\d+\s+\d+(\s+\d+\.\d+){3,}", process.output, re.M)
        figure = measure.read([float(word) for word in row[0].split()])
        if not figure:
            raise Failure(f"perftest printed a figure of zero\n{process}")
        return figure


def xroce(lab, guest):
    a, b = guest.inner_host(lab), guest.inner_host(lab)
    a.configure(f"link add eth0 mtu {JUMBO} type veth "
                f"peer name eth0 mtu {JUMBO} netns {b.namespace}")
    for host, address in zip((a, b), ADDRESSES):
        host.configure("link set eth0 up", f"address add {address}/26 dev eth0")
    for host in a, b:
        host.daemon()
    return Stack(guest, [(a, "xroce0"), (b, "xroce0")], "eth0")


def soft_roce(guest):
    """rxe works only in the first namespace, where the kernel would not use the veth unbidden."""
    guest.configure(f"link add veth0 mtu {JUMBO} type veth peer name veth1 mtu {JUMBO}",
                    "rule add pref 100 lookup local", "rule delete pref 0")
    for end, (address, peer) in enumerate([ADDRESSES, ADDRESSES[::-1]]):
        guest.configure(f"link set veth{end} up", f"address add {address}/26 dev veth{end}",
                        f"route add {peer} dev veth{end} table {10 + end}",
                        f"rule add pref 10 iif lo from {address} to {peer} lookup {10 + end}")
        guest.shell(f"echo 1 >/proc/sys/net/ipv4/conf/veth{end}/accept_local\n"
                    f"rdma link add rxe{end + 1} type rxe netdev veth{end}")
    return Stack(guest, [(guest, "rxe1"), (guest, "rxe2")], "veth0")


def print_table(guest, rounds, samples):
    print(f"Emulated: one QEMU guest ({guest.run('nproc').output.strip()} CPUs, no KVM), "
          f"Linux {guest.release}, veth; medians of {rounds}, interleaved.\n")
    print("| Measure | xroce | Soft-RoCE | Ratio | Range of rounds |\n|---|---|---|---|---|")
    for measure in MEASURES:
        ours, theirs = map(statistics.median, zip(*samples[measure]))
        ratios = [a / b for a, b in samples[measure]]
        print(f"| {measure.title} | {ours:.1f} {measure.unit} | {theirs:.1f} {measure.unit} | "
              f"{ours / theirs:.2f}× | {min(ratios):.2f}–{max(ratios):.2f} |")


def main():
    parser = argparse.ArgumentParser(prog="bench-rxe", description=__doc__)
    parser.add_argument("rounds", type=int, nargs="?", default=5)
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("there must be a round")
    if os.geteuid():
        sys.exit("bench-rxe: making namespaces and taps needs root")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # So that the figures mean the same on every machine.
    os.environ["RXE_VM_ACCEL"] = "tcg"

    samples = collections.defaultdict(list)
    with Lab() as lab:
        guest = Guest(lab)
        stacks = [xroce(lab, guest), soft_roce(guest)]
        for number in range(rounds):
            print(f"round {number + 1} of {rounds}", file=sys.stderr)
            for measure in MEASURES:
                # They take turns at going first.
                figures = {stack: stack.measure(measure) for stack in stacks[::(-1)**number]}
                samples[measure].append([figures[stack] for stack in stacks])
        print_table(guest, rounds, samples)


if __name__ == "__main__":
    main()
