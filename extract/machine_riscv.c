/* SPDX-License-Identifier: Apache-2.0 */
/* What RISC-V's instructions do to the integer registers. riscv.c decodes the accesses, the
 * transfers and the arithmetic of addresses; the rest is here, since alloca can take its size from
 * any of it. */
#include "extract/machine_private.h"

#define MSCRATCH_CSR 0x340U
#define EBREAK 0x00100073U
#define A0 10U

static uint8_t register_at(uint32_t word, unsigned low)
{
    uint32_t number = isa_bits(word, low + 4, low);
    return number == 0 ? ISA_ZERO : (uint8_t)number;
}

static void decode_other_full(uint32_t w, instruction *i)
{
    uint32_t opcode = w & 0x7f;
    uint32_t funct3 = isa_bits(w, 14, 12);
    uint32_t funct7 = w >> 25;
    if (opcode == 0x33 && funct7 <= 1) {
        i->op = (alu)(funct3 + 8 * funct7);
    } else if (opcode == 0x33 && funct7 == 0x20 && (funct3 == 0 || funct3 == 5)) {
        i->op = funct3 == 0 ? ALU_SUB : ALU_SRA;
    } else if (opcode == 0x13 && funct3 % 4 != 1) {
        i->op = (alu)funct3;
    } else if (opcode == 0x13 && funct3 == 5 && funct7 == 0x20) {
        i->op = ALU_SRA;
    } else if (opcode == 0x73 && funct3 != 0 && w >> 20 == MSCRATCH_CSR) {
        i->rd = register_at(w, 7);
        i->rs1 = register_at(w, 15);
        if (funct3 == 2 && i->rs1 == ISA_ZERO)
            i->rs1 = SCRATCH; /* csrr */
        if (funct3 == 1 || i->rs1 == SCRATCH)
            i->op = ALU_SWAP_SCRATCH;
        i->spoils_scratch = true;
    }
}

static void decode_other_compressed(uint32_t w, instruction *i)
{
    static const alu pairs[] = {ALU_SUB, ALU_XOR, ALU_OR, ALU_AND};
    if ((w & 0xef83) == 0x6101) { /* c.addi16sp */
        i->op = ALU_ADD;
        i->rs1 = MACHINE_STACK;
        i->imm =
            isa_extend(isa_bits(w, 12, 12) << 9 | isa_bits(w, 6, 6) << 4 | isa_bits(w, 5, 5) << 6 |
                           isa_bits(w, 4, 3) << 7 | isa_bits(w, 2, 2) << 5,
                       10);
    } else if ((w & 0xec03) == 0x8401) {
        i->op = ALU_SRA;
    } else if ((w & 0xfc03) == 0x8c01 || (w & 0xfc43) == 0x9c01) {
        i->op = (w & 0x1020) == 0x1020 ? ALU_ADD : pairs[isa_bits(w, 6, 5)];
        i->rs2 = (uint8_t)(8 + isa_bits(w, 4, 2));
        i->imm = 0;
    }
}

static void decode_branch(uint32_t w, const isa_insn *insn, instruction *i)
{
    i->branch.target = insn->is_transfer ? insn->target : CODE_NONE;
    i->branch.indirect = insn->is_transfer && insn->target == CODE_NONE &&
                         insn->kind != TRANSFER_TRAP && insn->kind != TRANSFER_TRAP_RETURN;
    i->branch.base = insn->rs1;
    i->branch.offset = insn->imm;
    i->branch.op = ALU_XOR;
    i->branch.rs1 = i->branch.rs2 = ISA_ZERO;
    i->branch.if_zero = true;
    if (insn->conditional && insn->size_bytes == 2) {
        i->branch.rs1 = (uint8_t)(8 + isa_bits(w, 9, 7));
        i->branch.if_zero = isa_bits(w, 13, 13) == 0;
    } else if (insn->conditional) {
        uint32_t funct3 = isa_bits(w, 14, 12);
        i->branch.op = funct3 < 4 ? ALU_XOR : (alu)(funct3 / 2);
        i->branch.rs1 = insn->rs1;
        i->branch.rs2 = insn->rs2;
        i->branch.if_zero = (funct3 % 2 == 0) == (funct3 < 4);
    }
}

