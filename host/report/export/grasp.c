/* SPDX-License-Identifier: Apache-2.0 */
/* A Grasp trace, which is a Tcl script. Its times are cycles. */
#include "host/report/export/turns.h"
#include "host/report/markup.h"

#include <inttypes.h>

/* An id is a letter and an index: t in the roster, f an object, v a channel, l the losses. */

typedef struct {
    scene *scene;
    pen_clock clock;
    turns turns;
    GArray *tasks, *objects, *channels; /* Of bool: whether each has been declared. */
    uint64_t hits, gaps;
} writer;

/* One word of Tcl, in which nothing is substituted. */
static char *word(const char *name)
{
    g_autofree char *visible = markup_visible(name);
    GString *text = g_string_new("\"");
    for (const char *at = visible; *at != '\0'; at++) {
        if (strchr("\\\"$[]{}", *at) != NULL)
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at);
    }
    return g_string_free(g_string_append_c(text, '"'), FALSE);
}

static inline bool is_new(GArray *declared, guint index)
{
    bool *known = SCENE_AT(declared, bool, index), was_known = *known;
    *known = true;
    return !was_known;
}

/* "plot TIME" and " ID.INSTANCE", which the lines of one mark share. */
typedef struct {
    char time[2 * PEN_SHORT_BYTES], job[2 * PEN_SHORT_BYTES];
    size_t time_bytes, job_bytes, id_bytes;
} plot;

static inline void aim(writer *w, plot *p, uint64_t cycle, char letter, uint32_t index,
                       uint64_t instance)
{
    p->time_bytes = (size_t)(put_time(PUT(p->time, "plot "), &w->clock, cycle) - p->time);
    p->job[0] = ' ';
    p->job[1] = letter;
    char *at = put_decimal(p->job + 2, index);
    p->id_bytes = (size_t)(at - p->job);
    p->job_bytes = (size_t)(put_decimal(PUT(at, "."), instance) - p->job);
}

static inline char *put_plot(const writer *w, const plot *p, const char *action)
{
    char *at = pen_room(&w->scene->pen, SCENE_MARK_BYTES);
    memcpy(at, p->time, PEN_SHORT_BYTES);
    at = put_bytes(at + p->time_bytes, action, strlen(action));
    memcpy(at, p->job, PEN_SHORT_BYTES + 8);
    return at + p->job_bytes;
}

static inline void plot_job(const writer *w, const plot *p, const char *action)
{
    w->scene->pen.at = PUT(put_plot(w, p, action), "\n");
}

static inline void plot_arrival(const writer *w, const plot *p)
{
    char *at = put_plot(w, p, " jobArrived");
    memcpy(at, p->job, 16);
    w->scene->pen.at = PUT(at + p->id_bytes, "\n");
}

/* Grasp puts the lowest number first: interrupts, then tasks by urgency, then all else. */
static void declare_task(const writer *w, uint16_t who)
{
    scene *s = w->scene;
    const roster_entry *entry = roster_at(s->roster, who);
    bool interrupt = entry->kind == ROSTER_INTERRUPT;
    unsigned rank = !interrupt;
    for (guint i = 0; !interrupt && i < s->roster->entries->len; i++) {
        const roster_entry *other = roster_at(s->roster, i);
        rank += other->has_priority && (!entry->has_priority || other->urgency > entry->urgency);
    }
    pen_printf(&s->pen, "newTask t%u -priority %u%s -name %s\n", who, rank,
               interrupt ? " -kind isr" : "", scene_label(s, s->roster_labels, who)->bytes);
}

static void put_turn(void *context, const turn *t)
{
    writer *w = context;
    if (is_new(w->tasks, t->who))
        declare_task(w, t->who);
    plot p = {0};
    aim(w, &p, t->cycle, 't', t->who, t->instance);
    if (t->kind == TURN_ACTIVATE)
        plot_arrival(w, &p);
    else if (t->kind == TURN_START || t->kind == TURN_RESUME)
        plot_job(w, &p, " jobResumed");
    else if (t->kind == TURN_TERMINATE && t->edge == EDGE_SEEN)
        plot_job(w, &p, " jobCompleted");
    else if (t->running)
        plot_job(w, &p, " jobPreempted");
}

