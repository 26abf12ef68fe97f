# SPDX-License-Identifier: Apache-2.0
"""The observed and hybrid methods on small programs: what they find, and what they refuse."""

from pathlib import Path

import pytest

from support import firmware
from support.tails import figures
from support.tool import bystander, execute, setting, table

PRELUDE = (
    "#include <soc.h>\n#define APART __attribute__((noipa, aligned(4)))\nvolatile unsigned sink;"
)


def observe(source, *options, assembly=None, status=0, name="t.trace", flow=("--flow",)):
    """Line 3 of main.c is where `source` starts, so its first line after the quotes is line 4."""
    files = {"main.c": PRELUDE + source}
    if assembly:
        files["f.S"] = (
            f".option norvc\n.balign 4\n.globl f\n.type f,@function\nf:{assembly}\n.size f,.-f\n"
        )
    elf = firmware.build(Path("fw").absolute(), files, "-O2")
    bystander("observe", elf, "-w", "f", *flow, "-o", name, "--force", *options, status=status)
    return name


def facts(text):
    Path("facts").write_text(text)
    return "--annotations", "facts"


def address(symbol):
    lines = execute(f"{firmware.PREFIX}nm", "fw/fw.elf").stdout.splitlines()
    return next(f"0x{line.split()[0]}" for line in lines if line.endswith(f" {symbol}"))


def nops(count):
    return f".rept {count}\nnop\n.endr"


# Entry 10 cycles, header 5, arms 50 and 20, latch 4, exit 8. A taken jump costs 3.
TEXTBOOK = f"""{nops(10)}
header: andi a2, a1, 1; srli a1, a1, 1; nop; beqz a0, leave; beqz a2, short
long: {nops(47)}; j latch
short: {nops(18)}
latch: addi a0, a0, -1; j header
leave: {nops(4)}; ret"""


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_known_longest_path(tap):
    source = "void f(int rounds, int arms); int main(void) { f(3, 1); f(4, 2); f(0, 0); }"
    trace = observe(source, "--tap", tap, assembly=TEXTBOOK)
    rows = figures(trace, "f", *facts("loop f max 11"))
    assert (rows["observed"]["cycles"], rows["hybrid"]["cycles"]) == ("169", "613")
    assert "call 2," in rows["observed"]["note"] and rows["hybrid"]["status"] == "bound"
    third = f"LOOP {address('header')} max 11\r\n\nflow 3*{address('long')}<={address('latch')} # x"
    assert figures(trace, "f", *facts(third))["hybrid"]["cycles"] == "403"
    path = table("wcet", trace, "f", *facts(third), "--show", "path")
    assert sum(int(row["cycles"]) for row in path) == pytest.approx(403, abs=3)
    assert {int(row["count"]) for row in path} == {1, 11, 3, 7, 10}

    row = figures(trace, "f")["hybrid"]
    assert (row["cycles"], row["status"]) == ("259", "estimate") and "observed" in row["note"]
    for false in ("loop f max 4", f"flow 4 * {address('long')} <= {address('latch')}"):
        row = figures(trace, "f", *facts(false), status=1)["hybrid"]
        assert row["cycles"] == "" and "facts:1" in row["note"]


COUNTED = """
APART void f(unsigned n) {
    _Pragma("loopbound min 0 max %d")
    for (unsigned i = 0; i < n; i++)
        sink = i;
}
int main(void) { f(0); f(1); f(%d); }
"""


def test_pragma_is_exact_and_checked():
    truth = figures(observe(COUNTED % (10, 10)), "f")["observed"]["cycles"]
    trace = observe(COUNTED % (10, 3))
    assert figures(trace, "f")["hybrid"]["cycles"] == truth
    (loop,) = table("wcet", trace, "f", "--show", "loops")
    assert (loop["seen"], loop["bound"], loop["label"]) == ("3", "10", "declared")

    done = bystander("wcet", trace, "f", *facts("loop main.c:7 max 1"), status=2)
    assert "no loop starts at main.c:7" in done.stderr

    Path("fw").rename("moved")
    assert "--sources" in figures(trace, "f")["hybrid"]["note"]
    assert figures(trace, "f", "--sources", "moved")["hybrid"]["cycles"] == truth
    row = figures(trace, "f", *facts("loop main.c:6 max 10"))["hybrid"]
    assert row["status"] == "bound" and int(row["cycles"]) >= int(truth)

    done = bystander("wcet", observe(COUNTED % (10, 11)), "f", status=1)
    assert "ran 11 times" in done.stderr and "main.c:5 declares at most 10" in done.stderr


