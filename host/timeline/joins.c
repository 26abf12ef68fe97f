/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the parts of scalars. The parts that one statement has moved so far form a chain, which
 * becomes one event, at its last part, once it is whole or the statement is over. One call of
 * memcpy counts as a statement, and so does a job of another master. */
#include "host/timeline/joins.h"

#include "extract/statements.h"
#include "host/timeline/trail.h"
#include "host/timeline/values.h"

#define BURST_TRANSFERS 96U /* How long another master may pause within a burst. */
#define NEAR_BYTES 32U      /* The pipeline, and the fetches ahead of it. */
#define MOST_TURNS 16U      /* Of loops, between two parts of a statement. */
#define MOST_WAITING_EVENTS (1U << 18)
#define LONGEST_INSTRUCTION_BYTES 4U

#define UNSURE "may or may not belong to the statement that moved the part before it"
#define BY_ADDRESS "watch the parts by their addresses)"

/* By statements_relation. */
static const char *const DOUBTS[] = {
    [STATEMENTS_UNSURE] = UNSURE " (make it volatile, compile with -O0, or " BY_ADDRESS,
    [STATEMENTS_MAY_BE_PARTS] =
        UNSURE ", as a macro, an unrolled loop or a call's arguments may move parts there (move "
               "each in a statement of its own, compile with -O0, or " BY_ADDRESS,
    [STATEMENTS_NO_SOURCE] = UNSURE
    ", and the source that tells was missing or had changed, or has "
    "a macro there that the image has not recorded (build again with -g3, Clang also "
    "-fdebug-macro, link files that go unused last, and observe where it was built, or " BY_ADDRESS,
    [STATEMENTS_NO_LINES] = UNSURE ", in assembly or code without DWARF (build start-up code with "
                                   "-g, and move it in C with -g elsewhere, or " BY_ADDRESS,
};

#define UNTRACED                                                                                   \
    UNSURE " (observe it with --flow, or flow=on in a suite, on a tap that sees the code, "        \
           "or " BY_ADDRESS
#define OTHER_JOB                                                                                  \
    "came from another master, in what may or may not be the job that moved the part before it ("

/* What became of a part. */
typedef struct {
    event access;
    bool decided;
    bool kept; /* It ends a chain, and `access` is that chain's event. */
} outcome;

typedef struct {
    joins_part sum;  /* The last part, with all that the chain has moved. */
    uint64_t last;   /* The number of that part's outcome. */
    uint32_t first;  /* The instruction of its first part, or CODE_NONE. */
    bool joined;     /* It has several parts. */
    bool loose;      /* Its parts are not traced, and no call of memcpy holds them together. */
    bool copies;     /* Its statement is a call of memcpy or its kin. */
    bool doubted;    /* Its statement may have moved other parts before. */
    bool overtaken;  /* Another master may have begun a new job since its last part. */
    bool suspended;  /* By `trap`. */
    uint32_t depth;  /* Of the calls that its statement has open. */
    uint32_t turns;  /* Jumps back since its last part. */
    uint64_t expiry; /* If not 0, no part can come after this cycle. */
    record trap;
} chain;

/* The latest chain of one scalar, master and direction. */
typedef struct {
    struct {
        uint32_t address, object, field;
        uint16_t kind, master;
    } key;
    uint32_t last;    /* The instruction of its last part, if it had several; else CODE_NONE. */
    uint8_t fragment; /* What it moved, if it was loose and not whole; else 0. */
    uint8_t cut;      /* What has been counted of an access that a gap may have cut in two. */
} precedent;

