/* SPDX-License-Identifier: Apache-2.0 */
/* What Thumb's and Thumb-2's instructions do to the integer registers. */
#include "extract/machine_private.h"

enum {
    SP = 13,
    LR = 14,
    PC = 15
};

/* The program counter is not followed: as a source it is known, and as a target it is a jump. */
static uint32_t followed(uint32_t number)
{
    return number == PC ? NOWHERE : number;
}

static uint32_t pool_base(const instruction *i)
{
    return (i->step.address + 4) & ~3U;
}

static void spoil(instruction *i, uint32_t rd)
{
    instruction_compute(i, ALU_UNKNOWN, followed(rd), ISA_ZERO, ISA_ZERO, 0);
}

static void move(instruction *i, bool loads, uint32_t rt, uint32_t rn, uint32_t offset,
                 uint32_t size_bytes)
{
    bool literal = rn == PC;
    instruction_compute(i, ALU_ADD, followed(rt), literal ? ISA_ZERO : rn, ISA_ZERO,
                        offset + (literal ? pool_base(i) : 0));
    instruction_move(i, !loads, size_bytes);
    i->step.optional = literal; /* Many cores read code on a bus of its own. */
}

static void move_list(instruction *i, bool loads, uint32_t rn, uint32_t list, bool down, bool back)
{
    uint32_t size_bytes = 4 * (uint32_t)__builtin_popcount(list);
    move(i, loads, PC, rn, down ? -size_bytes : 0, size_bytes);
    i->listed_count = 0;
    for (uint32_t number = 0; number <= PC; number++)
        if ((list >> number & 1) != 0)
            instruction_list(i, followed(number));
    if (back && !(loads && (list >> rn & 1) != 0))
        i->stride = down ? -size_bytes : size_bytes;
}

static void decode_short_arithmetic(uint32_t h, instruction *i)
{
    static const alu shifts[] = {ALU_SLL, ALU_SRL, ALU_SRA};
    static const alu pairs[16] = {ALU_AND,     ALU_XOR,     ALU_UNKNOWN, ALU_UNKNOWN,
                                  ALU_UNKNOWN, ALU_UNKNOWN, ALU_UNKNOWN, ALU_UNKNOWN,
                                  ALU_UNKNOWN, ALU_SUB,     ALU_UNKNOWN, ALU_UNKNOWN,
                                  ALU_OR,      ALU_MUL,     ALU_AND_NOT, ALU_UNKNOWN};
    uint32_t rd = h & 7;
    uint32_t rn = isa_bits(h, 5, 3);
    uint32_t rdn = isa_bits(h, 10, 8);
    uint32_t op = isa_bits(h, 9, 6);
    if (h >> 11 < 3) {
        uint32_t amount = isa_bits(h, 10, 6);
        instruction_compute(i, amount == 0 && h >> 11 != 0 ? ALU_UNKNOWN : shifts[h >> 11], rd, rn,
                            ISA_ZERO, amount);
    } else if (h >> 11 == 3) {
        bool immediate = (h & 0x400) != 0;
        instruction_compute(i, h & 0x200 ? ALU_SUB : ALU_ADD, rd, rn, immediate ? ISA_ZERO : op & 7,
                            immediate ? op & 7 : 0);
    } else if (h >> 11 == 4 || h >> 12 == 3) {
        instruction_compute(i, h >> 11 == 7 ? ALU_SUB : ALU_ADD, rdn, h >> 11 == 4 ? ISA_ZERO : rdn,
                            ISA_ZERO, h & 0xff);
    } else if (h >> 10 == 0x10 && op != 8 && op != 10 && op != 11) {
        instruction_compute(i, pairs[op], rd, op == 9 ? ISA_ZERO : rd, rn, 0);
    } else if (h >> 8 == 0x44 || h >> 8 == 0x46) {
        rd |= isa_bits(h, 7, 7) << 3;
        instruction_compute(i, ALU_ADD, followed(rd), followed(isa_bits(h, 6, 3)),
                            h >> 8 == 0x44 ? followed(rd) : ISA_ZERO, 0);
    }
}

