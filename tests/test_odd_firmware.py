# SPDX-License-Identifier: Apache-2.0
"""Hand-written code that moves the stack pointer, with one task or two."""

import pytest

from support import firmware
from support.tool import by_name, bystander, parse_csv
from support.trial import TAPS, Trial

REGISTERS = ["ra", *(f"x{number}" for number in range(5, 32))]

# A frame holds mepc, then the registers.
HANDLER = """
    .text
    .balign 4
    .global handler
handler:
    addi sp, sp, -128
    {save}
    csrr t0, mepc
    addi t0, t0, 4
    sw t0, 0(sp)
    mv a0, sp
    call schedule
    {take_stack}
    lw t0, 0(sp)
    csrw mepc, t0
    {restore}
    addi sp, sp, 128
    mret
"""

# Both tasks trap at one instruction, so the address that resumes does not tell them apart.
TASKS = """
#define KEEP __attribute__((noipa))
void handler(void);
volatile int sink;
unsigned stack[512], *frames[2], *next_frame;
int current, rounds;
KEEP unsigned *schedule(unsigned *frame)
{
    frames[current] = frame;
    current = (current + 1) % TASK_COUNT;
    return next_frame = frames[current];
}
KEEP void work(int length)
{
    while (length--)
        sink++;
    __asm__ volatile("ecall" ::: "memory");
    sink++;
}
KEEP void task(void)
{
    for (int length = current ? 100 : 1; rounds < 10; rounds++)
        work(length);
    *(volatile int *)0x100000 = 0x5555;
    for (;;) {}
}
int main(void)
{
    __asm__ volatile("csrw mtvec, %0" ::"r"(handler));
    frames[1] = stack + 400;
    frames[1][0] = (unsigned)task;
    task();
}
"""

WAYS = {
    "loaded": "lw sp, next_frame",
    "returned": "mv sp, a0",
    "split": "lw sp, next_frame; j restore; .global restore; restore:",
}

SPLIT_SWAP = """
    .text
    .global swap, restore
swap:
    sw sp, 0(a0)
    sw ra, 4(a0)
    lw sp, 0(a1)
restore:
    lw ra, 4(a1)
    ret
"""

COROUTINES = """
void swap(void **from, void **to);
void *contexts[2][2];
int current, rounds, stack[256];
void work(void) { current ^= 1; swap(contexts[current ^ 1], contexts[current]); }
void task(void) { while (rounds++ < 10) work(); *(volatile int *)0x100000 = 0x5555; for (;;) {} }
int main(void) { contexts[1][0] = stack + 256; contexts[1][1] = task; task(); }
"""


def build(folder, way, task_count):
    save = "; ".join(f"sw {name}, {4 * slot}(sp)" for slot, name in enumerate(REGISTERS, 1))
    handler = HANDLER.format(save=save, restore=save.replace("sw", "lw"), take_stack=WAYS[way])
    files = {"main.c": TASKS, "handler.S": handler}
    return firmware.build(folder, files, "-O2", f"-DTASK_COUNT={task_count}")


@pytest.mark.parametrize("way", WAYS)
def test_tasks_that_trap_at_one_address_get_no_time(tmp_path, way):
    elf = build(tmp_path, way, 2)
    for tap in TAPS:
        done = bystander("observe", elf, "-w", "work", "--tap", tap, "--format", "csv", status=1)
        row = by_name(parse_csv(done.stdout))["work"]
        assert "another task" in done.stderr
        assert (row["calls"], row["unfinished"], row["max"]) == ("11", "11", "")


@pytest.mark.parametrize("way", WAYS)
def test_a_handler_that_reloads_the_only_stack_is_timed(tmp_path, way):
    trial = Trial(build(tmp_path, way, 1))
    for tap in TAPS:
        row = by_name(trial.check(["work", "schedule"], tap))["work"]
        assert (row["calls"], row["unfinished"]) == ("10", "0")


@pytest.mark.parametrize("tap", TAPS)
def test_a_switch_that_ends_under_another_symbol_is_seen(tmp_path, tap):
    elf = firmware.build(tmp_path, {"main.c": COROUTINES, "swap.S": SPLIT_SWAP}, "-O0")
    done = bystander("observe", elf, "-w", "work", "--tap", tap, "--format", "csv", status=1)
    row = by_name(parse_csv(done.stdout))["work"]
    assert "changed stacks in restore" in done.stderr
    assert (row["calls"], row["unfinished"], row["max"]) == ("10", "10", "")
