# SPDX-License-Identifier: Apache-2.0
"""Events of variables, locals, lines and spans that `stats` takes in a CPU second."""

from support import firmware
from support.measure import Figure, cost
from support.tool import bystander, table

SOURCE = """volatile int word, row[64];
volatile long long wide;
__attribute__((noinline)) void step(int i) {
    volatile int mine = i;
    word = mine;
    row[i & 63] = i;
    wide = i * 0x100000001LL;
}
int main(void) { for (int i = 0;; i++) step(i); }
"""


def measure(folder):
    elf = firmware.build(folder, {"main.c": SOURCE}, "-O2")
    trace = folder / "run.trace"
    for selector in ("word", "row", "wide", "step::mine", "main.c:6", "step..word@w"):
        bystander("observe", elf, "-w", selector, "--for", "200ms", "-o", trace, "--force")
        events = int(table("stats", trace)[0]["calls"])
        seconds = min(cost("stats", trace).cpu_seconds for _ in range(3))
        yield Figure(selector, events / seconds / 1e6, "M events/s")
