/* SPDX-License-Identifier: Apache-2.0 */
/* Cheddar's event table: which task ran in each unit of time, and when its jobs began and ended. */
#include "host/analysis/cheddar.h"
#include "host/error.h"
#include "host/report/export/scene.h"
#include "host/report/markup.h"
#include "host/timeline/gaps.h"

#include <inttypes.h>

#define USUAL_MOST_UNITS 100000

typedef struct {
    char *reference; /* What follows a tag's name; NULL if the task is not listed. */
    size_t order;    /* The lowest wins a tie. */
    bool unstarted;  /* Its job has not had the CPU yet. */
    uint64_t held_cycles;
} member;

typedef struct {
    scene *scene;
    member *members; /* By roster index. */
    size_t count;
    bool released;
    uint64_t first_cycle, last_cycle, unit_cycles;
    uint64_t cycle; /* So far, time has been shared out. */
    uint16_t running;
} writer;

static void list_tasks(writer *w)
{
    const taskset *set = w->scene->request->tasks;
    for (size_t i = 0; i < w->count; i++) {
        const roster_entry *entry = roster_at(w->scene->roster, i);
        const task_spec *task = set != NULL ? taskset_find(set, entry->name) : NULL;
        bool alone = i == ROSTER_MAIN && recording_setup(w->scene->recording)->kernel == NULL;
        member *m = &w->members[i];
        m->order = task != NULL ? (size_t)(task - taskset_at(set, 0)) : i;
        if (task == NULL && (set != NULL || (entry->kind != ROSTER_TASK && !alone)))
            continue;
        g_autofree char *id = task != NULL ? cheddar_task_id(set, m->order) : NULL;
        g_autofree char *text = markup_html(id != NULL ? id : entry->name);
        m->reference = g_strdup_printf(id != NULL ? " ref=\"%s\">" : ">%s", text);
    }
}

static void find_ends(void *context, const mark *m)
{
    writer *w = context;
    if (m->kind == MARK_RELEASE && m->edge == EDGE_SEEN && !w->released &&
        w->members[m->task].reference != NULL) {
        w->released = true;
        w->first_cycle = m->cycle;
    } else if (m->kind == MARK_END) {
        w->last_cycle = m->cycle;
    }
}

static void put_event(const writer *w, uint64_t cycle, const char *type, const char *tag,
                      const member *m)
{
    if (m->reference == NULL || cycle < w->first_cycle)
        return;
    pen *p = &w->scene->pen;
    char *at = PUT(pen_room(p, SCENE_MARK_BYTES + strlen(m->reference)), "<time_unit>");
    at = put_decimal(at, (cycle - w->first_cycle) / w->unit_cycles);
    at = g_stpcpy(PUT(at, "</time_unit><time_unit_event><type_of_event>"), type);
    at = g_stpcpy(g_stpcpy(PUT(at, "</type_of_event><"), tag), m->reference);
    p->at = PUT(g_stpcpy(PUT(at, "</"), tag), "></time_unit_event>\n");
    if (pen_used(p) >= PEN_FLUSH_BYTES)
        pen_flush(p);
}

/* All that is not listed counts as one, and loses a tie. */
static void end_unit(const writer *w)
{
    const member *most = NULL;
    uint64_t listed_cycles = 0;
    for (const member *m = w->members; m < w->members + w->count; m++) {
        if (m->reference == NULL)
            continue;
        listed_cycles += m->held_cycles;
        if (most == NULL || m->held_cycles > most->held_cycles ||
            (m->held_cycles == most->held_cycles && m->order < most->order))
            most = m;
    }
    if (most != NULL && most->held_cycles >= w->unit_cycles - listed_cycles)
        put_event(w, w->cycle - 1, "RUNNING_TASK", "running_task", most);
    for (size_t i = 0; i < w->count; i++)
        w->members[i].held_cycles = 0;
}

static void put_mark(void *context, const mark *m)
{
    writer *w = context;
    member *running = &w->members[w->running], *own = &w->members[m->task];
    if (m->cycle > w->last_cycle)
        return;
    while (w->cycle < m->cycle && w->scene->pen.failure == 0) {
        if (running->unstarted)
            put_event(w, w->cycle, "START_OF_TASK_CAPACITY", "start_task", running);
        running->unstarted = false;
        uint64_t rest = w->unit_cycles - (w->cycle - w->first_cycle) % w->unit_cycles;
        uint64_t step = MIN(rest, m->cycle - w->cycle);
        running->held_cycles += step;
        w->cycle += step;
        if (step == rest)
            end_unit(w);
    }
    if (m->kind == MARK_SWITCH) {
        w->running = m->task;
    } else if (m->kind == MARK_RELEASE && m->edge == EDGE_SEEN) {
        own->unstarted = m->cycle >= w->first_cycle;
        put_event(w, m->cycle, "TASK_ACTIVATION", "activation_task", own);
    } else if (m->kind == MARK_COMPLETE) {
        own->unstarted = false;
        if (m->edge == EDGE_SEEN)
            put_event(w, m->cycle, "END_OF_TASK_CAPACITY", "end_task", own);
    } else if (m->kind == MARK_LOST) {
        pen_printf(&w->scene->pen, "<!-- lost at cycle %" PRIu64 ": %" PRIu64 " records%s -->\n",
                   m->cycle, MAX(m->value, 1), m->value == 0 ? " or more" : "");
    }
}

static bool write_table(writer *w, timeline_summary *summary, GError **error)
{
    scene *s = w->scene;
    const taskset *set = s->request->tasks;
    list_tasks(w);
    if (!scene_play(s, false, find_ends, w, summary, error))
        return false;
    for (guint i = 0; set != NULL && i < set->tasks->len && !gaps_exist(summary); i++) {
        if (roster_find(s->roster, taskset_at(set, i)->name) == ROSTER_NONE) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "the trace has no task '%s'; 'bystander stats --tasks' lists them",
                        taskset_at(set, i)->name);
            return false;
        }
    }
    uint64_t length = w->last_cycle - w->first_cycle;
    w->unit_cycles = MAX(s->request->unit_cycles, 1);
    while (s->request->unit_cycles == 0 && length / w->unit_cycles > USUAL_MOST_UNITS)
        w->unit_cycles *= 10;
    if (length / w->unit_cycles > INT32_MAX) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "Cheddar counts only 2^31 units: choose a longer --unit, or a shorter window");
        return false;
    }
    s->request->unit_cycles = w->unit_cycles;
    w->cycle = w->first_cycle;
    g_autofree char *origin = scene_origin(s);
    pen_printf(&s->pen,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- Bystander: %s. Time 0 is cycle "
               "%" PRIu64 ", and a unit is %" PRIu64 " cycles. -->\n<event_table>\n",
               origin, w->first_cycle, w->unit_cycles);
    if (!scene_play(s, false, put_mark, w, summary, error))
        return false;
    pen_printf(&s->pen, "</event_table>\n");
    return true;
}

bool event_table_write(scene *s, timeline_summary *summary, GError **error)
{
    /* With a kernel the roster is whole by now. Without, every mark's task is ROSTER_MAIN. */
    size_t count = s->roster->entries->len;
    g_autofree member *members = g_new0(member, count);
    writer w = {
        .scene = s, .members = members, .count = count, .first_cycle = s->request->first_cycle};
    bool written = write_table(&w, summary, error);
    for (size_t i = 0; i < count; i++)
        g_free(members[i].reference);
    return written;
}
