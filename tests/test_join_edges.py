# SPDX-License-Identifier: Apache-2.0
"""Random accesses through casts, in straight code, that lie across the edges of a wide value."""

import random

import pytest

from support import LONG, firmware, twin
from support.tool import bystander, table

LEVELS = ["-O0", "-O2", *(["-Os", "-O1"] if LONG else [])]
HEAD = """typedef uint64_t w8 __attribute__((aligned(4)));
typedef uint64_t b8 __attribute__((aligned(1)));
typedef uint32_t w4, b4 __attribute__((aligned(1)));
#define BOTH(a, b) a, b
volatile uint64_t x = 0x0807060504030201;
"""
CASES, ROOM = 40, 32


def case(dice, n):
    """The text of a variable and of a function that assigns to it, and the values that follow."""
    start = dice.choice((8, 8, 8, 12, 10, 9))
    packed = "" if start == 8 else "__attribute__((packed, aligned(8)))"
    memory, values, statements, places = bytearray(ROOM), [], [], []
    first = dice.choice((-1, 1))
    for k in range(2):
        size, unit = dice.choice((8, 8, 8, 4)), dice.choice((4, 4, 4, 1))
        shift = dice.choice((first * (2 * k - 1) * 4,) * 3 + (0, dice.randint(-7, 7)))
        place = (start + shift + (8 - size) // 2) // unit * unit
        number = 0x0807060504030201 + (k + 1) * 0x1010101010101010
        memory[place : place + size] = number.to_bytes(8, "little")[:size]
        if start - size < place < start + 8:
            values.append(int.from_bytes(memory[start : start + 8], "little"))
        bias = dice.choice((0, 4, 8, place - 8))
        places.append(place - bias)
        lvalue = f"*(volatile {'w' if unit == 4 else 'b'}{size} *)({'pq'[k]} + {bias})"
        statements.append(f"{lvalue} = y + {k + 1} * 0x1010101010101010")
    form = dice.choice(("{};\n{};", "{}, {};", "BOTH({}, {});", "BOTH({}, {});"))
    text = f"""struct {packed} {{ char a[{start}]; uint64_t wide; char b[{ROOM - 8 - start}]; }}
        v{n} __attribute__((section(".data")));
        char *volatile at{n}[] = {{(char *)&v{n} + {places[0]}, (char *)&v{n} + {places[1]}}};
        NOINLINE void f{n}(char *p, char *q, uint64_t y) {{\n{form.format(*statements)}\n}}\n"""
    return text, values


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("seed", range(8 if LONG else 1))
def test_each_assignment_is_one_event_or_the_value_is_refused(tmp_path, compiler, level, seed):
    dice = random.Random(f"{seed}{compiler}{level}")
    cases = [case(dice, n) for n in range(CASES)]
    calls = "".join(f"f{n}(at{n}[0], at{n}[1], x);" for n in range(CASES))
    text = twin.PRELUDE + HEAD + "".join(text for text, _ in cases)
    files = {"main.c": text + f"int main(void) {{ {calls} return 0; }}"}
    flags = (level, "-g3", "-fno-strict-aliasing", "-w")
    elf = firmware.build(tmp_path, files, *flags, compiler=getattr(firmware, compiler))
    names = [f"v{n}.wide" for n in range(CASES)]
    done = bystander("observe", elf, "-w", *names, "-o", "t", status=None)
    assert done.returncode == 0 or "could be torn" in done.stderr, done.stderr
    rows = table("events", "t", status=done.returncode)
    counted = [row["calls"] != "" for row in table("stats", "t", status=done.returncode)]
    wrong = []
    for name, sure, (text, values) in zip(names, counted, cases, strict=True):
        seen = [row["value"] for row in rows if row["name"] == name]
        if sure and seen != [str(value) for value in values]:
            wrong.append((text, [hex(int(v)) for v in seen], [hex(v) for v in values]))
    assert not wrong
    assert sum(counted) >= CASES // 5
