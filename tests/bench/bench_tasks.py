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

# Four tasks that sleep, lock and signal at random. One is on the heap.
MIXED = """
#include "kernel.h"
static kernel_mutex mutex;
static kernel_task self, tasks[2];
static unsigned seed = 1;
static unsigned dice(void) { seed = seed * 1664525 + 1013904223; return seed >> 24; }
static void run(void *unused) {
    for (;;) {
        kernel_sleep_until(soc_time() + 1500 + 8 * dice());
        if (dice() & 1) { kernel_lock(&mutex); work(dice() & 63); kernel_unlock(&mutex); }
        for (int i = dice() & 3; i--;) work(dice() & 15);
        if (dice() & 1) kernel_signal(&tasks[1], 1);
    }
}
static void serve(void *unused) { for (;;) { kernel_wait(1); work(3); } }
int main(void) {
    kernel_start(&self, "a", 1);
    kernel_create(&tasks[1], "server", 5, serve, 0, stacks[2], sizeof *stacks);
    kernel_create(&tasks[0], "b", 2, run, 0, stacks[0], sizeof *stacks);
    kernel_create(malloc(sizeof self), "c", 3, run, 0, stacks[1], sizeof *stacks);
    run(0);
}
"""
RULES = ["response(task b) <= 1s", "exec(task b) <= 1s", "switch b -> switch c within 1s"]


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


def measure_rules(folder, name, source, rules):
    elf, trace = kernels.build(folder / name, source), folder / f"{name}.trace"
    bystander("observe", elf, "-w", "work", "--for", "5s", "-o", trace)
    events = bystander("events", trace, "--format", "csv").stdout.count("\n") - 1
    for rule in rules:
        (folder / "r").write_text(f"a: {rule}\n")
        seconds = least_cpu("check", folder / "r", trace, status=None)
        yield Figure(f"check, {name}: {rule}", events / seconds / 1e6, "M events/s", at_least=40)


def measure(folder):
    elf, trace = kernels.build(folder, RING), folder / "run.trace"
    bystander("observe", elf, "-w", "work", "--for", "500ms", "-o", trace)
    ratio = least_cpu("stats", "--tasks", trace) / least_cpu("stats", trace)
    yield Figure("stats --tasks, over stats", ratio, "times", at_most=2)
    yield from measure_rules(folder, "ring", RING, RULES)
    yield from measure_rules(folder, "mixed", MIXED, RULES[:1])
    for load, decades in ((0.7, 2), (0.95, 5), (0.99, 3)):
        (folder / "tasks.csv").write_text(task_table(load, decades))
        for policy in ("fp", "edf"):
            seconds = least_cpu("sched", folder / "tasks.csv", "--policy", policy, status=None)
            yield Figure(f"sched, {policy}, 1,000 tasks at {load:.0%}", seconds, "s", at_most=1)
