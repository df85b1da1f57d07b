# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The lint step that keeps includes and calls pointing one way."""
import subprocess

import pytest

import layers


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize("line", ['#include "daemon/a.h"', "# include <daemon/a.h>",
                                  '#include "../daemon/a.h"', '#include "user/daemon/a.h"'])
def test_include_that_points_up_is_found(tmp_path, line):
    write(tmp_path, {"user/daemon/a.h": '#include "base/b.h"\n', "user/base/b.h": f"\n{line}\n"})
    assert layers.upward_includes(tmp_path) == [
        "user/base/b.h:2: base may not include user/daemon/a.h"]


def test_new_folder_must_be_given_its_place(tmp_path):
    write(tmp_path, {"user/extra/a.c": ""})
    assert "knows no layer 'extra'" in layers.upward_includes(tmp_path)[0]


def test_circle_of_calls_is_found(tmp_path):
    write(tmp_path, {f"{name}.c": f"void {callee}(void); void {name}(void) {{ {callee}(); }}"
                     for name, callee in ("ab", "bc", "ca")})
    subprocess.run(["cc", "-c", "a.c", "b.c", "c.c"], cwd=tmp_path, check=True, timeout=60)
    objects = [str(tmp_path / f"{name}.o") for name in "abc"]
    circle, = layers.circles(objects)
    assert all(step in circle for step in ("a.o uses b", "b.o uses c", "c.o uses a"))
    assert layers.circles(objects[:2]) == []
