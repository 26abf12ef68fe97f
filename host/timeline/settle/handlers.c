/* SPDX-License-Identifier: Apache-2.0 */
/* Runs a handler once for each cause, down both sides of every branch that the cause does not
 * decide. Paths that meet keep what they agree on. What the handler is given has made-up values,
 * which show what it gives back unchanged; a second machine knows only the real ones. */
#include "host/timeline/settle/handlers.h"

#include "extract/machine.h"
#include "host/timeline/settle/wide.h"

#define MOST_STEPS 20000U
#define MOST_DEPTH 4U
#define MOST_CELLS 96U
#define MOST_TAKEN 16U
#define GIVEN(number) (0x6b000003U + ((number) << 16))
#define GIVEN_PC GIVEN(MACHINE_REGISTERS)
#define CALLER_SAVED 0xf003fce2U
#define LWU 0x6003U
#define MRET 0x30200073U

enum {
    GLOBAL_POINTER = 3,
    THREAD_POINTER = 4,
    OTHER_LINK = 5,
    FIRST_ARGUMENT = 10,
    LAST_ARGUMENT = 17,
    ZERO = 32,
    SCRATCH = 33,
};

/* A word of memory whose value is known. */
typedef struct {
    uint32_t address, value;
    uint32_t upper; /* On RV64, if `whole`. */
    uint8_t size_bytes;
    bool real, whole;
} cell;

typedef struct {
    uint32_t pc;
    uint32_t backs[MOST_DEPTH]; /* Of the calls that are followed, the latest first; then 0. */
} place;

typedef struct {
    place at;
    machine_registers registers;
    uint64_t real;
    wide_registers wholes;
    cell cells[MOST_CELLS];
    const code_transfer *taken[MOST_TAKEN]; /* Decided branches that every path has taken. */
    uint32_t cell_count, taken_count;
    uint32_t resume; /* mepc, or CODE_NONE. */
    uint32_t parked; /* The stack pointer as it was stored or handed on, or 0. */
    uint32_t effects;
    bool exposed; /* Any store may reach the saved registers. */
} state;

typedef struct {
    image *img;
    const reach *reach;
    effects *effects;
    handler *handler;
    machine *all, *real;
    GHashTable *tests;   /* Of handler_test, by branch. */
    GHashTable *unseen;  /* By effects_scope: the causes that call it without being followed. */
    bool only_schedules; /* It changes stacks, and never asks for the cause. */
    bool wide;           /* RV64. */
    bool lines;          /* PicoRV32. */
    /* Of one run. */
    uint64_t causes;
    uint64_t mcause;    /* Or the pending line. */
    GHashTable *states; /* By place. */
    GQueue pending;
    state *ending; /* What all endings agree on, or NULL. */
    unsigned steps;
} study;

static guint hash_place(const void *key)
{
    return ((const place *)key)->pc * 31 + ((const place *)key)->backs[0];
}

static gboolean same_place(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(place)) == 0;
}

static bool is_near(uint32_t value, uint32_t number)
{
    return value - GIVEN(number) + 0x8000 < 0x10000;
}

static bool in_frame(uint32_t value)
{
    return is_near(value, MACHINE_STACK) || is_near(value, SCRATCH);
}

static const cell *cell_at(const state *s, uint32_t address)
{
    for (const cell *c = s->cells; c < s->cells + s->cell_count; c++)
        if (c->address == address)
            return c;
    return NULL;
}

static bool has_taken(const state *s, const code_transfer *branch)
{
    for (uint32_t i = 0; i < s->taken_count; i++)
        if (s->taken[i] == branch)
            return true;
    return false;
}

