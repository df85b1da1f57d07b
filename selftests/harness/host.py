# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A network namespace that stands for a machine."""
import concurrent.futures
import ctypes
import json
import os
import socket
from pathlib import Path

from .daemon import Daemon
from .maps import Maps
from .paths import BUILD
from .process import Process, run, wait_for, words

CLONE_NEWNET = 0x40000000


class Host:
    """Made by Lab.host(). `ip`, `ip6` and `mac` are those of the first interface."""

    def __init__(self, lab, namespace):
        self.lab = lab
        self.namespace = namespace
        self.ip = self.ip6 = None
        self.build, self.xroced = BUILD, lab.xroced
        # The words that go before every command.
        self.prefix = []

    def use_build(self, directory):
        """Take xroced, xroce and the preload library from there. What already runs stays."""
        self.build, self.xroced = directory, directory / "xroced"

    def public(self, file):
        """Where this host's programs can read a file."""
        return file

    def command(self, command, xroce=False):
        """The words that run a command here; with xroce, under `xroce run`."""
        run_with = [self.build / "xroce", "run", "--"] if xroce else []
        return words(["ip", "netns", "exec", self.namespace, *self.prefix, *run_with,
                      *words(command)])

    def run(self, command, xroce=False, **options):
        """Run a program to its end. It must succeed unless check=False."""
        return run(self.command(command, xroce), **options)

    def start(self, command, xroce=False, **options):
        """Start a program. It ends with its `with` block, or else with the lab."""
        return self.lab.own(Process(self.command(command, xroce), **options))

    def daemon(self, arguments="eth0", binary=None, wrapper=(), kind=Daemon, **options):
        """Start xroced and wait until it serves."""
        command = [*words(wrapper), binary or self.xroced, *words(arguments)]
        daemon = self.lab.own(kind(self.command(command), **options))
        self.lab.daemons.append(daemon)
        return daemon.wait_ready()

    def call(self, function, *arguments):
        """Call a function in a thread that has entered the namespace."""
        def inside():
            with open(f"/run/netns/{self.namespace}") as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            return function(*arguments)

        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def socket(self, *arguments):
        return self.lab.own(self.call(socket.socket, *arguments))

    def sysctl(self, name, value):
        self.call(Path("/proc/sys", *name.split(".")).write_text, str(value))

    def configure(self, *commands):
        """Run `ip` commands."""
        for command in commands:
            run(f"ip -n {self.namespace} {command}")

    def segment_batches(self, interface="eth0"):
        """Make batches leave as single frames, as they would leave a NIC."""
        self.run(f"ethtool -K {interface} tx-udp-segmentation off tx off")

    def link(self, interface="eth0"):
        """What `ip address` says about an interface."""
        return json.loads(run(f"ip -n {self.namespace} -j address show dev {interface}").output)[0]

    @property
    def mac(self):
        return self.link()["address"]

    def add_addresses(self, *addresses, interface="eth0"):
        for address in addresses:
            self.configure(f"address add {address} dev {interface}")
            bare = address.partition("/")[0]
            if ":" in bare:
                self.ip6 = self.ip6 or bare
            else:
                self.ip = self.ip or bare

    def link_local(self, interface="eth0"):
        """Wait for the address that an interface gets when it comes up, and return it."""
        def usable():
            return [entry["local"] for entry in self.link(interface)["addr_info"]
                    if entry["scope"] == "link" and not entry.get("tentative")]

        return wait_for(usable, f"{interface} to come up")[0]

    def xdp(self, interface="eth0"):
        """The attached program's id and mode ("native" or "generic"), or None."""
        link = json.loads(run(f"ip -n {self.namespace} -j link show dev {interface}").output)[0]
        if "xdp" not in link:
            return None
        return link["xdp"]["prog"]["id"], {1: "native", 2: "generic"}[link["xdp"]["mode"]]

    def maps(self, interface="eth0"):
        return Maps(self.xdp(interface)[0])
