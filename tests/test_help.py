# SPDX-License-Identifier: Apache-2.0
"""--help, the man page and bash completion; and how tables look on a terminal."""

import contextlib
import os
import pty
import re
import shlex
import subprocess
import termios
from collections import Counter
from pathlib import Path

import pytest

from support import BUILD, ROOT, firmware, kernels
from support.tool import BYSTANDER, bystander, execute

COMMANDS = sorted(path.stem.removeprefix("cmd_") for path in (ROOT / "host/cli").glob("cmd_*.c"))
MAN_PAGE = BUILD / "share/man/man1/bystander.1"
COMPLETION = BUILD / "share/bash-completion/completions/bystander"


def options_of(command):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", bystander(command, "--help").stdout, re.M)


def complete(*words):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _bystander; echo "${COMPREPLY[@]}"'
    )
    return execute("bash", "-c", script, COMPLETION, "bystander", *words).stdout.split()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_and_its_examples_parse(command):
    text = bystander(command, "--help").stdout
    assert text == bystander("help", command).stdout
    assert max(map(len, text.splitlines())) <= 80
    lines = text.split("Example:\n")[1].replace("\\\n", "").splitlines()
    examples = [shlex.split(line) for line in lines]
    assert any(words[:2] == ["bystander", command] for words in examples)
    for words in examples:
        if words[0] == "bystander":  # With --help it reads the options, and does nothing.
            assert bystander(*words[1:], "--help").stdout.startswith(f"Usage: bystander {words[1]}")
    assert complete(command, "--") == options_of(command)


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{c} a b {o}"
            for c in ("points", "embed", "replay")
            for o in ("--sim=ghdl", "--port=p")
        ),
        *(f"points a b -o p.cfg {o}" for o in ("--platform=p", "--tap=bus", "--slots=256")),
        "sched a --start=1",
    ],
)
def test_an_option_that_would_go_unused_is_refused(line):
    assert line.split()[-1].split("=")[0] in bystander(*line.split(), status=2).stderr


def test_the_list_of_commands():
    text = bystander("--help").stdout
    assert re.findall(r"^  (\w+)  +[A-Z]", text, re.M) == COMMANDS == complete("")
    assert max(map(len, text.splitlines())) <= 80


def test_the_man_page_has_every_option():
    done = execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", MAN_PAGE)
    assert done.stderr == ""
    sections = re.split(r"^   (\w+)$", done.stdout, flags=re.M)
    assert sections[1::2] == COMMANDS
    for command, text in zip(COMMANDS, sections[2::2], strict=True):
        assert all(option in text for option in options_of(command) if option != "--help")


def test_completion_knows_the_values():
    assert complete("export", "t", "--to", "c") == ["ctf", "cheddar"]
    assert complete("stats", "--format", "=", "j") == ["json"]
    assert complete("observe", "--tap", "") == ["bus", "retire"]
    assert complete("help", "ex") == ["export"]
    assert complete("stats", "") == []


def on_terminal(columns, *arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    command = [BYSTANDER, *arguments]
    with subprocess.Popen(command, stdout=theirs, env={"TERM": "xterm"}):
        os.close(theirs)
        text = b""
        with contextlib.suppress(OSError):  # That is how a terminal ends.
            while part := os.read(ours, 4096):
                text += part
    os.close(ours)
    return text.decode()


def test_tables_fit_a_terminal_and_lose_nothing(tmp_path):
    elf = kernels.periodic(tmp_path, lock=1, cycles=100_000)
    bystander("observe", elf, "-w", "work", "kernel_*", "--flow", "-o", "t")
    Path("t.csv").write_text("task,wcet,period\nfast,6000,20000\n")
    Path("t.rules").write_text("the_work_of_any_task_is_short: elapsed(work) <= 1")
    for arguments in (
        ("check", "t.rules", "t"),
        ("stats", "t"),
        ("stats", "t", "--tasks"),
        ("sched", "t.csv", "--trace=t"),
        ("wcet", "t", "work"),
    ):
        piped = bystander(*arguments, status=None).stdout
        assert "\033" not in piped and max(map(len, piped.splitlines())) > 80
        shown = on_terminal(80, *arguments)
        assert "\033[1m" in shown
        plain = re.sub(r"\033\[\dm", "", shown)
        assert max(map(len, plain.splitlines())) <= 80
        assert not Counter(piped.split()) - Counter(plain.split())
        assert re.search(r"\d [num]s\b", piped)


def test_a_value_of_zero_is_shown():
    source = "volatile int level; int main(void) { level = 0; }"
    elf = firmware.build("fw", {"main.c": source}, "-O2")
    head, row = bystander("observe", elf, "-w", "level").stdout.splitlines()[-2:]
    assert head.split() == ["name", "calls", "lowest", "highest"]
    assert row.split()[2:] == ["0", "0"]
