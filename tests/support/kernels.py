# SPDX-License-Identifier: Apache-2.0
"""Firmware with tasks, and who had the CPU in each cycle by the core's retirement log."""

from collections import Counter
from pathlib import Path

import numpy as np

from . import firmware
from .tool import execute

KERNEL = firmware.TARGET / "kernel"
STACK_BYTES = 2048
MRET = b"\x73\x00\x20\x30"

PRELUDE = f"""
#include <soc.h>
#include <stdlib.h>
char stacks[4][{STACK_BYTES}] __attribute__((aligned(16)));
__attribute__((noipa)) void work(int rounds) {{ while (rounds--) __asm__ volatile(""); }}
"""

# Three periodic tasks that share `work`. The outer two share a mutex; the middle is on the heap.
PERIODIC = """
#include "kernel.h"
static kernel_mutex mutex;
static void run(void *argument) {
    int n = (int)argument;
    for (uint64_t due = 20000;; due += 20000 << n) {
        kernel_sleep_until(due);
        if (n != 1 && LOCK) kernel_lock(&mutex);
        work(n == 0 ? 1000 : n == 1 ? 2200 : 3700);
        if (n != 1 && LOCK) kernel_unlock(&mutex);
    }
}
int main(void) {
    static kernel_task self, tasks[2];
    kernel_start(&self, "main", 9);
    kernel_create(&tasks[0], "fast", 3, run, (void *)0, stacks[0], sizeof *stacks);
    kernel_create(malloc(sizeof self), "middle", 2, run, (void *)1, stacks[1], sizeof *stacks);
    kernel_create(&tasks[1], "slow", 1, run, (void *)2, stacks[2], sizeof *stacks);
    kernel_sleep_until(CYCLES);
}
"""


def build(folder, source, *flags):
    """Builds a program on the example kernel."""
    files = {"main.c": PRELUDE + source}
    sources = (KERNEL / "kernel.c", KERNEL / "switch.S")
    return firmware.build(folder, files, "-O2", "-g3", f"-I{KERNEL}", *sources, *flags)


def periodic(folder, *flags, lock=0, cycles=335_000):
    return build(folder, PERIODIC, f"-DLOCK={lock}", f"-DCYCLES={cycles}", *flags)


def witness(elf, log, names):
    """Cycles by owner, and the exec time of each call of `work` in order of return.

    It knows nothing of the kernel: after a return from a trap, or from `swap`, the owner is
    whoever's stack is in use. `names` are the owners of `stacks`; any other stack is None's.
    """
    listing = execute(f"{firmware.PREFIX}nm", "-S", elf).stdout.splitlines()
    symbols = {w[3]: (int(w[0], 16), int(w[1], 16)) for w in map(str.split, listing) if len(w) == 4}
    execute(f"{firmware.PREFIX}objcopy", "-O", "binary", elf, "fw.bin")
    code = Path("fw.bin").read_bytes()
    inside = {name: range(at, at + size) for name, (at, size) in symbols.items()}
    cycles, execs, entered, traps = Counter(), [], {}, {None: []}
    task, stack, last, previous, trapped = None, 0, 0, 0, False
    retired = np.flatnonzero(log["valid"])
    fields = ["pc_rdata", "pc_wdata", "rd_addr", "rd_wdata", "intr", "trap"]
    for cycle, row in zip(retired.tolist(), log[retired][fields].tolist(), strict=True):
        pc, after, register, value, first_of_handler, trap = row
        if first_of_handler:
            traps[task].append(not trapped)
        if pc == symbols["work"][0] and previous not in inside["work"] and task not in entered:
            entered[task] = cycles[task]
        cycles["interrupts" if any(traps[task]) else task] += cycle - last
        last, previous, trapped = cycle, pc, trap
        stack = value if register == 2 else stack
        if pc in inside["work"] and after not in inside["work"] and not trap:
            execs.append(cycles[task] - entered.pop(task))
        returns = code.startswith(MRET, pc - 0x80000000)
        if returns:
            traps[task].pop()
        if returns or (pc in inside.get("swap", ()) and after not in inside["swap"]):
            index = (stack - 1 - symbols.get("stacks", [0])[0]) // STACK_BYTES
            task = names[index] if 0 <= index < len(names) else None
            traps.setdefault(task, [])
    cycles["interrupts" if any(traps[task]) else task] += len(log) - last
    return cycles, execs
