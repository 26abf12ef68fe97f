# SPDX-License-Identifier: Apache-2.0
"""Builds the programs of elf_cases/, and reads what extract/ finds in an image."""

import re
from collections import namedtuple
from pathlib import Path

from . import BUILD, ROOT
from .tool import execute

DUMP = BUILD / "extract" / "extract_dump"
NONE = 0xFFFFFFFF
Function = namedtuple("Function", "taken switches falls_in ranges")
Transfer = namedtuple("Transfer", "kind function conditional address last next target table")

RV = "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32"
CLANG = "clang --target=riscv32-unknown-elf -march=rv32imac -mno-relax -fuse-ld=lld"
SPARC = "sparc64-linux-gnu-gcc -m32 -mcpu=leon3 -fno-pic -no-pie"
ARM = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4"
CLANG_ARM = "clang --target=thumbv7em-none-eabi -fuse-ld=lld"
CLANG_SPARC = "clang --target=sparc-unknown-elf -mcpu=leon3 -fintegrated-as"
GC = "-ffunction-sections -fdata-sections -Wl,--gc-sections"
ALL = "flow.c names.c other.c data.c"
BUILDS = {
    "rv32": f"{RV} {ALL}",
    "O0": f"{RV} -O0 {ALL}",
    "gc": f"{RV} {GC} -gdwarf-4 {ALL}",
    "sr": f"{RV} -Os -msave-restore {ALL} -lgcc",
    "cold": f"{RV} -freorder-blocks-and-partition -Wl,--no-relax -mcmodel=medany {ALL}",
    "lto": f"{RV} -flto {ALL}",
    "rv64": f"{RV} -march=rv64imac -mabi=lp64 {ALL}",
    "clang": f"{CLANG} {ALL}",
    "sparc": f"{SPARC} {ALL}",
    "sparc-cold": f"{SPARC} -freorder-blocks-and-partition {ALL}",
    "m4": f"{ARM} {ALL}",
    "m4-gc": f"{ARM} {GC} {ALL}",
    "m0": f"{ARM} -mcpu=cortex-m0 -Os {ALL} -lgcc",
    "clang-m4": f"{CLANG_ARM} {ALL}",
    "icf": f"{CLANG_ARM} {GC} -Wl,--icf=all {ALL}",
    "cxx": f"{RV} -fno-exceptions -fno-rtti cxx.cpp",
    "hdr": f"{RV} hdr.c",
    "hdr-clang": f"{CLANG} {GC} hdr.c",
}


def link(compiler, source, *flags, name="fw"):
    """Builds one freestanding C file in the current folder, and returns the image's name."""
    Path(f"{name}.c").write_text(source)
    common = ["-g", "-ffreestanding", "-w", *flags]
    tail = ["-nostdlib", "-static", "-o", f"{name}.elf"]
    if compiler == CLANG_SPARC:  # LLD does not link 32-bit SPARC.
        execute(*compiler.split(), *common, "-c", f"{name}.c")
        execute(*SPARC.split(), *tail, f"{name}.o")
    else:
        library = ["-lgcc"] if "cortex-m0" in compiler else []
        execute(*compiler.split(), *common, *tail, f"{name}.c", *library)
    return f"{name}.elf"


def dump(*arguments, **options):
    """The rows that extract_dump prints."""
    return [row.split("\t") for row in execute(DUMP, *arguments, **options).stdout.splitlines()]


def symbols(elf):
    """Addresses by name, as binutils see them. A Thumb function's is even."""
    rows = re.findall(
        r"^ *\d+: (\w+) +\w+ (\w+) .* (\S+)$", execute("readelf", "-sW", elf).stdout, re.M
    )
    return {name: int(value, 16) & ~int(kind == "FUNC") for value, kind, name in rows}


def build_case(folder, name):
    """Links one of BUILDS in `folder`, unless it is there."""
    elf = folder / f"{name}.elf"
    if not elf.exists():
        for source in (ROOT / "tests" / "elf_cases").iterdir():
            (folder / source.name.removesuffix(".in")).write_bytes(source.read_bytes())
        compiler, *flags = BUILDS[name].split()
        base = "-g -O2 -ffreestanding -nostdlib -static -T link.ld -Wl,--build-id=none"
        execute(compiler, *base.split(), *flags, "-o", elf, cwd=folder)
    return elf


def code(elf):
    """The functions by name, and the transfers."""
    functions, transfers = {}, []
    for line in execute(DUMP, "code", elf).stdout.splitlines():
        kind, *cells = line.split("\t")
        if kind == "function":
            numbers = [int(cell, 16) for cell in cells[1:]]
            ranges = list(zip(numbers[3::2], numbers[4::2], strict=True))
            functions[cells[0]] = Function(*numbers[:3], ranges)
        elif kind == "transfer":
            numbers = [int(cell, 16) for cell in cells[2:]]
            transfers.append(Transfer(*cells[:2], *numbers[:5], numbers[5:]))
    return functions, transfers


def select(elf, *selectors):
    """The names of the objects, each with its number of inlined copies."""
    return {row[0]: int(row[3], 16) for row in dump("select", elf, *selectors)}


def refusal(elf, selector="*"):
    """The message for a selector or an image that is refused."""
    return execute(DUMP, "select", elf, selector, status=2).stderr
