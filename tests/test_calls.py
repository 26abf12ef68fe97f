# SPDX-License-Identifier: Apache-2.0
"""Not one phantom or missed call, and not one wrong cycle, on random programs.

`Trial.check` compares every row of `events` and every column of `stats` with the oracle.
"""

import itertools
import random
from collections import Counter

import pytest

from support import LONG, firmware, programs, seeds, shapes, steps
from support.listing import Flow
from support.oracle import Timeline
from support.trial import TAPS, Trial

SETTINGS = [
    {"pipeline": pipeline, "wait_states": wait_states, **cache}
    for wait_states, cache, pipeline in itertools.product(
        (0, 1, 3),
        ({"cache": "off"}, {"cache": "on"}, {"cache": "on", "cache_seed": 7}),
        ("on", "off"),
    )
]
LOAD_HZ = 31_013


def settings_for(seed):
    return random.Random(seed).choice(SETTINGS)


def check_selections(trial, seed, singles):
    """All functions, with and without the flow trace; then a random third; then one at a time."""
    dice = random.Random(seed)
    names = sorted(trial.listing.names[address][0] for address in trial.timeline("retire").counts())
    names = [name for name in names if "." not in name]
    for tap in TAPS:
        trial.check(["*"], tap)
        trial.check(["*"], tap, ["--flow"])
        trial.check(dice.sample(names, len(names) // 3), tap)
        for name in dice.sample(names, singles):
            trial.check([name], tap)


@pytest.mark.parametrize("seed", seeds(10, 300), ids=lambda seed: str(programs.recipe(seed)))
def test_calls_equal_qemus(tmp_path, seed):
    elf = programs.recipe(seed, traps=("", "direct", "", "vectored")[seed % 4]).build(tmp_path)
    trial = Trial(elf, **settings_for(seed))
    listing = trial.listing
    in_qemu = Timeline(listing, steps.from_qemu(elf, listing)).counts()
    assert sum(in_qemu.values()) > 100
    assert in_qemu[listing.symbols["after_finale"]] == 0
    for tap in TAPS:
        rows = trial.check(["*"], tap)
        assert +Counter({trial.address(row): int(row["calls"]) for row in rows}) == in_qemu
    check_selections(trial, seed, singles=2)


@pytest.fixture(name="plain_elf", scope="module")
def build_plain_program(tmp_path_factory):
    return programs.Recipe(1000, "-Os", flags=("-msave-restore",)).build(
        tmp_path_factory.mktemp("p")
    )


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda s: "-".join(map(str, s.values())))
def test_every_setting_of_the_soc(plain_elf, settings):
    trial = Trial(plain_elf, **settings)
    for tap in TAPS:
        trial.check(["*"], tap)


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("interrupts", [False, True])
def test_each_shape_of_function_watched_alone(tmp_path, tap, interrupts):
    elf = programs.Recipe(1001, traps="direct" * interrupts, interrupts=interrupts).build(tmp_path)
    trial = Trial(elf)
    prefixes = (*shapes.SHAPES, "finale", "after_finale", "trap_", "system_call")
    names = [name for name in trial.listing.symbols if name.startswith(prefixes)]
    assert len(names) > 40
    for name in names:
        trial.check([name], tap)


def test_the_default_handler_takes_the_load_interrupts(plain_elf):
    trial = Trial(plain_elf, interrupts=200_000)
    assert sum(step.trap == "interrupt" for step in trial.steps("retire")) > 10
    check_selections(trial, 0, singles=3)


def landings(trial):
    """The kinds of place that interrupts came just before."""
    listing, run = trial.listing, trial.steps("retire")
    kinds, depth = set(), 0
    for before, step in itertools.pairwise(run):
        came_by = listing.code[before.pc].flow
        depth += bool(before.trap) - (came_by is Flow.TRAP_RETURN and not before.trap)
        if step.trap != "interrupt":
            continue
        kinds.add(f"on {listing.code[step.pc].flow.name}")
        kinds.add(f"after {came_by.name}")  # After a RETURN is on a return site.
        if depth:
            kinds.add("nested")
        if step.pc in listing.ends and came_by is not Flow.TRAP_RETURN:
            entered = came_by is Flow.CALL or listing.enters(before.pc, step.pc)
            kinds.add(f"first instruction, {came_by.name}" if entered else "loop at entry")
    return kinds


EVERY_LANDING = {
    *(f"on {flow.name}" for flow in Flow if flow is not Flow.TRAP_RETURN),
    *(f"after {flow.name}" for flow in Flow),
    *(f"first instruction, {name}" for name in ("CALL", "JUMP", "BRANCH", "PLAIN")),
    "loop at entry",
    "nested",
}


@pytest.mark.parametrize("batch", seeds(1, 30))
def test_interrupts_landing_on_every_kind_of_instruction(tmp_path, batch):
    seen = set()
    for seed in range(6 * batch, 6 * batch + 6):
        traps = ("direct", "vectored")[seed // 2 % 2]
        elf = programs.recipe(seed, traps=traps, interrupts=True).build(tmp_path / str(seed))
        trial = Trial(elf, interrupts=LOAD_HZ, **settings_for(seed))
        seen |= landings(trial)
        assert trial.log["hmaster"].any()
        if traps == "vectored":
            counts, symbols = trial.timeline("retire").counts(), trial.listing.symbols
            assert all(counts[symbols[name]] for name in ("trap_any", "trap_timer", "trap_load"))
        check_selections(trial, seed, singles=3 if LONG else 1)
    assert EVERY_LANDING - seen == set()


@pytest.mark.parametrize("seed", seeds(2, 60))
def test_calls_skipped_by_longjmp_are_unfinished(tmp_path, seed):
    traps = "direct" * (seed % 2)
    elf = programs.recipe(seed, longjmp=True, traps=traps, interrupts=bool(traps)).build(tmp_path)
    trial = Trial(elf, **settings_for(seed))
    assert any(call.exec and not call.finished for call in trial.timeline("bus").calls)
    check_selections(trial, seed, singles=1)
    for tap, selectors in itertools.product(TAPS, (["thrower"], ["guard"], ["guard", "thrower"])):
        trial.check(selectors, tap)


OUTER_SETJMP = """
#include <setjmp.h>
jmp_buf buffers[4];
volatile int sink;
__attribute__((noinline)) void nest(int level) {
    if (!setjmp(buffers[level])) {
        if (level == 3) longjmp(buffers[1], 1);
        nest(level + 1);
    }
    sink++;
}
int main(void) { nest(0); return 0; }
"""


@pytest.mark.parametrize("tap", TAPS)
def test_longjmp_to_an_outer_call_of_the_same_function(tmp_path, tap):
    """Addresses cannot tell which level it lands in. The result is right, or it is withheld."""
    trial = Trial(firmware.build(tmp_path, {"main.c": OUTER_SETJMP}, "-O1"))
    status = trial.observe(["nest"], tap, status=None).returncode
    events = trial.events(status)
    entries = [cycle for cycle, kind, _, _ in events if kind == "enter"]
    returned = [entries.index(cycle - value) for cycle, kind, _, value in events if kind == "exit"]
    assert len(entries) == 4
    assert (status, returned) in ((0, [1, 0]), (1, [1, 0]), (1, [0]), (1, []))


def test_deep_recursion_and_a_long_chain_of_tail_calls(tmp_path):
    source = f"""{shapes.MACROS}
        function deep; push; addi a0, a0, -1; beqz a0, 1f; call deep; 1: pop; ret; end deep
        function ping; addi a0, a0, -1; bnez a0, pong; ret; end ping
        function pong; j ping; end pong
        function main; push; li a0, 3000; call deep; li a0, 3000; call ping; pop; ret; end main
    """
    trial = Trial(firmware.build(tmp_path, {"deep.s": source}))
    for tap in TAPS:
        rows = trial.check(["deep", "ping", "pong"], tap)
        assert [row["calls"] for row in rows] == ["3000", "3000", "2999"]


@pytest.mark.parametrize("count", [500, 1500])
def test_more_points_than_the_table_holds(tmp_path, count):
    """500 functions and their return sites nearly fill the table; 1,500 cannot fit."""
    functions = "".join(
        f"function many{i}; addi a0, a0, 1; {'ret' if i % 3 else f'j many{i + 1}'}; end many{i}\n"
        for i in range(count)
    )
    calls = "".join(f"call many{i}\n" for i in range(count) if i % 7)
    text = f"{shapes.MACROS}{functions}function main; push\n{calls}pop; li a0, 0; ret; end main\n"
    trial = Trial(firmware.build(tmp_path, {"many.s": text}))
    for tap in TAPS:
        assert len(trial.check(["many*"], tap)) == count


OWN_START_UP = {
    "layout.ld": """
        ENTRY(reset)
        SECTIONS { . = 0x80001000; .code : { *(.text*) } .data : { *(.*data*) *(.*bss*) } }""",
    "boot.S": """
        .text
        nop
        .globl reset
        .type reset, @function
        reset: li sp, 0x80080000; call run
        li a0, 0x100000; li a1, 0x5555; sw a1, 0(a0)
        1: j 1b
        .size reset, . - reset""",
    "run.c": """
        volatile int n = 10;
        __attribute__((noinline)) int fib(int k) { return k < 2 ? k : fib(k - 1) + fib(k - 2); }
        void run(void) {
            for (const char *c = fib(n) == 55 ? "right\\n" : "wrong\\n"; *c; c++)
                *(volatile char *)0x10000000 = *c;
        }""",
}


@pytest.mark.parametrize("tap", TAPS)
def test_a_program_that_knows_nothing_of_us(tmp_path, tap):
    trial = Trial(firmware.build(tmp_path, OWN_START_UP, "-O1", start_up=False))
    in_qemu = Timeline(trial.listing, steps.from_qemu(trial.elf, trial.listing)).counts()
    (row,) = trial.check(["f*"], tap)
    assert int(row["calls"]) == in_qemu[trial.address(row)] == 177
    trial.check(["*"], tap)
    assert trial.events()[0] == (0, "enter", trial.listing.entry, None)
    assert "right\n" in trial.observe(["fib"], tap).stderr
