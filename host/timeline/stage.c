/* SPDX-License-Identifier: Apache-2.0 */
/* The list of stages, and the plumbing between them. */
#include "host/timeline/stage.h"

#include "host/timeline/depth.h"
#include "host/timeline/flow.h"
#include "host/timeline/kernel.h"
#include "host/timeline/lines.h"
#include "host/timeline/spans.h"
#include "host/timeline/values.h"
#include "host/timeline/waking.h"

/* In the order in which records and events reach them. */
const stage *const stages[] = {
    &kernel_stage, /* Only points. */
    &flow_stage,   /* Jumps. */
    &lines_stage,  /* Hits. */
    &values_stage, /* Reads and writes. */
    &depth_stage,  /* The depth of the stack. */
    &spans_stage,  /* Pairs of the events above. */
    &waking_stage, /* Only moves events. */
    NULL,
};

#define MOST_STAGES 16
G_STATIC_ASSERT(G_N_ELEMENTS(stages) <= MOST_STAGES);

typedef struct {
    const stage *stage;
    void *state;
    stage_site site;
    outlet next;
} running;

struct stage_set {
    outlet *out;
    uint32_t records; /* What any stage takes. */
    calls_listener listener;
    size_t count;
    running *running[MOST_STAGES]; /* The last stage first. */
};

static bool pass_on(void *context, const event *events, size_t count)
{
    running *r = context;
    r->stage->pass(r->state, events, count);
    return !r->next.closed;
}

static void take_in_turn(void *context, const record *first, const record *end)
{
    stage_set *set = context;
    for (const record *r = first; r < end; r++) {
        if ((set->records & RECORD_BIT(r->kind)) == 0)
            continue;
        set->records = 0;
        for (size_t i = set->count; i-- > 0;) {
            running *s = set->running[i];
            if ((s->site.records & RECORD_BIT(r->kind)) != 0)
                s->stage->take(s->state, r, r + 1);
            set->records |= s->site.records;
        }
    }
}

stage_set *stage_set_new(const timeline_setup *setup, outlet *out, timeline_summary *summary)
{
    stage_set *set = g_new0(stage_set, 1);
    set->out = out;
    set->listener.records = &set->records;
    /* From the sink back, so that each stage knows what is wanted after it. */
    for (size_t i = G_N_ELEMENTS(stages) - 1; i-- > 0;) {
        g_autofree running *r = g_new(running, 1);
        *r = (running){.stage = stages[i], .next = *out};
        r->site = (stage_site){.setup = setup, .summary = summary, .out = out, .next = &r->next};
        r->state = r->stage->create != NULL ? r->stage->create(&r->site) : NULL;
        if (r->state == NULL)
            continue;
        if (r->site.records != 0) {
            set->listener = set->records == 0
                                ? (calls_listener){&r->site.records, r->stage->take, r->state}
                                : (calls_listener){&set->records, take_in_turn, set};
            set->records |= r->site.records;
        }
        if (r->site.events != 0) {
            out->sink = pass_on;
            out->context = r;
            out->wanted |= r->site.events | EVENT_BIT(EVENT_END);
        }
        set->running[set->count++] = g_steal_pointer(&r);
    }
    return set;
}

void stage_set_free(stage_set *set)
{
    if (set == NULL)
        return;
    for (size_t i = 0; i < set->count; i++) {
        if (set->running[i]->stage->destroy != NULL)
            set->running[i]->stage->destroy(set->running[i]->state);
        g_free(set->running[i]);
    }
    g_free(set);
}

bool stage_set_takes_jumps(const stage_set *set)
{
    return (*set->listener.records & RECORD_BIT(RECORD_JUMP)) != 0;
}

void stage_set_take(stage_set *set, calls *c, const record *records, size_t count)
{
    calls_take(c, records, count, set->listener);
}

void stage_set_flush(stage_set *set)
{
    outlet_flush(set->out);
    for (size_t i = set->count; i-- > 0;) {
        outlet_flush(&set->running[i]->next);
        set->out->closed = set->out->closed || set->running[i]->next.closed;
    }
}
