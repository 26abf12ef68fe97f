/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes Arm Thumb and Thumb-2. An instruction that is not picked out here counts as one that may
 * change the flags, memory and every register but the stack pointer. */
#include "extract/isa.h"

enum {
    FP = 7,
    SP = 13,
    LR = 14,
    PC = 15
};

/* `carry` holds the state of an IT block as the architecture defines it and, above that, the
 * register (plus 1) that a `pop` has just filled: without Thumb-2, some functions return through
 * that. */
enum {
    BLOCK_MASK = 0xff,
    POPPED_SHIFT = 8
};

static const isa_condition CONDITIONS[16] = {
    [2] = WHEN_NOT_BELOW, [3] = WHEN_BELOW, [8] = WHEN_ABOVE, [9] = WHEN_NOT_ABOVE};

static uint8_t reg(uint32_t word, unsigned high, unsigned low)
{
    return (uint8_t)isa_bits(word, high, low);
}

static uint32_t pool_base(const isa_insn *insn)
{
    return (insn->address + 4) & ~3U;
}

static void unknown(isa_insn *insn)
{
    insn->writes = insn->size_bytes == 2 ? 0xff : 0xffff & ~isa_mask(SP);
    insn->stores = insn->sets_flags = true;
}

static void memory(isa_insn *insn, bool loads, uint8_t rd, uint8_t base, uint8_t index,
                   uint32_t offset, uint32_t size_bytes)
{
    isa_set_op(insn, loads ? OP_LOAD : OP_STORE, rd, base, index, offset);
    insn->access_bytes = (uint8_t)size_bytes;
}

static void branch(isa_insn *insn, uint32_t when, uint32_t offset)
{
    isa_set_transfer(insn, TRANSFER_BRANCH, insn->address + 4 + offset);
    insn->condition = CONDITIONS[when];
}

static void jump_register(isa_insn *insn, const isa_insn *before, uint8_t rm)
{
    bool popped = before && before->carry >> POPPED_SHIFT == rm + 1;
    isa_set_op(insn, OP_OTHER, ISA_ZERO, rm, ISA_ZERO, 0);
    isa_set_transfer(insn, rm == LR || popped ? TRANSFER_RETURN : TRANSFER_INDIRECT, CODE_NONE);
}

/* add, cmp, mov and bx, on any register. */
static void decode_high(uint32_t h, const isa_insn *before, isa_insn *insn)
{
    uint8_t rd = (uint8_t)(isa_bits(h, 7, 7) << 3 | (h & 7));
    uint8_t rm = reg(h, 6, 3);
    uint32_t op = isa_bits(h, 9, 8);
    uint32_t pc = rm == PC ? insn->address + 4 : 0;
    if (op == 3 && (h & 0x80)) {
        isa_set_transfer(insn, TRANSFER_CALL, CODE_NONE);
    } else if (op == 3 || (op == 2 && rd == PC)) {
        jump_register(insn, before, rm);
    } else if (op == 0 && rd == PC) {
        isa_set_op(insn, OP_OTHER, ISA_ZERO, rm, ISA_ZERO, insn->address + 4);
        isa_set_transfer(insn, TRANSFER_INDIRECT, CODE_NONE);
    } else if (op == 1) {
        isa_set_op(insn, OP_COMPARE, ISA_ZERO, rd, rm, 0);
    } else {
        isa_set_op(insn, OP_ADD, rd, rm == PC ? ISA_ZERO : rm, op == 0 ? rd : ISA_ZERO, pc);
        insn->padding = h == 0x46c0;
    }
}

static void decode_miscellaneous(uint32_t h, const isa_insn *before, isa_insn *insn)
{
    uint32_t list = h & 0xff;
    if ((h & 0xf500) == 0xb100) { /* cbz, cbnz */
        branch(insn, 0, isa_bits(h, 9, 9) << 6 | isa_bits(h, 7, 3) << 1);
    } else if (h >> 8 == 0xbd) {
        isa_set_transfer(insn, TRANSFER_RETURN, CODE_NONE);
    } else if (h >> 8 == 0xbe) {
        isa_set_transfer(insn, TRANSFER_TRAP, CODE_NONE);
    } else if (h >> 8 == 0xbf) {
        insn->carry = h & 15 ? (uint16_t)list : 0;
        insn->padding = list == 0;
    } else if (h >> 8 == 0xbc) {
        insn->writes = list | isa_mask(SP);
        if (list != 0 && (list & (list - 1)) == 0)
            insn->carry = (uint16_t)(g_bit_storage(list) << POPPED_SHIFT);
    } else if (h >> 8 == 0xb0 || h >> 9 == 0x5a) { /* sp plus or minus; push */
        insn->writes = isa_mask(SP);
        insn->stores = true;
        insn->carry = before && h >> 8 == 0xb0 ? before->carry & (uint16_t)~BLOCK_MASK : 0;
    } else if ((h & 0xff80) == 0xb280) { /* uxth, uxtb */
        isa_set_op(insn, OP_AND, reg(h, 2, 0), reg(h, 5, 3), ISA_ZERO, h & 0x40 ? 0xff : 0xffff);
    } else {
        unknown(insn);
    }
}

