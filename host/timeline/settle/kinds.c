/* SPDX-License-Identifier: Apache-2.0 */
/* No tap sees mcause, but a handler branches on it. Each handler is run here with every cause, as
 * far as the cause alone decides its way. The branches that a trap then takes rule causes out. */
#include "host/timeline/settle/kinds.h"

#include "extract/machine.h"
#include "host/timeline/settle/vectors.h"

#define CAUSES 64U /* A set has the exceptions in its lower half, and the interrupts above. */
#define EXCEPTIONS 0xffffffffULL
#define MOST_TESTS 32U /* Each has a bit in a record's value. */
#define MOST_STEPS 400U
#define LEAST_SLOTS 8U /* A shorter row of jumps need not be indexed by cause. */
#define CSR_MEPC 0x341U
#define CSR_MCAUSE 0x342U
#define CSR_MTVAL 0x343U
/* Values for what the handler is given, far from each other and from small constants. */
#define SOME_PC 0x5a5a1000U
#define SOME_REGISTER(number) (0x6b6b0003U + ((number) << 12))

typedef struct {
    const code_transfer *branch;
    uint64_t taking, passing; /* Sets of causes. */
} test;

typedef struct {
    test tests[MOST_TESTS];
    uint32_t test_count;
    kinds_verdict otherwise; /* Where the tests do not tell. */
} handler;

struct kinds {
    image *img;
    const reach *reach;
    machine *machine;
    GHashTable *handlers; /* By vector. */
    bool *skipping;       /* See vectors_find_skipping. */
    bool mends;           /* See vectors_find_mending. */
};

/* One run of a handler. */
typedef struct {
    machine *machine;
    GHashTable *memory; /* The words that it has stored, by address. */
    uint32_t cause;
    bool has_cause; /* It has read mcause. */
    bool inspects;  /* It has read mtval, or looked at the instruction that trapped. */
    bool skips;     /* It has moved mepc past that instruction. */
    bool returned;
} trial;

static uint32_t word_at(image *img, const machine_step *step)
{
    uint32_t word = 0;
    return image_read_initial(img, step->address, step->next - step->address, (uint8_t *)&word)
               ? GUINT32_FROM_LE(word)
               : 0;
}

static void run_access(trial *x, const machine_step *step)
{
    uint32_t address = 0;
    uint32_t number = 0;
    uint32_t value = 0;
    void *stored = NULL;
    bool placed = machine_operands(x->machine, step, &address, &number);
    bool whole = placed && step->access_bytes == sizeof value;
    x->inspects = x->inspects || (placed && address - SOME_PC < sizeof value);
    if (!step->stores) {
        bool known = whole && g_hash_table_lookup_extended(x->memory, GUINT_TO_POINTER(address),
                                                           NULL, &stored);
        machine_set(x->machine, number, known, GPOINTER_TO_UINT(stored));
    } else if (whole && machine_read(machine_state(x->machine), number, &value)) {
        g_hash_table_insert(x->memory, GUINT_TO_POINTER(address), GUINT_TO_POINTER(value));
    } else if (placed) {
        g_hash_table_remove(x->memory, GUINT_TO_POINTER(address));
    }
}

static void run_other(trial *x, const machine_step *step, uint32_t word)
{
    uint32_t csr = (word & 0x7f) == 0x73 && (word >> 12 & 3) != 0 ? word >> 20 : 0;
    uint32_t rd = word >> 7 & 31;
    uint32_t value = 0;
    if (csr == CSR_MEPC && (word >> 12 & 7) == 1)
        x->skips = machine_read(machine_state(x->machine), word >> 15 & 31, &value) &&
                   (value == SOME_PC + 2 || value == SOME_PC + 4);
    machine_run(x->machine, step);
    if (rd != 0 && (csr == CSR_MEPC || csr == CSR_MCAUSE))
        machine_set(x->machine, rd, true, csr == CSR_MEPC ? SOME_PC : x->cause);
    x->has_cause = x->has_cause || (rd != 0 && csr == CSR_MCAUSE);
    x->inspects = x->inspects || (rd != 0 && csr == CSR_MTVAL);
}

/* Fails if the cause has met this branch before, or there is no room for it. */
static bool note_test(handler *h, const code_transfer *branch, uint64_t cause, bool taken)
{
    test *t = h->tests;
    while (t < h->tests + h->test_count && t->branch != branch)
        t++;
    if (t == h->tests + MOST_TESTS)
        return false;
    if (t == h->tests + h->test_count)
        h->tests[h->test_count++] = (test){.branch = branch};
    bool again = ((t->taking | t->passing) & cause) != 0;
    t->passing = again ? t->passing & ~cause : t->passing | (taken ? 0 : cause);
    t->taking = again ? t->taking & ~cause : t->taking | (taken ? cause : 0);
    return !again;
}

