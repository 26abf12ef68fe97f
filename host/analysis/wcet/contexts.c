/* SPDX-License-Identifier: Apache-2.0 */
/* The second pass over the flow: each block by its chain of call sites and by which of its loops
 * are in their first iteration. It counts loops and recursion, checks the flow constraints, and
 * finds where runs took longer than the costs say, as on a cold cache. */
#include "host/analysis/wcet/model.h"

#include <inttypes.h>

#define MOST_NODES 200000

/* A run in one context. */
typedef struct {
    node *first, *last;
    uint64_t count, max_cycles;
} placed_run;

typedef struct {
    node *caller; /* NULL in the lowest. */
    uint32_t edge;
    instance *instance;
    guint outer;    /* The frame that entered the instance from outside. */
    uint64_t calls; /* In that frame: of the instance, since. */
} frame;

typedef struct {
    node *at; /* NULL once it has returned. */
    GArray *frames;
    GArray *rounds;   /* For each frame and depth: how often that loop's header has run. */
    uint64_t *counts; /* By edge, if there are constraints. */
    uint64_t disturbance_cycles;
} walk;

typedef struct {
    model *m;
    GHashTable *placed;
    GPtrArray *in_order; /* The same, as first seen. */
} walker;

static guint hash_node(const void *key)
{
    const node *n = key;
    return g_direct_hash(n->instance) + n->block * 64 + n->later;
}

static gboolean same_node(const void *a, const void *b)
{
    const node *x = a;
    const node *y = b;
    return x->instance == y->instance && x->block == y->block && x->later == y->later;
}

static node *node_at(model *m, instance *in, uint32_t block_index, uint32_t later)
{
    node key = {
        .instance = in, .block = block_index, .later = later, .start_cycles = -1, .end_cycles = -1};
    node *n = g_hash_table_lookup(m->nodes, &key);
    if (n != NULL)
        return n;
    if (g_hash_table_size(m->nodes) == MOST_NODES) {
        model_refuse(m,
                     "with its call sites told apart it has more than %d blocks: analyse its "
                     "callees one by one",
                     MOST_NODES);
        return NULL;
    }
    n = g_malloc0(sizeof *n + 2 * sizeof(node *) * m->blocks[block_index].edge_count);
    *n = key;
    g_hash_table_add(m->nodes, n);
    return n;
}

static node **slot_of(const model *m, node *n, uint32_t edge_index)
{
    return &n->next[(size_t)2 * (edge_index - m->blocks[n->block].first_edge)];
}

node *contexts_follow(model *m, node *n, uint32_t edge_index)
{
    node **slot = slot_of(m, n, edge_index);
    if (*slot != NULL)
        return *slot;
    const edge *e = &m->edges[edge_index];
    uint32_t later = 0;
    if (m->blocks[e->to].loop != NONE) {
        const loop *l = MODEL_AT(m->loops, loop, m->blocks[e->to].loop);
        uint32_t kept = MIN(l->depth + (l->header != e->to), m->peeled);
        later = n->later & ((1U << kept) - 1);
        if (e->back && l->depth < m->peeled)
            later |= 1U << l->depth;
    }
    return *slot = node_at(m, n->instance, e->to, later);
}

static instance *add_instance(model *m, instance *caller, uint32_t entry)
{
    instance *in = g_new(instance, 1);
    *in = (instance){caller, entry, 1};
    g_ptr_array_add(m->instances, in);
    return in;
}

static instance *open_instance(const node *caller, uint32_t entry)
{
    instance *in = caller->instance;
    while (in != NULL && in->entry != entry)
        in = in->caller;
    return in;
}

node *contexts_callee(model *m, node *n, uint32_t edge_index)
{
    node **slot = slot_of(m, n, edge_index) + 1;
    if (*slot != NULL)
        return *slot;
    uint32_t entry = m->edges[edge_index].callee;
    instance *in = open_instance(n, entry);
    return *slot = node_at(m, in != NULL ? in : add_instance(m, n->instance, entry), entry, 0);
}

bool contexts_recurs(const node *caller, const node *callee)
{
    return callee->instance->caller != caller->instance;
}

static uint64_t *rounds_of(const model *m, const walk *w, const loop *l)
{
    return MODEL_AT(w->rounds, uint64_t, (w->frames->len - 1) * m->deepest + l->depth);
}

