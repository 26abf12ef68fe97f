/* SPDX-License-Identifier: Apache-2.0 */
/* What RISC-V code can do to the state of a trap, by the instructions that it can reach. */
#pragma once

#include "host/timeline/reach.h"

typedef enum {
    EFFECT_CAUSE = 1U << 0,    /* It reads mcause, or PicoRV32's pending lines. */
    EFFECT_MOVES = 1U << 1,    /* It writes mepc. */
    EFFECT_MENDS = 1U << 2,    /* It reads mtval, or changes protection, translation or code. */
    EFFECT_STATUS = 1U << 3,   /* It writes mstatus, which turns units and interrupts on. */
    EFFECT_UNMASKS = 1U << 4,  /* It writes another mask of interrupts. */
    EFFECT_SWITCHES = 1U << 5, /* It may take up another stack. */
} effect;

/* A function, and all that it can call or jump to. */
typedef struct {
    uint32_t effects;
    bool reached[]; /* By the graph's nodes. */
} effects_scope;

typedef struct effects effects;

/* Borrows all three. No pointer leads to one of `vectors`. */
effects *effects_new(image *img, const reach *r, GHashTable *vectors);
void effects_free(effects *e);

/* The instruction at an address, or 0 where the image has none. */
uint32_t effects_word_at(const image *img, uint32_t address);

static inline uint32_t effects_size_bytes(uint32_t word)
{
    return (word & 3) == 3 ? 4 : 2;
}

#define EFFECTS_MEPC 0x341U
#define EFFECTS_MCAUSE 0x342U

/* The control register that an instruction names, or 0. */
static inline uint32_t effects_csr(uint32_t word)
{
    return (word & 0x7f) == 0x73 && (word >> 12 & 3) != 0 ? word >> 20 : 0;
}

/* PicoRV32's `getq rd, q1`. */
static inline bool effects_reads_lines(uint32_t word)
{
    return (word & 0xfe0f807f) == 0x0000800b;
}

/* Whether the image is for PicoRV32, whose faults arrive on interrupt lines. */
bool effects_uses_lines(const image *img, const code *c);

uint32_t effects_of_word(uint32_t word);
uint32_t effects_of_image(effects *e);

/* Of the function at `address` or, for CODE_NONE, of any that a pointer leads to. `e` owns it. */
const effects_scope *effects_from(effects *e, uint32_t address);
