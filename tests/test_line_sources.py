# SPDX-License-Identifier: Apache-2.0
"""Reading the source behind a line's count: directives, C++, and text that is gone or damaged."""

import random
import re
import textwrap
from pathlib import Path

import pytest

from support import firmware, seeds, statements
from support.images import CLANG, RV, dump, link
from support.statements import MERGED, TEMPTING, calls, insist_on_counts
from support.tool import bystander

GUARDED = """\
    #define OFF 0
    #define ONE (1U)
    #define LOOSE 0 || 1
    #define GONE 1
    KEEP void work(unsigned x) {
    #%s
        if (x & 1)
            return;
    #endif
        @plain = x; /* Counted. */
    }
    #undef GONE
    #define GONE 0
    void run(void) { for (unsigned i = 0; i < 9; i++) work(i * seed); }
    """


@pytest.mark.parametrize(("compiler", "option"), [("gcc", "-g3"), ("clang", "-fdebug-macro")])
def test_an_arm_that_the_recorded_macros_rule_out_costs_no_line(compiler, option):
    for directive in (
        "ifdef ABSENT",
        "if OFF /* Off. */",
        "if ONE >= 2 || defined(ABSENT)",
        "if defined ONE && (OFF != 0 || ONE > 1)",
    ):
        insist_on_counts(GUARDED % directive, compiler, "-O2", option)


@pytest.mark.parametrize(
    "directive",
    [
        "ifdef OFF",
        "ifdef __has_include",
        "if !OFF",
        "if GONE",
        "if OFF && LOOSE",
        "if OFF && ONE ? 0 : 1",
        "if OFF == 1 - 1",
        "if ONE <= 1",
        "if ONE << 1",
        "if ABSENT < 1",
        "if OFF || ONE",
    ],
)
def test_an_arm_that_was_compiled_but_left_no_code_is_not_ruled_out(directive):
    source = textwrap.dedent(GUARDED % directive).replace("if (x & 1)", "if (0)")
    found = statements.observed_counts(
        statements.HEAD + source, ["fw.c:19"], CLANG, "-O2", "-fdebug-macro"
    )
    assert "a directive" in found["fw.c:19"]


def test_the_remedy_for_records_that_the_linker_loses_works():
    """For RISC-V, GNU ld loses a header's macros if two files give their lists unlike labels."""
    Path("first.h").write_text("#define ONE 1\n#define TWO 2\n")
    Path("both.h").write_text("#define THREE 3\n#define FOUR 4\n")
    Path("other.c").write_text('#include "first.h"\n#include "both.h"\nint kept = ONE;\n')
    source = '    #include "both.h"\n' + GUARDED % "ifdef ABSENT"
    insist_on_counts(source, "gcc", "other.c", "-O2", "-g3", "-gdwarf-4", "-gstrict-dwarf")


ARMS = """volatile int sink;
__attribute__((noipa)) void work(int n) {
#if defined(DOWN)
    for (int i = n; i > 1; i--) {
#elif defined(NEVER)
    while (sink) {
#else
    for (int i = 0; i < n; i++) {
#endif
        sink = i;
#ifdef DOWN
        sink = 1;
    }
#else
    }
#endif
    sink = 2;
}
int main(void) {
    work(5);
}
"""


@pytest.mark.parametrize("level", ["-O0", "-Og"])
@pytest.mark.parametrize(("macro", "rounds"), [("-DDOWN", "4"), ("-DUP", "5")])
def test_braces_in_each_arm_of_an_if(tmp_path, level, macro, rounds):
    elf = firmware.build(tmp_path, {"main.c": ARMS}, level, macro)
    assert [calls(elf, f"main.c:{n}") for n in (10, 17, 20)] == [rounds, "1", "1"]


@pytest.mark.parametrize("level", ["-O0", "-Og"])
def test_a_source_that_is_gone_moved_or_edited(tmp_path, level):
    elf = firmware.build(tmp_path / "built", {"main.c": MERGED.replace("\n", "\r\n")}, level)
    assert calls(elf, "main.c:5") == "4"
    (tmp_path / "built/main.c").unlink()
    if level == "-O0":
        assert calls(elf, "main.c:5") == "4"
    else:
        assert "cannot be read" in bystander("observe", elf, "-w", "main.c:5", status=2).stderr
    Path("main.c").write_text(MERGED)
    assert "has changed" in bystander("observe", elf, "-w", "main.c:5", status=2).stderr
    elf.touch()
    assert calls(elf, "main.c:5") == "4"
    Path("main.c").write_text("\n" + MERGED)
    elf.touch()
    assert "does not fit" in bystander("observe", elf, "-w", "main.c:5", status=2).stderr


def test_no_damaged_source_crashes_the_reader():
    source = re.sub("[@$]", "", TEMPTING) + statements.START + statements.LIBRARY
    elf = link(RV, source, "-O2")
    selectors = [f"fw.c:{number}" for number in range(10, 280, 7)] + ["bump", "drain"]
    for seed in seeds(6, 300):
        dice, text = random.Random(seed), list(source)
        for _ in range(dice.choice((1, 5, 50))):
            text[dice.randrange(len(text))] = dice.choice([*'{}();:"#', "do ", "goto ", "case "])
        Path("fw.c").write_text("".join(text[: dice.choice((len(text), dice.randrange(7000)))]))
        assert len(dump("hits", elf, *selectors)) == len(selectors)


CLASSES = """volatile int sink;
struct Pid {
    int k;
    Pid(int a) : k{a} {
        sink = a;
    }
};
template <typename T> __attribute__((noinline)) void put(T v) {
    sink = v;
}
int main() {
    auto show = [](int x) {
        sink = x;
    };
    for (int i = 0; i < 5; i++) {
        Pid pid(i);
        put(i), put('a'), show(i);
    }
}
"""


def test_lines_of_cxx(tmp_path):
    elf = firmware.build(tmp_path, {"main.cpp": CLASSES}, "-O0", "-fno-exceptions")
    assert [calls(elf, f"main.cpp:{n}") for n in (5, 9, 15, 17)] == ["5", "10", "1", "5"]
    assert "line 12" in bystander("observe", elf, "-w", "main.cpp:13", status=2).stderr
