# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""xroced on a kernel without AF_XDP multi-buffer. This needs a guest of its own."""
import re

import pytest

from harness.programs import rping, verbs_pair
from interop.frames import path_mtu_on_wire
from interop.guest import PATIENCE
from interop.needs import boot, need_kernel

DEFAULT_KERNEL = "linux-image-amd64"


def test_old_kernel_falls_back_to_2048(lab):
    release = need_kernel(DEFAULT_KERNEL)
    if [int(number) for number in re.findall(r"\d+", release)[:2]] >= [6, 6]:
        pytest.skip(f"this distribution's kernel is {release}, which has multi-buffer")
    guest = boot(lab, DEFAULT_KERNEL)
    host = guest.nic_host(lab)
    daemon = host.daemon("eth1")
    assert re.search(r"active_mtu 2048 .*multi-buffer, from Linux 6\.6", daemon.output), daemon
    assert re.search(r"active_mtu:\s+2048", host.run("ibv_devinfo", xroce=True).output)

    with guest.bridge.capture(host) as capture:
        for pair in (host, guest), (guest, host):
            verbs_pair(*pair, "rc_send rc_read one_large_write", timeout=PATIENCE)
        rping(guest, host, count=3, size=9001)
    assert path_mtu_on_wire(capture) == 2048
    guest.check()
