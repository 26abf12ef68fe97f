/* SPDX-License-Identifier: Apache-2.0 */
/* Moves the events of such a trap from the start of the sleep to the next event, by when the core
 * is awake. So no reader gives the sleep to the interrupt, not even as the age of one unfinished.
 */
#include "host/timeline/waking.h"

typedef struct {
    const stage_site *site;
    GArray *held; /* Of event: those of one trap. */
} waking;

static void *create(stage_site *site)
{
    /* A reader of the flow needs each event beside its jump. */
    if (!site->setup->filter->core.hides_sleep || (site->next->wanted & EVENT_FLOW) != 0)
        return NULL;
    waking *w = g_new(waking, 1);
    *w = (waking){site, g_array_new(FALSE, FALSE, sizeof(event))};
    site->events = EVENT_BIT(EVENT_END);
    return w;
}

static bool may_come_asleep(const waking *w, const event *e, uint64_t sleep_cycle)
{
    uint64_t posted_cycles =
        TIMELINE_POSTED_TRANSFERS * (1 + (uint64_t)w->site->setup->wait_states);
    bool posted = e->cycle - sleep_cycle <= posted_cycles;
    if (e->kind == EVENT_READ || e->kind == EVENT_WRITE)
        return posted || e->master != 0;
    return e->kind == EVENT_SPAN || e->kind == EVENT_SPAN_CUT || e->kind == EVENT_UNSURE ||
           (e->kind == EVENT_DEEPER && posted);
}

static void pass(void *state, const event *events, size_t count)
{
    const waking *w = state;
    for (const event *e = events; e < events + count; e++) {
        bool wakes = event_is_waking(e);
        event *held = (event *)(void *)w->held->data;
        if (w->held->len > 0 &&
            (wakes ? e->cycle != held->cycle : !may_come_asleep(w, e, held->cycle))) {
            for (guint i = 0; i < w->held->len; i++) {
                held[i].cycle = e->cycle;
                outlet_put_as_is(w->site->next, held[i]);
            }
            g_array_set_size(w->held, 0);
        }
        if (wakes)
            g_array_append_vals(w->held, e, 1);
        else
            outlet_put_as_is(w->site->next, *e);
    }
}

static void destroy(void *state)
{
    waking *w = state;
    g_array_unref(w->held);
    g_free(w);
}

const stage waking_stage = {.create = create, .pass = pass, .destroy = destroy};