/* Keeps in `s` what `other` agrees on. Returns whether that lost anything. */
static bool join(state *s, const state *other)
{
    uint64_t known = s->registers.known & other->registers.known;
    for (uint32_t number = 0; number < MACHINE_REGISTERS; number++)
        if (s->registers.value[number] != other->registers.value[number])
            known &= ~(1ULL << number);
    uint32_t cell_count = 0;
    for (const cell *c = s->cells; c < s->cells + s->cell_count; c++) {
        const cell *twin = cell_at(other, c->address);
        if (twin != NULL && twin->value == c->value && twin->real == c->real &&
            twin->size_bytes == c->size_bytes && twin->whole == c->whole && twin->upper == c->upper)
            s->cells[cell_count++] = *c;
    }
    uint32_t taken_count = 0;
    for (uint32_t i = 0; i < s->taken_count; i++)
        if (has_taken(other, s->taken[i]))
            s->taken[taken_count++] = s->taken[i];
    bool lost = wide_join(&s->wholes, &other->wholes) || known != s->registers.known ||
                (s->real & ~other->real) != 0 || cell_count != s->cell_count ||
                taken_count != s->taken_count ||
                (s->resume != other->resume && s->resume != CODE_NONE) ||
                (other->effects & ~s->effects) != 0 || other->exposed > s->exposed;
    s->registers.known = known;
    s->real &= other->real & known;
    s->cell_count = cell_count;
    s->taken_count = taken_count;
    s->resume = s->resume == other->resume ? s->resume : CODE_NONE;
    s->effects |= other->effects;
    s->exposed = s->exposed || other->exposed;
    return lost;
}

static void go_to(study *y, state *s, uint32_t pc)
{
    s->at.pc = pc;
    s->registers = *machine_state(y->all);
    s->real = machine_state(y->real)->known;
    state *met = g_hash_table_lookup(y->states, &s->at);
    if (met == NULL)
        g_hash_table_add(y->states, met = g_memdup2(s, sizeof *s));
    else if (!join(met, s) || g_queue_find(&y->pending, met) != NULL)
        return;
    g_queue_push_tail(&y->pending, met);
}

static void set(study *y, uint32_t number, bool known, bool real, uint32_t value)
{
    machine_set(y->all, number, known, value);
    machine_set(y->real, number, known && real, value);
}

static bool holds_frame(const study *y, uint32_t number, uint32_t *value)
{
    return machine_read(machine_state(y->all), number, value) && in_frame(*value);
}

/* Forgets the words from `first` to `last`, and those of the frame only with `frame`. */
static void forget(state *s, uint32_t first, uint32_t last, bool frame)
{
    uint32_t kept = 0;
    for (const cell *c = s->cells; c < s->cells + s->cell_count; c++)
        if (c->address + c->size_bytes - 1 < first || c->address > last ||
            (!frame && in_frame(c->address)))
            s->cells[kept++] = *c;
    s->cell_count = kept;
}

static void let_out(const study *y, state *s, uint32_t frame)
{
    s->parked = s->parked != 0 ? s->parked : frame;
    s->exposed = !y->only_schedules;
}

static void load(study *y, state *s, const machine_step *step, uint32_t number, const cell *c)
{
    if (c == NULL || c->size_bytes != step->access_bytes) {
        set(y, number, false, false, 0);
        wide_set(&s->wholes, number, false, 0);
        return;
    }
    set(y, number, true, c->real, c->value);
    uint64_t whole = (uint64_t)c->upper << 32 | c->value;
    if (c->size_bytes == sizeof c->value)
        whole = (effects_word_at(y->img, step->address) & 0x707f) == LWU
                    ? c->value
                    : (uint64_t)(int64_t)(int32_t)c->value;
    wide_set(&s->wholes, number, c->whole, whole);
}

static void store(const study *y, state *s, const machine_step *step, uint32_t number,
                  uint32_t address)
{
    uint64_t whole = 0;
    cell c = {address, .size_bytes = step->access_bytes,
              .real = (machine_state(y->real)->known >> number & 1) != 0,
              .whole = y->wide && wide_read(&s->wholes, number % ZERO, &whole)};
    c.upper = (uint32_t)(whole >> 32);
    /* Half of what the handler was given does not restore it. */
    if (s->cell_count < MOST_CELLS && machine_read(machine_state(y->all), number, &c.value) &&
        (c.real || !y->wide || c.size_bytes == sizeof whole))
        s->cells[s->cell_count++] = c;
}