@pytest.mark.parametrize(
    ("level", "loop"),
    [
        ("O2", "for (unsigned i = 0; i < n; i++) sink = i;"),
        ("Os", "for (unsigned i = 0; i < n; i++) sink = i;"),
        ("O2", "for (unsigned i = 0; i < 11; i++)\n n = n * n + 7;"),
        ("O1", "for (unsigned i = 0; i < 11; i++) n = n * n + 7;"),
        ("Os", "for (unsigned i = 1; sink == 0; i++) {\n if (i == n)\n break;\n (void)sink;\n}"),
    ],
)
def test_one_iteration_too_many_is_a_failure(loop, level):
    source = f"""
    #pragma GCC optimize("{level}")
    APART unsigned f(unsigned n) {{
        _Pragma("loopbound min 0 max %d")
        {loop}
        return n;
    }}
    int main(void) {{ f(11); f(1); }}"""
    bystander("wcet", observe(source % 11), "f")
    done = bystander("wcet", observe(source % 10), "f", status=1)
    assert "ran 11 times" in done.stderr


def test_a_loop_that_is_all_test_may_run_once_more():
    trace = observe("""
    APART void f(const volatile char *text) {
        _Pragma("loopbound min 0 max 3")
        while (*text++) {}
    }
    int main(void) { f("abc"); f(""); }""")
    rows = figures(trace, "f")
    assert (rows["hybrid"]["status"], rows["hybrid"]["cycles"]) == (
        "bound",
        rows["observed"]["cycles"],
    )


def test_a_pragma_in_a_macro_is_named():
    macro = '\n#define AT_MOST(n) _Pragma("loopbound min 0 max 9")'
    source = (COUNTED % (9, 3)).replace('_Pragma("loopbound min 0 max 9")', "AT_MOST(9)")
    row = figures(observe(macro + source), "f")["hybrid"]
    assert row["status"] == "estimate" and "macro before it is not expanded" in row["note"]


def test_a_loop_in_a_macro_does_not_get_an_unrolled_loops_pragma():
    source = """
    #define fill(n) for (unsigned j = 0; j < (n); j++) sink = j
    APART void call(unsigned n) { sink = n; }
    APART void f(unsigned n) {
        _Pragma("loopbound min 0 max 2")
        for (unsigned i = 0; i < %s; i++) %s(n);
    }
    int main(void) { f(0); f(1); f(2); }"""
    row = figures(observe(source % (2, "fill")), "f")["hybrid"]
    assert row["status"] == "estimate" and "may be a macro" in row["note"]
    assert figures(observe(source % ("n", "call")), "f")["hybrid"]["status"] == "bound"


def test_unclear_pragma_is_refused():
    trace = observe("""
    APART void f(unsigned n) {
        _Pragma("loopbound min 2 max 2")
        for (unsigned i = 0; i < n; i++) for (unsigned j = 0; j < 5 * n; j++) sink = j;
    }
    int main(void) { f(0); f(2); }""")
    loops = table("wcet", trace, "f", "--show", "loops")
    assert [(row["label"], "refused" in row["note"]) for row in loops] == [("observed", True)] * 2
    done = bystander("wcet", trace, "f", *facts("loop main.c:6 max 2"), status=2)
    assert "unclear" in done.stderr


RARE = """
APART void f(unsigned x) {
    if (x == 77)
        sink = sink / x;
    sink = x;
}
int main(void) { f(%s); }
"""


def test_every_edge_needs_coverage_or_exclusion():
    trace = observe(RARE % "SOC_REG(SOC_CACHE_SEED)")
    rows = figures(trace, "f")
    assert rows["hybrid"]["cycles"] == "" and "main.c:6" in rows["hybrid"]["note"]
    assert "1 of 2 branches" in rows["observed"]["note"]
    assert [row["line"] for row in table("wcet", trace, "f", "--show", "unreached")] == ["main.c:6"]
    (gap,) = table("wcet", trace, "f", "--show", "uncovered")
    for text in (gap["annotation"], "exclude main.c:6"):
        assert figures(trace, "f", *facts(text))["hybrid"]["cycles"] == rows["observed"]["cycles"]

    other = observe(RARE % "SOC_REG(SOC_CACHE_SEED)", *setting(cache_seed=77), name="u.trace")
    rows = figures(trace, other, "f")
    assert rows["hybrid"]["cycles"] == rows["observed"]["cycles"]
    assert "call 1 in u.trace" in rows["observed"]["note"]
    path = table("wcet", trace, other, "f", "--show", "observed-path")
    assert "main.c:6" in [row["line"] for row in path]
    assert "excludes" in bystander("wcet", other, "f", *facts("exclude main.c:6"), status=1).stderr
    assert "twice" in bystander("wcet", trace, trace, "f", status=2).stderr
    assert "images" in bystander("wcet", trace, observe(RARE % 1, name="v"), "f", status=2).stderr


