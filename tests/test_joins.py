# SPDX-License-Identifier: Apache-2.0
"""Values in several transfers: one event for each statement, as the same C code has on the host."""

import random
from pathlib import Path

import pytest

from support import firmware, seeds, simulator, suites, twin
from support.tool import bystander, table

HALVES = r"""
volatile union { uint64_t whole; uint32_t half[2]; uint8_t byte[8]; } u = {0x1111111122222222};
uint64_t bits = 2;
volatile uint64_t cast = 3;
#define SEEN(name) NOTE(#name " %llu", (unsigned long long)name)
static inline void put(volatile uint32_t *p, uint32_t value) { *p = value; }
NOINLINE void far(volatile uint32_t *p, uint32_t value) { *p = value; }
NOINLINE void bytes(int count) {
    for (int k = 0; k < count; k++) { u.byte[k] = draw() >> 9; SEEN(u.whole); }
}
int main(void) {
    for (int i = 0; i < 12; i++) {
        uint32_t a = draw(), b = draw();
        u.half[0] = a; SEEN(u.whole); u.half[1] = b; SEEN(u.whole);
        u.half[1] = a; SEEN(u.whole);
        u.whole = draw64(); SEEN(u.whole);
        u.half[0] = b; SEEN(u.whole);
        u.whole = draw64(); SEEN(u.whole);
        put(&u.half[0], a); SEEN(u.whole); put(&u.half[1], b); SEEN(u.whole);
        far(&u.half[0], b); SEEN(u.whole); far(&u.half[1], a); SEEN(u.whole);
        bytes(i % 8 + 1);
        ((volatile uint32_t *)&cast)[0] = a; SEEN(cast);
        ((volatile uint32_t *)&cast)[1] = b; SEEN(cast);
        bits ^= 5; SEEN(bits);
        bits ^= 1ULL << 40; SEEN(bits);
    }
    return 0;
}
"""


@pytest.mark.parametrize("build", twin.BUILDS)
def test_statements_that_write_a_part_each_stay_apart(tmp_path, build):
    expected = twin.on_host(tmp_path, HALVES)
    elf = twin.build(tmp_path, HALVES, build)
    for tap, settings in twin.TARGETS:
        assert twin.in_main(elf, ["u.whole", "bits", "cast"], tap, **settings) == expected


@pytest.mark.parametrize(
    ("platform", "tap"), [("picorv32", "bus"), ("vexriscv-min", "bus"), ("vexriscv", "retire")]
)
def test_they_do_on_other_cores(tmp_path, platform, tap):
    seen = twin.on_core(tmp_path, HALVES, ["u.whole", "bits", "cast"], platform, tap)
    assert seen == twin.on_host(tmp_path, HALVES)


def test_a_rule_sees_the_value_between_two_statements(tmp_path):
    source = """volatile union { uint64_t whole; uint32_t half[2]; } u = {0xffffffff};
        int main(void) { u.half[1] = 1; u.half[0] = 0; return 0; }"""
    elf = twin.build(tmp_path, source)
    twin.events(elf, ["u.whole"])
    for bound, status in ((0x1FFFFFFFF, 0), (0x100000000, 1)):
        (tmp_path / "u.rules").write_text(f"small: always u.whole <= {bound}\n")
        bystander("check", tmp_path / "u.rules", elf.with_suffix(".trace"), status=status)


COPIES = r"""
#include <string.h>
struct state { int level; short pair[2]; int64_t sum; char rest[90]; } now = {1}, next;
int word = 1;
void *(*volatile copy)(void *, const void *, size_t) = memcpy;
void *(*volatile fill)(void *, int, size_t) = memset;
int main(void) {
    for (int i = 0; i < 40; i++) {
        next.level = draw(); next.sum = draw64(); KEEP(next);
        now = next; NOTE("now.level %d", now.level); NOTE("now.sum %lld", (long long)now.sum);
        copy(&word, &next.level, 4); NOTE("word %d", word);
        fill(&word, i, 2); NOTE("word %d", word);
        fill((char *)&word + 2, ~i, 2); NOTE("word %d", word);
    }
    return 0;
}
"""


@pytest.mark.parametrize("names", [["word", "now.level"], ["word", "now.level", "now.sum"]])
def test_a_call_of_memcpy_is_one_statement(tmp_path, names):
    expected = [pair for pair in twin.on_host(tmp_path, COPIES) if pair[0] in names]
    elf = twin.build(tmp_path, COPIES, "gcc-Os")
    for tap, settings in twin.TARGETS:
        assert twin.in_main(elf, names, tap, **settings) == expected, settings
    for platform, tap in (("picorv32", "bus"), ("vexriscv-min", "retire"), ("vexriscv", "retire")):
        assert twin.on_core(tmp_path, COPIES, names, platform, tap) == expected, platform


