# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Asking a host's daemon through xroce stats, why, trace and capture."""
import json
import re
import shutil
import tempfile
from pathlib import Path

from .paths import BUILD
from .process import Failure, wait_for

XROCE = BUILD / "xroce"
NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"


def stats(host, xroce=None):
    """The JSON, with the QPs by number."""
    xroce = xroce or host.build / "xroce"
    reading = json.loads(host.run(f"{xroce} stats --json").output)
    return {**reading, "qps": {qp["qpn"]: qp for qp in reading["qps"]}}


def why(host, qpn="", xroce=None):
    xroce = xroce or host.build / "xroce"
    return host.run(f"{xroce} why {qpn}", check=False)


def diagnosis(host, pattern, qpn=""):
    """Wait until `xroce why` reports trouble that matches, and return all that it says."""
    answers = []

    def matches():
        answers.append(why(host, qpn))
        return answers[-1].status == 1 and re.search(pattern, answers[-1].output)

    try:
        wait_for(matches, repr(pattern))
    except Failure as failure:
        raise Failure(f"{failure}\n{answers[-1]}") from None
    print(answers[-1].output)
    return answers[-1].output


def public_directory(lab, build=BUILD):
    """A copy of the programs that any user can run, in a directory that any user can write."""
    directory = Path(lab.own(tempfile.TemporaryDirectory()))
    directory.chmod(0o1777)
    for name in "xroce", "xroced", "libxroce-preload.so":
        shutil.copy(build / name, directory)
    return directory
