# SPDX-License-Identifier: Apache-2.0
"""Text is believed only as far as the image shows that it is what was compiled."""

import os
from pathlib import Path

import pytest

from support import firmware, suites, twin
from support.tool import by_name, bystander, execute, table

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
@pytest.mark.parametrize("seconds", [1, -1])
def test_a_header_edited_after_the_build_is_not_believed(tmp_path, compiler, seconds):
    elf = build(tmp_path, HALVES, compiler)
    save(tmp_path / "put.h", WHOLE, elf, seconds)
    assert values(elf) is None
    assert seconds < 0 or "another header or an edit" in line_refusal(elf)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_source_edited_in_place_is_not_believed(tmp_path, level):
    elf = build(tmp_path, WHOLE, "gcc", level, "-g3")
    assert values(elf) == ONE
    save(tmp_path / "main.c", MAIN.replace("n = 2", "n = 3"), elf, 1)
    assert values(elf) is None
    assert "main.c has changed since the build" in line_refusal(elf)


def test_a_check_sum_outweighs_the_time(tmp_path):
    elf = build(tmp_path, WHOLE, "clang", "-g3")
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
    "header",
    [
        DEFAULT,
        f"#if !defined(PUT)\n{WHOLE}#endif",
        f"#ifdef PUT\n#else\n{WHOLE}#endif",
        f"#ifndef OWN\n{WHOLE}#endif",
    ],
)
def test_a_default_may_have_been_overridden(tmp_path, header):
    assert values(build(tmp_path, header, "gcc", "-DOWN", OVERRIDE)) is None


def test_a_header_that_is_not_found_may_hold_the_definition(tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "far/away/board.h").write_text(HALVES)
    flags = ("gcc", "-DBOARD", f"-I{tmp_path}/far/away")
    elf = build(tmp_path, f"#ifdef BOARD\n#include <board.h>\n#else\n{WHOLE}#endif\n", *flags)
    assert values(elf) is None
    elf = build(tmp_path, "#include <board.h>\n" + DEFAULT, *flags)
    assert values(elf) is None
    assert "was not found" in line_refusal(elf)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_constant_may_have_been_an_access(tmp_path, compiler):
    files = {"put.h": "#ifndef OWN\n#define LOW 1\n#define HIGH 2\n#endif\nvoid show(int, int);\n"}
    files["main.c"] = MAIN.replace("PUT(p);", "show(LOW, HIGH);")
    files["show.c"] = "void show(int a, int b) {}"
    flags = ("-O2", "-DOWN", "-DLOW=p->lo", "-DHIGH=p->hi")
    elf = firmware.build(tmp_path, files, *flags, compiler=getattr(firmware, compiler))
    done = bystander("observe", elf, "-w", "v.wide@r", "-o", "t", status=None)
    assert "has not recorded" in done.stderr or len(table("events", "t")) == 2


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_macro_may_have_stood_in_for_a_function(tmp_path, compiler):
    files = {"put.h": "#ifndef PUT\nvoid PUT(volatile void *);\n#endif\n", "main.c": MAIN}
    files["put.c"] = "#undef PUT\nvoid PUT(volatile void *p) {}"
    flags = ("-O2", OVERRIDE, "-Wl,-uPUT", "-w")
    assert (
        values(firmware.build(tmp_path, files, *flags, compiler=getattr(firmware, compiler)))
        is None
    )


def test_a_check_sum_vouches_for_the_macros_of_its_own_file(tmp_path):
    for header, expected in ((WHOLE, ONE), (DEFAULT, None)):
        files = {"main.c": MAIN.replace('#include "put.h"', header)}
        assert values(firmware.build(tmp_path, files, "-O2", compiler=firmware.clang)) == expected


def test_only_a_record_tells_one_assignment_in_a_macro_from_two(tmp_path):
    source = MAIN[: MAIN.index("volatile")] + "void f(volatile U *p, int a, int b) { PUT; }"
    built = set()
    for body in ("p->wide = (long long)b << 32 | (unsigned)a", "p->lo = a, p->hi = b"):
        files = {"put.h": f"#define PUT {body}\n", "main.c": source}
        built.add(firmware.build(tmp_path, files, "-O2", "-ef", start_up=False).read_bytes())
    assert len(built) == 1


def test_what_the_linker_left_of_a_record_is_used(tmp_path):
    """It discards the unused unit, and with it the lists of macros that others share."""
    for header, expected in ((WHOLE, ONE), (HALVES, None)):
        files = {"put.h": header, "unused.c": "int unused(void) { return 1; }", "main.c": MAIN}
        elf = firmware.build(tmp_path, files, "-O2", "-g3", "-Wl,--gc-sections")
        assert "offset : 0\n" in execute("readelf", "--debug-dump=macro", elf).stdout
        assert values(elf) == expected


def test_a_suite_records_its_macros():
    source = DEFAULT + MAIN.replace('#include "put.h"', "").replace(
        "int main(void)", "int run(void)"
    )
    suites.write(source + "void benchmarked_code(void) { run(); }", "watch=v.wide")
    assert by_name(suites.run())["v.wide"]["samples"] == "3"
    (elf,) = Path("out").rglob("*.elf")
    suites.write(source + "void benchmarked_code(void) { run(); }", "flags=-g0")
    suites.run(out="bare")
    for image, name in ((elf, "with"), (*Path("bare").rglob("*.elf"), "without")):
        execute(f"{firmware.PREFIX}objcopy", "-Obinary", image, name)
    assert Path("with").read_bytes() == Path("without").read_bytes()
