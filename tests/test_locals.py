# SPDX-License-Identifier: Apache-2.0
"""Locals on the stack: their values against the same C code on the host."""

import pytest

from support import twin
from support.tool import bystander
from support.trial import TAPS

FRAMES = r"""
#define PUT(function, name, value) \
    do { name = value; NOTE(#function "::" #name " %lld", (long long)name); } while (0)

NOINLINE void scribble(void) { volatile int junk[24]; for (int i = 0; i < 24; i++) junk[i] = ~i; }
NOINLINE void poke(volatile int *p) { *p = draw(); NOTE("nest::mine %d", *p); }

NOINLINE void nest(int depth, volatile int *outer) {
    volatile int mine;
    PUT(nest, mine, depth);
    if (outer) poke(outer);
    if (depth > 0) nest(depth - 1, &mine);
    scribble();
    PUT(nest, mine, mine + 1);
}

NOINLINE int leaf(int k) {
    volatile short cell[6];
    volatile int64_t wide;
    cell[k % 6] = k; NOTE("leaf::cell[%d] %d", k % 6, k);
    PUT(leaf, wide, draw64());
    return cell[k % 6];
}

NOINLINE void blocks(void) {
    { volatile int first; KEEP(first); PUT(blocks, first, draw() >> 1); scribble(); }
    { volatile int second; KEEP(second); second = 5; scribble(); }
}

NOINLINE void grows(unsigned n) {
    volatile int fixed;
    PUT(grows, fixed, n);
    for (int i = 1; i < 3; i++) {
        volatile char varying[n % 37 * i + 1];
        leaf(n);
        varying[0] = 1;
        nest(1, 0);
    }
    volatile char *more = __builtin_alloca((n ^ 0x55) / 3 + 1);
    leaf(n + 1);
    more[0] = 2;
    PUT(grows, fixed, -n);
}

int main(void) {
    for (int i = 0; i < 5; i++) {
        nest(i, 0); scribble(); leaf(i); scribble(); blocks(); grows(draw() >> 24); scribble();
    }
    return 0;
}
"""
SELECTORS = ["nest::mine", "leaf::cell", "leaf::wide", "blocks::first", "grows::fixed"]


@pytest.mark.parametrize("build", twin.BUILDS)
def test_locals_have_the_hosts_values(tmp_path, build):
    expected = twin.on_host(tmp_path, FRAMES)
    elf = twin.build(tmp_path, FRAMES, build)
    for tap, settings in twin.TARGETS:
        assert twin.in_main(elf, SELECTORS, tap, **settings) == expected, settings


@pytest.mark.parametrize("platform", ["picorv32", "vexriscv-min"])
@pytest.mark.parametrize("tap", TAPS)
def test_other_cores_give_the_same_values(tmp_path, platform, tap):
    seen = twin.on_core(tmp_path, FRAMES, SELECTORS, platform, tap)
    assert seen == twin.on_host(tmp_path, FRAMES)


def test_a_local_that_is_at_times_in_a_register_is_refused(tmp_path):
    source = """void use(int *);
        NOINLINE int mixed(int n) { int x = n * n; idle(x); x = draw(); use(&x); return x; }
        NOINLINE int spill(int a, int b, int c, int d, int e, int f, int g, int h, int n) {
            while (n > 3) idle(n = n / 2 + a);
            return n + b + c + d + e + f + g + h;
        }
        int main(void) { return spill(0, 0, 0, 0, 0, 0, 0, 0, mixed(2)); }"""
    elf = twin.build(tmp_path, source, **{"use.c": "void use(int *p) { *p = 0; }"})
    for name in ("spill::n", "mixed::n"):
        message = bystander("observe", elf, "-w", name, status=2).stderr
        assert name in message and "register" in message and "volatile" in message


ORDINARY = r"""
void use(int *p, const char *name);
#define SEEN(name, value) NOTE(name " %d", value)
static inline __attribute__((always_inline)) void inner(int n) { int t = n; use(&t, 0); }
NOINLINE int shares(int n) {
    { int before = n + 1; use(&before, 0); }
    inner(n + 2);
    int x = n; SEEN("shares::x", x);
    use(&x, "shares::x");
    x += 3; SEEN("shares::x", x);
    use(&x, "shares::x");
    return x;
}
NOINLINE int takes(int n) { SEEN("takes::n", n); use(&n, "takes::n"); return n; }
int main(void) { volatile int k = 3; return shares(k) + takes(k) == 0; }
"""
USE = """void use(int *p, const char *name) { *p += 100; if (name) NOTE("%s %d", name, *p); }"""


@pytest.mark.parametrize("build", twin.BUILDS)
def test_a_local_whose_address_is_taken_need_not_be_volatile(tmp_path, build):
    elf = twin.build(tmp_path, ORDINARY, build, **{"use.c": twin.PRELUDE + USE})
    assert twin.in_main(elf, ["shares::x", "takes::n"]) == twin.on_host(tmp_path, ORDINARY + USE)


