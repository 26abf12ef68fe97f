/* SPDX-License-Identifier: Apache-2.0 */
/* Pairs the events at the ends of spans. */
#include "host/timeline/spans.h"

#define MOST_OPEN (1U << 22)

/* What one object's events do to one span. */
typedef struct {
    uint32_t span;
    uint32_t kinds; /* Of EVENT_BIT. */
    bool opens;
    bool is_local;  /* After a gap, the calls that were open give no events of their locals. */
    bool is_unsure; /* The span has an end whose parts cannot be joined. */
} role;

/* The cycles of a span's starts since its last end. */
typedef struct {
    uint64_t *cycles;
    uint32_t count, room;
} starts;

typedef struct {
    const stage_site *site;
    uint32_t count;       /* Of objects. */
    uint32_t shown_count; /* Of those that are no mere end. */
    GArray **roles;       /* By object, or NULL. Of each span, the end comes before the start. */
    starts *open;         /* By object. */
    bool after_gap;
} spans;

/* A function can have only one object, so an end shares it. So do ends that are the same event,
 * which must close a span before it opens the next. */
static guint index_of(const GPtrArray *objects, const object *end)
{
    guint i = 0;
    for (; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o == end ||
            (o->kind == OBJECT_FUNCTION && end->kind == OBJECT_FUNCTION &&
             o->address == end->address) ||
            (o->kind == end->kind && o->access == end->access && o->address == end->address &&
             o->size_bytes == end->size_bytes && g_str_equal(o->name, end->name)))
            break;
    }
    return i;
}

static void add_ends(GPtrArray *objects, const GPtrArray *ends)
{
    for (guint i = 0; i < ends->len; i++)
        if (index_of(objects, ends->pdata[i]) == objects->len)
            g_ptr_array_add(objects, ends->pdata[i]);
}

GPtrArray *spans_add_ends(const timeline_setup *setup, timeline_setup *wider)
{
    GPtrArray *objects = g_ptr_array_new();
    g_ptr_array_extend(objects, (GPtrArray *)setup->objects, NULL, NULL);
    for (guint i = 0; i < setup->objects->len; i++) {
        const object *o = setup->objects->pdata[i];
        if (o->kind == OBJECT_SPAN) {
            add_ends(objects, o->from);
            add_ends(objects, o->to);
        }
    }
    *wider = *setup;
    wider->objects = objects;
    wider->end_count = objects->len - setup->objects->len;
    return objects;
}

static uint32_t kinds_of(const object *end)
{
    if (end->kind == OBJECT_FUNCTION)
        return EVENT_BIT((end->access & OBJECT_EXITS) != 0 ? EVENT_EXIT : EVENT_ENTER);
    if (end->field_count > 0)
        return EVENT_BIT(EVENT_READ) | EVENT_BIT(EVENT_WRITE);
    return EVENT_BIT(end->address_count > 0 ? EVENT_HIT : EVENT_DEEPER);
}

static uint32_t add_roles(spans *s, uint32_t span, const GPtrArray *ends, bool opens)
{
    uint32_t kinds = 0;
    for (guint i = 0; i < ends->len; i++) {
        GArray **list = &s->roles[index_of(s->site->setup->objects, ends->pdata[i])];
        if (*list == NULL)
            *list = g_array_new(FALSE, FALSE, sizeof(role));
        role r = {span, kinds_of(ends->pdata[i]), opens,
                  ((const object *)ends->pdata[i])->kind == OBJECT_LOCAL,
                  (s->site->setup->unsure_objects & TIMELINE_OBJECT_BIT(span)) != 0};
        g_array_append_val(*list, r);
        kinds |= r.kinds;
    }
    return kinds;
}

static void *create(stage_site *site)
{
    const GPtrArray *objects = site->setup->objects;
    spans *s = NULL;
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->kind != OBJECT_SPAN)
            continue;
        if (s == NULL) {
            s = g_new(spans, 1);
            *s = (spans){site,
                         objects->len,
                         objects->len - site->setup->end_count,
                         g_new0(GArray *, objects->len),
                         g_new0(starts, objects->len),
                         false};
        }
        site->events |= EVENT_BIT(EVENT_LOST) | EVENT_BIT(EVENT_UNFINISHED) |
                        EVENT_BIT(EVENT_UNSURE) | EVENT_BIT(EVENT_MISSED);
        site->events |= add_roles(s, i, o->to, false);
        site->events |= add_roles(s, i, o->from, true);
    }
    return s;
}

static inline void put(const spans *s, const event *cause, uint32_t span, event_kind kind,
                       uint64_t cycles, bool outermost)
{
    event *e = outlet_claim(s->site->next, kind);
    if (e == NULL)
        return;
    *e = (event){.cycle = cause->cycle,
                 .value = cycles,
                 .object = span,
                 .task = cause->task,
                 .kind = (uint8_t)kind,
                 .outermost = outermost};
    outlet_send(s->site->next);
}

