# SPDX-License-Identifier: Apache-2.0
"""Inputs of any size for bench_commands.py.

Each function fills a folder, and its docstring says what `n` counts.
"""

import random
import shutil

import bench_replay
import bench_suite
import bench_tasks
import bench_wcet

from support import firmware, kernels, tails
from support.measure import workload
from support.tool import bystander, table

FUNCTIONS_A_FILE = 50


def observe(folder, elf, *options):
    shutil.copy(elf, folder / "a.elf")
    return table("observe", elf, *options, "-o", folder / "a.trace", timeout=None)


def nothing(_folder, _n):
    """none"""


def calls(folder, n):
    """cycles of printf"""
    observe(folder, workload(folder, "printf"), "-w", "*@calls", "--for", n)
    (folder / "a.rules").write_text("a: elapsed(strtod) <= 1s\nb: period(enter snprintf) <= 1s\n")


def switches(folder, n):
    """cycles of a kernel"""
    observe(folder, kernels.build(folder, bench_tasks.RING), "-w", "work", "--for", n)
    (folder / "a.csv").write_text("task,wcet,period\nb,1000,100000\nc,1000,100000\n")


def jumps(folder, n):
    """cycles of a loop"""
    elf = firmware.build(folder, {"main.c": bench_wcet.LONG}, "-O2")
    observe(folder, elf, "-w", "f", "--flow", "--for", n)


def branches(folder, n):
    """branches"""
    arms = "\n".join(f"if (flags[{i}]) sink = {i};" for i in range(n))
    elf = firmware.build(folder, {"main.c": bench_wcet.LARGE % (n, arms)}, "-O0")
    observe(folder, elf, "-w", "f", "--flow")


def functions(folder, n):
    """functions"""
    draw = random.Random(n)
    files = {
        name: (firmware.TARGET / name).read_text() for name in ("on_chip.c", "on_chip_table.c")
    }
    declared = "".join(f"int f{i}(int);" for i in range(n))
    for first in range(0, n, FUNCTIONS_A_FILE):
        files[f"u{first}.c"] = "".join(
            f"int v{i};\n__attribute__((noipa)) int f{i}(int x) {{\n"
            f"  for (int k = x & 3; k > 0; k--) v{i} += {draw.randrange(999)} ^ k;\n"
            f"  return x * 5 + 1;\n}}\n"
            for i in range(first, first + FUNCTIONS_A_FILE)
        )
    body = "".join(f"x = f{i}(x) >> 1;" for i in range(n))
    files["main.c"] = (
        f"#include <on_chip.h>\n{declared} volatile int never;\n"
        "int main(void) { if (never) bystander_chip_start((void *)never);\n"
        f"for (int x = 1, i = 0; i < 20; i++) {{ {body} }} }}\n"
    )
    observe(folder, firmware.build(folder, files, "-O1"), "-w", "f[0-9]*")
    (folder / "a.rules").write_text("".join(f"r{i}: exec(f{i}) <= 1s\n" for i in range(n)))


def configurations(folder, n):
    """configurations"""
    (folder / "b.c").write_text(bench_suite.SOURCE)
    (folder / "a.suite").write_text(bench_suite.SUITE.format(f"WORK=0\nloops=2\nN=1..{n}:exe"))
    for shard in 1, 2:
        bystander("run", "a.suite", "--shard", f"{shard}/2", "-o", f"shard{shard}", cwd=folder)
    bystander("merge", "shard1", "shard2", "-o", "a", cwd=folder)


def tasks(folder, n):
    """tasks"""
    (folder / "a.csv").write_text(bench_tasks.task_table(0.8, 3, n))


def samples(folder, n):
    """samples"""
    tails.save(folder / "a.txt", tails.draw("Gumbel", 2, n))


def wave(folder, n):
    """bytes of VCD"""
    elf, text, period_cycles = bench_replay.short_dump(folder)
    shutil.copy(elf, folder / "a.elf")
    bench_replay.write_long(folder / "a.vcd", text, period_cycles, n)
