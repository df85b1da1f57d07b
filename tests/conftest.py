# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Makes a pytest test of every cmocka case in unit/*_test.c."""
import os
import subprocess

import pytest

from harness import BUILD, ROOT


def pytest_collect_file(file_path, parent):
    if file_path.parent.name == "unit" and file_path.name.endswith("_test.c"):
        return CmockaProgram.from_parent(parent, path=file_path)
    return None


class CmockaProgram(pytest.File):
    def execute(self, **variables):
        """See unit/select.c for the variables."""
        program = BUILD / self.path.relative_to(ROOT).with_suffix("")
        return subprocess.run([program], env={**os.environ, **variables}, cwd=ROOT, text=True,
                              errors="replace", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def collect(self):
        listing = self.execute(XROCE_LIST_CASES="1")
        if listing.returncode or not listing.stdout:
            raise self.CollectError(f"cannot list the cases:\n{listing.stdout}")
        for name in dict.fromkeys(listing.stdout.splitlines()):
            yield CmockaCase.from_parent(self, name=name)


class CmockaCase(pytest.Item):
    def runtest(self):
        result = self.parent.execute(XROCE_CASE=self.name, CMOCKA_MESSAGE_OUTPUT="STDOUT")
        if result.returncode == 0 and f"[  SKIPPED ] {self.name}" in result.stdout:
            pytest.skip("the case skipped itself")
        if result.returncode or f"[       OK ] {self.name}" not in result.stdout:
            pytest.fail(f"{result.stdout}exit status {result.returncode}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name
