# SPDX-License-Identifier: Apache-2.0
"""Cortex-M's exceptions, on a retire port with no flags. QEMU's log says where each one was."""

import dataclasses
import re

import pytest

from support import programs, seeds
from support.listing import Flow
from support.steps import Step
from support.tool import by_name, parse_csv, table
from test_other_isas import ISAS, THUMB_START, LogTrial, TableTimeline

START = THUMB_START.replace(
    ".word 0x20010000, _start",
    ".word 0x20010000, _start; .fill 9, 4, 0; .word on_call, 0, 0, on_pend, on_tick, on_device",
).replace("finale: ", "finale: cpsid i; ")
# The tick outranks the device, and both outrank the other two, so traps nest and chain.
HANDLERS = """
#define REG(address) (*(volatile u32 *)(address))
#define PEND() (REG(0xe000ed04) = 1 << 28)
static u32 noise = 1, aside;
static inline u32 roll(void) { return (noise = noise * 1664525 + 1013904223) >> 12; }
APART void shared(u32 n) { for (; n & 3; n++) aside += n; }
APART void relay(u32 n) { aside++; shared(n); }
void (*volatile hook)(u32) = relay;
void on_tick(void) {
    u32 dice = roll();
    REG(0xe000e014) = 2 + (dice & 7);
    if (dice & 0x10) return;
    if (dice & 0x20) PEND();
    if (dice & 0x40) REG(0xe000e200) = 1;
    if (dice & 0x80) shared(dice >> 8);
}
void on_device(void) { relay(roll()); aside++; shared(roll()); }
void on_pend(void) { hook(roll()); shared(roll()); HOOKED; }
void on_call(void) { if (roll() & 1) PEND(); relay(roll()); }
APART u32 system_call(void) { __asm__ volatile("svc 0"); return aside & 0; }
APART u32 begin(void) {
    REG(0xe000ed1c) = 0xc0 << 24;
    REG(0xe000ed20) = 0xc0 << 16;
    REG(0xe000e400) = 0x80;
    REG(0xe000e100) = 1;
    REG(0xe000e014) = 3;
    REG(0xe000e010) = 7;
    for (u32 n = 0; n < 40; n++) { sink += system_call(); relay(n); }
    return deep(20);
}
"""
LINE = re.compile(
    r"^Trace \d+: \S+ \[\w+/(?P<pc>\w+)/|^(?P<undone>Stopped execution|cpu_io_recompile)"
    r"|^(?P<ended>Exception return)|taking pending \w+ exception (?P<number>\d+)",
    re.MULTILINE,
)
SLOTS = {11: "on_call", 14: "on_pend", 15: "on_tick", 16: "on_device"}


class TrapTimeline(TableTimeline):
    def _step(self, step):
        if step.trap == "end":
            self._leave(step.cycle, finished=True)
        else:
            super()._step(step)


