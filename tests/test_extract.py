# SPDX-License-Identifier: Apache-2.0
"""Functions, transfers, selectors and lines, against binutils, LLVM and known hard cases."""

import re

import pytest

from support.images import DUMP, NONE, code, refusal, select
from support.tool import execute

TOOLS = "riscv64-unknown-elf-"


def objdump_transfers(elf, functions):
    """Address to (kinds, target), within functions: objdump decodes constants as well."""
    inside = {a for f in functions.values() for r in f.ranges for a in range(*r, 2)}
    text = execute(f"{TOOLS}objdump", "-d", "--no-show-raw-insn", elf).stdout
    found = {}
    uppers = {int(a, 16) for a in re.findall(r"^ *(\w+):\tauipc", text, re.M)}
    pattern = r"^ *(\w+):\t(b(?:eq|ne|lt|le|gt|ge)\w*|j|jal|jr|jalr|m?ret|ecall|ebreak)\b(.*)"
    for address, name, rest in re.findall(pattern, text, re.M):
        shown = re.search(r"([0-9a-f]+) <", rest)
        # objdump also guesses a target from an upper part that has long been overwritten.
        if name in ("jr", "jalr") and int(address, 16) - 4 not in uppers and "zero" not in rest:
            shown = None
        kind = {"j": "jump", "jal": "call", "jalr": "call", "ret": "return", "mret": "trap_return"}
        kind |= {"ecall": "trap", "ebreak": "trap", "jr": "indirect"}
        if name == "jr" and (shown or rest.strip() == "t0"):
            kind["jr"] = "jump" if shown else "return"
        if int(address, 16) in inside:
            found[int(address, 16)] = kind.get(name, "branch"), int(shown[1], 16) if shown else NONE
    return found


@pytest.mark.parametrize("target", ["rv32imac ilp32", "rv32im ilp32", "rv64imac lp64"])
def test_all_of_picolibc_agrees_with_objdump(tmp_path, target):
    """Linked low, so that RV64 code reaches undefined symbols: else ld leaves it unrelocated."""
    arch, abi = target.split()
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    flags = f"""-march={arch} -mabi={abi} --specs=picolibc.specs main.c -o all.elf -Wl,-S
        -Wl,--defsym=__flash=0x10000000,--defsym=__ram=0x20000000
        -Wl,--defsym=__flash_size=8M,--defsym=__ram_size=1M,--no-gc-sections,-z,muldefs
        -Wl,--unresolved-symbols=ignore-all,--noinhibit-exec,--whole-archive,-lc,--no-whole-archive"""
    execute(f"{TOOLS}gcc", *flags.split())
    functions, transfers = code("all.elf")
    assert len(transfers) > 10000
    ours = {t.address: (t.kind, t.target) for t in transfers}
    assert set(ours.items()) ^ set(objdump_transfers("all.elf", functions).items()) == set()
    assert sum(bool(t.table) for t in transfers) > 10
    assert functions["longjmp"].switches and not functions["qsort"].switches
    assert sum(f.taken for f in functions.values()) < len(functions) / 4


@pytest.mark.parametrize("name", "rv32 O0 sr cold lto rv64 clang sparc m4".split())
def test_flow(case, name):
    functions, transfers = code(case(name))

    def kinds(function):
        return [t.kind for t in transfers if t.function == function]

    assert [len(t.table) for t in transfers if t.function == "jump_table" and t.table] == [7]
    for leaf in ("half_trap", "pool_trap", "bare_asm", "empty", "leaf_add"):
        assert kinds(leaf) == ["return"]
    assert "return" not in kinds("panic") + kinds("ends_in_panic")
    assert kinds("irq") == ["return" if name == "m4" else "trap_return"]
    assert name == "O0" or kinds("tail_direct") == ["jump"]
    assert name in ("O0", "sparc") or kinds("tail_indirect") == ["indirect"]
    assert functions["ext"].taken and functions["irq"].taken and functions["bare_asm"].taken
    assert not functions["multi_ret"].taken
    for function, f in functions.items():
        assert (f.falls_in != NONE) == bool(re.match(r"__riscv_restore_(0|4|10)=", function))
    assert all(t.kind != "indirect" for t in transfers if t.function.startswith("__riscv"))
    assert len(functions["has_cold"].ranges) == (2 if name == "cold" else 1)


