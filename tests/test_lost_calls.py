# SPDX-License-Identifier: Apache-2.0
"""A function's lines are refused where a call of it may have vanished, however it was written."""

import shutil
from pathlib import Path

import pytest

from support import LONG, images, statements
from support.images import dump
from support.statements import COMPILERS, observed_counts
from support.tool import execute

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
    "pasted from many": (
        "#define ALL(a, b, c, d, e, f, g) a##b##c##d##e##f##g",
        "ALL(o, n, _, t, i, c, k)(1);",
    ),
    "pasted entry": ("#define ENTRY(e) {on_##e}\n" + OPS + "ENTRY(tick);", "ops.go(1);"),
}


@pytest.mark.parametrize("level", ["-g", "-g3"])
@pytest.mark.parametrize("name", DISGUISES)
def test_a_call_that_does_not_spell_its_callee(name, level):
    check(1 + ("loop" in name), QUIET, *DISGUISES[name], "gcc", "-O2", level)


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


@pytest.mark.parametrize("name", ["LIMIT", "limit"])
def test_an_operand_that_an_option_makes_a_call_with_no_value(name):
    body, options = f"other = seed * {name};", ("gcc", "-O2", f"-D{name}=(on_tick(1),2)")
    assert "-g3" in count_of(QUIET, "", body, *options)


QUOTING = """#define SHOW_(name, value) (sizeof #name + (value))
#define SHOW(value, name) SHOW_(name, value)
#define FIRST(...) SHOW(__VA_ARGS__)
#define PART(part, object) (object).part
struct { int level; } state;
"""


@pytest.mark.parametrize("use", ["SHOW(limit, x)", "SHOW_(x, limit)", "FIRST(limit, seed)"])
def test_an_argument_that_an_option_makes_a_call(use):
    options = ("gcc", "-O2", "-Dlimit=(on_tick(1),2)")
    assert "-g3" in count_of(QUIET, QUOTING, f"other = {use};", *options)


def test_arguments_that_are_quoted_or_members_are_no_options():
    body = "other = SHOW(next(1), mstatus) + PART(level, state); on_tick(seed);"
    assert count_of(QUIET, QUOTING, body, "gcc", "-O2") == 1


def test_the_locals_of_a_function_that_left_no_code_are_no_options():
    rest = """static int unused(int n) {
        unsigned *first, last = n, all[2];
        for (int k = 0; k < n; k++) if (first == all) goto done;
        done: return last;
    }"""
    assert count_of(QUIET, rest, "on_tick(seed);", "gcc", "-O2") == 1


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


@pytest.mark.parametrize("folder", ["app", "libc", "libm_extras", "newlib"])
def test_a_caller_whose_folder_is_missing(folder):
    Path(folder).mkdir()
    Path("shared.h").write_text(
        "static inline int helper(int x) {\n    return x > 50 ? sink : 0;\n}"
    )
    caller = 'extern volatile int sink;\n#include "../shared.h"\nvoid idle(void) { helper(1); }\n'
    Path(folder, "idle.c").write_text(caller)
    source = """volatile int sink;\n#include "shared.h"\nvoid idle(void);
        void run(void) { idle(); sink = helper(sink); }
        """
    observed_counts(source, ["shared.h:2"], COMPILERS["clang"], "-O2", f"{folder}/idle.c")
    shutil.rmtree(folder)
    [(_, refusal, *_)] = dump("hits", "fw.elf", "shared.h:2")
    assert f"{folder}/idle.c, which cannot be read" in refusal


SHARED = """extern volatile int sink;
static inline void shared(int x) {
    sink = x;
}
int twice(int) __attribute__((const));
"""
USER = """#include "shared.h"
volatile int sink;
int twice(int x) {
    return 2 * x;
}
void run(void) { shared(twice(sink)); CALL; }
"""
BARE = {
    "declared": ("void idle(void) { shared(1); }", "void idle(void);", "idle()"),
    "in a table": ("void idle(void) { shared(1); }\nvoid (*hook)(void) = idle;", "", ""),
    "static": ("static void idle(void) { shared(1); }\nvoid (*hook)(void) = idle;", "", ""),
    "declared in a body": ("void idle(void) { shared(1); }", "", "void idle(void); idle()"),
    "reserved": ("int _write(void) { shared(1); return 0; }", "", ""),
    "from assembly": ("void idle(void) { shared(1); }", "", ""),
    "main": ("int main(void) { shared(1); return 0; }", "", ""),
}


def refusals_beside(other, declaration="", call="", *options):
    """Links a file that has no DWARF with one that has."""
    compiler = [*images.RV.split(), "-O2", "-ffreestanding"]
    Path("shared.h").write_text(SHARED + declaration)
    Path("user.c").write_text(USER.replace("CALL", call))
    execute(*compiler, "-I.", "-c", other, "-o", "other.o")
    execute(
        *compiler, "-g", "-nostdlib", "-Wl,-e,run", "user.c", "other.o", *options, "-o", "fw.elf"
    )
    return [row[1] for row in dump("hits", "fw.elf", "shared.h:3", "shared.inlined", "user.c:4")]


