# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""While the daemon waits for one client's memory, everybody else is served."""
import concurrent.futures
import contextlib
import os
import signal
import struct

import pytest

from harness import wait_for
from harness.daemon import SANITIZER_REPORT
from harness.fuse import CONTENT, SlowFiles
from harness.observe import stats
from harness.puppet import Connection
from harness.raw import RawClient
from harness.scenarios import LONG_TIMEOUT

LENGTH = 100_000
PAGE, PAGES = 4096, 100


@pytest.fixture
def files(request):
    try:
        slow_files = SlowFiles(delay=getattr(request, "param", 0))
    except OSError as error:
        pytest.skip(f"cannot mount FUSE: {error}")
    with slow_files:
        yield slow_files


@pytest.fixture
def threads():
    with concurrent.futures.ThreadPoolExecutor() as executor:
        yield executor


@pytest.fixture(scope="module")
def puppets(hosts):
    return Connection(*hosts)


@pytest.fixture
def bystander(puppets):
    puppets.connect()
    return puppets


class Slow(Connection):
    """Half of b's buffer is on a slow file. The other half is resident."""

    def __init__(self, hosts, files):
        super().__init__(*hosts, timeout=LONG_TIMEOUT)
        self.region, self.offset = self.b.overlay_half(files.new_file())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.a.process.close()
        self.b.process.close()

    def post_read(self):
        self.a.post_send(LENGTH, opcode="RDMA_READ", region=self.region)

    def expect_content(self):
        assert self.a.completion().status == "SUCCESS"
        assert self.a.read(LENGTH) == CONTENT[:LENGTH]


@pytest.fixture
def slow(hosts, files):
    with Slow(hosts, files) as connection:
        yield connection


def expect_service(bystander):
    """WRITEs, READs, new QPs, an atomic, and a new client."""
    a, b = bystander.a, bystander.b
    bystander.verify()
    bystander.connect()
    b.write(struct.pack("Q", 40))
    a.post_fetch_add(b.region(), 2)
    assert a.completion().status == "SUCCESS"
    assert struct.unpack("2Q", a.read(8) + b.read(8)) == (40, 42)
    with RawClient(bystander.hosts[1]) as newcomer:
        newcomer.alloc_pd(newcomer.open_device())


@contextlib.contextmanager
def stalled(files, bystander, *accesses):
    """Start accesses to so many files. They are held until the block ends."""
    with files.holding():
        for access in accesses:
            access()
        files.wait_held(len(accesses))
        expect_service(bystander)
        yield


def test_read_from_slow_memory(hosts, files, bystander, slow):
    with stalled(files, bystander, slow.post_read):
        assert slow.a.poll() is None
        assert stats(hosts[1])["memory_stalls"] > 0
    slow.expect_content()


@pytest.mark.parametrize("files", [0.0045], indirect=True)
def test_faults_shorter_than_the_standby_timer_are_noticed(hosts, slow):
    before = stats(hosts[1])["memory_stalls"]
    address, key = slow.region
    for page in range(PAGES):
        slow.a.post_send(PAGE, opcode="RDMA_READ", region=(address + page * PAGE, key))
        assert slow.a.completion().status == "SUCCESS"
    assert stats(hosts[1])["memory_stalls"] - before >= PAGES // 5


def test_writes_to_slow_memory_keep_their_order(files, bystander, slow):
    first, second = os.urandom(LENGTH), os.urandom(100)
    slow.a.write(first + second)

    def write_twice():
        slow.a.post_send(len(first), opcode="RDMA_WRITE", region=slow.region)
        slow.a.post_send(len(second), len(first), opcode="RDMA_WRITE", region=slow.region)

    with stalled(files, bystander, write_twice):
        assert slow.a.poll() is None
    assert [slow.a.completion().status for _ in range(2)] == ["SUCCESS"] * 2
    assert slow.b.read(2 * LENGTH, slow.offset) == \
        second + first[len(second):] + CONTENT[LENGTH:2 * LENGTH]


def test_atomic_on_slow_memory_happens_once(files, bystander, slow):
    with stalled(files, bystander, lambda: slow.a.post_fetch_add(slow.region, 1)):
        assert slow.a.poll() is None
    assert slow.a.completion().status == "SUCCESS"
    old, new = struct.unpack("2Q", slow.a.read(8) + slow.b.read(8, slow.offset))
    assert (old, new) == (*struct.unpack_from("Q", CONTENT), old + 1)


def test_send_from_slow_memory(files, bystander, slow):
    slow.a.post_recv(LENGTH)
    with stalled(files, bystander, lambda: slow.b.post_send(LENGTH, slow.offset)):
        assert slow.a.poll() is None
    slow.expect_content()
    assert slow.b.completion().status == "SUCCESS"


def test_receive_into_slow_memory(files, bystander, slow):
    data = os.urandom(LENGTH)
    slow.a.write(data)
    slow.b.post_recv(LENGTH, slow.offset)
    with stalled(files, bystander, lambda: slow.a.post_send(LENGTH)):
        assert slow.b.poll() is None
    assert (slow.a.completion().status, slow.b.completion().status) == ("SUCCESS", "SUCCESS")
    assert slow.b.read(LENGTH, slow.offset) == data


def test_several_slow_clients(hosts, files, bystander):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Slow(hosts, files)) for _ in range(4)]
        with stalled(files, bystander, *(client.post_read for client in clients)):
            assert not any(client.a.poll() for client in clients)
        for client in clients:
            client.expect_content()


@pytest.mark.parametrize("call", ["deregister_half", "destroy_qp"])
def test_destructor_waits_for_the_access(threads, files, bystander, slow, call):
    """Once it returns, the program may use the memory for something else."""
    slow.a.write(b"late")
    with stalled(files, bystander,
                 lambda: slow.a.post_send(4, opcode="RDMA_WRITE", region=slow.region)):
        destruction = threads.submit(getattr(slow.b, call))
        for _ in range(3):
            expect_service(bystander)
        assert not destruction.done()
    destruction.result()
    slow.b.write(b"mine", slow.offset)
    expect_service(bystander)
    assert slow.b.read(4, slow.offset) == b"mine"


def test_slow_client_is_killed(hosts, files, bystander):
    with Slow(hosts, files) as slow:
        with stalled(files, bystander, slow.post_read):
            slow.b.process.signal(signal.SIGKILL)
            slow.b.process.wait(check=False)
            expect_service(bystander)
    wait_for(lambda: slow.qpns[1] not in stats(hosts[1])["qps"], "the daemon to let go")
    expect_service(bystander)


def test_daemon_is_stopped(lab, files):
    hosts = lab.pair()
    _, daemon = [host.daemon() for host in hosts]
    bystander = Connection(*hosts)
    with Slow(hosts, files) as slow:
        with stalled(files, bystander, slow.post_read):
            daemon.signal(signal.SIGTERM)
            assert bystander.b.event() == "DEVICE_FATAL"
        daemon.wait()
        assert not SANITIZER_REPORT.search(daemon.output)
        daemon.close()
