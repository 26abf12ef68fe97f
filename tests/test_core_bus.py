# SPDX-License-Identifier: Apache-2.0
"""The reference SoC's bus obeys AHB-Lite and marks every jump, and its timing is as documented."""

from itertools import pairwise

import numpy as np
import pytest

from support import firmware, seeds, simulator, streams
from support.tool import execute

IDLE, NONSEQ = 0, 2
JUMP, INTERRUPT, EXCEPTION = 1, 3, 5
RAM = range(0x80000000, 0x88000000)
SETTINGS = (
    {},
    {"pipeline": 0},
    {"wait_states": 3},
    {"cache": 1, "cache_seed": 0, "wait_states": 1},
    {"cache": 1, "cache_seed": 9, "pipeline": 0},
)

# Load interrupts and DMA transfers land among calls, misaligned accesses, divisions and faults.
BUSY_PROGRAM = r"""
#include <string.h>
#include "soc.h"

static uint32_t from[64], to[64], faults;
static volatile struct __attribute__((packed)) { char pad; uint32_t word; } odd;

SOC_HANDLER void soc_exception_handler(void)
{
    faults++;
    SOC_CSR_WRITE(mepc, SOC_CSR_READ(mepc) + 4);
}

__attribute__((noinline)) static uint32_t sum(uint32_t n) { return n ? n + sum(n - 1) / 1 : 0; }

int main(void)
{
    for (uint32_t round = 1; round <= 30; round++) {
        for (uint32_t i = 0; i < 64; i++)
            from[i] = to[63 - i] * 31 + i + round;
        SOC_REG(SOC_DMA_SOURCE) = (uint32_t)from;
        SOC_REG(SOC_DMA_DESTINATION) = (uint32_t)to;
        SOC_REG(SOC_DMA_WORDS) = 64;
        uint32_t word;
        __asm__ volatile("sw %2, 1(%1); lw %0, 1(%1); lw zero, 0(zero)"
                         : "=&r"(word) : "r"(&odd), "r"(round * 0x01020304) : "memory");
        if (word / round != 0x01020304 || sum(round) != round * (round + 1) / 2)
            return 1;
        while (SOC_REG(SOC_DMA_STATUS) != SOC_DMA_DONE)
            continue;
        __asm__ volatile("" ::: "memory");
        if (memcmp(from, to, sizeof to) || faults != round)
            return 2;
    }
    return soc_load_interrupts < 10;
}
"""


@pytest.fixture(scope="module", params=seeds(1, 30))
def stream(request, tmp_path_factory):
    return streams.build(tmp_path_factory.mktemp("stream"), 1000 + request.param, 2000)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("busy"), {"main.c": BUSY_PROGRAM}, "-O1")


def signals(elf, **settings):
    simulator.run(elf, log="log", **settings)
    return simulator.read_log("log")


def transfers(rows):
    """The address phase of each completed transfer, and the cycles that its data phase waited."""
    ready = np.flatnonzero(rows["hready"])
    active = rows["htrans"][ready[:-1]] == NONSEQ
    return rows[ready[:-1][active]], (np.diff(ready) - 1)[active]


def check_protocol(rows):
    assert np.isin(rows["htrans"], (IDLE, NONSEQ)).all()
    active, ready, error = rows["htrans"] == NONSEQ, rows["hready"] == 1, rows["hresp"] == 1
    assert not (rows["haddr"] % (1 << rows["hsize"]))[active].any(), "misaligned transfer"
    assert not rows["hburst"][active].any()
    for name in ("htrans", "haddr", "hwrite", "hsize", "hprot", "hmaster"):
        assert (rows[name][1:] == rows[name][:-1])[(active & ~ready)[:-1]].all(), f"{name} moved"
    assert (rows["hwdata"][1:] == rows["hwdata"][:-1])[~ready[:-1]].all(), "hwdata moved"
    assert (ready & ~error)[1:][(ready & ~active)[:-1]].all(), "IDLE was not answered at once"
    assert ((error & ~ready)[:-1] == (error & ready)[1:]).all(), "errors take two cycles"
    assert error.any()


def marked_jumps(rows):
    """(kind, origin, target) for each mark. It also checks that other fetches are in sequence."""
    core = rows[(rows["hready"] == 1) & (rows["hmaster"] == 0)]
    jumps, mark, following = [], None, None
    for htrans, address, size, kind, hprot in core[
        ["htrans", "haddr", "hsize", "hburst", "hprot"]
    ].tolist():
        if htrans == IDLE and kind:
            assert (mark, size, hprot & 1) == (None, 1, 0)
            mark = (kind, address)
        elif htrans == NONSEQ and hprot & 1:
            assert mark is None, "a data transfer between a mark and its fetch"
        elif htrans == NONSEQ:
            assert size == (1 if address & 2 else 2)
            if mark:
                jumps.append((*mark, address))
            else:
                assert following in (None, address)
            mark, following = None, (address | 3) + 1
    return jumps


def instructions(elf):
    """Each instruction's mnemonic by its address, from objdump."""
    execute(f"{firmware.PREFIX}strip", elf, "-o", "stripped")  # Many symbols slow objdump down.
    listing = execute(f"{firmware.PREFIX}objdump", "-d", "-Mno-aliases", "stripped").stdout
    fields = (line.split("\t") for line in listing.splitlines())
    return {int(f[0].strip(" :"), 16): f[2].removeprefix("c.") for f in fields if len(f) > 2}


