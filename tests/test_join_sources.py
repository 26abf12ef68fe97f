# SPDX-License-Identifier: Apache-2.0
"""Parts that share a position: only the source tells one assignment from two."""

import re
from pathlib import Path

import pytest

from support import LONG, firmware, twin
from support.tool import bystander, table

LEVELS = ["-O0", "-O2", "-Os", *(["-O1", "-O3", "-Og"] if LONG else [])]
BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in LEVELS]
HEADER = r"""
#define WRITE_ONCE(x, v) do { *(volatile __typeof__(x) *)&(x) = (v); } while (0)
#define READ_ONCE(x) (*(const volatile __typeof__(x) *)&(x))
#ifdef NOT_SET
#define STORE(x, v) x = v
#else
#define STORE(x, v) /* which "one" */ \
    WRITE_ONCE(x, v)
#endif
#define FIELD(p, name) ((p)->wi##name)
#define BOTH(x, a, b) do { (x).half[0] = a; (x).half[1] = b; } while (0)
#define PUT(p, k, v) (((volatile uint32_t *)(p))[k] = (v))
#define NESTED(p, a, b) PUT(p, 0, a), PUT(p, 1, b)
#define SETTER(name) NOINLINE void name(volatile U *p) { p->lo = 2; p->hi = 3; }
#define FIELDS(f) (f)->x = 2, (f)->y = 3
#define MARK(p) do { *p |= 2; fence(); *p |= 2ULL << 32; } while (0)
#define EACH(k) for (int k = 0; k < 2; k++)
"""
HEAD = r"""
#include "moves.h"
typedef union { uint64_t wide; uint32_t half[2]; struct { uint32_t lo, hi; }; uint8_t byte[8]; } U;
struct S { uint64_t wide; uint32_t n; uint64_t *to; };
struct fields { uint64_t x : 32, y : 32; };
void *memcpy(void *, const void *, __SIZE_TYPE__);
static inline void put32(volatile uint32_t *p, uint32_t v) { *p = v; }
static inline void fence(void) { __asm__ volatile("" : : : "memory"); }
static inline void put64(volatile uint64_t *p, uint64_t v) { *p = v; }
static inline uint64_t get64(const volatile uint64_t *p) { return *p; }
NOINLINE void show(uint64_t a, uint32_t b) { __asm__ volatile("" : : "r"(a), "r"(b)); }
SETTER(set_both)
NOINLINE void nothing(void) {}
volatile uint64_t x = 0x500000006, sink;
volatile uint32_t a = 2, b = 3, one = 1;
"""
X, START, LOW, BOTH = 0x500000006, 0x100000001, 0x100000002, 0x300000002