static void decode_short(uint32_t h, instruction *i)
{
    static const uint8_t indexed_bytes[] = {4, 2, 1, 1, 4, 2, 1, 2};
    uint32_t rt = h & 7;
    uint32_t rn = isa_bits(h, 5, 3);
    uint32_t upper = isa_bits(h, 10, 8);
    uint32_t words = (h & 0xff) << 2;
    bool loads = (h & 0x800) != 0;
    if (h < 0x4800) {
        decode_short_arithmetic(h, i);
    } else if (h < 0x5000 || h >> 12 == 9) {
        move(i, loads, upper, h < 0x5000 ? PC : SP, words, 4);
    } else if (h < 0x6000) {
        uint32_t op = isa_bits(h, 11, 9);
        move(i, op >= 3, rt, rn, 0, indexed_bytes[op]);
        i->rs2 = (uint8_t)isa_bits(h, 8, 6);
        i->is_signed = op % 4 == 3;
    } else if (h < 0x9000) {
        uint32_t size_bytes = h >> 12 == 6 ? 4 : h >> 12 == 7 ? 1 : 2;
        move(i, loads, rt, rn, isa_bits(h, 10, 6) * size_bytes, size_bytes);
    } else if (h >> 12 == 0xa) {
        instruction_compute(i, ALU_ADD, upper, loads ? SP : ISA_ZERO, ISA_ZERO,
                            words + (loads ? 0 : pool_base(i)));
    } else if (h >> 8 == 0xb0) {
        instruction_compute(i, h & 0x80 ? ALU_SUB : ALU_ADD, SP, SP, ISA_ZERO, (h & 0x7f) << 2);
    } else if ((h & 0xf600) == 0xb400) {
        move_list(i, loads, SP, (h & 0xff) | (h >> 8 & 1) << (loads ? PC : LR), !loads, true);
    } else if ((h & 0xff80) == 0xb280) {
        instruction_compute(i, ALU_AND, rt, rn, ISA_ZERO, h & 0x40 ? 0xff : 0xffff);
    } else if ((h & 0xf700) == 0xb200) { /* Other extensions, and reversals. */
        spoil(i, rt);
    } else if (h >> 12 == 0xc) {
        move_list(i, loads, upper, h & 0xff, false, true);
    }
}

static uint32_t expand(uint32_t imm)
{
    static const uint32_t repeats[] = {1, 0x10001, 0x1000100, 0x1010101};
    return imm < 0x400 ? (imm & 0xff) * repeats[imm >> 8]
                       : (0x80 | (imm & 0x7f)) << (32 - (imm >> 7));
}

/* With an immediate, or with a register that is shifted. */
static void decode_data(uint32_t h, uint32_t l, instruction *i)
{
    static const alu ops[16] = {ALU_AND,     ALU_AND_NOT, ALU_OR,          ALU_UNKNOWN,
                                ALU_XOR,     ALU_UNKNOWN, ALU_UNKNOWN,     ALU_UNKNOWN,
                                ALU_ADD,     ALU_UNKNOWN, ALU_UNKNOWN,     ALU_UNKNOWN,
                                ALU_UNKNOWN, ALU_SUB,     ALU_REVERSE_SUB, ALU_UNKNOWN};
    static const alu shifts[] = {ALU_SLL, ALU_SRL, ALU_SRA, ALU_UNKNOWN};
    uint32_t rd = followed(isa_bits(l, 11, 8));
    uint32_t rn = (h & 15) == PC ? ISA_ZERO : h & 15;
    uint32_t imm = isa_bits(h, 10, 10) << 11 | isa_bits(l, 14, 12) << 8 | (l & 0xff);
    uint32_t amount = isa_bits(l, 14, 12) << 2 | isa_bits(l, 7, 6);
    uint32_t kind = isa_bits(l, 5, 4);
    alu op = ops[isa_bits(h, 8, 5)];
    if ((h & 0xfbf0) == 0xf240) { /* movw */
        instruction_compute(i, ALU_ADD, rd, ISA_ZERO, ISA_ZERO, (h & 15) << 12 | imm);
    } else if ((h & 0xfbf0) == 0xf2c0) { /* movt */
        instruction_compute(i, ALU_UPPER, rd, rd, ISA_ZERO, (h & 15) << 12 | imm);
    } else if (((h & 0xfbf0) == 0xf200 || (h & 0xfbf0) == 0xf2a0) && rn != ISA_ZERO) {
        instruction_compute(i, h & 0x80 ? ALU_SUB : ALU_ADD, rd, rn, ISA_ZERO, imm);
    } else if (h >> 11 == 0x1e) {
        instruction_compute(i, h & 0x200 ? ALU_UNKNOWN : op, rd, rn, ISA_ZERO, expand(imm));
    } else if (amount == 0) {
        instruction_compute(i, kind == 0 ? op : ALU_UNKNOWN, rd, rn, l & 15, 0);
    } else if (op == ALU_OR && rn == ISA_ZERO) {
        instruction_compute(i, shifts[kind], rd, l & 15, ISA_ZERO, amount);
    } else { /* Only the first operand can be shifted, so they change places. */
        op = op == ALU_SUB ? ALU_REVERSE_SUB : op == ALU_REVERSE_SUB ? ALU_SUB : op;
        instruction_compute(i, kind == 0 && op != ALU_AND_NOT ? op : ALU_UNKNOWN, rd, l & 15, rn,
                            0);
        i->shift = (uint8_t)amount;
    }
}

static void decode_single(uint32_t h, uint32_t l, instruction *i)
{
    uint32_t rn = h & 15;
    uint32_t rt = l >> 12;
    uint32_t size_bytes = 1U << isa_bits(h, 6, 5);
    bool loads = (h & 0x10) != 0;
    if (loads && rt == PC && size_bytes < 4) /* A hint. */
        return;
    if (rn == PC || (h & 0x80) != 0) {
        move(i, loads, rt, rn, h & 0x80 ? l & 0xfff : -(l & 0xfff), size_bytes);
    } else if ((l & 0x800) == 0) {
        move(i, loads, rt, l & 15, 0, size_bytes);
        i->rs2 = (uint8_t)rn;
        i->shift = (uint8_t)isa_bits(l, 5, 4);
    } else {
        uint32_t offset = l & 0x200 ? l & 0xff : -(l & 0xff);
        move(i, loads, rt, rn, l & 0x400 ? offset : 0, size_bytes);
        i->stride = l & 0x100 ? offset : 0;
    }
    i->is_signed = (h & 0x100) != 0;
}

