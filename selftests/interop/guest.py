# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A QEMU guest and its network namespaces, as hosts that the harness can run programs on.

    xroce on this machine         the guest: rxe0       xroce in the guest
    eth0 192.0.2.1                eth0 192.0.2.2        eth1 192.0.2.3, and so on
      '---------------------------- bridge 192.0.2.254 ---'
"""
import contextlib
import json
import re
import secrets
import shlex
import signal
import sys
import tempfile
from pathlib import Path

from harness import BUILD, Bridge, Failure, Host, Process, run
from harness.process import words

RXE_VM = Path(__file__).with_name("rxe-vm")
RELAY = [sys.executable, "-IS", Path(__file__).with_name("relay.py")]
PROGRAMS = ["qemu-system-x86_64", "busybox", "cpio", "depmod", "xz", "rdma"]
JUMBO = 9000
VIRTIO = "virtio-net-pci"
# Emulation on a busy machine is very slow. This is only reached when something hangs.
PATIENCE = 240
KERNEL_TROUBLE = re.compile(r"BUG:|Oops:|Kernel panic")


def kernel_choice(package):
    return {"RXE_VM_KERNEL": package} if package else {}


def fetch_kernel(package=None):
    """Fill the cache, which needs this machine's network. Returns the kernel's release."""
    return run([RXE_VM, "-p"], timeout=PATIENCE, env=kernel_choice(package)).output.split()[-1]


class GuestProcess(Process):
    """The harness's time limits are for native speed."""

    def wait_until(self, condition, what, timeout=0):
        return super().wait_until(condition, what, max(timeout, PATIENCE))


class GuestHost(Host):
    """A namespace in the guest. What needs this machine's kernel, such as maps(), does not work."""

    def __init__(self, lab, guest, namespace):
        super().__init__(lab, namespace)
        self.guest = guest

    def wrapper(self, xroce):
        return ["nsenter", f"--net=/run/netns/{self.namespace}",
                *([BUILD / "xroce", "run", "--"] if xroce else [])]

    def command(self, command, xroce=False, env=None):
        settings = ["env", *(f"{name}={value}" for name, value in env.items())] if env else []
        return self.guest.bridge.host.command(
            [*RELAY, "run", self.guest.ip, *settings, *self.wrapper(xroce), *words(command)])

    def run(self, command, xroce=False, env=None, timeout=PATIENCE, **options):
        return run(self.command(command, xroce, env), timeout, **options)

    def start(self, command, xroce=False, env=None, **options):
        return self.lab.own(GuestProcess(self.command(command, xroce, env), **options))

    def shell(self, script, **options):
        return self.run(["sh", "-ec", script], **options)

    def configure(self, *commands):
        self.shell("printf '%s\\n' " + shlex.join(commands) + " | ip -batch -")

    def link(self, interface="eth0"):
        return json.loads(self.run(f"ip -j address show dev {interface}").output)[0]


class Guest(GuestHost):
    """The guest's first namespace, where verbs programs use Soft-RoCE and never xroce."""

    def __init__(self, lab, kernel=None, more_nics=()):
        super().__init__(lab, self, None)
        self.ip, self.ip6 = "192.0.2.2", "2001:db8::2"
        self.release = fetch_kernel(kernel)
        self.boot(kernel, [VIRTIO, VIRTIO, *more_nics])

    def boot(self, kernel, nics):
        self.bridge = Bridge(self.lab)
        # A bridge without an address of its own borrows one from ports that come and go.
        self.bridge.host.configure("link set br0 address 02:00:00:00:00:fe",
                                   "address add 192.0.2.254/24 dev br0")
        for number in range(len(nics)):
            self.bridge.host.configure(f"tuntap add tap{number} mode tap",
                                       f"link set tap{number} mtu {JUMBO} master br0 up")
        self.bridge.ports[self] = "tap0"
        scratch = self.lab.own(tempfile.TemporaryDirectory())
        self.console = Path(scratch, "console")
        self.machine = self.bridge.host.start(
            [RXE_VM, *(f"-ttap{number}:{nic}" for number, nic in enumerate(nics)),
             "-a", f"{self.ip}/24", "-a", f"{self.ip6}/64",
             "-m", JUMBO, "-T", 7200, shlex.join(words([*RELAY, "serve", self.ip]))],
            env={"TMPDIR": scratch, "RXE_VM_CONSOLE": str(self.console), **kernel_choice(kernel)})
        self.lab.callback(self.power_off)
        self.machine.expect("relay: ready", PATIENCE)

    def power_off(self):
        self.machine.signal(signal.SIGTERM)
        with contextlib.suppress(Failure):
            self.machine.wait(check=False)

    def check(self):
        log = self.console.read_text(errors="replace")
        if not self.machine.running or KERNEL_TROUBLE.search(log):
            raise Failure(f"the guest failed\n{self.machine}\n{log[-6000:]}")

    def take_kernel_log(self):
        """What is new in it. Warnings that are given only once may then be given again."""
        return self.shell("mountpoint -q /sys/kernel/debug || mount -t debugfs x /sys/kernel/debug;"
                          "echo 1 >/sys/kernel/debug/clear_warn_once; dmesg -c").output

    def wrapper(self, xroce):
        return []

    def neighbour(self, lab, mtu=JUMBO):
        """A new host on this machine, on the guest's bridge. Both get this link MTU."""
        host = lab.host("xroce")
        self.bridge.connect(host, mtu=mtu)
        host.add_addresses("192.0.2.1/24", "2001:db8::1/64")
        self.configure(f"link set eth0 mtu {mtu}", "neighbour flush to 192.0.2.1",
                       "neighbour flush to 2001:db8::1")
        return host

    def inner_host(self, lab):
        """A new namespace in the guest."""
        host = GuestHost(lab, self, f"xroce-{secrets.token_hex(4)}")
        self.configure(f"netns add {host.namespace}")
        lab.callback(self.configure, f"netns delete {host.namespace}")
        host.shell("echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad; ip link set lo up")
        return host

    def nic_host(self, lab, mtu=JUMBO, number=1):
        """A new namespace that has one of the guest's other NICs. eth0 gets this link MTU too."""
        host, nic = self.inner_host(lab), f"eth{number}"
        self.configure(f"link set {nic} netns {host.namespace}", f"link set eth0 mtu {mtu}")
        lab.callback(host.configure, f"link set {nic} netns 1")
        host.configure(f"link set {nic} mtu {mtu} up")
        host.add_addresses(f"192.0.2.{2 + number}/24", f"2001:db8::{2 + number}/64", interface=nic)
        self.bridge.ports[host] = f"tap{number}"
        return host