static void run_access(study *y, state *s, const machine_step *step)
{
    uint32_t address = 0;
    uint32_t number = 0;
    uint32_t value = 0;
    uint8_t byte = 0;
    bool fixed = machine_operands(y->real, step, &address, &number);
    bool given =
        !fixed && machine_operands(y->all, step, &address, &number) &&
        (in_frame(address) || is_near(address, GLOBAL_POINTER) || is_near(address, THREAD_POINTER));
    /* A device need not give back what was written. */
    bool kept = (step->access_bytes == 4 || (y->wide && step->access_bytes == 8)) &&
                (given || (fixed && image_read_initial(y->img, address, 1, &byte)));
    if (!step->stores) {
        load(y, s, step, number, kept ? cell_at(s, address) : NULL);
        return;
    }
    if (fixed || given)
        forget(s, address, address + step->access_bytes - 1, true);
    else
        forget(s, 0, UINT32_MAX, s->exposed);
    if (holds_frame(y, number, &value) && !(given && in_frame(address)))
        let_out(y, s, value);
    if (step->swaps || step->optional) /* An atomic: the register is its result. */
        load(y, s, step, number, NULL);
    else if (kept)
        store(y, s, step, number, address);
}

static bool is_as_given(const study *y, uint32_t number)
{
    uint32_t value = 0;
    return machine_read(machine_state(y->all), number, &value) && value == GIVEN(number);
}

static void compute(study *y, state *s, const machine_step *step, uint32_t word)
{
    uint32_t rd = y->wide ? wide_run(&s->wholes, word) : 0;
    bool was_given = rd != 0 && is_as_given(y, rd);
    uint64_t whole = 0;
    machine_run(y->all, step);
    machine_run(y->real, step);
    if (rd != 0 && wide_read(&s->wholes, rd, &whole))
        set(y, rd, true, true, (uint32_t)whole);
    else if (was_given && is_as_given(y, rd) && ((word & 3) != 3 || (word & 0x57) == 0x13))
        set(y, rd, false, false, 0); /* It may have changed the upper half. */
}

static void run_other(study *y, state *s, const machine_step *step)
{
    uint32_t word = effects_word_at(y->img, step->address);
    uint32_t csr = effects_csr(word);
    uint32_t rd = word >> 7 & 31;
    uint32_t resume = s->resume;
    uint32_t value = 0;
    s->effects |= effects_of_word(word);
    if ((effects_of_word(word) & EFFECT_MOVES) != 0 &&
        ((word >> 12 & 7) != 1 ||
         !machine_read(machine_state(y->all), word >> 15 & 31, &s->resume)))
        s->resume = CODE_NONE;
    /* A sum with the frame's address may name any saved register. */
    bool is_add = (word & 0xfe00707f) == 0x33;
    bool is_short_add = (word & 0xf003) == 0x9002;
    if ((is_add || is_short_add) && (holds_frame(y, is_add ? word >> 15 & 31 : rd, &value) ||
                                     holds_frame(y, word >> (is_add ? 20 : 2) & 31, &value)))
        s->exposed = true;
    compute(y, s, step, word);
    if (rd != 0 && (y->lines ? effects_reads_lines(word) : csr == EFFECTS_MCAUSE)) {
        set(y, rd, true, true, (uint32_t)y->mcause);
        wide_set(&s->wholes, rd, y->wide, y->mcause);
    } else if (rd != 0 && csr == EFFECTS_MEPC) {
        set(y, rd, resume != CODE_NONE, false, resume);
    }
}

static void end(study *y, const state *s)
{
    if (y->ending == NULL)
        y->ending = g_memdup2(s, sizeof *s);
    else
        join(y->ending, s);
}

