# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Whatever one client does, it reaches nothing of another's and harms only itself."""
import contextlib
import errno
import itertools
import os
import random
import resource
import signal
import socket
import struct
import threading

import pytest

from harness import wait_for
from harness.counters import holdings
from harness.puppet import Connection, Puppet
from harness.raw import VERSION, Cm, Op, RawClient, Verb

ALICE, BOB, STAFF = 60001, 60002, 60003
HALF = 1 << 19


@pytest.fixture(scope="module")
def bystander(hosts):
    return Connection(*hosts)


@pytest.fixture
def host(hosts, bystander):
    """A host on which another client must still be served afterwards."""
    yield hosts[0]
    bystander.verify()
    with RawClient(hosts[0]) as newcomer:
        newcomer.open_device()


def refusal(function, *arguments, **options):
    with pytest.raises(OSError) as caught:
        function(*arguments, **options)
    return caught.value.errno


def until_refused(function):
    """How often a call succeeds, and the errno with which it then fails."""
    for count in itertools.count():
        try:
            function()
        except OSError as error:
            return count, error.errno


def test_handles_belong_to_one_client(host):
    with RawClient(host) as owner, RawClient(host) as other:
        file = owner.open_device()
        pd, channel = owner.alloc_pd(file), owner.create_channel(file)
        mr, cq = owner.reg_mr(file, pd), owner.create_cq(file, channel=channel)
        qp = owner.create_qp(file, pd, cq)
        destructors = [(Verb.DESTROY_QP, "8xI4x", qp), (Verb.DESTROY_CQ, "8xI4x", cq),
                       (Verb.DEREG_MR, "I", mr), (Verb.DEALLOC_PD, "I", pd)]

        assert refusal(other.alloc_pd, file) == errno.EBADF
        assert refusal(other.call, Op.CLOSE, file) == errno.EBADF
        own = other.open_device()
        assert refusal(other.reg_mr, own, pd) == errno.ENOENT
        assert refusal(other.create_cq, own, channel=channel) == errno.EINVAL
        assert refusal(other.create_qp, own, pd, cq) == errno.ENOENT
        for command in (Verb.QUERY_QP, "8xI4x", qp), *destructors:
            assert refusal(other.verb, own, *command) == errno.ENOENT
        for command in destructors:
            owner.verb(file, *command)


def test_cm_ids_belong_to_one_client(host):
    with RawClient(host) as owner, RawClient(host) as other:
        file, own = owner.open_cm(), other.open_cm()
        id = owner.create_id(file)
        commands = [(Cm.LISTEN, "II", id, 1), (Cm.MIGRATE_ID, "8xII", id, file),
                    (Cm.DESTROY_ID, "8xI4x", id)]
        for command in commands:
            assert refusal(other.cm, own, *command) in (errno.ENOENT, errno.EINVAL)
        for command in commands:
            owner.cm(file, *command)


def test_keys_belong_to_one_client(hosts, bystander):
    secret = os.urandom(64)
    bystander.b.write(secret)
    address, key = bystander.b.region()
    thieves = Connection(*hosts)
    for opcode in "RDMA_WRITE", "RDMA_READ":
        thieves.a.post_send(64, opcode=opcode, region=(address, key))
        assert thieves.a.completion().status == "REM_ACCESS_ERR"
        thieves.connect()
    thieves.b.post_send(64, offset=address - thieves.b.region()[0], lkey=key)
    assert thieves.b.completion().status == "LOC_PROT_ERR"
    assert (bystander.b.read(64), thieves.a.read(64)) == (secret, bytes(64))


def test_only_root_and_the_owner_see_a_qp(host, bystander):
    def sees_process(uid):
        with RawClient(host, uid) as client:
            return b"python" in client.call(Op.LIST_QPS)[1]

    assert sees_process(0) and not sees_process(ALICE)