static void arrive(model *m, walk *w, node *n, bool back)
{
    w->at = n;
    if (n == NULL || m->blocks[n->block].loop == NONE)
        return;
    loop *l = MODEL_AT(m->loops, loop, m->blocks[n->block].loop);
    if (l->header != n->block)
        return;
    uint64_t *rounds = rounds_of(m, w, l);
    *rounds = back ? *rounds + 1 : 1;
    l->most = MAX(l->most, *rounds);
}

static void follow(model *m, walk *w, node *from, uint32_t edge_index)
{
    const edge *e = &m->edges[edge_index];
    uint32_t index = m->blocks[e->from].loop;
    while (index != NONE && !loops_hold(m, index, e->to)) {
        loop *left = MODEL_AT(m->loops, loop, index);
        left->least = MIN(left->least, *rounds_of(m, w, left));
        if (!m->blocks[e->from].opening_test || index != m->blocks[e->from].loop)
            left->most_midway = MAX(left->most_midway, *rounds_of(m, w, left));
        left->several_exits |= left->exit != NONE && left->exit != edge_index;
        left->exit = edge_index;
        index = left->parent;
    }
    arrive(m, w, contexts_follow(m, from, edge_index), e->back);
}

static void push(model *m, walk *w, node *caller, uint32_t edge_index, node *callee)
{
    frame f = {caller, edge_index, callee->instance, w->frames->len, 1};
    if (caller != NULL && contexts_recurs(caller, callee)) {
        const frame *open = MODEL_AT(w->frames, frame, w->frames->len - 1);
        while (open->instance != f.instance)
            open--;
        f.outer = open->outer;
        uint64_t calls = ++MODEL_AT(w->frames, frame, f.outer)->calls;
        f.instance->most = MAX(f.instance->most, calls);
    }
    g_array_append_val(w->frames, f);
    g_array_set_size(w->rounds, w->frames->len * m->deepest);
    arrive(m, w, callee, false);
}

static void take_return(model *m, walk *w, const run *r)
{
    frame f = *MODEL_AT(w->frames, frame, w->frames->len - 1);
    g_array_set_size(w->frames, w->frames->len - 1);
    w->at = NULL;
    if (f.caller == NULL)
        return;
    const block *site = &m->blocks[f.caller->block];
    uint32_t end = graph_switches(site) ? site->first_edge + site->edge_count : f.edge + 1;
    for (uint32_t i = f.edge; i < end; i++) {
        if (m->edges[i].to == NONE || m->blocks[m->edges[i].to].first != r->target)
            continue;
        if (w->counts != NULL) { /* A switch's call was counted to its first case. */
            w->counts[f.edge]--;
            w->counts[i]++;
        }
        follow(m, w, f.caller, i);
        return;
    }
    g_autofree char *place = model_place(m, r->origin);
    model_refuse(m, "%s did not return to its caller, as in a longjmp", place);
}

static void *begin(void *context)
{
    model *m = ((walker *)context)->m;
    walk *w = g_new0(walk, 1);
    w->frames = g_array_new(FALSE, FALSE, sizeof(frame));
    w->rounds = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    w->counts = m->constraints->len > 0 ? g_new0(uint64_t, m->edge_count) : NULL;
    push(m, w, NULL, NONE, m->start);
    return w;
}

static void place_run(walker *k, node *first, node *last, uint64_t cycles)
{
    placed_run key = {.first = first, .last = last};
    placed_run *p = g_hash_table_lookup(k->placed, &key);
    if (p == NULL) {
        p = g_memdup2(&key, sizeof key);
        g_hash_table_add(k->placed, p);
        g_ptr_array_add(k->in_order, p);
    }
    p->count++;
    p->max_cycles = MAX(p->max_cycles, cycles);
    first->starts++;
    last->ends++;
}

