# SPDX-License-Identifier: Apache-2.0
"""GHDL and Verilator give the same record stream, to the byte, and the same signals."""

import numpy as np
import pytest

from support import firmware, programs, seeds, shapes, simulator
from support.tool import link_bytes, setting
from support.trial import Trial

REGISTERS = "add sub sll slt sltu xor srl sra or and mul mulh mulhsu mulhu div divu rem remu"
IMMEDIATES = "addi slti sltiu xori ori andi slli srli srai"
# Each reads a0 and a1 and changes a0 or memory. s0 points to scratch memory.
LINES = [
    *(f"{name} a0, a0, a1" for name in REGISTERS.split()),
    *(f"{name} a0, a0, 13" for name in IMMEDIATES.split()),
    *(f"{name} a0, a1, 1f; addi a0, a0, 5; 1:" for name in "beq bne blt bge bltu bgeu".split()),
    *(f"sw a1, 0(s0); sb a0, 3(s0); {name} a0, 3(s0)" for name in ("lb", "lbu")),
    *(f"sw a1, 0(s0); sh a0, 2(s0); {name} a0, 2(s0)" for name in ("lh", "lhu")),
    "lw a0, 0(s0)",
    "lui a0, 0x87654",
    "auipc a0, 0x12345",
    *(f"{name} a0, mscratch, a1" for name in ("csrrw", "csrrs", "csrrc")),
    *(f"{name} a0, mscratch, 21" for name in ("csrrwi", "csrrsi", "csrrci")),
    "fence; fence.i",
    "ecall; ebreak",
    "jal leaf; la t1, leaf; jalr t1",
]
COMPRESSED_LINES = [
    *(f"c.{name} a0, a1" for name in "mv add sub xor or and".split()),
    *(f"c.{name} a0, 7" for name in "li lui addi andi slli srli srai".split()),
    *(f"c.{name} a0, 1f; c.addi a0, 5; 1:" for name in ("beqz", "bnez")),
    "c.addi16sp sp, -32; c.addi4spn a0, sp, 8; c.swsp a1, 4(sp); c.lwsp a1, 4(sp); addi sp, sp, 32",
    "c.sw a0, 4(s0); c.lw a0, 4(s0)",
    "c.jal leaf; la t1, leaf; c.jalr t1; la t1, 1f; c.jr t1; 1: c.j 2f; 2:",
    "c.ebreak; c.nop",
]
# Each result's sign picks a branch, so that a wrong value shows in the flow trace too.
FOLD = "; add s1, s1, a0; bltz s1, 3f; not s1, s1; 3: xor a0, s1, a1\n"
EVERY_INSTRUCTION = f"""{shapes.MACROS}
.option norvc
function leaf; addi a0, a0, 1; end leaf
function after_leaf; ret; end after_leaf
function handler
  csrr t2, mcause; bltz t2, 1f
  csrr t2, mepc; addi t2, t2, 4; csrw mepc, t2; mret
  1: li t2, 0x80; csrc mie, t2; mret
end handler
function exercise; push
  {FOLD.join(LINES)}{FOLD}
  .option rvc
  {FOLD.join(COMPRESSED_LINES)}{FOLD}
  pop; ret
end exercise
function main; push; addi s0, sp, -64; li s1, 1
  la t1, handler; csrw mtvec, t1; csrwi mie, 0
  li t1, 0x103000; la t2, main; sw t2, 0(t1); li t2, 0x80200000; sw t2, 4(t1)  # Starts DMA.
  li t2, 40; sw t2, 8(t1)
  li a0, 0x80000000; li a1, -1; call exercise
  li a0, 0x12345678; li a1, 0x9abcdef1; call exercise
  li a0, -77; li a1, 0; call exercise
  csrr t2, mcycle; addi t2, t2, 700; li t1, 0x2004000; sw t2, 0(t1); sw zero, 4(t1)
  li t2, 0x80; csrs mie, t2; wfi; nop
  pop; li a0, 0; ret
end main
"""
EVERY_MNEMONIC = {
    *f"{REGISTERS} {IMMEDIATES} beq bne blt bge bltu bgeu lb lbu lh lhu lw sb sh sw".split(),
    *"lui auipc jal jalr fence fence.i ecall ebreak mret wfi".split(),
    *"csrrw csrrs csrrc csrrwi csrrsi csrrci".split(),
    *(f"c.{name}" for name in "mv add sub xor or and li lui addi andi slli srli srai".split()),
    *(f"c.{name}" for name in "beqz bnez addi16sp addi4spn swsp lwsp sw lw".split()),
    *(f"c.{name}" for name in "jal jalr jr j ebreak".split()),
}


def assert_both_agree(trial, selectors, tap, options, status=0):
    streams, log = [], trial.elf.with_suffix(".signals")
    for name in ("verilator", "ghdl"):
        chosen = [*options, "--sim", name]
        trial.observe(selectors, tap, chosen, env=simulator.logging_to(log), status=status)
        streams.append(link_bytes(trial.trace))
        assert np.array_equal(simulator.read_log(log), trial.log), name
    assert len(streams[0]) > 50
    assert streams[0] == streams[1]


@pytest.fixture(name="elf", scope="module")
def build_every_instruction(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("every"), {"every.s": EVERY_INSTRUCTION})


@pytest.mark.parametrize(
    ("tap", "options", "settings"),
    [
        ("bus", [], {"cache": "on", "cache_seed": 5, "wait_states": 1}),
        ("retire", setting(first_cycle=2**32 - 2000), {"pipeline": "off"}),
        ("bus", ["--flow"], {}),
    ],
    ids=["bus", "retire", "flow"],
)
def test_every_instruction_and_record(elf, tap, options, settings):
    """Jumps, running on (a fetch or a step), interrupts, exceptions, a long pause and the end."""
    trial = Trial(elf, **settings)
    run = trial.steps("retire")
    assert EVERY_MNEMONIC - {trial.listing.code[step.pc].mnemonic for step in run} == set()
    assert {step.trap for step in run} == {"", "interrupt", "exception"}
    assert trial.log["hmaster"].any()
    assert_both_agree(trial, ["*"], tap, options)
    trial.check(["*"], tap)


def test_lost_records(tmp_path):
    source = f"""{shapes.MACROS}function leaf; ret; end leaf
        function main; push; li a0, 500; 1: call leaf; addi a0, a0, -1; bnez a0, 1b
        pop; ret; end main\n"""
    trial = Trial(firmware.build(tmp_path, {"calls.s": source}))
    assert_both_agree(trial, ["*"], "bus", setting(slow_link=64), status=1)
    assert any(kind == "lost" for _, kind, _, _ in trial.events(status=1))


@pytest.mark.parametrize("seed", seeds(1, 12))
def test_random_programs(tmp_path, seed):
    elf = programs.recipe(seed, traps="vectored", interrupts=seed % 4 == 3).build(tmp_path)
    trial = Trial(elf, interrupts=20_000)
    assert_both_agree(trial, ["*"], ("retire", "bus")[seed % 2], ["--flow"] * (seed % 3 == 0))
