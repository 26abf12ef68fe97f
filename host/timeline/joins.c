/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the parts of scalars. The parts that one master moves in one direction, each soon after the
 * one before, form a chain. A chain is cut into groups that touch no byte twice: as few incomplete
 * ones as can be, and then the shortest in time. Each group is one event, at its last part. */
#include "host/timeline/joins.h"

#include "host/timeline/pace.h"

#define PATIENCE_TRANSFERS 96U /* At least: for branches between the parts, and cache misses. */
#define POSTED_TRANSFERS 4U    /* How late a store can follow its retirement. */
#define NEAR_BYTES 32U         /* The pipeline, and the fetches ahead of it. */
#define MOST_LINKS 4096U
#define MOST_WAITING_EVENTS (1U << 18)
#define INCOMPLETE_COST (1ULL << 48)
#define LONGEST_INSTRUCTION_BYTES 4U

typedef struct {
    joins_part part;
    uint64_t own_cycle; /* Its time, less the traps since its chain began. */
    bool decided;
    bool kept; /* It ends a group, and `part.access` is that group's event. */
} chain_link;

typedef struct {
    uint64_t away_cycles;
    bool suspended; /* By the trap below. */
    record trap;
    uint32_t count;
    uint32_t room;
    chain_link **links;
} chain;

struct joins {
    const stage_site *site;
    uint64_t wait_states;
    uint64_t patience_transfers; /* 0 until the first chain. */
    record trap;       /* The latest, if stores that retired before it can come after it. */
    GPtrArray *chains; /* Owned, oldest first. */
    GQueue links;      /* Owned: one for each waiting event that is marked `outermost`. */
    GArray *waiting;   /* Of event. */
    guint released;    /* So many at its front are gone. */
};

static void free_chain(void *value)
{
    chain *c = value;
    g_free((void *)c->links);
    g_free(c);
}

bool joins_plan(const timeline_setup *setup, const char *who, bool traps, needs *n, GError **error)
{
    if (traps)
        needs_traps(n, who);
    uint32_t address = setup->wait_states_address;
    return address == 0 || needs_data(n, who, address, address, FILTER_WRITE, error);
}

joins *joins_new(const stage_site *site)
{
    joins *j = g_new0(joins, 1);
    j->site = site;
    j->wait_states = site->setup->wait_states;
    j->chains = g_ptr_array_new_with_free_func(free_chain);
    j->waiting = g_array_new(FALSE, FALSE, sizeof(event));
    return j;
}

void joins_free(joins *j)
{
    if (j == NULL)
        return;
    g_ptr_array_unref(j->chains);
    g_queue_clear_full(&j->links, g_free);
    g_array_unref(j->waiting);
    g_free(j);
}

static void give_value(const joins *j, joins_part *p)
{
    const object *o = j->site->setup->objects->pdata[p->access.object];
    p->access.unknown = (p->needed & ~p->known) != 0;
    if (!p->access.unknown)
        p->access.value = value_decode(&o->fields[p->access.field], p->bytes, o->big_endian);
}

/* Another master or a handler may have written in between, so each part brings its own bytes. */
static void close_group(const joins *j, chain_link *const *links, uint32_t count, bool rest_unknown)
{
    joins_part *last = &links[count - 1]->part;
    if (rest_unknown)
        last->known = 0;
    for (uint32_t i = 0; i < count; i++) {
        const joins_part *p = &links[i]->part;
        for (unsigned b = 0; b < sizeof p->bytes; b++)
            if ((p->moved >> b & 1) != 0)
                last->bytes[b] = p->bytes[b];
        last->known |= p->moved;
        links[i]->decided = true;
    }
    links[count - 1]->kept = true;
    give_value(j, last);
}

/* Sets start[end], for the group that ends before link `end`, to its first link. With `open`, the
 * last group may yet be completed. */
