/* SPDX-License-Identifier: Apache-2.0 */
/* Settles which fetched FILTER_PASS points ran. */
#include "host/timeline/passes.h"

#define NOTHING_OPEN G_MAXUINT

struct passes {
    GHashTable *addresses;
    GArray *queue;
    guint first_open; /* The first step in the queue that is not sure yet, or NOTHING_OPEN. */
    guint delivered;  /* This many at the front went to the caller last time. */
};

passes *passes_new(const filter *f)
{
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < f->points->len; i++) {
        const filter_point *point = &g_array_index(f->points, filter_point, i);
        if ((point->flags & FILTER_PASS) != 0)
            g_hash_table_add(addresses, GUINT_TO_POINTER(point->address));
    }
    if (f->tap != FILTER_TAP_BUS || g_hash_table_size(addresses) == 0)
        return NULL;
    passes *p = g_new0(passes, 1);
    p->addresses = g_steal_pointer(&addresses);
    p->queue = g_array_new(FALSE, FALSE, sizeof(record));
    p->first_open = NOTHING_OPEN;
    return p;
}

void passes_free(passes *p)
{
    if (p == NULL)
        return;
    g_hash_table_unref(p->addresses);
    g_array_unref(p->queue);
    g_free(p);
}

static void open_step(passes *p, uint64_t cycle, uint32_t from, uint32_t address)
{
    if (!g_hash_table_contains(p->addresses, GUINT_TO_POINTER(address)))
        return;
    record step = {.cycle = cycle, .from = from, .to = address, .kind = RECORD_STEP};
    p->first_open = MIN(p->first_open, p->queue->len);
    g_array_append_val(p->queue, step);
}

/* Keeps the open steps below `end`, where the instructions that ran stop. */
static void close_steps(passes *p, uint64_t end)
{
    if (p->first_open == NOTHING_OPEN)
        return;
    record *queue = &g_array_index(p->queue, record, 0);
    guint kept = p->first_open;
    for (guint i = kept; i < p->queue->len; i++)
        if (queue[i].kind != RECORD_STEP || queue[i].to < end)
            queue[kept++] = queue[i];
    g_array_set_size(p->queue, kept);
    p->first_open = NOTHING_OPEN;
}

const record *passes_settle(passes *p, const record *records, size_t count, size_t *settled_count)
{
    g_array_remove_range(p->queue, 0, p->delivered);
    if (p->first_open != NOTHING_OPEN)
        p->first_open -= p->delivered;

    for (const record *r = records; r < records + count; r++) {
        bool breaks =
            r->kind == RECORD_JUMP || r->kind == RECORD_EXCEPTION || r->kind == RECORD_INTERRUPT;
        if (breaks)
            close_steps(p, (uint64_t)r->from + (r->kind != RECORD_INTERRUPT));
        else if (r->kind == RECORD_LOST || r->kind == RECORD_END)
            close_steps(p, 0);

        if (r->kind == RECORD_FETCH)
            open_step(p, r->cycle, r->to - 2, r->to);
        else
            g_array_append_vals(p->queue, r, 1);
        if (breaks)
            open_step(p, r->cycle, r->to, r->to);
    }
    p->delivered = MIN(p->first_open, p->queue->len);
    *settled_count = p->delivered;
    return (const record *)(void *)p->queue->data;
}