# Each has a variable `v` of its own, to which `p` points: its type, the code, and its events.
ORDINARY = [
    ("uint64_t", "v = x;", [X]),
    ("uint64_t", "v += x;", [START + X]),
    ("uint64_t", "*p = x;", [X]),
    ("uint64_t", "for (uint32_t k = 0; k < one; k++) p[k] ^= x;", [START ^ X]),
    ("volatile uint64_t", "for (int k = 0; k < 3; k++) *p = x + k;", [X, X + 1, X + 2]),
    ("volatile uint64_t", "EACH(k) ++*p;", [START + 1, START + 2]),
    ("uint64_t", "for (uint32_t k = 0; k < one; k++) p[k] = x;", [X]),
    ("uint64_t", "for (uint64_t *end = p + one; p < end;) *p++ = x;", [X]),
    ("volatile uint64_t", "EACH(k) put64(p, x + k);", [X, X + 1]),
    ("volatile uint64_t", "if (one) *p = x + 1; else *p = x * 3;", [X + 1]),
    ("uint64_t", "WRITE_ONCE(v, x);", [X]),
    ("uint64_t", "EACH(k) STORE(*p, READ_ONCE(x) + k);", [X, X + 1]),
    ("uint64_t", "uint64_t t = x; __builtin_memcpy(p, &t, sizeof t);", [X]),
    ("struct S", "p->wide = x; p->n = a;", [X]),
    ("struct S", "for (uint32_t k = 0; k < one; k++) { p[k].wide += x; p->n++; }", [START + X]),
    ("struct S", "FIELD(p, de) = x;", [X]),
    ("struct S", "EACH(k) WRITE_ONCE(FIELD(p, de), x + k);", [X, X + 1]),
    ("struct S", "static struct S t; t.wide = x; KEEP(t); *p = t;", [X]),
    ("volatile U", "EACH(k) p->wide = x + k;", [X, X + 1]),
    ("volatile U", "p->lo = a; p->hi = b;", [LOW, BOTH]),
]
HALVES = [
    ("volatile U", code, [LOW, BOTH])
    for code in (
        "BOTH(v, a, b);",
        "BOTH(*p, 2, 3);",
        "NESTED(p, a, b);",
        "for (int k = 0; k < 2; k++) v.half[k] = a + k;",
        "EACH(k) p->half[k] = a + k;",
        "EACH(k) put32(&p->half[k], a + k);",
        "volatile uint32_t *q = p->half; EACH(k) *q++ = a + k;",
        "int k = 0; again: p->half[k] = a + k; if (++k < 2) goto again;",
        "uint32_t c = a, d = b; if (one) { p->lo = c; p->hi = d; }\n"
        "else { sink = 0; p->lo = d; p->hi = c + 1; }",
        "uint32_t c = a, d = b; if (one) { put32(&p->lo, c); put32(&p->hi, d); }\n"
        "else { sink = 0; put32(&p->lo, d); put32(&p->hi, c + 1); }",
        "uint32_t t[2] = {a, b};\n"
        "EACH(k) { __builtin_memcpy((void *)&p->half[k], t + k, 4); KEEP(v); }",
        "UNSEEN(p);",
        "set_both(p);",
        "FIELDS((volatile struct fields *)p);",
    )
]
HALVES += [
    ("uint64_t", code, [START | 2, START | 2 | 2 << 32])
    for code in ("MARK(p);", "EACH(k) { *p |= 2ULL << 32 * k; fence(); }")
]
READS = [
    ("volatile uint64_t", "sink = v + a;", [START]),
    ("volatile uint64_t", "EACH(k) sink = get64(p);", [START, START]),
    ("uint64_t", "sink = READ_ONCE(*p);", [START]),
    ("struct S", "sink = p->wide + p->n;", [START]),
    ("struct S", "p->wide += p->n + x;", [START]),
    ("struct S", "p->to = &p->wide; KEEP(v); sink = p->to[one - 1];", [START]),
    ("volatile uint64_t", "show(*p, a);", [START]),
    ("volatile uint64_t", f"if (*p == {START}) sink = 1;", [START]),
]
HALF_READS = [
    ("volatile U", code, [START, START])
    for code in (
        "show(p->half[0], p->half[1]);",
        "sink = (uint64_t)v.hi << 32 | v.lo;",
        "EACH(k) sink = p->half[k];",
        "sink = READ_ONCE(p->half[0]) + READ_ONCE(p->half[1]);",
    )
]
UNSEEN = "-DUNSEEN(p)=((p)->lo = 2, (p)->hi = 3)"


def program(cases):
    text, calls = HEAD, ""
    for n, (kind, code, _) in enumerate(cases):
        text += f"{kind} v{n} = {{{START}}}, *volatile p{n} = &v{n};\n"
        code = re.sub(r"\bv\b", f"v{n}", code)
        text += f"NOINLINE void f{n}({kind} *p) {{\n{code}\n}}\n"
        calls += f"f{n}(p{n}); "
    return text + f"int main(void) {{ {calls}return 0; }}\n"


def build(folder, cases, compiler, level):
    files = {"moves.h": HEADER, "main.c": twin.PRELUDE + program(cases)}
    flags = (level, "-g3", UNSEEN, "-fno-strict-aliasing", "-w")
    return firmware.build(folder, files, *flags, compiler=getattr(firmware, compiler))


def outcomes(elf, cases, access):
    """For each case its values, or None if it was refused."""
    names = [f"v{n}" + ".wide" * ("uint64_t" not in case[0]) for n, case in enumerate(cases)]
    watch = [f"{name}@{access}" for name in names]
    done = bystander("observe", elf, "-w", *watch, "-o", "t", "--force", status=None)
    assert done.returncode == 0 or "could be torn" in done.stderr, done.stderr
    rows = table("events", "t", status=done.returncode)
    counted = [row["calls"] != "" for row in table("stats", "t", status=done.returncode)]
    return [
        [int(row["value"]) for row in rows if row["name"] == name] if sure else None
        for name, sure in zip(names, counted, strict=True)
    ]


@pytest.mark.parametrize(("compiler", "level"), BUILDS)
def test_ordinary_uses_are_exact_and_halves_are_never_joined(tmp_path, compiler, level):
    elf = build(tmp_path, ORDINARY + HALVES + READS + HALF_READS, compiler, level)
    cases = ORDINARY + HALVES + READS + HALF_READS
    writes, reads = outcomes(elf, cases, "w"), outcomes(elf, cases, "r")
    wrong = []
    for n, case in enumerate(cases):
        seen = (reads if case in READS + HALF_READS else writes)[n]
        may_refuse = case in HALVES + HALF_READS and (
            level != "-O0" or re.search("UNSEEN|memcpy|set_both|FIELDS", case[1])
        )
        if seen != case[2] and not (may_refuse and seen is None):
            wrong.append((case[1], seen))
    assert not wrong


