# SPDX-License-Identifier: Apache-2.0
"""The time, size and memory of a report: for 5,051 configurations, and for 100 million events.

The times are CPU times, gnuplot's included. Simulating the two inputs takes most of the run.
"""

from bench_memory import peak_mib

from support import ROOT, firmware
from support.measure import Figure, cost
from support.tool import bystander, table

CALLS = """
#define APART __attribute__((noipa))
APART void a(void) {}
APART void b(void) {}
APART void c(void) {}
APART void d(void) { a(); b(); c(); a(); c(); b(); a(); }
APART void e(void) { d(); c(); b(); d(); a(); }
int main(void) { for (unsigned x = 1;; x = x * 5 + 1) { e(); if (x >> 31) d(); e(); } }
"""
CYCLES = 450_000_000


def figures(what, source, page):
    seconds = cost("report", source, "-o", page).cpu_seconds
    yield Figure(f"{what}, time", seconds, "s", at_most=10)
    yield Figure(f"{what}, size", page.stat().st_size / 1e6, "MB", at_most=5)


def measure(folder):
    bystander(
        "run",
        ROOT / "target/examples/messages/messages.suite",
        "-o",
        folder / "sweep",
        timeout=None,
    )
    yield from figures("5,051 configurations", folder / "sweep", folder / "sweep.html")

    elf, peaks = firmware.build(folder, {"main.c": CALLS}, "-O2"), []
    for cycles in CYCLES // 50, CYCLES:
        trace = folder / f"{cycles}.trace"
        rows = table("observe", elf, "-w", "?", "--for", cycles, "-o", trace, timeout=None)
        peaks.append(peak_mib(folder, "report", trace, "-o", trace.with_suffix(".html")))
    events = 2 * sum(int(row["calls"]) for row in rows)
    yield Figure("entries and exits", events / 1e6, "M events", at_least=100)
    yield from figures("the trace", trace, folder / "trace.html")
    yield Figure("memory, for a fiftieth of the trace", peaks[0], "MiB")
    yield Figure("growth for all of it", peaks[1] - peaks[0], "MiB", at_most=1)
