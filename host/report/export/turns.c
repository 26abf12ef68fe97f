/* SPDX-License-Identifier: Apache-2.0 */
/* The turns that jobs and interrupts take on the CPU. */
#include "host/report/export/turns.h"

typedef struct turn_job {
    uint64_t instance;
    uint16_t who, task;
    bool open, started, blocked, waiting;
} job;

/* An interrupt may nest in itself, so each of its jobs has a record of its own. */
typedef struct {
    uint64_t count;
    job *of_task;
} history;

static void clear_history(void *element)
{
    g_free(((history *)element)->of_task);
}

static void clear_interrupt(void *element)
{
    g_free(*(job **)element);
}

void turns_init(turns *t, turn_sink *sink, void *context)
{
    *t = (turns){.sink = sink,
                 .context = context,
                 .jobs = g_array_new(FALSE, TRUE, sizeof(history)),
                 .interrupts = g_array_new(FALSE, FALSE, sizeof(job *))};
    g_array_set_clear_func(t->jobs, clear_history);
    g_array_set_clear_func(t->interrupts, clear_interrupt);
}

void turns_clear(turns *t)
{
    g_array_unref(t->jobs);
    g_array_unref(t->interrupts);
}

uint64_t turns_instance(const turns *t, uint16_t who)
{
    uint64_t count = who < t->jobs->len ? g_array_index(t->jobs, history, who).count : 0;
    return count - (count > 0);
}

static job *job_of(const turns *t, uint16_t task)
{
    history *h = SCENE_AT(t->jobs, history, task);
    if (h->of_task == NULL)
        h->of_task = g_memdup2(&(job){.who = task, .task = task}, sizeof(job));
    return h->of_task;
}

static void tell(const turns *t, const job *j, turn_kind kind, mark_edge edge)
{
    t->sink(t->context,
            &(turn){t->cycle, kind, edge, j->who, j->instance, j->task, j == t->holder});
}

static void activate(turns *t, job *j, mark_edge edge)
{
    *j = (job){SCENE_AT(t->jobs, history, j->who)->count++, j->who, j->task, .open = true};
    tell(t, j, TURN_ACTIVATE, edge);
}

static job *due(const turns *t)
{
    guint depth = t->interrupts->len;
    return depth > 0 ? g_array_index(t->interrupts, job *, depth - 1) : job_of(t, t->task);
}

static void settle(turns *t)
{
    job *next = due(t), *last = t->holder;
    t->unsettled = false;
    if (next == last)
        return;
    if (last != NULL) {
        last->waiting = last->blocked && last->who != t->task;
        tell(t, last, last->waiting ? TURN_WAIT : TURN_PREEMPT, EDGE_SEEN);
    }
    if (!next->open)
        activate(t, next, EDGE_CUT);
    tell(t, next, next->started ? TURN_RESUME : TURN_START, EDGE_SEEN);
    next->started = true;
    t->holder = next;
}

static void terminate(turns *t, job *j, mark_edge edge)
{
    if (j == due(t) && edge == EDGE_SEEN)
        settle(t);
    tell(t, j, TURN_TERMINATE, edge);
    j->open = false;
    if (j == t->holder)
        t->holder = NULL;
}

static void take_job(turns *t, const mark *m)
{
    job *j = job_of(t, m->task);
    if (m->kind == MARK_COMPLETE) {
        terminate(t, j, m->edge);
    } else if (m->kind == MARK_RELEASE) {
        if (j->open)
            terminate(t, j, EDGE_CUT);
        activate(t, j, m->edge);
    } else {
        j->blocked = m->kind == MARK_BLOCK;
        if (j->waiting && m->edge == EDGE_SEEN)
            tell(t, j, TURN_RELEASE, m->edge);
        j->waiting = false;
    }
}

/* Several marks of one cycle may make one change of hands, so that waits for the last of them. */
void turns_take_slowly(turns *t, const mark *m)
{
    bool schedules = m->kind >= MARK_INTERRUPT && m->kind <= MARK_UNBLOCK;
    if (t->unsettled && (m->cycle > t->cycle || (!schedules && m->kind < MARK_LOST)))
        settle(t);
    if (!schedules && m->kind != MARK_END)
        return;
    t->cycle = m->cycle;
    t->unsettled = m->kind != MARK_END;
    if (m->kind == MARK_SWITCH) {
        t->task = m->task;
    } else if (m->kind == MARK_INTERRUPT) {
        job *j = g_memdup2(&(job){.who = (uint16_t)m->subject, .task = m->task}, sizeof(job));
        g_array_append_val(t->interrupts, j);
        activate(t, j, m->edge);
    } else if (m->kind == MARK_RESUME) {
        terminate(t, due(t), m->edge);
        g_array_set_size(t->interrupts, t->interrupts->len - 1);
    } else if (m->kind != MARK_END) {
        take_job(t, m);
    }
    for (guint i = 0; m->kind == MARK_END && i < t->jobs->len; i++) {
        job *j = g_array_index(t->jobs, history, i).of_task;
        if (j != NULL && j->open)
            terminate(t, j, EDGE_CUT);
    }
}
