/* SPDX-License-Identifier: Apache-2.0 */
/* Runs a handler once for each cause, down both sides of every branch that the cause does not
 * decide. Paths that meet keep what they agree on. What the handler is given has made-up values,
 * which show what it gives back unchanged; a second machine knows only the real ones. */
#include "host/timeline/settle/handlers.h"

#include "extract/machine.h"

#define MOST_STEPS 20000U
#define MOST_DEPTH 4U
#define MOST_CELLS 96U
#define MOST_TAKEN 16U
#define GIVEN(number) (0x6b000003U + ((number) << 16))
#define GIVEN_PC GIVEN(MACHINE_REGISTERS)
#define CALLER_SAVED 0xf003fce2U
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
    bool real;
} cell;

typedef struct {
    uint32_t pc;
    uint32_t backs[MOST_DEPTH]; /* Of the calls that are followed, the latest first; then 0. */
} place;

typedef struct {
    place at;
    machine_registers registers;
    uint64_t real;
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
    /* Of one run. */
    uint64_t causes;
    uint32_t mcause;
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
        if (twin != NULL && twin->value == c->value && twin->real == c->real)
            s->cells[cell_count++] = *c;
    }
    uint32_t taken_count = 0;
    for (uint32_t i = 0; i < s->taken_count; i++)
        if (has_taken(other, s->taken[i]))
            s->taken[taken_count++] = s->taken[i];
    bool lost = known != s->registers.known || (s->real & ~other->real) != 0 ||
                cell_count != s->cell_count || taken_count != s->taken_count ||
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
        if (c->address + 3 < first || c->address > last || (!frame && in_frame(c->address)))
            s->cells[kept++] = *c;
    s->cell_count = kept;
}

static void let_out(const study *y, state *s, uint32_t frame)
{
    s->parked = s->parked != 0 ? s->parked : frame;
    s->exposed = !y->only_schedules;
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
    bool kept = step->access_bytes == sizeof value &&
                (given || (fixed && image_read_initial(y->img, address, 1, &byte)));
    if (!step->stores) {
        const cell *c = kept ? cell_at(s, address) : NULL;
        set(y, number, c != NULL, c != NULL && c->real, c != NULL ? c->value : 0);
        return;
    }
    if (fixed || given)
        forget(s, address, address + step->access_bytes - 1, true);
    else
        forget(s, 0, UINT32_MAX, s->exposed);
    if (holds_frame(y, number, &value) && !(given && in_frame(address)))
        let_out(y, s, value);
    if (kept && s->cell_count < MOST_CELLS && machine_read(machine_state(y->all), number, &value))
        s->cells[s->cell_count++] =
            (cell){address, value, (machine_state(y->real)->known >> number & 1) != 0};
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
    machine_run(y->all, step);
    machine_run(y->real, step);
    if (rd != 0 && csr == EFFECTS_MCAUSE)
        set(y, rd, true, true, y->mcause);
    else if (rd != 0 && csr == EFFECTS_MEPC)
        set(y, rd, resume != CODE_NONE, false, resume);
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
        if (!splits_kinds(t))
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

handler *handlers_study(image *img, const reach *r, effects *e, uint32_t vector)
{
    study y = {img, r, e, g_new0(handler, 1), .causes = UINT64_MAX};
    y.handler->enter = UINT64_MAX;
    y.handler->must_change = UINT32_MAX;
    uint32_t done = effects_from(e, vector)->effects;
    if (strcmp(image_isa(img), "rv32") != 0) {
        allow(&y, (done & EFFECT_MOVES) != 0 ? CODE_NONE : GIVEN_PC, done, 0, 0);
        return y.handler;
    }
    bool blind = (done & EFFECT_CAUSE) == 0;
    y.only_schedules = blind && (done & EFFECT_SWITCHES) != 0;
    y.all = machine_new(img, r->code);
    y.real = machine_new(img, r->code);
    g_autoptr(GHashTable) tests = y.tests = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) unseen = y.unseen = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    uint64_t lost = 0;
    for (uint32_t i = 0; i < (blind ? 1 : 2 * HANDLERS_CODES); i++) {
        y.causes = blind ? UINT64_MAX : 1ULL << i;
        y.mcause = i / HANDLERS_CODES << 31 | i % HANDLERS_CODES;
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
