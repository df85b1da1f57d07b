# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A remote shell that is cheap enough for an emulated guest, and has no authentication.

    relay.py serve ADDRESS
    relay.py run ADDRESS COMMAND...

`run` stands in for the command: it passes on input, output, SIGTERM and the exit status, and when
it dies the command's process group is killed.
"""
import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
import threading

PORT = 514
HEADER = struct.Struct("!BI")
COMMAND, DATA, SIGNAL, STATUS = range(4)


class Channel:
    def __init__(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection = connection
        self.lock = threading.Lock()

    def send(self, kind, data):
        with self.lock, contextlib.suppress(ConnectionError):
            self.connection.sendall(HEADER.pack(kind, len(data)) + data)

    def send_all_of(self, fd):
        while data := os.read(fd, 65536):
            self.send(DATA, data)

    def messages(self):
        with self.connection.makefile("rb") as stream, contextlib.suppress(ConnectionError):
            while header := stream.read(HEADER.size):
                kind, length = HEADER.unpack(header)
                yield kind, stream.read(length)


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def report(channel, child):
    with child.stdout:
        channel.send_all_of(child.stdout.fileno())
    status = child.wait()
    channel.send(STATUS, bytes([status if status >= 0 else 128 - status]))


def attend(channel):
    messages = channel.messages()
    try:
        child = subprocess.Popen(next(messages)[1].split(b"\0"), bufsize=0, stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                 start_new_session=True)
    except OSError as error:
        channel.send(DATA, f"{error}\n".encode())
        channel.send(STATUS, bytes([127]))
        return
    in_background(report, channel, child)
    for kind, data in messages:
        if kind == SIGNAL:
            child.send_signal(data[0])
        elif data:
            with contextlib.suppress(BrokenPipeError):
                child.stdin.write(data)
        else:
            child.stdin.close()
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


def serve(address):
    listener = socket.create_server((address, PORT))
    print("relay: ready", flush=True)
    while True:
        in_background(attend, Channel(listener.accept()[0]))


def pass_input(channel):
    channel.send_all_of(sys.stdin.fileno())
    channel.send(DATA, b"")


def run(address, *command):
    channel = Channel(socket.create_connection((address, PORT)))
    channel.send(COMMAND, b"\0".join(map(os.fsencode, command)))
    signal.signal(signal.SIGTERM, lambda number, _: channel.send(SIGNAL, bytes([number])))
    in_background(pass_input, channel)
    for kind, data in channel.messages():
        if kind == STATUS:
            return data[0]
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    return "relay: the connection was lost"


if __name__ == "__main__":
    sys.exit({"serve": serve, "run": run}[sys.argv[1]](*sys.argv[2:]))
