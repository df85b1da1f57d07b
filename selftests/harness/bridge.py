# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A switch in a namespace of its own, which can misbehave and be listened to."""
import contextlib
import json

from .capture import Capture

SCALE = 100_000
ROCE = "udp dport 4791"
# Without connection management, and the probes for batches.
NOT_QP_1 = f"{ROCE} @th,104,24 != 1"
SLOW_CLASS = "1:1"


def chance(percent):
    """An nftables match for a random share of the frames."""
    return f"numgen random mod {SCALE} < {round(percent * SCALE / 100)}" if percent < 100 else ""


class Bridge:
    """Faults hit RoCE frames only, unless `match` (in nftables' syntax) says otherwise."""

    def __init__(self, lab):
        self.host = lab.host("bridge")
        self.ports = {}
        with contextlib.suppress(FileNotFoundError):
            self.host.sysctl("net.bridge.bridge-nf-call-iptables", 0)
            self.host.sysctl("net.bridge.bridge-nf-call-ip6tables", 0)
        self.host.configure("link add br0 type bridge mcast_snooping 0", "link set br0 up")

    def connect(self, host, interface="eth0", **link):
        port = self.ports[host] = f"port{len(self.ports)}"
        self.host.lab.veth(host, self.host, (interface, port), **link)
        self.host.configure(f"link set {port} master br0")

    def fault(self, action, percent=100, match=ROCE):
        """Apply an nftables statement to a random share of the frames."""
        self.host.run(["nft", "add table bridge faults; "
                       "add chain bridge faults frames { type filter hook forward priority 0; }; "
                       f"add rule bridge faults frames {match} {chance(percent)} counter {action}"])

    def drop(self, percent=100, **options):
        self.fault("drop", percent, **options)

    def corrupt(self, percent=100, offset=0, **options):
        """Flip a bit of the byte that lies `offset` past the BTH."""
        byte = f"@th,{(8 + 12 + offset) * 8},8"
        self.fault(f"{byte} set {byte} ^ 0x10", percent, **options)

    def mark_congestion(self, percent=100, **options):
        self.fault("ip ecn set ce", percent, **options)

    def duplicate(self, source, destination, percent=100):
        """Only the netdev family can copy a frame."""
        port = self.ports[source]
        self.host.run(["nft", "add table netdev faults; "
                       f"add chain netdev faults {port} "
                       f"{{ type filter hook ingress device {port} priority 0; }}; "
                       f"add rule netdev faults {port} {ROCE} {chance(percent)} "
                       f"counter dup to {self.ports[destination]}"])

    def reorder(self, host, percent, rate="5mbit"):
        """Put a share of the frames towards a host in a slow queue, which the rest overtake."""
        port = self.ports[host]
        self.host.run(f"tc qdisc replace dev {port} root handle 1: htb")
        self.host.run(f"tc class add dev {port} parent 1: classid {SLOW_CLASS} "
                      f"htb rate {rate} burst 1 cburst 1")
        self.fault(f"meta priority set {SLOW_CLASS}", percent, f"oifname {port} {ROCE}")

    def delays(self, host):
        """How often reorder() has made a frame wait."""
        qdiscs = json.loads(self.host.run(f"tc -s -j qdisc show dev {self.ports[host]}").output)
        return qdiscs[0]["overlimits"]

    def hits(self):
        """How many frames each fault has hit, in the order the faults were added."""
        items = json.loads(self.host.run("nft -j list ruleset").output)["nftables"]
        return [step["counter"]["packets"] for item in items if "rule" in item
                for step in item["rule"]["expr"] if "counter" in step]

    def heal(self):
        """Remove every fault but the bottlenecks."""
        self.host.run("nft flush ruleset")

    def bottleneck(self, host, rate, burst="32kb", limit="256kb"):
        """Limit the rate towards a host, in tc's units."""
        self.host.run(f"tc qdisc replace dev {self.ports[host]} root "
                      f"tbf rate {rate} burst {burst} limit {limit}")

    def remove_queue(self, host):
        """Undo bottleneck() or reorder(). The frames that were waiting are lost."""
        self.host.run(f"tc qdisc delete dev {self.ports[host]} root")

    def capture(self, host):
        """Record the RoCE frames that a host sends and receives from now on."""
        return Capture(self.host, self.ports[host])
