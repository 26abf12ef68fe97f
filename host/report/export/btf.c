/* SPDX-License-Identifier: Apache-2.0 */
/* The Best Trace Format: tasks and interrupts are processes, and functions are runnables. */
#include "host/report/export/turns.h"

#include <inttypes.h>

static const char *const TURNS[] = {
    [TURN_ACTIVATE] = "activate",  [TURN_START] = "start", [TURN_RESUME] = "resume",
    [TURN_PREEMPT] = "preempt",    [TURN_WAIT] = "wait",   [TURN_RELEASE] = "release",
    [TURN_TERMINATE] = "terminate"};

typedef struct {
    scene *scene;
    time_scale scale;
    pen_clock clock;
    turns turns;
    label *core;
    uint16_t holder;
    /* ",OWNER,INSTANCE,R," for the latest call's owner, or NULL. */
    label *caller;
    uint16_t caller_index;
} writer;

/* BTF has no quotes, and a spreadsheet may open it. */
static char *field_text(const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, "[]():", FALSE);
    return escaped[0] == '-' ? g_strconcat("%2D", escaped + 1, NULL) : g_steal_pointer(&escaped);
}

static inline char *begin_line(writer *w, uint64_t cycle, size_t more_bytes)
{
    return put_time(pen_room(&w->scene->pen, SCENE_MARK_BYTES + more_bytes), &w->clock,
                    time_scale_apply(&w->scale, cycle));
}

typedef struct {
    const label *name;
    uint64_t instance;
} entity;

static char *put_entity(char *at, entity e)
{
    return PUT(put_decimal(PUT(put_label(PUT(at, ","), e.name), ","), e.instance), ",");
}

/* `note` may be NULL. */
static void put_line(writer *w, uint64_t cycle, entity source, const char *type, entity target,
                     const char *action, const char *note)
{
    char *at = begin_line(w, cycle,
                          source.name->size_bytes + target.name->size_bytes +
                              (note != NULL ? strlen(note) : 0));
    at = g_stpcpy(put_entity(g_stpcpy(put_entity(at, source), type), target), action);
    w->scene->pen.at = PUT(note != NULL ? g_stpcpy(PUT(at, ","), note) : at, "\n");
}

static const char *note_of(mark_edge edge)
{
    return edge == EDGE_SEEN ? NULL : EDGE_NAMES[edge];
}

static entity process(writer *w, uint16_t who)
{
    return (entity){scene_label(w->scene, w->scene->roster_labels, who),
                    turns_instance(&w->turns, who)};
}

static void suspend(writer *w, uint64_t cycle, open_call *c, bool suspended)
{
    if (c->suspended != suspended)
        put_line(w, cycle, process(w, c->owner), "R",
                 (entity){scene_label(w->scene, w->scene->object_labels, c->object), c->instance},
                 suspended ? "suspend" : "resume", NULL);
    c->suspended = suspended;
}

/* A process's runnables leave the CPU with it, and come back with it. */
static void suspend_all(writer *w, const turn *t, bool suspended)
{
    const GArray *tasks = w->scene->tasks;
    const task_state *state =
        t->task < tasks->len ? &g_array_index(tasks, task_state, t->task) : NULL;
    for (size_t i = 0; state != NULL && i < state->depth; i++)
        if (state->calls[i].owner == t->who)
            suspend(w, t->cycle, &state->calls[i], suspended);
}

static void put_turn(void *context, const turn *t)
{
    writer *w = context;
    scene *s = w->scene;
    if (t->running)
        suspend_all(w, t, true);
    put_line(w, t->cycle, (entity){w->core, 0},
             roster_at(s->roster, t->who)->kind == ROSTER_INTERRUPT ? "I" : "T",
             (entity){scene_label(s, s->roster_labels, t->who), t->instance}, TURNS[t->kind],
             note_of(t->edge));
    if (t->kind == TURN_START || t->kind == TURN_RESUME) {
        suspend_all(w, t, false);
        w->holder = t->who;
    }
    g_clear_pointer(&w->caller, g_free);
}