@pytest.mark.parametrize(
    "text",
    ["loop main.c:5", "loop main.c:5 min 3 max 2", "loop nofile.c:5 max 2", "exclude nothing",
     "flow 3 <= 4", "flow f < 3", "targets f -> f", "bound 3", "exclude sink"],
)  # fmt: skip
def test_bad_annotations(text, tmp_path_factory):
    trace = tmp_path_factory.getbasetemp() / "rare.trace"
    if not trace.exists():
        observe(RARE % 1, name=trace)
    done = bystander("wcet", trace, "f", *facts(f"\n{text}"), status=2)
    assert "facts:2: " in done.stderr and done.stdout == ""


CALLS = "void f(int, int); int main(void) { f(3, 0); f(3, 1); }"


def test_irreducible_loop():
    assembly = "beqz a1, 2f\n1: nop\n2: addi a0, a0, -1; bnez a0, 1b; ret"
    rows = figures(observe(CALLS, assembly=assembly), "f")
    assert rows["hybrid"]["cycles"] == "" and "irreducible" in rows["hybrid"]["note"]


def test_covered_only_joins_paths_and_is_a_bound_only_if_nothing_is_left_out():
    source = "void f(int rounds, int arms); int main(void) { f(3, %d); f(0, 0); }"
    options = ("f", "--covered-only", *facts("loop f max 11"))
    row = figures(observe(source % 0, assembly=TEXTBOOK), *options)["hybrid"]
    # Ten rounds by the short arm, where the long one would give 613.
    assert (row["cycles"], row["status"]) == ("313", "estimate") and "1 edge" in row["note"]
    bystander("report", "t.trace", "--wcet", *options, "-o", "r.html")
    assert "leaves out 1 edge" in Path("r.html").read_text()
    row = figures(observe(source % 2, assembly=TEXTBOOK), *options)["hybrid"]
    assert (row["cycles"], row["status"]) == ("613", "bound")


@pytest.mark.parametrize(("body", "inlined"), [("f();", True), ("", False)])
def test_a_function_that_was_never_called(body, inlined):
    source = f"void f(void) {{ sink++; }} int main(void) {{ {body} sink = (unsigned)f; }}"
    message = bystander("wcet", observe(source), "f", status=1).stderr
    assert "never called" in message and ("-fno-inline" in message) == inlined


def test_unresolved_jump():
    assembly = (
        "la a2, one; slli a1, a1, 3; add a2, a2, a1; jr a2\none: nop; ret\ntwo: div a0, a0, a0; ret"
    )
    trace = observe(CALLS, assembly=assembly)
    rows = figures(trace, "f")
    assert rows["hybrid"]["cycles"] == "" and "unresolved" in rows["hybrid"]["note"]
    offered = rows["hybrid"]["note"].split("'")[1]
    assert figures(trace, "f", *facts(offered))["hybrid"]["cycles"] == rows["observed"]["cycles"]
    row = figures(trace, "f", "--covered-only")["hybrid"]
    assert (row["cycles"], row["status"]) == (rows["observed"]["cycles"], "estimate")
    rows = figures(trace, "f", *facts(f"targets f -> {address('one')}, {address('two')}"))
    assert rows["hybrid"]["cycles"] == rows["observed"]["cycles"]
    bystander("wcet", trace, "f", *facts(f"targets f -> {address('one')}"), status=1)


LONG_LOOP = COUNTED % (3000, 3000)


def test_no_flow_and_lost_events():
    rows = figures(observe(LONG_LOOP, flow=()), "f")
    assert rows["observed"]["cycles"] and rows["hybrid"]["cycles"] == ""
    assert "--flow" in rows["hybrid"]["note"]
    assert "did not watch" in bystander("wcet", "t.trace", "main", status=2).stderr
    trace = observe(LONG_LOOP, *setting(slow_link=50), status=1)
    rows = figures(trace, "f", "--claim", "1s", status=1)
    assert rows.pop("claim")["status"] == "undecided"
    assert all(row["cycles"] == "" and "lost" in row["note"] for row in rows.values())


def test_a_call_that_hangs_leaves_a_claim_undecided():
    trace = observe(COUNTED % (3, 100000), "--for", 20000)
    rows = figures(trace, "f", "--claim", 1000, status=1)
    assert rows["claim"]["status"] == "undecided" and "declares at most 3" in rows["hybrid"]["note"]


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_interrupts_are_not_charged(tap):
    quiet = int(figures(observe(LONG_LOOP, "--tap", tap), "f")["hybrid"]["cycles"])
    trace = observe(LONG_LOOP, "--tap", tap, *setting(interrupts=100_000))
    rows = figures(trace, "f")
    (stats,) = table("stats", trace)
    assert rows["observed"]["cycles"] == stats["exec_max"] and int(stats["max"]) > 1.05 * quiet
    assert int(stats["exec_max"]) <= int(rows["hybrid"]["cycles"]) <= 1.02 * quiet
    assert rows["hybrid"]["status"] == "estimate" and "traps" in rows["hybrid"]["note"]


