# SPDX-License-Identifier: Apache-2.0
"""Point files: written by `points -o` or by hand, and run by `observe --points`."""

from pathlib import Path

import pytest

from support import firmware
from support.images import symbols
from support.tool import bystander, table, watching

SOURCE = """volatile int thrust;
volatile struct { short a; float b; } pair[2];
__attribute__((noipa)) void control(int n) {
    volatile int gain = n;
    thrust = -gain;
    pair[n & 1].b = 0.5f;
}
int main(void) { for (int i = 1; i < 4; i++) control(i); }"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("fw"), {"main.c": SOURCE}, "-O2")


def events(elf, *options):
    bystander("observe", elf, *options, "-o", "run.trace", "--force")
    return [(r["kind"], r["name"], r["value"]) for r in table("events", "run.trace")]


def test_a_written_file_gives_what_its_selectors_give(elf):
    selectors = ["control", "thrust@rw", "pair", "main.c:6", "control::gain", "control..thrust@w"]
    bystander("points", elf, *selectors, "-o", "p.cfg")
    expected = events(elf, *watching(*selectors))
    assert ("write", "pair[1].b", "0.5") in expected
    assert events(elf, "--points", "p.cfg") == expected
    assert "--force" in bystander("points", elf, "main", "-o", "p.cfg", status=2).stderr
    assert "already" in bystander("points", elf, "main", "-o", elf, "--force", status=2).stderr
    other = firmware.build("other", {"main.c": SOURCE}, "-O0")
    assert "another build" in bystander("observe", other, "--points", "p.cfg", status=2).stderr


@pytest.mark.parametrize(
    ("separator", "end", "encoding"),
    [
        (" ", "\n", "ascii"),
        ("\t", "\r\n", "utf-16"),
        (",", "\r\n", "utf-8-sig"),
        (" | ", "\r", "ascii"),
    ],
)
def test_the_seven_columns_alone(elf, separator, end, encoding):
    at = symbols(elf)
    entry, slot = (table("points", elf, name)[0] for name in ("control", "control::gain"))
    below = slot["note"].removeprefix("cfa-").split(",")[0]
    rows = [
        "Points of the controller",
        "# This is a comment",
        "Address ID R/W Type Size Displ FSize",
        f"{at['control']:x} 0 0 0",
        "",
        f"{at['thrust']:X} 1 1 1 4",
        f"{at['control']:x} 0 1 2 4 {below} {int(entry['size']):x}",
    ]
    Path("p.cfg").write_bytes(end.join(r.replace(" ", separator) for r in rows).encode(encoding))
    found = events(elf, "--points", "p.cfg")
    assert [v for _, name, v in found if name == "thrust"] == ["0", "-1", "-2", "-3"]
    assert [v for _, name, v in found if name == f"control::frame-{below}"] == ["1", "2", "3"]
    assert found.count(("enter", "control", "")) == 3


def test_a_header_gives_the_order_of_the_columns(elf):
    thrust = symbols(elf)["thrust"]
    Path("p.csv").write_text(f"ID,Address,Type,r/w,Checked,Size,Note\n0,{thrust:x},1,1,yes,4,ok\n")
    assert events(elf, "--points", "p.csv") == events(elf, "-w", "thrust")


def test_a_damaged_first_row_is_no_title(elf):
    Path("p.csv").write_text(f"x&amp;y,0,1,1,4\n{symbols(elf)['thrust']:x},1,1,1,4\n")
    assert "p.csv:1: Address" in bystander("observe", elf, "--points", "p.csv", status=2).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing\n", "no points"),
        ("# Bystander points 2\n", "p.cfg has point file format 2"),
        ("\n8000000g 0 0 0", "p.cfg:2: Address"),
        ("80001000 0 3 1 4", "R/W is '3'"),
        ("80001000 0 1 1", "Size is ''"),
        ("80000000 0 1 2 4 4", "FSize is ''"),
        ("10 0 0 0", "no instruction starts"),
    ],
)
def test_bad_rows(elf, text, words):
    Path("p.cfg").write_text(text)
    assert words in bystander("observe", elf, "--points", "p.cfg", status=2).stderr
