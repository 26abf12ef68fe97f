/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes SPARCv8. */
#include "extract/sparc.h"

#include "extract/isa.h"

enum {
    SP = 14,
    FP = 30,
    I7 = 31
};
enum {
    ADD = 0,
    AND = 1,
    OR = 2,
    SUB = 4,
    SUBCC = 0x14,
    SLL = 0x25,
    SRL = 0x26,
    TICC = 0x3a
};
enum {
    NEVER = 0,
    ALWAYS = 8
};

static uint8_t reg(uint32_t word, unsigned low)
{
    uint32_t number = isa_bits(word, low + 4, low);
    return number == 0 ? ISA_ZERO : (uint8_t)number;
}

static bool is_operation(uint32_t word, uint32_t op3)
{
    return word >> 30 == 2 && isa_bits(word, 24, 19) == op3;
}

/* An `unimp` that holds the size of a returned structure. The callee returns past it. */
static bool is_size_word(uint32_t word)
{
    return word > 0 && word < 0x1000;
}

static void call(isa_insn *insn, const uint8_t *bytes, uint32_t target)
{
    /* A delay slot that gives up the link makes it a tail call. */
    uint32_t slot = word_at(bytes + 4);
    bool tail = is_operation(slot, RESTORE) || (is_operation(slot, OR) && reg(slot, 25) == O7);
    transfer_kind jump = target == CODE_NONE ? TRANSFER_INDIRECT : TRANSFER_JUMP;
    isa_set_transfer(insn, tail ? jump : TRANSFER_CALL, target);
    insn->writes |= isa_mask(O7);
    insn->slot_bytes = !tail && is_size_word(word_at(bytes + 8)) ? 8 : 4;
}

static void decode_branch(uint32_t w, isa_insn *insn)
{
    static const isa_condition conditions[16] = {
        [4] = WHEN_NOT_ABOVE, [5] = WHEN_BELOW, [12] = WHEN_ABOVE, [13] = WHEN_NOT_BELOW};
    uint32_t when = isa_bits(w, 28, 25);
    uint32_t target = insn->address + (isa_extend(isa_bits(w, 21, 0), 22) << 2);
    bool annuls = isa_bits(w, 29, 29);
    if (when == NEVER || when == ALWAYS) {
        if (when == ALWAYS || annuls)
            isa_set_transfer(insn, TRANSFER_JUMP, when == ALWAYS ? target : insn->address + 8);
        insn->slot_bytes = when == ALWAYS && !annuls ? 4 : 0;
        return;
    }
    isa_set_transfer(insn, TRANSFER_BRANCH, target);
    insn->slot_bytes = 4;
    insn->annuls = annuls;
    insn->condition = isa_bits(w, 24, 22) == 2 ? conditions[when] : WHEN_OTHER;
}

static void decode_jump(const uint8_t *bytes, const isa_insn *before, isa_insn *insn)
{
    uint32_t target = CODE_NONE;
    insn->folded = insn->rs2 == ISA_ZERO && isa_sets_upper(before, insn->rs1);
    if (insn->folded || (insn->rs1 == ISA_ZERO && insn->rs2 == ISA_ZERO))
        target = (insn->folded ? before->imm : 0) + insn->imm;
    bool through_link = (insn->rs1 == O7 || insn->rs1 == I7) && (insn->imm == 8 || insn->imm == 12);
    insn->slot_bytes = 4;
    if (is_operation(word_at(bytes + 4), RETT))
        isa_set_transfer(insn, TRANSFER_TRAP_RETURN, CODE_NONE);
    else if (insn->rd == O7)
        call(insn, bytes, target);
    else if (target != CODE_NONE)
        isa_set_transfer(insn, TRANSFER_JUMP, target);
    else
        isa_set_transfer(insn, through_link ? TRANSFER_RETURN : TRANSFER_INDIRECT, CODE_NONE);
}

