# SPDX-License-Identifier: Apache-2.0
"""An address that need not run once for each arrival gives a refusal, and never a count."""

import textwrap
from collections import Counter
from pathlib import Path

import pytest

from support import LONG, ROOT, firmware, seeds, statements
from support.images import DUMP, GC, RV, dump, link
from support.measure import cpu_seconds
from support.statements import COMPILERS, LEVELS, MERGED, TEMPTING, calls, insist_on_counts, tally
from support.tool import by_name, bystander, table

SOURCE = """#define INLINE static inline __attribute__((always_inline))
volatile int left, counted, owner;
INLINE void drain(void) { while (--left > 0) continue; }
INLINE void contend(void) { counted++; }
INLINE void plain(void) { counted += 2; }
struct mutex { int owner; } mutex;
__attribute__((noipa)) void take(struct mutex *m) { m->owner = 0; }
static void lock(struct mutex *m) { if (m->owner) contend(); take(m); }
__attribute__((noipa)) void run(int n) {
    for (int i = 0; i < 10; i++) { take(&mutex); if (n != 1) lock(&mutex); take(&mutex); }
}
int main(void) {
    run(0);
    left = 9;
    drain();
    plain();
    left = 9;
    while (--left > 0) continue;
}
"""


@pytest.fixture(name="elf", scope="module")
def build(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("uncertain"), {"main.c": SOURCE}, "-O2")


@pytest.mark.parametrize(("name", "true_count"), [("drain", "1"), ("contend", "0")])
def test_an_inlined_copy_is_exact_or_refused(elf, name, true_count):
    done = bystander("observe", elf, "-w", name, "--format", "csv", status=None)
    if done.returncode == 0:
        assert f"{name},{true_count}," in done.stdout
        return
    assert done.returncode == 2 and "noinline" in done.stderr
    rows = by_name(table("observe", elf, "-w", name, "plain", status=1))
    assert (rows[name]["calls"], rows[name]["kind"], rows["plain"]["calls"]) == ("", "refused", "1")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_lines_that_tempt_the_optimiser_are_exact_or_refused(compiler):
    truth = statements.true_counts(TEMPTING)
    for level in LEVELS if LONG or "-" not in compiler else ["-O1", "-O2"]:
        shares = tally(TEMPTING, truth, compiler, level)
        least = 0.9 if level == "-O0" else 0.3
        assert shares["lines", True] > least * (shares["lines", True] + shares["lines", False])


@pytest.mark.parametrize(
    ("compiler", "options", "least"),
    [
        ("gcc", "-O0 -include O2.h", 80),
        ("gcc", "-O0 -include Os.h -fno-omit-frame-pointer", 80),
        ("gcc", "-O2 -include O0.h", 80),
        ("gcc", "-O2 -g1", 0),
        ("gcc", "-O2 -g1 -gno-record-gcc-switches", 0),
        ("gcc", "-O2 -g1 -g3", 80),
        ("gcc", "-O2 -gno-statement-frontiers", 0),
        ("clang", "-O2 -gline-tables-only", 0),
        ("clang", "-O0 -gline-tables-only", 0),
        ("clang", "-O2 -gdwarf-4 -gsce", 0),
    ],
)
def test_no_option_hides_that_code_is_optimised(compiler, options, least):
    for level in ("O0", "O2", "Os"):
        Path(f"{level}.h").write_text(f'#pragma GCC optimize("{level}")\n')
    shares = tally(TEMPTING, statements.true_counts(TEMPTING), compiler, options)
    assert shares["lines", True] >= least


@pytest.mark.parametrize("compiler", ["gcc", "clang", "gcc-arm", "gcc-sparc"])
def test_lines_after_macros_that_jump_are_exact_or_refused(compiler):
    source = statements.HEAD + (ROOT / "tests/elf_cases/macros.txt").read_text()
    truth = statements.true_counts(source)
    for level in LEVELS if LONG else ["-O1", "-O2"]:
        assert tally(source, truth, compiler, level)["lines", True] > 15