static void allow(study *y, uint32_t resume, uint32_t done, uint32_t may_change,
                  uint32_t must_change)
{
    handler *h = y->handler;
    bool skips = resume == GIVEN_PC + 2 || resume == GIVEN_PC + 4;
    h->come_back |= y->causes;
    h->move |= resume != GIVEN_PC ? y->causes : 0;
    if (skips)
        return;
    h->stay |= y->causes;
    h->mend |= (done & EFFECT_MENDS) != 0 ? y->causes : 0;
    h->enable |= (done & EFFECT_STATUS) != 0 ? y->causes : 0;
    for (uint32_t i = 0; i < HANDLERS_CODES; i++)
        h->may_change[i] |= (y->causes >> i & 1) != 0 ? may_change : 0;
    if ((y->causes & ~HANDLERS_EXCEPTIONS) != 0)
        h->must_change &= must_change;
}

static void take_trap_return(study *y, const state *s, const code_transfer *t)
{
    uint32_t may_change = 0;
    uint32_t must_change = 0;
    end(y, s);
    /* PicoRV32 has no mepc, and never runs an instruction again. */
    if (effects_word_at(y->img, t->address) != MRET) {
        allow(y, GIVEN_PC, 0, 0, 0);
        return;
    }
    for (uint32_t n = 1; n < ZERO; n++) {
        uint32_t value = 0;
        bool known = machine_read(machine_state(y->all), n, &value);
        may_change |= (uint32_t)(!known || value != GIVEN(n)) << n;
        must_change |= (uint32_t)(known && value != GIVEN(n)) << n;
    }
    allow(y, s->resume, s->effects, may_change, must_change);
}

/* Takes the callee by the calling convention, and by what it can reach. */
static void pass_over(study *y, state *s, uint32_t callee)
{
    const effects_scope *scope = effects_from(y->effects, callee);
    uint64_t *causes = g_hash_table_lookup(y->unseen, scope);
    if (causes == NULL)
        g_hash_table_insert(y->unseen, (void *)scope, causes = g_new0(uint64_t, 1));
    *causes |= y->causes;
    if ((scope->effects & EFFECT_SWITCHES) != 0)
        end(y, s);
    s->effects |= scope->effects;
    s->resume = (scope->effects & EFFECT_MOVES) != 0 ? CODE_NONE : s->resume;
    forget(s, 0, UINT32_MAX, s->exposed);
    s->wholes.known &= ~CALLER_SAVED;
    for (uint32_t number = 1; number < ZERO; number++)
        if ((CALLER_SAVED >> number & 1) != 0)
            set(y, number, false, false, 0);
}

/* Whether a callee is handed the cause or the frame. */
static bool hand_on(study *y, state *s)
{
    bool found = false;
    for (uint32_t number = FIRST_ARGUMENT, value = 0; number <= LAST_ARGUMENT; number++) {
        if (holds_frame(y, number, &value)) {
            let_out(y, s, value);
            found = true;
        } else if ((s->effects & EFFECT_CAUSE) != 0 &&
                   machine_read(machine_state(y->real), number, &value)) {
            found = found || value == y->mcause || value == y->mcause % HANDLERS_CODES;
        }
    }
    return found;
}

static void take_call(study *y, state *s, const code_transfer *t)
{
    uint32_t link = 0;
    bool matters = hand_on(y, s) ||
                   (machine_read(machine_state(y->real), OTHER_LINK, &link) && link == t->next);
    if (t->target != CODE_NONE && s->at.backs[MOST_DEPTH - 1] == 0 &&
        (matters ||
         (effects_from(y->effects, t->target)->effects & (EFFECT_CAUSE | EFFECT_MOVES)) != 0)) {
        memmove(s->at.backs + 1, s->at.backs, sizeof s->at.backs - sizeof *s->at.backs);
        s->at.backs[0] = t->next;
        go_to(y, s, t->target);
        return;
    }
    pass_over(y, s, t->target);
    if (code_call_returns(y->reach->code, t))
        go_to(y, s, t->next);
}

