# SPDX-License-Identifier: Apache-2.0
"""Random structures, against the compiler's own offsetof, sizeof and initial values."""

import random
import struct

import pytest

from support import seeds
from support.images import ARM, CLANG, CLANG_ARM, CLANG_SPARC, RV, SPARC, dump, link, symbols
from support.tool import execute, table

RV64 = f"{RV} -march=rv64imac -mabi=lp64"
INTEGERS = {"char": 8, "short": 16, "int": 32, "long long": 64}
PRELUDE = """
enum colour { RED = -2, GREEN, BLUE = 200 };
enum __attribute__((packed)) small { LOW = 1, HIGH = 250 };
typedef volatile unsigned short half;
int anchor[4];
void _start(void) {}
"""


def integer(rng, signed, bits):
    value = rng.getrandbits(bits)
    value -= (value >> (bits - 1) << bits) * signed
    return f"{value % 2**64}ULL", str(value)


def scalar(rng):
    """A type, and what makes a value of it as (C text, printed text)."""
    base, signed = rng.choice(list(INTEGERS)), rng.random() < 0.5
    others = {
        "float": lambda: (str(rng.randrange(99) + 0.25),) * 2,
        "double": lambda: (repr(rng.random() + 1),) * 2,
        "_Bool": lambda: (rng.choice("01"),) * 2,
        "enum colour": lambda: (rng.choice(["RED", "GREEN", "BLUE"]),) * 2,
        "enum small": lambda: (rng.choice(["LOW", "HIGH"]),) * 2,
        "half": lambda: integer(rng, False, 16),
        "void *": lambda: rng.choice([("anchor + 2", "anchor+8"), ("_start",) * 2, ("0", "0x0")]),
    }
    if rng.random() < 0.5:
        return rng.choice(list(others.items()))
    return f"{'' if signed else 'un'}signed {base}", lambda: integer(rng, signed, INTEGERS[base])


def record(rng, names, depth=0):
    """A type's text, and its scalars as (path, maker of a value, whether it is a bit-field)."""
    union = depth > 0 and rng.random() < 0.25
    text, leaves = "", []
    for index in range(rng.randint(1, 5)):
        name, choice = f"m{next(names)}", rng.random()
        if choice < 0.3:
            base, signed = rng.choice(list(INTEGERS)), rng.random() < 0.5
            bits = rng.randint(1, min(INTEGERS[base], 56))
            text += f"{'' if signed else 'un'}signed {base} {name} : {bits};"
            text += f"int : {rng.randrange(5)};" * (rng.random() < 0.2)
            own = [(f".{name}", lambda s=signed, b=bits: integer(rng, s, b), True)]
        else:
            if choice < 0.55 and depth < 2:
                kind, own = record(rng, names, depth + 1)
            else:
                kind, maker = scalar(rng)
                own = [("", maker, False)]
            shape = [rng.randint(1, 3) for _ in range(rng.choice([0, 0, 1, 2 - min(depth, 1)]))]
            for count in reversed(shape):
                own = [(f"[{i}]{path}", *rest) for i in range(count) for path, *rest in own]
            if not shape and "{" in kind and rng.random() < 0.4:
                name = ""
            text += f"{kind} {name}{''.join(f'[{count}]' for count in shape)};"
            own = [(f".{name}{path}" if name else path, *rest) for path, *rest in own]
        leaves += own if index == 0 or not union else [(p, None, bits) for p, _, bits in own]
    packed = "__attribute__((packed))" * (rng.random() < 0.3)
    return f"{'union' if union else 'struct'} {packed} {{{text}}}", leaves


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", [RV, RV64, SPARC, ARM, CLANG, CLANG_ARM, CLANG_SPARC])
def test_random_structures(compiler, version):
    for seed in seeds(1, 40):
        rng = random.Random(f"{seed} {compiler} {version}")
        source, values, whole, facts = PRELUDE, {}, [], []
        for n in range(12):
            kind, leaves = record(rng, iter(range(10**6)))
            given = {path: maker() for path, maker, _ in leaves if maker}
            source += f"{kind} v{n} = {{{','.join(f'{p} = {v[0]}' for p, v in given.items())}}};\n"
            values |= {f"v{n}{path}": value[1] for path, value in given.items()}
            for path in ["", *(path for path, _, bits in leaves if not bits)]:
                whole.append((f"v{n}", path))
                offset = f"__builtin_offsetof(__typeof__(v{n}), {path[1:]})" if path else "0"
                facts.append(f"{offset}, sizeof v{n}{path}")
        source += f'__attribute__((section("facts"))) const int truth[] = {{{",".join(facts)}}};'
        elf = link(compiler, source, "-O1", f"-gdwarf-{version}")
        execute("llvm-objcopy", "--dump-section=facts=facts.bin", elf, "copy.elf")
        with open("facts.bin", "rb") as file:
            truth = list(struct.iter_unpack(">ii" if "sparc" in compiler else "<ii", file.read()))
        at = symbols(elf)
        expected = {
            v + p: (at[v] + o, size) for (v, p), (o, size) in zip(whole, truth, strict=True)
        }
        rows = table("points", elf, *expected)
        assert {r["name"]: (int(r["address"], 16), int(r["size"])) for r in rows} == expected, seed
        for selectors in (["v[0-9]*@w"], list(values)):
            found = {name: value for name, _, value in dump("values", elf, *selectors)}
            assert {name: found.get(name) for name in values} == values, seed


KERNEL = """
typedef struct task { int *sp; union { struct { short prio; char name[2]; }; }; } task_t;
struct { int ticks; task_t idle; task_t *current; } kernel;
task_t pool[2];
struct opaque *hidden;
struct { int count; int items[]; } open = {3, {1, 2, 3}};
void _start(void) {}
"""


@pytest.mark.parametrize("compiler", [RV, CLANG_ARM])
def test_layouts_by_name(compiler):
    elf = link(compiler, KERNEL, "-O1")
    at = symbols(elf)
    tasks = {"kernel.idle": at["kernel"] + 4, "pool[0]": at["pool"], "pool[1]": at["pool"] + 8}
    for root in ("task_t", "struct task", "task", "*kernel.current", "pool[1]"):
        member, *instances = dump("layout", elf, root, "name[1]")
        assert member == ["name[1]", "15" if root == "pool[1]" else "7"]
        assert {name: int(address, 16) for name, address in instances} == tasks
    assert [row[2] for row in dump("values", elf, "open.items")] == ["1", "2", "3"]
    assert dump("layout", elf, "*hidden", "x", status=2) == []
