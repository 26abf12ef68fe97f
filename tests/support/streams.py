# SPDX-License-Identifier: Apache-2.0
"""Random streams of every instruction that the reference core has, and of some that it lacks.

Any instruction may overwrite any register, so each piece sets up the addresses that it needs. The
trap handler reads what the trap left and resumes four bytes on, or at ra after a failed fetch.
"""

import random

from . import firmware

# fmt: off
REGISTER_OPERATIONS = (
    "add", "sub", "sll", "slt", "sltu", "xor", "srl", "sra", "or", "and",
    "mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu",
)
EDGES = (0, 1, 2, 31, 32, 0x7F, 0x80, 0x7FFF, 0x8000, 0x7FFFFFFF, 0x80000000, 0x80000001, -2, -1)
# Illegal in QEMU too, whichever extensions it has: (mask of the random bits, the fixed bits).
ILLEGAL = (
    (0xFFFFFF80, 0x0B), (0xFFFFFF80, 0x1B), (0xFFFFFF80, 0x3B), (0xFFFFFF80, 0x53),
    (0xFFFF8F80, 0x3003), (0xFFFF9F80, 0x6003), (0xFFFFBF80, 0x4023), (0xFFFF8F80, 0x3023),
    (0xFFFF9F80, 0x2063), (0xFFFFEF80, 0x1067), (0x01FFFF80, 0xFC000033), (0x01FFCF80, 0x02001013),
    (0x01FF8F80, 0x40001033), (0x0FFFBF80, 0x80001073), (0x000F8F80, 0xF1401073), (0, 0x00200073),
    (0x000F8F80, 0xC0001073), (0, 0xFFFFFFFF),
)
# Each compressed (quadrant, funct3) that neither jumps nor reaches memory.
PLAIN_COMPRESSED = (
    (0, 0), (0, 1), (0, 3), (0, 4), (0, 5), (0, 7), (1, 0), (1, 2), (1, 3), (1, 4), (1, 4), (1, 4),
    (2, 0), (2, 1), (2, 3), (2, 4), (2, 5), (2, 7),
)
# fmt: on
UNMAPPED = (0x200, 0x00200000, 0x88000000, 0xF0000000)
MSIP = 0x02000000

FRAME = """
    .option norelax
    .globl _start
_start:
    la t0, handler
    csrw mtvec, t0
    csrwi mie, 8
    {body}
    li t0, 0x100000
    li t1, 0x5555
    sw t1, 0(t0)
1:  j 1b

    .balign 4
    .option norvc
handler:
    j exception
    .skip 8
    j exception
    .option rvc
exception:
    csrr x27, mstatus
    csrr x28, mepc
    csrr x29, mcause
    bltz x29, interrupt
    addi x28, x28, 4
    addi x29, x29, -3
    beqz x29, 1f # QEMU's versions differ on mtval after ebreak.
    csrr x30, mtval
    addi x29, x29, 2
    bnez x29, 1f
    mv x28, ra
1:  csrw mepc, x28
    mret
interrupt:
    li x28, {msip}
    sw zero, 0(x28)
    mret

    .data
    .balign 4096
pool:
    .word {pool}
"""
LAYOUT = "SECTIONS { . = 0x80000000; .text : { *(.text) } .data : { *(.data) } }"


