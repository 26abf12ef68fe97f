# SPDX-License-Identifier: Apache-2.0
"""Flow of control that a function's own text does not show never makes a line's count wrong."""

from pathlib import Path

import pytest

from support import LONG, ROOT, statements
from support.statements import COMPILERS, LEVELS, tally

FAR = "#define FAR_TRY(e) TRY(e)\n#define FAR_TAKE TAKE\n"
OPTION = "-DOPTION_TRY(e)=TRY(e)"
HIDDEN = statements.HEAD + '#include "far.h"\n' + (ROOT / "tests/elf_cases/hidden.txt").read_text()


@pytest.mark.parametrize("compiler", COMPILERS if LONG else ["gcc", "clang"])
@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_lines_are_exact_or_refused(compiler, folder):
    """No debug information names the second folder, so the header there cannot be found."""
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "far.h").write_text(FAR)
    Path("body.h").write_text("if (x & 1) return 3;\n")
    truth = statements.true_counts(HIDDEN, f"-I{folder}", OPTION)
    for level in LEVELS if LONG or folder == "." else ["-O2"]:
        shares = tally(HIDDEN, truth, compiler, f"{level} -I{folder} {OPTION}")
        assert shares["lines", True] > (90 if level == "-O0" else 25)


SEEN = """#include "bits.h"
KEEP unsigned work(unsigned x) {$
    LOCK();
    @if (x & 1)
        @x += 3;
    UNLOCK();
    @x = LIMIT(x, TOP);
    ENSURE(next(x) & 8);
#if 0
    return 2;
#endif
#ifdef NEVER
    goto nowhere;
#else
    @note(x);
#endif
    @sink = x;
    @return 1;
}
void run(void) { for (unsigned i = 0; i < 11; i++) other = work(i); }
"""
BITS = """#define LOCK() do { /* A comment does not end a directive. */ \\
    other = 1; } while (0)
#define UNLOCK() (other = 0)
#define TOP 9
#define LIMIT(v, top) ((v) > (top) ? (top) : (v))
#define ENSURE(c) do { if (!(c)) { note(7); return 0; } } while (0)
"""


@pytest.mark.parametrize(("compiler", "remedy"), [("gcc", "-g3"), ("clang", "-fdebug-macro")])
def test_macros_that_are_read_cost_no_line(compiler, remedy):
    source = statements.HEAD + SEEN
    Path("apart").mkdir()
    Path("apart/bits.h").write_text(BITS)
    truth = statements.true_counts(source, "-Iapart")
    last = list(truth)[-3:-1]
    found = statements.observed_counts(source, last, COMPILERS[compiler], "-O2", "-Iapart")
    assert all(remedy in refusal and "line 12 " in refusal for refusal in found.values())
    found = statements.observed_counts(source, last, COMPILERS[compiler], "-O2", "-Iapart", remedy)
    assert found == {name: truth[name] for name in last}


def test_a_statement_that_was_not_compiled_has_no_count():
    source = """volatile int sink;
        void run(void) {
            sink = 1;
        #ifdef NEVER
            sink = 2;
        #endif
            sink = 3;
        }
        """
    for compiler in ("gcc", "clang"):
        found = statements.observed_counts(source, ["fw.c:5", "fw.c:7"], COMPILERS[compiler], "-O2")
        assert "has no code" in found["fw.c:5"] and found["fw.c:7"] == 1


LEAVING = """void *place[5];
KEEP void give_up(void) { __builtin_longjmp(place, 1); }
KEEP void maybe(unsigned x) { if (x & 1) give_up(); }
KEEP unsigned work(unsigned x, unsigned z) {$
    $unsigned y = z * 7;
    @other = z;
    @maybe(x);
    @z = x * 5 + 1;
    @z ^= 3;
    @maybe(x >> 1);
    @return y + z;
}
KEEP void attempt(unsigned x) { if (!__builtin_setjmp(place)) sink = work(x, seed); }
void run(void) { for (unsigned i = 0; i < 11; i++) attempt(i); }
"""


@pytest.mark.parametrize("compiler", ["gcc", "gcc-arm"])
def test_lines_around_a_call_that_may_not_return(compiler):
    source = statements.HEAD + LEAVING
    truth = statements.true_counts(source)
    for level in ("-O1", "-O2", "-Os"):
        assert tally(source, truth, compiler, level)["lines", True] >= 4


CXX = """struct Guard { Guard() { other = 1; } ~Guard() { other = 0; } };
template <typename F> static void thrice(F f) { f(); f(); f(); }
static const unsigned steps[] = {1, 2, 3, 4};
KEEP unsigned ranged(unsigned x) {$
    @for (unsigned step : steps)
        @x += step;
    @for (auto &word : words) {
        @total += word;
    }
    @return x;
}
KEEP unsigned lambdas(unsigned x) {$
    $auto odd = [&] { if (x & 1) return true; return false; };
    @thrice([&] { total += x; });
    @if (odd() or sink > 99)
        @x += 4;
    @return x;
}
template <int N> KEEP unsigned chosen(unsigned x) {$
    $Guard guard;
    @if constexpr (N > 1)
        @return x + 1;
    @if (unsigned y = x & 2; y)
        @x += y;
    @return x * 3;
}
void run(void) {
    for (unsigned i = 0; i < 11; i++) sink = ranged(i) + lambdas(i) + chosen<1>(i) + chosen<2>(i);
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_forms_of_cxx(compiler):
    source = statements.HEAD + 'extern "C" { void _start(void); }\n' + CXX
    options = "-xc++ -std=c++17 -fno-exceptions"
    truth = statements.true_counts(source, *options.split())
    for level in LEVELS if LONG else ["-O0", "-O2", "-Os"]:
        assert tally(source, truth, compiler, f"{level} {options}")["lines", True] >= 4


def test_merged_calls_of_a_function_that_stores_only_to_its_frame():
    source = """volatile unsigned sink, seed = 1;
        static __attribute__((noinline)) unsigned pick(unsigned x) {$
            $unsigned t[8] = {1, x, 3, 4, 5, 6, 7, x};
            @t[x & 7] = 2;
            @return t[x >> 1 & 7];
        }
        void run(void) { unsigned x = seed; for (int i = 0; i < 9; i++) sink = pick(x); }
        """
    truth = statements.true_counts(source)
    for compiler in ("gcc", "clang", "gcc-arm", "gcc-sparc"):
        tally(source, truth, compiler, "-O2")


def test_no_macro_hangs_or_crashes_the_reader():
    """None of these was compiled: each stands under a condition that is false."""
    doubling = "".join(f"#define D{n}(x) D{n + 1}(x) D{n + 1}(x)\n" for n in range(60))
    chain = "".join(f"#define C{n} C{n + 1}\n" for n in range(5000))
    broken = ["(", "(x", " ## ", "(x) x ##", "(x) ## x", " {", " }", " do", " : :", "(x) \\", " A"]
    for body in ["(x) D0(x)", "(x) C0", *broken]:
        dead = f'{doubling}{chain}#include "fw.c"\n#include\n#define\n#define A STEP\n'
        source = f"""volatile int sink;
            #define STEP(x) sink = x
            __attribute__((noinline)) void run(void) {{
                sink = 1;
                STEP(2);
            }}
            #ifdef NEVER
            {dead}#define STEP{body}

            #endif
            """
        found = statements.observed_counts(source, ["fw.c:4"], COMPILERS["gcc"], "-O2")
        assert found == {"fw.c:4": 1}
