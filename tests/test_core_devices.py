# SPDX-License-Identifier: Apache-2.0
"""The reference SoC's peripherals and settings, and target/'s start-up and trap handling."""

import numpy as np
import pytest

from support import firmware, qemu, simulator
from support.tool import execute

PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>
#include "soc.h"
#define SHOW(value) printf("%s = %lx\n", #value, (unsigned long)(value))
#define CHECK(condition) if (!(condition)) exit(__LINE__)
#define UART(offset) SOC_REG8(SOC_UART_DATA + (offset))
#line 1
"""

SHARED_WITH_QEMU = r"""
static volatile uint32_t cause, served, identity;
SOC_HANDLER void soc_timer_handler(void) { cause = SOC_CSR_READ(mcause); soc_set_timer(-1); }
SOC_HANDLER void soc_software_handler(void) { cause = SOC_CSR_READ(mcause); SOC_REG(SOC_MSIP) = 0; }
void soc_device_handler(uint32_t source) { served = source; identity = UART(2); UART(1) = 0; }

int main(void)
{
    uint8_t at_reset[8];
    for (int i = 1; i < 8; i++)
        at_reset[i] = UART(i);
    for (int i = 1; i < 8; i++)
        SHOW(at_reset[i]);
    UART(3) = 0x83, UART(0) = 3, UART(1) = 1;
    uint32_t divisor = UART(1) << 8 | UART(0);
    UART(3) = 3, UART(2) = 1, UART(7) = 0x5A;
    SHOW(divisor), SHOW(UART(1)), SHOW(UART(2)), SHOW(UART(3)), SHOW(UART(7));

    SOC_REG(SOC_PLIC_PRIORITY(SOC_SOURCE_UART)) = 2;
    SOC_REG(SOC_PLIC_THRESHOLD) = 2;
    SOC_REG(SOC_PLIC_ENABLE) |= 1 << SOC_SOURCE_UART;
    UART(1) = 2;
    uint32_t masked = served, pending = SOC_REG(SOC_PLIC_PENDING);
    SOC_REG(SOC_PLIC_THRESHOLD) = 1;
    while (!served)
        continue;
    SHOW(masked), SHOW(pending), SHOW(served), SHOW(identity), SHOW(SOC_REG(SOC_PLIC_CLAIM));
    SHOW(SOC_REG(SOC_PLIC_ENABLE)), SHOW(SOC_REG(SOC_PLIC_PRIORITY(SOC_SOURCE_UART)));

    uint64_t due = soc_time() + 3000;
    SOC_CSR_CLEAR(mstatus, SOC_MSTATUS_MIE);
    soc_set_timer(due);
    SOC_CSR_SET(mie, SOC_MIE_TIMER | SOC_MIE_SOFTWARE);
    while (!(SOC_CSR_READ(mip) & SOC_MIE_TIMER))
        __asm__ volatile("wfi");
    SHOW(soc_time() >= due), SHOW(cause);
    SOC_CSR_SET(mstatus, SOC_MSTATUS_MIE);
    SHOW(cause);
    cause = 0;
    SOC_REG(SOC_MSIP) = 1;
    while (!cause)
        continue;
    SHOW(cause), SHOW(SOC_CSR_READ(mip)), SHOW(SOC_CSR_READ(mhartid));

    SOC_CSR_WRITE(pmpaddr0, -1); SOC_CSR_WRITE(pmpcfg0, 0xF); SOC_CSR_WRITE(satp, 0);
    SOC_CSR_WRITE(medeleg, 0); SOC_CSR_WRITE(mideleg, 0); SOC_CSR_WRITE(mcounteren, 7);
    SHOW(SOC_CSR_READ(misa) & 0xC0001104);
    return 42;
}
"""

COUNTERS = r"""
int main(void)
{
    uint32_t cycle, time, first, second;
    soc_set_timer(0);
    __asm__ volatile("rdcycle %0; rdtime %1; rdinstret %2; nop; rdinstret %3"
                     : "=r"(cycle), "=r"(time), "=r"(first), "=r"(second));
    CHECK(time - cycle == 2 && second - first == 2);

    SOC_CSR_WRITE(mcycle, -20); SOC_CSR_WRITE(minstret, -5); SOC_REG(SOC_MTIME) = -20;
    soc_set_timer(0x100000010);
    CHECK(!(SOC_CSR_READ(mip) & SOC_MIE_TIMER));
    SOC_CSR_SET(mie, SOC_MIE_TIMER); SOC_CSR_CLEAR(mstatus, SOC_MSTATUS_MIE);
    __asm__ volatile("wfi");
    CHECK(SOC_CSR_READ(mcycleh) == 1 && SOC_CSR_READ(instreth) == 1 && SOC_CSR_READ(timeh) == 1);

    SOC_CSR_WRITE(mcountinhibit, 5);
    cycle = SOC_CSR_READ(mcycle), first = SOC_CSR_READ(minstret);
    CHECK(cycle == SOC_CSR_READ(mcycle) && first == SOC_CSR_READ(minstret));
    return 0;
}
"""

SETTINGS = r"""
static volatile uint32_t data[3][512];

