/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the instructions that machine_riscv.c and its kin have decoded. */
#include "extract/code_private.h"
#include "extract/machine_private.h"

#define WORD_BYTES 4U
#define WINDOWS 64U /* More than any core has: each is reloaded before its next use. */
#define OUTS 8U
#define LOCALS 16U
#define INS 24U
#define GROUP 8U
#define GUESSED_BYTES 16U
#define RECENT_STEPS 1024U

/* Eight registers of a SPARC's window. */
typedef struct {
    uint32_t value[GROUP];
    uint8_t known, guessed;
} group;

struct machine {
    const image *img;
    const code *code;
    GHashTable *instructions;                 /* By address. */
    const machine_step *recent[RECENT_STEPS]; /* Some of those, found faster. */
    machine_registers registers;
    uint32_t first_address;  /* Of the access that is under way. */
    group ring[2 * WINDOWS]; /* For each window: its ins, and its locals. The next has its outs. */
    uint32_t window;
    bool guesses;
    bool corrected;
    uint32_t correction_bytes;
    uint32_t below_trap; /* How many windows a handler has gone back from its own, plus 1; or 0. */
};

uint32_t machine_stack(const machine *m)
{
    return m->img->isa->stack;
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
    m->registers.guessed = 0;
    m->below_trap = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(m->ring); i++)
        m->ring[i].known = m->ring[i].guessed = 0;
}

const machine_registers *machine_state(const machine *m)
{
    return &m->registers;
}

/* Thumb needs what the sweep knows of the instructions before. */
static bool decode(const machine *m, uint32_t address, instruction *i)
{
    const isa *set = m->img->isa;
    uint8_t window[WORD_BYTES + ISA_WINDOW_BYTES] = {0};
    uint8_t *bytes = window + WORD_BYTES;
    isa_insn insn = {.address = address, .rd = ISA_ZERO, .rs1 = ISA_ZERO, .rs2 = ISA_ZERO};
    if (!image_read_initial(m->img, address, WORD_BYTES, bytes) &&
        !image_read_initial(m->img, address, 2, bytes))
        return false;
    if (set != &isa_thumb || !code_instruction_at(m->code, address, &insn))
        set->decode(set, bytes, NULL, &insn);
    if (!image_read_initial(m->img, address - WORD_BYTES, WORD_BYTES, window))
        memset(window, 0, WORD_BYTES);
    i->step.next = address + insn.size_bytes;
    if (set == &isa_thumb)
        machine_decode_thumb(bytes, &insn, i);
    else if (set != &isa_sparcv8)
        machine_decode_riscv(bytes, &insn, set->wide, i);
    else
        machine_decode_sparc(bytes, &insn, i);
    return image_read_initial(m->img, address, insn.size_bytes, bytes);
}

static bool is_plain(const machine *m, const instruction *i)
{
    const machine_step *step = &i->step;
    bool goes_on = !step->transfers && !i->branch.indirect && i->branch.target == CODE_NONE;
    bool computes = step->access_bytes == 0 && i->op != ALU_UNKNOWN && i->op != ALU_SWAP_SCRATCH &&
                    i->upper == ALU_ADD && i->windows == 0 && i->rd != machine_stack(m);
    return goes_on && computes && !step->optional && step->condition == 0 &&
           step->function != CODE_NONE && m->code->functions[step->function].entry != step->address;
}

static G_GNUC_NO_INLINE const machine_step *find_step(machine *m, uint32_t address)
{
    const instruction *known = g_hash_table_lookup(m->instructions, GUINT_TO_POINTER(address));
    if (known != NULL)
        return &known->step;
    const code_transfer *t = code_transfer_at(m->code, address);
    instruction i = {.step = {.address = address,
                              .function = code_function_at(m->code, address),
                              .transfers = t != NULL,
                              .calls = t != NULL && t->kind == TRANSFER_CALL,
                              .ends_trap = t != NULL && t->kind == TRANSFER_TRAP_RETURN,
                              .returns = t != NULL && (t->kind == TRANSFER_RETURN ||
                                                       t->kind == TRANSFER_TRAP_RETURN)},
                     .branch = {.target = CODE_NONE, .rs1 = ISA_ZERO, .rs2 = ISA_ZERO}};
    instruction_compute(&i, ALU_ADD, ISA_ZERO, ISA_ZERO, ISA_ZERO, 0);
    if (!decode(m, address, &i))
        return NULL;
    uint32_t stack = machine_stack(m);
    i.step.offset = i.imm;
    i.step.moves_stack =
        i.stride != 0 ? i.rs1 == stack : i.rd == stack && (i.rs1 == stack || i.rs2 == stack);
    i.step.plain = is_plain(m, &i);
    machine_step *step = g_memdup2(&i, sizeof i);
    g_hash_table_insert(m->instructions, GUINT_TO_POINTER(address), step);
    return step;
}

