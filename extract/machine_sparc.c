/* SPDX-License-Identifier: Apache-2.0 */
/* What SPARCv8's instructions do to the integer registers. */
#include "extract/machine_private.h"
#include "extract/sparc.h"

enum {
    MULSCC = 0x24,
    READ_Y = 0x28,
    WRITE_Y = 0x30,
    CASA = 0x3c,
};

static uint32_t register_at(uint32_t word, unsigned low)
{
    uint32_t number = isa_bits(word, low + 4, low);
    return number == 0 ? ISA_ZERO : number;
}

static void decode_arithmetic(uint32_t op3, instruction *i)
{
    static const alu plain[16] = {ALU_ADD,     ALU_AND,     ALU_OR,      ALU_XOR,
                                  ALU_SUB,     ALU_AND_NOT, ALU_UNKNOWN, ALU_UNKNOWN,
                                  ALU_UNKNOWN, ALU_UNKNOWN, ALU_MUL,     ALU_MUL,
                                  ALU_UNKNOWN, ALU_UNKNOWN, ALU_UNKNOWN, ALU_UNKNOWN};
    static const alu shifts[] = {ALU_SLL, ALU_SRL, ALU_SRA};
    i->op = ALU_UNKNOWN;
    if (op3 < 0x20) {
        i->op = plain[op3 % 16];
        i->upper = i->op != ALU_MUL ? ALU_ADD : op3 % 2 != 0 ? ALU_MULH : ALU_MULHU;
    } else if (op3 == READ_Y && i->rs1 == ISA_ZERO) {
        instruction_compute(i, ALU_ADD, i->rd, SCRATCH, ISA_ZERO, 0);
    } else if (op3 == MULSCC || (op3 == WRITE_Y && i->rd == ISA_ZERO)) {
        i->spoils_scratch = true;
    } else if (op3 >= 0x25 && op3 <= 0x27) {
        i->op = shifts[op3 - 0x25];
    } else if (op3 == JMPL) {
        instruction_compute(i, ALU_ADD, i->rd, ISA_ZERO, ISA_ZERO, i->step.address);
    } else if (op3 == SAVE || op3 == RESTORE) {
        i->op = ALU_ADD;
        i->windows = op3 == SAVE ? 1 : -1;
    } else if (op3 >= 0x30 && op3 <= 0x3b) { /* Their `rd` is no integer register. */
        i->writes = 0;
        i->rd = ISA_ZERO;
        i->windows = op3 == RETT ? -1 : 0;
    }
}

static void decode_memory(uint32_t w, uint32_t op3, instruction *i)
{
    static const uint8_t sizes[] = {4, 1, 2, 8};
    bool integer = op3 < 0x20 || op3 == CASA;
    if (op3 == CASA)
        instruction_compute(i, ALU_ADD, i->rd, i->rs1, ISA_ZERO, 0);
    else if (!integer)
        instruction_compute(i, ALU_ADD, NOWHERE, i->rs1, i->rs2, i->imm);
    /* Other address spaces than those of memory are inside the core. */
    uint32_t space = isa_bits(w, 12, 5);
    if (op3 >> 4 == 1 && space != 1 && (space < 8 || space > 11) && space != 0x1c) {
        i->op = ALU_UNKNOWN;
        i->writes = (op3 & 4) != 0 ? 0 : i->writes * (op3 % 16 == 3 ? 3 : 1);
    } else if (integer && op3 % 16 >= 12) {
        i->step.swaps = i->step.stores = true;
        i->step.access_bytes = op3 % 16 == 13 ? 1 : 4;
    } else {
        instruction_move(i, (op3 & 4) != 0, integer ? sizes[op3 % 4] : op3 % 4 < 2 ? 4 : 8);
        i->is_signed = (op3 & 8) != 0;
        if (integer && op3 % 4 == 3)
            instruction_list(i, isa_bits(w, 29, 25) | 1);
    }
}

void machine_decode_sparc(const uint8_t *bytes, const isa_insn *insn, instruction *i)
{
    uint32_t w = word_at(bytes);
    uint32_t before = word_at(bytes - 4);
    bool immediate = isa_bits(w, 13, 13) != 0;
    /* After a branch that annuls, it runs only if that is taken. */
    uint32_t op2 = isa_bits(before, 24, 22);
    i->step.optional = before >> 29 == 1 && (op2 == 2 || op2 >= 6) && isa_bits(before, 27, 25) != 0;
    if (w >> 30 == 1) {
        instruction_compute(i, ALU_ADD, O7, ISA_ZERO, ISA_ZERO, insn->address);
    } else if (w >> 30 != 0) {
        instruction_compute(i, ALU_ADD, register_at(w, 25), register_at(w, 14),
                            immediate ? ISA_ZERO : register_at(w, 0),
                            immediate ? isa_extend(isa_bits(w, 12, 0), 13) : 0);
        if (w >> 30 == 3)
            decode_memory(w, isa_bits(w, 24, 19), i);
        else
            decode_arithmetic(isa_bits(w, 24, 19), i);
    } else if (isa_bits(w, 24, 22) == 4) {
        instruction_compute(i, ALU_ADD, register_at(w, 25), ISA_ZERO, ISA_ZERO, w << 10);
    }
}