static void decode_arithmetic(uint32_t w, const isa_insn *before, isa_insn *insn)
{
    uint32_t op3 = isa_bits(w, 24, 19);
    bool immediate = isa_bits(w, 13, 13);
    bool moves = op3 == OR && (insn->rs1 == ISA_ZERO || (insn->rs2 == ISA_ZERO && insn->imm == 0));
    insn->sets_flags = (op3 >= 0x10 && op3 <= 0x24) || op3 == 0x31;
    if ((op3 == OR || op3 == ADD) && immediate && insn->rd == insn->rs1 &&
        isa_sets_upper(before, insn->rs1)) {
        isa_set_op(insn, OP_CONST, insn->rd, ISA_ZERO, ISA_ZERO,
                   op3 == OR ? before->imm | insn->imm : before->imm + insn->imm);
        insn->folded = true;
    } else if (moves || op3 == ADD) {
        insn->op = insn->rs1 == ISA_ZERO && immediate ? OP_CONST : OP_ADD;
        if (insn->rs1 == ISA_ZERO) {
            insn->rs1 = insn->rs2;
            insn->rs2 = ISA_ZERO;
        }
    } else if (op3 == SUBCC) {
        insn->op = OP_COMPARE;
    } else if (immediate && (op3 == SLL || op3 == SRL)) {
        insn->op = op3 == SLL ? OP_ADD : OP_SHR;
        insn->shift = (uint8_t)(insn->imm & 31);
        insn->imm = 0;
    } else if (immediate && (op3 == SUB || op3 == AND || op3 == OR)) {
        insn->op = op3 == SUB ? OP_ADD : op3 == AND ? OP_AND : OP_OR;
        insn->imm = op3 == SUB ? -insn->imm : insn->imm;
    } else if (op3 == SAVE || op3 == RESTORE || op3 == RETT) {
        insn->writes |= 0xffffff00;
        insn->opens_window = op3 == SAVE;
        insn->closes_window = op3 == RESTORE;
    } else if (op3 == TICC && isa_bits(w, 28, 25) != NEVER) {
        isa_set_transfer(insn, TRANSFER_TRAP, CODE_NONE);
        insn->conditional = isa_bits(w, 28, 25) != ALWAYS;
    }
    if (op3 == 0x34 || op3 == 0x35 || op3 == TICC) /* Their `rd` is no integer register. */
        insn->writes = 0;
}

static void decode_memory(uint32_t w, isa_insn *insn)
{
    static const uint8_t sizes[] = {4, 1, 2};
    uint32_t op3 = isa_bits(w, 24, 19);
    bool plain = op3 <= 0xa && (op3 & 3) != 3;
    if (plain) {
        insn->op = op3 & 4 ? OP_STORE : OP_LOAD;
        insn->access_bytes = sizes[op3 & 3];
        insn->is_signed = op3 & 8;
    }
    insn->stores = !plain;
    bool sets_register = (op3 & 0xc) != 4 && (op3 < 0x20 || op3 == 0x3c);
    insn->writes = sets_register ? ((op3 & 0xf) == 3 ? 3U : 1U) << isa_bits(w, 29, 25) : 0;
}

static void decode(const isa *self, const uint8_t *bytes, const isa_insn *before, isa_insn *insn)
{
    (void)self;
    uint32_t w = word_at(bytes);
    uint32_t op2 = isa_bits(w, 24, 22);
    insn->size_bytes = 4;
    if (w >> 30 == 1) {
        call(insn, bytes, insn->address + (w << 2));
    } else if (w >> 30 != 0) {
        bool immediate = isa_bits(w, 13, 13);
        isa_set_op(insn, OP_OTHER, reg(w, 25), reg(w, 14), immediate ? ISA_ZERO : reg(w, 0),
                   immediate ? isa_extend(isa_bits(w, 12, 0), 13) : 0);
        if (w >> 30 == 3)
            decode_memory(w, insn);
        else if (is_operation(w, JMPL))
            decode_jump(bytes, before, insn);
        else
            decode_arithmetic(w, before, insn);
    } else if (op2 == 4) {
        insn->padding = w == 0x01000000;
        isa_set_op(insn, insn->padding ? OP_OTHER : OP_UPPER, reg(w, 25), ISA_ZERO, ISA_ZERO,
                   w << 10);
    } else if (op2 == 2 || op2 >= 6) {
        decode_branch(w, insn);
    } else {
        insn->stops = !is_size_word(w);
        insn->unlikely = true;
        insn->padding = w == 0;
    }
}

const isa isa_sparcv8 = {.name = "sparcv8",
                         .big_endian = true,
                         .align_bytes = 4,
                         .look_back = 1,
                         .call_clobbers = 0xff1e,
                         .link = O7,
                         .second_link = ISA_ZERO,
                         .stack = SP,
                         .frame = FP,
                         .global_pointer = ISA_ZERO,
                         .decode = decode};
