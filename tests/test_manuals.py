# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The man pages and the completion keep up with --help."""
import re

import pytest

from harness import BUILD, ROOT, run

OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")


def help_text(*command):
    return run([BUILD / command[0], *command[1:], "--help"]).output


def subcommands():
    return re.findall(r"^  ([a-z]+)  ", help_text("xroce"), re.M)


def options(*command):
    """Those that the help defines, and not those of other programs that its prose mentions."""
    lines = re.findall(r"^[Uu]sage:.*|^ +xroce .*|^ +-\S*(?: \S+)*", help_text(*command), re.M)
    return set(OPTION.findall(" ".join(lines)))


def man_page(name):
    """Without fonts and escapes."""
    return re.sub(r"\\f[A-Z]|\\&|\\", "", (BUILD / "docs/man" / name).read_text())


def complete(*words):
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              'read -r _ _ function _ < <(complete -p "${1##*/}"); '
              '$function "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    return set(run(["bash", "-c", script, ROOT / "user/dist/xroce.bash", BUILD / words[0],
                    *words[1:]], cwd=ROOT).output.split())


def test_the_help_is_understood():
    assert {"run", "attach", "verify"} <= set(subcommands())
    assert options("xroce") == {"--help", "--version"}
    assert options("xroce", "attach") == {"--native", "--generic"}
    assert {"--mode", "--ready-fd", "--version"} <= options("xroced")


def test_each_subcommand_has_a_section_that_names_its_options():
    page = man_page("xroce.1")
    sections = dict(re.findall(r"^\.SS (\w+)(.*?)(?=^\.S[SH])", page, re.M | re.S))
    assert set(sections) == set(subcommands())
    for name, text in sections.items():
        assert options("xroce", name) <= set(OPTION.findall(text)), name
    assert options("xroce") <= set(OPTION.findall(page))


def test_the_daemon_page_names_exactly_its_options():
    section = re.search(r"^\.SH OPTIONS(.*?)^\.SH", man_page("xroced.8"), re.M | re.S)[1]
    assert set(OPTION.findall(section)) == options("xroced")


def test_completion_offers_every_subcommand_and_option():
    assert complete("xroce", "") == set(subcommands())
    for command in [["xroce"], ["xroced"], *(["xroce", name] for name in subcommands())]:
        assert complete(*command, "-") == options(*command) | {"--help"}, command


@pytest.mark.parametrize("line, offered", [
    ("xroce att", "attach"),
    ("xroce status l", "lo"),
    ("xroce verify Makef", "Makefile"),
    ("xroce run --private --loss 1 --s", "--seed"),
    ("xroce run --private -- bas", "bash"),
    ("xroce run -- cat Makef", "Makefile"),
    ("xroce run --private --delay 1ms --quiet bas", "bash"),
    ("xroce run --private --report doc", "docs"),
    ("xroce lab e", "exec"),
    ("xroce lab run 4 --rep", "--report"),
    ("xroce lab run --loss 1 4 -- bas", "bash"),
    ("xroce lab exec h2 -- bas", "bash"),
    ("xroced --mode g", "generic"),
    ("xroced --group roo", "root"),
    ("xroced --workers 2 l", "lo"),
])
def test_completion_of_arguments(line, offered):
    assert offered in complete(*line.split())


@pytest.mark.parametrize("line", [
    "xroce run --loss l", "xroce run -- ls --pri", "xroced --cpus l", "xroce lab run bas",
    "xroce lab up 2 bas",
])
def test_completion_offers_nothing_that_does_not_fit(line):
    assert not complete(*line.split())
