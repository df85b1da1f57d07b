# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A sender whose peer has posted no receive."""
import pytest

from harness.counters import counters_when
from harness.puppet import Puppet, connect_puppets


@pytest.fixture(scope="module")
def puppets(hosts):
    return [Puppet(host) for host in hosts]


@pytest.fixture
def connect(hosts, puppets):
    return lambda **attributes: connect_puppets(puppets[0], hosts[0].ip, puppets[1], hosts[1].ip,
                                                **attributes)


@pytest.mark.parametrize("code, milliseconds, retries",
                         [(0, 655.36, 1), (1, 0.01, 6), (13, 0.96, 6), (20, 10.24, 6), (1, 0, 0)])
def test_each_wait_lasts_its_time(hosts, puppets, connect, code, milliseconds, retries):
    # The ACK timeout is shorter than the longest wait, and must not cut it short.
    qpn, _ = connect(min_rnr_timer=code, rnr_retry=retries, timeout=16)
    status, seconds = puppets[0].timed_send(100)
    assert status == "RNR_RETRY_EXC_ERR"
    assert seconds * 1000 >= retries * milliseconds
    counters = counters_when(hosts[0], qpn, lambda entry: entry["state"] == "XROCE_QPS_ERR",
                             "the error state")
    assert counters["rnr_naks_received"] >= retries + 1
    assert counters["rnr_retransmissions"] == retries
    assert counters["retransmissions"] == counters["timeouts"] == 0


def test_seven_retries_means_no_end(hosts, puppets, connect):
    sender, receiver = puppets
    _, qpn = connect(min_rnr_timer=13, rnr_retry=7)
    sender.write(b"patience")
    sender.post_send(8)
    counters_when(hosts[1], qpn, lambda entry: entry["rnr_naks_sent"] > 20, "many RNR NAKs")
    receiver.post_recv(8)
    assert sender.completion().status == receiver.completion().status == "SUCCESS"
    assert receiver.read(8) == b"patience"