static void cut(const chain *c, bool open, uint32_t *start)
{
    uint64_t cost[MOST_LINKS + 1];
    cost[0] = 0;
    for (uint32_t end = 1; end <= c->count; end++) {
        cost[end] = UINT64_MAX;
        start[end] = end - 1;
        unsigned moved = 0;
        for (uint32_t i = end; i-- > 0 && (moved & c->links[i]->part.moved) == 0;) {
            moved |= c->links[i]->part.moved;
            bool whole = moved == c->links[i]->part.needed;
            uint64_t sum = cost[i] + c->links[end - 1]->own_cycle - c->links[i]->own_cycle;
            if (!whole)
                sum += open && end == c->count ? INCOMPLETE_COST / 2 : INCOMPLETE_COST;
            if (sum < cost[end]) {
                cost[end] = sum;
                start[end] = i;
            }
        }
    }
}

/* Closes the groups that end within the first `count` links, and drops them from the chain. With
 * `open`, what the last one has not moved may have been moved unseen. */
static void close_groups(const joins *j, chain *c, bool open, uint32_t count)
{
    uint32_t start[MOST_LINKS + 1];
    cut(c, open, start);
    uint32_t closed = 0;
    for (uint32_t end = c->count; end > 0; end = start[end]) {
        if (end > count)
            continue;
        closed = MAX(closed, end);
        close_group(j, c->links + start[end], end - start[end], open && end == c->count);
    }
    c->count -= closed;
    memmove((void *)c->links, (void *)(c->links + closed), c->count * sizeof(chain_link *));
}

static void close_chain(joins *j, guint index, bool open)
{
    chain *c = j->chains->pdata[index];
    close_groups(j, c, open, c->count);
    g_ptr_array_remove_index(j->chains, index);
}

static const joins_part *first_part(const chain *c)
{
    return &c->links[0]->part;
}

static bool has_expired(const joins *j, const chain *c, uint64_t cycle)
{
    return !c->suspended && cycle - c->away_cycles - c->links[c->count - 1]->own_cycle >
                                j->patience_transfers * (1 + j->wait_states);
}

static guint find_chain(const joins *j, const joins_part *p, bool late)
{
    for (guint i = j->chains->len; i-- > 0;) {
        const chain *c = j->chains->pdata[i];
        const joins_part *q = first_part(c);
        if (q->address == p->address && c->suspended == late &&
            (!late || c->trap.cycle == j->trap.cycle) && q->access.kind == p->access.kind &&
            q->access.master == p->access.master && q->access.object == p->access.object &&
            q->access.field == p->access.field)
            return i;
    }
    return j->chains->len;
}

void joins_add(joins *j, const joins_part *part, bool alone)
{
    bool late = j->trap.cycle != 0 && part->access.master == 0 &&
                part->access.cycle - j->trap.cycle <= POSTED_TRANSFERS * (1 + j->wait_states);
    guint index = alone ? j->chains->len : find_chain(j, part, late);
    if (alone || part->moved == part->needed) {
        if (index < j->chains->len)
            close_chain(j, index, false);
        joins_part whole = *part;
        give_value(j, &whole);
        outlet_put(j->site->out, whole.access);
        return;
    }
    if (j->patience_transfers == 0) {
        uint64_t gap_cycles = pace_longest_gap_cycles(j->site->setup);
        j->patience_transfers = MAX(PATIENCE_TRANSFERS, gap_cycles);
    }
    if (index == j->chains->len)
        g_ptr_array_add(j->chains, g_new0(chain, 1));
    chain *c = j->chains->pdata[index];
    c->suspended = late;
    c->trap = j->trap;
    if (c->count == MOST_LINKS)
        close_groups(j, c, true, MOST_LINKS * 3 / 4);
    chain_link *l = g_new(chain_link, 1);
    *l = (chain_link){.part = *part,
                      .own_cycle = (late ? j->trap.cycle : part->access.cycle) - c->away_cycles};
    if (c->count == c->room) {
        c->room = MAX(8, 2 * c->room);
        c->links = g_renew(chain_link *, c->links, c->room);
    }
    c->links[c->count++] = l;
    g_queue_push_tail(&j->links, l);
    event marker = part->access;
    marker.outermost = true;
    outlet_put(j->site->out, marker);
}

