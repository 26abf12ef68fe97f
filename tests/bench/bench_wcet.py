# SPDX-License-Identifier: Apache-2.0
"""The speed of `wcet`, the tightness of its bounds on the study, and its record on known tails."""

import itertools
import statistics

import numpy as np

from support import firmware, tails, wcet_study
from support.measure import Figure, cost
from support.tool import BYSTANDER, bystander, execute, setting

BRANCHES = 2500
SAMPLES = 200
LARGE = """
volatile unsigned sink;
volatile unsigned char flags[%d];
__attribute__((noipa)) void f(void) {
%s
}
int main(void) {
    for (unsigned x = 1, run = 0; run < 40; run++) {
        for (unsigned i = 0; i < sizeof flags; i++) flags[i] = (x = x * 1664525 + 1013904223) >> 31;
        f();
    }
}"""
LONG = """
volatile unsigned sink;
__attribute__((noipa)) void f(void) { for (int i = 0; i < 5000; i++) sink = i; }
int main(void) { for (;;) f(); }"""


def speed(folder):
    arms = "\n".join(f"if (flags[{i}]) sink = {i};" for i in range(BRANCHES))
    elf = firmware.build(folder / "large", {"main.c": LARGE % (BRANCHES, arms)}, "-O0")
    for cache in ("off", "on"):
        trace = folder / f"{cache}.trace"
        bystander("observe", elf, "-w", "f", "--flow", "-o", trace, *setting(cache=cache))
        assert tails.figures(trace, "f")["hybrid"]["cycles"]
        seconds = cost("wcet", trace, "f").cpu_seconds
        yield Figure(f"{2 * BRANCHES} blocks, cache {cache}", seconds, "CPU s", at_most=2)
    samples = tails.save(folder / "million.txt", tails.draw("Gumbel", 1, 1_000_000))
    yield Figure("a million samples", cost("wcet", "--samples", samples).cpu_seconds, "CPU s", 1)

    elf = firmware.build(folder / "long", {"main.c": LONG}, "-O2")
    peaks = []
    for cycles in (2_000_000, 20_000_000):
        trace = folder / f"{cycles}.trace"
        bystander("observe", elf, "-w", "f", "--flow", "-o", trace, "--for", cycles)
        peaks.append(int(execute("time", "-f%M", BYSTANDER, "wcet", trace, "f").stderr))
    yield Figure("memory, for a trace 10 times as long", peaks[1] / peaks[0], "times", at_most=1.2)
    jumps = cycles / int(tails.figures(trace, "f")["observed"]["cycles"]) * 5000
    yield Figure("flow", jumps / cost("wcet", trace, "f").cpu_seconds / 1e6, "M jumps/s")


def tightness(folder):
    rows = wcet_study.analyse(wcet_study.observe(folder / "study", *setting(wait_states=1)))
    excess = {
        name: 100
        * (int(rows[name, "hybrid"]["cycles"]) / int(rows[name, "observed"]["cycles"]) - 1)
        for name in wcet_study.INPUTS
    }
    for name, percent in excess.items():
        most = 1 if name in wcet_study.SINGLE_PATH else None
        yield Figure(f"{name}: bound over the worst case", percent, "%", most, at_least=0)
    yield Figure("median of those", statistics.median(excess.values()), "%", at_most=5)


def measure(folder):
    yield from speed(folder)
    yield from tightness(folder)
    for law, runs in itertools.product(tails.LAWS, (1000, 10_000)):
        excesses = tails.campaign(folder, law, SAMPLES, runs)
        name = f"{law}, {runs} runs"
        yield Figure(f"{name}: refused", SAMPLES - len(excesses), f"of {SAMPLES}")
        yield Figure(f"{name}: too low", np.sum(excesses < 0), f"of {SAMPLES}")
        if len(excesses):
            yield Figure(f"{name}: median reach", 1 + np.median(excesses), "times")
