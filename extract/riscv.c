/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes RV32 and RV64, with compressed instructions. */
#include "extract/isa.h"

enum {
    RA = 1,
    SP = 2,
    GP = 3,
    T0 = 5,
    S0 = 8
};

static uint8_t reg(uint32_t word, unsigned low)
{
    uint32_t number = isa_bits(word, low + 4, low);
    return number == 0 ? ISA_ZERO : (uint8_t)number;
}

static uint8_t short_reg(uint32_t word, unsigned low)
{
    return (uint8_t)(8 + isa_bits(word, low + 2, low));
}

/* Moves a field of an instruction to its place in an immediate. */
static uint32_t field(uint32_t word, unsigned high, unsigned low, unsigned to)
{
    return isa_bits(word, high, low) << to;
}

static void jump(isa_insn *insn, uint8_t rd, uint32_t target)
{
    isa_set_op(insn, OP_OTHER, rd, ISA_ZERO, ISA_ZERO, 0);
    isa_set_transfer(insn, rd == RA || rd == T0 ? TRANSFER_CALL : TRANSFER_JUMP, target);
}

/* `jr t0` stays indirect here: only the code that leads to it shows whether it returns. */
static void jump_register(isa_insn *insn, const isa_insn *before, uint8_t rd, uint8_t rs1,
                          uint32_t offset)
{
    if (rs1 == ISA_ZERO) {
        jump(insn, rd, offset & ~1U);
    } else if (isa_sets_upper(before, rs1)) {
        jump(insn, rd, (before->imm + offset) & ~1U);
        insn->folded = true;
    } else {
        transfer_kind kind = rs1 == RA ? TRANSFER_RETURN : TRANSFER_INDIRECT;
        isa_set_op(insn, OP_OTHER, rd, rs1, ISA_ZERO, offset);
        isa_set_transfer(insn, rd == RA || rd == T0 ? TRANSFER_CALL : kind, CODE_NONE);
    }
}

static void add_immediate(isa_insn *insn, const isa_insn *before, uint8_t rd, uint8_t rs1,
                          uint32_t imm)
{
    insn->folded = rd == rs1 && isa_sets_upper(before, rs1);
    if (insn->folded)
        isa_set_op(insn, OP_CONST, rd, ISA_ZERO, ISA_ZERO, before->imm + imm);
    else
        isa_set_op(insn, rs1 == ISA_ZERO ? OP_CONST : OP_ADD, rd, rs1, ISA_ZERO, imm);
    insn->padding = rd == ISA_ZERO && rs1 == ISA_ZERO && imm == 0;
}

static void shift(isa_insn *insn, isa_op op, uint8_t rd, uint8_t rs1, uint32_t amount)
{
    isa_set_op(insn, op, rd, rs1, ISA_ZERO, 0);
    insn->shift = (uint8_t)amount;
}

static void memory(isa_insn *insn, isa_op op, uint8_t rd, uint8_t base, uint32_t offset,
                   uint32_t size_bytes)
{
    isa_set_op(insn, op, rd, base, ISA_ZERO, offset);
    insn->access_bytes = (uint8_t)size_bytes;
}

static void decode_system(uint32_t w, isa_insn *insn)
{
    switch (w) {
    case 0x00000073: /* ecall */
    case 0x00100073: /* ebreak */
        isa_set_transfer(insn, TRANSFER_TRAP, CODE_NONE);
        break;
    case 0x00200073: /* uret */
    case 0x10200073: /* sret */
    case 0x30200073: /* mret */
    case 0x70200073: /* mnret */
    case 0x7b200073: /* dret */
        isa_set_transfer(insn, TRANSFER_TRAP_RETURN, CODE_NONE);
        break;
    default:
        insn->stops = w == 0xc0001073; /* unimp */
        insn->writes = isa_mask(reg(w, 7));
    }
}

static void decode_branch(uint32_t w, isa_insn *insn)
{
    uint32_t funct3 = isa_bits(w, 14, 12);
    uint32_t offset =
        field(w, 31, 31, 12) | field(w, 7, 7, 11) | field(w, 30, 25, 5) | field(w, 11, 8, 1);
    isa_set_op(insn, OP_COMPARE, ISA_ZERO, reg(w, 15), reg(w, 20), 0);
    isa_set_transfer(insn, TRANSFER_BRANCH, insn->address + isa_extend(offset, 13));
    if (funct3 >= 6)
        insn->condition = funct3 == 6 ? WHEN_BELOW : WHEN_NOT_BELOW;
    insn->unlikely = funct3 == 2 || funct3 == 3;
}