ESCAPES = r"""
#include <setjmp.h>
static jmp_buf home;
NOINLINE void scribble(void) { volatile int junk[64]; for (int i = 0; i < 64; i++) junk[i] = ~i; }
NOINLINE void dive(int depth) {
    volatile int mine = depth; NOTE("dive::mine %d", depth);
    if (depth == 0) longjmp(home, 1);
    dive(depth - 1);
    mine = -1;
}
int main(void) {
    for (volatile int i = 0; i < 4; i++) {
        if (!setjmp(home)) dive(i);
        scribble();
    }
    return 0;
}
"""


@pytest.mark.parametrize("tap", TAPS)
def test_frames_that_longjmp_left_are_gone(tmp_path, tap):
    elf = twin.build(tmp_path, ESCAPES)
    assert twin.in_main(elf, ["dive::mine"], tap) == twin.on_host(tmp_path, ESCAPES)


REENTERED = r"""
NOINLINE int work(int n) {
    if (n == 0) return 0;
    volatile int mine = n;
    idle(n & 3);
    return mine;
}
static int ticks;
SOC_HANDLER void soc_timer_handler(void) {
    work(--ticks);
    soc_set_timer(soc_time() + 170 + ticks % 29u);
}
int main(void) {
    soc_set_timer(0);
    SOC_CSR_SET(mie, 0x80);
    for (int i = 0; i < 600; i++) work(i & 1 ? i : 0);
    SOC_CSR_CLEAR(mie, 0x80);
    return 0;
}
"""


@pytest.mark.parametrize("tap", TAPS)
def test_a_handler_calls_the_function_that_it_interrupted(tmp_path, tap):
    elf = twin.build(tmp_path, REENTERED)
    for kind in ("write", "read"):
        values = [int(value) for _, value in twin.in_main(elf, ["work::mine@rw"], tap, kind)]
        in_handler = [value for value in values if value < 0]
        assert [value for value in values if value >= 0] == list(range(1, 600, 2))
        assert len(in_handler) > 50 and in_handler == list(range(-1, -len(in_handler) - 1, -1))


SWITCH = """
    .globl swap; .type swap, @function
swap:
    addi sp, sp, -64
    .set at, 0
    .irp r, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    sw \\r, at(sp); .set at, at + 4
    .endr
    sw sp, 0(a0); lw sp, 0(a1)
    .set at, 0
    .irp r, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    lw \\r, at(sp); .set at, at + 4
    .endr
    addi sp, sp, 64; ret
    .size swap, . - swap
"""
COROUTINES = r"""
void swap(uint32_t **save, uint32_t **load);
static uint32_t other_stack[256] __attribute__((aligned(16)));
static uint32_t *saved[2] = {0, other_stack + 240};
NOINLINE void turn(int who, int n) {
    volatile int mine = n;
    swap(&saved[who], &saved[!who]);
    mine = n + 1;
}
static void other(void) { for (int n = 100;; n += 2) turn(1, n); }
int main(void) {
    other_stack[240] = (uint32_t)other;
    for (int n = 0; n < 6; n += 2) turn(0, n);
    return 0;
}
"""


@pytest.mark.parametrize("tap", TAPS)
def test_each_stack_has_its_own_frames(tmp_path, tap):
    elf = twin.build(tmp_path, COROUTINES, **{"swap.s": SWITCH})
    values = [int(row["value"]) for row in twin.events(elf, ["turn::mine"], tap)]
    assert values == [0, 100, 1, 2, 101, 102, 3, 4, 103, 104, 5]


TASKS = r"""
#include "kernel/kernel.h"
volatile uint64_t shared = 1;
NOINLINE void put(uint32_t n) { volatile uint64_t mine = n * 0x100000001ULL; shared = mine; }
static void rival(void *first) {
    for (uint32_t n = (uint32_t)first;;) {
        kernel_sleep_until(soc_time() + 2500 + (uint32_t)first / 20000 + n % 37);
        for (int k = 0; k < 20; k++) put(n++);
    }
}
int main(void) {
    static kernel_task tasks[3];
    static char stacks[2][2048];
    kernel_start(&tasks[0], "main", 1);
    kernel_create(&tasks[1], "low", 2, rival, (void *)0x1000000, stacks[0], 2048);
    kernel_create(&tasks[2], "high", 3, rival, (void *)0x2000000, stacks[1], 2048);
    for (uint32_t n = 0x3000000; n < 0x3002000; n++) put(n);
    return 0;
}
"""


@pytest.mark.parametrize("tap", TAPS)
def test_preemption_tears_nothing(tmp_path, tap):
    kernel = {name: f'#include "kernel/{name}"\n' for name in ("kernel.c", "switch.S")}
    elf = twin.build(tmp_path, TASKS, **kernel)
    seen = twin.in_main(elf, ["shared", "put::mine"], tap)
    for name in ("shared", "put::mine"):
        values = [int(value) for other, value in seen if other == name]
        for first in (0x1000000, 0x2000000, 0x3000000):
            own = [value for value in values if value >> 56 == first >> 24]
            assert len(own) > 500
            assert own == [(first + n) * 0x100000001 for n in range(len(own))]