@pytest.mark.parametrize("compiler", COMPILERS)
def test_lines_whose_calls_or_turns_vanish_are_exact_or_refused(compiler):
    source = statements.HEAD + (ROOT / "tests/elf_cases/vanishing.txt").read_text()
    truth = statements.true_counts(source)
    levels = ["-O0", "-O2", "-O3", "-Os"] if "-" not in compiler else ["-O2", "-O3"]
    for level in LEVELS if LONG else levels:
        assert tally(source, truth, compiler, level)["lines", True] > (95 if level == "-O0" else 35)


@pytest.mark.parametrize("compiler", ["clang", "clang-arm"])
def test_unrolled_turns_that_share_a_store(compiler):
    source = (ROOT / "tests/elf_cases/unrolled.txt").read_text()
    insist_on_counts(source, compiler, "-O2", "-fdebug-macro")


def test_cases_that_return_the_same():
    source = statements.HEAD + textwrap.dedent("""\
        KEEP int is_done(const unsigned *state) {
            @switch (state[0]) {
            case 0:
                @return state[1] == 0 ? 0 : 1;
            case 1:
            case 2:
                @return state[1] == 0 ? 0 : 1;
            default:
                @return 1;
            }
        }
        void run(void) { for (; words[0] < 5; words[0]++) sink = is_done(words); }
        """)
    for compiler in ("gcc", "gcc-arm"):
        tally(source, statements.true_counts(source), compiler, "-O2")


@pytest.mark.parametrize("options", ["-Os", "-O2 -fno-inline", f"-Os -g3 {GC}"])
def test_a_function_that_is_called_in_place_of_its_twin(options):
    source = statements.HEAD + textwrap.dedent("""\
        #define AGAIN(x) sixth(x)
        void start(void) {$ plain = total = 0; }
        void stop(void) {$ plain = total = 0; }
        void third(unsigned x) {
            @sink = x + 2;
            @other = 7;
        }
        void fourth(unsigned x) {$
            @sink = (2 + x);
            @other = 3 + 4;
        }
        void fifth(unsigned x) {
            @sink = x + 3;
            @other = 8;
        }
        void sixth(unsigned x) {
            @sink = (3 + x);
            @other = 4 + 4;
        }
        KEEP void alone(unsigned x) {$ sink = x + 9; }
        void run(void) {
            start(), stop(), stop(), alone(1);
            third(seed), fourth(seed), fourth(seed);
            fifth(seed), AGAIN(seed), AGAIN(seed);
        }
        """)
    truth = statements.true_counts(source)
    assert tally(source, truth, "gcc", options)["lines", True] > 0
    assert tally(source, truth, "gcc", f"{options} -fno-ipa-icf")["lines", True] >= 8


def test_a_jump_whose_delay_slot_starts_a_statement():
    source = """\
        KEEP unsigned work(unsigned x, unsigned z) {
            @if ((x & 2 || sink & 1) && (z & 1 || plain == 2))
                @note(2); /* Counted. */
            @return x + z;
        }
        void run(void) { for (unsigned i = 0; i < 16; i++) other = work(i, i / 4); }
        """
    insist_on_counts(source, "gcc-sparc", "-O2")


def test_lines_after_early_returns_are_counted():
    source = """\
        #define LEAVE(r) return r
        KEEP int mixed(unsigned x, unsigned y, unsigned z) {
            @if (x > 6 || (y & 1 && z < 4))
                @return -1;
            @sink = x; /* Counted. */
            @return 0;
        }
        KEEP int moved(unsigned *p, unsigned x) {
            @if (!p)
                @return -1;
            @note(1); /* Counted. */
            @*p = x;
            @return 0;
        }
        KEEP int by_macro(int r) {
            @if (r == 0) {
                @note(2); /* Counted. */
                @r = sink;
            }
            @LEAVE(r);
        }
        void run(void) {
            for (unsigned i = 0; i < 9; i++)
                other = mixed(i, i, i) + moved(i & 1 ? words : 0, i) + by_macro(i & 2);
        }
        """
    insist_on_counts(source, "gcc", "-Og", "-g3")


def test_a_macro_of_several_stores_in_a_loop_that_calls_is_counted():
    source = """\
        #define BOTH(v) (sink = (v), other = (v))
        KEEP void run(void) {
            for (unsigned i = 0; i < 9 * seed; i++) {
                @BOTH(i);
                @note(i); /* Counted. */
            }
        }
        """
    insist_on_counts(source, "clang", "-Os", "-fdebug-macro")


