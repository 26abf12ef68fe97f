/* SPDX-License-Identifier: Apache-2.0 */
/* Walks the code from each jump to the next, and pairs its loads and stores with the accesses. */
#include "host/timeline/trail.h"

#include <string.h>

#define MISMATCH "the accesses on the bus did not match the code"
#define WORD_BYTES 4U
#define MOST_EARLY_BREAKS 64
#define UNSEEN_JUMP_BYTES 16U
#define LONGEST_RUN_BYTES (1U << 20)

struct trail {
    machine *machine;
    slots *slots;
    joins *joins;
    uint8_t condition; /* That has held in this IT block, or 0. */
    bool has_reads;
    bool vague_traps; /* One that resumes another task shows its origin only roughly. */
    bool big_endian;
    bool has_slots;      /* Then an optional instruction is a delay slot. */
    bool accessed;       /* The instruction at `position` has made its access, and may yet jump. */
    bool landed;         /* A break led to it, so it is no delay slot. */
    bool mending;        /* A handler runs for an access that trapped, and may make it bytewise. */
    uint32_t position;   /* The instruction that runs next, or CODE_NONE. */
    record access;       /* What that one has moved of its current word. */
    uint32_t done_bytes; /* And before that word. */
    record early[MOST_EARLY_BREAKS]; /* A pipeline can show a jump before the access before it. */
    unsigned early_count;
};

bool trail_plan(const char *who, bool reads, needs *n, GError **error)
{
    /* Where a short jump may leave no record, only the registers tell of it. */
    const plan_target *target = n->target;
    reads |= target->tap == FILTER_TAP_BUS && target->core.unmarked && !target->hides_reads;
    needs_flow(n, who);
    return needs_data(n, who, 0, UINT32_MAX, FILTER_WRITE | (reads ? FILTER_READ : 0), error);
}

static uint32_t flags_everywhere(const filter *f)
{
    uint32_t flags = 0;
    for (guint i = 0; i < f->ranges->len; i++) {
        const filter_range *r = &g_array_index(f->ranges, filter_range, i);
        flags |= r->first == 0 && r->last == UINT32_MAX ? r->flags : 0;
    }
    return flags;
}

bool trail_is_traced(const timeline_setup *setup)
{
    return setup->filter->flow && (flags_everywhere(setup->filter) & FILTER_WRITE) != 0;
}

trail *trail_new(const timeline_setup *setup, machine *m, slots *s, joins *j)
{
    trail *t = g_new(trail, 1);
    const filter *f = setup->filter;
    *t = (trail){.machine = m,
                 .slots = s,
                 .joins = j,
                 .has_reads = (flags_everywhere(f) & FILTER_READ) != 0,
                 .vague_traps = f->tap == FILTER_TAP_BUS && f->core.unmarked,
                 .big_endian = image_is_big_endian(setup->img),
                 .has_slots = strcmp(image_isa(setup->img), "sparcv8") == 0,
                 .position = CODE_NONE};
    return t;
}

void trail_free(trail *t)
{
    g_free(t);
}

static void go_to(trail *t, uint32_t address, bool landed)
{
    t->position = address;
    t->landed = landed;
    t->accessed = false;
    t->access.size_bytes = 0;
    t->done_bytes = 0;
}

static void forget(trail *t, const record *r, const char *reason)
{
    if (t->slots != NULL)
        slots_forget(t->slots, r, reason, t->position);
    joins_lose_step(t->joins);
    for (unsigned i = 0; i < t->early_count; i++)
        joins_break(t->joins, &t->early[i]);
    machine_forget(t->machine);
    t->early_count = 0;
    go_to(t, CODE_NONE, false);
}

static uint32_t stack_pointer(const trail *t)
{
    uint32_t sp = 0;
    return machine_read(machine_state(t->machine), machine_stack(t->machine), &sp) &&
                   machine_state(t->machine)->guessed == 0
               ? sp
               : 0;
}

