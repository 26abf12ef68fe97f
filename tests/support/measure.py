# SPDX-License-Identifier: Apache-2.0
"""What the benchmarks share: figures with targets, the cost of a command, and workloads."""

import resource
import subprocess
import time
from typing import NamedTuple

from . import firmware
from .tool import bystander


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self):
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self):
        limits = (("at most", self.at_most), ("at least", self.at_least))
        target = ", ".join(f"{words} {limit:g}" for words, limit in limits if limit is not None)
        verdict = f"{target}: {'MISSED' if self.missed else 'met'}" if target else ""
        return f"{self.what:<48}{self.value:>9.3f} {self.unit:<16}{verdict}".rstrip()


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # With the processes that it started, such as the simulator.


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def least_cpu_seconds(*runs, statuses=(0,), patience_seconds=2):
    """The least CPU time of each (command, folder), whose output is thrown away.

    They take turns, so that all meet the same load: 3 times, and up to 9 while patience lasts.
    """
    costs, start = [[] for _ in runs], children_seconds()
    for turn in range(9):
        if turn >= 3 and children_seconds() - start > patience_seconds:
            break
        for (command, folder), seconds in zip(runs, costs, strict=True):
            words, before = [str(word) for word in command], children_seconds()
            done = subprocess.run(
                words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
            )
            seconds.append(children_seconds() - before)
            assert done.returncode in statuses, f"{words}: {done.stderr[-2000:]}"
    return [min(seconds) for seconds in costs]


def cpu_seconds(*command, **options):
    """The same for one program."""
    return least_cpu_seconds((command, None), **options)[0]


def cost(*arguments, **options):
    """Runs `bystander` once."""

    def now():
        return time.perf_counter(), children_seconds()

    before = now()
    bystander(*arguments, **options)
    return Cost(*(end - start for start, end in zip(before, now(), strict=True)))


PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
volatile unsigned sink;
"""

# Call-heavy programs that never end, to be run with --for.
WORKLOADS = {
    "recursion": """
        APART unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        int main(void) { for (;;) sink = fib(20); }""",
    "qsort": """
        static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
        int main(void) {
            for (;;) {
                int values[500];
                for (int i = 0; i < 500; i++) values[i] = rand() >> 1;
                qsort(values, 500, sizeof *values, order);
            }
        }""",
    "printf": """
        int main(void) {
            for (char text[80];;) {
                snprintf(text, sizeof text, "%d %s %f", rand(), "word", rand() / 7.0);
                sink = strtod(text, NULL);
            }
        }""",
}


def workload(folder, name, platform="reference"):
    """Builds one of WORKLOADS."""
    return firmware.build(
        folder / platform / name, {"main.c": PRELUDE + WORKLOADS[name]}, "-O1", platform=platform
    )