static void suspend(joins *j, const record *trap)
{
    const filter *f = j->site->setup->filter;
    if (f->tap == FILTER_TAP_RETIRE && f->core.unmarked)
        j->trap = *trap;
    for (guint i = j->chains->len; i-- > 0;) {
        chain *c = j->chains->pdata[i];
        if (c->suspended || first_part(c)->access.master != 0)
            continue;
        c->suspended = true;
        c->trap = *trap;
    }
}

static bool is_resumed_by(const joins *j, const chain *c, const record *jump)
{
    const timeline_setup *setup = j->site->setup;
    /* On an unmarked core, a trap that switches tasks does not show just where it was taken. */
    if (c->suspended && setup->kernel != NULL && setup->filter->core.unmarked)
        return first_part(c)->access.task == j->site->out->task &&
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
        if (is_resumed_by(j, c, jump) && (found == NULL || first_part(c)->access.task == task ||
                                          first_part(found)->access.task != task))
            found = c;
    }
    const code_transfer *t =
        found != NULL ? code_transfer_at(j->site->setup->code, jump->from) : NULL;
    if (t == NULL || t->kind != TRANSFER_TRAP_RETURN)
        return;
    uint64_t trap_cycle = found->trap.cycle;
    for (guint i = 0; i < j->chains->len; i++) {
        chain *c = j->chains->pdata[i];
        if (c->suspended && c->trap.cycle == trap_cycle) {
            c->suspended = false;
            c->away_cycles += jump->cycle - trap_cycle;
        }
    }
}

void joins_take(joins *j, const record *r)
{
    for (guint i = j->chains->len; i-- > 0;) {
        if (has_expired(j, j->chains->pdata[i], r->cycle))
            close_chain(j, i, false);
        else if (r->kind == RECORD_LOST)
            close_chain(j, i, true);
    }
    if (r->kind == RECORD_JUMP)
        resume(j, r);
    else if (r->kind == RECORD_INTERRUPT || r->kind == RECORD_EXCEPTION)
        suspend(j, r);
    else if (r->kind == RECORD_WRITE && r->to == j->site->setup->wait_states_address && r->to != 0)
        j->wait_states = r->value;
}

static void release(joins *j)
{
    for (; j->released < j->waiting->len; j->released++) {
        event e = g_array_index(j->waiting, event, j->released);
        if (e.outermost && (e.kind == EVENT_READ || e.kind == EVENT_WRITE)) {
            if (!((const chain_link *)g_queue_peek_head(&j->links))->decided)
                break;
            g_autofree chain_link *l = g_queue_pop_head(&j->links);
            if (!l->kept)
                continue;
            e = l->part.access;
        }
        outlet_put_as_is(j->site->next, e);
    }
    if (j->released > j->waiting->len / 2) {
        g_array_remove_range(j->waiting, 0, j->released);
        j->released = 0;
    }
}

/* Stops waiting for the chain that holds the events back. */
static void give_up(joins *j)
{
    for (guint i = 0; i < j->chains->len; i++) {
        if (((const chain *)j->chains->pdata[i])->links[0] == g_queue_peek_head(&j->links)) {
            close_chain(j, i, true);
            return;
        }
    }
}

void joins_pass(joins *j, const event *events, size_t count)
{
    const event *last = &events[count - 1];
    g_array_append_vals(j->waiting, events, (guint)count);
    while (last->kind == EVENT_END && j->chains->len > 0)
        close_chain(j, 0, !has_expired(j, j->chains->pdata[0], last->cycle));
    release(j);
    if (j->waiting->len - j->released > MOST_WAITING_EVENTS)
        give_up(j);
}
