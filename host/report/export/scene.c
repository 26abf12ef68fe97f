/* SPDX-License-Identifier: Apache-2.0 */
/* Turns events into the marks of a window. */
#include "host/report/export/scene.h"

#include "host/error.h"

#include <inttypes.h>

/* An interrupt's cause is sure only at its end, so events wait for that. One that outlasts so many
 * keeps the name of its vector. */
#define MOST_WAITING_EVENTS (1U << 17)

static const value_field ADDRESS = {.size_bytes = 4, .width_bits = 32, .kind = VALUE_POINTER};

typedef enum {
    BEFORE,
    INSIDE,
    AFTER,
} phase;

typedef struct {
    scene *scene;
    mark_sink *sink;
    void *context;
    phase phase;
    uint64_t limit_cycle; /* The phase may change at this cycle. */
    uint16_t running;
    uint64_t *calls;    /* By object: how many have begun. */
    GArray *interrupts; /* Of uint16_t: those that are open. */
    GArray *waiting;    /* Of event. */
    GArray *unsure;     /* Of guint: the places in `waiting` of interrupts that have not ended. */
} player;

static inline void give(const player *p, const mark *m)
{
    p->sink(p->context, m);
    if (G_UNLIKELY(pen_used(&p->scene->pen) >= PEN_FLUSH_BYTES))
        pen_flush(&p->scene->pen);
}

static inline void show(const player *p, mark m)
{
    if (G_LIKELY(p->phase == INSIDE))
        give(p, &m);
}

static inline task_state *state_of(const player *p, uint16_t task)
{
    return SCENE_AT(p->scene->tasks, task_state, task);
}

static inline mark call_mark(open_call *c, uint16_t task, mark m)
{
    m.call = c;
    m.subject = c->object;
    m.task = task;
    return m;
}

static void show_cut(const player *p, mark_kind kind, uint64_t cycle, uint32_t subject, size_t task)
{
    show(p,
         (mark){cycle, .subject = subject, .task = (uint16_t)task, .kind = kind, .edge = EDGE_CUT});
}

static void open_window(player *p)
{
    const scene *s = p->scene;
    uint64_t cycle = s->request->first_cycle;
    p->phase = INSIDE;
    p->limit_cycle = s->request->last_cycle;
    show_cut(p, MARK_SWITCH, cycle, ROSTER_NONE, p->running);
    for (guint i = 0; i < s->tasks->len; i++) {
        if (state_of(p, (uint16_t)i)->in_job)
            show_cut(p, MARK_RELEASE, cycle, 0, i);
        if (state_of(p, (uint16_t)i)->blocked)
            show_cut(p, MARK_BLOCK, cycle, 0, i);
    }
    for (guint i = 0; i < p->interrupts->len; i++)
        show_cut(p, MARK_INTERRUPT, cycle, g_array_index(p->interrupts, uint16_t, i), p->running);
    for (guint i = 0; i < s->tasks->len; i++) {
        const task_state *t = state_of(p, (uint16_t)i);
        for (size_t j = 0; j < t->depth; j++)
            show(p, call_mark(&t->calls[j], (uint16_t)i,
                              (mark){cycle, .kind = MARK_ENTER, .edge = EDGE_CUT}));
    }
    for (guint i = 0; i < s->channels->len; i++) {
        const channel *c = s->channels->pdata[i];
        if (c->known)
            show(p, (mark){cycle, c->value, .subject = i, .task = p->running, .kind = MARK_WRITE,
                           .edge = EDGE_CUT});
    }
}

static void close_window(player *p, uint64_t cycle)
{
    for (guint i = 0; i < p->scene->tasks->len; i++) {
        task_state *t = state_of(p, (uint16_t)i);
        for (; t->depth > 0; t->depth--)
            show(p, call_mark(&t->calls[t->depth - 1], (uint16_t)i,
                              (mark){cycle, .kind = MARK_EXIT, .edge = EDGE_CUT}));
    }
    for (guint i = p->interrupts->len; i-- > 0;)
        show_cut(p, MARK_RESUME, cycle, g_array_index(p->interrupts, uint16_t, i), p->running);
    for (guint i = 0; i < p->scene->tasks->len; i++) {
        if (state_of(p, (uint16_t)i)->blocked)
            show_cut(p, MARK_UNBLOCK, cycle, 0, i);
        if (state_of(p, (uint16_t)i)->in_job)
            show_cut(p, MARK_COMPLETE, cycle, 0, i);
    }
    show(p, (mark){cycle, .task = p->running, .kind = MARK_END});
    p->phase = AFTER;
    p->limit_cycle = 0;
}