static void take_branch(study *y, state *s, const code_transfer *t, const machine_step *step)
{
    handler_test *test = g_hash_table_lookup(y->tests, t);
    if (test == NULL)
        g_hash_table_insert(y->tests, (void *)t, test = g_new0(handler_test, 1));
    test->branch = t;
    test->in_callee = test->in_callee || s->at.backs[0] != 0;
    bool decided = machine_decides(y->real, step);
    bool taken = machine_successor(y->real, step) != step->next;
    if (y->wide)
        decided = wide_decides(&s->wholes, effects_word_at(y->img, t->address), &taken);
    if (!decided || !taken) {
        test->passing |= y->causes;
        go_to(y, s, t->next);
    }
    if (decided && taken && s->taken_count < MOST_TAKEN && !has_taken(s, t))
        s->taken[s->taken_count++] = t;
    if (!decided || taken) {
        test->taking |= y->causes;
        go_to(y, s, t->target);
    }
}

/* Fails where the way cannot be followed. */
static bool take_transfer(study *y, state *s, const code_transfer *t, const machine_step *step)
{
    if (t->conditional) {
        take_branch(y, s, t, step);
    } else if (t->kind == TRANSFER_CALL) {
        take_call(y, s, t);
    } else if (t->kind == TRANSFER_TRAP_RETURN) {
        take_trap_return(y, s, t);
    } else if (t->kind == TRANSFER_TRAP) {
        s->resume = CODE_NONE;
        if (code_call_returns(y->reach->code, t))
            go_to(y, s, t->next);
    } else if (t->target != CODE_NONE || t->table_count > 0) {
        for (uint32_t i = 0; i < MAX(t->table_count, 1); i++)
            go_to(y, s, t->table_count > 0 ? t->table[i] : t->target);
    } else if (s->at.backs[0] == 0) {
        return false;
    } else {
        if (reach_may_switch(y->reach, t))
            end(y, s);
        if (t->kind == TRANSFER_INDIRECT) {
            hand_on(y, s);
            pass_over(y, s, CODE_NONE);
        }
        uint32_t back = s->at.backs[0];
        memmove(s->at.backs, s->at.backs + 1, sizeof s->at.backs - sizeof *s->at.backs);
        s->at.backs[MOST_DEPTH - 1] = 0;
        go_to(y, s, back);
    }
    return true;
}

/* Runs up to and including the next transfer. */
static bool advance(study *y, state *s)
{
    for (uint32_t n = 1; n < MACHINE_REGISTERS; n++)
        set(y, n, (s->registers.known >> n & 1) != 0, (s->real >> n & 1) != 0,
            s->registers.value[n]);
    for (uint32_t pc = s->at.pc, stack = 0; y->steps++ < MOST_STEPS;) {
        const machine_step *step = machine_step_at(y->all, pc);
        if (step == NULL)
            return false;
        if (step->access_bytes != 0)
            run_access(y, s, step);
        else
            run_other(y, s, step);
        /* Whatever stack it takes up, this task resumes from the frame that it left. */
        if (s->parked != 0 && !machine_read(machine_state(y->all), MACHINE_STACK, &stack))
            set(y, MACHINE_STACK, true, false, s->parked);
        const code_transfer *t = code_transfer_at(y->reach->code, pc);
        if (t != NULL)
            return take_transfer(y, s, t, step);
        if (effects_word_at(y->img, pc) == 0)
            return true;
        pc = step->next;
    }
    return false;
}

/* Returns false if some path could not be followed. */
static bool run(study *y, uint32_t vector)
{
    g_autoptr(GHashTable) states = y->states =
        g_hash_table_new_full(hash_place, same_place, g_free, NULL);
    state s = {.resume = GIVEN_PC};
    for (uint32_t number = 1; number < MACHINE_REGISTERS; number++)
        set(y, number, true, false, GIVEN(number));
    y->steps = 0;
    go_to(y, &s, vector);
    bool followed = true;
    while (!g_queue_is_empty(&y->pending)) {
        s = *(const state *)g_queue_pop_head(&y->pending);
        if (advance(y, &s))
            continue;
        followed = false;
        end(y, &s);
    }
    for (uint32_t i = 0; y->ending != NULL && i < y->ending->taken_count; i++)
        ((handler_test *)g_hash_table_lookup(y->tests, y->ending->taken[i]))->bound |= y->causes;
    g_clear_pointer(&y->ending, g_free);
    return followed;
}

