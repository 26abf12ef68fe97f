# SPDX-License-Identifier: Apache-2.0
"""Seeded random programs, dense in every kind of call. Each ends, with exit code 0."""

import itertools
import random
import re
from dataclasses import dataclass

from . import firmware, shapes

TABLE_SIZE = 16

PRELUDE = """
typedef unsigned u32;
typedef u32 function(u32 x, u32 depth);
#define APART __attribute__((noinline, used))
#define REGISTER(address) (*(volatile u32 *)(address))
volatile u32 sink;
void *volatile catcher;
void finale(void) __attribute__((noreturn));
"""

LONGJMP = """
int setjmp(void *buffer) __attribute__((returns_twice));
void longjmp(void *buffer, int value) __attribute__((noreturn));
APART u32 thrower(u32 x, u32 depth) {
    if (catcher && x % 3 == 0) longjmp(catcher, 1);
    return depth ? thrower(x + 1, depth - 1) ^ sink : x;
}
APART u32 guard(u32 x, u32 depth) {
    long long buffer[32];
    void *volatile outer = catcher;
    if (depth && !setjmp(buffer)) {
        catcher = buffer;
        sink = @(x, depth - 1);
        sink = thrower(sink, 1);
    }
    catcher = outer;
    return sink;
}
"""

# Load interrupts nest inside some timer handlers, and both nest inside some ecall handlers.
HANDLERS = """
enum { TIMER = 1 << 7, LOAD = 1 << 11 };
extern char trap_any[], vectors[];
void set_vector(void *vector), allow(u32 mask), forbid(u32 mask), hold(u32 mask);
__attribute__((used)) u32 pace;
static u32 noise = 1, traps_open;
APART void on_trap(int cause) {
    u32 dice = (noise = noise * 1664525 + 1013904223) >> 8, nest = !traps_open++ && dice & 0x800;
    void *outer = catcher;
    catcher = 0;
    if (cause >= 0) {
        if (nest) allow(0);
        sink = @(dice, 0);
        hold(0);
    } else if ((cause & 15) == 7) {
        if (nest) forbid(TIMER), allow(0);
        if (dice & 0x3000) sink = @(dice, 0);
        else sink = table[dice >> 16 & 15](dice, nest);
        if (nest) hold(TIMER);
        if (dice & 0x4000 && !(REGISTER(0x10300c) & 1)) { /* DMA competes for the bus. */
            REGISTER(0x103000) = (u32)table[0] & ~3;
            REGISTER(0x103004) = 0x80200000;
            REGISTER(0x103008) = 24;
        }
    } else {
        REGISTER(0xc200004) = REGISTER(0xc200004); /* Claims and completes. */
        sink = @(dice, 0);
    }
    catcher = outer;
    traps_open--;
}
"""

STATEMENTS = (
    "x += @(x ^ #, depth - 1);",
    "x ^= table[x >> 3 & 15](x + #, depth - 1);",
    "if (x & 4) x = @(x + #, depth - 1);",
    "x = x * # + $(x >> 1, depth - 1) * sink;",
    "for (u32 i = x & 3; i--;) sink = @(x + i, 0);",
    "sink = x = x * 2654435761u + x / (depth + #);",
    """switch (x % 7) {
        case 0: x += #; break;
        case 1: x = @(x, depth - 1); /* Falls through. */
        case 2: sink = x; break;
        case 3: return @(x + #, depth - 1);
        case 4: x ^= sink; break;
        case 5: x = x * x + #; break;
        case 6: sink = #; x >>= 1; break;
    }""",
    # Keeps many registers alive across a call, for the longer routines of -msave-restore.
    """{ u32 a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink, h = sink;
        x = @(x, 0); x = ((((x * a ^ b) * c ^ d) * e ^ f) * g ^ h) + #; }""",
)

ENDINGS = (
    "return x + #;",
    "return @(x + #, depth - 1);",
    "return $(x + #, depth - 1);",
    "return table[x & 15](x + #, depth - 1);",
    "return x & 2 ? @(x, depth - 1) : x + #;",
)

LEAVES = (
    "return x;",
    "return x * # + depth;",
    "do sink = x >>= 7; while (x); return depth;",
)


@dataclass(frozen=True)
class Recipe:
    """All that fixes a program."""

    seed: int
    optimization: str = "-O2"
    arch: str = "rv32imc"
    flags: tuple = ()
    compiler: str = "gcc"
    traps: str = ""  # "direct" or "vectored": the program has handlers and makes ecalls.
    interrupts: bool = False  # It takes timer interrupts, and load interrupts if there are any.
    longjmp: bool = False

    def __str__(self):
        words = [self.seed, self.compiler, self.optimization, self.arch, *self.flags, self.traps]
        words += ["interrupts" * self.interrupts, "longjmp" * self.longjmp]
        return "-".join(str(word).lstrip("-") for word in words if word != "")

    def build(self, folder):
        compiler = {"gcc": firmware.gcc, "clang": firmware.clang}[self.compiler]
        flags = (self.optimization, *self.flags)
        return firmware.build(
            folder, Writer(self).files(), *flags, arch=self.arch, compiler=compiler
        )


