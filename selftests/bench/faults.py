# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the bridge does to traffic while a sample is taken."""
import contextlib
import json
from collections.abc import Iterator

from harness import Bridge, Host


@contextlib.contextmanager
def losing(bridge: Bridge, percent: float, *matches: str) -> Iterator[None]:
    """The rules are there at 0% too, so that every rate of loss pays for them."""
    try:
        for match in matches:
            bridge.drop(percent, match=match)
        yield
    finally:
        bridge.heal()


@contextlib.contextmanager
def bottleneck(bridge: Bridge, host: Host, megabits: int) -> Iterator[None]:
    bridge.bottleneck(host, f"{megabits}mbit")
    try:
        yield
    finally:
        bridge.host.run(f"tc qdisc delete dev {bridge.ports[host]} root")


@contextlib.contextmanager
def marking(bridge: Bridge, host: Host, megabits: int) -> Iterator[None]:
    """Nothing is dropped or delayed, so only DCQCN can hold the senders to this rate.

    Batches are segmented first, because a switch decides for each frame.
    """
    senders = [other for other in bridge.ports if other is not host]
    try:
        for sender in senders:
            sender.run("ethtool -K eth0 tx-udp-segmentation off")
        bridge.mark_congestion(match=f"udp dport 4791 ip daddr {host.ip} limit rate over "
                               f"{megabits * 125_000} bytes/second")
        yield
    finally:
        bridge.heal()
        for sender in senders:
            sender.run("ethtool -K eth0 tx-udp-segmentation on")


def received(bridge: Bridge, host: Host) -> tuple[int, int]:
    """The packets and bytes that the bridge has had from a host."""
    link, = json.loads(bridge.host.run(f"ip -s -j link show dev {bridge.ports[host]}").output)
    return link["stats64"]["rx"]["packets"], link["stats64"]["rx"]["bytes"]
