# SPDX-License-Identifier: Apache-2.0
"""A function's lines are refused where a call of it may have vanished, however it was written."""

import shutil
from pathlib import Path

import pytest

from support import LONG, statements
from support.images import dump
from support.statements import COMPILERS, observed_counts

# Line 2 of each is watched. The first is inlined to nothing, and keeps its own code too.
QUIET = "void on_tick(int x) {\n    if (x > 100)\n        note(x);\n}\n"
FILL = "KEEP void fill(int *p, int x) {\n    *p = x;\n}\n"
NOTES = " ".join(f"note(x * {n});" for n in range(3, 60, 2))
BIG = f"void big(int x) {{\n    if (x == 0)\n        return;\n    {NOTES}\n}}\n"
WATCHED = f"fw.c:{statements.HEAD.count(chr(10)) + 2}"


def count_of(callee, rest, body, compiler, *flags):
    source = f"{statements.HEAD}{callee}{rest}\nvoid run(void) {{ {body} sink = 1; }}\n"
    return observed_counts(source, [WATCHED], COMPILERS[compiler], *flags)[WATCHED]


def check(true_count, callee, rest, body, compiler, *flags):
    """On request it tries each compiler; else one that is known to lose the call."""
    for one in COMPILERS if LONG else [compiler]:
        count = count_of(callee, rest, body, one, *flags)
        assert count == true_count or "watch an address" in str(count), one


OPS = "static const struct { void (*go)(int); } ops = "
CAT = "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n"
DISGUISES = {
    "alias": ('void tock(int) __attribute__((alias("on_tick")));', "tock(1);"),
    "alias by macro": (
        "#define ALIAS(f) __attribute__((alias(#f)))\nstatic void tock(int) ALIAS(on_tick);",
        "tock(1);",
    ),
    "weakref": ('static void tock(int) __attribute__((weakref("on_tick")));', "tock(1);"),
    "member in macro": (OPS + "{on_tick};\n#define GO(o) (o).go(1)", "GO(ops);"),
    "renamed member": (OPS + "{on_tick};\n#define GO ops.go", "GO(1);"),
    "table in macro": ("void (*const all[])(int) = {on_tick};\n#define GO all[0](1)", "GO;"),
    "parentheses": ("", "(on_tick)(1);"),
    "cast": ("typedef void (*hook)(int);", "((hook)on_tick)(1);"),
    "result": ("static void (*get(void))(int) { return on_tick; }", "get()(1);"),
    "loop in macro": (
        "#define TWO(n) for (int i = 0; i < 2; i++) on_tick(i ? n : 0)",
        "int n = seed; TWO(n);",
    ),
    "pasted": ("#define FIRE(e) on_##e(1)", "FIRE(tick);"),
    "pasted twice": (CAT + "#define EVENT tick", "CAT(on_, EVENT)(1);"),
    "pasted entry": ("#define ENTRY(e) {on_##e}\n" + OPS + "ENTRY(tick);", "ops.go(1);"),
}


@pytest.mark.parametrize("name", DISGUISES)
def test_a_call_that_does_not_spell_its_callee(name):
    check(1 + ("loop" in name), QUIET, *DISGUISES[name], "gcc", "-O2")


@pytest.mark.parametrize(
    ("rest", "body"),
    [
        ('void tock(int) __asm__("on_tick");', "tock(1);"),
        ("#pragma redefine_extname tock on_tick\nvoid tock(int);", "tock(1);"),
        ("typedef void (*fn)(int);\nstatic void go(void) { fn note = on_tick; note(1); }", "go();"),
        ('#define TICK() on_tick(1)\n#include "wrap.h"', "by_macro();"),
        ('#define TICK()\n#include "wrap.h"', "by_pointer(on_tick);"),
    ],
)
def test_a_call_of_which_clang_describes_nothing(rest, body):
    Path("wrap.h").write_text(
        "static inline void by_macro(void) { TICK(); }\n"
        "static inline void by_pointer(void (*f)(int)) { f(1); }\n"
    )
    check(1, QUIET, rest, body, "clang", "-O2")


def test_macros_and_casts_that_call_nothing_refuse_nothing():
    rest = CAT + "#define BIT(n) (1##n)\nvoid (*volatile hook)(int) = on_tick;"
    body = "CAT(si, nk) = (unsigned)(BIT(0)); if (seed) (void)other; hook(1); hook(2);"
    assert count_of(QUIET, rest, body, "gcc", "-O2", "-g3") == 2


@pytest.mark.parametrize("rest", ["", "#ifndef HOOK\n#define HOOK(x)\n#endif"])
def test_a_call_that_an_option_defines(rest):
    options = ("gcc", "-O2", "-DHOOK(x)=on_tick(x)")
    assert "-g3" in count_of(QUIET, rest, "HOOK(1);", *options)
    assert count_of(QUIET, rest, "HOOK(seed);", *options, "-g3") == 1


