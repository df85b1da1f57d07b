# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A whole run: its stages, and the verdict."""
import collections
import time

from harness import Failure, Lab
from harness.paths import XROCED

from . import proofs
from .stage import SETUPS, Stage

LONGEST_STAGE = 120
# A short run or a busy machine can miss a proof by chance, and gets more stages for it.
EXTRA_STAGES = 4
EXTRA_STAGE_SECONDS = 10


def run_stage(seed, number, seconds):
    setup = mtu, queues, daemons = SETUPS[(seed + number) % len(SETUPS)]
    print(f"stage {number}: {seconds:.0f} s, MTU {mtu}, queues {queues}; " + "; ".join(
        "{}, workers {}, rx ring {}".format(*daemon) for daemon in daemons), flush=True)
    with Lab() as lab:
        stage = Stage(lab, f"{seed}.{number}", setup)
        try:
            return stage.run(seconds)
        except Failure as failure:
            raise Failure(f"{failure}\n\n{stage.evidence()}") from None


def torture(seed, duration):
    counts = collections.Counter()
    stages = max(len(SETUPS), duration // LONGEST_STAGE)
    for number in range(stages):
        counts.update(run_stage(seed, number, duration / stages))
    for number in range(stages, stages + EXTRA_STAGES):
        if missing := proofs.missing(counts):
            print("not seen yet:", *missing)
            counts.update(run_stage(seed, number, EXTRA_STAGE_SECONDS))
    print(proofs.summary(counts))
    if missing := proofs.missing(counts):
        raise Failure(f"these never happened: {' '.join(missing)}")


def run_and_report(seed, duration):
    """Returns whether it passed."""
    command = f"make torture DURATION={duration} SEED={seed} XROCE_DAEMON={XROCED}"
    print(command, flush=True)
    start = time.monotonic()
    try:
        torture(seed, duration)
    except Failure as failure:
        print(f"{failure}\n\ntorture FAILED after {time.monotonic() - start:.0f} s with seed "
              f"{seed}. To repeat it:\n  {command}")
        return False
    print(f"torture passed in {time.monotonic() - start:.0f} s")
    return True