/* Runs until the way is no longer known. With no `h`, that is at the first branch. */
static void run(const kinds *k, trial *x, uint32_t pc, handler *h, uint64_t cause)
{
    g_autoptr(GHashTable) memory = x->memory = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < MOST_STEPS; i++) {
        const machine_step *step = machine_step_at(x->machine, pc);
        if (step == NULL)
            return;
        const code_transfer *t = code_transfer_at(k->reach->code, pc);
        pc = step->next;
        if (t != NULL && t->conditional) {
            pc = machine_successor(x->machine, step);
            if (h == NULL || !x->has_cause || !machine_decides(x->machine, step) ||
                !note_test(h, t, cause, pc != step->next))
                return;
        } else if (t != NULL && t->target != CODE_NONE) {
            pc = t->target;
        } else if (t != NULL) {
            x->returned = t->kind == TRANSFER_TRAP_RETURN;
            if (t->kind != TRANSFER_RETURN ||
                !machine_read(machine_state(x->machine), word_at(k->img, step) >> 15 == 5 ? 5 : 1,
                              &pc))
                return;
        }
        if (step->access_bytes != 0)
            run_access(x, step);
        else
            run_other(x, step, word_at(k->img, step));
    }
}

/* An interrupt's handler must leave every register, and mepc, as it found them. */
static bool always_serves_faults(const kinds *k, uint32_t vector)
{
    trial x = {.machine = k->machine, .cause = 1U << 31};
    machine_forget(x.machine);
    for (uint32_t number = 1; number < 32; number++)
        machine_set(x.machine, number, true, SOME_REGISTER(number));
    run(k, &x, vector, NULL, 0);
    bool changed = x.skips;
    for (uint32_t number = 1, value = 0; number < 32; number++)
        changed = changed || (machine_read(machine_state(x.machine), number, &value) &&
                              value != SOME_REGISTER(number));
    return x.returned && changed && !x.has_cause;
}

static uint32_t slots_beside(const kinds *k, GHashTable *vectors, uint32_t vector, int32_t stride)
{
    uint32_t count = 0;
    const code *c = k->reach->code;
    for (uint32_t at = vector + (uint32_t)stride;
         vectors_at(vectors, at) != VECTOR_NONE &&
         code_function_at(c, at) == code_function_at(c, vector);
         at += (uint32_t)stride)
        count++;
    return count;
}

static bool splits_kinds(const test *t)
{
    return ((t->taking & EXCEPTIONS) != 0 && (t->passing & ~EXCEPTIONS) != 0) ||
           ((t->passing & EXCEPTIONS) != 0 && (t->taking & ~EXCEPTIONS) != 0);
}

static handler *study(const kinds *k, GHashTable *vectors, uint32_t vector)
{
    handler *h = g_new0(handler, 1);
    uint32_t slot = slots_beside(k, vectors, vector, -4);
    bool indexed = slot + 1 + slots_beside(k, vectors, vector, 4) >= LEAST_SLOTS;
    if (indexed && slot > 0) {
        h->otherwise = KINDS_INTERRUPT;
        return h;
    }
    for (uint32_t i = 0; i < CAUSES; i++) {
        trial x = {.machine = k->machine, .cause = i / 32 << 31 | i % 32};
        machine_forget(x.machine);
        machine_set(x.machine, MACHINE_STACK, true, SOME_REGISTER(MACHINE_STACK));
        run(k, &x, vector, h, 1ULL << i);
        if (x.has_cause || x.inspects || x.skips)
            h->otherwise = KINDS_UNKNOWN;
        if (!x.has_cause)
            break;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < h->test_count; i++)
        if (splits_kinds(&h->tests[i]))
            h->tests[kept++] = h->tests[i];
    h->test_count = kept;
    if (indexed || always_serves_faults(k, vector))
        h->otherwise = KINDS_EXCEPTION;
    return h;
}

