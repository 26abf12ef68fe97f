# SPDX-License-Identifier: Apache-2.0
"""Control that leaves the usual order of calls gives exact times, or none and the reason."""

import pytest

from support import firmware
from support.tool import by_name, bystander, parse_csv, table

TAPS = ["bus", "retire"]
PRELUDE = """
#include <setjmp.h>
#define KEEP __attribute__((noipa))
volatile int sink;
KEEP void leaf(void) { sink++; }
"""

COROUTINES = """
struct context { void *sp, *ra; } contexts[2];
int current;
void swap(struct context *from, struct context *to);
__asm__(".text; .global swap; .type swap, @function\\n"
        "swap: sw sp, 0(a0); sw ra, 4(a0); lw sp, 0(a1); lw ra, 4(a1); ret; .size swap, . - swap");
KEEP void yield(void) { current ^= 1; swap(&contexts[current ^ 1], &contexts[current]); sink++; }
KEEP void work(void) { leaf(); yield(); leaf(); sink++; }
KEEP void task(void) { for (;;) { work(); if (current == 0 && sink > 60) return; } }
int stack[256];
int main(void) { contexts[1] = (struct context){stack + 256, task}; task(); return 0; }
"""

LONGJMP = """
jmp_buf places[4];
KEEP void thrower(int to) { leaf(); longjmp(places[to], 1); }
KEEP void guarded(int depth)
{
    if (!setjmp(places[depth]))
        depth < DEPTH ? guarded(depth + 1) : thrower(0);
    sink++;
}
int main(void) { for (int i = 0; i < 5; i++) guarded(0); return 0; }
"""

# No word of the image, and no constant in its code, is the address of `hidden`.
COMPUTED = """
void shown(void);
__asm__(".text; .option push; .option norvc; .global shown, hidden\\n"
        ".type shown, @function; shown: ret; .size shown, 4\\n"
        ".type hidden, @function; hidden: ret; .size hidden, 4; .option pop");
volatile int offset = 4;
int main(void) { ((void (*)(void))((char *)shown + offset))(); return 0; }
"""

TAIL_CHAIN = """
void pong(int n);
KEEP void ping(int n) { if (n > 0) pong(n - 1); }
KEEP void pong(int n) { ping(n); }
int main(void) { ping(LENGTH); leaf(); return 0; }
"""


def observe(tmp_path, source, *options, flags=(), status=0):
    elf = firmware.build(tmp_path, {"main.c": PRELUDE + source}, "-O2", *flags)
    done = bystander("observe", elf, *options, "--format", "csv", status=status)
    return by_name(parse_csv(done.stdout)), done.stderr


@pytest.mark.parametrize("tap", TAPS)
def test_calls_across_a_stack_switch_get_no_time(tmp_path, tap):
    rows, message = observe(tmp_path, COROUTINES, "-w", "work", "leaf", "--tap", tap, status=1)
    assert "changed stacks in swap" in message
    assert int(rows["work"]["calls"]) > 10
    assert rows["work"]["unfinished"] == rows["work"]["calls"]
    assert rows["work"]["max"] == ""
    assert rows["leaf"]["unfinished"] == "0"
    assert rows["leaf"]["min"] == rows["leaf"]["max"]


def test_a_stack_switch_outside_watched_calls_costs_nothing(tmp_path):
    rows, _ = observe(tmp_path, COROUTINES, "-w", "leaf")
    assert int(rows["leaf"]["calls"]) > 20
    assert rows["leaf"]["unfinished"] == "0"


@pytest.mark.parametrize("tap", TAPS)
def test_longjmp_spoils_only_the_calls_it_skips(tmp_path, tap):
    options = ["-w", "guarded", "thrower", "--tap", tap]
    rows, _ = observe(tmp_path, LONGJMP, *options, flags=["-DDEPTH=0"])
    assert (rows["guarded"]["calls"], rows["guarded"]["unfinished"]) == ("5", "0")
    assert (rows["thrower"]["calls"], rows["thrower"]["unfinished"]) == ("5", "5")


def test_longjmp_among_recursive_calls_is_refused(tmp_path):
    rows, message = observe(tmp_path, LONGJMP, "-w", "guarded", flags=["-DDEPTH=3"], status=1)
    assert "several recursive calls" in message
    assert (rows["guarded"]["calls"], rows["guarded"]["unfinished"]) == ("20", "20")


def test_a_computed_pointer_is_refused_with_a_remedy_that_works(tmp_path):
    rows, message = observe(tmp_path, COMPUTED, "-w", "hidden", status=1)
    assert "--flow" in message
    assert (rows["hidden"]["calls"], rows["hidden"]["unfinished"]) == ("1", "1")
    rows, _ = observe(tmp_path, COMPUTED, "-w", "hidden", "--flow")
    assert (rows["hidden"]["calls"], rows["hidden"]["unfinished"]) == ("1", "0")


def test_a_long_tail_chain_ends_together(tmp_path):
    rows, _ = observe(tmp_path, TAIL_CHAIN, "-w", "p?ng", flags=["-DLENGTH=5000"])
    assert (rows["ping"]["calls"], rows["pong"]["calls"]) == ("5001", "5000")
    assert rows["ping"]["total"] == rows["ping"]["max"]
    assert int(rows["ping"]["self_total"]) + int(rows["pong"]["self_total"]) == int(
        rows["ping"]["max"]
    )


def test_depth_past_the_limit_is_refused_and_later_calls_are_timed(tmp_path):
    options = ["-w", "p?ng", "leaf"]
    rows, message = observe(tmp_path, TAIL_CHAIN, *options, flags=["-DLENGTH=530000"], status=1)
    assert "million deep" in message
    assert rows["ping"]["calls"] == "530001"
    assert (rows["leaf"]["calls"], rows["leaf"]["unfinished"]) == ("1", "0")


def test_a_trace_opens_without_its_image(tmp_path):
    trace = tmp_path / "run.trace"
    rows, _ = observe(tmp_path, TAIL_CHAIN, "-w", "*", "-o", trace, flags=["-DLENGTH=3"])
    (tmp_path / "fw.elf").unlink()
    assert by_name(table("stats", trace)) == rows


INLINE_DATA = """
void outer(void);
__asm__(".text; .global outer, skipper; .type outer, @function; .type skipper, @function\\n"
        "outer: mv t1, ra; call skipper; .option push; .option norvc; nop; .option pop\\n"
        "mv ra, t1; ret; .size outer, . - outer\\n"
        "skipper: addi ra, ra, 4; ret; .size skipper, . - skipper");
int main(void) { outer(); sink++; return 0; }
"""


def test_a_return_past_the_return_site_leaves_no_wrong_self_time(tmp_path):
    rows, message = observe(tmp_path, INLINE_DATA, "-w", "outer", "skipper", status=1)
    assert "not seen to return" in message
    assert rows["outer"]["self_total"] == ""


@pytest.mark.parametrize("option", ["-o", "--console"])
def test_no_output_replaces_the_firmware(tmp_path, option):
    elf = firmware.build(tmp_path, {"main.c": PRELUDE + "int main(void) { return 0; }"})
    before = elf.read_bytes()
    bystander("observe", elf, "-w", "main", option, elf, "--force", status=2)
    assert elf.read_bytes() == before
