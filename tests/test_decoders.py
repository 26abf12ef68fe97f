# SPDX-License-Identifier: Apache-2.0
"""Thumb and SPARC control flow, jump tables and frames, against binutils and the compilers."""

import random
import re
from pathlib import Path

import pytest

from support import seeds
from support.images import ARM, CLANG, CLANG_ARM, NONE, RV, SPARC, code, dump, link, symbols
from support.tool import execute

M0 = f"{ARM} -mcpu=cortex-m0"
WHEN = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
THUMB = [
    (rf"bl{WHEN} |blx{WHEN} ", {"call"}),
    (rf"b{WHEN}(?:\.[nw])? ", {"jump"}),
    (r"cbn?z() ", {"branch"}),
    (rf"(?:bx{WHEN} lr|mov{WHEN} pc, lr)", {"return"}),
    (rf"(?:pop{WHEN} |ldmia{WHEN}\.w sp!).*pc}}|ldr{WHEN}\.w pc, \[sp\], ", {"return"}),
    (rf"bx{WHEN} r[0-7]", {"indirect", "return"}),  # Thumb-1 returns through what it pops.
    (rf"bx{WHEN} |tb[bh]{WHEN} |(?:ldr|mov|add){WHEN}(?:\.w)? pc,", {"indirect"}),
    (rf"(?:svc|bkpt){WHEN} ", {"trap"}),
]


def instructions(prefix, elf):
    text = execute(f"{prefix}-objdump", "-d", "--no-show-raw-insn", elf).stdout
    return {int(a, 16): " ".join(i.split()) for a, i in re.findall(r"^ *(\w+):\t(.*)", text, re.M)}


def target_of(text):
    shown = re.search(r"[ ,]([0-9a-f]+) <", re.split("[@!;]", text)[0])
    return int(shown[1], 16) if shown else NONE


def thumb_transfer(text):
    for pattern, kinds in THUMB if re.match(r"b|cb|tb|svc|.*pc", text) else []:
        if found := re.match(pattern, text):
            conditional = any(found.groups()) or kinds == {"branch"}
            return {"branch"} if conditional and kinds == {"jump"} else kinds, conditional
    return None


def sparc_transfer(text, slot):
    name = text.split()[0].removesuffix(",a")
    if name == "call":
        tail = re.match(r"restore|mov %\w+, %o7", slot)
        return {"jump" if target_of(text) != NONE else "indirect"} if tail else {"call"}, False
    if name in ("ret", "retl") or re.match(r"jmp %[io]7 \+ 0xc", text):
        return {"return"}, False
    if name in ("jmp", "jmpl"):
        return {"indirect"}, False
    if re.fullmatch("f?b(a|[nelgcpvuo][a-z]{0,2})?", name) and name != "bclr":
        return {"jump" if name == "b" else "branch"}, name != "b"
    return ({"trap"}, name != "ta") if re.fullmatch("t(a|ne|e)", name) else None


def compare(elf, theirs, listed):
    transfers = code(elf)[1]
    assert {t.address for t in transfers} ^ set(theirs) == set()
    for t in transfers:
        kinds, conditional = theirs[t.address]
        facts = (t.kind in kinds, bool(t.conditional), t.target)
        assert facts == (True, conditional, target_of(listed[t.address])), (t, listed[t.address])
    return transfers


@pytest.mark.parametrize("library", ["newlib", "picolibc"])
@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4 -mfloat-abi=hard"])
def test_all_of_a_thumb_library_agrees_with_objdump(cpu, library):
    picolibc = """--specs=picolibc.specs -Wl,--defsym=__flash_size=8M,--defsym=__ram_size=1M
        -Wl,--no-gc-sections"""
    flags = f"""-mthumb -mcpu={cpu} -nostdlib -o all.elf -Wl,-S,-z,muldefs,--noinhibit-exec
        {picolibc if library == "picolibc" else ""} -Wl,--unresolved-symbols=ignore-all
        -Wl,--whole-archive,-lc,-lm,--no-whole-archive,-lgcc"""
    execute("arm-none-eabi-gcc", *flags.split())
    listed = instructions("arm-none-eabi", "all.elf")
    theirs = {a: found for a, text in listed.items() if (found := thumb_transfer(text))}
    transfers = compare("all.elf", theirs, listed)
    assert len(transfers) > 10000
    switches = [
        t for t in transfers if re.match(r"tb[bh]|mov pc, r|bl .*_case_", listed[t.address])
    ]
    # Without Thumb-2, newlib's formatters keep an index or a base where no proof follows it.
    share = 0.3 if (cpu, library) == ("cortex-m0", "newlib") else 0.9
    assert sum(bool(t.table) for t in switches) > share * len(switches) > 10