@pytest.mark.parametrize("name", BARE)
def test_a_file_of_the_program_that_has_no_dwarf(name):
    text, declaration, call = BARE[name]
    other = Path("idle.c" if name in ("static", "reserved") else "far/idle.c")
    other.parent.mkdir(exist_ok=True)
    other.write_text(f'#include "shared.h"\n{text}\n')
    Path("trap.S").write_text("trap: call idle\n" if name == "from assembly" else "")
    refusals = refusals_beside(other, declaration, call, "trap.S")
    assert ["was built without -g" in refusal for refusal in refusals] == [True] * 3


def test_a_stripped_library_of_the_program():
    Path("far").mkdir()
    Path("far/idle.c").write_text('#include "shared.h"\nvoid idle(void) { shared(1); }\n')
    Path("shared.h").write_text(SHARED)
    execute(*images.RV.split(), "-O2", "-I.", "-S", "far/idle.c", "-o", "far/idle.s")
    assembly = Path("far/idle.s")
    assembly.write_text(assembly.read_text().replace('.file\t"idle.c"', ""))
    refusals = refusals_beside(assembly, "void idle(void);", "idle()")
    assert ["idle was built without -g" in refusal for refusal in refusals] == [True] * 3


@pytest.mark.parametrize("host", ["semihost", "dummyhost"])
def test_the_missing_sources_of_picolibc_refuse_nothing(host):
    Path("shared.h").write_text(SHARED)
    main = "#include <stdio.h>\nint main(void) { run(); return putchar(sink); }\n"
    Path("user.c").write_text(USER.replace("CALL", "") + main)
    options = ["-O2", "-g3", "--specs=picolibc.specs", f"--oslib={host}"]
    execute(*images.RV.split(), *options, "user.c", "-o", "fw.elf")
    assert dump("hits", "fw.elf", "shared.h:3")[0][1] == "-"


def test_a_library_or_assembly_that_has_no_dwarf_refuses_nothing():
    Path("far").mkdir()
    Path("far/rand.c").write_text("int __seed;\nint rand(void) { return ++__seed; }\n")
    Path("switch.S").write_text(".globl swap\n.type swap, @function\nswap: ret\n")
    assert refusals_beside("switch.S", "void swap(void);", "swap()") == ["-"] * 3
    Path("far/stdlib.h").write_text("int rand(void);\n")
    assert refusals_beside("far/rand.c", "#include <stdlib.h>", "rand()", "-Ifar") == ["-"] * 3
    Path("far/rand.c").rename("far/user.c")
    assert refusals_beside("far/user.c", "#include <stdlib.h>", "rand()", "-Ifar") == ["-"] * 3


def test_an_empty_file_beside_a_library_that_has_no_dwarf_refuses_nothing():
    Path("empty.c").write_text("typedef int unused;\n")
    Path("far").mkdir()
    Path("far/seed.c").write_text("int __seed(void) { return 4; }\n")
    execute("clang", "--target=riscv32", "-g", "-c", "empty.c")
    assert refusals_beside("far/seed.c", "", "", "empty.o") == ["-"] * 3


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


LIBRARY = """#include "shared.h"
int square(int x) {
    return x * x;
}
void ignore(int x) {
    if (x > 50)
        sink = x;
}
void keep(int x) {
    sink = helper(x);
}
"""
PROMISING = """extern volatile int sink;
#define PROMISE %s
PROMISE int square(int x);
static inline int helper(int x) {
    return x > 50 ? sink : 0;
}
void ignore(int x), keep(int x);
"""
WRAPPER = "static inline void wrapper(void) { square(2); }\n"
CALLER = """#include "shared.h"
#include "wrapper.h"
volatile int sink, five = 5;
__attribute__((noinline)) void run(void) {
    int n = five;
    sink = square(n), ignore(n), keep(n);
    %s
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("promise", "calls", "level", "line", "true_count"),
    [
        ("__attribute__((const))", "sink = square(n);", "-O2", "library.c:3", 2),
        ("__attribute__((pure))", "square(3);", "-O1", "library.c:3", 2),
        ("__attribute__((const))", "while (n--) sink = square(9);", "-O2", "library.c:3", 6),
        ("__attribute__((const))", "wrapper();", "-O2", "library.c:3", 2),
        ("__attribute__((const))", "square(3);", "-O0", "library.c:3", 2),
        ("", "helper(1);", "-O2", "shared.h:5", 2),
        ("", "ignore(1);", "-O2 -flto -Wl,-u,ignore", "library.c:6", 2),
        ("__attribute__((noinline))", "square(3);", "-O2 -flto", "library.c:3", 2),
    ],
)
def test_a_call_that_is_lost_in_another_file(compiler, promise, calls, level, line, true_count):
    def observed(promise, calls, *flags):
        Path("shared.h").write_text(PROMISING % promise)
        Path("wrapper.h").write_text(WRAPPER)
        Path("library.c").write_text(LIBRARY)
        # For a bare target, Clang 14 does not optimise at link time.
        target = ["--target=riscv32-linux", "-mabi=ilp32", "-fno-pic"] * (compiler == "clang")
        flags = (COMPILERS[compiler], "library.c", *target, *flags)
        return observed_counts(CALLER % calls, [line], *flags)[line]

    count = observed(promise, calls, *level.split())
    assert count == true_count or "-O0" in str(count)
    if line == "library.c:3":
        assert observed("", calls, "-O2") == true_count, "with no promise, each call is made"
        assert observed(promise, "", "-O2") == 1, "nor does a promise alone refuse it"