static inline void close_span(const spans *s, const event *e, uint32_t span, event_kind kind)
{
    starts *open = &s->open[span];
    for (uint32_t i = 0; i < open->count; i++)
        put(s, e, span, kind, e->cycle - open->cycles[i], i == 0);
    open->count = 0;
}

static void open_span(const spans *s, const event *e, uint32_t span)
{
    starts *open = &s->open[span];
    if (open->count == MOST_OPEN) {
        put(s, e, span, EVENT_SPAN_CUT, 0, false);
        return;
    }
    if (open->count == open->room) {
        open->room = MAX(4, 2 * open->room);
        open->cycles = g_renew(uint64_t, open->cycles, open->room);
    }
    open->cycles[open->count++] = e->cycle;
}

/* An end that may not have happened is a span's start, or end, that may not have. */
static void doubt_roles(const spans *s, const event *e, const GArray *roles)
{
    for (guint i = 0; i < roles->len && !e->untimed; i++) {
        const role *r = &g_array_index(roles, role, i);
        event span = {.cycle = e->cycle, .object = r->span, .task = e->task};
        span.kind = r->opens ? EVENT_SPAN_CUT : EVENT_SPAN;
        if ((r->kinds & e->untold_kinds) != 0 && (r->opens || s->open[r->span].count > 0))
            outlet_put_as_is(s->site->next, event_unsure(span));
    }
}

static void play_roles(const spans *s, const event *e, const GArray *roles)
{
    bool early = event_is_untimed(e);
    for (guint i = 0; i < roles->len; i++) {
        const role *r = &g_array_index(roles, role, i);
        if (e->kind == EVENT_UNFINISHED && r->kinds == EVENT_BIT(EVENT_EXIT) && !r->opens)
            close_span(s, e, r->span, EVENT_SPAN_CUT); /* Its end may have passed unseen. */
        else if ((r->kinds & EVENT_BIT(e->kind)) == 0)
            continue;
        else if (!r->opens)
            close_span(s, e, r->span,
                       early || (r->is_local && s->after_gap) ? EVENT_SPAN_CUT : EVENT_SPAN);
        else if (early || r->is_unsure)
            put(s, e, r->span, EVENT_SPAN_CUT, 0, false);
        else
            open_span(s, e, r->span);
    }
}

static G_GNUC_NO_INLINE void miss_ends(const spans *s, const event *e)
{
    for (uint32_t i = 0; i < s->count; i++) {
        for (guint k = 0; s->roles[i] != NULL && k < s->roles[i]->len; k++) {
            const role *r = &g_array_index(s->roles[i], role, k);
            if (!r->opens && (r->kinds & e->untold_kinds) != 0)
                close_span(s, e, r->span, EVENT_SPAN_CUT);
        }
    }
}

/* Each part of a value that could not be joined has been taken for an end. */
static G_GNUC_NO_INLINE void spread_doubt(const spans *s)
{
    timeline_summary *summary = s->site->summary;
    const uint64_t unsure = summary->unsure_objects;
    for (uint32_t i = 0; i < s->count; i++) {
        for (guint k = 0; s->roles[i] != NULL && k < s->roles[i]->len; k++) {
            const role *r = &g_array_index(s->roles[i], role, k);
            if ((r->kinds & EVENT_BIT(EVENT_WRITE)) != 0 && (unsure & TIMELINE_OBJECT_BIT(i)) != 0)
                summary->unsure_objects |= TIMELINE_OBJECT_BIT(r->span);
        }
    }
}

static void pass(void *state, const event *events, size_t count)
{
    spans *s = state;
    for (const event *e = events; e < events + count; e++) {
        s->after_gap |= e->kind == EVENT_LOST;
        if (e->kind == EVENT_MISSED)
            miss_ends(s, e);
        if (e->kind == EVENT_LOST || e->kind == EVENT_END)
            for (uint32_t i = 0; i < s->shown_count; i++)
                close_span(s, e, i, EVENT_SPAN_CUT);
        for (uint32_t i = 0; e->kind == EVENT_TIME && i < s->shown_count; i++)
            if (s->open[i].count > 0)
                put(s, e, i, EVENT_TIME, e->cycle - s->open[i].cycles[0], true);
        if (e->object < s->shown_count || e->object >= s->count)
            outlet_put_as_is(s->site->next, *e);
        if (e->object < s->count && s->roles[e->object] != NULL)
            (e->kind == EVENT_UNSURE ? doubt_roles : play_roles)(s, e, s->roles[e->object]);
    }
    if (events[count - 1].kind == EVENT_END)
        spread_doubt(s);
}

static void destroy(void *state)
{
    spans *s = state;
    for (uint32_t i = 0; i < s->count; i++) {
        g_clear_pointer(&s->roles[i], g_array_unref);
        g_free(s->open[i].cycles);
    }
    g_free((void *)s->roles);
    g_free(s->open);
    g_free(s);
}

const stage spans_stage = {.create = create, .pass = pass, .destroy = destroy};