static void run(trail *t, const machine_step *step)
{
    uint32_t old_sp = step->moves_stack ? stack_pointer(t) : 0;
    if (!t->accessed)
        machine_run(t->machine, step);
    if (t->slots != NULL)
        slots_ran(t->slots, step, old_sp);
}

static bool shows_access(const trail *t, const machine_step *step)
{
    return step->access_bytes > 0 && (step->stores || t->has_reads);
}

static bool awaits_access(const trail *t, const machine_step *step)
{
    return shows_access(t, step) && !t->accessed;
}

static bool may_make(const trail *t, const machine_step *step, const record *r)
{
    if (r->kind != (step->stores ? RECORD_WRITE : RECORD_READ) || !awaits_access(t, step) ||
        (step->condition ^ 1) == t->condition)
        return false;
    if (t->done_bytes + t->access.size_bytes > 0)
        return true;
    const machine_registers *now = machine_state(t->machine);
    uint32_t address = 0;
    uint32_t number = 0;
    uint32_t value = 0;
    if (machine_operands(t->machine, step, &address, &number) && (address ^ r->to) >= WORD_BYTES)
        return false;
    return !step->stores || step->swaps || now->guessed != 0 ||
           !machine_read(now, number, &value) || (uint8_t)value == (uint8_t)r->value;
}

/* Goes past an instruction that has no access to show, and that no record says has jumped. */
static void pass(trail *t, const record *r, const machine_step *step)
{
    /* On an unmarked core, a short jump forward may leave no record. A longer one that left none
     * was itself jumped over. */
    uint32_t next = machine_successor(t->machine, step);
    bool skipped = (step->returns && next == step->next) || next - step->next > UNSEEN_JUMP_BYTES;
    if (!skipped)
        run(t, step);
    if (!skipped && (step->calls || step->returns))
        joins_break(
            t->joins,
            &(record){.cycle = r->cycle, .from = step->address, .to = next, .kind = RECORD_JUMP});
    go_to(t, skipped ? step->next : next, false);
}

/* Runs up to `end` or to an access, whichever is first, and arrives there. Returns that step. */
static const machine_step *run_to(trail *t, const record *r, uint32_t end)
{
    for (uint32_t start = t->position; t->position - start < LONGEST_RUN_BYTES;) {
        const machine_step *step = machine_step_at(t->machine, t->position);
        if (step == NULL)
            break;
        if (t->slots != NULL && !t->accessed)
            slots_arrive(t->slots, r, step);
        if (step->condition == 0)
            t->condition = 0;
        bool optional = step->optional && !t->accessed && !(t->landed && t->has_slots);
        if (step->address == end || (optional ? may_make(t, step, r) : awaits_access(t, step)))
            return step;
        const machine_step *reached = step->plain ? machine_run_plain(t->machine, step, end) : step;
        if (reached != step) {
            go_to(t, reached->address, false);
        } else if (optional) {
            machine_pass(t->machine, step, shows_access(t, step));
            go_to(t, step->next, false);
        } else {
            pass(t, r, step);
        }
    }
    return NULL;
}

static void finish_access(trail *t, const machine_step *step, uint32_t old_sp)
{
    if (t->slots != NULL && !step->transfers)
        slots_ran(t->slots, step, old_sp);
    go_to(t, step->transfers ? step->address : step->next, false);
    t->accessed = step->transfers;
    t->condition = step->condition;
}

