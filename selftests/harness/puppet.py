# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A verbs program under `xroce run` that a test moves one call at a time."""
import pickle
import socket
import sys
from pathlib import Path

from .process import TIMEOUT, Failure


class Puppet:
    """Has the methods of puppet_program.Endpoint. A verb that fails raises OSError."""

    def __init__(self, host, device="xroce0"):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(TIMEOUT)
            self._channel = ours.makefile("rwb")
            program = Path(__file__).with_name("puppet_program.py")
            self.process = host.start([sys.executable, "-I", program, device], xroce=True,
                                      stdin=theirs)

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