@pytest.mark.parametrize("kind, quota", [("open_device", 128), ("open_cm", 4096)])
def test_quota_on_files(host, kind, quota):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 3 * quota:
        pytest.skip("the daemon may not have that many descriptors")
    with RawClient(host) as client:
        assert until_refused(getattr(client, kind)) == (quota, errno.ENOMEM)
        client.call(Op.CLOSE, 1)
        getattr(client, kind)()


def test_quota_on_cm_ids(host):
    with RawClient(host) as client:
        file = client.open_cm()
        assert until_refused(lambda: client.create_id(file)) == (32768, errno.ENOMEM)


def test_quotas_on_ring_memory(host):
    """Each of these CQs takes a page more than 256 MiB, of which only that page is touched."""
    def fill(client):
        file = client.open_device()
        return until_refused(lambda: client.create_cq(file, (1 << 22) - 1))

    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(RawClient(host, ALICE)) for _ in range(18)]
        counts, errors = zip(*map(fill, clients))
        assert (counts[0], sum(counts), set(errors)) == (15, 255, {errno.ENOMEM})
        assert fill(stack.enter_context(RawClient(host, BOB)))[0] == 15


@pytest.fixture
def small_host(lab):
    """Its daemon may have 200 descriptors."""
    host = lab.pair()[0]
    host.daemon(wrapper="prlimit --nofile=200")
    return host


def test_one_user_cannot_take_every_descriptor(small_host):
    with RawClient(small_host, ALICE) as greedy:
        count, error = until_refused(greedy.open_cm)
        assert 50 < count < 75 and error == errno.ENOMEM
        assert until_refused(lambda: RawClient(small_host, ALICE))[1] == errno.EUSERS
        RawClient(small_host, BOB).open_device()
    wait_for(lambda: until_refused(lambda: RawClient(small_host, ALICE))[0], "the user's quota")


def test_descriptors_left_in_flight_count_against_the_user(small_host):
    """The kernel would let the daemon have only 200 in flight, to all of its clients together."""
    for _ in range(250):
        hoarder = RawClient(small_host, ALICE, hello=False)
        with contextlib.suppress(OSError):
            hoarder.send(Op.HELLO, VERSION)
            hoarder.send(Op.OPEN_CM)
            hoarder.socket.recv(1, socket.MSG_PEEK)
            hoarder.socket.shutdown(socket.SHUT_RDWR)
    assert refusal(RawClient, small_host, ALICE) == errno.EUSERS
    RawClient(small_host, BOB).open_device()


def test_group(lab):
    host = lab.pair()[0]
    daemon = host.daemon(f"--group {STAFF} eth0")
    before = daemon.descriptors()
    for _ in range(100):
        RawClient(host, BOB, BOB, hello=False)
    assert refusal(RawClient, host, ALICE, ALICE) == errno.EACCES
    assert daemon.descriptors() < before + 40
    outsider = RawClient(host, ALICE, ALICE, hello=False)
    assert refusal(outsider.open_device) == errno.EPROTO
    for member in (0, 0), (ALICE, STAFF), (ALICE, ALICE, [BOB, STAFF]):
        RawClient(host, *member).open_device()


def test_wrong_descriptors_are_refused(host, tmp_path):
    daemon = host.lab.daemons[0]
    (tmp_path / "mem").touch()
    wrong = [*os.pipe(), os.memfd_create("mem"), os.open(tmp_path / "mem", os.O_RDWR),
             os.open("/proc/self/mem", os.O_RDONLY), os.open("/proc/self/mem", os.O_PATH),
             os.open("/proc/self/comm", os.O_RDWR), os.open("/dev/zero", os.O_RDWR)]
    with RawClient(host) as client:
        before = daemon.descriptors()
        for fds in [], wrong, *([fd] for fd in wrong):
            assert refusal(client.call, Op.OPEN_DEVICE, fds=fds) == errno.EBADF
        assert daemon.descriptors() <= before
    for fd in wrong:
        os.close(fd)


@contextlib.contextmanager
def lingering_socket(lab):
    """Whoever drops the last reference to it waits ten minutes, or until the block ends."""
    host = lab.host()
    with host.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        sender = host.socket()
        sender.connect(listener.getsockname())
        sender.setblocking(False)
        until_refused(lambda: sender.send(bytes(1 << 20)))
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
        yield sender


