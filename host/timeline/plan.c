/* SPDX-License-Identifier: Apache-2.0 */
/* Chooses the observer's points. The call tracker gives the same events for any superset of the
 * jumps that it needs, so the choice among the ways below only changes the load on the link. */
#include "host/timeline/plan.h"

#include "extract/sleep.h"
#include "host/error.h"
#include "host/timeline/settle/aids.h"
#include "host/timeline/settle/effects.h"
#include "host/timeline/settle/refusals.h"
#include "host/timeline/spans.h"

typedef enum {
    EXITS_AT_SITES,   /* A point at each followed call's return site: the least traffic. */
    EXITS_AT_RETURNS, /* A point at every return in the image: fewer, if call sites are many. */
    EXITS_BY_FLOW,    /* Every jump. */
} exit_strategy;

typedef struct {
    const image *img;
    const reach *reach;
    const plan_target *target;
    const needs *needs; /* Of the stages. */
    GHashTable *points; /* Of filter_point, by address. */
    GArray *ranges;     /* Of filter_range. */
    bool crowded;       /* A hint found no room. */
} draft;

static filter_point *point_at(const draft *d, uint32_t address)
{
    return g_hash_table_lookup(d->points, GUINT_TO_POINTER(address));
}

static filter_point *need(draft *d, uint32_t address, uint32_t flags)
{
    filter_point *p = point_at(d, address);
    if (p == NULL) {
        p = g_new0(filter_point, 1);
        p->address = address;
        g_hash_table_insert(d->points, GUINT_TO_POINTER(address), p);
    }
    p->flags |= flags;
    return p;
}

static GArray *list_points(const draft *d)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(filter_point));
    GHashTableIter at;
    void *point = NULL;
    for (g_hash_table_iter_init(&at, d->points); g_hash_table_iter_next(&at, NULL, &point);)
        g_array_append_vals(points, point, 1);
    g_array_sort(points, filter_point_compare);
    return points;
}

/* Adds a point that only lightens the link, if there is room. */
static void hint(draft *d, const code_transfer *t, uint32_t flags)
{
    if (point_at(d, t->last) == NULL && g_hash_table_size(d->points) >= d->target->points) {
        d->crowded = true;
        return;
    }
    filter_point *p = need(d, t->last, flags);
    if ((flags & FILTER_DIRECT) != 0)
        p->target = t->target;
    if ((flags & FILTER_CALL) != 0 && t->next - t->last == 2)
        p->flags |= FILTER_SHORT;
}

static void need_arrivals(draft *d, uint32_t address)
{
    need(d, address, FILTER_PASS);
    if (d->target->tap == FILTER_TAP_BUS)
        need(d, address & ~3U, FILTER_PASS); /* Its word takes a slot too. */
}

/* The retire tap sees no break when a jump lands on the instruction after it. */
static bool may_jump_unseen(const draft *d, const code_transfer *t)
{
    const reach *r = d->reach;
    if (d->target->tap != FILTER_TAP_RETIRE || (t->target != t->next && t->target != CODE_NONE))
        return false;
    if (t->kind == TRANSFER_TRAP_RETURN || reach_may_switch(r, t))
        return true;
    if (t->kind == TRANSFER_CALL) {
        uint32_t next = reach_function_at(r, t->next);
        return reach_is_followed_call(r, t) && next != t->function && r->followed[next];
    }
    return t->kind != TRANSFER_RETURN && reach_enters(r, t->last, t->next);
}

static void need_call(draft *d, const code_transfer *t, exit_strategy exits)
{
    if (exits == EXITS_AT_SITES && !t->by_table)
        need(d, t->next, FILTER_TO);
    if (t->target != CODE_NONE)
        need(d, t->target, FILTER_TO);
    else
        need(d, t->last, FILTER_FROM | FILTER_CALL);
}