struct joins {
    const stage_site *site;
    statements *statements; /* NULL if accesses are not traced. */
    bool *copies;           /* By function. NULL if no copy is followed. */
    uint32_t main;          /* Its entry, while start-up code runs; else CODE_NONE. */
    bool copying;           /* Such a function runs. */
    uint64_t wait_states;
    record trap;            /* The latest, if stores that retired before it can come after it. */
    bool was_copying;       /* Before that trap. */
    GHashTable *precedents; /* A set of them, owned. */
    int8_t splits[2];  /* For loads and for stores: statements_split_words, or -1 until asked. */
    GPtrArray *chains; /* Owned, oldest first. */
    GArray *outcomes;  /* One for each waiting event that is marked `outermost`. */
    uint64_t first_outcome, next_outcome; /* The numbers of its front, and of the next to go. */
    GArray *waiting;                      /* Of event. */
    guint released;                       /* So many at its front are gone. */
};

static guint hash_precedent(const void *item)
{
    const precedent *p = item;
    return p->key.address + 31 * p->key.field + p->key.kind;
}

static gboolean equal_precedents(const void *a, const void *b)
{
    return memcmp(a, b, sizeof((const precedent *)a)->key) == 0;
}

joins *joins_new(const stage_site *site, machine *m)
{
    const timeline_setup *setup = site->setup;
    joins *j = g_new0(joins, 1);
    j->site = site;
    j->statements = m != NULL ? statements_new(setup->img, setup->code, m, setup->extents) : NULL;
    j->main = image_symbol(setup->img, "main", &j->main, NULL) ? j->main & ~1U : CODE_NONE;
    for (uint32_t i = 0; i < setup->code->function_count; i++) {
        const code_function *f = &setup->code->functions[i];
        if (!statements_copy_in(f) || (filter_flags_at(setup->filter, f->entry) & FILTER_TO) == 0)
            continue;
        if (j->copies == NULL)
            j->copies = g_new0(bool, setup->code->function_count);
        j->copies[i] = true;
    }
    j->wait_states = setup->wait_states;
    j->precedents = g_hash_table_new_full(hash_precedent, equal_precedents, g_free, NULL);
    j->splits[false] = j->splits[true] = -1;
    j->chains = g_ptr_array_new_with_free_func(g_free);
    j->outcomes = g_array_new(FALSE, FALSE, sizeof(outcome));
    j->waiting = g_array_new(FALSE, FALSE, sizeof(event));
    return j;
}

void joins_free(joins *j)
{
    if (j == NULL)
        return;
    statements_free(j->statements);
    g_free(j->copies);
    g_hash_table_unref(j->precedents);
    g_ptr_array_unref(j->chains);
    g_array_unref(j->outcomes);
    g_array_unref(j->waiting);
    g_free(j);
}

static outcome *outcome_at(const joins *j, uint64_t number)
{
    return &g_array_index(j->outcomes, outcome, number - j->first_outcome);
}

static event with_value(const joins *j, const joins_part *p)
{
    const object *o = j->site->setup->objects->pdata[p->access.object];
    event e = p->access;
    e.unknown = (p->needed & ~p->known) != 0;
    if (!e.unknown)
        e.value = value_decode(&o->fields[e.field], p->bytes, o->big_endian);
    return e;
}

static uint8_t width_of(const joins *j, const joins_part *p)
{
    const object *o = j->site->setup->objects->pdata[p->access.object];
    return (uint8_t)o->fields[p->access.field].width_bits;
}

static void refuse(joins *j, const joins_part *p, const char *reason)
{
    timeline_summary *summary = j->site->summary;
    summary->unsure_objects |= TIMELINE_OBJECT_BIT(p->access.object);
    if (summary->unsure_values++ > 0)
        return;
    const object *o = j->site->setup->objects->pdata[p->access.object];
    g_autoptr(GString) name = g_string_new(o->name);
    value_append_path(name, &o->fields[p->access.field], p->access.element);
    if (p->origin.address != CODE_NONE) {
        g_autofree char *place = image_describe(j->site->setup->img, p->origin.address);
        g_string_append_printf(name, " in %s", place);
    }
    g_snprintf(summary->value_refusal, sizeof summary->value_refusal,
               "at cycle %" G_GUINT64_FORMAT ", a part of %s %s", p->access.cycle, name->str,
               reason);
}

