# SPDX-License-Identifier: Apache-2.0
"""Exact calls on Arm Thumb and SPARC: QEMU's log of instructions, replayed on the retire tap."""

import dataclasses
import re
from collections import defaultdict

import pytest

from support import programs, qemu, seeds, waves
from support.listing import SYMBOL, Flow, Instruction, Listing
from support.oracle import Timeline
from support.steps import Step
from support.tool import bystander, execute, table, watching
from support.trial import Trial

THUMB_START = """
.syntax unified
.section .start, "ax"
.word 0x20010000, _start
.globl _start, finale
.type _start, %function
_start: bl main
  b finale
.size _start, . - _start
.type finale, %function
finale: movs r0, 0x18; ldr r1, =0x20026; bkpt 0xab
1: b 1b
.ltorg
.size finale, . - finale
"""

# Slots 5 and 6 spill and fill a register window. With traps off, `ta 0` ends QEMU.
SPARC_START = """
.macro each operation, first, second
  .set offset, 0
  .irp register, l0, l2, l4, l6, i0, i2, i4, i6
    .ifc \\operation, std
      std %\\register, [%sp + offset]
    .else
      ldd [%sp + offset], %\\register
    .endif
    .set offset, offset + 8
  .endr
.endm
.macro function name
  .globl \\name; .type \\name, @function
\\name:
.endm
.section .start, "ax"
function _start
  ba,a boot
  .org 0x50; ba spill; rd %wim, %l3
  .org 0x60; ba fill; rd %wim, %l3
  .org 0x1000; .size _start, . - _start
function boot
  sethi %hi(_start), %g1; wr %g1, %tbr; wr %g0, 0xfc0, %psr; wr %g0, 2, %wim; nop; nop; nop
  wr %g0, 0xfe0, %psr; nop; nop; sethi %hi(0x40100000), %sp
  call main; nop
  ba,a finale; .size boot, . - boot
function finale
  wr %g0, 0xfc0, %psr; nop; nop; nop; mov 1, %g1; ta 0
1: ba,a 1b; .size finale, . - finale
function fill
  srl %l3, 7, %l4; add %l3, %l3, %l3; wr %l4, %l3, %wim; nop; nop; nop
  restore; restore; each ldd; save; save
  jmp %l1; rett %l2; .size fill, . - fill
function spill
  mov %g2, %l5; sll %l3, 7, %l4; srl %l3, 1, %l3; or %l3, %l4, %g2
  save; wr %g2, %wim; each std; restore
  mov %l5, %g2; jmp %l1; rett %l2; .size spill, . - spill
"""
# It comes straight after the start-up code, so the spill's return to it leaves no break.
DEEP = """
__attribute__((section(".next"))) APART u32 deep(u32 n) {
    return n ? work0(deep(n - 1), 1) + sink : 0;
}
"""
SCRIPT = """ENTRY(_start) SECTIONS {{
  .text {:#x} : {{ *(.start) *(.next) *(.text*) *(.rodata*) }}
  .data {:#x} : {{ *(.data*) *(.bss*) }}
}}"""
LINE = re.compile(r"^ *(\w+):\t([0-9a-f ]+?) *\t(\S+)(.*)$", re.MULTILINE)


def thumb_flows(lines):
    for address, size_bytes, mnemonic, operands in lines:
        flow = Flow.PLAIN
        if re.fullmatch(r"blx?(eq|ne|cs|cc|hi|ls|ge|lt|gt|le)?", mnemonic):
            flow = Flow.CALL
        elif re.search(r"^lr$|pc}|^pc, \[sp", operands):
            flow = Flow.RETURN if mnemonic.startswith(("bx", "pop", "ld")) else flow
        elif (mnemonic, operands) == ("mov", "pc, lr"):
            flow = Flow.RETURN
        yield address, Instruction(size_bytes, flow, mnemonic)


def sparc_flows(lines):
    """A jump takes effect after its delay slot, so the slot bears its kind."""
    before = ""
    for address, size_bytes, mnemonic, operands in lines:
        flow = Flow.PLAIN
        if mnemonic == "rett":
            flow = Flow.TRAP_RETURN
        elif before in ("ret", "retl"):
            flow = Flow.RETURN
        elif before == "call" and mnemonic != "restore" and not operands.endswith("%o7"):
            flow = Flow.CALL
        before = mnemonic
        yield address, Instruction(size_bytes, flow, mnemonic)


