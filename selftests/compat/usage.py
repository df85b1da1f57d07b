# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The commands and flags that a build's help names, and how its parsers take each flag."""
import re
from collections.abc import Iterator
from pathlib import Path

from harness import Host, run

BAD_FLAG = "--no-such-flag"
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
# The lines that define flags. The prose also mentions those of other programs.
DEFINITION = re.compile(r"^[Uu]sage:.*|^ +xroce .*|^ +-\S*(?: \S+)*", re.M)


def subcommands(build: Path) -> list[str]:
    return re.findall(r"^  ([a-z][a-z-]*)  ", run([build / "xroce", "--help"]).output, re.M)


def parsing(host: Host, command: list, flag: str) -> str:
    """A bad flag follows, so that nothing is done. A flag that needs a value takes it as that."""
    output = host.run([*command, flag, BAD_FLAG], check=False, env={"LC_ALL": "C"}).output
    if refusal := re.search(r"(?:unrecognized option|invalid option --) '(.*)'", output):
        return "needs no value" if refusal[1] == BAD_FLAG else "is refused"
    return "is accepted"


def facts(host: Host) -> Iterator[str]:
    """The host must have no daemon."""
    for words in [["xroced"], ["xroce"], *(["xroce", name] for name in subcommands(host.build))]:
        name, command = " ".join(words), [host.build / words[0], *words[1:]]
        yield name
        definitions = DEFINITION.findall(run([*command, "--help"]).output)
        for flag in set(FLAG.findall(" ".join(definitions))):
            yield f"{name} {flag} {parsing(host, command, flag)}"