__attribute__((noinline)) static uint32_t measure(void)
{
    SOC_REG(SOC_CACHE) = SOC_REG(SOC_CACHE);
    uint32_t start = SOC_CSR_READ(mcycle);
    for (int i = 0; i < 300; i++)
        data[i % 3][i % 40];
    return SOC_CSR_READ(mcycle) - start;
}

int main(void)
{
    uint32_t before = measure(), was[4];
    for (int i = 0; i < 4; i++)
        was[i] = SOC_REG(SOC_PIPELINE + 4 * i);
    SOC_REG(SOC_PIPELINE) = 0, SOC_REG(SOC_CACHE) = 1;
    SOC_REG(SOC_CACHE_SEED) = 77, SOC_REG(SOC_WAIT_STATES) = 3;
    printf("%lu %lu %lu %lu %lu %lu", before, measure(), was[0], was[1], was[2], was[3]);
    return SOC_REG(SOC_CLOCK_HZ) != 50000000;
}
"""

DMA = r"""
static volatile uint32_t from[4] = {1, 2, 3, 4}, to[5], status;
void soc_device_handler(uint32_t source)
{
    CHECK(source == SOC_SOURCE_DMA);
    status = SOC_REG(SOC_DMA_STATUS);
    SOC_REG(SOC_DMA_STATUS) = 0;
}

static uint32_t copy(volatile void *source, volatile void *destination, uint32_t words)
{
    status = 0;
    SOC_REG(SOC_DMA_SOURCE) = (uint32_t)source;
    SOC_REG(SOC_DMA_DESTINATION) = (uint32_t)destination;
    SOC_REG(SOC_DMA_WORDS) = words;
    while (!status)
        continue;
    return status;
}