def test_misalignment_is_noticed():
    source = "void f(char *); int main(void) { static int a[2]; f((char *)a); f((char *)a + 1); }"
    rows = figures(observe(source, assembly="lw a0, 0(a0); ret"), "f")
    assert rows["hybrid"]["cycles"] == rows["observed"]["cycles"]
    assert rows["hybrid"]["status"] == "estimate" and "more than the path" in rows["hybrid"]["note"]


def test_a_cold_cache_is_charged_once():
    source = f"""
    APART void leaf(void) {{ {"sink++; " * 20} }}
    APART void f(void) {{
        leaf();
        _Pragma("loopbound min 50 max 50")
        for (int i = 0; i < 50; i++) {{
            {"sink++; " * 20}
            leaf();
        }}
        {"sink++; " * 20}
    }}
    int main(void) {{ f(); }}"""
    rows = figures(observe(source, *setting(cache="on", wait_states=8)), "f")
    assert 1 <= int(rows["hybrid"]["cycles"]) / int(rows["observed"]["cycles"]) <= 1.01


def test_recursion():
    source = """
    APART unsigned f(unsigned n) {
        if (n < 2) return n;
        sink = f(n - 1);
        return sink + f(n - 2) / 3;
    }
    int main(void) { f(%d); }"""
    truth = int(figures(observe(source % 8), "f")["observed"]["cycles"])
    trace = observe(source % 4)
    row = figures(trace, "f", *facts("recursion f max 67"))["hybrid"]
    assert (row["status"], int(row["cycles"])) == ("bound", truth)
    assert (
        "called 9 times"
        in bystander("wcet", trace, "f", *facts("recursion f max 8"), status=1).stderr
    )


def test_recursion_under_a_call_site_that_no_run_used():
    source = """
    APART void down(unsigned n) { if (n > 0) down(n - 1); sink = n; }
    APART void maybe(unsigned n) { if (n > 0) down(n); sink = n; }
    APART void f(unsigned a, unsigned b) { maybe(a); maybe(b); sink = a; }
    int main(void) { f(5, %d); }"""
    truth = figures(observe(source % 5), "f")["observed"]["cycles"]
    row = figures(observe(source % 0), "f", *facts("recursion down max 6"))["hybrid"]
    assert (row["status"], row["cycles"]) == ("bound", truth)


TASKS = """
#include <kernel/kernel.h>
static kernel_task tasks[2];
static char stack[2048];
APART void f(unsigned n) {
    _Pragma("loopbound min 0 max 2000")
    for (unsigned i = 0; i < n; i++)
        sink = i;
}
static void urgent(void *unused) {
    for (;;) { kernel_sleep_until(soc_time() + 1500); f(50); }
}
int main(void) {
    kernel_start(&tasks[0], "slow", 1);
    kernel_create(&tasks[1], "urgent", 2, urgent, 0, stack, sizeof stack);
    f(0);
    f(2000);
}
"""


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_other_tasks_are_not_charged(tap):
    quiet = int(figures(observe(COUNTED % (2000, 2000), "--tap", tap), "f")["hybrid"]["cycles"])
    kernel = (firmware.TARGET / "kernel" / name for name in ("kernel.c", "switch.S"))
    elf = firmware.build(Path("k").absolute(), {"main.c": PRELUDE + TASKS}, "-O2", *kernel)
    stats = table("observe", elf, "-w", "f", "--flow", "--tap", tap, "-o", "k.trace")[0]
    rows = figures("k.trace", "f")
    assert int(stats["max"]) > 1.2 * quiet and int(stats["calls"]) > 5
    assert int(stats["exec_max"]) <= int(rows["hybrid"]["cycles"]) <= 1.01 * quiet
    path = table("wcet", "k.trace", "f", "--show", "observed-path")
    assert max(int(row["count"]) for row in path) == 2000


def test_a_trace_and_its_samples_give_one_limit():
    trace = observe("""
    #include <stdlib.h>
    APART void f(unsigned bits) { for (; bits & 3; bits >>= 2) sink = bits; }
    int main(void) { for (int i = 0; i < 1500; i++) f(rand()); }""")
    times = [row["value"] for row in table("events", trace) if row["kind"] == "exit"]
    Path("times").write_text("\n".join(times))
    row = figures(trace, "f")["probabilistic"]
    assert row["cycles"] == figures("--samples", "times")["probabilistic"]["cycles"]
    assert int(row["cycles"]) > max(map(int, times)) and "covered" in row["note"]
    # The same run again, whole or in part, is no more evidence.
    bystander("observe", "fw/fw.elf", "-w", "f", "--flow", "--for", "1ms", "-o", "part.trace")
    assert figures("part.trace", trace, f"./{trace}", "f")["probabilistic"] == row