static G_GNUC_NO_INLINE void name_caller(writer *w, uint16_t owner)
{
    entity e = process(w, owner);
    g_autofree char *text = g_strdup_printf(",%s,%" PRIu64 ",R,", e.name->bytes, e.instance);
    g_free(w->caller);
    w->caller = label_new(text);
    w->caller_index = owner;
}

static G_GNUC_NO_INLINE void put_other(writer *w, const mark *m)
{
    scene *s = w->scene;
    g_autofree char *note = NULL;
    if (m->kind == MARK_READ || m->kind == MARK_WRITE) {
        g_autofree char *value = scene_value_text(s, m);
        note = g_uri_escape_string(value, "[]():+", FALSE);
        put_line(w, m->cycle, m->edge == EDGE_CUT ? (entity){w->core, 0} : process(w, w->holder),
                 "SIG", (entity){scene_label(s, s->channel_labels, m->subject), 0},
                 m->kind == MARK_READ ? "read" : "write", note);
    } else if (m->kind == MARK_LOST) {
        g_autofree label *lost = label_new("(lost)");
        note = m->value > 0 ? g_strdup_printf("%" PRIu64, m->value) : g_strdup("unknown");
        put_line(w, m->cycle, (entity){w->core, 0}, "STI", (entity){lost, 0}, "trigger", note);
    } else if ((m->kind == MARK_HIT || m->kind == MARK_SPAN) &&
               m->cycle <= s->request->last_cycle) {
        if (m->kind == MARK_SPAN && m->edge == EDGE_SEEN)
            note = g_strdup_printf("%" PRIu64, m->value);
        put_line(w, m->cycle, process(w, w->holder), "STI",
                 (entity){scene_label(s, s->object_labels, m->subject), 0}, "trigger",
                 note != NULL ? note : note_of(m->edge));
    }
}

static void put_mark(void *context, const mark *m)
{
    writer *w = context;
    turns_take(&w->turns, m);
    if (m->kind > MARK_EXIT) {
        put_other(w, m);
        return;
    }
    if (G_UNLIKELY(m->call->suspended) && m->edge == EDGE_SEEN)
        suspend(w, m->cycle, m->call, false);
    if (G_UNLIKELY(w->caller == NULL || w->caller_index != m->call->owner))
        name_caller(w, m->call->owner);
    const label *name = scene_label(w->scene, w->scene->object_labels, m->subject);
    char *at = begin_line(w, m->cycle, w->caller->size_bytes + name->size_bytes);
    at = put_decimal(PUT(put_label(put_label(at, w->caller), name), ","), m->call->instance);
    at = m->kind == MARK_ENTER ? PUT(at, ",start") : PUT(at, ",terminate");
    if (G_UNLIKELY(m->edge != EDGE_SEEN))
        at = g_stpcpy(PUT(at, ","), EDGE_NAMES[m->edge]);
    w->scene->pen.at = PUT(at, "\n");
    if (G_UNLIKELY(m->edge == EDGE_CUT) && m->kind == MARK_ENTER)
        suspend(w, m->cycle, m->call, m->call->owner != w->holder);
}

bool btf_write(scene *s, timeline_summary *summary, GError **error)
{
    g_autofree label *core = label_new("Core_0");
    g_autofree char *origin = scene_origin(s);
    writer w = {.scene = s, .scale = time_scale_of(s, 9, 12, 3), .core = core};
    turns_init(&w.turns, put_turn, &w);
    s->escape = field_text;
    pen_printf(&s->pen, "#version 2.2.0\n#creator Bystander\n#timescale %s\n# %s\n",
               w.scale.digits == 9 ? "ns" : "ps", origin);
    bool played = scene_play(s, true, put_mark, &w, summary, error);
    turns_clear(&w.turns);
    g_free(w.caller);
    return played;
}