static bool may_split(joins *j, bool stores)
{
    const timeline_setup *setup = j->site->setup;
    if (j->splits[stores] < 0)
        j->splits[stores] =
            (int8_t)statements_split_words(setup->img, setup->code, stores, j->copies == NULL);
    return j->splits[stores] != 0;
}

static precedent *precedent_of(joins *j, const joins_part *p)
{
    const event *e = &p->access;
    precedent none = {{p->address, e->object, e->field, e->kind, e->master}, .last = CODE_NONE};
    precedent *stored = g_hash_table_lookup(j->precedents, &none);
    if (stored == NULL) {
        stored = g_memdup2(&none, sizeof none);
        g_hash_table_add(j->precedents, stored);
    }
    return stored;
}

/* After a gap, parts cannot be told to belong together. Those that may complete an access that was
 * already given, with no value, are left out, so that none is counted twice. */
static bool is_counted_already(joins *j, const joins_part *p, bool doubted)
{
    if (j->site->summary->gaps == 0)
        return false;
    precedent *stored = precedent_of(j, p);
    bool rest = stored->cut != 0 && (stored->cut & p->moved) == 0;
    uint8_t seen = rest ? stored->cut | p->moved : p->moved;
    stored->cut = (rest || doubted) && seen != p->needed ? seen : 0;
    return rest;
}

/* Why the scalar's chain before this one may have been cut in the wrong place, or NULL. Makes this
 * one the precedent. */
static const char *doubt_of(joins *j, const chain *c)
{
    const joins_part *p = &c->sum;
    const event *e = &p->access;
    bool whole = p->moved == p->needed;
    bool stores = e->kind == EVENT_WRITE;
    precedent *now = precedent_of(j, p);
    precedent before = *now;
    now->last = c->joined && stores && !c->copies ? p->origin.address : CODE_NONE;
    now->fragment = c->loose && !whole ? p->moved : 0;
    if (before.fragment != 0 && now->fragment != 0 && (before.fragment & now->fragment) == 0) {
        if (e->master != 0)
            return OTHER_JOB BY_ADDRESS;
        return may_split(j, stores) ? UNTRACED : NULL;
    }
    if (before.last == CODE_NONE || c->first == CODE_NONE ||
        !statements_repeat(j->statements, before.last, c->first, whole ? width_of(j, p) : 0))
        return NULL;
    return DOUBTS[STATEMENTS_MAY_BE_PARTS];
}

/* With `open`, the statement may have moved more, or may yet. */
static void close_chain(joins *j, guint index, bool open)
{
    chain *c = j->chains->pdata[index];
    const char *doubt = doubt_of(j, c);
    uint64_t bit = TIMELINE_OBJECT_BIT(c->sum.access.object);
    if (doubt != NULL && !open && !c->doubted)
        refuse(j, &c->sum, doubt);
    if (doubt != NULL)
        j->site->summary->torn_objects |= j->site->summary->unsure_objects & bit;
    bool doubted = open || c->doubted || doubt != NULL;
    if (doubted)
        c->sum.known = c->sum.moved;
    outcome *last = outcome_at(j, c->last);
    *last = (outcome){with_value(j, &c->sum), true, !is_counted_already(j, &c->sum, doubted)};
    last->access.unknown |= (j->site->setup->torn_objects & bit) != 0;
    g_ptr_array_remove_index(j->chains, index);
}

static bool has_expired(const chain *c, uint64_t cycle)
{
    return c->expiry != 0 && cycle > c->expiry;
}

/* The records break off, so the chain's last part may be missing. */
static void cut_chain(joins *j, guint index, uint64_t cycle)
{
    chain *c = j->chains->pdata[index];
    c->sum.access.untimed = !has_expired(c, cycle);
    close_chain(j, index, c->sum.access.untimed);
}

static guint find_chain(const joins *j, const joins_part *p, bool late)
{
    for (guint i = j->chains->len; i-- > 0;) {
        const chain *c = j->chains->pdata[i];
        const joins_part *q = &c->sum;
        if (q->address == p->address && c->suspended == late &&
            (!late || c->trap.cycle == j->trap.cycle) && q->access.kind == p->access.kind &&
            q->access.master == p->access.master && q->access.object == p->access.object &&
            q->access.field == p->access.field)
            return i;
    }
    return j->chains->len;
}