def test_an_operand_that_an_option_defines():
    check(1, QUIET, OPS + "{handler};", "ops.go(1);", "gcc", "-O2", "-Dhandler=on_tick")
    callee = "int ready(int x) {\n    return x > 100 ? next(x) : 0;\n}\n"
    check(1, callee, "", "other = READY;", "gcc", "-O2", "-DREADY=ready(1)")


THREADED = "if (n & 1) %s; else sink = 9; %s; if (n & 1) note(v); else sink = 4;"
COPIES = {
    "unrolled store": (12, FILL, "for (int i = 0; i < 3; i++) fill(&v, n + i); sink = v;", "gcc"),
    "threaded store": (4, FILL, THREADED % ("note(1)", "fill(&v, n)"), "gcc"),
    "unrolled": (8, BIG, "for (int i = 0; i < 2; i++) { sink = i; big(i ? n : 0); }", "clang"),
    "threaded": (4, BIG, THREADED % ("v = next(n) | 1", "big(v)"), "clang"),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_call_that_is_gone_from_one_copy_of_its_statement(name):
    true_count, callee, work, compiler = COPIES[name]
    rest = f"static void work(int n) {{ int v = 0; {work} }}\nKEEP void top(int n) {{ work(n); }}"
    check(true_count, callee, rest, "for (int i = 0; i < 4; i++) top(i * seed);", compiler, "-O2")


def test_a_caller_whose_folder_is_missing():
    Path("app").mkdir()
    Path("shared.h").write_text(
        "static inline int helper(int x) {\n    return x > 50 ? sink : 0;\n}"
    )
    caller = 'extern volatile int sink;\n#include "../shared.h"\nvoid idle(void) { helper(1); }\n'
    Path("app/idle.c").write_text(caller)
    source = """volatile int sink;\n#include "shared.h"\nvoid idle(void);
        void run(void) { idle(); sink = helper(sink); }
        """
    observed_counts(source, ["shared.h:2"], COMPILERS["clang"], "-O2", "app/idle.c")
    shutil.rmtree("app")
    [(_, refusal, *_)] = dump("hits", "fw.elf", "shared.h:2")
    assert "app/idle.c, which cannot be read" in refusal


def test_a_caller_that_is_folded_into_its_callee():
    """GCC copies the callee's code for it, and describes none of that."""
    callee = "int cleared(void) {\n    plain = 0;\n    return 0;\n}\n"
    rest = "int main(void)\n{\n    cleared();\n    return 0;\n}"
    count = count_of(
        callee, rest, '__asm__("call main" ::: "ra", "a0", "a5");', "gcc", "-O2", "-fhosted"
    )
    assert count == 1 or "left no trace" in str(count)


def test_a_table_of_pointers_of_which_each_is_seen_through():
    callee = "int as_is(int x) {\n    return x;\n}\n"
    rest = """KEEP int noisy(int x) { return sink = x; }
        static int (*const all[])(int) = {as_is, noisy};
        static void apply(int (*const *makers)(int), int n) {
            for (int k = 0; k < n; k++)
                words[k] = makers[k](seed);
        }"""
    check(1, callee, rest, "apply(all, 2);", "clang", "-O2")
    check(1, callee, rest, "noisy(all[0](seed));", "gcc", "-O2")


def test_a_function_that_is_split_within_a_macro():
    callee = """void split(unsigned x) { INSIST(x >= 16);
        INSIST(x <= 32);
        note(x);
    }"""
    rest = "\nvoid again(unsigned x) { split(x); note(1); }"
    option = "-DINSIST(c)={ if (!(c)) while (1); }"
    check(2, callee, rest, "split(32); again(32 * seed);", "gcc-arm", "-Os", "-g3", option)


@pytest.mark.parametrize(
    ("compiler", "before", "macro"),
    [("clang", "if (y & 4) return;", "other = 5;"), ("gcc-sparc", "", "")],
)
def test_a_jump_that_an_option_puts_in_a_macro(compiler, before, macro):
    source = f"""{statements.HEAD}#ifndef CHECK
        #define CHECK(c) (void)(c)
        #endif
        KEEP void work(unsigned x, unsigned y) {{
            {before}
            @CHECK(x & 1);
            @sink = 1;
        }}
        void run(void) {{ for (int i = 0; i < 16; i++) work(i * seed, i * seed); }}
        """
    option = f"-DCHECK(c)={{if(c)return;{macro.replace(' ', '')}}}"
    statements.tally(source, statements.true_counts(source, option), compiler, f"-O2 {option}")