int main(void)
{
    SOC_REG(SOC_PLIC_PRIORITY(SOC_SOURCE_DMA)) = 1;
    SOC_REG(SOC_PLIC_ENABLE) |= 1 << SOC_SOURCE_DMA;
    CHECK(copy(from, to, 0) == SOC_DMA_DONE && to[0] == 0 && to[3] == 0);
    CHECK(copy(from, to, 4) == SOC_DMA_DONE && to[0] == 1 && to[3] == 4 && to[4] == 0);
    CHECK(copy(0, to, 4) == (SOC_DMA_DONE | SOC_DMA_FAILED) && to[0] == 1);
    CHECK(copy(from, (void *)0x87FFFFF8, 4) == (SOC_DMA_DONE | SOC_DMA_FAILED));
    CHECK(SOC_REG(SOC_DMA_WORDS) == 2 && SOC_REG(0x87FFFFFC) == 2);
    return 0;
}
"""


def build(folder, text):
    return firmware.build(folder, {"main.c": PRELUDE + text}, "-O2")


def test_devices_answer_as_qemus_do(tmp_path):
    elf = build(tmp_path, SHARED_WITH_QEMU)
    expected = qemu.run(elf, status=42).stdout
    assert "served = a\n" in expected
    for settings in ({}, {"wait_states": 2, "cache": 1}):
        done = simulator.run(elf, status=3, **settings)
        assert done.stdout == expected
        assert simulator.ending(done)["code"] == 42


def test_counters(tmp_path):
    simulator.run(build(tmp_path, COUNTERS))


def test_mcycle_counts_from_the_release_of_reset(tmp_path):
    elf = build(tmp_path, 'int main(void) { __asm__ volatile("csrr t6, mcycle"); return 0; }')
    simulator.run(elf, log="log")
    rows = simulator.read_log("log")
    [cycle] = np.flatnonzero(rows["rd_addr"] == 31)
    assert rows["rd_wdata"][cycle] == cycle - 2  # Read in the first of two cycles, reported after.


def test_settings_made_by_firmware_equal_those_made_at_reset(tmp_path):
    elf = build(tmp_path, SETTINGS)
    default = simulator.run(elf, pipeline=1, cache=0, cache_seed=0).stdout.split()
    preset = simulator.run(elf, pipeline=0, cache=1, cache_seed=77, wait_states=3).stdout.split()
    assert (default[2:], preset[2:]) == (["1", "0", "0", "0"], ["0", "1", "77", "3"])
    assert default[0] != default[1] == preset[0] == preset[1]


@pytest.mark.parametrize("cache", [0, 1])
def test_dma(tmp_path, cache):
    simulator.run(build(tmp_path, DMA), cache=cache, wait_states=cache)


def test_the_load_has_its_rate_exactly(tmp_path):
    elf = build(tmp_path, 'int main(void) { for (;;) __asm__ volatile("wfi"); }')
    for rate_hz in (0, 1000, 77_777, 300_001):
        simulator.run(elf, log="log", limit=200_000, status=3, interrupts=rate_hz)
        cycles = np.flatnonzero(simulator.read_log("log")["intr"])
        assert abs(len(cycles) - 200_000 * rate_hz / 50e6) < 1.5
        steady = cycles[cycles > 2000]
        ideal = np.arange(len(steady)) * 50e6 / max(rate_hz, 1)
        assert (abs(steady - steady[:1] - ideal) < 1).all()


@pytest.mark.parametrize(
    ("code", "cause", "value"),
    [
        ("here: .word 0x0000700B", 2, 0x700B),
        ("here: ecall", 11, 0),
        ("li sp, 0x300; here: sw ra, 4(sp)", 7, 0x304),
        ("li t0, 0x87FFFFFE; here: lw t0, 0(t0)", 5, 0x88000000),
        ("here = 0x400; jr 0x400(zero)", 1, 0x400),
        ("here = 0x87FFFFFE; li t0, here; li t1, 3; sh t1, 0(t0); jr t0", 1, 0x88000000),
        ("li t0, 0x80; csrs mie, t0; here: nop", 0x80000007, 0),
        ("csrw mtvec, zero; here: ebreak", 3, 0),
        (
            "li t0, 0x0C000028; li t1, -1; sw t1, 0(t0); li t0, 0x0C002000;"
            "sw t1, 0(t0); li t0, 0x10000001; sb t1, 0(t0); here: j here",
            0x8000000B,
            0,
        ),
    ],
)
def test_a_trap_with_no_handler_is_reported(tmp_path, code, cause, value):
    elf = build(tmp_path, f'int main(void) {{ __asm__ volatile(".globl here; {code}"); }}')
    symbols = execute(f"{firmware.PREFIX}nm", elf).stdout.splitlines()
    [here] = [int(line.split()[0], 16) for line in symbols if line.endswith(" here")]
    end = simulator.ending(simulator.run(elf, status=3))
    assert (end["ending"], end["cause"], end["pc"], end["value"]) == ("trapped", cause, here, value)


def test_abort_exits_as_a_signal_would(tmp_path):
    done = simulator.run(build(tmp_path, "int main(void) { abort(); }"), status=3)
    assert simulator.ending(done)["code"] == 134