static void decode_immediate(uint32_t w, const isa_insn *before, isa_insn *insn)
{
    uint8_t rd = reg(w, 7);
    uint8_t rs1 = reg(w, 15);
    uint32_t funct3 = isa_bits(w, 14, 12);
    uint32_t imm = isa_extend(w >> 20, 12);
    if (funct3 == 0)
        add_immediate(insn, before, rd, rs1, imm);
    else if ((funct3 == 1 || funct3 == 5) && imm < 64)
        shift(insn, funct3 == 1 ? OP_ADD : OP_SHR, rd, rs1, imm);
    else
        isa_set_op(insn, funct3 == 7 ? OP_AND : OP_OTHER, rd, rs1, ISA_ZERO, imm);
}

static void decode_register(uint32_t w, isa_insn *insn)
{
    uint32_t funct3 = isa_bits(w, 14, 12);
    bool add = w >> 25 == 0 && funct3 == 0;
    bool shift_add = w >> 25 == 0x10 && funct3 % 2 == 0; /* Zba */
    isa_set_op(insn, add || shift_add ? OP_ADD : OP_OTHER, reg(w, 7), reg(w, 15), reg(w, 20), 0);
    insn->shift = (uint8_t)(funct3 / 2);
}

static void decode_full(uint32_t w, bool wide, const isa_insn *before, isa_insn *insn)
{
    uint8_t rd = reg(w, 7);
    uint32_t funct3 = isa_bits(w, 14, 12);
    uint32_t imm = isa_extend(w >> 20, 12);
    uint32_t store_offset = (imm & ~31U) | isa_bits(w, 11, 7);
    switch (w & 0x7f) {
    case 0x37: /* lui */
    case 0x17: /* auipc */
        isa_set_op(insn, OP_UPPER, rd, ISA_ZERO, ISA_ZERO,
                   (w & 0xfffff000) + (w & 0x20 ? 0 : insn->address));
        break;
    case 0x6f:
        imm = field(w, 31, 31, 20) | field(w, 19, 12, 12) | field(w, 20, 20, 11) |
              field(w, 30, 21, 1);
        jump(insn, rd, insn->address + isa_extend(imm, 21));
        break;
    case 0x67:
        jump_register(insn, before, rd, reg(w, 15), imm);
        insn->unlikely = funct3 != 0;
        break;
    case 0x63:
        decode_branch(w, insn);
        break;
    case 0x73:
        decode_system(w, insn);
        break;
    case 0x03:
        memory(insn, OP_LOAD, rd, reg(w, 15), imm, 1U << (funct3 & 3));
        insn->is_signed = funct3 < 4;
        break;
    case 0x23:
        memory(insn, OP_STORE, reg(w, 20), reg(w, 15), store_offset, 1U << (funct3 & 3));
        break;
    case 0x13:
    case 0x1b:
        decode_immediate(w, before, insn);
        insn->unlikely = (w & 8) && !wide;
        break;
    case 0x33:
    case 0x3b:
        decode_register(w, insn);
        insn->unlikely = (w & 8) && !wide;
        break;
    case 0x07: /* Floating point, with no integer result. */
    case 0x27:
    case 0x43:
    case 0x47:
    case 0x4b:
    case 0x4f:
    case 0x0f: /* Fences. */
        break;
    default:
        if (w == 0x0400000b) { /* PicoRV32's retirq. */
            isa_set_transfer(insn, TRANSFER_TRAP_RETURN, CODE_NONE);
            break;
        }
        insn->writes = isa_mask(rd);
        insn->stores = true;
        insn->unlikely = (w & 0x7f) != 0x2f && (w & 0x7f) != 0x53; /* Atomics, floating point. */
    }
}

static void decode_quadrant0(uint32_t w, bool wide, isa_insn *insn)
{
    uint32_t funct3 = w >> 13;
    isa_op op = funct3 & 4 ? OP_STORE : OP_LOAD;
    if (w == 0) {
        insn->stops = insn->padding = insn->unlikely = true;
    } else if (funct3 == 0) {
        isa_set_op(insn, OP_ADD, short_reg(w, 2), SP, ISA_ZERO,
                   field(w, 12, 11, 4) | field(w, 10, 7, 6) | field(w, 6, 6, 2) |
                       field(w, 5, 5, 3));
        insn->unlikely = insn->imm == 0;
    } else if (funct3 == 4) {
        insn->writes = isa_mask(short_reg(w, 2));
        insn->unlikely = true;
    } else if ((funct3 & 3) == 2) {
        memory(insn, op, short_reg(w, 2), short_reg(w, 7),
               field(w, 12, 10, 3) | field(w, 6, 6, 2) | field(w, 5, 5, 6), 4);
    } else if ((funct3 & 3) == 3 && wide) {
        memory(insn, op, short_reg(w, 2), short_reg(w, 7), field(w, 12, 10, 3) | field(w, 6, 5, 6),
               8);
    }
}