def test_selectors(case):
    elf = case("rv32")
    assert select(elf, "scaled", "by_ref") == {"scaled.constprop.0": 0, "by_ref.isra.0": 0}
    copies = {"guarded": 2, "guarded.inlined": NONE, "both_ways": 1, "both_ways.inlined": NONE}
    assert select(elf, "guarded", "both_ways") == copies
    assert list(select(elf, "guard*")) == ["guarded", "guarded.part.0", "guarded.inlined"]
    assert list(select(elf, "stwin_b", "stwin_a")) == ["stwin_a=stwin_b"]
    assert list(select(elf, "uart_handler")) == ["default_handler=uart_handler"]
    assert list(select(elf, "flow.c:ext")) == ["ext"]
    assert "nearest is 'guarded'" in refusal(elf, "gaurded")
    assert "discarded" in refusal(case("gc"), "dead_func")
    for build in (elf, case("lto")):
        assert "names.c:helper, other.c:helper" in refusal(build, "helper")
        assert list(select(build, "other.c:helper")) == ["other.c:helper"]
    assert "step(int), ctl::Pid::step(int, int)" in refusal(case("cxx"), "ctl::Pid::step")
    assert list(select(case("cxx"), "ctl::Pid::Pid", "step(int,int)")) == [
        "ctl::Pid::Pid",
        "ctl::Pid::step(int, int)",
    ]


@pytest.mark.parametrize("name", "rv32 rv64 clang sparc m4 hdr hdr-clang".split())
def test_lines_agree_with_llvm(case, name):
    addresses = "".join(f"{t.address:#x}\n" for t in code(case(name))[1])
    ours = execute(DUMP, "describe", case(name), input=addresses).stdout.splitlines()
    theirs = execute("llvm-addr2line", "-s", "-e", case(name), input=addresses).stdout
    for our, their in zip(ours, theirs.splitlines(), strict=True):
        place = their.split()[0]
        assert our.endswith(f"({place})") or (place.endswith(":0") and "(" not in our)


def test_wrong_files(case, tmp_path):
    execute(f"{TOOLS}strip", "-o", "stripped", case("rv32"))
    execute(f"{TOOLS}gcc", "-c", "-xc", "/dev/null", "-o", "object")
    (tmp_path / "high.s").write_text(".globl _start; _start: ret")
    execute(f"{TOOLS}gcc", "-nostdlib", "-Wl,-Ttext=0x100000000", "high.s", "-o", "high")
    (tmp_path / "text").write_text("hello")
    for file, words in {
        "missing": "missing: ",
        "stripped": "no symbols",
        "object": "relocatable",
        "text": "not an ELF",
        "high": "32-bit",
        DUMP: "not for RISC-V",
    }.items():
        assert words in refusal(file)


ASSEMBLY = """
.globl _start
_start: call runs_on
again:  call leaps
        call outer
        call dies
runs_on: addi a0, a0, 1
landed: bnez a0, skip
        addi a0, a0, 2
skip:   ret
leaps:  lw t0, 0(a0)
        jr t0
outer:  mv t0, ra
        call landed
        jr t0
dies:   j dies
table:  .word 0x80828082
"""


def test_assembly_without_types_or_sizes(tmp_path):
    (tmp_path / "a.s").write_text(ASSEMBLY)
    execute(f"{TOOLS}gcc", "-march=rv32imc", "-mabi=ilp32", "-nostdlib", "a.s", "-o", "a.elf")
    functions, transfers = code("a.elf")
    assert list(functions) == ["_start", "runs_on", "landed", "leaps", "outer", "dies"]
    assert [name for name, f in functions.items() if f.falls_in != NONE] == ["landed"]
    assert [(t.function, t.kind) for t in transfers if t.target == NONE] == [
        ("landed", "return"),
        ("leaps", "indirect"),
        ("outer", "return"),
    ]
    assert "label inside landed" in refusal("a.elf", "skip")
