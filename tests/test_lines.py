# SPDX-License-Identifier: Apache-2.0
"""Lines against QEMU's instruction log and the witness log; spans; the depth of the stack."""

import bisect

import numpy as np
import pytest

from support import firmware, qemu, steps, suites, twin
from support.tool import by_name, bystander, execute, table
from support.trial import TAPS, Trial

SOURCE = r"""#include "soc.h"
volatile int sink, pwm;
static inline __attribute__((always_inline)) void bump(int n) {
    sink += n;
}
SOC_HANDLER void soc_exception_handler(void) {
    if (++sink & 1)
        SOC_CSR_WRITE(mepc, SOC_CSR_READ(mepc) + 4);
}
__attribute__((noinline)) int sample(int n) {
    if (n % 3 == 0)
        return sink;
    while (n > 4)
        bump(n--);
    return 1;
}
int main(void) {
    for (int i = 0; i < 40; i++) {
        if (sample(i % 9))
            bump(2);
        if (i % 4 == 1)
            pwm = i;
        if (i % 8 == 0)
            __asm__ volatile("ecall");
        sink = i;
    }
    return 0;
}
"""
LINES = [f"main.c:{number}" for number in (4, 8, 11, 12, 19, 21, 22, 24, 25)]


@pytest.fixture(name="elf", scope="module", params=["-O0", "-O2"])
def build(tmp_path_factory, request):
    """Without the two passes that get most lines refused, so that there are arrivals to time."""
    flags = (request.param, "-fno-schedule-insns", "-fno-thread-jumps")
    return firmware.build(tmp_path_factory.mktemp("lines"), {"main.c": SOURCE}, *flags)


def places(elf, selectors):
    """The names at each watched address."""
    names = {}
    for row in table("points", elf, *selectors):
        names.setdefault(int(row["address"], 16), []).append(row["name"])
    return names


def is_refused(elf, selector):
    return "is refused" in bystander("observe", elf, "-w", selector, status=None).stderr


def hits(rows):
    return [(int(row["cycle"]), row["name"]) for row in rows if row["kind"] == "hit"]


def every_instruction(trial):
    """Raw addresses for all of the program's own code, so that no alignment is left out."""
    starts = sorted(trial.listing.symbols.values())
    own = [trial.listing.symbols[name] for name in ("main", "sample", "soc_exception_handler")]
    return [
        hex(address)
        for address in trial.listing.code
        if starts[bisect.bisect_right(starts, address) - 1] in own and address not in own
    ]


@pytest.mark.parametrize(("tap", "settings"), twin.TARGETS)
def test_arrivals_are_those_of_qemu(elf, tap, settings):
    selectors = [name for name in (*LINES, "bump") if not is_refused(elf, name)]
    assert len(selectors) >= 5
    names = places(elf, selectors)
    pcs, trapped = qemu.instructions(elf)
    raised, expected = None, []
    for index, pc in enumerate(pcs):
        if pc == raised:
            raised = None  # The handler has it tried again.
        else:
            expected += names.get(pc, [])
            raised = None if raised and pc == raised + 4 else raised
        raised = pc if index in trapped else raised
    assert set(expected) == {name for group in names.values() for name in group}
    assert [name for _, name in hits(twin.events(elf, selectors, tap, **settings))] == expected


@pytest.mark.parametrize(("tap", "settings"), twin.TARGETS)
def test_times_are_those_of_the_witness(elf, tap, settings):
    trial = Trial(elf, **settings)
    everywhere = every_instruction(trial)
    for selectors in (everywhere, everywhere[::3]):
        names = places(elf, selectors)
        if tap == "bus":
            trial.listing.ends = set(names)  # The addresses whose fetch `from_bus` times.
        expected, raised, previous, waiting = [], None, None, {}
        for step in steps.from_log(trial.log, trial.listing, tap):
            if step.trap == "interrupt":
                waiting.setdefault(step.pc, previous)
            else:
                arrival = waiting.pop(step.pc, previous)
                if step.pc in names and step.pc != raised:
                    expected.append((step.fetched if tap == "bus" else arrival, names[step.pc][0]))
                if step.trap or (raised and step.pc - raised in (0, 4)):
                    raised = step.pc if step.trap else None
            previous = step.cycle
        assert sorted(hits(twin.events(elf, selectors, tap, **settings))) == sorted(expected)


def pair(rows, starts, ends):
    """The manual's rule, applied to the events of the two ends. Returns lengths, and the rest."""
    lengths, opened = [], []
    for row in rows:
        if (row["kind"], row["name"]) == ends:
            lengths += [int(row["cycle"]) - start for start in opened]
            opened = []
        if (row["kind"], row["name"]) == starts:
            opened.append(int(row["cycle"]))
    return lengths, len(opened)