static void decode_short_arithmetic(uint32_t h, isa_insn *insn)
{
    uint8_t rd = reg(h, 2, 0);
    uint8_t rn = reg(h, 5, 3);
    uint8_t rm = reg(h, 8, 6);
    uint8_t rdn = reg(h, 10, 8);
    uint32_t byte = h & 0xff;
    insn->sets_flags = true;
    if (h >> 11 == 0 || (h >> 11 == 1 && isa_bits(h, 10, 6) != 0)) {
        isa_set_op(insn, h >> 11 ? OP_SHR : OP_ADD, rd, rn, ISA_ZERO, 0);
        insn->shift = reg(h, 10, 6);
        insn->padding = insn->unlikely = h == 0;
    } else if (h >> 9 == 0xc) {
        isa_set_op(insn, OP_ADD, rd, rn, rm, 0);
    } else if (h >> 10 == 7) {
        isa_set_op(insn, OP_ADD, rd, rn, ISA_ZERO, h & 0x200 ? -(uint32_t)rm : rm);
    } else if (h >> 11 == 4) {
        isa_set_op(insn, OP_CONST, rdn, ISA_ZERO, ISA_ZERO, byte);
    } else if (h >> 11 == 5) {
        isa_set_op(insn, OP_COMPARE, ISA_ZERO, rdn, ISA_ZERO, byte);
    } else if (h >> 12 == 3) {
        isa_set_op(insn, OP_ADD, rdn, rdn, ISA_ZERO, h & 0x800 ? -byte : byte);
    } else if (h >> 6 == 0x10a) {
        isa_set_op(insn, OP_COMPARE, ISA_ZERO, rd, rn, 0);
    } else {
        insn->writes = isa_mask(rd);
    }
}

static void decode_short(uint32_t h, const isa_insn *before, isa_insn *insn)
{
    uint8_t rt = reg(h, 2, 0);
    uint8_t rn = reg(h, 5, 3);
    uint32_t words = (h & 0xff) << 2;
    uint32_t size_bytes = h >> 12 == 6 ? 4 : h >> 12 == 7 ? 1 : 2;
    if (h < 0x4400)
        decode_short_arithmetic(h, insn);
    else if (h < 0x4800)
        decode_high(h, before, insn);
    else if (h < 0x5000)
        memory(insn, true, reg(h, 10, 8), ISA_ZERO, ISA_ZERO, pool_base(insn) + words, 4);
    else if (h >> 9 == 0x2c)
        memory(insn, true, rt, rn, reg(h, 8, 6), 0, 4);
    else if (h >= 0x6000 && h < 0x9000)
        memory(insn, h & 0x800, rt, rn, ISA_ZERO, isa_bits(h, 10, 6) * size_bytes, size_bytes);
    else if (h >> 12 == 9)
        memory(insn, h & 0x800, reg(h, 10, 8), SP, ISA_ZERO, words, 4);
    else if (h >> 11 == 0x14)
        isa_set_op(insn, OP_CONST, reg(h, 10, 8), ISA_ZERO, ISA_ZERO, pool_base(insn) + words);
    else if (h >> 11 == 0x15)
        isa_set_op(insn, OP_ADD, reg(h, 10, 8), SP, ISA_ZERO, words);
    else if (h >> 12 == 0xb)
        decode_miscellaneous(h, before, insn);
    else if (h >> 8 == 0xde)
        insn->stops = true;
    else if (h >> 8 == 0xdf)
        isa_set_transfer(insn, TRANSFER_TRAP, CODE_NONE);
    else if (h >> 12 == 0xd)
        branch(insn, isa_bits(h, 11, 8), isa_extend(h & 0xff, 8) << 1);
    else if (h >> 12 == 0xe)
        isa_set_transfer(insn, TRANSFER_JUMP, insn->address + 4 + (isa_extend(h & 0x7ff, 11) << 1));
    else
        unknown(insn);
    insn->padding |= h == 0xd4d4; /* What LLD fills gaps with. */
}