/* Loads and stores of floats, and atomics. */
static bool decode_other_access(uint32_t w, const isa_insn *insn, bool wide, instruction *i)
{
    uint32_t funct3 = isa_bits(w, 14, 12);
    uint32_t opcode = w & 0x7f;
    if (insn->size_bytes == 2) {
        funct3 = isa_bits(w, 15, 13);
        if (w % 2 != 0 || funct3 % 2 == 0 || (wide && funct3 % 4 == 3))
            return false;
        instruction_compute(i, ALU_ADD, NOWHERE, NOWHERE, ISA_ZERO, 0);
        instruction_move(i, funct3 > 4, funct3 % 4 == 1 ? 8 : 4);
    } else if ((opcode & ~0x20U) == 0x07 && funct3 >= 1 && funct3 <= 3) {
        instruction_compute(i, ALU_ADD, NOWHERE, NOWHERE, ISA_ZERO, 0);
        instruction_move(i, opcode == 0x27, 1U << funct3);
    } else if (opcode == 0x2f && funct3 == 2) {
        instruction_compute(i, ALU_ADD, register_at(w, 7), register_at(w, 15), ISA_ZERO, 0);
        i->step.access_bytes = 4;
        i->step.stores = w >> 27 != 2;
        i->step.optional = w >> 27 == 3;
        i->step.swaps = w >> 28 != 1;
    } else {
        return false;
    }
    return true;
}

/* Only the lower half of a wide register is followed, so what depends on the upper is unknown. */
static void narrow(uint32_t w, const isa_insn *insn, instruction *i)
{
    bool keeps = i->op == ALU_ADD || i->op == ALU_SUB || i->op == ALU_MUL || i->op == ALU_XOR ||
                 i->op == ALU_OR || i->op == ALU_AND || i->op == ALU_SWAP_SCRATCH;
    bool on_words = insn->size_bytes == 4 && (w & 0x5f) == 0x1b;
    if (on_words && i->op == ALU_UNKNOWN)
        decode_other_full(w & ~8U, i);
    else if (!on_words && (!keeps || i->shift >= 32))
        i->op = ALU_UNKNOWN;
    if (insn->conditional)
        i->branch.target = CODE_NONE;
}

void machine_decode_riscv(const uint8_t *bytes, const isa_insn *insn, bool wide, instruction *i)
{
    uint32_t w =
        bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    if (insn->access_bytes == 0 && decode_other_access(w, insn, wide, i))
        return;
    instruction_compute(i, ALU_ADD, insn->rd, insn->rs1, insn->rs2, insn->imm);
    i->writes = insn->writes;
    i->is_signed = insn->is_signed;
    if (insn->access_bytes != 0)
        instruction_move(i, insn->op == OP_STORE, insn->access_bytes);
    decode_branch(w, insn, i);
    if (w == EBREAK) { /* Where it does not trap, a debugger has put its answer in a0. */
        instruction_compute(i, ALU_UNKNOWN, A0, ISA_ZERO, ISA_ZERO, 0);
    } else if (insn->is_transfer) {
        i->rs1 = i->rs2 = ISA_ZERO;
        i->imm = i->step.next;
    } else if (insn->op == OP_SHR) {
        i->op = ALU_SRL;
        i->imm = insn->shift;
    } else if (insn->op == OP_AND) {
        i->op = ALU_AND;
    } else if (insn->op == OP_ADD) {
        i->shift = insn->shift;
    } else if (insn->op == OP_OTHER) {
        i->op = ALU_UNKNOWN;
        if (insn->size_bytes == 4)
            decode_other_full(w, i);
        else
            decode_other_compressed(w, i);
    }
    if (wide)
        narrow(w, insn, i);
}
