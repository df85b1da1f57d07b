# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What programs find in sysfs, compared with Soft-RoCE on Linux 6.12."""
import json
import sys

import pytest

# Each device, with the files that Soft-RoCE has there, other than counters and `power`.
DEVICES = {
    "infiniband/xroce0": [
        "fw_ver", "node_desc", "node_guid", "node_type", "parent", "sys_image_guid", "uevent",
        *(f"ports/1/{name}" for name in (
            "cap_mask", "gid_attrs/ndevs/0", "gid_attrs/types/0", "gids/0", "hw_counters/lifespan",
            "lid", "lid_mask_count", "link_layer", "phys_state", "pkeys/0", "rate", "sm_lid",
            "sm_sl", "state"))],
    "infiniband_verbs/uverbs0": ["abi_version", "dev", "ibdev", "uevent"],
    "misc/rdma_cm": ["abi_version", "dev", "uevent"],
}
LOOK = """
import ctypes, json, os, sys
realpath = ctypes.CDLL(None).realpath
realpath.restype = ctypes.c_char_p
path, *files = sys.argv[1:]
real = realpath(path.encode(), None).decode()
print(json.dumps({
    "resolved": [real, os.path.realpath(path), realpath(real.encode(), None).decode()],
    "target": os.readlink(path),
    "links": [os.path.islink(name) for name in (path, path + "/", real, os.path.dirname(path))],
    "is_directory": os.path.isdir(path),
    "contents": [[open(f"{top}/{name}").read() for name in files] for top in (path, real)]}))
"""


@pytest.mark.parametrize("device", DEVICES)
def test_class_entry_is_a_link_to_a_virtual_device(hosts, device):
    path, real = f"/sys/class/{device}", f"/sys/devices/virtual/{device}"
    seen = json.loads(hosts[0].run([sys.executable, "-c", LOOK, path, *DEVICES[device]],
                                   xroce=True).output)
    by_class, by_device = seen.pop("contents")
    assert by_class == by_device and all(by_class)
    assert seen == {"resolved": [real] * 3, "target": f"../../devices/virtual/{device}",
                    "links": [True, False, False, False], "is_directory": True}
    tools = hosts[0].run(["sh", "-c", f"realpath {path}; stat -c %F {path}; stat -Lc %F {path}"],
                         xroce=True)
    assert tools.output.splitlines() == [real, "symbolic link", "directory"]


def test_only_devices_that_exist_are_links(hosts):
    script = """readlink /sys/class/infiniband/xroce9 /sys/class/infiniband_verbs/abi_version
                realpath /sys/class/infiniband_verbs/abi_version
                ls /sys/devices/virtual/infiniband"""
    assert hosts[0].run(["sh", "-c", script], xroce=True).output.split() == [
        "/sys/class/infiniband_verbs/abi_version", "xroce0"]