static bool sees_jobs(const timeline_setup *setup)
{
    return setup->dma_start != 0 &&
           (filter_flags_at(setup->filter, setup->dma_start) & FILTER_WRITE) != 0;
}

static const char *reason_for(const joins *j, const chain *c, statements_relation relation)
{
    if (c->sum.access.master != 0)
        return sees_jobs(j->site->setup) ? OTHER_JOB BY_ADDRESS
                                         : OTHER_JOB
                   "give the platform a dma_start and dma_chains = no, if that is so, and watch "
                   "that address, or " BY_ADDRESS;
    return c->expiry != 0 ? UNTRACED : DOUBTS[relation];
}

static statements_relation relate(const joins *j, const chain *c, const joins_part *p)
{
    unsigned moved = c->sum.moved;
    if ((moved & p->moved) != 0 || c->depth > 0)
        return STATEMENTS_OTHER;
    if (c->expiry != 0 && ((moved << 1 | moved >> 1) & p->moved) == 0)
        return STATEMENTS_OTHER;
    if (p->access.master != 0)
        return sees_jobs(j->site->setup) && !c->overtaken ? STATEMENTS_SAME : STATEMENTS_UNSURE;
    /* After its return, this may be the last part of a copy, or the caller's next statement. */
    if (c->expiry != 0)
        return STATEMENTS_UNSURE;
    if (c->copies || p->origin.continues)
        return STATEMENTS_SAME;
    if (p->origin.address == CODE_NONE || c->sum.origin.address == CODE_NONE)
        return STATEMENTS_UNSURE;
    return statements_relate(j->statements,
                             (statements_pair){c->sum.origin.address, p->origin.address,
                                               width_of(j, p), (uint8_t)g_bit_nth_lsf(p->moved, -1),
                                               c->sum.shared || p->shared, c->turns > 0,
                                               j->main != CODE_NONE});
}

/* Another master or a handler may have written in between, so each part brings its own bytes. */
static void extend(joins *j, chain *c, const joins_part *part)
{
    const joins_part before = c->sum;
    c->sum = *part;
    for (unsigned b = 0; before.moved >> b != 0; b++)
        if ((before.moved >> b & 1) != 0)
            c->sum.bytes[b] = before.bytes[b];
    c->sum.known |= before.moved;
    c->sum.moved |= before.moved;
    c->sum.shared |= before.shared;
    c->joined = before.moved != 0;
    c->turns = 0;
    if (part->access.master != 0)
        c->expiry = part->access.cycle + BURST_TRANSFERS * (1 + j->wait_states);
    if (c->joined)
        outcome_at(j, c->last)->decided = true;
    c->last = j->first_outcome + j->outcomes->len;
    g_array_append_vals(j->outcomes, &(outcome){0}, 1);
    event *marker = outlet_claim(j->site->out, part->access.kind);
    if (marker != NULL) {
        *marker = part->access;
        marker->task = j->site->out->task;
        marker->outermost = true;
        outlet_send(j->site->out);
    }
}

static bool is_late(const joins *j, const joins_part *p)
{
    return j->trap.cycle != 0 && p->access.master == 0 &&
           p->access.cycle - j->trap.cycle <= TIMELINE_POSTED_TRANSFERS * (1 + j->wait_states);
}