def switches(rng, count):
    """Functions with dense switches: in loops, under register pressure, and behind early exits."""
    text = "volatile int sink; __attribute__((noinline)) int ext(int x) { return sink + x; }\n"
    for n in range(count):
        low = rng.choice([0, 0, 1, 7, 300])
        work = ["sink = {};", "v += ext({});", "return v ^ {};", "a += b * {}; b ^= c; c += d;"]
        work += ["sink = ext(v + {}) * a;" * rng.choice([1, 12]), "if (sink > {}) return ext(v);"]
        cases = "".join(
            f"case {low + k}: sink = {k}; {rng.choice(work).replace('{}', str(k + 2))} break;"
            for k in range(rng.randint(6, 20))
            if rng.random() < 0.9
        )
        body = f"switch (k) {{ {cases} }}"
        if rng.random() < 0.5:
            live = [f"x{i}" for i in range(rng.choice([1, 14]))]
            before = "".join(f"int {x} = sink;" for x in live)
            after = "".join(f"{x} += sink;" for x in live)
            body = f"{before} while ((k = ext(v))) {{ {body} {after} }} v += {'^'.join(live)};"
        text += (
            f"int f{n}(int k, int v) {{ int a = v, b = k, c = 3, d = 5; {body} return v + a; }}\n"
        )
    leaf = "".join(f"case {k}: sink = {k * k}; sink = v + {k}; return;" for k in range(9))
    return text + f"void leaf(int k, int v) {{ switch (k) {{ {leaf} }} }} void _start(void) {{}}"


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os -mflat"])
def test_sparc_agrees_with_objdump(case, flags):
    for seed in seeds(1, 30):
        source = switches(random.Random(seed), 12)
        source += "struct s { int v[4]; }; struct s get(float x) {"
        source += "return x > 2 ? get(x / 2) : (struct s){1, 2, 3, sink}; }"
        for elf in (link(SPARC, source, *flags.split()), case("sparc-cold")):
            listed = instructions("sparc64-linux-gnu", elf)
            ends = {a for f in code(elf)[0].values() for r in f.ranges for a in range(*r, 4)}
            found = {
                a: sparc_transfer(listed[a], listed.get(a + 4, "")) for a in ends & set(listed)
            }
            for a in [a for a in found if listed.get(a + 4, "").startswith("rett")]:
                found[a] = {"trap_return"}, False
            assert len(compare(elf, {a: t for a, t in found.items() if t}, listed)) > 100


def test_all_of_sparcs_glibc_agrees_with_objdump():
    """Debian builds it for V8+, so the functions that have a transfer of V9 are left out."""
    flags = """-m elf32_sparc -o all.elf -S -z muldefs --noinhibit-exec --whole-archive
        --unresolved-symbols=ignore-all -L/usr/sparc64-linux-gnu/lib32 -static -lc -lm"""
    execute("sparc64-linux-gnu-ld", *flags.split())
    listed = instructions("sparc64-linux-gnu", "all.elf")
    with open("all.elf", "r+b") as file:
        file.seek(18)
        file.write(b"\0\2")  # EM_SPARC
    functions, transfers = code("all.elf")[:2]
    ours = {t.address: t for t in transfers}
    compared = 0
    for function in functions.values():
        texts = {a: listed.get(a, "") for r in function.ranges for a in range(*r, 4)}
        if any(re.match(r"return|br[nlgz]|(f?b|t)\S* %[ixf]cc|$", text) for text in texts.values()):
            continue
        for address, text in texts.items():
            theirs, t = sparc_transfer(text, listed.get(address + 4, "")), ours.get(address)
            assert bool(theirs) == bool(t), (hex(address), text)
            if t:
                facts = (t.kind in theirs[0], bool(t.conditional), t.target)
                assert facts == (True, theirs[1], target_of(text)), (t, text)
                compared += 1
    assert compared > 1000