/* Of two registers, of floats, exclusive, or of a table. */
static void decode_pair(uint32_t h, uint32_t l, instruction *i)
{
    uint32_t rn = h & 15;
    uint32_t words = (l & 0xff) << 2;
    uint32_t offset = h & 0x80 ? words : -words;
    bool loads = (h & 0x10) != 0;
    if (h >> 9 == 0x76 && (h & 0x120) == 0x100) {
        move(i, loads, PC, rn, offset, l & 0x100 ? 8 : 4);
    } else if (h >> 9 == 0x76) {
        move(i, loads, PC, rn, h & 0x100 ? offset : 0, MIN(words, 128U));
        i->stride = h & 0x20 ? offset : 0;
    } else if ((h & 0x120) != 0) {
        move(i, loads, l >> 12, rn, h & 0x100 ? offset : 0, 8);
        instruction_list(i, followed(isa_bits(l, 11, 8)));
        i->stride = h & 0x20 ? offset : 0;
    } else if ((h & 0x90) == 0x90 && isa_bits(l, 7, 5) == 0) {
        move(i, true, PC, l & 15, rn == PC ? i->step.address + 4 : 0, l & 0x10 ? 2 : 1);
        i->rs2 = rn == PC ? ISA_ZERO : (uint8_t)rn;
        i->shift = (uint8_t)isa_bits(l, 4, 4);
        i->step.optional = true;
    } else {
        move(i, loads, l >> 12, rn, h & 0x80 ? 0 : words, h & 0x80 ? 1U << isa_bits(l, 5, 4) : 4);
        i->step.optional = !loads;
        i->writes |= loads ? 0 : isa_mask(h & 0x80 ? l & 15 : isa_bits(l, 11, 8));
    }
}

static void decode_long(uint32_t h, uint32_t l, instruction *i)
{
    uint32_t rd = isa_bits(l, 11, 8);
    if (h >> 9 == 0x74 && (h & 0x40) == 0) {
        move_list(i, (h & 0x10) != 0, h & 15, l, (h & 0x100) != 0, (h & 0x20) != 0);
    } else if (h >> 9 == 0x74 || (h >> 9 == 0x76 && (h & 0x1a0) != 0)) {
        decode_pair(h, l, i);
    } else if (h >> 9 == 0x75 || (h >> 11 == 0x1e && (l & 0x8000) == 0)) {
        decode_data(h, l, i);
    } else if (h >> 9 == 0x7c) {
        decode_single(h, l, i);
    } else if (h >> 11 == 0x1e && (l & 0x5000) == 0) { /* mrs, and msr to what chooses the stack */
        bool to_stack = h >> 5 == 0x79c && ((l & 0xfe) == 8 || (l & 0xff) == 20);
        spoil(i, h >> 5 == 0x79f ? rd : to_stack ? SP : PC);
    } else if (h >> 4 == 0xfb0 && (l & 0xf0f0) == 0xf000) {
        instruction_compute(i, ALU_MUL, rd, h & 15, l & 15, 0);
    } else if ((h & 0xffd0) == 0xfb90 && l >> 12 == PC) {
        spoil(i, rd);
    } else if (h >> 9 == 0x7d) {
        spoil(i, rd);
        i->writes |= h >> 7 == 0x1f7 ? isa_mask(followed(l >> 12)) : 0;
    } else if ((h & 0xec10) == 0xec10 && ((h & 0x200) == 0 || (l & 0x10) != 0)) { /* From floats. */
        spoil(i, l >> 12);
        i->writes |= (h & 0x200) == 0 ? isa_mask(h & 15) : 0;
    }
}

void machine_decode_thumb(const uint8_t *bytes, const isa_insn *insn, instruction *i)
{
    uint32_t h = bytes[0] | (uint32_t)bytes[1] << 8;
    if (insn->is_transfer && insn->kind == TRANSFER_CALL)
        spoil(i, LR);
    else if (h >> 8 == 0xbe) /* bkpt: a debugger puts its answer in r0. */
        spoil(i, 0);
    else if (insn->size_bytes == 2)
        decode_short(h, i);
    else
        decode_long(h, bytes[2] | (uint32_t)bytes[3] << 8, i);
    /* A port that shows only the PC cannot tell a jump over a short instruction from a long one. */
    uint32_t before = bytes[-2] | (uint32_t)bytes[-1] << 8;
    bool skippable = insn->size_bytes == 2 && ((before & 0xf0ff) == 0xd000 || before == 0xe000 ||
                                               (before & 0xf7f8) == 0xb100);
    i->may_not_run = insn->predicated || skippable;
    i->step.optional |= i->may_not_run;
    i->step.condition = insn->predicated ? (uint8_t)(2 + insn->predicate) : 0;
}
