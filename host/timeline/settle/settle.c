/* SPDX-License-Identifier: Apache-2.0 */
/* Gives code records to their settler, and keeps all others in order of cycle with the result. */
#include "host/timeline/settle/settle.h"

#include "host/timeline/settle/fetched.h"
#include "host/timeline/settle/retired.h"

/* Past either limit, the open traps are taken never to return. */
#define MOST_HELD_RECORDS (1U << 20)
#define MOST_OPEN_TRAPS 1024U

struct settle {
    reach *reach;
    terrain *land;
    ledger ledger;
    fetched *fetched; /* NULL on the retire tap. */
    GArray *others;   /* Of record: those that are not about code. */
    GArray *settled;
};

static GArray *records_new(void)
{
    return g_array_sized_new(FALSE, FALSE, sizeof(record), 1);
}

settle *settle_new(const timeline_setup *setup, timeline_summary *summary)
{
    const filter *f = setup->filter;
    if (!f->core.unmarked)
        return NULL;
    settle *s = g_new0(settle, 1);
    s->reach = reach_new(setup->code, setup->objects, f->flow);
    s->land = terrain_new(setup->img, s->reach, &f->core, f->asked);
    s->ledger = (ledger){.land = s->land,
                         .filter = f,
                         .summary = summary,
                         .img = setup->img,
                         .records = records_new(),
                         .traps = g_array_new(FALSE, FALSE, sizeof(ledger_trap)),
                         .sites = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                         .aside = records_new()};
    s->fetched = f->tap == FILTER_TAP_BUS ? fetched_new(&s->ledger) : NULL;
    s->others = records_new();
    s->settled = records_new();
    return s;
}

void settle_free(settle *s)
{
    if (s == NULL)
        return;
    fetched_free(s->fetched);
    g_array_unref(s->ledger.records);
    g_array_unref(s->ledger.traps);
    g_array_unref(s->ledger.aside);
    g_array_unref(s->ledger.sites);
    g_array_unref(s->others);
    g_array_unref(s->settled);
    terrain_free(s->land);
    reach_free(s->reach);
    g_free(s);
}

static void abandon(settle *s, bool gap)
{
    if (s->fetched != NULL)
        fetched_abandon(s->fetched, gap);
    else
        retired_abandon(&s->ledger);
    s->ledger.blind = true;
}

static int by_cycle(const void *a, const void *b)
{
    uint64_t x = ((const record *)a)->cycle;
    uint64_t y = ((const record *)b)->cycle;
    return (x > y) - (x < y);
}

/* No jump will show whether the points that were fetched last ran. */
static void give_up_fetches(settle *s)
{
    record r = {.kind = RECORD_UNTOLD, .size_bytes = RECORD_UNTOLD_ARRIVAL};
    r.cycle = fetched_horizon(s->fetched);
    if (r.cycle == UINT64_MAX)
        return;
    g_array_append_val(s->others, r);
    fetched_list_untold(s->fetched, s->others);
    g_array_sort(s->others, by_cycle); /* The sort is stable. */
}

/* Moves out the records that nothing can come before any more. */
static void deliver(settle *s, bool all)
{
    ledger *l = &s->ledger;
    uint64_t horizon = s->fetched != NULL ? fetched_horizon(s->fetched) : UINT64_MAX;
    guint code_count = l->records->len;
    if (l->traps->len > 0) {
        horizon = MIN(horizon, g_array_index(l->traps, ledger_trap, 0).entry.cycle);
        code_count = g_array_index(l->traps, ledger_trap, 0).first_record;
    }
    const record *codes = &g_array_index(l->records, record, 0);
    const record *others = &g_array_index(s->others, record, 0);
    guint other_count = 0;
    for (guint i = 0; i <= code_count; i++) {
        for (; other_count < s->others->len; other_count++) {
            uint64_t cycle = others[other_count].cycle;
            if (i < code_count ? cycle > codes[i].cycle : !all && cycle >= horizon)
                break;
            g_array_append_val(s->settled, others[other_count]);
        }
        if (i < code_count)
            g_array_append_val(s->settled, codes[i]);
    }
    g_array_remove_range(l->records, 0, code_count);
    g_array_remove_range(s->others, 0, other_count);
    for (guint i = 0; i < l->traps->len; i++)
        g_array_index(l->traps, ledger_trap, i).first_record -= code_count;
}

const record *settle_take(settle *s, const record *records, size_t count, size_t *settled_count)
{
    ledger *l = &s->ledger;
    g_array_set_size(s->settled, 0);
    for (const record *r = records; r < records + count && l->summary->mismatch[0] == '\0'; r++) {
        if (r->kind == RECORD_JUMP && l->traps->len > 0)
            kinds_take(s->land->kinds, l->filter,
                       &g_array_index(l->traps, ledger_trap, l->traps->len - 1).entry, r);
        if (r->kind == RECORD_LOST || r->kind == RECORD_END) {
            if (r->kind == RECORD_END && s->fetched != NULL)
                fetched_end(s->fetched);
            if (s->fetched != NULL)
                give_up_fetches(s);
            abandon(s, true);
            deliver(s, true);
            g_array_append_vals(s->settled, r, 1);
        } else if (r->kind != RECORD_JUMP &&
                   r->kind != (s->fetched != NULL ? RECORD_FETCH : RECORD_STEP)) {
            g_array_append_vals(s->others, r, 1);
        } else if (s->fetched != NULL) {
            fetched_take(s->fetched, r);
        } else {
            retired_take(l, r);
        }
        if (l->traps->len > MOST_OPEN_TRAPS ||
            l->records->len + s->others->len > MOST_HELD_RECORDS) {
            abandon(s, false);
            ledger_doubt(l, RECORD_DOUBT_LONG_TRAP, r->cycle, r->from, CODE_NONE);
            deliver(s, true);
        }
    }
    deliver(s, false);
    *settled_count = l->summary->mismatch[0] == '\0' ? s->settled->len : 0;
    return &g_array_index(s->settled, record, 0);
}