class TrapTrial(LogTrial):
    first_call, timeline_type, logged = "begin()", TrapTimeline, "exec,int"

    def __init__(self, folder, seed):
        self.more_source = HANDLERS.replace("HOOKED", "hook(1)" * (seed // 2 % 2))
        isa = ISAS["thumb"]
        isa = isa | {
            "flags": isa["flags"].replace("m3", ("m3", "m0")[seed % 3 == 2]),
            "files": isa["files"] | {"start.s": START},
            "qemu": isa["qemu"] + " -icount shift=1,sleep=off",
        }
        recipe = programs.recipe(seed)
        if seed % 2 == 0:
            recipe = dataclasses.replace(recipe, optimization="-O2")
        super().__init__(folder, "thumb", recipe, isa)

    def _read(self, log):
        """Keeps, by the instruction before them, the traps that ended (0) and began."""
        pcs, self.turns = [], {}
        for line in LINE.finditer(log):
            if line["pc"]:
                pcs.append(int(line["pc"], 16))
            elif line["undone"]:
                pcs.pop()
            else:
                self.turns.setdefault(len(pcs) - 1, []).append(int(line["number"] or 0))
        # Of two that begin together, the first is overtaken, and follows the second's return.
        for index, turns in self.turns.items():
            while sum(map(bool, turns)) > 1:
                number = turns.pop(-2)
                self.turns[pcs.index(self.listing.symbols[SLOTS[number]], index) - 1].append(number)
        return pcs

    def _steps(self):
        """Going backwards, each return shows where the instruction before its trap led."""
        steps, resumptions = [], []
        self.nested = self.chained = 0
        for index in reversed(range(len(self.pcs) - 1)):
            pc, target = self.pcs[index : index + 2]
            turns = self.turns.get(index, [])
            if turns and turns[-1]:
                kind = "exception" if SLOTS[turns[-1]] == "on_call" else "interrupt"
                steps.append(Step(pc, target, index, kind))
                target = resumptions.pop()
                self.nested += bool(resumptions)
                self.chained += 0 in turns
            size_bytes, flow, _ = self.listing.code[pc]
            if 0 in turns:
                resumptions.append(target)
                steps.append(Step(pc, target, index, "end"))
            elif flow is Flow.PLAIN or target != pc + size_bytes or target in self.listing.ends:
                steps.append(Step(pc, target, index))
        return steps[::-1]


@pytest.mark.parametrize("seed", seeds(3, 60))
def test_calls_and_handlers_equal_qemus(tmp_path, seed):
    trial = TrapTrial(tmp_path, seed)
    assert trial.nested > 3 and trial.chained > 3
    trial.check(["*"], "retire", ["--flow"])
    for selectors in (["*"], ["work0"], ["shared"], ["on_tick", "system_call"], ["relay", "deep"]):
        trial.check(selectors, "retire")


def test_a_trap_counts_no_instruction_twice_and_costs_no_edge(tmp_path):
    trial = TrapTrial(tmp_path, 0)
    entry = trial.listing.symbols["shared"]
    addresses = [at for at in trial.listing.code if entry < at < trial.listing.ends[entry]][:4]
    trial.observe([f"{at:#x}" for at in addresses], "retire")
    counts = [int(row["calls"]) for row in table("stats", trial.trace)]
    assert counts == [trial.pcs.count(at) for at in addresses]
    trial.observe(["shared"], "retire", ["--flow"])
    rows = {row["method"]: row["cycles"] for row in table("wcet", trial.trace, "shared")}
    assert rows["observed"] == str(trial.whole.stats({entry})[entry]["exec_max"]) and rows["hybrid"]


FAULTS = r"""
/* Each skips the instruction that faulted. */
#define SKIPS(name) __attribute__((naked)) void name(void) { \
    __asm__("ldr r0, [sp, #24]; adds r0, #2; str r0, [sp, #24]; bx lr"); }
SKIPS(on_hard)
SKIPS(on_bus)
APART void wild(void) { __asm__ volatile("movs r0, #0xf0000000; ldr.n r0, [r0]; nop" : : : "r0"); }
APART void call(void) { __asm__ volatile("svc 0; nop"); }
void on_call(void) { sink++; }
APART u32 begin(void) {
    wild();
    *(volatile u32 *)0xe000ed24 = 1 << 17;
    wild();
    call();
    return 0;
}
"""


def test_a_fault_and_a_system_call_stay_in_exec(tmp_path):
    class Faults(LogTrial):
        first_call, more_source = "begin()", FAULTS

        def _steps(self):
            return []

    slots = "_start, 0, on_hard, 0, on_bus, 0, 0, 0, 0, 0, on_call"
    start = THUMB_START.replace("0x20010000, _start", f"0x20010000, {slots}")
    isa = ISAS["thumb"] | {"files": ISAS["thumb"]["files"] | {"start.s": start}}
    trial = Faults(
        tmp_path, "thumb", dataclasses.replace(programs.recipe(0), optimization="-O2"), isa
    )
    symbols = trial.listing.symbols
    assert all(trial.pcs.count(symbols[name]) == 1 for name in ("on_hard", "on_bus", "on_call"))
    rows = by_name(parse_csv(trial.observe(["wild", "call"], "retire").stdout))
    for name, calls in (("wild", "2"), ("call", "1")):
        first = trial.pcs.index(symbols[name])
        back = trial.pcs.index(trial.pcs[first - 1] + 4, first)
        assert rows[name]["calls"] == calls
        assert rows[name]["exec_min"] == rows[name]["exec_max"] == str(back - first)


def test_a_handler_in_slots_of_both_kinds_leaves_exec_open(tmp_path, monkeypatch):
    monkeypatch.setitem(
        globals(), "START", START.replace(".fill 9, 4, 0", ".word 0, on_tick; .fill 7, 4, 0")
    )
    trial = TrapTrial(tmp_path, 0)
    done = trial.observe(["deep"], "retire", status=1)
    assert "an interrupt or an exception" in done.stderr
    assert by_name(parse_csv(done.stdout))["deep"]["exec_max"] == ""
    assert trial.events(status=1) == trial.whole.event_rows(trial.selected(["deep"]))