const machine_step *machine_step_at(machine *m, uint32_t address)
{
    const machine_step **recent = &m->recent[address / 2 % RECENT_STEPS];
    if (*recent == NULL || (*recent)->address != address)
        *recent = find_step(m, address);
    return *recent;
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
    case ALU_AND_NOT:
        return a & ~b;
    case ALU_REVERSE_SUB:
        return b - a;
    case ALU_UPPER:
        return (a & 0xffff) | b << 16;
    default:
        return a + b;
    }
}

static void set(machine_registers *r, unsigned number, bool known, uint32_t value)
{
    if (number == ISA_ZERO || number == NOWHERE)
        return;
    r->known = (r->known & ~(1ULL << number)) | (uint64_t)known << number;
    r->guessed &= ~(1ULL << number);
    if (known)
        r->value[number] = value;
}

static void spoil(machine_registers *r, uint64_t mask)
{
    r->known &= ~mask;
    r->guessed &= ~mask;
}

static bool is_guessed(const machine_registers *r, unsigned number)
{
    return (r->guessed >> number & 1) != 0;
}

static bool read_sure(const machine_registers *r, unsigned number, uint32_t *value)
{
    return !is_guessed(r, number) && machine_read(r, number, value);
}

void machine_guess_stack(machine *m)
{
    m->guesses = true;
}

bool machine_take_correction(machine *m, uint32_t *bytes)
{
    bool corrected = m->corrected;
    *bytes = m->correction_bytes;
    m->corrected = false;
    return corrected;
}

/* Adds to all that was guessed or, unless `sure`, makes it unknown. */
static void settle_guess(machine *m, bool sure, uint32_t bytes)
{
    machine_correct(&m->registers, sure, bytes);
    for (group *g = m->ring; g < m->ring + G_N_ELEMENTS(m->ring); g++) {
        for (unsigned n = 0; n < GROUP; n++)
            g->value[n] += (g->guessed >> n & 1) != 0 ? bytes : 0;
        g->known &= (uint8_t)(sure ? UINT8_MAX : ~g->guessed);
        g->guessed = 0;
    }
    m->corrected = sure;
    m->correction_bytes = bytes;
}

void machine_correct(machine_registers *r, bool sure, uint32_t bytes)
{
    for (unsigned n = 0; n < MACHINE_REGISTERS; n++)
        r->value[n] += is_guessed(r, n) ? bytes : 0;
    r->known &= sure ? UINT64_MAX : ~r->guessed;
    r->guessed = 0;
}

uint32_t machine_successor(const machine *m, const machine_step *step)
{
    const instruction *i = (const instruction *)step;
    uint32_t a = 0;
    uint32_t b = 0;
    if (i->branch.indirect && read_sure(&m->registers, i->branch.base, &a))
        return (a + i->branch.offset) & ~1U;
    bool taken = i->branch.target != CODE_NONE && read_sure(&m->registers, i->branch.rs1, &a) &&
                 read_sure(&m->registers, i->branch.rs2, &b) &&
                 (compute(i->branch.op, a, b) == 0) == i->branch.if_zero;
    return taken ? i->branch.target : step->next;
}

bool machine_feeds(const machine_step *step, const machine_step *access)
{
    const instruction *user = (const instruction *)access;
    return (((const instruction *)step)->writes & (isa_mask(user->rs1) | isa_mask(user->rs2) |
                                                   (access->stores ? isa_mask(user->rd) : 0))) != 0;
}

bool machine_decides(const machine *m, const machine_step *step)
{
    const instruction *i = (const instruction *)step;
    uint32_t value = 0;
    return machine_read(&m->registers, i->branch.rs1, &value) &&
           machine_read(&m->registers, i->branch.rs2, &value);
}

static bool address_of(const machine *m, const instruction *i, uint32_t *address)
{
    uint32_t base = 0;
    uint32_t index = 0;
    if (!machine_read(&m->registers, i->rs1, &base) || !machine_read(&m->registers, i->rs2, &index))
        return false;
    *address = (base << i->shift) + index + i->imm;
    return true;
}