def test_the_expected_values_are_those_of_the_host(tmp_path):
    cases = ORDINARY + HALVES
    notes = "".join(f'NOTE("v %llu", *(uint64_t *)&v{n});' for n in range(len(cases)))
    source = "#define UNSEEN(p) p->lo = 2, p->hi = 3\n" + program(cases)
    (tmp_path / "moves.h").write_text(HEADER)
    seen = twin.on_host(tmp_path, source.replace("return 0; }\n", notes + "}\n"))
    assert [int(value) for _, value in seen] == [case[2][-1] for case in cases]


def test_a_trace_keeps_what_the_source_said(tmp_path):
    elf = build(tmp_path / "src", ORDINARY[:1], "gcc", "-O2")
    bystander("observe", elf, "-w", "v0", "-o", "early")
    source = tmp_path / "src/main.c"
    for change in (lambda: source.write_text("\n" + source.read_text()), source.unlink):
        change()
        assert [int(row["value"]) for row in table("events", "early")] == [X]
        assert "missing or had changed" in bystander("observe", elf, "-w", "v0", status=1).stderr


def test_an_object_without_a_type_is_its_words(tmp_path):
    source = "volatile uint64_t v = 1; int main(void) { v = 0x300000002; return 0; }"
    elf = firmware.build(tmp_path, {"main.c": twin.PRELUDE + source}, "-O2", "-g0")
    assert sorted(twin.in_main(elf, ["v"])) == [("v[0]", "2"), ("v[1]", "3")]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_assembly_is_refused_unless_it_starts_the_program(tmp_path, debug):
    Path("set.S").write_text(
        ".globl set\n.type set, @function\n"
        "set: sw a1, (a0); sw a2, 4(a0); ret\n.size set, . - set\n"
    )
    firmware.gcc(debug, "-c", "set.S")
    source = """volatile uint64_t v, cleared; void set(volatile void *, int, int);
        int main(void) { set(&v, 2, 3); return cleared; }"""
    elf = firmware.build(tmp_path, {"main.c": twin.PRELUDE + source}, "-O2", "set.o")
    done = bystander("observe", elf, "-w", "v", status=1)
    assert "in set" in done.stderr and "assembly or code without DWARF" in done.stderr
    assert [row["value"] for row in twin.events(elf, ["cleared"])] == ["0"]


STRADDLES = [
    "for (int k = 0; k < 2; k++) ((volatile loose *)p)[k] = x + k;",
    "for (uint32_t k = 0; k < a; k++) ((volatile loose *)p)[k] = x + k;",
    "for (uint32_t k = a; k-- > 0;) ((volatile loose *)p)[k] = x + k;",
    "EACH(k) { uint64_t t = x + k; __builtin_memcpy(p + 2 * k, &t, 8); fence(); }",
    "for (uint32_t k = a; k-- > 0;) { uint64_t t = x + k; __builtin_memcpy(p + 2 * k, &t, 8); }",
    "WRITE_TWO((volatile loose *)p, x);",
]


@pytest.mark.parametrize(("compiler", "level"), BUILDS)
def test_wide_lvalues_that_lie_across_a_scalar_are_never_joined(tmp_path, compiler, level):
    text = (
        HEAD + "typedef uint64_t loose __attribute__((aligned(4)));\n"
        "#define WRITE_TWO(q, v) (q)[0] = v, (q)[1] = v + 1\n"
    )
    for n, code in enumerate(STRADDLES):
        text += f"struct {{ uint32_t room[2]; uint64_t wide; uint32_t n; }} v{n} = {{{{1}}, 1}};\n"
        text += f"uint32_t *volatile p{n} = &v{n}.room[1];\n"
        text += f"NOINLINE void f{n}(uint32_t *p) {{\n{code}\n}}\n"
    text += (
        f"int main(void) {{ {''.join(f'f{n}(p{n});' for n in range(len(STRADDLES)))} return 0; }}\n"
    )
    files = {"moves.h": HEADER, "main.c": twin.PRELUDE + text}
    flags = (level, "-g3", "-fno-strict-aliasing", "-w")
    elf = firmware.build(tmp_path, files, *flags, compiler=getattr(firmware, compiler))
    seen = outcomes(elf, [("struct",)] * len(STRADDLES), "w")
    for code, values in zip(STRADDLES, seen, strict=True):
        assert values in (None, [7 << 32 | 1 if "k--" in code else 5, 7 << 32 | 5]), code