void joins_add(joins *j, const joins_part *part)
{
    bool late = is_late(j, part);
    bool by_cpu = part->access.master == 0;
    bool copies = by_cpu && (late ? j->was_copying : j->copying);
    guint index = find_chain(j, part, late);
    statements_relation relation =
        index < j->chains->len ? relate(j, j->chains->pdata[index], part) : STATEMENTS_OTHER;
    bool unsure = relation >= STATEMENTS_UNSURE;
    if (unsure)
        refuse(j, part, reason_for(j, j->chains->pdata[index], relation));
    if (relation != STATEMENTS_SAME) {
        if (index < j->chains->len)
            close_chain(j, index, unsure);
        if (part->moved == part->needed) {
            if (!is_counted_already(j, part, false))
                outlet_put(j->site->out, with_value(j, part));
            return;
        }
        chain *fresh = g_new(chain, 1);
        *fresh = (chain){.copies = copies, .doubted = unsure, .suspended = late, .trap = j->trap};
        fresh->first = part->origin.address;
        fresh->loose = !by_cpu || (!copies && !part->spread && fresh->first == CODE_NONE);
        index = j->chains->len;
        g_ptr_array_add(j->chains, fresh);
    }
    chain *c = j->chains->pdata[index];
    extend(j, c, part);
    bool lost = !c->loose && !c->copies && part->origin.address == CODE_NONE;
    if (lost && j->site->summary->gaps == 0)
        refuse(j, part, "could not be traced to its instruction");
    c->doubted |= lost;
    if (c->sum.moved == c->sum.needed || (by_cpu && c->loose))
        close_chain(j, index, false);
}

static bool is_running(const chain *c)
{
    return !c->suspended && c->sum.access.master == 0;
}

static void suspend(joins *j, const record *trap)
{
    const filter *f = j->site->setup->filter;
    if (f->tap == FILTER_TAP_RETIRE && f->core.unmarked && j->statements == NULL)
        j->trap = *trap;
    j->was_copying = j->copying;
    for (guint i = j->chains->len; i-- > 0;) {
        chain *c = j->chains->pdata[i];
        if (is_running(c)) {
            c->suspended = true;
            c->trap = *trap;
        }
    }
}

static bool is_resumed_by(const joins *j, const chain *c, const record *jump)
{
    const timeline_setup *setup = j->site->setup;
    /* On an unmarked core, a trap that switches tasks does not show just where it was taken. */
    if (c->suspended && setup->kernel != NULL && setup->filter->core.unmarked)
        return c->sum.access.task == j->site->out->task &&
               (jump->to - c->trap.from + NEAR_BYTES <= 2 * NEAR_BYTES ||
                code_function_at(setup->code, jump->to) ==
                    code_function_at(setup->code, c->trap.from));
    return c->suspended && jump->to - c->trap.from <=
                               (c->trap.kind == RECORD_EXCEPTION ? LONGEST_INSTRUCTION_BYTES : 0);
}

/* Of the traps taken at one address, the latest of the running task ends first. */
static void resume(joins *j, const record *jump)
{
    const chain *found = NULL;
    uint16_t task = j->site->out->task;
    for (guint i = 0; i < j->chains->len; i++) {
        const chain *c = j->chains->pdata[i];
        if (is_resumed_by(j, c, jump) &&
            (found == NULL || c->sum.access.task == task || found->sum.access.task != task))
            found = c;
    }
    for (guint i = 0; i < j->chains->len && found != NULL; i++) {
        chain *c = j->chains->pdata[i];
        c->suspended = c->suspended && c->trap.cycle != found->trap.cycle;
    }
}

static bool ends_trap(const code_transfer *t, const record *jump)
{
    return record_ends_trap(jump) || (t != NULL && t->kind == TRANSFER_TRAP_RETURN);
}

/* Whether the chain's statement can go on after a jump. */
static bool survives(joins *j, chain *c, const code_transfer *t, const record *jump)
{
    const code *all = j->site->setup->code;
    if (c->copies) {
        if (j->copying && c->expiry != 0)
            return false;
        /* Untraced, the return can show before the last store. */
        if (!j->copying && j->statements == NULL && c->expiry == 0)
            c->expiry = jump->cycle + TIMELINE_POSTED_TRANSFERS * (1 + j->wait_states);
        return j->copying || j->statements == NULL;
    }
    if (ends_trap(t, jump))
        return false;
    if (t != NULL && t->kind == TRANSFER_CALL) {
        uint32_t callee = code_function_at(all, jump->to);
        return c->depth++ > 0 ||
               (callee != CODE_NONE && statements_may_call(&all->functions[callee]));
    }
    if (t != NULL && t->kind == TRANSFER_RETURN)
        return c->depth-- > 0;
    return c->depth > 0 || jump->to > jump->from || c->turns++ < MOST_TURNS;
}

