/* SPDX-License-Identifier: Apache-2.0 */
/* The task timeline. */
#include "host/report/html/lanes.h"

#define NEVER UINT64_MAX

enum {
    LANE_PIXELS = 28
};

typedef enum {
    READY,
    BLOCKED,
    RUNNING,
    RELEASED,
    STATES
} state;

typedef struct {
    ruler_row rows[STATES];
} lane;

typedef struct {
    uint32_t lane;
    uint64_t since_cycle[BLOCKED + 1]; /* Or NEVER. */
} member;

struct lanes {
    const timeline_setup *setup;
    const ruler *stretch;
    GArray *order;    /* Of uint16_t: the roster from the top lane down. */
    member *members;  /* By the roster. */
    GArray *handlers; /* Of uint64_t: when each open interrupt began. */
    uint16_t running; /* ROSTER_NONE from a loss to the next switch. */
    uint64_t running_since_cycle;
    lane lanes[LANES_MOST];
};

static int more_urgent(const void *a, const void *b, void *context)
{
    static const int ranks[] = {
        [ROSTER_INTERRUPT] = 0, [ROSTER_TASK] = 1, [ROSTER_START] = 2, [ROSTER_IDLE] = 3};
    const roster_entry *x = roster_at(context, *(const uint16_t *)a),
                       *y = roster_at(context, *(const uint16_t *)b);
    if (x->kind != y->kind)
        return ranks[x->kind] - ranks[y->kind];
    return (x->urgency < y->urgency) - (x->urgency > y->urgency);
}

lanes *lanes_new(const timeline_setup *setup, const ruler *stretch)
{
    guint count = setup->roster->entries->len;
    lanes *l = g_new0(lanes, 1);
    l->setup = setup;
    l->stretch = stretch;
    l->order = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    l->members = g_new(member, count);
    l->handlers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    l->running_since_cycle = setup->first_cycle;
    for (guint i = 0; i < count; i++)
        g_array_append_val(l->order, (uint16_t){(uint16_t)i});
    g_array_sort_with_data(l->order, more_urgent, setup->roster);
    for (guint i = 0; i < count; i++)
        l->members[g_array_index(l->order, uint16_t, i)] =
            (member){MIN(i, LANES_MOST - 1), {NEVER, NEVER}};
    return l;
}

void lanes_free(lanes *l)
{
    if (!l)
        return;
    g_array_unref(l->order);
    g_array_unref(l->handlers);
    g_free(l->members);
    g_free(l);
}

static void paint(lanes *l, uint16_t task, state s, uint64_t from_cycle, uint64_t to_cycle)
{
    ruler_paint(l->stretch, &l->lanes[l->members[task].lane].rows[s], from_cycle, to_cycle);
}

static void end_state(lanes *l, const event *e, state s)
{
    uint64_t *since = &l->members[e->task].since_cycle[s];
    if (*since != NEVER)
        paint(l, e->task, s, *since, e->cycle);
    *since = NEVER;
}

static void take(lanes *l, const event *e)
{
    if (l->handlers->len == 0 && l->running != ROSTER_NONE && e->cycle > l->running_since_cycle)
        paint(l, l->running, RUNNING, l->running_since_cycle, e->cycle);
    l->running_since_cycle = e->cycle;
    if (e->kind == EVENT_INTERRUPT) {
        g_array_append_val(l->handlers, e->cycle);
    } else if (e->kind == EVENT_RESUME && l->handlers->len > 0) {
        paint(l, e->task, RUNNING, g_array_index(l->handlers, uint64_t, l->handlers->len - 1),
              e->cycle);
        g_array_set_size(l->handlers, l->handlers->len - 1);
    } else if (e->kind == EVENT_SWITCH) {
        l->running = e->task;
    } else if (e->kind == EVENT_RELEASE) {
        end_state(l, e, READY);
        l->members[e->task].since_cycle[READY] = e->cycle;
        paint(l, e->task, RELEASED, e->cycle, e->cycle);
    } else if (e->kind == EVENT_BLOCK) {
        l->members[e->task].since_cycle[BLOCKED] = e->cycle;
    } else if (e->kind == EVENT_UNBLOCK) {
        end_state(l, e, BLOCKED);
    } else if (e->kind == EVENT_COMPLETE || e->kind == EVENT_ABANDON) {
        end_state(l, e, READY);
        end_state(l, e, BLOCKED);
    } else if (e->kind == EVENT_LOST && l->setup->kernel) {
        l->running = ROSTER_NONE;
    }
}

void lanes_take(lanes *l, const event *events, size_t count)
{
    for (const event *e = events; e < events + count; e++)
        if (EVENT_BIT(e->kind) & LANES_EVENTS)
            take(l, e);
}

plot *lanes_draw(const lanes *l)
{
    static const struct {
        const char *legend, *colour;
        int pixels;
        double rise;
    } styles[STATES] = {[READY] = {"ready", "#b9cfdf", 6, 0},
                        [BLOCKED] = {"waits for a mutex", PLOT_RED, 6, 0},
                        [RUNNING] = {"runs", "#0072b2", 14, 0},
                        [RELEASED] = {"released", "#1d252d", 6, 0.38}};
    static const lane empty;
    guint shown[LANES_MOST], count = 0;
    for (guint i = 0; i < MIN(l->order->len, LANES_MOST); i++)
        if (memcmp(&l->lanes[i], &empty, sizeof empty) != 0)
            shown[count++] = i;
    plot *p = plot_new(PLOT_WIDE_PIXELS, 90 + MAX(count, 1) * LANE_PIXELS, false);
    ruler_draw(l->stretch, p);
    plot_label(p, PLOT_Y, NULL, PLOT_NAMED | PLOT_TIGHT);
    plot_cover(p, PLOT_Y, 0.7);
    plot_cover(p, PLOT_Y, 0.4 - MAX(count, 1));
    for (guint i = 0; i < count; i++) {
        bool shared = shown[i] == LANES_MOST - 1 && l->order->len > LANES_MOST;
        plot_tick(
            p, PLOT_Y, -(double)i,
            shared
                ? "(the others)"
                : roster_at(l->setup->roster, g_array_index(l->order, uint16_t, shown[i]))->name);
    }
    for (int s = 0; s < STATES; s++) {
        plot_layer(p, styles[s].legend, styles[s].legend, "with lines lw %d lc rgb '%s'",
                   styles[s].pixels, styles[s].colour);
        for (guint i = 0; i < count; i++)
            ruler_draw_row(l->stretch, &l->lanes[shown[i]].rows[s], p, styles[s].rise - i);
    }
    return p;
}
