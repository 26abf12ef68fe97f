/* SPDX-License-Identifier: Apache-2.0 */
/* Walks the code from each jump to the next, and pairs its loads and stores with the accesses. */
#include "host/timeline/trail.h"

#include <string.h>

#define MISMATCH "the accesses on the bus did not match the code"
#define MOST_EARLY_BREAKS 64
#define UNSEEN_JUMP_BYTES 16U
#define LONGEST_RUN_BYTES (1U << 20)

struct trail {
    machine *machine;
    slots *slots;
    joins *joins;
    bool has_reads;
    bool mending;      /* A handler runs for an access that trapped, and may make it bytewise. */
    uint32_t position; /* The instruction that runs next, or CODE_NONE. */
    record access;     /* What that one has moved so far. */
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
    return setup->filter->flow && (flags_everywhere(setup->filter) & FILTER_WRITE) != 0 &&
           machine_can_follow(setup->img);
}

trail *trail_new(const timeline_setup *setup, machine *m, slots *s, joins *j)
{
    trail *t = g_new(trail, 1);
    *t = (trail){m, s, j, (flags_everywhere(setup->filter) & FILTER_READ) != 0,
                 .position = CODE_NONE};
    return t;
}

void trail_free(trail *t)
{
    g_free(t);
}

static void forget(trail *t, const record *r, const char *reason)
{
    if (t->slots != NULL)
        slots_forget(t->slots, r, reason, t->position);
    joins_lose_step(t->joins);
    for (unsigned i = 0; i < t->early_count; i++)
        joins_break(t->joins, &t->early[i]);
    machine_forget(t->machine);
    t->position = CODE_NONE;
    t->early_count = 0;
    t->access.size_bytes = 0;
}

static void run(trail *t, const machine_step *step)
{
    if (t->slots != NULL)
        slots_run(t->slots, step);
    else
        machine_run(t->machine, step);
}

static bool shows_access(const trail *t, const machine_step *step)
{
    return step->access_bytes > 0 && (step->stores || t->has_reads);
}

/* Runs up to `end` or to an access, whichever is first, and arrives there. Returns that step. */
static const machine_step *run_to(trail *t, const record *r, uint32_t end)
{
    for (uint32_t start = t->position; t->position - start < LONGEST_RUN_BYTES;) {
        const machine_step *step = machine_step_at(t->machine, t->position);
        if (step == NULL)
            break;
        if (t->slots != NULL)
            slots_arrive(t->slots, r, step);
        if (step->address == end || shows_access(t, step))
            return step;
        /* On an unmarked core, a short jump forward may leave no record. A longer one that left
         * none was itself jumped over. */
        uint32_t next = machine_successor(t->machine, step);
        bool skipped =
            (step->returns && next == step->next) || next - step->next > UNSEEN_JUMP_BYTES;
        if (!skipped)
            run(t, step);
        if (!skipped && (step->calls || step->returns))
            joins_break(t->joins, &(record){.cycle = r->cycle,
                                            .from = step->address,
                                            .to = next,
                                            .kind = RECORD_JUMP});
        t->position = skipped ? step->next : next;
    }
    return NULL;
}

/* A core may split a misaligned access into several transfers, or read a whole word for a part. */
static bool take_access(trail *t, const record *r, const machine_step *step)
{
    record *sum = &t->access;
    if (r->kind == RECORD_READ && !step->stores && r->size_bytes > step->access_bytes) {
        t->position = step->next;
        return machine_load_from_word(t->machine, step, r->to, r->value);
    }
    if (sum->size_bytes == 0)
        *sum = (record){.to = r->to};
    if (step->stores != (r->kind == RECORD_WRITE) || r->to != sum->to + sum->size_bytes ||
        sum->size_bytes + r->size_bytes > step->access_bytes)
        return false;
    sum->value |= r->value << 8 * sum->size_bytes;
    sum->size_bytes = (uint8_t)(sum->size_bytes + r->size_bytes);
    if (sum->size_bytes < step->access_bytes)
        return true;
    sum->size_bytes = 0;
    t->position = step->next;
    return machine_access(t->machine, step, sum->to, sum->value);
}

/* Returns false if an access that comes before the break has not been seen yet. */
static bool take_break(trail *t, const record *r)
{
    const machine_step *step = t->position != CODE_NONE ? run_to(t, r, r->from) : NULL;
    bool jumps = r->kind == RECORD_JUMP;
    if (step != NULL && (step->address != r->from || (jumps && shows_access(t, step))))
        return false;
    /* An exception may be for want of an instruction. */
    if (step == NULL && t->position != CODE_NONE &&
        (r->kind != RECORD_EXCEPTION || t->position != r->from)) {
        forget(t, r, MISMATCH);
        t->position = r->to;
        return true;
    }
    if (step != NULL && jumps)
        run(t, step);
    else if (t->slots != NULL)
        slots_leave(t->slots);
    if (step != NULL && !record_is_interrupt(r) && (!jumps || step->ends_trap))
        t->mending = !jumps && step->access_bytes > 1;
    joins_break(t->joins, r);
    t->access.size_bytes = 0;
    t->position = r->to;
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
    } else if (r->kind != RECORD_READ && r->kind != RECORD_WRITE) {
        if (t->early_count == MOST_EARLY_BREAKS)
            forget(t, r, MISMATCH);
        t->early[t->early_count++] = *r;
        trail_catch_up(t);
    } else if (r->master == 0 && t->position != CODE_NONE &&
               (r->kind == RECORD_WRITE || t->has_reads)) {
        const machine_step *step = run_to(t, r, CODE_NONE);
        bool continues = t->access.size_bytes > 0;
        if (step == NULL || !take_access(t, r, step))
            forget(t, r, MISMATCH);
        else if (!t->mending || r->size_bytes > 1)
            origin = (joins_origin){step->address, continues};
    }
    return origin;
}