def recipe(seed, **features):
    """Any 6 seeds in a row cover each optimization with each ISA; 30 cover every way to build."""
    ways = (
        ("gcc", ()),
        ("gcc", ("-msave-restore",)),
        ("clang", ()),
        ("gcc", ("-flto",)),
        ("clang", ("-msave-restore",)),
    )
    compiler, flags = ways[seed % 5]
    optimization, arch = ("-O2", "-Os", "-O0")[seed % 3], ("rv32imc", "rv32im")[seed % 2]
    return Recipe(seed, optimization, arch, flags, compiler, **features)


class Writer:
    """Writes one program. In its C templates @ is any function, $ this one and # a constant."""

    def __init__(self, recipe):
        self.recipe = recipe
        self.dice = random.Random(recipe.seed)
        self.in_c = [f"work{index}" for index in range(10)]
        self.assembly = self._assembly()
        self.callable = self.in_c + re.findall(r"function (\w+)", self.assembly)
        self.callable += ["thrower"] * 6 * recipe.longjmp
        self.in_handlers = list(self.callable)
        self.callable += ["system_call", "system_call_late"] * bool(recipe.traps)

    def _assembly(self):
        order = self.dice.sample(list(shapes.SHAPES), len(shapes.SHAPES))
        text = ""
        for shape in order:
            body = shapes.SHAPES[shape].replace("@c", self.dice.choice(self.in_c))
            body = re.sub("@k", lambda _: str(self.dice.randrange(1, 40)), body)
            text += self.dice.choice(("", "\nnop", "\n.balign 4")) + body.replace("@", f"{shape}_")
        return text

    def _fill(self, template, callees, name=""):
        fill = {
            "@": lambda: self.dice.choice(self.dice.choice((callees, self.in_c))),
            "$": lambda: name,
            "#": lambda: str(self.dice.randrange(1, 3000)),
        }
        return re.sub("[@$#]", lambda match: fill[match[0]](), template)

    def _function(self, name):
        if self.dice.random() < 0.2:
            body = self.dice.choice(LEAVES)
        else:
            statements = self.dice.choices(STATEMENTS, k=self.dice.randrange(4))
            body = "\n    ".join(["if (!depth) return x;", *statements, self.dice.choice(ENDINGS)])
        body = self._fill(body, self.callable, name)
        return f"APART u32 {name}(u32 x, u32 depth) {{\n    {body}\n}}\n"

    def _main(self):
        lines = []
        if self.recipe.traps:
            vector = "vectors + 1" if self.recipe.traps == "vectored" else "trap_any"
            lines += ["forbid(-1);", f"set_vector({vector});"]
        if self.recipe.interrupts:
            lines += [
                "pace = (1 + REGISTER(0x10200c)) * (2 - REGISTER(0x102000));",  # By the settings.
                "REGISTER(0x2004000) = 0;",
                "REGISTER(0x2004004) = 0;",
                "allow(TIMER | LOAD);",
            ]
        for name in self.dice.sample(self.callable, len(self.callable)):
            call = f"x += {name}(x + {self.dice.randrange(99)}, {self.dice.randrange(1, 4)});"
            lines.append(f"for (u32 i = 0; i < 2; i++) {call}")
        lines += ["for (u32 i = 0; i < 9; i++) x += guard(x + i, 3);"] * self.recipe.longjmp
        lines += ["forbid(-1);"] * self.recipe.interrupts
        lines.append(self.dice.choice(("return 0;", "finale();")))
        return "int main(void) {\n    u32 x = sink;\n    " + "\n    ".join(lines) + "\n}\n"

    def files(self):
        table = ", ".join(self.dice.choices(self.in_handlers, k=TABLE_SIZE))
        never = [f"never{index}" for index in range(3)]
        names = self.dice.sample(self.in_c + never, len(self.in_c + never))
        parts = (
            [PRELUDE, f"function {', '.join(dict.fromkeys(self.callable + never))};\n"],
            [f"function *const volatile table[] = {{{table}}};\n"],
            map(self._function, names),
            [self._fill(LONGJMP, self.callable)] * self.recipe.longjmp,
            [self._fill(HANDLERS, self.in_handlers)] * bool(self.recipe.traps),
            [self._main()],
        )
        assembly = shapes.MACROS + self.assembly + shapes.FINALE
        assembly += shapes.TRAPS * bool(self.recipe.traps)
        return {"main.c": "".join(itertools.chain(*parts)), "shapes.s": assembly}