static void take(void *context, void *call, const run *r)
{
    model *m = ((walker *)context)->m;
    walk *w = call;
    const timed_run *t = survey_find(m, r);
    node *first = w->at;
    if (t == NULL || first == NULL || first->block != t->first) {
        g_autofree char *place = model_place(m, r->start);
        model_refuse(m, "control reached %s in a way that the image does not show", place);
        return;
    }
    for (uint32_t b = t->first; b < t->last && w->at != NULL; b++) {
        if (w->counts != NULL)
            w->counts[m->blocks[b].first_edge]++;
        follow(m, w, w->at, m->blocks[b].first_edge);
    }
    if (w->at == NULL)
        return;
    /* What a trap adds is charged once, to the call, and not each time that the run is taken. */
    uint64_t cycles = r->disturbed && t->clean ? MIN(r->cycles, t->min_cycles) : r->cycles;
    w->disturbance_cycles += r->cycles - cycles;
    place_run(context, first, w->at, cycles);
    if (w->counts != NULL)
        w->counts[t->edge]++;
    if (m->edges[t->edge].kind == EDGE_JUMP)
        follow(m, w, w->at, t->edge);
    else if (m->edges[t->edge].kind == EDGE_RETURN)
        take_return(m, w, r);
    else if (contexts_callee(m, w->at, t->edge) != NULL)
        push(m, w, w->at, t->edge, contexts_callee(m, w->at, t->edge));
}

static void check_constraints(model *m, const walk *w, const event *exit)
{
    for (guint i = 0; i < m->constraints->len; i++) {
        const constraint *c = MODEL_AT(m->constraints, constraint, i);
        __int128 sum = c->constant;
        for (guint j = 0; j < c->terms->len; j++) {
            const constraint_term *term = MODEL_AT(c->terms, constraint_term, j);
            sum += (__int128)term->factor * w->counts[term->edge];
        }
        if (sum > 0)
            model_violate(m,
                          "the call entered at cycle %" PRIu64 " breaks the flow constraint at "
                          "%s, by %.0f",
                          exit->cycle - exit->value, c->fact->origin, (double)sum);
    }
}

static void end(void *context, void *call, const event *exit, uint64_t extra_cycles)
{
    model *m = ((walker *)context)->m;
    walk *w = call;
    if (exit != NULL && w->frames->len > 0)
        model_refuse(m, "the call entered at cycle %" PRIu64 " ended with no return",
                     exit->cycle - exit->value);
    if (exit != NULL && m->refusal == NULL)
        check_constraints(m, w, exit);
    m->disturbance_cycles = MAX(m->disturbance_cycles, w->disturbance_cycles + extra_cycles);
    g_array_unref(w->frames);
    g_array_unref(w->rounds);
    g_free(w->counts);
    g_free(w);
}

static guint hash_placed(const void *key)
{
    const placed_run *p = key;
    return g_direct_hash(p->first) + 31 * g_direct_hash(p->last);
}

static gboolean same_placed(const void *a, const void *b)
{
    const placed_run *x = a;
    const placed_run *y = b;
    return x->first == y->first && x->last == y->last;
}

static int by_count(const void *a, const void *b)
{
    uint64_t x = (*(const placed_run *const *)a)->count;
    uint64_t y = (*(const placed_run *const *)b)->count;
    return (x < y) - (x > y);
}

/* Makes the costs cover each run's longest time in its context. What is missing goes to the rarer
 * of its two ends, so that a miss after a loop is not charged to every iteration. */
static void charge_excess(model *m, GPtrArray *placed)
{
    g_ptr_array_sort(placed, by_count);
    for (guint i = 0; i < placed->len; i++) {
        const placed_run *p = placed->pdata[i];
        int64_t *start = &p->first->start_cycles;
        int64_t *end = &p->last->end_cycles;
        *start = MAX(*start, 0);
        *end = MAX(*end, 0);
        int64_t missing = (int64_t)p->max_cycles -
                          costs_of_run(m, p->first->block, p->last->block) - *start - *end;
        *(p->first->starts < p->last->ends ? start : end) += MAX(missing, 0);
        block_time *first = &m->times[p->first->block];
        block_time *last = &m->times[p->last->block];
        first->start_cycles = MAX(first->start_cycles, *start);
        last->end_cycles = MAX(last->end_cycles, *end);
    }
}

bool contexts_walk(model *m, GError **error)
{
    static const run_sink sink = {begin, take, end};
    m->instances = g_ptr_array_new_with_free_func(g_free);
    m->nodes = g_hash_table_new_full(hash_node, same_node, g_free, NULL);
    m->start = node_at(m, add_instance(m, NULL, m->root), m->root, 0);
    g_autoptr(GHashTable) placed = g_hash_table_new_full(hash_placed, same_placed, g_free, NULL);
    g_autoptr(GPtrArray) in_order = g_ptr_array_new();
    walker k = {m, placed, in_order};
    if (!runs_play(m->request, m->entry, &sink, &k, &m->refusal, error))
        return false;
    charge_excess(m, in_order);
    return true;
}
