# SPDX-License-Identifier: Apache-2.0
"""The files that the manual's examples take for granted, by the names that they use."""

import functools
import gzip
import shutil
from pathlib import Path

from . import firmware, kernels, simulator, waves
from .pages import PAGES
from .tool import bystander

FLIGHT = """
#include <on_chip.h>
#include <soc.h>
#define APART __attribute__((noipa))
volatile int thrust, altitude = 100, pwm, safe, arm, sink;
volatile struct { int level, state; } tasks[4];
void adc_isr(void);
APART void init(void) { safe = 1; }
APART void sample(void) { sink = tasks[2].state; }
APART void send(void) { tasks[2].state = 1; }
APART void fire(void) { sink = 2; }
APART void landing(void) { sink = 3; }
APART int dsp_filter(int x) { return x + 5; }
APART void pid_step(void) { for (int i = 0; i < 8; i++) sink = i; }
APART void log_flush(void) { sink = 4; }
APART void control(void) {
    volatile int gain = 3;
    pid_step();
    thrust = dsp_filter(gain) * (altitude < 120);
}
static void sleep_until(unsigned time);
static void fly(int steps, unsigned period) {
    static const int course[] = {110, 125, 90, 60, 30, 4};
    for (int step = 0; step < steps; step++) {
        sleep_until((step + 1) * period);
        sample();
        adc_isr();
        altitude = course[step % 6];
        control();
        for (int i = 0; i < 200; i++) sink = i;
        pwm = step;
        send();
        if (step == 2) { arm = 1; fire(); log_flush(); landing(); }
    }
}
"""
ADC = "\n" * 41 + "void adc_isr(void) { extern volatile int sink; sink = 42; }\n"
# A quick flight, with the drivers that let firmware set the observer.
BARE = """
static void sleep_until(unsigned time) { while (soc_time() < time) {} }
int main(void) {
    bystander_points_load(SOC_OBSERVER);
    bystander_chip_start(SOC_OBSERVER);
    init();
    fly(7, 4000);
}
"""
# A flight in real time, beside two periodic tasks.
TASKS = """
#include "kernel.h"
static void sleep_until(unsigned time) { kernel_sleep_until(time); }
static void periodic(void *period) {
    for (unsigned due = 50000;; due += (unsigned)period) { sleep_until(due); work(500); }
}
static void flying(void *unused) { fly(24, 50000); }
int main(void) {
    static kernel_task self, others[3];
    init();
    kernel_start(&self, "main", 9);
    kernel_create(&others[2], "sine", SINE_PRIORITY, flying, 0, stacks[2], sizeof *stacks);
    kernel_create(&others[0], "control", 3, periodic, (void *)250000, stacks[0], sizeof *stacks);
    kernel_create(&others[1], "log", 2, periodic, (void *)1000000, stacks[1], sizeof *stacks);
    sleep_until(1250000);
}
"""
# For where a cycle is dear: under GHDL, through the UART's pins, and in a dump.
TINY = """
volatile int thrust;
__attribute__((noipa)) int dsp_filter(int x) { return x + 5; }
__attribute__((noipa)) void control(int x) { thrust = dsp_filter(x); }
int main(void) { for (int i = 0; i < 3; i++) control(i); }
"""
DRIVERS = sorted(firmware.TARGET.glob("on_chip*.c"))
KERNEL = [f"-I{kernels.KERNEL}", kernels.KERNEL / "kernel.c", kernels.KERNEL / "switch.S"]
BOARD_RAM = ["-Wl,--defsym=__ram_size=64K", "-Wl,--defsym=__stack_size=8K"]
WITH_TASKS = {"flight.c": kernels.PRELUDE + FLIGHT + TASKS, "adc.c": ADC}
IMAGES = {  # The sources, flags and ISA of each kind of fw.elf.
    "bare": ({"flight.c": FLIGHT + BARE, "adc.c": ADC}, DRIVERS, "rv32imc"),
    "tasks": (WITH_TASKS, [*KERNEL, "-DSINE_PRIORITY=4"], "rv32imc"),
    "listed tasks first": (WITH_TASKS, [*KERNEL, "-DSINE_PRIORITY=1"], "rv32imc"),
    "tiny": ({"main.c": TINY}, BOARD_RAM, "rv32im"),
}
IMAGE_OF_PAGE = {
    **dict.fromkeys(["exports", "reports", "rules", "tasks"], "tasks"),
    **dict.fromkeys(["boards", "replay", "simulators"], "tiny"),
    "scheduling": "listed tasks first",
}
TEXTS = {
    "otawa.log": "WCET[control] = 4000 cycles\n",
    "bounds.csv": "function,claim\ncontrol,80us\n",
    "fw.facts": "loop pid_step max 8\n",
    "bench.suite": "begin suite s\ncode=copy\nloops=1\nbegin sweep s\nSIZE=4\nend sweep\nend suite",
}
# What one page shows, and others use too.
BORROWED = {
    "flight.rules": ("rules", "budget:"),
    "tasks.csv": ("scheduling", "task,"),
    "copy.suite": ("suites", "; copy.suite"),
    "big.suite": ("suites", "; copy.suite"),
    "copy.c": ("suites", "/* copy.c"),
}


@functools.cache
def image(kind, store):
    files, flags, arch = IMAGES[kind]
    return firmware.build(store / kind, files, "-O2", *flags, arch=arch)


class Props:
    """Makes them in the current folder, for one page. `store` keeps what all pages share."""

    def __init__(self, page, store):
        self.kind, self.store = IMAGE_OF_PAGE.get(page, "bare"), store

    def provide(self, name):
        """Makes the file of that name, if it is one of these and is not there yet."""
        path = Path(name)
        if path.exists():
            return name
        if path.suffix == ".suite":
            self.provide("copy.c")
        if name in TEXTS:
            path.write_text(TEXTS[name])
        elif name in BORROWED:
            page, first_words = BORROWED[name]
            path.write_text(PAGES[page].block(first_words))
        else:
            self._make(name)
        return name

    def _make(self, name):
        have = self.provide
        match name:
            case "fw.elf":
                shutil.copy(image(self.kind, self.store), name)
            case "run.trace" | "old.trace" | "new.trace":
                rules = ["--rules", have("flight.rules")] if self.kind == "tasks" else []
                bystander("observe", have("fw.elf"), "-w", "control", *rules, "-o", name)
            case "copy-results":
                bystander("run", have("copy.suite"))
            case "bench/bench.suite":
                bystander("init", "bench")
            case "set.xmlv3":
                bystander("sched", have("tasks.csv"), "--unit=10us", "-o", name)
            case "table.xml":
                options = ["--to=cheddar", "--unit=10us", "--tasks", have("set.xmlv3")]
                bystander("export", have("run.trace"), *options, "-o", name)
            case "bus.vcd.gz":
                simulator.run(have("fw.elf"), log="log")
                text = waves.dump(waves.ahb(simulator.read_log("log")))
                Path(name).write_bytes(gzip.compress(text.encode()))
