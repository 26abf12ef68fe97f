# SPDX-License-Identifier: Apache-2.0
"""Locals and wide values on SPARC, Arm Thumb and RV64: QEMU's run, replayed, against the host."""

import pytest

from support import LONG, accesses, seeds, twin
from support.tool import bystander, execute, table, watching
from test_joins import HALVES, random_program
from test_locals import FRAMES, SELECTORS
from test_other_isas import ISAS, M0, SCRIPT, THUMB_START

RV64_START = """
.section .start, "ax"
.globl _start, finale
.type _start, @function
_start: j 1f
  nop
1: li sp, 0x80100000; call main
  j finale
  nop
.size _start, . - _start
.type finale, @function
finale: li a0, 0x100000; li a1, 0x5555; sw a1, 0(a0)
1: j 1b
.size finale, . - finale
"""
RV64 = {
    "tools": "riscv64-unknown-elf-",
    "flags": "-march=rv64imac -mabi=lp64 -mcmodel=medany",
    "files": {"start.s": RV64_START, "link.ld": SCRIPT.format(0x80000000, 0x80020000)},
    "qemu": "qemu-system-riscv64 -M virt -bios none",
}
CORES = {
    "leon3": ("sparcv8", ISAS["sparcv8"]),
    "cortex-m3": ("thumb", ISAS["thumb"]),
    "cortex-m0": ("thumb", M0),
    "rv64": ("rv64", RV64),
}


def seen_on(folder, core, level, source, selectors, status=0, **files):
    name, isa = CORES[core]
    prelude = twin.PRELUDE.replace("#ifdef __riscv", "#if 1").replace('#include "soc.h"', "")
    for file, text in (isa["files"] | files | {"main.c": prelude + source}).items():
        (folder / file).write_text(text)
    elf = folder / "fw.elf"
    flags = f"{isa['flags']} {level} -g3 -ffreestanding -nostdlib -T link.ld start.s main.c -lgcc"
    execute(f"{isa['tools']}gcc", *flags.split(), "-o", elf, cwd=folder)
    listed = execute(f"{isa['tools']}nm", elf).stdout.splitlines()
    symbols = {line.split()[2]: int(line.split()[0], 16) for line in listed}
    dump = accesses.dump(name, isa, elf, symbols["_start"], symbols["finale"])
    (folder / "run.vcd").write_text(dump)
    (folder / "core.platform").write_text(
        f"isa = {name}\nclock = 1MHz\ntaps = retire\nsized_reads = yes\ndata_cache = none\n"
    )
    target = ("--platform", folder / "core.platform", "-o", folder / "run.trace")
    bystander("replay", folder / "run.vcd", elf, *watching(*selectors), *target, status=status)
    rows = table("events", folder / "run.trace", status=status)
    return [(row["name"], row["value"]) for row in rows]


@pytest.mark.parametrize("level", ["-O2", "-O0", "-Os"] if LONG else ["-O2"])
@pytest.mark.parametrize("core", CORES)
def test_locals_have_the_hosts_values(tmp_path, core, level):
    source = FRAMES.replace("i < 5; i++", "i < 9; i += 8")  # Deep enough to spill windows.
    if core == "rv64":
        # GCC 14 divides by the upper half of a product, which the host does not follow. With no
        # index, the first store past `alloca` would not show the stack pointer, and be refused.
        source = source.replace("k % 6", "k & 3")
    assert seen_on(tmp_path, core, level, source, SELECTORS) == twin.on_host(tmp_path, source)


@pytest.mark.parametrize("core", CORES)
def test_statements_that_write_a_part_each_stay_apart(tmp_path, core):
    source = HALVES.replace("i < 12; i++", "i < 8; i += 7")
    expected = twin.on_host(tmp_path, source)
    if core == "leon3":  # Its lowest address has the highest bits.
        for old in ("half[0]", "half[1]", "cast)[0]", "cast)[1]"):
            source = source.replace(old, old.replace("[", "[1 - "))
        source = source.replace("byte[k]", "byte[7 - k]")
    assert seen_on(tmp_path, core, "-O2", source, ["u.whole", "bits", "cast"]) == expected


@pytest.mark.parametrize("seed", seeds(1, 6))
@pytest.mark.parametrize("core", CORES)
def test_random_assignments_have_the_hosts_values(tmp_path, core, seed):
    source = random_program(2 * seed + 1).replace("#ifdef __riscv", "#if !__STDC_HOSTED__")
    source = source.replace("i < 12; i++", "i < 3; i++")
    level = ("-O2", "-Os", "-O1")[seed % 3]
    seen = seen_on(tmp_path, core, level, source, ["wide", "pair", "packet.odd", "packet.big"])
    assert seen == twin.on_host(tmp_path, source)


def test_an_exception_on_a_cortex_m_refuses_locals(tmp_path):
    source = """volatile int calls;
        void on_call(void) { calls++; }
        NOINLINE void f(void) { volatile int mine = 1; __asm__ volatile("svc 0"); mine = 2; }
        int main(void) { f(); return 0; }"""
    start = THUMB_START.replace(
        "0x20010000, _start", "0x20010000, _start; .fill 9, 4, 0; .word on_call"
    )
    seen = seen_on(tmp_path, "cortex-m3", "-O2", source, ["f::mine"], 1, **{"start.s": start})
    assert seen in ([("f::mine", "1")], [("f::mine", "1"), ("f::mine", "2")])
    assert "locals may be missing" in bystander("events", tmp_path / "run.trace", status=1).stderr