@pytest.mark.parametrize("way", ["request", "event socket"])
def test_lingering_socket_does_not_stop_the_daemon(lab, host, bystander, way):
    server = host.lab.daemons[0].server_pid
    with RawClient(host) as client, lingering_socket(lab) as lingerer:
        file = client.open_device()
        # Stopped, the daemon is sure to hold the last reference.
        os.kill(server, signal.SIGSTOP)
        try:
            if way == "event socket":
                with socket.socket(fileno=client.fds.pop(2)) as events:
                    socket.send_fds(events, [b"x"], [lingerer.fileno()])
                os.close(client.fds.pop())
            client.send(Op.CLOSE, file, fds=[lingerer.fileno()] if way == "request" else [])
            lingerer.close()
        finally:
            os.kill(server, signal.SIGCONT)
        client.receive()
        bystander.verify()


def test_garbage_gets_errors(host):
    rng = random.Random(1)
    with RawClient(host) as client:
        files = client.open_device(), client.open_cm()
        for message in b"x", bytes(5000):
            client.socket.send(message)
            assert refusal(client.receive) in (errno.EINVAL, errno.EMSGSIZE)
        for _ in range(2000):
            body = b"\xff" + rng.randbytes(rng.randrange(200))
            op = rng.choice([Op.UVERBS, Op.UCMA, rng.randrange(1000, 1 << 32)])
            assert refusal(client.call, op, rng.choice(files), body)
        client.alloc_pd(files[0])
    with RawClient(host, hello=False) as client:
        assert refusal(client.call, Op.HELLO, VERSION + 1) == errno.EPROTONOSUPPORT


def test_client_that_reads_no_replies_is_dropped(host):
    daemon = host.lab.daemons[0]
    with RawClient(host) as client:
        client.open_device()
        during = holdings(host, daemon)
        count, error = until_refused(lambda: client.send(Op.LIST_DEVICES))
        assert error in (errno.EPIPE, errno.ECONNRESET)
        wait_for(lambda: holdings(host, daemon) < during, "the daemon to let go")


def test_flood_of_commands(host, bystander):
    done = threading.Event()

    def flood(client):
        while not done.is_set():
            for _ in range(50):
                client.send(Op.LIST_QPS)
            for _ in range(50):
                client.receive()

    with RawClient(host) as client:
        thread = threading.Thread(target=flood, args=[client])
        thread.start()
        try:
            for _ in range(5):
                bystander.connect()
                bystander.verify()
            assert thread.is_alive()
        finally:
            done.set()
            thread.join()


def test_stopped_client(hosts, bystander):
    """Its memory is still served, and its senders wait without taking the others' window."""
    stopped = Connection(*hosts)
    region = stopped.b.region()
    stopped.b.process.signal(signal.SIGSTOP)
    stopped.a.post_send(HALF, opcode="RDMA_WRITE", region=region)
    assert stopped.a.completion().status == "SUCCESS"
    for _ in range(100):
        stopped.a.post_send(HALF)
    bystander.verify()
    assert stopped.a.poll() is None
    stopped.a.process.close()


def test_qps_that_wait_for_ever_do_not_take_the_window(hosts, bystander):
    with contextlib.ExitStack() as stack:
        for puppet in [stack.enter_context(Puppet(hosts[0])) for _ in range(4)]:
            puppet.create_qp()
            puppet.connect(hosts[1].ip, 0xABCDE, timeout=0)
            puppet.post_send(2 * HALF)
        bystander.verify()


def test_page_fault_that_is_never_answered(hosts, bystander):
    if not os.path.exists("/dev/userfaultfd"):
        pytest.skip("this kernel has no /dev/userfaultfd")
    slow = Connection(*hosts)
    slow.b.withhold_half()
    assert slow.transfer(2 * HALF) == "REM_OP_ERR"
    bystander.verify()
