# SPDX-License-Identifier: Apache-2.0
"""The random programs and their trial, for other people's cores, which do not mark their jumps."""

import re

import numpy as np

from . import firmware, programs, simulator, steps
from .listing import Flow, Listing
from .oracle import Timeline
from .tool import parse_csv
from .trial import Trial

LONGEST_PREFETCH = 8

# Most timer interrupts only set the timer again, and some of those are due at once.
HANDLERS = """
static u32 noise = 1;
static inline u32 roll(void) {
    noise ^= noise << 13;
    noise ^= noise >> 17;
    return noise ^= noise << 5;
}
APART void on_trap(u32 dice) {
    void *outer = catcher;
    catcher = 0;
    sink = dice & 0x3000 ? @(dice, 0) : table[dice >> 16 & 15](dice, 0);
    catcher = outer;
}
SOC_HANDLER void soc_timer_handler(void) {
    u32 dice = roll();
    if (!(dice & 0x700)) on_trap(dice);
    soc_set_timer(soc_time() + (dice & 0x800 && dice & 0x4000 ? 0 : dice & 255) * PACE);
}
"""
EXCEPTIONS = """
SOC_HANDLER void soc_exception_handler(void) {
    u32 pc;
    __asm__ volatile("csrr %0, mepc; addi %0, %0, 4; csrw mepc, %0" : "=&r"(pc));
    on_trap(roll());
}
"""
SYSTEM_CALLS = """
function system_call; ecall; ret; end system_call
function system_call_late; addi a0, a0, 1; ecall; j system_call; end system_call_late
"""


class Writer(programs.Writer):
    """With `shapes` off, the program is all the compiler's."""

    def __init__(self, recipe, shapes, system_calls):
        self.shapes = shapes
        super().__init__(recipe)
        self.callable += ["system_call", "system_call_late"] * system_calls
        self.system_calls = system_calls

    def _assembly(self):
        text = super()._assembly() if self.shapes else ""
        return text.replace("mul ", "add ") if "m" not in self.recipe.arch else text

    def files(self, pace=0):
        files = super().files()
        files["shapes.s"] += SYSTEM_CALLS * self.system_calls
        start = "soc_set_timer(0); soc_select_interrupts(SOC_MIE_TIMER | SOC_MIE_EXTERNAL);"
        handlers = f'#include "soc.h"\n#define PACE {pace}\n'
        handlers += self._fill(HANDLERS, self.in_handlers) + EXCEPTIONS * self.system_calls
        main = "int main(void) {"
        text = files["main.c"].replace(main, handlers + main + start * bool(pace))
        stop = r"soc_select_interrupts(0); \g<0>"
        files["main.c"] = re.sub(r"(return 0|finale\(\));\n}\n$", stop, text)
        return files


def build(folder, platform, recipe, *, shapes=True, pace=0):
    """`pace` spaces the timer's interrupts, and 0 leaves them off."""
    writer = Writer(recipe, shapes, system_calls=platform != "picorv32")
    compiler = {"gcc": firmware.gcc, "clang": firmware.clang}[recipe.compiler]
    flags = (recipe.optimization, *recipe.flags)
    files = writer.files(pace)
    return firmware.build(
        folder, files, *flags, arch=recipe.arch, compiler=compiler, platform=platform
    )


def unmarked_steps(log, listing):
    """The steps in a witness log, timed by the bus. The core's own state says what ran. Going
    backwards, each instruction takes the latest fetch of its word before its successor's."""
    cycles = np.flatnonzero((log["htrans"] == steps.NONSEQ) & (log["hprot"] & 1 == 0))
    words, cycles = (log["haddr"][cycles] >> 2).tolist(), cycles.tolist()
    *run, last = steps.from_retire_port(log)
    index = np.searchsorted(cycles, last.cycle) - 1
    while words[index] != last.pc >> 2:
        index -= 1
    timed = []
    for pc, target, retired, trap, _ in reversed(run):
        size_bytes, flow, _ = listing.code[pc]
        jumps = trap or flow not in (Flow.PLAIN, Flow.BRANCH) or target != pc + size_bytes
        arrival = index
        if flow is Flow.BRANCH and words[index] != pc >> 2:  # One to the next may have been taken.
            jumps = jumps or words[index] != words[index - 1] + 1
        index -= bool(jumps)
        while words[index] != pc >> 2:
            index -= 1
            assert arrival - index <= LONGEST_PREFETCH, f"cycle {retired}: {pc:#x} has no fetch"
        cycle = cycles[arrival] if jumps else None
        fetched = cycles[index] if trap != "interrupt" else None
        timed.append(steps.Step(pc, target, cycle, trap, fetched))
    return timed[::-1]


def pc_only_steps(log):
    """A port with no trap flag does not see the instruction that traps."""
    run = steps.from_retire_port(log)
    for index, step in enumerate(run):
        if step.trap:
            run[index] = step._replace(cycle=run[index - 1].cycle)
    return run


class GuestTrial(Trial):
    """The witness log comes from the core's own state, and does not pass through the observer."""

    def __init__(self, elf, platform, **settings):
        self.elf, self.platform, self.settings = elf, platform, settings
        self.listing = Listing(elf)
        self.trace, self.refused, self.timelines = elf.with_suffix(".trace"), set(), {}
        log = elf.with_suffix(".log")
        simulator.run(elf, "verilator", platform=platform, log=log, limit=5_000_000, **settings)
        self.log = simulator.read_log(log)

    def steps(self, tap):
        if tap == "bus":
            return unmarked_steps(self.log, self.listing)
        return (steps.from_retire_port if self.platform == "picorv32" else pc_only_steps)(self.log)

    def timeline(self, tap):
        if tap not in self.timelines:
            self.timelines[tap] = Timeline(self.listing, self.steps(tap))
        return self.timelines[tap]

    def observe(self, selectors, tap="bus", options=(), **run_options):
        """Keeps, in `refused`, the names that a glob was refused."""
        options = ("--platform", self.platform, *options)
        status = run_options.pop("status", 0)
        done = super().observe(selectors, tap, options, status=None, **run_options)
        rows = parse_csv(done.stdout)
        self.refused = {row["name"] for row in rows if row["kind"] == "refused"}
        assert status is None or done.returncode == (status or bool(self.refused)), done.stderr
        assert status != 0 or "could not be followed" not in done.stderr, done.stderr
        return done

    def events(self, status=0):
        return super().events(1 if status == 0 and self.refused else status)

    def compare_stats(self, rows, expected, label):
        super().compare_stats([row for row in rows if row["kind"] != "refused"], expected, label)

    def selected(self, selectors):
        return super().selected(selectors) - {self.address({"name": name}) for name in self.refused}
