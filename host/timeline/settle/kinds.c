/* SPDX-License-Identifier: Apache-2.0 */
/* No tap sees mcause, so causes are ruled out: by the slot, by the handler's branches, and by what
 * the handler would have had to do about a fault at that instruction. */
#include "host/timeline/settle/kinds.h"

#include "extract/sleep.h"
#include "host/timeline/settle/handlers.h"
#include "host/timeline/settle/vectors.h"

#define LEAST_SLOTS 8U /* A shorter row of jumps need not be indexed by cause. */

/* Sets of exceptions. */
#define FAULTS_OF_JUMPS (1U << 0)
#define FAULTS_OF_FETCHES (1U << 1 | 1U << 12)
#define FAULTS_OF_DECODING (1U << 2)
#define FAULTS_OF_ACCESSES (0xfU << 4 | 1U << 13 | 1U << 15)
/* These may pass by themselves. */
#define FAULTS_OF_THE_BUS (1U << 1 | 1U << 5 | 1U << 7)

struct kinds {
    image *img;
    const reach *reach;
    GHashTable *handlers; /* By vector. */
    uint32_t quiet;       /* The faults that need nothing of a handler. */
    bool wide;
    bool masked; /* Nothing in the image turns interrupts on. */
};

/* How an instruction can fault. */
typedef struct {
    uint32_t faults;
    uint32_t base;   /* A mask, of the register that gives its address. */
    bool needs_unit; /* One that mstatus turns on. */
} hazard;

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

static handler *study(const kinds *k, effects *e, GHashTable *vectors, uint32_t vector)
{
    uint32_t slot = slots_beside(k, vectors, vector, -4);
    if (slot + 1 + slots_beside(k, vectors, vector, 4) < LEAST_SLOTS)
        return handlers_study(k->img, k->reach, e, vector);
    handler *h = g_new0(handler, 1);
    h->enter = h->come_back = h->move = h->stay =
        slot == 0 ? HANDLERS_EXCEPTIONS : ~HANDLERS_EXCEPTIONS;
    return h;
}

