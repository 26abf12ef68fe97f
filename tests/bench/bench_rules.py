# SPDX-License-Identifier: Apache-2.0
"""Events checked in a CPU second: each form of rule, 100 rules against one, and `check` whole."""

from support import BUILD
from support.measure import Figure, cost, workload
from support.tool import bystander, execute, table

FORMS = {
    "deadline": "exec(F) <= 100",
    "period": "period(enter F) <= 1s",
    "response": "enter F -> write V within 5..50",
    "range": "always 0 <= V <= 1000",
    "order": "never exit F before enter F",
    "since": "exit F -> (not enter F) since[0,50] write V",
    "value history": "exit F -> historically[0,500] V > 0",
}


def speed(rule, copies):
    runs = (execute(BUILD / "tests/rules/rules_speed", rule, copies) for _ in range(3))
    return max(float(run.stdout) for run in runs)


def measure(folder):
    for form, rule in FORMS.items():
        one = speed(rule, 1)
        yield Figure(f"one rule: {form}", one, "M events/s", at_least=40)
        yield Figure(f"100 rules against one: {form}", one / speed(rule, 100), "x", at_most=3)

    trace, rules = folder / "run.trace", folder / "fib.rules"
    rules.write_text("a: exec(fib) <= 1s\n")
    bystander("observe", workload(folder, "recursion"), "-w", "fib", "--for", "1s", "-o", trace)
    events = 2 * int(table("stats", trace)[0]["calls"])
    seconds = min(cost("check", rules, trace, status=1).cpu_seconds for _ in range(3))
    yield Figure("check, from a trace file", events / seconds / 1e6, "M events/s", at_least=40)
