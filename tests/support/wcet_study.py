# SPDX-License-Identifier: Apache-2.0
"""Builds and observes the WCET study, with or without some of its inputs."""

import re

from . import ROOT, firmware
from .tool import bystander, table, watching

STUDY = ROOT / "target/examples/wcet"
FACTS = ("--annotations", STUDY / "study.facts")
INPUTS = {n: int(c) for n, c in re.findall(r"X\((\w+), (\d+)\)", (STUDY / "study.h").read_text())}
SINGLE_PATH = ("fir", "matrix_multiply")

# The table has one size whatever it holds, so every build has the same layout.
WITHHOLD = """
#include <stdbool.h>
const bool withheld[%d][256] = {{0}, %s};
bool study_wants(unsigned kernel, unsigned input) { return !withheld[kernel + 1][input]; }
"""


def observe(folder, *options, flags=("-O2",), withheld=()):
    """Returns the trace. `withheld` holds pairs of a kernel's name and an input."""
    cells = ", ".join(f"[{list(INPUTS).index(k) + 1}][{i}] = 1" for k, i in withheld)
    files = {"withhold.c": WITHHOLD % (len(INPUTS) + 1, cells)}
    elf = firmware.build(folder, files, *flags, *sorted(STUDY.glob("*.c")))
    trace = folder / "run.trace"
    bystander("observe", elf, *watching(*INPUTS), "--flow", "--for", "60s", "-o", trace, *options)
    return trace


def times(trace):
    """The time of each outermost call, by kernel: with nothing withheld, that of each input."""
    found, depth = {name: [] for name in INPUTS}, 0
    for row in table("events", trace):
        depth += {"enter": 1, "exit": -1}.get(row["kind"], 0)
        if row["kind"] == "exit" and depth == 0:
            found[row["name"]].append(int(row["value"]))
    return found


def analyse(trace, *options, **keywords):
    """The rows by kernel and method."""
    rows = table("wcet", trace, *INPUTS, *(options or FACTS), **keywords)
    return {(row["function"], row["method"]): row for row in rows}
