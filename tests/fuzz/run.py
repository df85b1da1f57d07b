# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""run.py FUZZER DIRECTORY [OPTION...]: fuzz, keeping the corpus and any finding in DIRECTORY."""
import os
import random
import sys
from pathlib import Path


def main(fuzzer, directory, *options):
    # An input is a program in which every byte means something, so random ones make good seeds.
    corpus = Path(directory) / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in range(256):
        (corpus / f"seed-{seed}").write_bytes(random.Random(seed).randbytes(16 + 3 * seed))
    # Reloading the corpus, which a slow run has time for, would overshoot -runs.
    os.execv(fuzzer, [fuzzer, corpus, f"-artifact_prefix={directory}/", "-max_len=1024",
                      "-timeout=60", "-reload=0", "-print_final_stats=1", *options])


if __name__ == "__main__":
    main(*sys.argv[1:])
