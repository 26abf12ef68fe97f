/* SPDX-License-Identifier: Apache-2.0 */
/* Follows RV32IMC's registers. riscv.c decodes the accesses, the transfers and the arithmetic of
 * addresses; the rest is here, since alloca can take its size from any of it. */
#include "extract/machine.h"

#include "extract/isa.h"

#define SCRATCH (ISA_ZERO + 1)
#define MSCRATCH_CSR 0x340U

/* The first sixteen are funct3, with 8 added for the M extension. */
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
    ALU_SWAP_SCRATCH,
    ALU_UNKNOWN,
} alu;

/* rd = (rs1 << shift) op (rs2 + imm) */
typedef struct {
    machine_step step;
    alu op;
    uint32_t imm;
    uint32_t writes; /* A mask of what ALU_UNKNOWN spoils. */
    uint8_t rd, rs1, rs2, shift;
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
} instruction;

struct machine {
    const image *img;
    const code *code;
    GHashTable *instructions; /* By address. */
    machine_registers registers;
};

bool machine_can_follow(const image *img)
{
    return strcmp(image_isa(img), isa_rv32.name) == 0;
}

machine *machine_new(const image *img, const code *c)
{
    machine *m = g_new0(machine, 1);
    m->img = img;
    m->code = c;
    m->instructions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    machine_forget(m);
    return m;
}

void machine_free(machine *m)
{
    if (m == NULL)
        return;
    g_hash_table_unref(m->instructions);
    g_free(m);
}

void machine_forget(machine *m)
{
    m->registers.known = 1ULL << ISA_ZERO;
}

