# SPDX-License-Identifier: Apache-2.0
"""All of the link's bytes over the entries and exits reported, with every function watched."""

from support.measure import WORKLOADS, Figure, workload
from support.tool import link_bytes, table
from support.trial import TAPS


def measure(folder):
    for name in WORKLOADS:
        elf = workload(folder, name)
        for tap in TAPS:
            trace = folder / f"{name}-{tap}.trace"
            rows = table("observe", elf, "-w", "*", "--tap", tap, "--for", "20ms", "-o", trace)
            events = sum(2 * int(row["calls"]) - int(row["unfinished"]) for row in rows)
            size = len(link_bytes(trace)) / events
            yield Figure(f"{name}, {tap} tap, {events} events", size, "bytes an event", at_most=3)
