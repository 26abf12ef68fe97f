# SPDX-License-Identifier: Apache-2.0
"""Text is believed only as far as the image shows that it is what was compiled."""

import os
import shutil

import pytest

from support import firmware, twin
from support.tool import bystander, table

WHOLE = "#define PUT(p) (p)->wide = 0x300000002\n"
HALVES = "#define PUT(p) ((p)->lo = 2, (p)->hi = 3)\n"
DEFAULT = f"#ifndef PUT\n{WHOLE}#endif\n"
OVERRIDE = "-DPUT(p)=((p)->lo = 2, (p)->hi = 3)"
MAIN = """#include "put.h"
typedef union { unsigned long long wide; struct { unsigned lo, hi; }; } U;
volatile U v = {0x100000001};
volatile int n = 1;
__attribute__((noinline)) void f(volatile U *p) {
    PUT(p);
    n = 2;
}
int main(void) { volatile U *volatile p = &v; f(p); return 0; }
"""
ONE, TWO = [0x300000002], [0x100000002, 0x300000002]
RECORDED = [("gcc", "-g3"), ("gcc", "-g3 -gdwarf-4"), ("clang", "-fdebug-macro")]
RECORDED += [("clang", "-fdebug-macro -gdwarf-4")]


def build(folder, header, compiler="gcc", flags="", *more):
    files = {"put.h": header, "main.c": MAIN}
    if compiler == "gcc":
        return firmware.build(folder, files, "-O2", *flags.split(), *more)
    for name, text in files.items():
        (folder / name).write_text(text)
    firmware.clang("-O2", *flags.split(), *more, "-c", folder / "main.c", "-o", folder / "main.o")
    return firmware.build(folder, {}, folder / "main.o")


def values(elf):
    """What is written to v.wide, or None if that is refused for the sake of the source."""
    done = bystander("observe", elf, "-w", "v.wide", "-o", "t", "--force", status=None)
    if done.returncode != 0:
        assert "missing or had changed" in done.stderr or "may move parts" in done.stderr
        return None
    return [int(row["value"]) for row in table("events", "t")]


def save(path, text, elf, seconds):
    """Writes a file as if that were done so long after the build."""
    path.write_text(text)
    os.utime(path, (elf.stat().st_mtime + seconds,) * 2)


def line_refusal(elf):
    return bystander("observe", elf, "-w", "main.c:7", "-o", "l", "--force", status=2).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_header_edited_after_the_build_is_not_believed(tmp_path, compiler):
    elf = build(tmp_path, HALVES, compiler)
    save(tmp_path / "put.h", WHOLE, elf, 1)
    assert values(elf) is None
    assert "whose header has changed" in line_refusal(elf)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_source_edited_in_place_is_not_believed(tmp_path, level):
    elf = build(tmp_path, WHOLE, "gcc", level)
    assert values(elf) == ONE
    save(tmp_path / "main.c", MAIN.replace("n = 2", "n = 3"), elf, 1)
    assert values(elf) is None
    assert "main.c has changed since the build" in line_refusal(elf)


def test_a_check_sum_outweighs_the_time(tmp_path):
    elf = build(tmp_path, WHOLE, "clang")
    save(tmp_path / "main.c", MAIN, elf, 1)
    assert values(elf) == ONE
    save(tmp_path / "main.c", MAIN.replace("n = 2", "n = 3"), elf, -1)
    assert values(elf) is None


@pytest.mark.parametrize(("compiler", "flags"), RECORDED)
def test_recorded_macros_outweigh_the_headers(tmp_path, compiler, flags):
    elf = build(tmp_path, DEFAULT, compiler, flags)
    save(tmp_path / "put.h", HALVES, elf, 1)
    assert values(elf) == ONE
    assert [row["kind"] for row in twin.events(elf, ["main.c:7"])] == ["hit"]
    assert values(build(tmp_path, DEFAULT, compiler, flags, OVERRIDE)) in (None, TWO)


@pytest.mark.parametrize(
    "header", [DEFAULT, f"#if !defined(PUT)\n{WHOLE}#endif", f"#ifdef PUT\n#else\n{WHOLE}#endif"]
)
def test_a_default_may_have_been_overridden(tmp_path, header):
    assert values(build(tmp_path, header, "gcc", "", OVERRIDE)) is None


def test_a_header_that_is_not_found_may_hold_the_definition(tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "far/away/board.h").write_text(HALVES)
    flags = ("gcc", "-DBOARD", f"-I{tmp_path}/far/away")
    elf = build(tmp_path, f"#ifdef BOARD\n#include <board.h>\n#else\n{WHOLE}#endif\n", *flags)
    assert values(elf) is None
    elf = build(tmp_path, "#include <board.h>\n" + DEFAULT, *flags)
    assert values(elf) is None
    assert "was not found" in line_refusal(elf)


def test_a_guard_or_a_default_that_was_replaced_is_no_doubt(tmp_path):
    header = f'#ifndef PUT_H\n#define PUT_H\n#include "absent.h"\n{WHOLE}{DEFAULT}#endif\n'
    (tmp_path / "src").mkdir()
    (tmp_path / "src/absent.h").write_text("")
    elf = build(tmp_path / "src", header)
    (tmp_path / "src/absent.h").unlink()
    assert values(elf) == ONE
    shutil.rmtree(tmp_path / "src")
    shutil.move("t", "moved")
    assert [int(row["value"]) for row in table("events", "moved")] == ONE