static void decode_quadrant1(uint32_t w, bool wide, const isa_insn *before, isa_insn *insn)
{
    uint32_t funct3 = w >> 13;
    uint8_t rd = reg(w, 7);
    uint8_t rs = short_reg(w, 7);
    uint32_t imm = isa_extend(field(w, 12, 12, 5) | isa_bits(w, 6, 2), 6);
    if (funct3 == 0 || funct3 == 2 || (funct3 == 1 && wide)) {
        add_immediate(insn, before, rd, funct3 == 2 ? ISA_ZERO : rd, imm);
    } else if (funct3 == 1 || funct3 == 5) {
        imm = field(w, 12, 12, 11) | field(w, 11, 11, 4) | field(w, 10, 9, 8) | field(w, 8, 8, 10) |
              field(w, 7, 7, 6) | field(w, 6, 6, 7) | field(w, 5, 3, 1) | field(w, 2, 2, 5);
        jump(insn, funct3 == 1 ? RA : ISA_ZERO, insn->address + isa_extend(imm, 12));
    } else if (funct3 == 3) {
        isa_set_op(insn, rd == SP ? OP_OTHER : OP_UPPER, rd, ISA_ZERO, ISA_ZERO, imm << 12);
        if (rd == SP)
            insn->stack_bytes =
                (int32_t)isa_extend(field(w, 12, 12, 9) | field(w, 4, 3, 7) | field(w, 5, 5, 6) |
                                        field(w, 2, 2, 5) | field(w, 6, 6, 4),
                                    10);
    } else if (funct3 == 4 && isa_bits(w, 11, 10) == 0) {
        shift(insn, OP_SHR, rs, rs, imm & 63);
    } else if (funct3 == 4) {
        isa_set_op(insn, isa_bits(w, 11, 10) == 2 ? OP_AND : OP_OTHER, rs, rs, ISA_ZERO, imm);
    } else {
        imm = field(w, 12, 12, 8) | field(w, 11, 10, 3) | field(w, 6, 5, 6) | field(w, 4, 3, 1) |
              field(w, 2, 2, 5);
        isa_set_transfer(insn, TRANSFER_BRANCH, insn->address + isa_extend(imm, 9));
    }
}

static void decode_quadrant2(uint32_t w, bool wide, const isa_insn *before, isa_insn *insn)
{
    uint32_t funct3 = w >> 13;
    uint8_t rd = reg(w, 7);
    uint8_t rs2 = reg(w, 2);
    uint32_t bit12 = field(w, 12, 12, 5);
    if (funct3 == 0)
        shift(insn, OP_ADD, rd, rd, bit12 | isa_bits(w, 6, 2));
    else if (funct3 == 2)
        memory(insn, OP_LOAD, rd, SP, bit12 | field(w, 6, 4, 2) | field(w, 3, 2, 6), 4);
    else if (funct3 == 3 && wide)
        memory(insn, OP_LOAD, rd, SP, bit12 | field(w, 6, 5, 3) | field(w, 4, 2, 6), 8);
    else if (funct3 == 6)
        memory(insn, OP_STORE, rs2, SP, field(w, 12, 9, 2) | field(w, 8, 7, 6), 4);
    else if (funct3 == 7 && wide)
        memory(insn, OP_STORE, rs2, SP, field(w, 12, 10, 3) | field(w, 9, 7, 6), 8);
    else if (funct3 != 4)
        return;
    else if (rs2 != ISA_ZERO)
        isa_set_op(insn, OP_ADD, rd, rs2, bit12 ? rd : ISA_ZERO, 0);
    else if (rd != ISA_ZERO)
        jump_register(insn, before, bit12 ? RA : ISA_ZERO, rd, 0);
    else if (bit12)
        isa_set_transfer(insn, TRANSFER_TRAP, CODE_NONE);
    else
        insn->unlikely = true;
}

static void decode(const isa *self, const uint8_t *bytes, const isa_insn *before, isa_insn *insn)
{
    bool wide = self->wide;
    uint32_t w = bytes[0] | (uint32_t)bytes[1] << 8;
    insn->size_bytes = (w & 3) == 3 ? 4 : 2;
    if ((w & 3) == 0)
        decode_quadrant0(w, wide, insn);
    else if ((w & 3) == 1)
        decode_quadrant1(w, wide, before, insn);
    else if ((w & 3) == 2)
        decode_quadrant2(w, wide, before, insn);
    else
        decode_full(w | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24, wide, before, insn);
}

#define RISCV(isa_name, is_wide)                                                                   \
    {                                                                                              \
        .name = (isa_name),                                                                        \
        .wide = (is_wide),                                                                         \
        .align_bytes = 2,                                                                          \
        .look_back = 1,                                                                            \
        .call_clobbers = 0xf003fce2,                                                               \
        .link = RA,                                                                                \
        .second_link = T0,                                                                         \
        .stack = SP,                                                                               \
        .frame = S0,                                                                               \
        .global_pointer = GP,                                                                      \
        .global_pointer_symbol = "__global_pointer$",                                              \
        .decode = decode,                                                                          \
    }

const isa isa_rv32 = RISCV("rv32", false);
const isa isa_rv64 = RISCV("rv64", true);