SPANS = {
    "sample..pwm@w": (("enter", "sample"), ("write", "pwm")),
    "pwm@w..sample@exit": (("write", "pwm"), ("exit", "sample")),
    "sample..sample": (("enter", "sample"), ("enter", "sample")),
    "main.c:22..main.c:25": (("hit", "main.c:22"), ("hit", "main.c:25")),
}


@pytest.mark.parametrize("tap", TAPS)
def test_spans_pair_each_start_with_the_next_end(elf, tap):
    ends = twin.events(elf, ["sample", "pwm", "main.c:22", "main.c:25"], tap, interrupts=100_000)
    listed = twin.events(elf, SPANS, tap, interrupts=100_000)
    assert {row["kind"] for row in listed} == {"span"}
    rows = table("stats", elf.with_suffix(".trace"))
    for row, (starts, finishes) in zip(rows, SPANS.values(), strict=True):
        lengths, unfinished = pair(ends, starts, finishes)
        assert [int(r["value"]) for r in listed if r["name"] == row["name"]] == lengths
        found = [int(row[key]) for key in ("calls", "unfinished", "min", "max")]
        assert found == [len(lengths) + unfinished, unfinished, min(lengths), max(lengths)]


def test_an_end_of_a_span_is_no_watched_callee(elf):
    alone = by_name(table("observe", elf, "-w", "main"))
    assert by_name(table("observe", elf, "-w", "main", "sample..pwm@w"))["main"] == alone["main"]


FLOOD = """
volatile int start = 1, noise = 1, end = 1;
int main(void) {
    start = 1; end = 1; start = 2;
    for (int i = 0; i < 3000; i++) noise = i;
    idle(50000);
    end = 2; start = 3; end = 3;
    return 0;
}
"""


def test_no_span_crosses_a_gap(tmp_path):
    elf = twin.build(tmp_path, FLOOD)
    twin.events(elf, ["start@w..end@w", "noise"], status=1, slow_link=20)
    row = table("stats", elf.with_suffix(".trace"), status=1)[0]
    assert (row["calls"], row["unfinished"]) == ("3", "1") and int(row["max"]) < 20


# The handler mends the load at `fault`. From then on, each jump lands on `spin`.
MENDED = r"""
SOC_HANDLER void soc_exception_handler(void) { __asm__ volatile("mv tp, sp"); }
int main(void) {
    __asm__ volatile(".balign 4; .globl fault, spin; li tp, 1; .balign 4; fault: lw zero, 0(tp);"
                     "j 1f; .fill 8, 4, 0; 1: nop; .balign 4; spin: nop; nop; j spin");
}
"""


def test_the_first_arrival_after_a_gap_is_no_resumption(tmp_path):
    elf, trace = twin.build(tmp_path, MENDED), tmp_path / "fw.trace"
    listing = execute(f"{firmware.PREFIX}nm", elf).stdout.splitlines()
    points = [f"0x{line[:8]}" for line in listing if line.endswith((" fault", " spin"))]
    whole = twin.events(elf, points, options=("--for", "1ms"))
    assert [row["name"] for row in whole].count(points[0]) == 1
    content = bytearray(trace.read_bytes())
    content[-5000] ^= 0xFF
    trace.write_bytes(content)
    rest = [row for row in table("events", trace, status=1) if row in whole]
    # A frame's arrivals are lost, and the one that its first jump would have confirmed.
    assert len(whole) - len(rest) == 512 + 1


DEEP = """
NOINLINE int dive(int n) {
    volatile char pad[100]; pad[n] = 1;
    return n ? dive(n - 1) + pad[n] : 0;
}
int main(void) { dive(3); dive(20); dive(7); return 0; }
"""


@pytest.mark.parametrize(("tap", "settings"), twin.TARGETS[:3])
def test_the_deepest_address_is_the_witnesss(tmp_path, tap, settings):
    elf = twin.build(tmp_path, DEEP)
    log = Trial(elf, **settings).log
    data = (log["htrans"] == steps.NONSEQ) & (log["hprot"] & 1 == 1)
    deepest = int(np.min(log["haddr"][data & (log["haddr"] > 0x82000000)]))
    assert int(twin.events(elf, ["@stack"], tap, **settings)[-1]["value"], 16) == deepest
    (row,) = table("stats", elf.with_suffix(".trace"))
    assert int(row["lowest"], 16) == deepest
    assert int(row["stack_bytes"]) == 0x84000000 - deepest > 2100


def test_a_suite_watches_each_kind():
    source = """volatile int level;
        __attribute__((noinline)) void set(int n) { volatile int mine = n;
            level = mine; }
        void benchmarked_code(void) { set(1); set(2); }"""
    suites.write(source, "watch=level, set::mine, b.c:7, set..level@w, @stack")
    rows = by_name(suites.run())
    span = next(row for name, row in rows.items() if ".." in name)
    assert [rows[name]["samples"] for name in ("level", "set::mine", "b.c:7")] == ["6"] * 3
    assert span["samples"] == "6" and 0 < int(span["max"]) < int(rows["benchmarked_code"]["min"])
