# SPDX-License-Identifier: Apache-2.0
"""The reference core does what QEMU does, instruction by instruction."""

import re

import numpy as np
import pytest

from support import firmware, qemu, seeds, simulator, streams

RAM = range(0x80000000, 0x88000000)
SETTINGS = (
    {},
    {"pipeline": 0},
    {"wait_states": 2},
    {"cache": 1, "cache_seed": 0},
    {"cache": 1, "cache_seed": 7, "wait_states": 1, "pipeline": 0},
)

LIBRARY_PROGRAM = r"""
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf back;
static __thread int local = 5, cleared;
static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = 3; }
static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

int main(void)
{
    int *numbers = calloc(24, sizeof *numbers);
    for (int i = 0; i < 24; i++)
        numbers[i] = rand() % 1000;
    numbers = realloc(numbers, 400);
    qsort(numbers, 24, sizeof *numbers, compare);
    volatile double x = numbers[12];
    volatile long long big = -123456789012345;
    if (!setjmp(back))
        longjmp(back, 1);
    strtol("99999999999", NULL, 10);
    printf("%d %d %d %d %.3f %g %lld\n", local, cleared++, constructed, errno == ERANGE, sqrt(x),
           (double)((float)x / 7.0f), big / numbers[23]);
    free(numbers);
    return 0;
}
"""


def qemu_states(elf):
    """QEMU's console, and a row for each instruction: x0 to x31 before it runs, then its pc."""
    log = elf.with_suffix(".cpu")
    console = qemu.run(elf, log=("cpu", log)).stdout
    text = log.read_bytes()
    log.unlink()
    dump = text[: re.search(rb"x31/t6 +\w+\n", text).end()]  # They all have one layout.
    fields = [*re.finditer(rb"x\d+/\w+ +(\w{8})", dump), re.search(rb" pc +(\w{8})", dump)]
    columns = [field.start(1) + digit for field in fields for digit in range(8)]
    digits = np.frombuffer(text, "u1").reshape(-1, len(dump))[:, columns]
    states = np.frombuffer(bytes.fromhex(digits.tobytes().decode()), ">u4").reshape(-1, 33)
    # QEMU logs an instruction again when its main loop cuts in, and spins after the finisher.
    return console, states[np.append(True, (states[1:] != states[:-1]).any(axis=1))]


def check_against_qemu(elf):
    console, states = qemu_states(elf)
    for settings in SETTINGS:
        assert simulator.run(elf, log="log", **settings).stdout == console
        rows = simulator.read_log("log")
        # QEMU logs no instruction whose fetch fails.
        pc = rows["pc_rdata"]
        retired = rows[(rows["valid"] == 1) & (pc >= RAM.start) & (pc < RAM.stop)]
        assert len(states) - 2 <= len(retired) <= len(states)
        retired = retired[: len(states) - 2]
        before, after = states[: len(retired)], states[1 : len(retired) + 1, :32]
        registers = before[:, :32].copy()
        registers[np.arange(len(retired)), retired["rd_addr"]] = retired["rd_wdata"]
        wrong = (retired["pc_rdata"] != before[:, 32]) | (registers != after).any(axis=1)
        first = wrong.argmax()
        assert not wrong.any(), (
            f"{settings}: QEMU ran {before[first, 32]:#x} after {before[first - 1, 32]:#x} and left"
            f" {after[first].tolist()}; the core retired {retired[first]}"
        )
    return console, retired


@pytest.mark.parametrize("seed", seeds(4, 200))
def test_random_streams(tmp_path, seed):
    _, retired = check_against_qemu(streams.build(tmp_path, seed, 2500))
    assert len(retired) > 10_000
    assert retired["trap"].sum() > 100


@pytest.mark.parametrize(("flags", "arch"), [("-O0", "rv32i"), ("-Os -flto", "rv32imc")])
def test_programs_that_use_picolibc(tmp_path, flags, arch):
    files = {"main.c": LIBRARY_PROGRAM}
    elf = firmware.build(tmp_path, files, *flags.split(), arch=arch)
    console, _ = check_against_qemu(elf)
    assert console.startswith("5 0 3 1 ")
