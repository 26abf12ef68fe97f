/* SPDX-License-Identifier: Apache-2.0 */
/* The first pass over the flow: which runs there are, and which of them make the longest call. */
#include "host/analysis/wcet/model.h"

typedef struct {
    uint64_t count, cycles;
} share;

/* A run with room for one call's share: most of the time, just one call is open. */
typedef struct {
    timed_run run;
    const void *holder;
    share share;
} surveyed_run;

typedef struct {
    GPtrArray *held;    /* Of surveyed_run. */
    GHashTable *others; /* The shares of runs that another call held, or NULL. */
} call_state;

typedef struct {
    model *m;
    GPtrArray *longest; /* The runs of the longest call so far. */
    uint64_t longest_cycles;
} surveyor;

static guint hash_run(const void *key)
{
    const timed_run *r = key;
    return r->start * 31 + r->origin * 17 + r->target;
}

static gboolean same_run(const void *a, const void *b)
{
    const timed_run *x = a;
    const timed_run *y = b;
    return x->start == y->start && x->origin == y->origin && x->target == y->target;
}

timed_run *survey_find(const model *m, const run *r)
{
    timed_run key = {.start = r->start, .origin = r->origin, .target = r->target};
    return g_hash_table_lookup(m->runs, &key);
}

static void *begin(void *context G_GNUC_UNUSED)
{
    call_state *call = g_new0(call_state, 1);
    call->held = g_ptr_array_new();
    return call;
}

static share *share_of(call_state *call, surveyed_run *s)
{
    if (s->holder == NULL) {
        s->holder = call;
        s->share = (share){0};
        g_ptr_array_add(call->held, s);
    }
    if (s->holder == call)
        return &s->share;
    if (call->others == NULL)
        call->others = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!g_hash_table_contains(call->others, s))
        g_hash_table_insert(call->others, s, g_new0(share, 1));
    return g_hash_table_lookup(call->others, s);
}

static void take(void *context, void *call, const run *r)
{
    model *m = ((surveyor *)context)->m;
    timed_run *t = survey_find(m, r);
    if (t == NULL) {
        t = g_malloc0(sizeof(surveyed_run));
        *t = (timed_run){.start = r->start, .origin = r->origin, .target = r->target};
        g_hash_table_add(m->runs, t);
        g_ptr_array_add(m->busiest, t);
    }
    if (t->count++ == 0 || (!t->clean && !r->disturbed)) {
        t->clean = !r->disturbed;
        t->min_cycles = t->max_cycles = r->cycles;
    } else if (t->clean != r->disturbed) {
        t->min_cycles = MIN(t->min_cycles, r->cycles);
        t->max_cycles = MAX(t->max_cycles, r->cycles);
    }
    m->disturbed = m->disturbed || r->disturbed;
    share *s = share_of(call, (surveyed_run *)t);
    s->count++;
    s->cycles += r->cycles;
}

static void keep(surveyor *s, timed_run *t, const share *part)
{
    t->longest_count += part->count;
    t->longest_cycles += part->cycles;
    g_ptr_array_add(s->longest, t);
}

static void end(void *context, void *state, const event *exit, uint64_t extra_cycles G_GNUC_UNUSED)
{
    surveyor *s = context;
    call_state *call = state;
    bool longest = exit != NULL && (s->longest->len == 0 || exit->exec_cycles > s->longest_cycles);
    if (longest) {
        s->longest_cycles = exit->exec_cycles;
        while (s->longest->len > 0) {
            timed_run *t = g_ptr_array_steal_index(s->longest, s->longest->len - 1);
            t->longest_count = t->longest_cycles = 0;
        }
    }
    for (guint i = 0; i < call->held->len; i++) {
        surveyed_run *held = call->held->pdata[i];
        held->holder = NULL;
        if (longest)
            keep(s, &held->run, &held->share);
    }
    if (call->others != NULL) {
        GHashTableIter at;
        void *t = NULL;
        void *part = NULL;
        g_hash_table_iter_init(&at, call->others);
        while (longest && g_hash_table_iter_next(&at, &t, &part))
            keep(s, t, part);
        g_hash_table_unref(call->others);
    }
    g_ptr_array_unref(call->held);
    g_free(call);
}

static int by_count(const void *a, const void *b)
{
    uint64_t x = (*(const timed_run *const *)a)->count;
    uint64_t y = (*(const timed_run *const *)b)->count;
    return (x < y) - (x > y);
}

bool survey_take(model *m, GError **error)
{
    static const run_sink sink = {begin, take, end};
    m->runs = g_hash_table_new_full(hash_run, same_run, g_free, NULL);
    m->busiest = g_ptr_array_new();
    g_autoptr(GPtrArray) longest = g_ptr_array_new();
    surveyor s = {.m = m, .longest = longest};
    if (!runs_play(m->request, m->entry, &sink, &s, &m->refusal, error))
        return false;
    g_ptr_array_sort(m->busiest, by_count);
    return true;
}
