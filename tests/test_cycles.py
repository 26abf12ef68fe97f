# SPDX-License-Identifier: Apache-2.0
"""Times that can be checked with no oracle, time past 32 bits, and what a lost record does."""

from collections import Counter

import pytest

from support import firmware, programs, shapes
from support.tool import by_name, bystander, parse_csv
from support.trial import TAPS, Trial

# The bodies differ, but each starts and ends alike, so that the pipeline does too.
BODIES = (
    "",
    ".rept 9; addi a0, a0, 1; .endr",
    "li a0, 77; mul a0, a0, a0; div a0, a0, a0",
    "li a0, 40; 1: addi a0, a0, -1; bnez a0, 1b",
    "sw a0, -4(sp); lw a0, -4(sp); sb a0, -8(sp)",
    "push; call body1; call body3; pop",
)
TIMED = "".join(
    f".balign 4; function body{index}; {body}; j 2f; .balign 4; 2: ret; end body{index}\n"
    for index, body in enumerate(BODIES)
) + (
    """function stopwatch; push; csrr a1, mcycle; sw a1, 0(sp); jalr a0; csrr a0, mcycle
       lw a1, 0(sp); sub a0, a0, a1; pop; ret; end stopwatch\n"""
)
PRINT_TIMES = f"""
#include <stdio.h>
void {", ".join(f"body{index}(void)" for index in range(len(BODIES)))};
unsigned stopwatch(void (*body)(void));
int main(void) {{
    {"".join(f'printf("%u ", stopwatch(body{index}));' for index in range(len(BODIES)))}
    return 0;
}}
"""


@pytest.fixture(name="timed_elf", scope="module")
def build_timed_program(tmp_path_factory):
    files = {"timed.s": shapes.MACROS + TIMED, "main.c": PRINT_TIMES}
    return firmware.build(tmp_path_factory.mktemp("timed"), files, "-O2")


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize(("pipeline", "wait_states"), [("on", 0), ("on", 2), ("off", 1)])
def test_differences_equal_those_of_mcycle(timed_elf, tmp_path, tap, pipeline, wait_states):
    trial = Trial(timed_elf, pipeline=pipeline, wait_states=wait_states, cache="off")
    rows = by_name(trial.check(["body*"], tap, ["--console", tmp_path / "console"]))
    by_mcycle = [int(word) for word in (tmp_path / "console").read_text().split()]
    assert len(set(by_mcycle)) == len(BODIES)
    for index, cycles in enumerate(by_mcycle):
        row = rows[f"body{index}"]
        assert row["min"] == row["max"]
        assert int(row["min"]) - int(rows["body0"]["min"]) == cycles - by_mcycle[0]


STEADY = """
__attribute__((noinline)) void steady(void) { for (volatile int i = 0; i < 200; i++) {} }
int main(void) { for (int i = 0; i < 20; i++) steady(); return 0; }
"""


@pytest.mark.parametrize("tap", TAPS)
def test_exec_leaves_out_interrupts(tmp_path, tap):
    """All that an interrupt leaves in exec is the cost of emptying and refilling the pipeline."""
    elf = firmware.build(tmp_path, {"main.c": STEADY}, "-O2")
    (quiet,) = Trial(elf, cache="off").check(["steady"], tap)
    assert quiet["min"] == quiet["max"] == quiet["exec_min"] == quiet["exec_max"]
    (loaded,) = Trial(elf, cache="off", interrupts=100_000).check(["steady"], tap)
    most_interrupts = int(loaded["max"]) // 500 + 1
    assert int(loaded["exec_max"]) < int(loaded["min"])
    for column in ("exec_min", "exec_max"):
        assert abs(int(loaded[column]) - int(quiet["min"])) <= 6 * most_interrupts


@pytest.fixture(name="busy", scope="module")
def run_busy_program(tmp_path_factory):
    recipe = programs.Recipe(2000, traps="vectored", interrupts=True)
    return Trial(recipe.build(tmp_path_factory.mktemp("busy")))


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("boundary", [2**31, 2**32])
def test_time_crosses_a_boundary(busy, tap, boundary):
    busy.check(["*"], tap, first_cycle=boundary - len(busy.log) // 2)
    cycles = [event[0] for event in busy.events()]
    assert cycles[0] < boundary < cycles[-1]


def test_stats_repeats_what_observe_printed(busy):
    printed = busy.observe(["*"]).stdout
    assert bystander("stats", busy.trace, "--format", "csv").stdout == printed


def test_calls_of_very_different_lengths(tmp_path):
    """The gaps between records run from a few cycles to a few hundred thousand."""
    source = """
    __attribute__((noinline)) void pause(unsigned n) { while (n--) __asm__ volatile(""); }
    int main(void) { for (unsigned n = 1; n < 60000; n += n / 2 + 1) pause(n); return 0; }"""
    trial = Trial(firmware.build(tmp_path, {"main.c": source}, "-O2"))
    for tap in TAPS:
        (row,) = trial.check(["pause"], tap)
        assert int(row["min"]) < 2**5 and int(row["max"]) > 2**16


BURSTS = """
#define APART __attribute__((noinline))
volatile unsigned sink;
APART void tiny(void) { sink++; }
APART void pause(unsigned n) { while (n--) __asm__ volatile("div t1, t1, t1" ::: "t1"); }
APART unsigned deep(unsigned n) {
    if (n) sink = deep(n - 1);
    else while (n++ < 900) tiny();
    return n;
}
APART void round_of(unsigned n) { tiny(); sink = deep(n); pause(2000); tiny(); sink++; }
int main(void) { for (unsigned n = 0; n < 4; n++) { round_of(n); pause(n); } return 0; }
"""


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("program", ["bursts", "random"])
def test_no_statistic_holds_a_call_that_spans_lost_events(tmp_path, busy, program, tap):
    trial = busy if program == "random" else Trial(firmware.build(tmp_path, {"m.c": BURSTS}, "-O2"))
    done = trial.observe(["*"], tap, ["--set", "slow_link=64"], status=1)
    assert "lost" in done.stderr
    bystander("stats", trial.trace, status=1)
    events = trial.events(status=1)
    gaps = [cycle for cycle, kind, _, _ in events if kind == "lost"]
    assert gaps and all(value > 0 for _, kind, _, value in events if kind == "lost")

    true_events = Counter(trial.timeline(tap).event_rows(trial.listing.ends))
    invented = Counter(event for event in events if event[1] != "lost") - true_events
    assert not invented, "events that never happened"
    exits, last_gap = [], -1
    for cycle, kind, address, elapsed in events:
        if kind == "lost":
            last_gap = cycle
        elif kind == "exit":
            assert cycle - elapsed >= last_gap, "a call spans a gap"
            exits.append((cycle - elapsed, address, elapsed))
    assert exits and exits[-1][0] >= gaps[0], "timing does not resume after a gap"

    true_exec = {(c.entered, c.function, c.elapsed): c.exec for c in trial.timeline(tap).calls}
    for row in parse_csv(done.stdout):
        own = [key for key in exits if key[1] == trial.address(row)]
        entries = sum(event[1:3] == ("enter", trial.address(row)) for event in events)
        assert (int(row["calls"]), int(row["unfinished"])) == (entries, entries - len(own))
        if own:
            elapsed, execs = [key[2] for key in own], [true_exec[key] for key in own]
            printed = [int(row[column]) for column in ("min", "max", "exec_min", "exec_max")]
            assert printed == [min(elapsed), max(elapsed), min(execs), max(execs)], row