def retired_jumps(rows, names):
    """The same from the retire port, and the branches to the next instruction, which it hides."""
    retired = rows[rows["valid"] == 1][["pc_rdata", "pc_wdata", "compressed", "trap", "intr"]]
    jumps, hidden = [], set()
    for (pc, target, compressed, trap, _), (arrival, *_, intr) in pairwise(retired.tolist()):
        name = names.get(pc, "")
        if trap:
            jumps.append((EXCEPTION, pc, target))
        elif target != pc + 4 - 2 * compressed or name.startswith(("j", "mret", "fence.i")):
            jumps.append((JUMP, pc, target))
        elif name.startswith("b"):
            hidden.add((JUMP, pc, target))
        if intr and not trap:
            jumps.append((INTERRUPT, target, arrival))
        else:
            assert (arrival, intr) == (target, trap)
    return jumps, hidden


def check_bus(elf, names, **settings):
    rows = signals(elf, **settings)
    check_protocol(rows)
    expected, hidden = retired_jumps(rows, names)
    marked = [jump for jump in marked_jumps(rows) if jump not in hidden]
    assert marked == [jump for jump in expected if jump not in hidden]
    assert {kind for kind, _, _ in marked} == {JUMP, INTERRUPT, EXCEPTION}
    assert not (rows["valid"][:-1] & rows["intr"][1:]).any()
    return rows


def test_bus_under_random_streams(stream):
    names = instructions(stream)
    for settings in SETTINGS:
        check_bus(stream, names, **settings)


def test_bus_under_dma_and_interrupts(busy):
    names = instructions(busy)
    for settings in SETTINGS:
        rows = check_bus(busy, names, interrupts=70_001, **settings)
        assert transfers(rows)[0]["hmaster"].sum() == 30 * 64 * 2


@pytest.mark.parametrize("pipeline", [0, 1])
def test_each_instruction_takes_its_documented_time(stream, pipeline):
    names, rows = instructions(stream), signals(stream, pipeline=pipeline)
    cycles = np.flatnonzero(rows["valid"])
    data = np.cumsum((rows["htrans"] == NONSEQ) & (rows["hprot"] & 1 == 1))
    marks = np.cumsum(rows["hburst"] != 0)
    seen = set()
    for before, cycle in pairwise(cycles.tolist()):
        row = rows[cycle]
        name = names.get(int(row["pc_rdata"]), "")
        if row["trap"] or row["intr"]:
            continue
        expected = 1 + data[cycle - 1] - data[before - 1]
        if name.startswith(("mul", "csr", "wfi")):
            expected = 2
        elif name.startswith(("div", "rem")):
            expected = 34
        if marks[before - 1] != marks[before - 2]:
            expected += 2 + (row["pc_rdata"] % 4 == 2 and not row["compressed"])
        elif not pipeline:
            start = int(row["pc_rdata"])
            expected += 2 * ((start - 1) // 4 != (start + (1 if row["compressed"] else 3)) // 4)
        assert cycle - before == expected, f"{name} at {row['pc_rdata']:#x}"
        seen.add(name)
    assert seen >= set(streams.REGISTER_OPERATIONS)


@pytest.mark.parametrize("pipeline", [0, 1])
def test_wait_states_only_stretch_transfers(stream, pipeline):
    fast, slow = (signals(stream, pipeline=pipeline, wait_states=waits) for waits in (0, 5))
    for name in ("htrans", "haddr", "hburst"):
        steps = fast[name][fast["hready"] == 1], slow[name][slow["hready"] == 1]
        assert np.array_equal(steps[0][: len(steps[1])], steps[1])
    failed = (slow["hresp"] & slow["hready"])[np.flatnonzero(slow["hready"])[1:]]
    active = slow["htrans"][np.flatnonzero(slow["hready"])[:-1]] == NONSEQ
    assert (transfers(slow)[1] == np.where(failed[active], 1, 5)).all()


def test_nothing_is_prefetched_with_the_pipeline_off(stream):
    def unused_words(pipeline):
        rows = signals(stream, pipeline=pipeline)
        retired, (phases, _) = rows[rows["valid"] == 1], transfers(rows)
        ends = retired["pc_rdata"] + 2 * (1 - retired["compressed"])
        fetched = phases["haddr"][phases["hprot"] & 1 == 0][:-4]
        return set(fetched >> 2) - set(retired["pc_rdata"] >> 2) - set(ends >> 2)

    assert not unused_words(0)
    assert len(unused_words(1)) > 100


def test_the_cache_is_two_way_lru(stream):
    phases, waits = transfers(signals(stream, cache=1, cache_seed=0, wait_states=2))
    sets, emptying, evictions = [[] for _ in range(128)], 128, 0
    for (address, write), waited in zip(phases[["haddr", "hwrite"]].tolist(), waits, strict=True):
        if address not in RAM:
            continue
        line, lines = address // 16, sets[address // 16 % 128]
        if write:
            assert waited == 2
            continue
        assert waited == (0 if line in lines else 4 * 3 + emptying)
        evictions += line not in lines and len(lines) == 2
        lines[:] = [line, *(other for other in lines if other != line)][:2]
        emptying = 0
    assert evictions > 1000


def test_a_cache_seed_fixes_the_evictions(stream):
    def cycles(seed):
        return simulator.ending(simulator.run(stream, cache=1, cache_seed=seed))["cycles"]

    times = [cycles(seed) for seed in range(1, 7)]
    assert len(set(times)) > 3
    assert cycles(1) == times[0]
