# SPDX-License-Identifier: Apache-2.0
"""A glob treats inlined copies as a plain name does, and nothing passes for lack of them."""

from pathlib import Path

import pytest

from support import firmware, suites
from support.tool import by_name, bystander, table

FUNCTIONS = """#define INLINE inline __attribute__((always_inline))
volatile int sink, left;
extern INLINE void dsp_only(void) { sink = 1; }
extern INLINE void dsp_both(void) { sink = 2; }
static INLINE void aux_gone(void) { sink = 3; }
__attribute__((noipa)) void aux_called(void) { sink = 4; }
extern INLINE void odd_drain(void) { while (--left > 0) continue; }
void (*volatile kept[])(void) = {dsp_both, dsp_only, odd_drain};
__attribute__((noipa)) void work(void) {
    dsp_only();
    dsp_both();
    kept[0]();
    dsp_both();
    aux_gone();
    aux_called();
}
__attribute__((noipa)) void drain(int n) {
    if (n & 1 && (odd_drain(), sink))
        sink = 5;
}
"""
MAIN = "int main(void) { for (int i = 0; i < 3; i++) work(), drain(i); }\n"


@pytest.fixture(name="elf", scope="module")
def build(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("globs"), {"main.c": FUNCTIONS + MAIN}, "-O2")


def calls(*arguments, **options):
    return {name: row["calls"] for name, row in by_name(table(*arguments, **options)).items()}


def test_a_glob_counts_the_copies(elf):
    expected = {"dsp_both": "3", "dsp_both.inlined": "6", "dsp_only": "0", "dsp_only.inlined": "3"}
    assert calls("observe", elf, "-w", "dsp_*", "-o", "t.trace") == expected
    assert calls("stats", "t.trace") == expected
    assert calls("observe", elf, "-w", "dsp_both", "dsp_only") == expected
    assert calls("observe", elf, "-w", "aux_*.inlined") == {"aux_gone": "3"}


def test_calls_alone_can_be_asked_for(elf):
    assert calls("observe", elf, "-w", "dsp_*@calls") == {"dsp_both": "3", "dsp_only": "0"}
    assert list(calls("observe", elf, "-w", "odd_drain@CALLS")) == ["odd_drain"]
    assert calls("observe", elf, "--flow") == calls("observe", elf, "-w", "*@calls")
    assert "has no calls" in bystander("points", elf, "aux_gone@calls", status=2).stderr
    Path("r.rules").write_text('r: exec("dsp_both@calls") < 1000\n')
    bystander("observe", elf, "--rules", "r.rules", "-o", "t.trace")
    assert table("check", "r.rules", "t.trace")[0]["triggers"] == "3"


def test_copies_that_do_not_fit_name_the_remedy():
    source = "volatile int s;\nvoid put(int x) { s = x; }\n"
    for n in range(110):
        source += f"void f{n}(void) {{\n" + "".join(f"put({n}{k} + 1);\n" for k in range(8)) * 2
        source += "}\n"
    source = source.replace("put(0", "put(") + "int main(void) { f1(); }"
    elf = firmware.build("many", {"main.c": source}, "-O2", "-Wl,--no-gc-sections")
    assert "@calls" in bystander("observe", elf, "-w", "put", status=2).stderr
    assert calls("observe", elf, "-w", "put@calls") == {"put": "0"}


@pytest.mark.parametrize("options", [(), ("--rules", "r.rules")])
def test_a_glob_refuses_copies_that_cannot_be_counted(elf, options):
    Path("r.rules").write_text("r: exec(aux_called) < 1000\n")
    done = bystander("observe", elf, "-w", "odd_*", *options, "-o", "t.trace", status=1)
    assert "odd_drain.inlined is refused" in done.stderr
    rows = by_name(table("stats", "t.trace", status=1))
    assert (rows["odd_drain.inlined"]["kind"], rows["odd_drain.inlined"]["calls"]) == (
        "refused",
        "",
    )


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ('never enter "dsp_o*"', "has inlined copies"),
        ('exec("dsp_b*") < 1000', "has inlined copies"),
        ('exec("aux_*") < 1000', "would miss aux_gone"),
        ("never hit odd_drain.inlined", "is refused, because"),
    ],
)
def test_no_rule_passes_over_copies(elf, rule, reason):
    Path("r.rules").write_text(f"r: {rule}\n")
    assert reason in bystander("observe", elf, "--rules", "r.rules", status=2).stderr


def test_a_suite_counts_copies_and_no_limit_passes_over_them():
    source = FUNCTIONS + "void benchmarked_code(void) { work(); }\n"
    suites.write(source, "watch=dsp_*")
    rows = by_name(suites.run())
    assert [rows[f"dsp_{name}"]["samples"] for name in ("both", "both.inlined")] == ["3", "6"]
    assert rows["dsp_only.inlined"]["samples"] == "3"
    for glob, reason in (("dsp_b*", "have no times"), ("aux_*", "would miss aux_gone")):
        suites.write(source, f"max({glob}) < 1000")
        assert reason in bystander("run", "s.suite", "-o", "other", status=2).stderr