static void add_code(draft *d, exit_strategy exits)
{
    const reach *r = d->reach;
    const code *c = r->code;
    for (guint i = 0; i < d->needs->code->len; i++) {
        const filter_point *p = &g_array_index(d->needs->code, filter_point, i);
        if ((p->flags & FILTER_PASS) != 0)
            need_arrivals(d, p->address);
        if (exits != EXITS_BY_FLOW)
            need(d, p->address, p->flags);
    }
    for (uint32_t f = 0; f < c->function_count; f++) {
        if (r->object[f] != CODE_NONE && exits != EXITS_BY_FLOW)
            need(d, c->functions[f].entry, FILTER_TO);
        if (r->object[f] != CODE_NONE && c->functions[f].falls_in_from != CODE_NONE)
            need_arrivals(d, c->functions[f].entry);
    }
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        if (may_jump_unseen(d, t))
            need_arrivals(d, t->next);
        if (exits == EXITS_BY_FLOW)
            continue;
        bool may_return =
            t->kind == TRANSFER_RETURN || (t->kind == TRANSFER_INDIRECT && t->table_count == 0);
        if (reach_is_followed_call(r, t))
            need_call(d, t, exits);
        else if (t->kind == TRANSFER_TRAP_RETURN || reach_may_switch(r, t) ||
                 (may_return && (exits == EXITS_AT_RETURNS ||
                                 (t->by_table && r->followed[reach_function_at(r, t->last)]))))
            need(d, t->last, FILTER_FROM);
    }
}

/* Adds what an unmarked core needs besides, or refuses what nothing can settle. */
static bool add_aids(draft *d, image *img, const GPtrArray *objects, bool flow, GError **error)
{
    g_autoptr(terrain) land = terrain_new(img, d->reach, &d->target->core, d->needs->code);
    if (d->target->tap == FILTER_TAP_BUS && !refusals_check(land, img, objects, error))
        return false;
    g_autoptr(GArray) points = list_points(d);
    g_autoptr(GArray) aids = g_array_new(FALSE, FALSE, sizeof(filter_point));
    aids_add(land, img, d->target->tap, flow, points, aids);
    for (guint i = 0; i < aids->len; i++)
        need(d, g_array_index(aids, filter_point, i).address,
             g_array_index(aids, filter_point, i).flags);
    return true;
}

/* Gives the data the room that the code has left. */
static bool add_data(draft *d)
{
    guint used = g_hash_table_size(d->points);
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(filter_point));
    if (used > d->target->points ||
        !needs_fit_data(d->needs, d->target->points - used, d->target->ranges, words, d->ranges))
        return false;
    for (guint i = 0; i < words->len; i++)
        need(d, g_array_index(words, filter_point, i).address,
             g_array_index(words, filter_point, i).flags);
    return true;
}

/* Whether a stage wants a jump that enters a function, as it does a tail call of memcpy. */
static bool is_asked_for(const draft *d, const code_transfer *t)
{
    if (code_function_at(d->reach->code, t->target) == t->function)
        return false;
    for (guint i = 0; i < d->needs->code->len; i++)
        if (g_array_index(d->needs->code, filter_point, i).address == t->target)
            return true;
    return false;
}

static void add_hints(draft *d, exit_strategy exits)
{
    const reach *r = d->reach;
    const code_transfer *first = r->code->transfers;
    const code_transfer *end = first + r->code->transfer_count;
    /* A loop that closes on a point would flood the link, so these come first. */
    for (const code_transfer *t = first; t < end && exits != EXITS_BY_FLOW; t++) {
        const filter_point *p = t->target != CODE_NONE ? point_at(d, t->target) : NULL;
        if (p != NULL && (p->flags & (FILTER_TO | FILTER_PASS)) == FILTER_TO &&
            t->kind != TRANSFER_CALL && !reach_enters(r, t->last, t->target) && !is_asked_for(d, t))
            hint(d, t, FILTER_MUTE);
    }
    for (const code_transfer *t = first; t < end; t++) {
        uint32_t flags = t->kind == TRANSFER_CALL ? FILTER_CALL : 0;
        if (t->target != CODE_NONE)
            flags |= FILTER_DIRECT;
        if (reach_is_followed_call(r, t) ||
            (flags == FILTER_DIRECT && reach_enters(r, t->last, t->target)))
            hint(d, t, flags | FILTER_FROM);
        else if (exits == EXITS_BY_FLOW && t->kind == TRANSFER_CALL)
            hint(d, t, flags);
    }
}

