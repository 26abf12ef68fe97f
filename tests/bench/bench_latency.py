# SPDX-License-Identifier: Apache-2.0
"""How long `observe` takes on a small program, from start to exit: the median of 11 runs."""

from statistics import median

from support import firmware
from support.measure import Figure, cost

SOURCE = """
#include <stdio.h>
__attribute__((noinline)) int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) { printf("%d\\n", fib(12)); }
"""


def measure(folder):
    elf = firmware.build(folder, {"main.c": SOURCE}, "-O1")
    for selector in ("fib", "*@calls"):
        wall, cpu = zip(*(cost("observe", elf, "-w", selector) for _ in range(11)), strict=True)
        yield Figure(f"observe -w '{selector}', by the clock", median(wall), "s", at_most=0.2)
        yield Figure(f"observe -w '{selector}', CPU time", median(cpu), "s")