class Pieces(random.Random):
    """Each method named piece_* gives a few lines of assembly."""

    def register(self, low=0):
        return f"x{self.randrange(low, 32)}"

    def popular(self):
        """A register that compressed instructions can name."""
        return f"x{self.randrange(8, 16)}"

    def value(self):
        return self.choice(EDGES) if self.random() < 0.6 else self.getrandbits(32)

    def operands(self):
        a, b = self.register(1), self.register(1)
        return a, b, f"li {a}, {self.value()}; li {b}, {self.value()}"

    def gap(self, most_bytes):
        return f".skip {2 * self.randrange(self.choice((2, 4, most_bytes // 2)))}"

    def piece_register(self):
        a, b, setup = self.operands()
        names = self.sample(REGISTER_OPERATIONS, 4)
        return "; ".join([setup, *(f"{name} {self.register()}, {a}, {b}" for name in names)])

    def piece_immediate(self):
        name = self.choice(("addi", "slti", "sltiu", "xori", "ori", "andi", "slli", "srli", "srai"))
        value = self.randrange(32) if name[:3] in ("sll", "srl", "sra") else self.offset()
        upper = f"{self.choice(('lui', 'auipc'))} {self.register()}, {self.getrandbits(20)}"
        return f"{name} {self.register()}, {self.register()}, {value}; {upper}"

    def offset(self):
        return self.choice((-2048, -1, 0, 1, 2047, *(self.randrange(-2048, 2048),) * 4))

    def piece_compressed(self):
        quadrant, funct3 = self.choice(PLAIN_COMPRESSED)
        fields = self.getrandbits(11) & self.choice((0x7FF, 0x7FF, 0x3FF, 0x3E0))
        if (quadrant, funct3) == (2, 4) and fields & 0x1F == 0:
            fields &= 0x400  # c.ebreak or a reserved encoding, instead of a jump.
        return f".half {funct3 << 13 | fields << 2 | quadrant}; c.nop"

    def piece_memory(self):
        base, offset = self.register(1), self.offset()
        store = f"{self.choice(('sb', 'sh', 'sw'))} {self.register()}, {offset}({base})"
        load = f"{self.choice(('lb', 'lbu', 'lh', 'lhu', 'lw'))} {self.register()}"
        near = max(offset - self.randrange(3), -2048)
        return f"la {base}, pool + {2048 + self.randrange(8)}; {store}; {load}, {near}({base})"

    def piece_compressed_memory(self):
        base, offset, far = self.popular(), 4 * self.randrange(32), 4 * self.randrange(64)
        return (
            f"la sp, pool + 2048; mv {base}, sp; c.swsp {self.register()}, {far}(sp);"
            f"c.sw {self.popular()}, {offset}({base}); c.lw {self.popular()}, {offset}({base});"
            f"c.lwsp {self.register(3)}, {far}(sp); c.addi16sp sp, {16 * self.randrange(-32, 0)}"
        )

    def piece_branch(self):
        a, b, setup = self.operands()
        name = self.choice(("beq", "bne", "blt", "bge", "bltu", "bgeu"))
        branch, reach = f"{name} {a}, {self.choice((a, b, b))}", 4000
        if self.random() < 0.3:
            a = self.popular()
            setup = f"li {a}, {self.randrange(2)}"
            branch, reach = f"{self.choice(('c.beqz', 'c.bnez'))} {a}", 240
        if self.random() < 0.5:
            return f"{setup}; {branch}, 1f; j 1f; {self.gap(reach)}; 1: {branch}, 2f; 2:"
        return f"{setup}; j 2f; 1: j 3f; {self.gap(reach)}; 2: {branch}, 1b; 3:"

    def piece_jump(self):
        base, offset = self.register(1), self.offset()
        jumps = (
            f"jal {self.register()}, @",
            "c.j @",
            "c.jal @",
            f"la {base}, @; c.jr {base}",
            f"la {base}, @; c.jalr {base}",
            f"la {base}, @ - {offset} + {self.randrange(2)};"
            f"jalr {self.register()}, {offset}({base})",
        )
        out, back = self.choice(jumps).replace("@", "2f"), self.choice(jumps).replace("@", "1b")
        return f"{out}; 1: j 3f; {self.gap(2000)}; 2: {back}; 3:"

    def piece_csr(self):
        name = self.choice(("csrrw", "csrrs", "csrrc", "csrrwi", "csrrsi", "csrrci"))
        source = self.randrange(32) if name.endswith("i") else self.register()
        csr = self.choice(("mscratch", "mcause", "mtval"))
        return (
            f"csrw {csr}, {self.register()}; {name} {self.register()}, {csr}, {source};"
            f"csrr {self.register()}, {self.choice((csr, csr, 'mhartid', 'mie', 'mtvec'))}"
        )

    def piece_exception(self):
        mask, fixed = self.choice(ILLEGAL)
        far = f"li t0, {self.choice(UNMAPPED)}; .option push; .option norvc; {{}}; .option pop"
        return self.choice(
            (
                *(f".word {self.getrandbits(32) & mask | fixed}",) * 4,
                "ecall",
                far.format("ebreak"),
                far.format("lw t1, 4(t0)"),
                far.format("sh t1, 2(t0)"),
                far.format("jalr ra, 0(t0)"),
            )
        )

    def piece_system(self):
        pend = f"li t0, {MSIP}; li t1, 1; sw t1, 0(t0)"
        return self.choice(
            (
                "fence",
                "fence.i",
                f"csrsi mstatus, 8; {pend}; csrci mstatus, 8",
                f"{pend}; wfi; csrsi mstatus, 8; csrci mstatus, 8",
                f"la t0, handler + {self.randrange(2)}; csrw mtvec, t0",
                # Rewrites the instruction that has just been prefetched.
                f"la t0, 1f; li t1, {0x4501 | self.randrange(32) << 2}; sh t1, 0(t0);"
                "fence.i; 1: c.li a0, -1",
            )
        )


def build(folder, seed, pieces):
    """Builds a stream of so many pieces, and returns its ELF."""
    source = Pieces(seed)
    kinds = [getattr(source, name) for name in dir(source) if name.startswith("piece_")]
    kinds += [source.piece_register, *[source.piece_compressed] * 4]
    body = [
        f".option push; {'.option norvc;' * ('c.' not in text and source.random() < 0.5)}"
        f"{text}; .option pop"
        for text in (source.choice(kinds)() for _ in range(pieces))
    ]
    pool = ",".join(str(source.value()) for _ in range(1040))
    text = FRAME.format(body="\n".join(body), pool=pool, msip=MSIP)
    return firmware.build(folder, {"stream.s": text, "stream.ld": LAYOUT}, start_up=False)