static bool has_guessed_address(const machine *m, const instruction *i)
{
    return is_guessed(&m->registers, i->rs1) || is_guessed(&m->registers, i->rs2);
}

bool machine_operands(const machine *m, const machine_step *step, uint32_t *address,
                      uint32_t *number)
{
    *number = ((const instruction *)step)->rd;
    return address_of(m, (const instruction *)step, address) &&
           !has_guessed_address(m, (const instruction *)step);
}

void machine_set(machine *m, uint32_t number, bool known, uint32_t value)
{
    set(&m->registers, number, known, value);
}

static group *group_at(machine *m, uint32_t first)
{
    return &m->ring[(2 * m->window + (INS - first) / GROUP) % G_N_ELEMENTS(m->ring)];
}

/* A window that is opened holds what some older one left, unless a handler is going back to its
 * own, after it has filled another. */
static void turn_window(machine *m, int windows)
{
    machine_registers *r = &m->registers;
    for (uint32_t first = OUTS; first <= INS; first += GROUP) {
        memcpy(group_at(m, first)->value, &r->value[first], sizeof m->ring->value);
        group_at(m, first)->known = (uint8_t)(r->known >> first);
        group_at(m, first)->guessed = (uint8_t)(r->guessed >> first);
    }
    m->window += (uint32_t)windows;
    if (windows > 0 && m->below_trap <= 1)
        *group_at(m, LOCALS) = *group_at(m, OUTS) = (group){0};
    if (m->below_trap > (windows > 0 ? 1U : 0U))
        m->below_trap -= (uint32_t)windows;
    for (uint32_t first = OUTS; first <= INS; first += GROUP) {
        memcpy(&r->value[first], group_at(m, first)->value, sizeof m->ring->value);
        r->known = (r->known & ~(0xffULL << first)) | (uint64_t)group_at(m, first)->known << first;
        r->guessed = (r->guessed & ~(0xffULL << first)) | (uint64_t)group_at(m, first)->guessed
                                                              << first;
    }
}

void machine_trap(machine *m)
{
    if (m->img->isa == &isa_thumb)
        machine_forget(m);
    if (m->img->isa != &isa_sparcv8)
        return;
    m->below_trap = 0;
    turn_window(m, 1);
    m->below_trap = 1;
}

static void write_back(machine *m, const instruction *i)
{
    if (i->stride != 0)
        m->registers.value[i->rs1] += i->stride;
}

/* A load that no bus shows may still be of a constant. */
static void run_access(machine *m, const instruction *i)
{
    uint32_t address = 0;
    uint32_t word = 0;
    bool literal = i->step.optional && i->rs1 == ISA_ZERO && i->step.access_bytes == WORD_BYTES &&
                   !i->step.stores && m->img->isa == &isa_thumb && address_of(m, i, &address) &&
                   image_read_initial(m->img, address, WORD_BYTES, (uint8_t *)&word);
    write_back(m, i);
    spoil(&m->registers, i->writes);
    if (literal)
        set(&m->registers, i->rd, true, GUINT32_FROM_LE(word));
}

/* Only a guess plus or minus what is sure is off by the same amount. */
static bool keeps_guess(const machine_registers *r, const instruction *i)
{
    bool first = is_guessed(r, i->rs1);
    return first != is_guessed(r, i->rs2) && (!first || i->shift == 0) &&
           (i->op == ALU_ADD || i->op == (first ? ALU_SUB : ALU_REVERSE_SUB));
}

