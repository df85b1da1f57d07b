# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroce stats, and the counters in sysfs."""
import json
import re
import sys
import time

import pytest

from harness import ROOT, wait_for
from harness.counters import REFRESH, final_counters
from harness.observe import XROCE, stats
from harness.peer import Op, Peer
from harness.puppet import Puppet, connect_puppets

PORT = "/sys/class/infiniband/xroce0/ports/1"
LABEL = r'\w+="(?:[^"\\\n]|\\[\\"n])*"'
SAMPLE = re.compile(rf"(\w+)(\{{{LABEL}(?:,{LABEL})*\}})? (\d+)")
RENAMED = """
import sys, time
from pyverbs import cq, device, pd, qp
with open("/proc/self/comm", "wb") as comm:
    comm.write(bytes.fromhex(sys.argv[1]))
context = device.Context(name="xroce0")
queue = cq.CQ(context, 4)
pair = qp.QP(pd.PD(context), qp.QPInitAttr(scq=queue, rcq=queue))
print("QP", pair.qp_num, flush=True)
time.sleep(60)
"""


def exchange(hosts, a, b, count=5):
    qpns = connect_puppets(a, hosts[0].ip, b, hosts[1].ip)
    for _ in range(count):
        b.post_recv(3000)
        a.post_send(3000)
        a.completion(), b.completion()
    return qpns


def prometheus(host):
    """The samples by name and labels. Every line must be well-formed."""
    samples, family = {}, None
    for line in host.run(f"{XROCE} stats --prometheus").output.split("\n")[:-1]:
        if line.startswith("# "):
            family = re.fullmatch(r"# (?:HELP|TYPE) (\w+) .+", line)[1]
            continue
        name, labels, value = SAMPLE.fullmatch(line).groups("")
        assert name == family and name + labels not in samples
        samples[name + labels] = int(value)
    return samples


def sysfs(host):
    lines = host.run(["sh", "-c", f"grep . {PORT}/hw_counters/* {PORT}/counters/*"], xroce=True)
    return {name: int(value) for name, value in re.findall(r"(\w+):(\d+)", lines.output)}


def test_every_format_agrees_with_the_maps(hosts):
    host = hosts[0]
    with Puppet(host) as a, Puppet(hosts[1]) as b:
        qpn, peer_qpn = exchange(hosts, a, b)
        proto, = final_counters((host, qpn))
        maps = {**proto, **host.maps().qp_stats()[qpn], "state": "RTS"}
        del maps["reserved"]
        assert maps["tx_packets"] >= 15 and maps["rx_packets"] >= 5
        qp, samples = stats(host)["qps"][qpn], prometheus(host)
        assert {name: qp[name] for name in maps} == maps
        for name in maps.keys() - {"qpn", "state", "pid", "peer", "peer_qpn"}:
            assert samples[f'xroce_qp_{name}_total{{device="xroce0",qpn="{qpn}"}}'] == maps[name]
        assert re.search(rf"^{qpn} +xroce0 +RC +RTS +192.0.2.2 QP {peer_qpn} +0 b/s +0 b/s +"
                         rf"{maps['tx_packets']} +{maps['rx_packets']} +\d+ +0 +0 +"
                         rf"{a.process.pid} ", host.run(f"{XROCE} stats").output, re.M)


def test_watch_shows_rates(hosts):
    with Puppet(hosts[0]) as a, Puppet(hosts[1]) as b, \
            hosts[0].start(f"{XROCE} stats --watch=0.1") as table, \
            hosts[0].start(f"{XROCE} stats --watch=0.1 --json") as lines:
        table.expect("xroce0 on eth0: port active")
        qpn, _ = exchange(hosts, a, b)
        table.expect(rf"^{qpn} .* [\d.]+ [kM]b/s")
        lines.expect(rf'"qpn":{qpn},.*\n.*\n')
        assert all(json.loads(line)["devices"] for line in lines.output.split("\n")[:-1])


@pytest.mark.parametrize("name, shown", [
    (b'a"b\\c\nd\x1b[2J', r'a"b\x5cc\x0ad\x1b[2J'), (b"\xff\xfe" * 7, r"\xff\xfe" * 7),
    (b"123", "123"),
    ("größe\u202e".encode() + b"\xc2\x9b\xe2", r"größe\xe2\x80\xae\xc2\x9b\xe2"),
], ids=["quotes", "binary", "number", "unicode"])
def test_process_names_stay_text(hosts, name, shown):
    host = hosts[0]
    with host.start([sys.executable, "-c", RENAMED, name.hex()], xroce=True) as program:
        qpn = int(program.expect(r"QP (\d+)")[1])
        assert stats(host)["qps"][qpn]["process"] == shown
        escaped = shown.replace("\\", "\\\\").replace('"', '\\"')
        assert any(key.endswith(f'process="{escaped}"}}') for key in prometheus(host))
        assert f" {program.pid} {shown}\n" in host.run(f"{XROCE} stats").output
        assert f"({shown})\n" in host.run(f"{XROCE} why {qpn}").output


def test_drops(lab):
    host, far = lab.pair()
    host.daemon()
    peer, puppet = lab.own(Peer(far, host)), Puppet(host)
    peer.send(Op.SEND_ONLY, 0, qpn=999)
    peer.send_frame(peer.frame(Op.SEND_ONLY, 0, qpn=999)[:-4] + bytes(4))
    puppet.create_qp("UC")
    puppet.connect(host.ip, 999)
    puppet.post_send(8)
    wait_for(lambda: "dropped   1 icrc, 1 no_qp, 1 strays\n" in host.run(f"{XROCE} stats").output,
             "the drops")
    assert stats(host)["devices"][0]["drops"] == host.maps().drops()
    assert prometheus(host)['xroce_device_drops_total{device="xroce0",reason="icrc"}'] == 1
    wait_for(lambda: sysfs(host)["port_rcv_errors"] == 1, "sysfs")


def test_hw_counters_outlive_their_qps_and_rest_when_idle(lab):
    hosts = lab.pair()
    for host in hosts:
        host.daemon()
    assert sysfs(hosts[0])["sent_pkts"] == 0
    a, b = Puppet(hosts[0]), Puppet(hosts[1])
    sent = received = 0
    for _ in range(2):
        qpn, _ = exchange(hosts, a, b)
        time.sleep(REFRESH)
        qp = stats(hosts[0])["qps"][qpn]
        sent, received = sent + qp["tx_packets"], received + qp["rx_packets"]
    files = sysfs(hosts[0])
    assert (files["sent_pkts"], files["rcvd_pkts"]) == (sent, received) and sent >= 30

    def ages():
        return hosts[0].run(["sh", "-c", f"stat -c %y {PORT}/*counters/*"], xroce=True).output

    before = ages()
    a.process.close()
    time.sleep(REFRESH)
    assert (sysfs(hosts[0]), ages()) == (files, before)


def test_every_counter_is_documented(hosts):
    manual = set(re.findall(r"\w+", (ROOT / "docs/counters.md").read_text()))
    with Puppet(hosts[0]) as puppet:
        qpn = puppet.create_qp()
        reading = stats(hosts[0])
    device = reading["devices"][0]
    assert {*reading, *device, *device["drops"], *reading["qps"][qpn], *sysfs(hosts[0])} <= manual
