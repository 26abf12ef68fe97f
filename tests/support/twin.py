# SPDX-License-Identifier: Apache-2.0
"""Runs one C program twice: on the host, where it prints each value, and under the observer."""

from . import firmware, simulator
from .tool import bystander, execute, setting, table, watching

# SET assigns, and NOTE says what has just been written. The barrier keeps each store in its place.
PRELUDE = r"""
#include <stdint.h>
#define NOINLINE __attribute__((noinline))
#define KEEP(object) __asm__ volatile("" : : "r"(&(object)) : "memory")
#ifdef __riscv
#include "soc.h"
#define NOTE(...) __asm__ volatile("" : : : "memory")
#else
#include <stdio.h>
#define NOTE(format, ...) printf(format "\n", __VA_ARGS__)
#endif
#define SET(name, value) do { name = value; NOTE(#name " %lld", (long long)name); } while (0)
static uint32_t random_state = 1;
static inline uint32_t draw(void) { return random_state = random_state * 1664525 + 1013904223; }
static inline uint64_t draw64(void) { uint64_t high = draw(); return high << 32 | draw(); }
static NOINLINE __attribute__((unused)) void idle(int count) {
    while (count-- > 0) __asm__ volatile("nop");
}
"""
BUILDS = {
    "gcc-O0": (firmware.gcc, "-O0"),
    "gcc-O2": (firmware.gcc, "-O2"),
    "gcc-Os": (firmware.gcc, "-Os", "-msave-restore"),
    "clang-O2": (firmware.clang, "-O2"),
}
# Each tap meets each setting of the SoC.
TARGETS = [
    ("bus", {}),
    ("retire", {"interrupts": 170_000}),
    ("bus", {"interrupts": 190_000, "pipeline": "off"}),
    ("bus", {"interrupts": 20_000, "cache": "on", "cache_seed": 5, "wait_states": 9}),
    ("retire", {"pipeline": "off", "cache": "on", "wait_states": 2}),
]


def build(folder, source, name="gcc-O2", **files):
    """The image of PRELUDE and `source`, by one of BUILDS."""
    compiler, *flags = BUILDS[name]
    return firmware.build(
        folder, {"main.c": PRELUDE + source, **files}, "-g3", *flags, compiler=compiler
    )


def on_core(folder, source, selectors, platform, tap):
    """What `in_main` sees on someone else's core, under interrupts."""
    simulator.require(platform)
    files = {"main.c": PRELUDE + source}
    elf = firmware.build(folder, files, "-O2", "-g3", arch="rv32i", platform=platform)
    return in_main(elf, selectors, tap, options=("--platform", platform), interrupts=20_000)


def on_host(folder, source):
    """The (name, value) pairs that the program notes on this machine."""
    (folder / "host.c").write_text(PRELUDE + source)
    execute("cc", "-w", folder / "host.c", "-o", folder / "host")
    notes = [tuple(line.split()) for line in execute(folder / "host").stdout.splitlines()]
    assert notes, "the program notes nothing"
    return notes


def events(elf, selectors, tap="bus", status=0, options=(), **settings):
    """The rows of `events` for a run, whose trace stays beside the image."""
    trace = elf.with_suffix(".trace")
    target = ("--tap", tap, *setting(**settings), *options)
    bystander("observe", elf, *watching(*selectors), *target, "-o", trace, "--force", status=status)
    return table("events", trace, status=status)


def in_main(elf, selectors, tap="bus", kind="write", **settings):
    """The (name, value) pairs seen once start-up has cleared memory."""
    rows = events(elf, ["main", *selectors], tap, **settings)
    start = next(index for index, row in enumerate(rows) if row["kind"] == "enter")
    return [(row["name"], row["value"]) for row in rows[start:] if row["kind"] == kind]
