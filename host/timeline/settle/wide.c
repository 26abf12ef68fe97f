/* SPDX-License-Identifier: Apache-2.0 */
/* The arithmetic with which an RV64 handler takes its cause apart. */
#include "host/timeline/settle/wide.h"

/* As funct3 numbers them, with 8 added for the second of a pair. */
enum {
    ADD,
    SLL,
    SLT,
    SLTU,
    XOR,
    SRL,
    OR,
    AND,
    SUB,
    SRA = 13,
    OTHER = 16
};

/* rd = rs1 op (rs2 + imm). */
typedef struct {
    uint32_t op, rd, rs1, rs2;
    uint64_t imm;
    bool on_words;
} operation;

static uint64_t extend(uint64_t value, unsigned bits)
{
    return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

bool wide_read(const wide_registers *r, uint32_t number, uint64_t *value)
{
    bool known = number < 32 && (r->known >> number & 1) != 0;
    *value = known ? r->value[number] : 0;
    return known || number == 0;
}

void wide_set(wide_registers *r, uint32_t number, bool known, uint64_t value)
{
    if (number == 0 || number >= 32)
        return;
    r->known = (r->known & ~(1U << number)) | (uint32_t)known << number;
    r->value[number] = value;
}

bool wide_join(wide_registers *r, const wide_registers *other)
{
    uint32_t before = r->known;
    r->known &= other->known;
    for (uint32_t number = 0; number < 32; number++)
        r->known &= ~((uint32_t)(r->value[number] != other->value[number]) << number);
    return r->known != before;
}

static operation decode_full(uint32_t w)
{
    operation o = {w >> 12 & 7, w >> 7 & 31, w >> 15 & 31, .on_words = (w & 8) != 0};
    if ((w & 0x77) == 0x13) {
        o.imm = extend(w >> 20, 12);
        if (o.op % 4 == 1 && w >> 26 != 0)
            o.op = o.op == SRL && w >> 26 == 0x10 ? SRA : OTHER;
    } else if ((w & 0x77) == 0x33) {
        o.rs2 = w >> 20 & 31;
        o.op += w >> 25 == 0 ? 0 : w >> 25 == 0x20 ? 8 : OTHER;
    } else if ((w & 0x7f) == 0x37) {
        o = (operation){ADD, o.rd, .imm = extend(w & ~0xfffU, 32)};
    } else {
        o = (operation){OTHER, .rd = (w & 0x7f) == 0x63 ? 0 : o.rd};
    }
    return o;
}

static operation decode_compressed(uint32_t w)
{
    static const uint32_t with_constant[] = {SRL, SRA, AND};
    static const uint32_t pairs[] = {SUB, XOR, OR, AND, SUB, ADD, OTHER, OTHER};
    uint32_t rd = w >> 7 & 31;
    uint32_t rs2 = w >> 2 & 31;
    uint32_t high = w >> 12 & 1;
    uint32_t near = 8 + rd % 8;
    uint64_t imm = extend(high << 5 | rs2, 6);
    switch (w & 0xe003) {
    case 0x0000: /* c.addi4spn */
        return (operation){OTHER, .rd = 8 + rs2 % 8};
    case 0x0001: /* c.addi, c.addiw */
    case 0x2001:
        return (operation){ADD, rd, rd, .imm = imm, .on_words = (w & 0x2000) != 0};
    case 0x4001: /* c.li */
        return (operation){ADD, rd, .imm = imm};
    case 0x6001: /* c.addi16sp, c.lui */
        return (operation){rd == 2 ? OTHER : ADD, rd, .imm = imm << 12};
    case 0x8001:
        if (rd / 8 < 3)
            return (operation){with_constant[rd / 8], near, near, .imm = imm};
        return (operation){pairs[4 * high + rs2 / 8], near, near, 8 + rs2 % 8, 0, high != 0};
    case 0x0002:
        return (operation){SLL, rd, rd, .imm = imm};
    case 0x8002: /* c.jr and c.jalr, or c.mv and c.add */
        return rs2 == 0 ? (operation){OTHER, .rd = high}
                        : (operation){ADD, rd, high * rd, .rs2 = rs2};
    default:
        return (operation){.op = OTHER};
    }
}

static bool compute(const operation *o, uint64_t a, uint64_t b, uint64_t *result)
{
    unsigned bits = o->on_words ? 32 : 64;
    const uint64_t results[] = {
        [ADD] = a + b,
        [SLL] = a << b % bits,
        [SLT] = (int64_t)a < (int64_t)b,
        [SLTU] = a < b,
        [XOR] = a ^ b,
        [SRL] = (a & UINT64_MAX >> (64 - bits)) >> b % bits,
        [OR] = a | b,
        [AND] = a & b,
        [SUB] = a - b,
        [SRA] = (uint64_t)((int64_t)extend(a, bits) >> b % bits),
    };
    if (o->op > SUB && o->op != SRA)
        return false;
    *result = extend(results[o->op], bits);
    return true;
}

uint32_t wide_run(wide_registers *r, uint32_t word)
{
    operation o = (word & 3) == 3 ? decode_full(word) : decode_compressed(word);
    uint64_t a = 0;
    uint64_t b = 0;
    bool known =
        wide_read(r, o.rs1, &a) && wide_read(r, o.rs2, &b) && compute(&o, a, b + o.imm, &a);
    wide_set(r, o.rd, known, a);
    return o.rd;
}

bool wide_decides(const wide_registers *r, uint32_t word, bool *taken)
{
    bool full = (word & 3) == 3;
    uint32_t funct3 = full ? word >> 12 & 7 : word >> 13 & 1;
    uint64_t a = 0;
    uint64_t b = 0;
    if (!wide_read(r, full ? word >> 15 & 31 : 8 + (word >> 7 & 7), &a) ||
        !wide_read(r, full ? word >> 20 & 31 : 0, &b))
        return false;
    bool holds = funct3 < 4 ? a == b : funct3 < 6 ? (int64_t)a < (int64_t)b : a < b;
    *taken = holds == (funct3 % 2 == 0);
    return true;
}