kinds *kinds_new(image *img, const reach *r, GHashTable *vectors)
{
    kinds *k = g_new(kinds, 1);
    *k = (kinds){img, r, .handlers = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (!g_str_has_prefix(image_isa(img), "rv"))
        return k;
    k->skipping = vectors_find_skipping(img, r->code);
    if (!machine_can_follow(img))
        return k;
    k->mends = vectors_find_mending(img, r->code);
    k->machine = machine_new(img, r->code);
    GHashTableIter at;
    void *vector = NULL;
    for (g_hash_table_iter_init(&at, vectors); g_hash_table_iter_next(&at, &vector, NULL);)
        g_hash_table_insert(k->handlers, vector, study(k, vectors, GPOINTER_TO_UINT(vector)));
    return k;
}

void kinds_free(kinds *k)
{
    if (k == NULL)
        return;
    machine_free(k->machine);
    g_hash_table_unref(k->handlers);
    g_free(k->skipping);
    g_free(k);
}

void kinds_add_targets(const kinds *k, GArray *addresses)
{
    GHashTableIter at;
    void *value = NULL;
    for (g_hash_table_iter_init(&at, k->handlers); g_hash_table_iter_next(&at, NULL, &value);) {
        const handler *h = value;
        for (const test *t = h->tests; t < h->tests + h->test_count; t++)
            g_array_append_vals(addresses, &t->branch->target, 1);
    }
}

static uint32_t as_reported(const filter *f, uint32_t address)
{
    return f->tap == FILTER_TAP_BUS ? address & ~3U : address;
}

static uint32_t tail_of(const filter *f, const code_transfer *t)
{
    return f->tap == FILTER_TAP_BUS ? as_reported(f, t->next - 1) : t->address;
}

void kinds_take(const kinds *k, const filter *f, record *entry, const record *jump)
{
    const handler *h = g_hash_table_lookup(k->handlers, GUINT_TO_POINTER(entry->to));
    for (uint32_t i = 0; h != NULL && i < h->test_count; i++) {
        const code_transfer *t = h->tests[i].branch;
        if (as_reported(f, jump->to) == as_reported(f, t->target) &&
            as_reported(f, jump->from) - tail_of(f, t) <= 4 * f->core.most_words)
            entry->value |= 1U << i;
    }
}

/* Whether the branch is reported each time that it is taken. */
static bool always_shows(const filter *f, const code_transfer *t)
{
    uint32_t ahead_bytes = as_reported(f, t->target) - tail_of(f, t);
    return (ahead_bytes <= 4 * f->core.least_words || ahead_bytes > 4 * (f->core.most_words + 1)) &&
           (f->flow || (filter_flags_at(f, as_reported(f, t->target)) & FILTER_TO) != 0);
}

/* Whether a report that fits the branch can have come from nothing else. */
static bool shows_alone(const code *c, const filter *f, const code_transfer *t)
{
    uint32_t reach_bytes = 4 * (f->core.most_words + 1);
    const code_transfer *u = t;
    while (u > c->transfers && t->address - u[-1].address <= reach_bytes)
        u--;
    for (; u < c->transfers + c->transfer_count && u->address <= t->address + reach_bytes; u++)
        if (f->tap == FILTER_TAP_BUS && u != t && (u->target & ~3U) == (t->target & ~3U))
            return false;
    return true;
}

/* All but the jumps and the arithmetic that every RV32 core has. */
static bool may_fault(const kinds *k, uint32_t address)
{
    const code *c = k->reach->code;
    const machine_step *step = machine_step_at(k->machine, address);
    if (step == NULL || !code_starts_instruction(c, address) || code_transfer_at(c, address))
        return false;
    uint32_t word = word_at(k->img, step);
    uint32_t opcode = word & 0x7f;
    if ((word & 3) != 3)
        return word == 0 || ((word & 3) != 1 && (word & 0x6000) != 0);
    return opcode != 0x13 && opcode != 0x17 && opcode != 0x37 &&
           (opcode != 0x33 || (word >> 25 & ~0x20U) != 0);
}

bool kinds_may_skip(const kinds *k, uint32_t end)
{
    return k->skipping == NULL || k->skipping[reach_function_at(k->reach, end)];
}

/* Whether a fault can have led to a resumption here. The bus shows only its word. */
static bool fault_fits(const kinds *k, const filter *f, uint32_t end, uint32_t resume)
{
    uint32_t first = as_reported(f, resume);
    for (uint32_t at = first - 4; at != first + (f->tap == FILTER_TAP_BUS ? 4 : 2); at += 2) {
        if (!may_fault(k, at))
            continue;
        if (k->mends && at >= first)
            return true;
        if (as_reported(f, machine_step_at(k->machine, at)->next) == first &&
            kinds_may_skip(k, end))
            return true;
    }
    return false;
}

kinds_verdict kinds_judge(const kinds *k, const filter *f, const record *entry, uint32_t end,
                          uint32_t resume)
{
    const handler *h = g_hash_table_lookup(k->handlers, GUINT_TO_POINTER(entry->to));
    if (h == NULL)
        return KINDS_PLAIN;
    uint64_t causes = UINT64_MAX;
    for (uint32_t i = 0; i < h->test_count && f->core.speculation_words == 0; i++) {
        const test *t = &h->tests[i];
        if ((entry->value >> i & 1) != 0)
            causes &= shows_alone(k->reach->code, f, t->branch) ? t->taking : UINT64_MAX;
        else
            causes &= always_shows(f, t->branch) ? ~t->taking : UINT64_MAX;
    }
    bool raised = (causes & EXCEPTIONS) != 0;
    if (raised != ((causes & ~EXCEPTIONS) != 0))
        return raised ? KINDS_EXCEPTION : KINDS_INTERRUPT;
    if (h->otherwise == KINDS_UNKNOWN && (resume == CODE_NONE || !fault_fits(k, f, end, resume)))
        return KINDS_PLAIN;
    return h->otherwise;
}
