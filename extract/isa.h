/* SPDX-License-Identifier: Apache-2.0 */
/* What the rest of extract/ knows of an instruction set. Each ISA has one file behind this. */
#pragma once

#include "extract/code.h"

/* Registers are 0 to 31. This one reads as zero and ignores writes, on every ISA. */
#define ISA_ZERO 32
#define ISA_WINDOW_BYTES 12

/* The little arithmetic that addresses and jump tables are made with. All is modulo 2^32. */
typedef enum {
    OP_OTHER,   /* Whatever it `writes` is unknown. */
    OP_UPPER,   /* rd = imm, the upper part of an address. */
    OP_CONST,   /* rd = imm */
    OP_ADD,     /* rd = (rs1 << shift) + rs2 + imm */
    OP_SHR,     /* rd = rs1 >> shift */
    OP_AND,     /* rd = rs1 & imm */
    OP_OR,      /* rd = rs1 | imm */
    OP_LOAD,    /* rd = memory[(rs1 << shift) + rs2 + imm] */
    OP_STORE,   /* memory[(rs1 << shift) + rs2 + imm] = rd */
    OP_COMPARE, /* The flags compare rs1 with rs2 + imm. */
} isa_op;

/* When a branch is taken: its own rs1 against rs2, or else what the flags hold. Unsigned. */
typedef enum {
    WHEN_OTHER,
    WHEN_BELOW,
    WHEN_NOT_BELOW,
    WHEN_ABOVE,
    WHEN_NOT_ABOVE,
} isa_condition;

typedef struct {
    uint32_t address;
    uint32_t size_bytes;
    uint32_t target; /* Of a transfer, or CODE_NONE: then it is (rs1 << shift) + rs2 + imm. */
    uint32_t imm;
    uint32_t writes;     /* A mask of registers. */
    int32_t stack_bytes; /* What it adds to the stack pointer, where `op` does not say. */
    transfer_kind kind;
    isa_op op;
    isa_condition condition;
    uint8_t rd, rs1, rs2, shift;
    uint8_t access_bytes;
    uint8_t slot_bytes; /* What follows and belongs to it: a delay slot of 4 bytes, and any data. */
    uint8_t predicate;  /* Which condition, if it is `predicated`. */
    uint16_t carry;     /* The decoder's own, for the next instruction. */
    bool is_transfer;
    bool conditional;
    bool annuls;        /* The slot runs only if the branch is taken. */
    bool predicated;    /* It runs only if a condition holds. */
    bool lower_half;    /* A constant whose upper 16 bits may be set later. */
    bool upper_half;    /* It sets those, in the register that it `writes`. */
    bool opens_window;  /* The stack pointer becomes the frame pointer, and rd the sum. */
    bool closes_window; /* The reverse. */
    bool sets_flags;
    bool stores;    /* It writes memory in a way that OP_STORE does not describe. */
    bool opaque;    /* Its indirect target is not the sum above. */
    bool is_signed; /* A load extends the sign. */
    bool folded;    /* `imm` or `target` was completed with the instruction before. */
    bool padding;   /* What assemblers and linkers fill gaps with. */
    bool unlikely;  /* Reserved or custom: a sign of data, where there is doubt. */
    bool stops;     /* Defined to be illegal: control does not pass it. */
} isa_insn;

typedef struct isa isa;
struct isa {
    const char *name;
    bool big_endian;
    bool wide; /* Registers have 64 bits. */
    uint32_t align_bytes;
    uint32_t look_back;     /* How many instructions before one can bear on its meaning. */
    uint32_t mode_bit;      /* Set in pointers to code, but no part of the address. */
    uint32_t call_clobbers; /* Registers that a callee need not keep. */
    uint8_t link;
    uint8_t second_link; /* Also serves as a plain register; ISA_ZERO if there is none. */
    uint8_t stack;
    uint8_t frame;
    uint8_t global_pointer;            /* Or ISA_ZERO. */
    const char *global_pointer_symbol; /* Or NULL. */

    /* Fills in `insn`, which is blank but for its address, from ISA_WINDOW_BYTES there (zeros
     * past the section's end). `before` ran just before it, or is NULL where that is unknown. */
    void (*decode)(const isa *self, const uint8_t *bytes, const isa_insn *before, isa_insn *insn);
};

extern const isa isa_rv32, isa_rv64, isa_sparcv8, isa_thumb;

static inline uint32_t isa_bits(uint32_t word, unsigned high, unsigned low)
{
    return (word >> low) & ((2U << (high - low)) - 1);
}

static inline uint32_t isa_extend(uint32_t value, unsigned width)
{
    uint32_t sign = 1U << (width - 1);
    return (value ^ sign) - sign;
}

static inline uint32_t isa_mask(unsigned reg)
{
    return reg < ISA_ZERO ? 1U << reg : 0;
}

static inline void isa_set_op(isa_insn *insn, isa_op op, uint8_t rd, uint8_t rs1, uint8_t rs2,
                              uint32_t imm)
{
    insn->op = op;
    insn->rd = rd;
    insn->rs1 = rs1;
    insn->rs2 = rs2;
    insn->imm = imm;
    if (op != OP_STORE)
        insn->writes |= isa_mask(rd);
}

static inline void isa_set_transfer(isa_insn *insn, transfer_kind kind, uint32_t target)
{
    insn->is_transfer = true;
    insn->kind = kind;
    insn->target = target;
    insn->conditional |= kind == TRANSFER_BRANCH;
}

static inline bool isa_sets_upper(const isa_insn *before, uint8_t rs1)
{
    return before && before->op == OP_UPPER && before->rd == rs1 && rs1 != ISA_ZERO;
}

/* Where control goes on after an instruction and its delay slot. */
static inline uint32_t isa_next(const isa_insn *insn)
{
    return insn->address + insn->size_bytes + insn->slot_bytes;
}

/* Whether control can reach isa_next() with no jump there. */
static inline bool isa_runs_on(const isa_insn *insn)
{
    return insn->is_transfer ? insn->conditional : !insn->stops;
}

/* Whether control may come back to isa_next() from a callee or a handler. */
static inline bool isa_resumes(const isa_insn *insn)
{
    return insn->is_transfer && (insn->kind == TRANSFER_CALL || insn->kind == TRANSFER_TRAP);
}