def test_a_long_block_takes_no_more_than_its_share_of_time():
    def seconds(count):
        body = "".join(f"    sink = x + {n};\n" for n in range(count))
        elf = link(RV, f"volatile int sink;\nvoid _start(int x) {{\n{body}}}\n", "-O0")
        assert dump("hits", elf, "fw.c:100")[0][1] == "-"
        return cpu_seconds(DUMP, "hits", elf, "fw.c:100")

    assert seconds(4000) < 16 * seconds(500) + 0.1


def test_a_first_turn_whose_element_is_known():
    source = statements.HEAD + textwrap.dedent("""\
        KEEP int least(const int *a, int n) {
            int found = a[0];
            @for (int i = 0; i < n; i++)
                @if (a[i] < found)
                    @found = a[i];
            @return found;
        }
        KEEP int by_goto(const int *a) {
            int found = a[0], i = 0;
        again:
            @if (a[i] < found)
                @found = a[i];
            @if (++i < 40)
                @goto again;
            @return found;
        }
        int all[40] = {5, 3, 8, 1, 9};
        void run(void) { sink = least(all, 9 * seed) + by_goto(all); }
        """)
    for level in ("-O2", "-Os"):
        tally(source, statements.true_counts(source), "clang", level)


def test_a_function_that_loses_its_marks_at_link_time():
    source = statements.HEAD + textwrap.dedent("""\
        __attribute__((noipa)) int differ(const void *p, const void *q, int n) { return 0; }
        KEEP void compare(const unsigned char *p, const unsigned char *q, int n) {
            if (differ(p, q, n))
                __builtin_trap();
        }
        KEEP void run(void) { for (int i = 0; i < 9; i++) compare(bytes, more, i + seed); }
        """)
    found = statements.observed_counts(source, ["fw.c:11", "fw.c:12"], RV, "-Os", "-flto")
    assert all(count == 9 or "-flto" in str(count) for count in found.values())


def test_a_function_without_marks_in_which_a_row_repeats():
    source = statements.HEAD + textwrap.dedent("""\
        __attribute__((noipa)) int differ(const void *p, const void *q, int n) { return 0; }
        KEEP void compare(const unsigned char *p, const unsigned char *q, int n) {
            @if (differ(p, q, n))
                __builtin_trap();
            @sink = n > 3 ? next(n) : next(n + 1) + 1;
        }
        KEEP void run(void) { for (int i = 0; i < 9; i++) compare(bytes, more, i + seed); }
        """)
    tally(source, statements.true_counts(source), "gcc-arm", "-Os -flto")


def test_a_function_without_marks_whose_first_row_repeats():
    source = statements.HEAD + textwrap.dedent("""\
        struct big { unsigned a[60]; };
        __attribute__((noipa)) void fill(struct big *b, unsigned k) { b->a[0] = k; }
        __attribute__((noipa)) void use(struct big *b, int p, int q, int r) { sink = p + q + r; }
        KEEP void check(unsigned key, int n, int p, int q, int r, int s, int t) {
            struct big b;
            @fill(&b, key);
            @use(&b, p, q, n);
            @use(&b, r, s, t);
        }
        void run(void) { for (int i = 0; i < 6; i++) check(seed, 13, i, seed, i + 1, seed, i + 2); }
        """)
    tally(source, statements.true_counts(source), "gcc-arm", "-Os -flto")


def test_an_endless_loop_of_which_only_the_last_turn_is_left():
    source = """static int left = 90;
        static void tick(void) {
            if (--left == 0) {
                __asm__ volatile("li a0, 0; li a7, 93; ecall");
                __builtin_unreachable();
            }
        }
        __attribute__((noinline)) void run(void) {
            for (left = 90;;)
                tick();
        }
        """
    for level in ("-O2", "-Os"):
        found = statements.observed_counts(source, ["fw.c:3", "fw.c:10"], RV, level)
        assert all(
            count == 90 or "-O0" in str(count) or "noinline" in str(count)
            for count in found.values()
        )