const machine_registers *machine_state(const machine *m)
{
    return &m->registers;
}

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
    } else if ((w & 0xfc03) == 0x8c01) {
        i->op = pairs[isa_bits(w, 6, 5)];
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

static void decode(const uint8_t *bytes, const isa_insn *insn, instruction *i)
{
    uint32_t w =
        bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    decode_branch(w, insn, i);
    if (insn->is_transfer) {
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
}

const machine_step *machine_step_at(machine *m, uint32_t address)
{
    instruction *i = g_hash_table_lookup(m->instructions, GUINT_TO_POINTER(address));
    if (i != NULL)
        return &i->step;
    uint8_t bytes[ISA_WINDOW_BYTES] = {0};
    if (!image_read_initial(m->img, address, 2, bytes) ||
        ((bytes[0] & 3) == 3 && !image_read_initial(m->img, address, 4, bytes)))
        return NULL;
    isa_insn insn = {.address = address, .rd = ISA_ZERO, .rs1 = ISA_ZERO, .rs2 = ISA_ZERO};
    isa_rv32.decode(&isa_rv32, bytes, NULL, &insn);
    const code_transfer *t = code_transfer_at(m->code, address);
    i = g_new(instruction, 1);
    *i = (instruction){.step = {.address = address,
                                .next = isa_next(&insn),
                                .function = code_function_at(m->code, address),
                                .offset = insn.imm,
                                .access_bytes = insn.access_bytes,
                                .stores = insn.op == OP_STORE,
                                .calls = t != NULL && t->kind == TRANSFER_CALL,
                                .ends_trap = t != NULL && t->kind == TRANSFER_TRAP_RETURN,
                                .returns = t != NULL && (t->kind == TRANSFER_RETURN ||
                                                         t->kind == TRANSFER_TRAP_RETURN)},
                       .imm = insn.imm,
                       .writes = insn.writes,
                       .rd = insn.rd,
                       .rs1 = insn.rs1,
                       .rs2 = insn.rs2,
                       .is_signed = insn.is_signed || insn.access_bytes == 4};
    decode(bytes, &insn, i);
    i->step.moves_stack =
        i->rd == MACHINE_STACK && (i->rs1 == MACHINE_STACK || i->rs2 == MACHINE_STACK);
    g_hash_table_insert(m->instructions, GUINT_TO_POINTER(address), i);
    return &i->step;
}

static uint32_t compute(alu op, uint32_t a, uint32_t b)
{
    int64_t x = (int32_t)a;
    int64_t y = (int32_t)b;
    switch (op) {
    case ALU_SLL:
        return a << (b & 31);
    case ALU_SLT:
        return x < y;
    case ALU_SLTU:
        return a < b;
    case ALU_XOR:
        return a ^ b;
    case ALU_SRL:
        return a >> (b & 31);
    case ALU_OR:
        return a | b;
    case ALU_AND:
        return a & b;
    case ALU_MUL:
        return a * b;
    case ALU_MULH:
        return (uint32_t)((uint64_t)(x * y) >> 32);
    case ALU_MULHSU:
        return (uint32_t)((uint64_t)(x * b) >> 32);
    case ALU_MULHU:
        return (uint32_t)((uint64_t)a * b >> 32);
    case ALU_DIV:
        return b == 0 ? UINT32_MAX : (uint32_t)(x / y);
    case ALU_DIVU:
        return b == 0 ? UINT32_MAX : a / b;
    case ALU_REM:
        return b == 0 ? a : (uint32_t)(x % y);
    case ALU_REMU:
        return b == 0 ? a : a % b;
    case ALU_SUB:
        return a - b;
    case ALU_SRA:
        return (uint32_t)((uint64_t)x >> (b & 31));
    default:
        return a + b;
    }
}

static void set(machine_registers *r, unsigned number, bool known, uint32_t value)
{
    if (number == ISA_ZERO)
        return;
    r->known = (r->known & ~(1ULL << number)) | (uint64_t)known << number;
    if (known)
        r->value[number] = value;
}

uint32_t machine_successor(const machine *m, const machine_step *step)
{
    const instruction *i = (const instruction *)step;
    uint32_t a = 0;
    uint32_t b = 0;
    if (i->branch.indirect && machine_read(&m->registers, i->branch.base, &a))
        return (a + i->branch.offset) & ~1U;
    bool taken = i->branch.target != CODE_NONE && machine_read(&m->registers, i->branch.rs1, &a) &&
                 machine_read(&m->registers, i->branch.rs2, &b) &&
                 (compute(i->branch.op, a, b) == 0) == i->branch.if_zero;
    return taken ? i->branch.target : step->next;
}

bool machine_feeds(const machine_step *step, const machine_step *access)
{
    const instruction *user = (const instruction *)access;
    return (((const instruction *)step)->writes &
            (isa_mask(user->rs1) | (access->stores ? isa_mask(user->rd) : 0))) != 0;
}

bool machine_decides(const machine *m, const machine_step *step)
{
    const instruction *i = (const instruction *)step;
    uint32_t value = 0;
    return machine_read(&m->registers, i->branch.rs1, &value) &&
           machine_read(&m->registers, i->branch.rs2, &value);
}

bool machine_operands(const machine *m, const machine_step *step, uint32_t *address,
                      uint32_t *number)
{
    const instruction *i = (const instruction *)step;
    *number = i->rd;
    if (!machine_read(&m->registers, i->rs1, address))
        return false;
    *address += i->imm;
    return true;
}

void machine_set(machine *m, uint32_t number, bool known, uint32_t value)
{
    set(&m->registers, number, known, value);
}

void machine_run(machine *m, const machine_step *step)
{
    const instruction *i = (const instruction *)step;
    machine_registers *r = &m->registers;
    uint32_t a = 0;
    uint32_t b = 0;
    bool has_a = machine_read(r, i->rs1, &a);
    if (i->op == ALU_UNKNOWN || step->access_bytes > 0) {
        r->known &= ~(i->writes | (uint64_t)i->spoils_scratch << SCRATCH);
    } else if (i->op == ALU_SWAP_SCRATCH) {
        bool has_b = machine_read(r, SCRATCH, &b);
        set(r, i->rd, has_b, b);
        set(r, SCRATCH, has_a, a);
    } else {
        bool known = has_a && machine_read(r, i->rs2, &b);
        set(r, i->rd, known, compute(i->op, a << i->shift, b + i->imm));
    }
}

bool machine_access(machine *m, const machine_step *step, uint32_t address, uint32_t value)
{
    const instruction *i = (const instruction *)step;
    machine_registers *r = &m->registers;
    uint32_t base = 0;
    uint32_t stored = 0;
    uint32_t mask = UINT32_MAX >> (32 - 8 * MIN(step->access_bytes, 4U));
    if ((machine_read(r, i->rs1, &base) && base + i->imm != address) ||
        (step->stores && machine_read(r, i->rd, &stored) && (stored & mask) != value))
        return false;
    set(r, i->rs1, true, address - i->imm);
    if (!step->stores)
        set(r, i->rd, true, i->is_signed ? isa_extend(value, 8U * step->access_bytes) : value);
    return true;
}

bool machine_load_from_word(machine *m, const machine_step *step, uint32_t address, uint32_t word)
{
    const instruction *i = (const instruction *)step;
    uint32_t base = 0;
    if (!machine_read(&m->registers, i->rs1, &base)) {
        set(&m->registers, i->rd, false, 0);
        return true;
    }
    uint32_t lane = base + i->imm - address;
    return lane < sizeof word &&
           machine_access(m, step, address + lane,
                          isa_bits(word >> 8 * lane, 8U * step->access_bytes - 1, 0));
}
