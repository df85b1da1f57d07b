# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""rdma-core's own test suite, as Debian ships it."""
import gzip
import re
import sys
from pathlib import Path

import pytest

from harness.needs import missing

SUITE = Path("/usr/share/doc/rdma-core/tests")
# The tests of version 44 that must pass. The others need hardware, huge pages or XRC.
REQUIRED = Path(__file__).with_name("pyverbs-passing.txt").read_text().split()

# There, collecting what a skipped test leaves behind closes a context before its CQs, and crashes.
SKIPPING_CRASHES = sys.version_info >= (3, 13)

pytestmark = pytest.mark.timeout(300)


def unpack(directory):
    if not (SUITE / "run_tests.py").exists():
        missing(SUITE)
    directory.mkdir()
    for source in SUITE.glob("*.py*"):
        data = source.read_bytes()
        target = directory / source.name.removesuffix(".gz")
        target.write_bytes(gzip.decompress(data) if source.suffix == ".gz" else data)
    return directory


@pytest.fixture(scope="module")
def output(hosts, tmp_path_factory):
    directory = unpack(tmp_path_factory.mktemp("rdma-core") / "tests")
    command = [sys.executable, directory / "run_tests.py", "--dev", "xroce0", "--gid", 1, "-v"]
    if SKIPPING_CRASHES:
        command += [f"-k*.{name}" for name in REQUIRED]
    return hosts[0].run(command, xroce=True, check=False, timeout=280, cwd=directory).output


@pytest.fixture(scope="module")
def verdicts(output):
    """By test name, the text from where it starts to where the next does."""
    progress = re.split(r"^(?:={70}|-{70})$", output, maxsplit=1, flags=re.M)[0]
    _, *parts = re.split(r"^test\w+ \(tests\.([\w.]+)\)", progress, flags=re.M)
    return dict(zip(parts[::2], parts[1::2]))


@pytest.mark.parametrize("name", REQUIRED)
def test_passes(output, verdicts, name):
    if name not in verdicts and re.search(r"^Ran \d+ tests", output, re.M):
        (pytest.skip if SKIPPING_CRASHES else pytest.fail)("the suite has no such test")
    report = re.search(rf"^(FAIL|ERROR): \w+ \(tests\.{name}\).*?\n\n", output, re.M | re.S)
    assert verdicts[name].split()[-1] == "ok", report[0] if report else verdicts[name]


@pytest.mark.skipif(SKIPPING_CRASHES, reason="this pyverbs cannot run the whole suite")
def test_no_other_fails(output):
    assert re.search(r"^OK\b", output, re.M), output[-8000:]