/* A buffer with one place shows the latest value. */
static void put_value(const writer *w, const mark *m, char letter, GArray *declared,
                      const GPtrArray *labels, const char *value)
{
    pen *p = &w->scene->pen;
    g_autofree char *id = g_strdup_printf("%c%u", letter, m->subject);
    g_autofree char *text = word(value);
    if (is_new(declared, m->subject))
        pen_printf(p, "newBuffer %s -name %s\nbufferplot %" PRIu64 " resize %s 1\n", id,
                   scene_label(w->scene, labels, m->subject)->bytes, m->cycle, id);
    else
        pen_printf(p, "bufferplot %" PRIu64 " pop %s\n", m->cycle, id);
    pen_printf(p, "bufferplot %" PRIu64 " push %s %s\n", m->cycle, id, text);
}

static G_GNUC_NO_INLINE void put_other(writer *w, const mark *m)
{
    scene *s = w->scene;
    g_autofree char *value = NULL;
    if (m->kind == MARK_READ || m->kind == MARK_WRITE) {
        value = scene_value_text(s, m);
        put_value(w, m, 'v', w->channels, s->channel_labels, value);
    } else if (m->kind == MARK_SPAN && m->cycle <= s->request->last_cycle) {
        value = m->edge == EDGE_SEEN ? g_strdup_printf("%" PRIu64, m->value)
                                     : g_strdup(EDGE_NAMES[m->edge]);
        put_value(w, m, 'f', w->objects, s->object_labels, value);
    } else if (m->kind == MARK_LOST) {
        if (w->gaps++ == 0)
            pen_printf(&s->pen, "newTask l0 -priority 0 -name \"(lost)\"\n");
        plot p = {0};
        aim(w, &p, m->cycle, 'l', 0, w->gaps - 1);
        plot_arrival(w, &p);
    }
}

static void put_mark(void *context, const mark *m)
{
    writer *w = context;
    scene *s = w->scene;
    turns_take(&w->turns, m);
    if (m->kind > MARK_EXIT && m->kind != MARK_HIT) {
        put_other(w, m);
        return;
    }
    if (G_UNLIKELY(is_new(w->objects, m->subject)))
        pen_printf(&s->pen, "newTask f%u -priority %u -name %s\n", m->subject,
                   ROSTER_NONE + m->subject, scene_label(s, s->object_labels, m->subject)->bytes);
    plot p;
    aim(w, &p, m->cycle, 'f', m->subject, m->kind == MARK_HIT ? w->hits++ : m->call->instance);
    if (m->kind != MARK_EXIT) {
        plot_arrival(w, &p);
        plot_job(w, &p, " jobResumed");
    }
    if (m->kind != MARK_ENTER && m->edge == EDGE_SEEN)
        plot_job(w, &p, " jobCompleted");
    else if (m->kind != MARK_ENTER)
        plot_job(w, &p, " jobPreempted");
}

bool grasp_write(scene *s, timeline_summary *summary, GError **error)
{
    g_autoptr(GArray) tasks = g_array_new(FALSE, TRUE, sizeof(bool));
    g_autoptr(GArray) objects = g_array_new(FALSE, TRUE, sizeof(bool));
    g_autoptr(GArray) channels = g_array_new(FALSE, TRUE, sizeof(bool));
    g_autofree char *origin = scene_origin(s);
    writer w = {.scene = s, .tasks = tasks, .objects = objects, .channels = channels};
    turns_init(&w.turns, put_turn, &w);
    s->escape = word;
    pen_printf(&s->pen, "# Bystander: %s. Times are cycles.\n", origin);
    bool played = scene_play(s, true, put_mark, &w, summary, error);
    turns_clear(&w.turns);
    return played;
}
