# SPDX-License-Identifier: Apache-2.0
"""Other people's cores under `observe`, beside PicoRV32 under Verilator with no observer."""

import resource

from support import simulator
from support.measure import Figure, cost, workload

CYCLES = 10_000_000


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder):
    elf = workload(folder, "qsort", "picorv32")
    before = children_seconds()
    simulator.run(elf, "bare", platform="picorv32", limit=CYCLES, status=3)
    bare_seconds = children_seconds() - before
    yield Figure("picorv32, no observer", CYCLES / bare_seconds / 1e6, "M cycles/s")

    for platform in ("picorv32", "vexriscv-min", "vexriscv"):
        elf = workload(folder, "qsort", platform)
        options = ("--platform", platform, "-w", "order", "-w", "qsort", "--for", CYCLES)
        seconds = cost("observe", elf, *options).cpu_seconds
        yield Figure(f"{platform}, observed", CYCLES / seconds / 1e6, "M cycles/s")
        if platform == "picorv32":
            yield Figure("picorv32, observed / no observer", bare_seconds / seconds, "x the speed")
