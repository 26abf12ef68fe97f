# SPDX-License-Identifier: Apache-2.0
"""Every command, on an input and on one ten times as large. Other benchmarks hold the peers."""

import re

import inputs

from support.measure import Figure, least_cpu_seconds
from support.tool import BYSTANDER, bystander

# What makes the input, the smaller size, and the commands. They run in the input's folder.
CASES = {
    inputs.nothing: (0, ["doctor", "init out --force", "rtl -o out --force"]),
    inputs.calls: (
        4_000_000,
        [
            "observe a.elf -w * --for {n}",
            "stats a.trace",
            "events a.trace",
            "check a.rules a.trace",
            "compare a.trace a.trace",
            "export a.trace --to perfetto",
            "export a.trace --to vcd",
            "report a.trace -o a.html --force",
        ],
    ),
    inputs.switches: (
        2_000_000,
        ["stats a.trace --tasks", "export a.trace --to btf", "sched a.csv --trace a.trace"],
    ),
    inputs.functions: (
        500,
        [
            "points a.elf *",
            "embed a.elf f1 f2 -o b.elf --force",
            "observe a.elf -w f[0-9]*",
            "observe a.elf --rules a.rules",
            "stats a.trace",
            "events a.trace",
            "check a.rules a.trace",
            "compare a.trace a.trace",
            "export a.trace --to perfetto",
            "export a.trace --to vcd",
            "report a.trace -o a.html --force",
        ],
    ),
    inputs.configurations: (
        2000,
        [
            "run a.suite -o b --force",
            "merge shard1 shard2 -o b --force",
            "compare a a",
            "report a -o a.html --force",
        ],
    ),
    inputs.jumps: (2_000_000, ["wcet a.trace f"]),
    inputs.branches: (250, ["wcet a.trace f"]),
    inputs.samples: (100_000, ["wcet --samples a.txt"]),
    inputs.tasks: (100, ["sched a.csv", "sched a.csv --policy edf"]),
    inputs.wave: (10_000_000, ["replay a.vcd a.elf -w fib --platform picorv32"]),
}


def figures(text, unit, folders):
    """`folders` has the inputs by size. A verdict against the input is a result like any other."""
    runs = [((BYSTANDER, *text.format(n=n).split()), folder) for n, folder in folders.items()]
    seconds = least_cpu_seconds(*runs, statuses=(0, 1))
    name = re.sub(r" (-o \S+|--force|a(\.\w+)?\b|shard\d|--(for|platform) \S+|-w \S+)", "", text)
    if len(folders) == 1:
        yield Figure(name, 1000 * seconds[0], "ms")
        return
    for n, cost in zip(folders, seconds, strict=True):
        yield Figure(f"{name}, {n:,} {unit}", 1000 * cost, "ms")
    yield Figure("  the larger over the smaller", seconds[1] / seconds[0], "times", at_most=11)


def measure(folder):
    timed = {text.split()[0] for _, texts in CASES.values() for text in texts}
    listed = set(re.findall(r"(?m)^  (\w+)  ", bystander("--help").stdout))
    assert timed == listed, f"no benchmark, or no such command: {timed ^ listed}"
    for make, (size, texts) in CASES.items():
        folders = {n: folder / f"{make.__name__}-{n}" for n in (size, 10 * size)}
        for n, place in folders.items():
            place.mkdir()
            make(place, n)
        for text in texts:
            yield from figures(text, make.__doc__, folders)
