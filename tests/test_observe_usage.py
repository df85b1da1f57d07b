# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What stats, why, trace and capture say to a wrong command line, or when there is no daemon."""
import pytest

from harness import BUILD, run

NO_DAEMON = {"XROCE_SOCKET": "xroce-test-nobody-listens"}


@pytest.mark.parametrize("arguments, status, message", [
    ("stats --json --prometheus", 2, "either"), ("stats --watch --prometheus", 2, "one scrape"),
    ("stats --watch=nan", 2, "seconds"), ("stats 5", 2, "unexpected"), ("stats", 1, "no daemon"),
    ("why 0x1000000", 2, "not a QP number"), ("why -- -1", 2, "not a QP number"),
    ("why 1 2", 2, "at most one"), ("why", 2, "no daemon"),
    ("trace 17", 2, "--qp"), ("trace --qp 17x", 2, "not a QP number"), ("trace", 1, "no daemon"),
    ("capture", 2, "-w"), ("capture -w - -c 0", 2, "number of frames"),
    ("capture -w -", 1, "no daemon"),
])
def test_refusal(arguments, status, message):
    result = run([BUILD / "xroce", *arguments.split()], env=NO_DAEMON, check=False)
    assert result.status == status and message in result.output.splitlines()[0]


def test_private_daemon_with_nothing_to_report():
    output = run([BUILD / "xroce", "run", "--private", "--", "sh", "-c",
                  '"$0" stats && "$0" why && ! "$0" trace --qp 17', BUILD / "xroce"]).output
    assert all(text in output for text in ("There are no QPs", "in trouble", "there is no QP 17"))
