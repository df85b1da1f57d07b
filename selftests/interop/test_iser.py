# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The guest's kernel uses a disk that tgtd serves on xroce.

Each command registers its buffer with a work request, and the target's reply invalidates the key.
"""
import hashlib
import os

import pytest

from harness import wait_for
from harness.counters import user_qps
from harness.needs import need
from interop.guest import PATIENCE

TARGET = "iqn.2001-04.com.example:disk"
INITIATOR = "iqn.2001-04.com.example:guest"
DISK = "/dev/sda"
MIB = 1 << 20
SIZE = 8 * MIB


def digest(data):
    return hashlib.sha256(data).hexdigest()


def serve_disk(host, image):
    env = {"TGT_IPC_SOCKET": str(image.with_name("tgtd"))}
    tgtd = host.start("tgtd -f --iser pool_sz_mb=32", xroce=True, env=env)
    tgtd.wait_until(lambda: not host.run("tgtadm --op show --mode system", env=env,
                                         check=False).status, "tgtd to answer")
    for arguments in [f"new --mode target --targetname {TARGET}",
                      f"new --mode logicalunit --lun 1 --backing-store {image}",
                      "bind --mode target --initiator-address ALL",
                      f"bind --mode target --initiator-name {INITIATOR}"]:
        host.run(f"tgtadm --lld iser --tid 1 --op {arguments}", env=env)
    return tgtd


class Initiator:
    def __init__(self, lab, guest, portal):
        self.guest = guest
        guest.shell(f"""
            modprobe -a ib_iser sd_mod
            mkdir -p /run/lock
            rm -rf /etc/iscsi/nodes /var/lib/iscsi/nodes
            echo InitiatorName={INITIATOR} >/etc/iscsi/initiatorname.iscsi""")
        self.iscsid = lab.own(guest.start("iscsid -f -d 1"))
        guest.shell("until grep -q ISCSIADM /proc/net/unix; do sleep 0.1; done")
        guest.run(f"iscsiadm -m node -o new -T {TARGET} -p {portal} -I iser")
        lab.callback(guest.run, "iscsiadm -m node --logout", check=False)

    def log_in(self):
        self.guest.shell(f"iscsiadm -m node --login; until [ -b {DISK} ]; do sleep 0.1; done")

    def log_out(self):
        self.guest.shell(f"iscsiadm -m node --logout; while [ -b {DISK} ]; do sleep 0.1; done")

    def write_random(self, offset, length, block):
        """Returns the digest of what was written."""
        return self.guest.shell(f"""
            head -c {length} /dev/urandom >/run/data
            dd if=/run/data of={DISK} bs={block} seek={offset} oflag=direct,seek_bytes \
                conv=fsync status=none
            sha256sum /run/data""").output.split()[0]

    def read(self, offset, length, block):
        """Returns a digest. The page cache is bypassed."""
        return self.guest.shell(f"""
            dd if={DISK} bs={block} skip={offset} count={length} \
                iflag=direct,skip_bytes,count_bytes status=none | sha256sum""").output.split()[0]


class Storage:
    def __init__(self, lab, guest, mtu, image):
        need("tgtd", "iscsid")
        self.image = image
        image.write_bytes(os.urandom(SIZE))
        self.host = guest.neighbour(lab, mtu)
        self.host.daemon()
        self.tgtd = serve_disk(self.host, image)
        self.initiator = Initiator(lab, guest, self.host.ip)
        # pytest shows this when the test has failed.
        lab.callback(print, self.tgtd, self.initiator.iscsid, sep="\n")

    def stored(self, offset, length):
        return digest(self.image.read_bytes()[offset:offset + length])

    def write_and_compare(self, offset, length, block):
        written = self.initiator.write_random(offset, length, block)
        assert self.stored(offset, length) == written
        assert self.initiator.read(offset, length, block) == written

    def qps(self):
        return user_qps(self.host.maps().qp_stats())


@pytest.mark.parametrize("mtu, loss", [(1500, 0), (9000, 0), (1500, 1)])
def test_write_and_read_back(lab, guest, tmp_path, mtu, loss):
    storage = Storage(lab, guest, mtu, tmp_path / "disk")
    storage.initiator.log_in()
    if loss:
        guest.bridge.drop(loss)
    assert storage.initiator.read(0, SIZE, MIB) == storage.stored(0, SIZE)
    storage.write_and_compare(0, SIZE, MIB)
    for block in 512, 9 * 512, 129 * 512:
        storage.write_and_compare(3 * 512, 30 * block, block)

    # The connection that logged in has carried it all: the initiator never had to recover.
    (qp,) = storage.qps().values()
    assert qp["rx_bytes"] > SIZE and not qp["icrc_errors"]
    assert not loss or guest.bridge.hits()[0]


def test_twenty_logins(lab, guest, tmp_path):
    storage = Storage(lab, guest, 1500, tmp_path / "disk")
    for number in range(20):
        storage.initiator.log_in()
        storage.write_and_compare(number * 65536, 65536, 65536)
        storage.initiator.log_out()
    wait_for(lambda: not storage.qps(), "tgtd to destroy its QPs", PATIENCE)
    assert storage.tgtd.running
