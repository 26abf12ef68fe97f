# SPDX-License-Identifier: Apache-2.0
"""Events checked in a CPU second: each form of rule from a trace file, and 100 rules against one.

Each rule is checked against the trace that `observe --rules` takes for it, and the events are all
of that trace's: entries, exits, writes, hits and spans.
"""

from support import BUILD, firmware
from support.measure import Figure, cpu_seconds
from support.tool import BYSTANDER, bystander, execute, table

SOURCE = """
volatile int V = 1;
__attribute__((noipa)) void F(int i) {
    V = (i & 511) + 1;
}
int main(void) { for (int i = 0; i < 1536100; i++) F(i); }
"""
# Branches that go either way at random, under a timer.
BRANCHING = """#include <soc.h>
#include <stdint.h>
volatile unsigned ticks, sink, odd, big; unsigned seed = 1;
__attribute__((interrupt)) void soc_timer_handler(void) {
    ticks++;
    soc_set_timer(soc_time() + 700 + (ticks * 37 & 255));
}
__attribute__((noipa)) unsigned next(void) {
    seed = seed * 1664525 + 1013904223;
    return seed >> 16;
}
__attribute__((noipa)) void use(unsigned x) {
    if (x & 1)
        odd++;
    if (x > 60000)
        big++;
    sink = x;
}
int main(void) {
    soc_set_timer(500); SOC_CSR_SET(mie, SOC_MIE_TIMER); SOC_CSR_SET(mstatus, SOC_MSTATUS_MIE);
    for (;;) {
        use(next());
    }
}
"""
LINES = [f"main.c:{number}" for number in (5, 9, 14, 16, 17)]
FORMS = {
    "exec": "exec(F) <= 100",
    "elapsed": "2 <= elapsed(F) <= 100",
    "at most": "at most 2 of 10 (exec(F) <= 100) fail",
    "period": "period(enter F) <= 1s",
    "within": "enter F -> exit F within 100",
    "order": "never exit F before enter F",
    "once": "exit F -> once[0,100] enter F",
    "once, delayed": "exit F -> once[2,100] enter F",
    "previous": "exit F -> previous enter F",
    "within, to a write": "enter F -> write V within 2..90",
    "since": "exit F -> (not enter F) since[0,50] write V",
    "historically": "exit F -> historically[0,500] V > 0",
    "range": "always 0 <= V <= 1000",
    "invariant": "never V == 0",
    "within, of values": "V > 400 -> V < 400 within 1s",
    "span": "elapsed(F..V) <= 100",
    "line": "period(hit main.c:4) <= 1s",
}
WATCHED = ["F", "V", "F..V", "main.c:4"]
ALONE = ["exec", "period", "within, to a write", "range", "order", "since", "historically"]


def speed(rule, copies):
    runs = (execute(BUILD / "tests/rules/rules_speed", rule, copies) for _ in range(3))
    return max(float(run.stdout) for run in runs)


def trace_of(folder, elf, names):
    """The trace, and its count of events."""
    trace = folder / f"{''.join(names)}.trace"
    if not trace.exists():
        bystander("observe", elf, "-w", *names, "--for", "10s", "-o", trace)
    rows = table("stats", trace)
    return trace, sum(int(row["calls"]) * (2 if row["name"] == "F" else 1) for row in rows)


def measure_lines(folder):
    elf, rules = firmware.build(folder, {"main.c": BRANCHING}, "-O2"), folder / "one.rules"
    rules.write_text(f"a: period(hit {LINES[-1]}) <= 1s\n")
    for tap in ("bus", "retire"):
        trace = folder / f"{tap}.trace"
        bystander("observe", elf, "-w", *LINES, "--tap", tap, "--for", "500ms", "-o", trace)
        events = sum(int(row["calls"]) for row in table("stats", trace))
        seconds = cpu_seconds(BYSTANDER, "check", rules, trace, patience_seconds=0.5)
        yield Figure(
            f"check: five lines, {tap} tap", events / seconds / 1e6, "M events/s", at_least=40
        )


def measure(folder):
    elf, rules = firmware.build(folder, {"main.c": SOURCE}, "-O2"), folder / "one.rules"
    for form, rule in FORMS.items():
        trace, events = trace_of(folder, elf, [name for name in WATCHED if name in rule])
        rules.write_text(f"a: {rule}\n")
        seconds = cpu_seconds(BYSTANDER, "check", rules, trace, patience_seconds=0.5)
        yield Figure(f"check: {form}", events / seconds / 1e6, "M events/s", at_least=40)
    yield from measure_lines(folder / "lines")
    for form in ALONE:
        one = speed(FORMS[form], 1)
        yield Figure(f"the checker alone: {form}", one, "M events/s")
        yield Figure("  100 rules against one", one / speed(FORMS[form], 100), "x", at_most=3)