def tables_in(assembly):
    """The labels in each table that the compiler wrote."""
    entry = r"\t\.(?:word|long|byte|short|2byte)\s+\(?(\.L(?:BB)?[\d_]+)\b.*\n"
    runs = re.finditer(f"(?:{entry}){{4,}}", assembly)
    return [set(re.findall(entry, run[0])) for run in runs]


@pytest.mark.parametrize("level", ["-O2", "-Os"])
@pytest.mark.parametrize(
    "compiler", [RV, f"{RV} -mcmodel=medany", SPARC, ARM, M0, CLANG, CLANG_ARM]
)
def test_jump_tables_hold_the_labels_that_the_compiler_wrote(compiler, level):
    for seed in seeds(1, 20):
        source = switches(random.Random(seed), 8)
        Path("fw.c").write_text(source)
        execute(*compiler.split(), level, "-w", "-ffreestanding", "-S", "fw.c")
        assembly = Path("fw.s").read_text()
        # Assemblers need not keep local labels, so each gets a symbol beside it.
        Path("fw.s").write_text(
            re.sub(r"^\.(L(?:BB)?[\d_]+):", r"\g<0> at.\1:", assembly, flags=re.M)
        )
        library = ["-lgcc"] if compiler == M0 else []
        elf = "fw.elf"
        execute(*compiler.split(), "-w", "-nostdlib", "-static", "fw.s", *library, "-o", elf)
        at = symbols(elf)
        written = {
            frozenset(at[f"at{label}"] & ~1 for label in labels) for labels in tables_in(assembly)
        }
        assert len(written) > 4
        assert {frozenset(t.table) for t in code(elf)[1] if t.table} == written, seed


@pytest.mark.parametrize("compiler", [f"{ARM} -fPIC", f"{M0} -fPIC", f"{CLANG_ARM} -fropi"])
def test_position_independent_pointers_are_taken(compiler):
    source = """volatile int sink; void (*volatile hook)(void);
        static void pointed(void) { sink = 1; }
        __attribute__((noinline)) static void called(void) { sink = 2; }
        void _start(void) { hook = pointed; called(); sink = 3; }"""
    functions = code(link(compiler, source, "-O2"))[0]
    assert functions["pointed"].taken and not functions["called"].taken


@pytest.mark.parametrize("build", "rv32 O0 gc sr sparc m4 m4-gc m0 clang clang-m4".split())
def test_frames_agree_with_readelf_and_with_the_code(case, build):
    functions, transfers = code(case(build))
    calls = [t for t in transfers if t.kind == "call" and t.function]
    sites = [t.last for t in calls]
    rows = dump("frames", case(build), input="".join(f"{a:x}\n" for a in sites))
    text = execute("readelf", "--debug-dump=frames-interp", case(build)).stdout
    rules = {}
    for first, end, body in re.findall(r"pc=(\w+)\.\.(\w+)\n((?:.+\n)*)", text):
        steps = re.findall(r"^([0-9a-f]+) (\w+)\+(\d+)", body, re.M)
        rules[int(first, 16), int(end, 16)] = [(int(a, 16), r, int(n)) for a, r, n in steps]
    checked = 0
    for t, site, (size, _, offset) in zip(calls, sites, rows, strict=True):
        steps = [s for s in rules.get(functions[t.function].ranges[0], []) if s[0] <= site]
        if steps:
            assert int(offset) == steps[-1][2], t
            assert steps[-1][1] not in ("sp", "r13") or size == offset, t
            checked += 1
        if t.function != "local_aligned" and t.function != "local_vla":
            assert int(size) >= (96 if build == "sparc" else 0), t
    assert checked > 50
    assert [r[0] for t, r in zip(calls, rows, strict=True) if t.function == "local_vla"][-1] == "-1"