def test_a_loop_that_a_macro_has_vectorised_is_refused():
    source = """#define FAST __attribute__((optimize("O3"), noipa))
        unsigned char a[4096] __attribute__((aligned(8))), b[4096] __attribute__((aligned(8)));
        FAST void run(void) {
            for (int i = 0; i < 4096; i++)
                a[i] ^= b[i];
        }
        """
    assert "vectorised" in statements.observed_counts(source, ["fw.c:5"], RV, "-Os")["fw.c:5"]
    source = source.replace('optimize("O3"), ', "")
    assert statements.observed_counts(source, ["fw.c:5"], RV, "-Og")["fw.c:5"] == 4096


@pytest.mark.parametrize("compiler", COMPILERS)
def test_random_lines_are_exact_or_refused(compiler):
    """With BYSTANDER_LONG=1 and -s, it prints the shares for docs/performance.md."""
    shares = {level: Counter() for level in LEVELS}
    for seed in seeds(2, 23):
        source = statements.random_program(seed)
        truth = statements.true_counts(source)
        for level in LEVELS if LONG else LEVELS[seed::3]:
            shares[level] += tally(source, truth, compiler, level)
    assert sum(share["lines", True] for share in shares.values()) > 100
    for level, share in shares.items():
        print(compiler, level, sorted(share.items()))


def test_each_refusal_is_given_once_and_all_at_once(elf):
    message = bystander("observe", elf, "-w", "nowhere", "run", "main.c:999", status=2).stderr
    assert "'nowhere'" in message and "main.c:999" in message
    message = bystander("observe", elf, "-w", "drain..contend", status=2).stderr
    assert (message.count("drain"), message.count("contend")) == (1, 1)


def test_the_remedy_for_a_merged_line_works_and_spans_and_rules_need_it_too(tmp_path):
    elf = firmware.build(tmp_path, {"main.c": MERGED}, "-Os")
    assert [calls(elf, f"main.c:{n}") for n in (5, 8)] == ["4", "5"], "as their neighbours"
    source = MERGED.replace("other = x;", "other = 3;").replace("2 * other", "2")
    elf = firmware.build(tmp_path, {"main.c": source}, "-Os")
    kept = next(
        n for n in (5, 8) if "branch" in bystander("points", elf, f"main.c:{n}", status=None).stderr
    )
    Path("r.rules").write_text(f"r: hit main.c:{kept} -> once write other\n")
    line = f"main.c:{kept}"
    span, rules = ("-w", f"work..{line}"), ("--rules", "r.rules")
    on_chip = [
        (*span, "--on-chip"),
        (*rules, "--on-chip"),
        ("-w", "main", "--start", f"hit {line}"),
    ]
    commands = [("observe", *options) for options in (("-w", line), span, rules)]
    commands += [("observe", *options, "--tap", "retire") for options in on_chip]
    commands += [("embed", *rules, "--tap", "retire", "-o", "t.c"), ("points", line, "-o", "t.c")]
    for command, *options in commands:
        message = bystander(command, elf, *options, status=2).stderr
        assert f"{line} is refused" in message and "-Og" in message
    assert calls(elf, "main.c:3") == "9"
    elf = firmware.build(tmp_path, {"main.c": source}, "-Og")
    assert [calls(elf, f"main.c:{n}") for n in (5, 8)] == ["4", "5"]


# Each seed's program has a line that the optimiser lets control pass by, with no sign of that in
# the marks: a loop's first test, an emptied loop, part of a condition, or a mark that was copied.
@pytest.mark.parametrize(
    ("seed", "compiler", "level"),
    [
        (1079, "gcc", "-O2"),
        (1114, "gcc", "-O1"),
        (1179, "gcc-arm", "-Os"),
        (2016, "gcc", "-O3"),
        (2077, "gcc", "-Os"),
        (2151, "gcc", "-O1"),
        (2301, "gcc", "-O3"),
        (2314, "clang", "-Os"),
        (3050, "gcc", "-Os"),
        (3293, "gcc", "-O1"),
        (4111, "gcc-arm", "-O3"),
    ],
)
def test_lines_that_control_slips_past(seed, compiler, level):
    source = statements.random_program(seed)
    assert tally(source, statements.true_counts(source), compiler, level)["lines", True] > 10
