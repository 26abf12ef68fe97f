# SPDX-License-Identifier: Apache-2.0
"""C programs that tempt an optimiser, with how often each of their statements truly runs.

An @ stands before each statement that is counted, and a $ where a declaration or a function is.
"""

import random
import re
import textwrap
from collections import Counter
from itertools import groupby
from pathlib import Path

from . import ROOT, images, qemu
from .images import ARM, CLANG, CLANG_ARM, RV, SPARC
from .tool import execute, table

LEVELS = ["-O0", "-Og", "-O1", "-O2", "-O3", "-Os", "-O2 -funroll-loops"]
COMPILERS = {"gcc": RV, "clang": CLANG, "gcc-arm": ARM, "clang-arm": CLANG_ARM, "gcc-sparc": SPARC}
HEAD = """#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define TWICE(v) do { sink = (v); if (sink & 1) other = (v); } while (0)
#define LEAVE_IF(c) if (c) return 7
volatile unsigned sink, other, cells[8], seed = 1;
unsigned plain, total, words[64];
unsigned char bytes[64] __attribute__((aligned(8))), more[64] __attribute__((aligned(8)));
KEEP unsigned next(unsigned x) { other = x; return (x * 1103515245 + 12345) >> 3; }
KEEP void note(unsigned x) { sink = x; }
"""
START = """void _start(void) {
    run();
#if defined __riscv
    __asm__ volatile("li a0, 0; li a7, 93; ecall");
#elif defined __sparc__
    __asm__ volatile("mov 0, %o0; mov 1, %g1; ta 0x10");
#else
    __asm__ volatile("movs r0, #0; movs r7, #1; svc 0");
#endif
}
"""
LIBRARY = """void *memset(void *p, int c, __SIZE_TYPE__ n)
{ while (n--) ((volatile char *)p)[n] = c; return p; }
void *memcpy(void *p, const void *q, __SIZE_TYPE__ n)
{ while (n--) ((volatile char *)p)[n] = ((char *)q)[n]; return p; }
void __aeabi_memcpy(void *p, const void *q, unsigned n) { memcpy(p, q, n); }
void __aeabi_memcpy4(void *p, const void *q, unsigned n) { memcpy(p, q, n); }
void __aeabi_memcpy8(void *p, const void *q, unsigned n) { memcpy(p, q, n); }
void __aeabi_memset(void *p, unsigned n, int c) { memset(p, c, n); }
void __aeabi_memset4(void *p, unsigned n, int c) { memset(p, c, n); }
void __aeabi_memset8(void *p, unsigned n, int c) { memset(p, c, n); }
"""
TEMPTING = HEAD + (ROOT / "tests/elf_cases/tempting.txt").read_text()
MERGED = """volatile int sink, other;
__attribute__((noipa)) void work(int x) {
    if (x & 1) {
        other = x;
        sink = 5;
    } else {
        other = 2 * other;
        sink = 5;
    }
    other = 0;
}
int main(void) { for (int i = 0; i < 9; i++) work(i); }
"""
EFFECTS = ["sink = x + K;", "cells[x & 7] += K;", "x = next(x);", "sink++;", "note(K);", "note(x);"]
PURE = ["y += K;", "y ^= x;", "x = x * 5 + K;", "plain = K;", "total += y;", "y = z * K;"]
RARE = ["words[x & 63] = y;", "TWICE(x);", "y = x & K ? y : next(y);", "x++; y--;", "plain++;"]
TESTS = ["x & K", "(x = x * 5 + 1) >> K & 1", "next(x + y) & 8", "x & 1 && y & K", "z > K"]
TESTS += ["x & K || sink & 2", "(y & 7) < K", "sink & 1", "x & 16"]
BOUNDS = ["K", "(x & 3)", "(z & 3) + K", "(z & 7)", "2", "16"]


