# SPDX-License-Identifier: Apache-2.0
"""Each kind of text file gives one result, however an editor or a spreadsheet saves it."""

from pathlib import Path

import pytest

from support import ROOT
from support.kept import KEPT, release
from support.tool import bystander, table

TASKS = "task,wcet (ms),period (ms)\ncontrol,1.5,5\nlog,0.025,1200\n"
PROFILE = "current = thrust\nname = mine\n"
# A command that reads `file`, and a clean text.
KINDS = {
    "suite": ("run file --dry-run", KEPT / "source" / "sum.suite"),
    "rules": ("check file flow.trace", "# µs\nquick: exec(control) <= 4.5us\n"),
    "platform": (
        "observe control.elf -w control --platform file",
        ROOT / "sim" / "platforms" / "reference.platform",
    ),
    "profile": ("observe control.elf --tasks --for 100 --kernel file", PROFILE),
    "points": ("observe control.elf --for 999 --points file", KEPT / "0.1.0" / "points.cfg"),
    "tasks": ("sched file", TASKS),
    "annotations": ("wcet flow.trace control --annotations file", "\nrecursion settle max 5\n"),
    "claims": ("wcet flow.trace --claim file", "function,claim\ncontrol,1250\n"),
    "samples": ("wcet --samples file", "cycles\n1200\n1300\n"),
    "baseline": ("compare file calls.trace", KEPT / "0.1.0" / "calls.json"),
}


@pytest.fixture(autouse=True)
def _link_inputs(_work_in_a_scratch_folder):
    for path in [*release().glob("*.*"), *(KEPT / "source").iterdir()]:
        Path(path.name).symlink_to(path)


def result(kind, text, encoding="utf-8"):
    Path("file").write_bytes(text.encode(encoding))
    return table(*KINDS[kind][0].split())


@pytest.mark.parametrize("kind", KINDS)
def test_encodings_and_line_ends(kind):
    text = KINDS[kind][1]
    text = text.read_text() if isinstance(text, Path) else text
    clean = result(kind, text)
    assert clean
    for end, encoding in ("\r\n", "utf-16"), ("\r", "utf-8-sig"), (" \n\n", "utf-8"):
        assert result(kind, text.rstrip().replace("\n", end), encoding) == clean


def test_a_row_of_sums_is_no_task():
    assert result("tasks", TASKS) == result("tasks", TASKS + "Total,1.525,1205\n")
    assert "'Total' is a sum" in bystander("sched", "file").stderr
    assert result("tasks", TASKS + "total,1,1205\n")[-1]["task"] == "total"


@pytest.mark.parametrize(
    "rows",
    [
        "task,wcet (ms),period (ms)\ncontrol,1.50E+00,5e0\nlog,2.5e-02,1.2E+03\n",
        "task;wcet;period\ncontrol;1,500E+03us;5E0 ms\nlog;25e-3ms;6,0E+07\n",
    ],
)
def test_exponents_in_a_table(rows):
    assert result("tasks", rows) == result("tasks", TASKS)


def test_quotes_in_a_profile():
    assert result("profile", "current = \"thrust\"\nname = 'mine'") == result("profile", PROFILE)
