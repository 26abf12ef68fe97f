/* SPDX-License-Identifier: Apache-2.0 */
/* What the machine's decoders, one for each instruction set, make of an instruction. */
#pragma once

#include "extract/isa.h"
#include "extract/machine.h"

#define SCRATCH (ISA_ZERO + 1)
#define NOWHERE MACHINE_REGISTERS /* A register that is not followed. */
#define MOST_LISTED 16

/* The first sixteen are RISC-V's funct3, with 8 added for the M extension. */
typedef enum {
    ALU_ADD,
    ALU_SLL,
    ALU_SLT,
    ALU_SLTU,
    ALU_XOR,
    ALU_SRL,
    ALU_OR,
    ALU_AND,
    ALU_MUL,
    ALU_MULH,
    ALU_MULHSU,
    ALU_MULHU,
    ALU_DIV,
    ALU_DIVU,
    ALU_REM,
    ALU_REMU,
    ALU_SUB,
    ALU_SRA,
    ALU_AND_NOT,
    ALU_REVERSE_SUB,
    ALU_UPPER, /* The lower half of the first, under the second. */
    ALU_SWAP_SCRATCH,
    ALU_UNKNOWN,
} alu;

/* rd = (rs1 << shift) op (rs2 + imm). An access is at the sum of those two. */
typedef struct {
    machine_step step;
    alu op;
    uint32_t imm;
    uint32_t writes; /* A mask of what ALU_UNKNOWN, or an access that is not seen, spoils. */
    uint8_t rd, rs1, rs2, shift;
    uint8_t listed[MOST_LISTED]; /* The register of each word, in an access of several. */
    uint8_t listed_count;        /* Further words go NOWHERE. */
    uint32_t stride;             /* What an access then adds to rs1. */
    int8_t windows;              /* How many register windows it opens. */
    struct {
        uint32_t target; /* Taken if whether `rs1 op rs2` is 0 equals `if_zero`; or CODE_NONE. */
        alu op;
        uint8_t rs1, rs2;
        bool if_zero;
        bool indirect; /* To `base` + `offset`. */
        uint8_t base;
        uint32_t offset;
    } branch;
    bool is_signed;
    bool spoils_scratch;
    alu upper; /* Unless ALU_ADD: what SPARC's multiplication puts in SCRATCH, which is its Y. */
    bool may_not_run; /* Thumb's conditions are not followed. */
} instruction;

/* Each completes an instruction that does nothing so far. `bytes` has the four before it too. */
void machine_decode_riscv(const uint8_t *bytes, const isa_insn *insn, bool wide, instruction *i);
void machine_decode_sparc(const uint8_t *bytes, const isa_insn *insn, instruction *i);
void machine_decode_thumb(const uint8_t *bytes, const isa_insn *insn, instruction *i);

static inline void instruction_compute(instruction *i, alu op, uint32_t rd, uint32_t rs1,
                                       uint32_t rs2, uint32_t imm)
{
    i->op = op;
    i->rd = (uint8_t)rd;
    i->rs1 = (uint8_t)rs1;
    i->rs2 = (uint8_t)rs2;
    i->imm = imm;
    i->writes = isa_mask(rd);
}

/* Makes an access of `rd`, at the address that instruction_compute has set. */
static inline void instruction_move(instruction *i, bool stores, uint32_t size_bytes)
{
    i->step.access_bytes = (uint8_t)size_bytes;
    i->step.stores = stores;
    i->writes = stores ? 0 : i->writes;
    i->listed[0] = i->rd;
    i->listed_count = 1;
}

/* Adds the register of the next word. */
static inline void instruction_list(instruction *i, uint32_t number)
{
    i->listed[i->listed_count++] = (uint8_t)number;
    i->writes |= i->step.stores ? 0 : isa_mask(number);
}