static void decode_control(uint32_t h, uint32_t l, isa_insn *insn)
{
    uint32_t sign = isa_bits(h, 10, 10);
    uint32_t j1 = isa_bits(l, 13, 13);
    uint32_t j2 = isa_bits(l, 11, 11);
    uint32_t low = (l & 0x7ff) << 1;
    if (l & 0x5000) {
        uint32_t offset = isa_extend(sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
                                         (h & 0x3ff) << 12 | low,
                                     25);
        isa_set_transfer(insn, l & 0x4000 ? TRANSFER_CALL : TRANSFER_JUMP,
                         (l & 0x1000 ? insn->address + 4 : pool_base(insn)) + offset);
    } else if (isa_bits(h, 9, 7) != 7) {
        branch(insn, isa_bits(h, 9, 6),
               isa_extend(sign << 20 | j2 << 19 | j1 << 18 | (h & 0x3f) << 12 | low, 21));
    } else if (h == 0xf3de) { /* subs pc, lr */
        isa_set_transfer(insn, TRANSFER_TRAP_RETURN, CODE_NONE);
    } else {
        unknown(insn);
        insn->stops = h >> 4 == 0xf7f && l >> 12 == 0xa;
        insn->padding = h == 0xf3af && l == 0x8000;
    }
}

/* Loads and stores of one register. */
static void decode_single(uint32_t h, uint32_t l, isa_insn *insn)
{
    uint8_t rn = reg(h, 3, 0);
    uint8_t rt = reg(l, 15, 12);
    bool loads = h & 0x10;
    uint32_t size_bytes = 1U << isa_bits(h, 6, 5);
    if (rn == PC) {
        uint32_t offset = h & 0x80 ? l & 0xfff : -(l & 0xfff);
        memory(insn, loads, rt, ISA_ZERO, ISA_ZERO, pool_base(insn) + offset, size_bytes);
    } else if (h & 0x80) {
        memory(insn, loads, rt, rn, ISA_ZERO, l & 0xfff, size_bytes);
    } else if (isa_bits(l, 11, 6) == 0) {
        memory(insn, loads, rt, reg(l, 3, 0), rn, 0, size_bytes);
        insn->shift = reg(l, 5, 4);
    } else {
        insn->writes = isa_mask(rn) | isa_mask(rt);
        insn->stores = insn->opaque = true;
    }
    insn->is_signed = h & 0x100;
    if (loads && rt == PC && size_bytes == 4)
        isa_set_transfer(insn, rn == SP && insn->opaque ? TRANSFER_RETURN : TRANSFER_INDIRECT,
                         CODE_NONE);
}

static void decode_immediate(uint32_t h, uint32_t l, isa_insn *insn)
{
    uint8_t rn = reg(h, 3, 0);
    uint8_t rd = reg(l, 11, 8);
    uint32_t imm = isa_bits(h, 10, 10) << 11 | isa_bits(l, 14, 12) << 8 | (l & 0xff);
    uint32_t op = isa_bits(h, 9, 5);
    insn->sets_flags = h & 0x10;
    insn->writes = isa_mask(rd);
    if (op < 0x10 && imm >= 0x400) /* A rotated byte. */
        imm = (0x80 | (imm & 0x7f)) << (32 - (imm >> 7));
    else if (op < 0x10 && imm > 0xff) /* A repeated one. */
        return;
    bool subtracts = op == 0xd || op == 0x15;
    if (op == 0xd && rd == PC) {
        isa_set_op(insn, OP_COMPARE, ISA_ZERO, rn, ISA_ZERO, imm);
    } else if (op == 2 && rn == PC) { /* mov */
        isa_set_op(insn, OP_CONST, rd, ISA_ZERO, ISA_ZERO, imm);
    } else if (op == 0x12) { /* movw */
        isa_set_op(insn, OP_CONST, rd, ISA_ZERO, ISA_ZERO, (uint32_t)rn << 12 | imm);
        insn->lower_half = true;
    } else if (op == 0x16) { /* movt */
        insn->upper_half = true;
    } else if ((op == 8 || op == 0x10 || subtracts) && rn == PC) {
        isa_set_op(insn, OP_CONST, rd, ISA_ZERO, ISA_ZERO,
                   pool_base(insn) + (subtracts ? -imm : imm));
    } else if (op == 8 || op == 0x10 || subtracts) {
        isa_set_op(insn, OP_ADD, rd, rn, ISA_ZERO, subtracts ? -imm : imm);
    } else if (op == 0) {
        isa_set_op(insn, OP_AND, rd, rn, ISA_ZERO, imm);
    }
}

