# SPDX-License-Identifier: Apache-2.0
"""`stats` with and without tasks on one trace, rules on tasks, and `sched` on 1,000 tasks."""

import random

from support import kernels
from support.measure import Figure, cost
from support.tool import bystander

# A signal goes round three tasks: nearly every record is the kernel's.
RING = """
#include "kernel.h"
static kernel_task tasks[3];
static void run(void *next) { for (;;) { kernel_wait(1); work(1); kernel_signal(next, 1); } }
int main(void) {
    kernel_start(&tasks[0], "a", 1);
    kernel_create(&tasks[1], "b", 2, run, &tasks[2], stacks[0], sizeof *stacks);
    kernel_create(&tasks[2], "c", 3, run, &tasks[0], stacks[1], sizeof *stacks);
    kernel_signal(&tasks[1], 1);
    run(&tasks[1]);
}
"""


def least_cpu(*arguments, **options):
    return min(cost(*arguments, **options).cpu_seconds for _ in range(3))


def task_table(load, decades, count=1000):
    dice = random.Random(decades)
    periods = sorted(int(10 ** (6 + decades * dice.random())) for _ in range(count))
    shares = [dice.expovariate(1) for _ in periods]
    rows = ["task,wcet,period,deadline"]
    for n, (period, share) in enumerate(zip(periods, shares, strict=True)):
        wcet = max(1, int(period * load * share / sum(shares)))
        rows.append(f"t{n},{wcet},{period},{int(period * dice.uniform(0.7, 1.5))}")
    return "\n".join(rows)


def measure(folder):
    elf, trace = kernels.build(folder, RING), folder / "run.trace"
    bystander("observe", elf, "-w", "work", "--for", "500ms", "-o", trace)
    ratio = least_cpu("stats", "--tasks", trace) / least_cpu("stats", trace)
    yield Figure("stats --tasks, over stats", ratio, "times", at_most=2)
    bystander("observe", elf, "-w", "work", "--for", "5s", "-o", trace, "--force")
    events = bystander("events", trace, "--format", "csv").stdout.count("\n") - 1
    for rule in ("response(task b) <= 1s", "exec(task b) <= 1s", "switch b -> switch c within 1s"):
        (folder / "r").write_text(f"a: {rule}\n")
        seconds = least_cpu("check", folder / "r", trace, status=None)
        yield Figure(f"check: {rule}", events / seconds / 1e6, "M events/s", at_least=40)
    for load, decades in ((0.7, 2), (0.95, 5), (0.99, 3)):
        (folder / "tasks.csv").write_text(task_table(load, decades))
        for policy in ("fp", "edf"):
            seconds = least_cpu("sched", folder / "tasks.csv", "--policy", policy, status=None)
            yield Figure(f"sched, {policy}, 1,000 tasks at {load:.0%}", seconds, "s", at_most=1)
