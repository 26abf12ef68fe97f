# SPDX-License-Identifier: Apache-2.0
"""Replays a dump of 1 GB, and one a sixteenth as long: the speed, and the peak of memory.

The peer only reads the same file: GTKWave's vcd2fst, if it is installed.
"""

import re
import shutil

from support import firmware, simulator, waves
from support.measure import Figure, cpu_seconds
from support.tool import BYSTANDER, execute

PROGRAM = """
volatile unsigned sink;
__attribute__((noipa)) unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) { for (;;) sink = fib(10); }
"""


def write_long(path, text, period_cycles, size_bytes):
    """Repeats the dump's last period, in which the program is in the same state as before it."""
    head, *cycles = re.split(r"(?m)^#\d*0\n", text)
    cycles = [cycle.partition("\n#")[0] + "\n" for cycle in cycles]
    with path.open("w") as file:
        file.write(head)
        time, lap = 0, cycles[:-1]
        while file.tell() < size_bytes:
            file.write("".join(f"#{time + n}0\n{c}#{time + n}5\n0!\n" for n, c in enumerate(lap)))
            time, lap = time + len(lap), lap[-period_cycles:]
    return time


def short_dump(folder):
    """The image, a dump of it, and the cycles after which its state repeats."""
    elf = firmware.build(folder, {"main.c": PROGRAM}, "-O1", arch="rv32im", platform="picorv32")
    simulator.run(elf, "verilator", platform="picorv32", log=folder / "log", limit=99_000, status=3)
    log = simulator.read_log(folder / "log")
    writes = (log["htrans"] == 2) & (log["hwrite"] == 1) & (log["haddr"] < 0x80010000)
    stores = writes.nonzero()[0]
    return elf, waves.dump(waves.ahb(log) | waves.retire(log)), int(stores[-1] - stores[-2])


def measure(folder):
    elf, text, period_cycles = short_dump(folder)
    wave, peaks = folder / "long.vcd", []
    command = ("replay", wave, elf, "-w", "fib", "--platform", "picorv32")
    for size_bytes in (10**9 // 16, 10**9):
        cycles = write_long(wave, text, period_cycles, size_bytes)
        execute("time", "-f", "%M", "-o", folder / "peak", BYSTANDER, *command)
        peaks.append(int((folder / "peak").read_text()) / 1024)
    seconds = cpu_seconds(BYSTANDER, *command)
    yield Figure("replay", size_bytes / 1e6 / seconds, "MB/CPU s")
    yield Figure("replay", cycles / 1e6 / seconds, "M cycles/CPU s")
    yield Figure("memory, short dump", peaks[0], "MiB")
    yield Figure("memory, growth on 1 GB", peaks[1] - peaks[0], "MiB", at_most=1)
    if shutil.which("vcd2fst"):
        theirs = cpu_seconds("vcd2fst", wave, folder / "long.fst")
        yield Figure("speed over vcd2fst's", theirs / seconds, "x", at_least=2)