static channel *channel_of(scene *s, const event *e)
{
    bool stack = e->kind == EVENT_DEEPER;
    const object *o = s->objects->pdata[e->object];
    const value_field *field = stack ? &ADDRESS : &o->fields[e->field];
    channel key = {.field = field, .element = stack ? 0 : e->element};
    channel *c = g_hash_table_lookup(s->channel_set, &key);
    if (c != NULL)
        return c;
    GString *name = g_string_new(o->name);
    if (!stack)
        value_append_path(name, field, e->element);
    c = g_new(channel, 1);
    *c = (channel){field, key.element, s->channels->len, g_string_free(name, FALSE), false, 0};
    g_ptr_array_add(s->channels, c);
    g_hash_table_add(s->channel_set, c);
    return c;
}

static void forget_values(const scene *s)
{
    for (guint i = 0; i < s->channels->len; i++)
        ((channel *)s->channels->pdata[i])->known = false;
}

static void take_access(const player *p, const event *e, mark m)
{
    channel *c = channel_of(p->scene, e);
    c->known = e->kind == EVENT_DEEPER || !e->unknown;
    c->value = e->value;
    m.subject = c->index;
    m.kind = e->kind == EVENT_READ ? MARK_READ : MARK_WRITE;
    m.edge = c->known ? EDGE_SEEN : EDGE_UNSEEN;
    show(p, m);
}

static void take_interrupt(player *p, const event *e, mark m)
{
    GArray *open = p->interrupts;
    m.task = p->running;
    if (e->kind == EVENT_INTERRUPT) {
        g_array_append_val(open, e->task);
        m.kind = MARK_INTERRUPT;
        m.edge = e->continued ? EDGE_CONTINUED : EDGE_SEEN;
        m.subject = e->task;
    } else if (open->len > 0) {
        m.kind = MARK_RESUME;
        m.edge = e->value == 0 ? EDGE_UNSEEN : EDGE_SEEN;
        m.subject = g_array_index(open, uint16_t, open->len - 1);
        g_array_set_size(open, open->len - 1);
    } else {
        return;
    }
    show(p, m);
}

static void take_job(const player *p, const event *e, mark m)
{
    task_state *t = state_of(p, e->task);
    m.edge = e->kind == EVENT_ABANDON ? EDGE_UNSEEN : EDGE_SEEN;
    if (t->blocked != (e->kind == EVENT_BLOCK) && t->in_job) {
        t->blocked = !t->blocked;
        m.kind = t->blocked ? MARK_BLOCK : MARK_UNBLOCK;
        show(p, m);
    }
    if (e->kind != EVENT_BLOCK && e->kind != EVENT_UNBLOCK &&
        t->in_job != (e->kind == EVENT_RELEASE)) {
        t->in_job = !t->in_job;
        m.kind = t->in_job ? MARK_RELEASE : MARK_COMPLETE;
        show(p, m);
    }
}

static void take_span(const player *p, const event *e)
{
    if (e->cycle - e->value <= p->scene->request->last_cycle && p->phase != BEFORE)
        give(p,
             &(mark){e->cycle, e->value, .subject = e->object, .task = e->task, .kind = MARK_SPAN,
                     .edge = e->kind == EVENT_SPAN ? EDGE_SEEN : EDGE_UNSEEN});
}

static G_GNUC_NO_INLINE void take_other(player *p, const event *e)
{
    mark m = {e->cycle, e->value, .subject = e->object, .task = e->task};
    switch (e->kind) {
    case EVENT_INTERRUPT:
    case EVENT_RESUME:
        take_interrupt(p, e, m);
        return;
    case EVENT_READ:
    case EVENT_WRITE:
    case EVENT_DEEPER:
        take_access(p, e, m);
        return;
    case EVENT_SPAN:
    case EVENT_SPAN_CUT:
        take_span(p, e);
        return;
    case EVENT_END:
        if (p->phase == INSIDE)
            close_window(p, e->cycle);
        return;
    case EVENT_SWITCH:
        m.kind = MARK_SWITCH;
        m.subject = p->running;
        p->running = e->task;
        break;
    case EVENT_HIT:
        m.kind = MARK_HIT;
        break;
    case EVENT_LOST:
        m.kind = MARK_LOST;
        forget_values(p->scene);
        break;
    default:
        take_job(p, e, m);
        return;
    }
    show(p, m);
}