void joins_break(joins *j, const record *r)
{
    const code *all = j->site->setup->code;
    if (r->kind != RECORD_JUMP)
        suspend(j, r);
    if (r->to == j->main)
        j->main = CODE_NONE;
    if (j->copies != NULL) {
        uint32_t function = code_function_at(all, r->to);
        j->copying = function != CODE_NONE && j->copies[function];
    }
    if (r->kind != RECORD_JUMP || j->chains->len == 0)
        return;
    const code_transfer *t = code_transfer_at(all, r->from);
    for (guint i = j->chains->len; i-- > 0;)
        if (is_running(j->chains->pdata[i]) && !survives(j, j->chains->pdata[i], t, r))
            close_chain(j, i, false);
    if (ends_trap(t, r))
        resume(j, r);
}

bool joins_is_idle(const joins *j)
{
    return j->chains->len == 0;
}

void joins_lose_step(joins *j)
{
    for (guint i = j->chains->len; i-- > 0;) {
        const chain *c = j->chains->pdata[i];
        if (!is_running(c))
            continue;
        refuse(j, &c->sum, "was followed by code that could not be traced");
        close_chain(j, i, true);
    }
}

void joins_take(joins *j, const record *r)
{
    for (guint i = j->chains->len; i-- > 0;) {
        chain *c = j->chains->pdata[i];
        c->overtaken |= r->kind == RECORD_WRITE && r->to == j->site->setup->dma_start;
        if (r->kind == RECORD_LOST)
            cut_chain(j, i, r->cycle);
        else if (has_expired(c, r->cycle))
            close_chain(j, i, false);
    }
    if (r->kind == RECORD_LOST) {
        j->copying = false;
        j->main = CODE_NONE;
    } else if (r->kind == RECORD_WRITE && r->to == j->site->setup->wait_states_address &&
               r->to != 0) {
        j->wait_states = r->value;
    }
}

static void release(joins *j)
{
    for (; j->released < j->waiting->len; j->released++) {
        event e = g_array_index(j->waiting, event, j->released);
        if (e.outermost && (e.kind == EVENT_READ || e.kind == EVENT_WRITE)) {
            const outcome *o = outcome_at(j, j->next_outcome);
            if (!o->decided)
                break;
            j->next_outcome++;
            if (!o->kept)
                continue;
            e = o->access;
            if (e.untimed)
                outlet_put_as_is(j->site->next, event_unsure(e));
        }
        outlet_put_as_is(j->site->next, e);
    }
    if (j->released > j->waiting->len / 2) {
        g_array_remove_range(j->waiting, 0, j->released);
        j->released = 0;
        g_array_remove_range(j->outcomes, 0, (guint)(j->next_outcome - j->first_outcome));
        j->first_outcome = j->next_outcome;
    }
}

/* Stops waiting for the chain that holds the events back. */
static void give_up(joins *j)
{
    for (guint i = 0; i < j->chains->len; i++) {
        const chain *c = j->chains->pdata[i];
        if (c->last == j->next_outcome) {
            refuse(j, &c->sum, "was moved by a statement that a trap then held up for too long");
            close_chain(j, i, true);
            return;
        }
    }
}

void joins_pass(joins *j, const event *events, size_t count)
{
    const event *last = &events[count - 1];
    if (j->waiting->len == 0 && j->outcomes->len == 0 && last->kind != EVENT_END) {
        outlet_forward(j->site->next, events, count);
        return;
    }
    g_array_append_vals(j->waiting, events, (guint)count);
    while (last->kind == EVENT_END && j->chains->len > 0)
        cut_chain(j, 0, last->cycle);
    release(j);
    if (j->waiting->len - j->released > MOST_WAITING_EVENTS)
        give_up(j);
}
