# SPDX-License-Identifier: Apache-2.0
"""The share of functions that the bus tap refuses on cores that do not mark their jumps."""

from support import firmware
from support.measure import PRELUDE, WORKLOADS, Figure
from support.tool import bystander, parse_csv

WHOLE_LIBRARY = ("-Wl,--no-gc-sections,--unresolved-symbols=ignore-all,-z,muldefs",)
WHOLE_LIBRARY += ("-Wl,--whole-archive,-lc,--no-whole-archive",)


def measure(folder):
    for platform, arch in (
        ("picorv32", "rv32imac"),
        ("picorv32", "rv32im"),
        ("vexriscv-min", "rv32i"),
    ):
        source = {"main.c": PRELUDE + WORKLOADS["printf"]}
        elf = firmware.build(folder / arch, source, *WHOLE_LIBRARY, arch=arch, platform=platform)
        target = ("--platform", platform, "--for", "200000", "--format", "csv")
        done = bystander("observe", elf, "-w", "*@calls", *target, status=None)
        rows = parse_csv(done.stdout)
        refused, count = sum(row["kind"] == "refused" for row in rows), len(rows)
        what = f"{platform}, {arch}: of picolibc's {count}"
        yield Figure(what, 100 * refused / count, "% refused", at_most=None if "c" in arch else 0)