/* Returns whether the event is still to be taken. */
static G_GNUC_NO_INLINE bool cross_edges(player *p, const event *e)
{
    const export_request *request = p->scene->request;
    if (p->phase == BEFORE)
        open_window(p);
    if (p->phase == INSIDE && e->cycle > request->last_cycle)
        close_window(p, request->last_cycle);
    return p->phase == INSIDE || e->kind == EVENT_SPAN || e->kind == EVENT_SPAN_CUT;
}

static inline void take(player *p, const event *e)
{
    if (G_UNLIKELY(e->cycle >= p->limit_cycle) && !cross_edges(p, e))
        return;
    if (e->kind > EVENT_UNFINISHED) {
        take_other(p, e);
        return;
    }
    task_state *t = state_of(p, e->task);
    if (e->kind == EVENT_ENTER) {
        if (G_UNLIKELY(t->depth == t->room)) {
            t->room = 2 * t->room + 16;
            t->calls = g_renew(open_call, t->calls, t->room);
        }
        const GArray *open = p->interrupts;
        open_call c = {p->calls[e->object]++, e->object,
                       open->len > 0 ? g_array_index(open, uint16_t, open->len - 1) : e->task,
                       false};
        show(p, call_mark(&c, e->task, (mark){e->cycle, .kind = MARK_ENTER}));
        t->calls[t->depth++] = c;
    } else if (t->depth > 0) {
        show(p, call_mark(&t->calls[t->depth - 1], e->task,
                          (mark){e->cycle, e->value, .kind = MARK_EXIT,
                                 .edge = e->kind == EVENT_EXIT ? EDGE_SEEN : EDGE_UNSEEN}));
        t->depth--;
    }
}

static G_GNUC_NO_INLINE void wait_for_cause(player *p, const event *e)
{
    GArray *unsure = p->unsure;
    if (e->kind == EVENT_INTERRUPT) {
        g_array_append_val(unsure, p->waiting->len);
    } else if (e->kind == EVENT_RESUME) {
        guint place = g_array_index(unsure, guint, unsure->len - 1);
        g_array_index(p->waiting, event, place).task = e->task;
        g_array_set_size(unsure, unsure->len - 1);
    }
    g_array_append_vals(p->waiting, e, 1);
    if (unsure->len > 0 && p->waiting->len < MOST_WAITING_EVENTS && e->kind != EVENT_END)
        return;
    for (guint i = 0; i < p->waiting->len; i++)
        take(p, &g_array_index(p->waiting, event, i));
    g_array_set_size(p->waiting, 0);
    g_array_set_size(unsure, 0);
}

static bool take_events(void *context, const event *events, size_t count)
{
    player *p = context;
    for (const event *e = events; e < events + count; e++) {
        if (G_UNLIKELY(e->kind == EVENT_INTERRUPT || p->unsure->len > 0))
            wait_for_cause(p, e);
        else
            take(p, e);
    }
    return p->scene->pen.failure == 0;
}

bool scene_play(scene *s, bool calls, mark_sink *sink, void *context, timeline_summary *summary,
                GError **error)
{
    g_autofree uint64_t *counts = g_new0(uint64_t, s->objects->len);
    g_autoptr(GArray) interrupts = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(event));
    g_autoptr(GArray) unsure = g_array_new(FALSE, FALSE, sizeof(guint));
    player p = {s,           sink,   context,    BEFORE,  s->request->first_cycle,
                ROSTER_MAIN, counts, interrupts, waiting, unsure};
    g_array_set_size(s->tasks, 0);
    forget_values(s);
    uint32_t of_calls =
        EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_UNFINISHED);
    if (!recording_play_in_hindsight(s->recording, calls ? EVENT_ALL : EVENT_ALL & ~of_calls,
                                     take_events, &p, summary, error))
        return false;
    if (p.phase == BEFORE)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the trace ends at cycle %" PRIu64 ", before the window begins at %" PRIu64,
                    summary->end_cycle, s->request->first_cycle);
    return p.phase != BEFORE;
}