kinds *kinds_new(image *img, const reach *r, GHashTable *vectors)
{
    kinds *k = g_new(kinds, 1);
    *k = (kinds){img, r, .handlers = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (!g_str_has_prefix(image_isa(img), "rv"))
        return k;
    k->quiet = effects_uses_lines(img, r->code) ? UINT32_MAX : FAULTS_OF_THE_BUS;
    k->wide = strcmp(image_isa(img), "rv64") == 0;
    effects *e = effects_new(img, r, vectors);
    k->masked = (effects_of_image(e) & (EFFECT_STATUS | EFFECT_UNMASKS)) == 0;
    GHashTableIter at;
    void *vector = NULL;
    for (g_hash_table_iter_init(&at, vectors); g_hash_table_iter_next(&at, &vector, NULL);)
        g_hash_table_insert(k->handlers, vector, study(k, e, vectors, GPOINTER_TO_UINT(vector)));
    effects_free(e);
    return k;
}

void kinds_free(kinds *k)
{
    if (k == NULL)
        return;
    g_hash_table_unref(k->handlers);
    g_free(k);
}

void kinds_add_targets(const kinds *k, GArray *addresses)
{
    GHashTableIter at;
    void *value = NULL;
    for (g_hash_table_iter_init(&at, k->handlers); g_hash_table_iter_next(&at, NULL, &value);) {
        const handler *h = value;
        for (const handler_test *t = h->tests; t < h->tests + h->test_count; t++)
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

/* Only the jumps and the arithmetic that every core has are sure to be decoded. */
static hazard hazard_of(uint32_t word, bool wide)
{
    uint32_t base = 1U << (word >> 15 & 31);
    uint32_t funct3 = word >> 12 & 7;
    if ((word & 3) != 3) {
        if ((word & 3) == 1 || (word & 0x6000) == 0)
            return (hazard){word == 0 ? FAULTS_OF_DECODING : 0, 0, false};
        bool floating = (word & (wide ? 0x6000 : 0x2000)) == 0x2000;
        return (hazard){FAULTS_OF_ACCESSES | (floating ? FAULTS_OF_DECODING : 0),
                        1U << ((word & 3) == 0 ? 8 + (word >> 7 & 7) : 2), floating};
    }
    /* RV64 has the same arithmetic on words. */
    switch (word & (wide && (word & 0x57) == 0x13 ? 0x77 : 0x7f)) {
    case 0x03: /* Loads and stores. */
    case 0x23:
        return (hazard){FAULTS_OF_ACCESSES, base, false};
    case 0x07: /* The same in floating point, and atomics. */
    case 0x27:
    case 0x2f:
        return (hazard){FAULTS_OF_ACCESSES | FAULTS_OF_DECODING, base, true};
    case 0x67: /* jalr */
        return (hazard){FAULTS_OF_JUMPS, base, false};
    case 0x13: /* With a constant; extensions lie among the shifts. */
        return (hazard){funct3 % 4 == 1 && (word >> 26 & ~0x10U) != 0 ? FAULTS_OF_DECODING : 0, 0,
                        false};
    case 0x33: {
        bool basic = word >> 25 == 0 || (word >> 25 == 0x20 && (funct3 == 0 || funct3 == 5));
        return (hazard){basic ? 0 : FAULTS_OF_DECODING, 0, false};
    }
    case 0x17: /* auipc, lui, branches and jal. */
    case 0x37:
    case 0x63:
    case 0x6f:
        return (hazard){0, 0, false};
    case 0x73: /* The code shows an ecall by itself. The first registers are those of the units. */
        return (hazard){word == SLEEP_RISCV_WFI || (word & ~0x100000U) == 0x73 ? 0
                                                                               : FAULTS_OF_DECODING,
                        0, funct3 != 0 && word >> 20 < 0x10};
    default:
        return (hazard){FAULTS_OF_DECODING, 0, (word & 0x7f) != 0x0f};
    }
}

/* The causes that the trap's slot and branches leave. */
static uint64_t causes_of(const kinds *k, const filter *f, const handler *h, const record *entry,
                          kinds_ending ending)
{
    uint64_t causes = h->enter;
    for (uint32_t i = 0; i < h->test_count && f->core.speculation_words == 0; i++) {
        const handler_test *t = &h->tests[i];
        if ((entry->value >> i & 1) != 0)
            causes &= shows_alone(k->reach->code, f, t->branch) ? t->taking : UINT64_MAX;
        else if (ending != KINDS_CUT)
            causes &= always_shows(f, t->branch) ? ~t->bound : UINT64_MAX;
    }
    /* No interrupt has its instruction skipped. */
    if (ending == KINDS_RETURNED)
        causes &= h->come_back & (h->stay | HANDLERS_EXCEPTIONS);
    return causes != 0 ? causes : h->enter;
}

bool kinds_may_skip(const kinds *k, const filter *f, const record *entry)
{
    const handler *h = g_hash_table_lookup(k->handlers, GUINT_TO_POINTER(entry->to));
    return h == NULL ||
           (causes_of(k, f, h, entry, KINDS_RETURNED) & h->move & HANDLERS_EXCEPTIONS) != 0;
}

/* Whether the handler can have let an instruction run that had faulted. */
static bool can_mend(const kinds *k, const handler *h, uint64_t causes, hazard z)
{
    causes &= h->stay;
    for (uint32_t i = 0; i < HANDLERS_CODES; i++)
        if (((causes & z.faults) >> i & 1) != 0 && (h->may_change[i] & z.base) != 0)
            return true;
    return (causes & h->mend & (z.faults | FAULTS_OF_FETCHES)) != 0 ||
           (z.needs_unit && (causes & h->enable & FAULTS_OF_DECODING) != 0) ||
           (k->masked && (causes & z.faults) != 0);
}

/* Judges by the instructions at and before the resumption. The bus shows only its word. */
static kinds_verdict judge_place(const kinds *k, const filter *f, const handler *h, uint64_t causes,
                                 uint32_t resume)
{
    kinds_verdict verdict = KINDS_PLAIN;
    uint32_t first = as_reported(f, resume);
    for (uint32_t at = first - 4; at != first + (f->tap == FILTER_TAP_BUS ? 4 : 2); at += 2) {
        if (!code_starts_instruction(k->reach->code, at))
            continue;
        uint32_t word = effects_word_at(k->img, at);
        hazard z = hazard_of(word, k->wide);
        bool resumed = as_reported(f, at) == first;
        /* An interrupt that changed this register would have broken the program. */
        if (resumed && (h->must_change & z.base) != 0)
            return KINDS_EXCEPTION;
        if ((resumed && can_mend(k, h, causes, z)) ||
            (as_reported(f, at + effects_size_bytes(word)) == first &&
             (causes & h->move & z.faults & ~FAULTS_OF_JUMPS) != 0))
            verdict = KINDS_UNKNOWN;
    }
    return verdict;
}

static kinds_verdict kind_of(uint64_t causes)
{
    if ((causes & HANDLERS_EXCEPTIONS) == 0)
        return KINDS_INTERRUPT;
    return (causes & ~HANDLERS_EXCEPTIONS) == 0 ? KINDS_EXCEPTION : KINDS_UNKNOWN;
}

kinds_verdict kinds_of_handler(const kinds *k, const filter *f, const record *entry,
                               kinds_ending ending)
{
    const handler *h = g_hash_table_lookup(k->handlers, GUINT_TO_POINTER(entry->to));
    return h != NULL ? kind_of(causes_of(k, f, h, entry, ending)) : KINDS_UNKNOWN;
}

kinds_verdict kinds_judge(const kinds *k, const filter *f, const record *entry, kinds_ending ending,
                          uint32_t origin, uint32_t resume)
{
    const handler *h = g_hash_table_lookup(k->handlers, GUINT_TO_POINTER(entry->to));
    if (h == NULL)
        return KINDS_PLAIN;
    uint64_t causes = causes_of(k, f, h, entry, ending);
    if (kind_of(causes) != KINDS_UNKNOWN)
        return kind_of(causes);
    if (ending != KINDS_RETURNED)
        return ending == KINDS_LEFT ? KINDS_UNKNOWN : KINDS_PLAIN;
    if (origin != resume && (causes & h->move & HANDLERS_EXCEPTIONS) != 0)
        return KINDS_UNKNOWN;
    /* After a task switch, this task will resume at its origin. */
    kinds_verdict verdict = judge_place(k, f, h, causes, origin);
    if (verdict == KINDS_PLAIN)
        return f->core.quiet_faults && (causes & h->stay & k->quiet) != 0 ? KINDS_UNKNOWN : verdict;
    return origin == resume ? verdict : KINDS_UNKNOWN;
}