def random_program(seed):
    """Whole assignments, in the shapes that tempt a compiler to move or share their halves."""
    rng = random.Random(seed)
    names = ["wide", "pair[0]", "pair[1]", "packet.odd", "packet.big"]

    def value():
        half = lambda: rng.choice(["a", "b", "7", "a * b", "a / (b | 1)", "sink", "b >> (a & 7)"])  # noqa: E731
        return f"(uint64_t)(uint32_t)({half()}) << 32 | (uint32_t)({half()})"

    def assign(name, text):
        return f'{name} = {text};\nHOST("{name} %lld", (long long){name});\n'

    def statement():
        name, shape = rng.choice(names), rng.randrange(5)
        if shape == 0:
            first, second = assign(name, value()), assign(name, value())
            return f"if (a & {1 << rng.randrange(9, 30)}) {{\n{first}}} else {{\n{second}}}\n"
        if shape == 1:
            arms = "".join(f"case {n}:\n{assign(name, value())}break;\n" for n in range(4))
            return f"switch (b >> 30) {{\n{arms}}}\n"
        if shape == 2:
            body = f"{name} += a;\nsink2 ^= k * b;\n"
            return f"for (uint32_t k = 0; k <= a >> 29; k++) {{\n{body}HOST_ALL({name});\n}}\n"
        if shape == 3:
            return assign(name, f"{name} ^ {rng.choice([1, 1 << 40, 3 << 31])}ULL")
        return assign(name, value())

    bodies = ["".join(statement() for _ in range(rng.randint(1, 3))) for _ in range(12)]
    return (
        r"""
        #ifdef __riscv
        #define HOST(...)
        #else
        #define HOST NOTE
        #endif
        #define HOST_ALL(name) HOST(#name " %lld", (long long)name)
        QUALIFIER int64_t wide = 1, pair[2] = {1, 1};
        QUALIFIER struct __attribute__((packed, aligned(4))) { char a; int odd; int64_t big; }
            packet = {1};
        uint32_t sink = 9, sink2;
        """.replace("QUALIFIER", "volatile" * (seed % 2))
        + "".join(
            f"NOINLINE void f{n}(uint32_t a, uint32_t b) {{\n{body}}}\n"
            for n, body in enumerate(bodies)
        )
        + "int main(void) { for (int i = 0; i < 12; i++) { uint32_t a = draw(), b = draw();\n"
        + "".join(f"f{n}(a, b);" for n in range(len(bodies)))
        + "} return 0; }"
    )


@pytest.mark.parametrize("seed", seeds(4, 300))
def test_no_value_is_torn_whatever_the_compiler_moves(tmp_path, seed):
    source = random_program(seed)
    compiler = (firmware.gcc, firmware.clang)[seed // 2 % 2]
    level = ("-O2", "-Os", "-O3", "-O1")[seed // 4 % 4]
    files = {"main.c": twin.PRELUDE + source}
    elf = firmware.build(tmp_path, files, level, "-g3", "-fwrapv", compiler=compiler)
    expected = twin.on_host(tmp_path, source)
    seen = twin.in_main(elf, ["wide", "pair", "packet.odd", "packet.big"], interrupts=90_000)
    if "volatile int64_t" in source:
        assert seen == expected
    for name in {name for name, _ in expected}:
        # The compiler may drop or repeat assignments to what is not volatile.
        values = [value for other, value in expected if other == name]
        events = [value for other, value in seen if other == name]
        assert set(events) <= {*values, "1", "0"} and events[-1] == values[-1], name


def test_parts_that_cannot_be_told_to_a_statement_are_refused(tmp_path):
    source = """volatile uint64_t u = 1;
        #define BOTH(p) (p)[0] = 2, (p)[1] = 3
        int main(void) { BOTH((volatile uint32_t *)&u); return 0; }"""
    elf = twin.build(tmp_path, source)
    done = bystander("observe", elf, "-w", "u", "-o", "bare.trace", status=1)
    assert "could be torn" in done.stderr and "in main (main.c:" in done.stderr
    assert table("events", "bare.trace", status=1)[0]["value"] == ""
    (row,) = table("stats", "bare.trace", status=1)
    assert (row["calls"], row["writes"]) == ("", "")
    bystander("report", "bare.trace", "-o", "bare.html", status=1)
    assert "2 writes" not in Path("bare.html").read_text()
    stuck = source.replace("return 0;", "for (;;) continue;")
    stuck = twin.build(tmp_path / "s", stuck)
    bystander("observe", stuck, "-w", "u", "main", "--for", "1ms", "-o", "open.trace", status=1)
    assert "could be torn" in bystander("compare", "open.trace", "open.trace", status=1).stdout
    Path("r").write_text("early: never write u before write u")
    assert table("check", "r", "bare.trace", status=1)[0]["verdict"] == "inconclusive"

    suites.write(
        "#include <stdint.h>\n" + source.replace("int main", "int benchmarked_once")
        + "void benchmarked_code(void) { benchmarked_once(); }",
        'watch=u|samples(u) <= 100',
    )  # fmt: skip
    (row,) = suites.run(status=1)
    assert row["status"] == "incomplete" and "could be torn" in row["note"]


def test_memory_that_nothing_sets_is_unknown(tmp_path):
    source = """typedef volatile union { uint32_t whole; uint8_t part[4]; } word;
        word kept __attribute__((section(".noinit"))), cleared;
        int main(void) {
            cleared.part[1] = kept.part[1] = 1;
            kept.whole = 0x500;
            kept.part[0] = 3;
            return 0;
        }"""
    simulator.require("reference")
    elf = twin.build(tmp_path, source)
    seen = twin.in_main(elf, ["kept.whole", "cleared.whole"])
    assert [value for _, value in seen] == ["", "256", str(0x500), str(0x503)]
    rows = table("observe", elf, "-w", "kept.whole", "cleared.whole")
    assert [(row["lowest"], row["highest"]) for row in rows] == [("", ""), ("0", "256")]