static void decode_long(uint32_t h, uint32_t l, isa_insn *insn)
{
    uint8_t rn = reg(h, 3, 0);
    bool loads_several = (h & 0xffd0) == 0xe890 || (h & 0xffd0) == 0xe910;
    if (h >> 11 == 0x1e && (l & 0x8000)) {
        decode_control(h, l, insn);
    } else if (h >> 11 == 0x1e) {
        decode_immediate(h, l, insn);
    } else if (h >> 9 == 0x7c) {
        decode_single(h, l, insn);
    } else if (h >> 4 == 0xe8d && l >> 5 == 0x780) { /* tbb, tbh */
        memory(insn, true, ISA_ZERO, reg(l, 3, 0), rn == PC ? ISA_ZERO : rn,
               rn == PC ? insn->address + 4 : 0, l & 0x10 ? 2 : 1);
        insn->shift = reg(l, 4, 4);
        isa_set_transfer(insn, TRANSFER_INDIRECT, CODE_NONE);
    } else if (loads_several && (l & 0x8000)) {
        isa_set_transfer(insn, rn == SP ? TRANSFER_RETURN : TRANSFER_INDIRECT, CODE_NONE);
        insn->opaque = true;
    } else if (h == 0xe92d) { /* push */
        insn->writes = isa_mask(SP);
        insn->stores = true;
    } else {
        unknown(insn);
    }
}

static int32_t listed_bytes(uint32_t list)
{
    return 4 * __builtin_popcount(list);
}

/* Pushes, pops and their kin. */
static void decode_stack(uint32_t h, uint32_t l, isa_insn *insn)
{
    int32_t words = (int32_t)(l & 0xff) * 4;
    bool on_stack = insn->size_bytes == 4 && reg(h, 3, 0) == SP;
    if (h >> 8 == 0xb0)
        insn->stack_bytes = (int32_t)(h & 0x7f) * (h & 0x80 ? -4 : 4);
    else if ((h & 0xf600) == 0xb400)
        insn->stack_bytes = listed_bytes(h & 0x1ff) * (h & 0x800 ? 1 : -1);
    else if (on_stack && (h & 0xfe60) == 0xe820) /* Several registers, with write-back. */
        insn->stack_bytes = listed_bytes(l) * (h & 0x80 ? 1 : -1);
    else if (on_stack && ((h & 0xfe60) == 0xe860 || (h & 0xfe20) == 0xec20)) /* Two, or floats. */
        insn->stack_bytes = h & 0x80 ? words : -words;
    else if (on_stack && (h & 0xfe80) == 0xf800 && (l & 0x900) == 0x900) /* One. */
        insn->stack_bytes = l & 0x200 ? words / 4 : -words / 4;
    else if ((h >> 9 == 0x75 && reg(l, 11, 8) == SP) ||
             (h >> 4 == 0xf38 && (l & 0xfffe) == 0x8808)) /* Arithmetic, or msr to msp or psp. */
        insn->writes |= isa_mask(SP);
    bool adds_to_stack = insn->size_bytes == 2
                             ? (h & 0xf800) == 0xa800 || (h & 0xfc78) == 0x4468
                             : on_stack && (h >> 9 == 0x75 || (h >> 11 == 0x1e && l >> 15 == 0));
    if (adds_to_stack && insn->op == OP_OTHER && !insn->is_transfer)
        insn->rs1 = SP; /* Its result is unknown, but may point into the frame. */
    if (insn->stack_bytes != 0)
        insn->writes |= isa_mask(SP);
}

static void decode(const isa *self, const uint8_t *bytes, const isa_insn *before, isa_insn *insn)
{
    (void)self;
    uint32_t h = bytes[0] | (uint32_t)bytes[1] << 8;
    insn->size_bytes = h >= 0xe800 ? 4 : 2;
    if (insn->size_bytes == 4)
        decode_long(h, bytes[2] | (uint32_t)bytes[3] << 8, insn);
    else
        decode_short(h, before, insn);
    decode_stack(h, bytes[2] | (uint32_t)bytes[3] << 8, insn);
    unsigned block = before ? before->carry & BLOCK_MASK : 0;
    if (block == 0)
        return;
    insn->carry = (uint16_t)(block & 7 ? (block & 0xe0) | (block << 1 & 0x1f) : 0);
    insn->predicate = (uint8_t)(block >> 4);
    insn->condition = insn->is_transfer ? CONDITIONS[insn->predicate] : WHEN_OTHER;
    insn->sets_flags &= h >= 0x4000; /* Short arithmetic leaves the flags alone in a block. */
    insn->conditional = insn->is_transfer;
    insn->stops = insn->padding = false;
    if (insn->is_transfer && insn->kind == TRANSFER_JUMP)
        insn->kind = TRANSFER_BRANCH;
    /* It may not run, so its result is not known; but a constant still counts as a reference. */
    insn->predicated = true;
}

const isa isa_thumb = {.name = "thumb",
                       .align_bytes = 2,
                       .look_back = 4, /* The length of an IT block. */
                       .mode_bit = 1,
                       .call_clobbers = 0x500f,
                       .link = LR,
                       .second_link = ISA_ZERO,
                       .stack = SP,
                       .frame = FP,
                       .global_pointer = ISA_ZERO,
                       .decode = decode};