static bool splits_kinds(const handler_test *t)
{
    return t->taking != t->passing &&
           (((t->taking & HANDLERS_EXCEPTIONS) != 0 && (t->passing & ~HANDLERS_EXCEPTIONS) != 0) ||
            ((t->passing & HANDLERS_EXCEPTIONS) != 0 && (t->taking & ~HANDLERS_EXCEPTIONS) != 0));
}

static int compare_tests(const void *a, const void *b)
{
    const code_transfer *x = ((const handler_test *)a)->branch;
    const code_transfer *y = ((const handler_test *)b)->branch;
    return (x > y) - (x < y);
}

/* A callee that was passed over may take a branch too, as may the `lost` causes in any callee. */
static void choose_tests(study *y, uint64_t lost)
{
    handler *h = y->handler;
    g_autoptr(GList) tests = g_list_sort(g_hash_table_get_values(y->tests), compare_tests);
    for (const GList *at = tests; at != NULL && h->test_count < HANDLERS_MOST_TESTS;
         at = at->next) {
        handler_test *t = at->data;
        /* Several lines can be pending at once, so only a test that they all take alike tells. */
        if (!splits_kinds(t) || (y->lines && (t->taking & ~HANDLERS_EXCEPTIONS) != 0 &&
                                 (t->passing & ~HANDLERS_EXCEPTIONS) != 0))
            continue;
        GHashTableIter in;
        void *scope = NULL;
        void *causes = NULL;
        t->taking |= t->in_callee ? lost : 0;
        for (g_hash_table_iter_init(&in, y->unseen); g_hash_table_iter_next(&in, &scope, &causes);)
            if (t->in_callee && ((const effects_scope *)scope)
                                    ->reached[reach_function_at(y->reach, t->branch->address)])
                t->taking |= *(const uint64_t *)causes;
        h->tests[h->test_count++] = *t;
    }
}

/* What the handler reads for a cause. PicoRV32 has line 1 for the instructions that it does not
 * run, and line 2 for misalignment. */
static uint64_t value_of(const study *y, uint32_t cause)
{
    uint64_t interrupt = cause / HANDLERS_CODES;
    uint32_t number = cause % HANDLERS_CODES;
    if (!y->lines)
        return interrupt << (y->wide ? 63 : 31) | number;
    if (interrupt)
        return number == 1 || number == 2 ? 1 : 1U << number;
    return number == 2 || number == 3 || number == 11 ? 1U << 1 : 1U << 2;
}

handler *handlers_study(image *img, const reach *r, effects *e, uint32_t vector)
{
    study y = {img, r, e, g_new0(handler, 1), .causes = UINT64_MAX};
    y.handler->enter = UINT64_MAX;
    y.handler->must_change = UINT32_MAX;
    uint32_t done = effects_from(e, vector)->effects;
    y.wide = strcmp(image_isa(img), "rv64") == 0;
    y.lines = effects_uses_lines(img, r->code);
    bool blind = (done & EFFECT_CAUSE) == 0;
    y.only_schedules = blind && (done & EFFECT_SWITCHES) != 0;
    y.all = machine_new(img, r->code);
    y.real = machine_new(img, r->code);
    g_autoptr(GHashTable) tests = y.tests = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) unseen = y.unseen = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    uint64_t lost = 0;
    for (uint32_t i = 0; i < (blind ? 1 : 2 * HANDLERS_CODES); i++) {
        y.causes = blind ? UINT64_MAX : 1ULL << i;
        y.mcause = value_of(&y, i);
        if (run(&y, vector))
            continue;
        lost |= y.causes;
        allow(&y, CODE_NONE, EFFECT_MENDS | EFFECT_STATUS, UINT32_MAX, 0);
    }
    choose_tests(&y, lost);
    machine_free(y.all);
    machine_free(y.real);
    return y.handler;
}
