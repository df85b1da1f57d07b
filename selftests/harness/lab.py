# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Topologies, and the cleaning up of everything in them."""
import contextlib
import secrets

from .bridge import Bridge
from .host import Host
from .paths import XROCED
from .process import run


class Lab(contextlib.ExitStack):
    """Owns namespaces and processes, and removes them in reverse order on the way out."""

    open_labs = []

    def __init__(self, xroced=XROCED):
        super().__init__()
        self.xroced = xroced
        self.daemons = []
        self.open_labs.append(self)
        self.callback(self.open_labs.remove, self)

    def own(self, resource):
        return self.enter_context(resource)

    def host(self, name="host"):
        host = Host(self, f"xroce-{name}-{secrets.token_hex(4)}")
        self.callback(run, f"ip netns delete {host.namespace}", check=False)
        run(f"ip netns add {host.namespace}")
        host.sysctl("net.ipv6.conf.default.accept_dad", 0)
        host.sysctl("net.ipv6.conf.default.router_solicitations", 0)
        host.configure("link set lo up")
        return host

    def veth(self, a, b, names=("eth0", "eth0"), mtu=1500, queues=1):
        """Join two hosts with a link that is up and has link-local addresses only."""
        options = f"mtu {mtu} numtxqueues {queues} numrxqueues {queues}"
        a.configure(f"link add {names[0]} {options} type veth "
                    f"peer name {names[1]} {options} netns {b.namespace}")
        for host, name in zip((a, b), names):
            host.configure(f"link set {name} up")
        for host, name in zip((a, b), names):
            host.link_local(name)

    def pair(self, **link):
        """Two hosts on one veth pair."""
        a, b = self.host("a"), self.host("b")
        self.veth(a, b, **link)
        number_hosts(a, b)
        return a, b

    def bridged(self, count=2, **link):
        """A bridge and the hosts on it: `bridge, a, b = lab.bridged()`."""
        bridge = Bridge(self)
        hosts = [self.host(f"h{number}") for number in range(1, count + 1)]
        for host in hosts:
            bridge.connect(host, **link)
        number_hosts(*hosts)
        return bridge, *hosts


def number_hosts(*hosts):
    """GID 0 becomes the link-local address, GID 1 192.0.2.N and GID 2 2001:db8::N."""
    for number, host in enumerate(hosts, 1):
        host.add_addresses(f"192.0.2.{number}/24", f"2001:db8::{number}/64")