void machine_run(machine *m, const machine_step *step)
{
    const instruction *i = (const instruction *)step;
    machine_registers *r = &m->registers;
    uint32_t stack = machine_stack(m);
    bool had_stack = (r->known >> stack & 1) != 0;
    uint32_t old_sp = r->value[stack];
    uint32_t a = 0;
    uint32_t b = 0;
    bool guessed = r->guessed != 0 && keeps_guess(r, i);
    bool known = machine_read(r, i->rs1, &a) && machine_read(r, i->rs2, &b) &&
                 (guessed || !has_guessed_address(m, i));
    if (i->windows != 0)
        turn_window(m, i->windows);
    if (step->ends_trap)
        m->below_trap = 0;
    if (step->access_bytes > 0) {
        run_access(m, i);
    } else if (i->op == ALU_UNKNOWN) {
        spoil(r, i->writes | (uint64_t)i->spoils_scratch << SCRATCH);
    } else if (i->op == ALU_SWAP_SCRATCH) {
        bool has_a = read_sure(r, i->rs1, &a);
        bool has_b = read_sure(r, SCRATCH, &b);
        set(r, i->rd, has_b, b);
        set(r, SCRATCH, has_a, a);
    } else {
        set(r, i->rd, known, compute(i->op, a << i->shift, b + i->imm));
        if (i->upper != ALU_ADD)
            set(r, SCRATCH, known, compute(i->upper, a, b + i->imm));
        r->guessed |= (uint64_t)(known && guessed && i->rd < ISA_ZERO) << i->rd;
    }
    if (m->guesses && had_stack && i->rd == stack && (r->known >> stack & 1) == 0 &&
        i->op != ALU_UNKNOWN && i->op != ALU_SWAP_SCRATCH) {
        settle_guess(m, false, 0);
        set(r, stack, true, old_sp - GUESSED_BYTES);
        r->guessed = 1ULL << stack;
        r->guess++;
    }
}

const machine_step *machine_run_plain(machine *m, const machine_step *step, uint32_t end)
{
    machine_registers *r = &m->registers;
    while (step->plain && step->address != end && r->guessed == 0) {
        const machine_step *next = machine_step_at(m, step->next);
        if (next == NULL || next->function != step->function)
            break;
        const instruction *i = (const instruction *)step;
        uint32_t a = 0;
        uint32_t b = 0;
        bool known = machine_read(r, i->rs1, &a) && machine_read(r, i->rs2, &b);
        set(r, i->rd, known, compute(i->op, a << i->shift, b + i->imm));
        step = next;
    }
    return step;
}

void machine_pass(machine *m, const machine_step *step, bool accesses_show)
{
    const instruction *i = (const instruction *)step;
    if (m->img->isa == &isa_sparcv8 ||
        (i->may_not_run && (accesses_show || step->transfers) && i->rs1 != ISA_ZERO))
        return;
    if (i->may_not_run)
        spoil(&m->registers, i->writes | (i->stride != 0 ? isa_mask(i->rs1) : 0));
    else
        machine_run(m, step);
}

bool machine_access(machine *m, const machine_step *step, uint32_t done_bytes, uint32_t address,
                    uint32_t value)
{
    const instruction *i = (const instruction *)step;
    machine_registers *r = &m->registers;
    uint32_t size_bytes = MIN(step->access_bytes, WORD_BYTES);
    uint32_t index = done_bytes / WORD_BYTES;
    uint32_t number = index < i->listed_count ? i->listed[index] : NOWHERE;
    if (done_bytes == 0 && !address_of(m, i, &m->first_address)) {
        m->first_address = address;
        if (i->rs2 == ISA_ZERO && i->shift == 0)
            set(r, i->rs1, true, address - i->imm);
    }
    if (done_bytes == 0 && has_guessed_address(m, i) && address_of(m, i, &m->first_address)) {
        settle_guess(m, true, address - m->first_address);
        m->first_address = address;
    }
    uint32_t stored = 0;
    if (step->stores && is_guessed(r, number) && size_bytes == WORD_BYTES)
        settle_guess(m, true, value - r->value[number]);
    if (address != m->first_address + done_bytes ||
        (step->stores && read_sure(r, number, &stored) &&
         isa_bits(stored, 8 * size_bytes - 1, 0) != value))
        return false;
    if (done_bytes == 0)
        spoil(r, i->writes);
    if (!step->stores)
        set(r, number, true, i->is_signed ? isa_extend(value, 8 * size_bytes) : value);
    if (done_bytes + size_bytes == step->access_bytes)
        write_back(m, i);
    return true;
}

bool machine_load_from_word(machine *m, const machine_step *step, uint32_t address, uint32_t word)
{
    uint32_t own = 0;
    uint32_t number = 0;
    if (!machine_operands(m, step, &own, &number)) {
        machine_run(m, step);
        return true;
    }
    uint32_t lane = own - address;
    if (lane > WORD_BYTES - step->access_bytes)
        return false;
    lane = image_is_big_endian(m->img) ? WORD_BYTES - step->access_bytes - lane : lane;
    return machine_access(m, step, 0, own,
                          isa_bits(word >> 8 * lane, 8U * step->access_bytes - 1, 0));
}