class Writer:
    """Repeats what it wrote lately, so that there are tails and calls to merge."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.recent, self.callees, self.names = [], [], 0
        self.purity = self.dice.choice((0.1, 0.4, 0.8))

    def pick(self, forms):
        return self.dice.choice(forms).replace("K", str(self.dice.randint(2, 5)))

    def simple(self, in_loop):
        dice = self.dice
        if self.recent and dice.random() < 0.3:
            return dice.choice(self.recent[-3:])
        if self.callees and dice.random() < 0.2:
            call = f"{dice.choice(self.callees)}(x, {self.pick(['K', 'y', 'z'])})"
            self.recent.append(dice.choice((f"@y += {call};", f"@{call};", f"@x ^= {call};")))
        elif in_loop and dice.random() < 0.2:
            forms = ["y += I;", "words[I] = y;", "bytes[I] ^= more[I];", "bytes[I] = K;"]
            return "@" + self.pick(forms).replace("I", in_loop)
        else:
            forms = (
                RARE if dice.random() < 0.15 else PURE if dice.random() < self.purity else EFFECTS
            )
            self.recent.append("@" + self.pick(forms))
        return self.recent[-1]

    def loop(self, depth):
        self.names += 1
        i, bound, kind = f"i{self.names}", self.pick(BOUNDS), self.dice.randrange(6)
        body = self.block(depth - 1 if bound != "16" else 0, i)
        if kind < 3:
            return [f"@for (unsigned {i} = 0; {i} < {bound}; {i}++) {{", *body, "}"]
        start = f"$unsigned {i} = 0;"
        if kind == 3:
            return [start, f"@while ({i}++ < {bound}) {{", *body, "}"]
        if kind == 4:
            return [start, "@do {", f"@{i}++;", *body, f"}} while ({i} < {bound});"]
        return [start, "@for (;;) {", f"@if ({i}++ >= {bound})", "@break;", *body, "}"]

    def switch(self, depth, in_loop):
        lines = [f"@switch ({self.pick(['x >> K & 7', 'next(x) & 7', 'x & 3'])}) {{"]
        labels = [f"case {n}:" for n in range(self.dice.randint(2, 6))]
        for label in labels + ["default:"] * self.dice.randrange(2):
            lines += [label + " {", *self.block(self.dice.randrange(depth), in_loop), "}"]
            lines += ["@break;"] * (self.dice.random() < 0.85)
        return [*lines, "}"]

    def block(self, depth, in_loop=None):
        dice, lines = self.dice, []
        for _ in range(dice.randint(1, 3)):
            kind = dice.randrange(13 if depth else 5)
            if kind < 5:
                lines.append(self.simple(in_loop))
            elif kind < 9:
                lines += [f"@if ({self.pick(TESTS)}) {{", *self.block(depth - 1, in_loop)]
                if kind > 6:
                    middle = f"}} else if ({self.pick(TESTS)}) {{" if kind == 8 else "} else {"
                    lines += [middle, *self.block(depth - 1, in_loop)]
                lines.append("}")
            elif kind < 11:
                lines += self.loop(depth)
            elif kind == 11:
                lines += self.switch(depth, in_loop)
            else:
                jumps = ["return y;", "goto out;"] + ["break;", "continue;"] * 2 * bool(in_loop)
                lines += [f"@if ({self.pick(TESTS)})", "@" + dice.choice(jumps)]
        return lines

    def function(self, prefix, name, depth, *first):
        """Each has an effect, since a call that is dropped is not one that its lines miss."""
        body = [line for _ in range(depth) for line in self.block(depth)]
        return [
            f"{prefix} unsigned {name}(unsigned x, unsigned z) {{$",
            "$unsigned y = seed;",
            *first,
            *body,
            "out:",
            "@return x + y;",
            "}",
        ]


def random_program(seed):
    writer, lines = Writer(seed), []
    for n, prefix in enumerate(("INLINE", "static", "INLINE")):
        lines += writer.function(prefix, f"part{n}", 1)
        writer.callees.append(f"part{n}")
    for n in range(3):
        writer.callees = [f"part{n}"]
        lines += writer.function("KEEP", f"work{n}", 2, f"@x += part{n}(x, z);")
    calls = " ".join(f"x = next(x + work{n}(x, x >> 9 & 7));" for n in range(3))
    lines.append(f"void run(void) {{ for (unsigned i = 0, x = 1; i < 12; i++) {{ {calls} }} }}")
    return HEAD + "\n".join(lines) + "\n"


def true_counts(source, *flags):
    """By selector: each marked line, and each function that may be inlined. From the host."""
    counting = source.replace("@", "if (ran[__LINE__]++, 0) {} else ")
    report = 'for (int i = 0; i < 9999; i++) __builtin_printf("%d\\n", ran[i]);'
    Path("host.c").write_text(
        "int ran[9999];\n#line 1\n"
        + counting.replace("$", "ran[__LINE__]++; ")
        + f"int main(void) {{ run(); {report} }}"
    )
    execute("cc", "-w", *flags, "host.c", "-o", "host")
    ran = execute("./host").stdout.split()
    counts = {}
    for number, line in enumerate(source.splitlines(), 1):
        if "@" in line or "$" in line:
            counts[f"fw.c:{number}"] = int(ran[number])
        if inlined := re.match(r"INLINE .*?(\w+)\(", line):
            counts[inlined[1]] = int(ran[number])
    return counts


def instruction_counts(elf, compiler):
    """How often QEMU runs each address."""
    isa = "riscv32" if "riscv" in compiler else "sparc" if "sparc" in compiler else "arm"
    singly = "-one-insn-per-tb" if "-accel" in qemu.one_instruction_at_a_time() else "-singlestep"
    execute(f"qemu-{isa}", singly, "-d", "nochain,exec", "-D", "qemu.log", elf)
    logged = re.findall(rb"\[\w+/(\w+)/", Path("qemu.log").read_bytes())
    found = Counter(address for address, _ in groupby(logged))  # A window trap logs `save` twice.
    return Counter({int(address, 16): count for address, count in found.items()})


def observed_counts(source, selectors, compiler, *flags):
    """By selector: the runs of its points, or the text of its refusal."""
    # Nothing sets gp, and Linux maps nothing as low as Arm's default address.
    placing = {RV: ["-Wl,--no-relax"], ARM: ["-Wl,-Ttext=0x100000"]}.get(compiler, [])
    elf = images.link(compiler, re.sub("[@$]", "", source) + START + LIBRARY, *placing, *flags)
    ran = instruction_counts(elf, compiler)
    return {
        name: sum(ran[int(address, 16)] for address in addresses) if refusal == "-" else refusal
        for name, refusal, *addresses in images.dump("hits", elf, *selectors)
    }


def tally(source, truth, compiler, level):
    """Insists that no count is wrong. Returns how many lines and inlined functions have one."""
    found = observed_counts(source, truth, COMPILERS[compiler], *level.split())
    counted = {name: count for name, count in found.items() if isinstance(count, int)}
    assert counted == {name: truth[name] for name in counted}, (compiler, level)
    for name in set(found) - set(counted):
        assert re.search("watch |-O0|noinline|no function", found[name]), "it names no remedy"
    return Counter(
        ("lines" if ":" in name else "inlined", name in counted)
        for name, count in truth.items()
        if count > 0
    )


def insist_on_counts(source, compiler, *flags):
    """Each line that says so is counted, and none wrongly."""
    source = HEAD + textwrap.dedent(source)
    truth = true_counts(source)
    found = observed_counts(source, truth, COMPILERS[compiler], *flags)
    wanted = [f"fw.c:{n}" for n, text in enumerate(source.splitlines(), 1) if "Counted." in text]
    names = wanted + [name for name, count in found.items() if isinstance(count, int)]
    assert wanted and {n: found[n] for n in names} == {n: truth[n] for n in names}


def calls(elf, selector):
    return table("observe", elf, "-w", selector)[0]["calls"]
