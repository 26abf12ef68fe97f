# SPDX-License-Identifier: Apache-2.0
"""Cycles observed for each CPU second of the host tool and the simulator together."""

from support.measure import WORKLOADS, Figure, cost, workload

CYCLES = 5_000_000
WAYS = {
    "main": ("-w", "main"),
    "all functions": ("-w", "*@calls"),
    "all functions, retire tap": ("-w", "*@calls", "--tap", "retire"),
}


def measure(folder):
    for name in WORKLOADS:
        elf = workload(folder, name)
        for way, options in WAYS.items():
            seconds = cost("observe", elf, *options, "--for", CYCLES).cpu_seconds
            yield Figure(f"{name}, {way}", CYCLES / seconds / 1e6, "M cycles/s", at_least=3)