/* A core may split a misaligned access into several transfers, or read a whole word for a part. */
static bool take_access(trail *t, const record *r, const machine_step *step)
{
    record *sum = &t->access;
    uint32_t old_sp = step->moves_stack ? stack_pointer(t) : 0;
    uint32_t word_bytes = MIN(step->access_bytes, WORD_BYTES);
    if (r->kind == RECORD_READ && step->swaps)
        return true;
    if (r->kind == RECORD_READ && !step->stores && r->size_bytes > word_bytes) {
        finish_access(t, step, 0);
        return machine_load_from_word(t->machine, step, r->to, r->value);
    }
    if (sum->size_bytes == 0)
        *sum = (record){.to = r->to};
    if (step->stores != (r->kind == RECORD_WRITE) || r->to != sum->to + sum->size_bytes ||
        sum->size_bytes + r->size_bytes > word_bytes)
        return false;
    sum->value = t->big_endian ? (uint32_t)((uint64_t)sum->value << 8 * r->size_bytes) | r->value
                               : sum->value | r->value << 8 * sum->size_bytes;
    sum->size_bytes = (uint8_t)(sum->size_bytes + r->size_bytes);
    if (sum->size_bytes < word_bytes)
        return true;
    sum->size_bytes = 0;
    if (!machine_access(t->machine, step, t->done_bytes, sum->to, sum->value))
        return false;
    if (t->slots != NULL)
        slots_correct(t->slots);
    t->done_bytes += word_bytes;
    if (t->done_bytes == step->access_bytes)
        finish_access(t, step, old_sp);
    return true;
}

/* Returns false if an access that comes before the break has not been seen yet. */
static bool take_break(trail *t, const record *r)
{
    bool jumps = r->kind == RECORD_JUMP;
    /* Without locals, the registers are only a check, and are soon known again. */
    if (t->slots == NULL && t->vague_traps && r->kind == RECORD_INTERRUPT) {
        machine_forget(t->machine);
        t->position = CODE_NONE;
    }
    const machine_step *step = t->position != CODE_NONE ? run_to(t, r, r->from) : NULL;
    bool may_hide = step != NULL && step->optional && !step->returns && !t->has_slots;
    if (step != NULL &&
        (step->address != r->from || (jumps && !may_hide && awaits_access(t, step))))
        return false;
    /* An exception may be for want of an instruction. */
    if (step == NULL && t->position != CODE_NONE &&
        (r->kind != RECORD_EXCEPTION || t->position != r->from)) {
        forget(t, r, MISMATCH);
        go_to(t, r->to, true);
        return true;
    }
    if (step != NULL && jumps)
        run(t, step);
    else if (t->slots != NULL)
        slots_leave(t->slots);
    if (!jumps)
        machine_trap(t->machine);
    if (step != NULL && !record_is_interrupt(r) && (!jumps || step->ends_trap))
        t->mending = !jumps && step->access_bytes > 1;
    joins_break(t->joins, r);
    /* A trap's return may lead into a delay slot, but only into one that is to run. */
    go_to(t, r->to, true);
    return true;
}

void trail_catch_up(trail *t)
{
    while (t->early_count > 0) {
        record first = t->early[0];
        if (!take_break(t, &first))
            return;
        if (t->early_count > 0) /* Unless all was forgotten. */
            memmove(t->early, t->early + 1, --t->early_count * sizeof first);
    }
}

joins_origin trail_take(trail *t, const record *r)
{
    joins_origin origin = {CODE_NONE, false};
    if (r->kind == RECORD_LOST) {
        forget(t, r, NULL);
    } else if (r->kind == RECORD_DOUBT) {
        forget(t, r, "the tap did not show what ran");
    } else if ((RECORD_BIT(r->kind) & JOINS_BREAKS) != 0) {
        if (t->early_count == MOST_EARLY_BREAKS)
            forget(t, r, MISMATCH);
        t->early[t->early_count++] = *r;
        trail_catch_up(t);
    } else if (r->master == 0 && t->position != CODE_NONE &&
               (r->kind == RECORD_WRITE || (r->kind == RECORD_READ && t->has_reads))) {
        const machine_step *step = run_to(t, r, CODE_NONE);
        bool continues = t->done_bytes + t->access.size_bytes > 0;
        if (step == NULL || !take_access(t, r, step))
            forget(t, r, MISMATCH);
        else if (!t->mending || r->size_bytes > 1)
            origin = (joins_origin){step->address, continues};
    }
    return origin;
}
