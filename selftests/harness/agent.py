# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""An rdma_cm program that the test moves one call at a time."""
import collections
import errno
import itertools
import socket

from .paths import BUILD
from .process import Failure

Event = collections.namedtuple("Event", "name id status data", defaults=[""])

AGENT = BUILD / "selftests/cm-agent"
INVALID_SERVICE_ID, CONSUMER_REJECT = 8, 28
SIDR_UNSUPPORTED, SIDR_REJECTED = 1, 2
# The MAD's attribute ID, behind the UDP header, the BTH, the DETH and 16 bytes of MAD.
KINDS = {"REQ": 0x10, "REP": 0x13, "RTU": 0x14, "DREQ": 0x15, "DREP": 0x16}
KIND_MATCH = f"udp dport 4791 @th,{(8 + 12 + 8 + 16) * 8},16"


class Agent:
    """Drives cm/agent.c."""

    def __init__(self, lab, host, command=None):
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = lab.own(host.start(command or [AGENT], xroce=not command,
                                              stdin=theirs, stdout=theirs))
        lab.own(ours).settimeout(40)
        self.stream = lab.own(ours.makefile("rw"))
        self.numbers = itertools.count(1)

    def ask(self, *words):
        print(*words, file=self.stream, flush=True)
        answer = self.stream.readline().split()
        if not answer:
            raise Failure(str(self.process))
        return int(answer[0]), answer[1:]

    def errno(self, *words):
        return self.ask(*words)[0]

    def do(self, *words):
        error, answer = self.ask(*words)
        assert not error, f"{words}: {errno.errorcode.get(error, error)}"
        return answer

    def event(self, channel=0):
        name, number, status, *data = self.do("event", channel, 20_000)
        return Event(name, int(number), int(status), *data)

    def expect(self, name, channel=0):
        event = self.event(channel)
        assert (event.name, event.status) == (name, 0)
        return event

    def quiet(self, channel=0):
        return self.errno("event", channel, 0) == errno.EAGAIN

    def create(self, space="tcp", options=()):
        number = next(self.numbers)
        self.do("create", number, space)
        for option in options:
            self.do("option", number, *option)
        return number

    def listen(self, ip, port, backlog=0, **how):
        number = self.create(**how)
        self.do("bind", number, ip, port)
        self.do("listen", number, backlog)
        return number

    def resolve(self, ip, port, **how):
        number = self.create(**how)
        self.do("resolve", number, ip, port)
        self.expect("ADDR_RESOLVED")
        self.do("route", number)
        self.expect("ROUTE_RESOLVED")
        return number

    def connect(self, ip, port, data="", **how):
        number = self.resolve(ip, port, **how)
        self.do("connect", number, data)
        return number


def complete(client, server):
    """Finish the handshake that the client has begun, and return the server's id."""
    passive = server.expect("CONNECT_REQUEST").id
    server.do("accept", passive)
    client.do("establish", client.expect("CONNECT_RESPONSE").id)
    server.expect("ESTABLISHED")
    return passive
