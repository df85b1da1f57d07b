# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A verbs program under `xroce run` that a test moves one call at a time."""
import os
import pickle
import socket
import sys
from pathlib import Path

from .process import TIMEOUT, Failure

PYTHON = [sys.executable, "-I"]
PROGRAM = Path(__file__).with_name("puppet_program.py")


class Puppet:
    """Has the methods of puppet_program.Endpoint. A verb that fails raises OSError.

    A `command` must run PROGRAM with PYTHON, under an `xroce run` of its own.
    """

    def __init__(self, host, device="xroce0", command=None):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(TIMEOUT)
            self._channel = ours.makefile("rwb")
            self.process = host.start([*(command or [*PYTHON, PROGRAM]), device],
                                      xroce=not command, stdin=theirs)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.close()
        self._channel.close()

    def __getattr__(self, method):
        def call(*arguments, **options):
            try:
                pickle.dump((method, arguments, options), self._channel)
                self._channel.flush()
                result = pickle.load(self._channel)
            except (EOFError, OSError):
                raise Failure(f"no answer to {method}\n{self.process}") from None
            if isinstance(result, OSError):
                raise result
            return result

        return call


def connect_puppets(a, a_address, b, b_address, **attributes):
    """Give two puppets a new RC connection, from GID 1 unless told otherwise."""
    a_qpn, b_qpn = a.create_qp(), b.create_qp()
    a.connect(b_address, b_qpn, **attributes)
    b.connect(a_address, a_qpn, **attributes)
    return a_qpn, b_qpn


class Connection:
    """A puppet on each of two hosts, which may be the same, and an RC connection between them."""

    def __init__(self, a, b, **attributes):
        self.hosts = a, b
        self.a, self.b = (host.lab.own(Puppet(host)) for host in self.hosts)
        self.connect(**attributes)

    def connect(self, **attributes):
        self.qpns = connect_puppets(self.a, self.hosts[0].ip, self.b, self.hosts[1].ip,
                                    **attributes)

    def transfer(self, length, opcode="RDMA_WRITE"):
        """The status of a request from a to b."""
        self.a.post_send(length, opcode=opcode, region=self.b.region())
        return self.a.completion().status

    def verify(self, length=100_000):
        """Move fresh bytes each way, and compare them."""
        for opcode, source, sink in ("RDMA_WRITE", self.a, self.b), ("RDMA_READ", self.b, self.a):
            data = os.urandom(length)
            source.write(data)
            status = self.transfer(length, opcode)
            if status != "SUCCESS" or sink.read(length) != data:
                raise Failure(f"{opcode} ended with {status}, and the bytes did not arrive")
