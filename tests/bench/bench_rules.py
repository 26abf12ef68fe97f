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


def measure(folder):
    elf, rules = firmware.build(folder, {"main.c": SOURCE}, "-O2"), folder / "one.rules"
    for form, rule in FORMS.items():
        trace, events = trace_of(folder, elf, [name for name in WATCHED if name in rule])
        rules.write_text(f"a: {rule}\n")
        seconds = cpu_seconds(BYSTANDER, "check", rules, trace, patience_seconds=0.5)
        yield Figure(f"check: {form}", events / seconds / 1e6, "M events/s", at_least=40)
    for form in ALONE:
        one = speed(FORMS[form], 1)
        yield Figure(f"the checker alone: {form}", one, "M events/s")
        yield Figure("  100 rules against one", one / speed(FORMS[form], 100), "x", at_most=3)