static filter *finish(const draft *d, exit_strategy exits)
{
    filter *f = filter_new(d->target->tap);
    f->flow = exits == EXITS_BY_FLOW;
    g_array_unref(f->points);
    f->points = list_points(d);
    /* Of the cores that flag their traps, only PicoRV32 flags faults as interrupts. */
    f->core.quiet_faults =
        d->target->core.quiet_faults && effects_uses_lines(d->img, d->reach->code);
    if (d->target->core.unmarked && d->needs->code_user != NULL) {
        f->core = d->target->core;
        g_array_append_vals(f->asked, d->needs->code->data, d->needs->code->len);
    }
    f->core.hides_sleep = d->target->core.hides_sleep && sleep_is_in(d->img, d->reach->code);
    g_array_append_vals(f->ranges, d->ranges->data, d->ranges->len);
    return f;
}

/* If so, reporting every return adds little to the link. */
static bool follows_most(const reach *r)
{
    uint32_t followed = 0;
    for (uint32_t f = 0; f < r->code->function_count; f++)
        followed += r->followed[f];
    return followed >= r->code->function_count - r->code->function_count / 8;
}

static bool gather(const timeline_setup *setup, needs *n, bool flow, GError **error)
{
    for (guint i = 0; i < setup->objects->len; i++) {
        const object *o = setup->objects->pdata[i];
        if (o->kind == OBJECT_FUNCTION)
            needs_traps(n, o->name);
    }
    if (flow)
        needs_flow(n, "code");
    for (const stage *const *s = stages; *s != NULL; s++)
        if ((*s)->plan != NULL && !(*s)->plan(setup, n, error))
            return false;
    if (n->code_user == NULL || plan_sees_code(n->target))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s cannot be timed on this platform's bus tap, because a cache hides fetches: use "
                "--tap retire",
                n->code_user);
    return false;
}

static bool check_certain(const GPtrArray *objects, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->uncertain)
            g_string_append_printf(text, "%s%s is refused, because %s", text->len > 0 ? "\n  " : "",
                                   o->name, o->caveat);
    }
    if (text->len > 0)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, text->str);
    return text->len == 0;
}

filter *plan_filter(const timeline_setup *setup, const plan_target *target, bool flow,
                    GError **error)
{
    timeline_setup wider;
    g_autoptr(GPtrArray) objects = spans_add_ends(setup, &wider);
    setup = &wider;
    if (!check_certain(objects, error))
        return NULL;
    g_autoptr(needs) n = needs_new(target);
    if (!gather(setup, n, flow, error))
        return NULL;
    g_autoptr(GHashTable) points = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(filter_range));
    g_autoptr(filter) crowded = NULL; /* It serves, unless the next way has room for its hints. */
    for (exit_strategy exits = n->flow ? EXITS_BY_FLOW : EXITS_AT_SITES; exits <= EXITS_BY_FLOW;
         exits++) {
        g_autoptr(reach) r = reach_new(setup->code, objects, exits == EXITS_BY_FLOW);
        draft d = {.img = setup->img,
                   .reach = r,
                   .target = target,
                   .needs = n,
                   .points = points,
                   .ranges = ranges};
        g_hash_table_remove_all(points);
        bool unmarked = target->core.unmarked;
        if (plan_sees_code(target) && (!unmarked || n->code_user != NULL))
            add_code(&d, exits);
        if (unmarked && n->code_user != NULL &&
            !add_aids(&d, setup->img, objects, exits == EXITS_BY_FLOW, error))
            return NULL;
        bool fits = add_data(&d);
        /* Where a trap looks like a jump, a hint could hide it or name the wrong target. */
        if (fits && plan_sees_code(target) && !unmarked)
            add_hints(&d, exits);
        if (crowded != NULL && (!fits || d.crowded))
            return g_steal_pointer(&crowded);
        if (fits && d.crowded && exits == EXITS_AT_SITES && follows_most(r))
            crowded = finish(&d, exits);
        else if (fits)
            return finish(&d, exits);
    }
    bool copies = false;
    for (guint i = 0; i < objects->len; i++)
        copies |= ((const object *)objects->pdata[i])->kind == OBJECT_INLINED;
    if (g_hash_table_size(points) <= target->points)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the watched data does not fit in the observer's %u points, and it has no "
                    "range comparator: watch less, or build it with RANGES above 0",
                    target->points);
    else
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "these selectors need %u points even with a flow trace, and the observer has "
                    "%u: watch fewer at a time%s",
                    g_hash_table_size(points), target->points,
                    copies ? ", or leave inlined copies out with @calls, as in '*@calls'" : "");
    return NULL;
}