ISAS = {
    "thumb": {
        "tools": "arm-none-eabi-",
        "flags": "-mthumb -mcpu=cortex-m3",
        "files": {"start.s": THUMB_START, "link.ld": SCRIPT.format(0, 0x20000000)},
        "qemu": "qemu-system-arm -M mps2-an385 -semihosting",
        "flows": thumb_flows,
    },
    "sparcv8": {
        "tools": "sparc64-linux-gnu-",
        "flags": "-m32 -mcpu=leon3 -fno-pic -no-pie -static -Wl,--build-id=none",
        "files": {"start.s": SPARC_START, "link.ld": SCRIPT.format(0x40000000, 0x40020000)},
        "qemu": "qemu-system-sparc -M leon3_generic",
        "flows": sparc_flows,
    },
}
M0 = ISAS["thumb"] | {"flags": "-mthumb -mcpu=cortex-m0"}


class Writer(programs.Writer):
    def _assembly(self):
        return ""


class OtherListing(Listing):
    def __init__(self, elf, isa):
        text = execute(isa["tools"] + "objdump", "-dz", elf).stdout
        lines = [
            (int(address, 16), len(bits.replace(" ", "")) // 2, mnemonic, operands.strip())
            for address, bits, mnemonic, operands in LINE.findall(text)
        ]
        self.targets = {
            address: int(operands.split()[0].split(",")[-1], 16)
            for address, _, mnemonic, operands in lines
            if re.fullmatch(r"b(n?e|[gl][eu]?|leu|c[cs]|neg|pos)(,a)?", mnemonic)
        }
        self.code = dict(isa["flows"](lines))
        self.symbols, self.ends, self.names = {}, {}, defaultdict(list)
        text = execute(isa["tools"] + "readelf", "-sW", elf).stdout
        for value, size, kind, name in SYMBOL.findall(text):
            if kind == "FUNC":
                address = self.symbols[name] = int(value, 16) & ~1
                self.ends[address] = address + int(size, 0)
                self.names[address].append(name)
        self.entry = self.symbols["_start"]


class LogTrial(Trial):
    """An instruction's place in QEMU's log stands for its cycle."""

    first_call, more_source, timeline_type = "deep(20)", "", Timeline
    logged = "exec"

    def __init__(self, folder, name, recipe, isa=None):
        isa, self.settings = isa or ISAS[name], {}
        self.elf, self.trace = folder / "fw.elf", folder / "fw.trace"
        source = Writer(recipe).files()["main.c"]
        source = source.replace("u32 x = sink;", f"u32 x = {self.first_call};")
        source = source.replace("int main(", DEEP + self.more_source + "int main(")
        for file, text in (isa["files"] | {"main.c": source}).items():
            (folder / file).write_text(text)
        flags = f"{isa['flags']} {recipe.optimization} -g -ffreestanding -nostdlib -T link.ld"
        inputs = ["start.s", "main.c", *(["-lgcc"] if "m0" in isa["flags"] else [])]
        execute(f"{isa['tools']}gcc", *flags.split(), *inputs, "-o", self.elf, cwd=folder)
        self.listing = OtherListing(self.elf, isa)
        items = f"nochain,{self.logged}"
        logging = (*qemu.one_instruction_at_a_time(), "-d", items, "-D", folder / "log")
        execute(
            *isa["qemu"].split(), "-display", "none", "-kernel", self.elf, *logging, timeout=120
        )
        pcs = self._read((folder / "log").read_text())
        self.pcs = pcs[
            pcs.index(self.listing.entry) : pcs.index(self.listing.symbols["finale"]) + 2
        ]
        port = {"tb.retire_valid": (1, [1] * len(self.pcs)), "tb.retire_pc": (32, self.pcs)}
        (folder / "log.vcd").write_text(waves.dump(port))
        self.platform = folder / "qemu.platform"
        self.platform.write_text(f"isa = {name}\nclock = 1MHz\ntaps = retire\n")
        self.traps = {0x40000050, 0x40000060}
        self.whole = self.timeline_type(self.listing, self._steps())

    def _read(self, log):
        pcs = []
        for line in qemu.LINE.finditer(log):
            pcs.append(int(line["pc"], 16)) if line["pc"] else pcs.pop()
        return pcs

    def _steps(self):
        for index, (pc, target) in enumerate(zip(self.pcs, self.pcs[1:], strict=False)):
            size_bytes, flow, _ = self.listing.code[pc]
            if flow is Flow.PLAIN or target != pc + size_bytes or target in self.listing.ends:
                yield Step(pc, target, index, "exception" if target in self.traps else "")

    def timeline(self, _tap):
        return self.whole

    def observe(self, selectors, _tap, options=(), **run_options):
        files = (self.elf.with_name("log.vcd"), self.elf)
        target = ("--platform", self.platform, *options)
        output = ("-o", self.trace, "--force", "--format", "csv")
        return bystander("replay", *files, *watching(*selectors), *target, *output, **run_options)


@pytest.mark.parametrize("seed", seeds(3, 60))
@pytest.mark.parametrize("isa", ISAS)
def test_calls_equal_qemus(tmp_path, isa, seed):
    trial = LogTrial(tmp_path, isa, programs.recipe(seed))
    assert len(trial.whole.calls) > 20
    assert isa == "thumb" or trial.traps <= set(trial.pcs)
    trial.check(["*"], "retire")
    trial.check(["*"], "retire", ["--flow"])
    for name in ("work0", "work1", "deep"):
        trial.check([name], "retire")


# Each case after a call is also that call's return site. A long case changes the table's helper.
SWITCHES = "".join(
    f"""APART u32 pick{gap}(u32 n) {{
        switch (n & 7) {{
        case 1: pick{gap}(n - 1);
        case 0: sink = n; break;
        case 2: pick{gap}(n - 2);
        case 3: sink = 3; break;
        case 4: {"sink = n;" * gap} sink += pick{gap}(n >> 1); break;
        case 5: {"sink = n + 1;" * gap} sink = 5;
        case 6: sink ^= n;
        }}
        return sink;
    }}
    """
    for gap in (0, 400)
)
SWITCHES += """APART u32 picks(void) {
    for (u32 n = 0; n < 16; n++) sink = pick0(n) + pick400(n);
    return deep(3);
}
"""


class TableTimeline(Timeline):
    def _step(self, step):
        self.pc = step.pc
        super()._step(step)

    def _return(self, target, cycle):
        entry = max(address for address in self.listing.ends if address <= self.pc)
        if "_case_" in self.listing.names[entry][0]:
            self._leave(cycle, finished=True)
        else:
            super()._return(target, cycle)


class TableTrial(LogTrial):
    first_call, more_source, timeline_type = "picks()", SWITCHES, TableTimeline

    def __init__(self, folder, seed):
        recipe = dataclasses.replace(programs.recipe(seed), optimization="-Os")
        super().__init__(folder, "thumb", recipe, M0)
        self.helpers = [name for name in self.listing.symbols if "_case_" in name]
        assert len(self.helpers) > 1


@pytest.mark.parametrize("seed", seeds(2, 40))
def test_cortex_m0_returns_through_tables(tmp_path, seed):
    trial = TableTrial(tmp_path, seed)
    for selectors in (["*"], ["pick0"], trial.helpers[:1], ["pick0", "pick400", *trial.helpers]):
        trial.check(selectors, "retire")
        trial.check(selectors, "retire", ["--flow"])


# The calls take each case, but none takes the longest of both switches.
TWO_SWITCHES = f"""APART u32 both(u32 a, u32 b) {{
    switch (a) {{
    case 0: sink = a; break;
    case 1: sink += 3; break;
    case 2: {"sink ^= b;" * 9} break;
    case 3: sink -= b; break;
    case 4: sink |= 5; break;
    }}
    switch (b) {{
    case 0: sink = a; break;
    case 1: {"sink += a;" * 7} break;
    case 2: sink &= 9; break;
    case 3: sink -= a; break;
    case 4: sink *= 7; break;
    }}
    return sink;
}}
APART u32 picks(void) {{
    for (u32 n = 0; n < 6; n++) if (n != SKIPPED) both(n, n);
    return EXTRA;
}}
"""


def test_the_worst_case_through_cortex_m0_tables(tmp_path):
    def wcet(skipped, extra, *options):
        class Both(LogTrial):
            first_call, timeline_type = "picks()", TableTimeline
            more_source = TWO_SWITCHES.replace("SKIPPED", skipped).replace("EXTRA", extra)

        recipe = dataclasses.replace(programs.recipe(0), optimization="-Os")
        trial = Both(tmp_path, "thumb", recipe, M0)
        trial.observe(["both"], "retire", ["--flow"])
        calls = {row["name"]: row for row in table("stats", trial.trace)}
        rows = table("wcet", trial.trace, "both", *options)
        return int(calls["both"]["max"]), rows

    apart, rows = wcet("9", "0")
    assert (
        "_case_"
        in execute("arm-none-eabi-objdump", "-d", "--disassemble=both", tmp_path / "fw.elf").stdout
    )
    worst, _ = wcet("9", "both(2, 1)")
    assert apart < worst == int(rows[1]["cycles"])
    _, rows = wcet("3", "0")
    assert rows[1]["cycles"] == "" and "2 edges" in rows[1]["note"]


def write_fetches(path, addresses):
    constants = {"htrans": (2, 2), "hready": (1, 1), "hsize": (3, 2), "hprot": (4, 0)}
    bus = {f"tb.{name}": (bits, [n] * len(addresses)) for name, (bits, n) in constants.items()}
    path.write_text(waves.dump(bus | {"tb.haddr": (32, addresses)}))


class TableBusTrial(TableTrial):
    """Lays QEMU's log over the word fetches of a core that is one word ahead at each jump."""

    def __init__(self, folder, seed):
        super().__init__(folder, seed)
        addresses, places, straight = [], [], None
        for pc in self.pcs:
            if pc != straight:
                addresses += [addresses[-1] + 4, pc & ~3] if addresses else [pc & ~3]
            places.append(len(addresses) - 1)
            straight = pc + self.listing.code[pc].size_bytes
            addresses += range(addresses[-1] + 4, straight, 4)
        timed = (step._replace(cycle=places[step.cycle + 1]) for step in self._steps())
        self.whole = TableTimeline(self.listing, timed)
        write_fetches(folder / "log.vcd", addresses)
        self.platform.write_text(
            "isa = thumb\nclock = 1MHz\ntaps = bus\nmarks_jumps = no\nprefetch_words = 1..1\n"
            "code_cache = no\ndata_cache = none\n"
        )


@pytest.mark.parametrize("seed", seeds(2, 40))
def test_cortex_m0_on_the_bus(tmp_path, seed):
    trial = TableBusTrial(tmp_path, seed)
    for selectors in (["pick0"], trial.helpers[:1], ["pick0", "pick400", *trial.helpers]):
        trial.check(selectors)
        trial.check(selectors, options=["--flow"])


class PipelineTrial(LogTrial):
    """Lays QEMU's log over the fetches of a SPARC that predicts branches taken, fetches annulled
    slots, and runs ahead of an instruction that traps. A fetch's place stands for its cycle."""

    def __init__(self, folder, recipe):
        super().__init__(folder, "sparcv8", recipe)
        addresses, places = [], []
        for index, pc in enumerate(self.pcs):
            places.append(len(addresses))
            addresses += [pc, *self._wasted(index)] if index + 2 < len(self.pcs) else [pc]
        timed = (step._replace(cycle=places[step.cycle + 1]) for step in self._steps())
        self.whole = Timeline(self.listing, timed)
        write_fetches(folder / "log.vcd", addresses)
        self.platform = "leon3"

    def _wasted(self, index):
        """What is fetched after this instruction, and does not run."""
        pc, following = self.pcs[index : index + 2]
        mnemonic = self.listing.code[pc].mnemonic
        if following in self.traps:
            again = self.pcs.index(pc, index + 1)
            ahead = [pc for pc in self.pcs[again + 1 : again + 5] if pc not in self.traps]
            return ahead[: 2 if mnemonic == "restore" else 3]
        annulled = mnemonic.endswith(",a") and following != pc + 4
        branch = pc if annulled else pc - 4
        target = self.listing.targets.get(branch)
        wrong = target is not None and following == branch + 8 != target
        return [pc + 4] * annulled + ([target, target + 4] if wrong else [])


@pytest.mark.parametrize("seed", seeds(3, 60))
def test_sparc_on_the_bus(tmp_path, seed):
    trial = PipelineTrial(tmp_path, programs.recipe(seed))
    for selectors in (["*"], ["work0"], ["work1", "work2"], ["deep"]):
        trial.check(selectors)
    trial.check(["*"], options=["--flow"])
