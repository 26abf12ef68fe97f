/* SPDX-License-Identifier: Apache-2.0 */
/* Earliest deadline first, by slack (Guan and Yi).
 *
 * Let all tasks start together, and let L(d) be the end of the busy period of the jobs whose
 * deadlines are at most d. A task's least slack is the least d - L(d) for any d from its own first
 * deadline on. L only grows with d, so a search downwards can leap over most deadlines. */
#include "host/analysis/sched_load.h"

typedef struct {
    const sched_task *tasks;
    size_t count; /* Of those whose first deadline is not past the range in hand. */
    int64_t blocking;
    int64_t *jobs;        /* By task: how many are due by the deadline in hand. */
    int64_t least_window; /* L is at least this, in the range in hand. */
    int64_t slack;        /* The least so far. */
    int64_t budget;
} search;

static int64_t first_deadline(const sched_task *task)
{
    return task->deadline - task->jitter;
}

/* The work that is due by `*deadline`, which moves down to the last real one. */
static int64_t demand(search *s, int64_t *deadline)
{
    int64_t work = s->blocking;
    int64_t last = INT64_MIN;
    for (size_t j = 0; j < s->count; j++) {
        const sched_task *task = &s->tasks[j];
        int64_t later_jobs = (*deadline - first_deadline(task)) / task->period;
        s->jobs[j] = later_jobs + 1;
        work += s->jobs[j] * task->wcet;
        last = MAX(last, first_deadline(task) + later_jobs * task->period);
    }
    s->budget -= 4 * (int64_t)s->count + 4;
    *deadline = last;
    return work;
}

/* L of the deadline in hand, or less if the budget runs out. */
static int64_t busy_period(search *s)
{
    for (int64_t window = s->least_window;;) {
        int64_t work = s->blocking;
        for (size_t j = 0; j < s->count; j++) {
            const sched_task *task = &s->tasks[j];
            bool all = window + task->jitter > (s->jobs[j] - 1) * task->period;
            work += (all ? s->jobs[j] : sched_releases(task, window)) * task->wcet;
        }
        s->budget -= 4 * (int64_t)s->count + 4;
        if (work <= window || s->budget < 0)
            return work;
        window = work;
    }
}

static void search_down(search *s, int64_t first, int64_t last)
{
    for (int64_t deadline = last; deadline >= first && s->budget >= 0;) {
        int64_t end = demand(s, &deadline);
        if (deadline - end < s->slack) {
            end = busy_period(s);
            s->slack = MIN(s->slack, deadline - end);
        }
        deadline = end + s->slack - 1;
    }
}

/* By any deadline d past the first ones, at most share * d plus this much is due. */
static long double excess_of(const sched_task *tasks, size_t count, int64_t blocking)
{
    long double excess = (long double)blocking;
    for (const sched_task *t = tasks; t < tasks + count; t++)
        excess += (long double)MAX(t->period - first_deadline(t), 0) * t->wcet / t->period;
    return excess;
}

/* Searches from the latest first deadline on, in ranges that double, until no less slack can come.
 * Returns false if it has to give up. */
static bool search_up(search *s, const sched_load *load, long double excess)
{
    int64_t start = first_deadline(&s->tasks[s->count - 1]);
    long double idle = 1 - load->share - SCHED_SHARE_ERROR;
    for (int64_t length = 1; length < SCHED_HORIZON; length *= 2) {
        search_down(s, start + length / 2, start + length);
        if (s->budget < 0)
            return false;
        if ((load->hyperperiod != 0 && length >= load->hyperperiod) ||
            (idle > 0 && idle * (start + length) - excess >= s->slack + 1))
            return true;
    }
    return false;
}

void sched_edf(const sched_task *tasks, size_t count, sched_answer *answers)
{
    g_autofree int64_t *jobs = g_new(int64_t, count);
    g_autofree int64_t *blocking = g_new0(int64_t, count + 1); /* By how many tasks count. */
    sched_load load = SCHED_NO_LOAD;
    for (size_t i = 0; i < count; i++) {
        sched_load_add(&load, &tasks[i]);
        blocking[i + 1] = MAX(blocking[i], tasks[i].blocking);
        answers[i].quality = SCHED_UNBOUNDED;
    }
    if (load.over)
        return;
    long double excess = excess_of(tasks, count, blocking[count]);
    bool fits = excess == 0 && (load.hyperperiod != 0 || load.share < 1 - SCHED_SHARE_ERROR);
    search s = {.tasks = tasks, .jobs = jobs, .slack = SCHED_HORIZON, .budget = SCHED_BUDGET};
    /* Upwards first, as each busy period starts the search for the next. */
    g_autofree int64_t *windows = g_new(int64_t, count + 1);
    windows[0] = 1;
    for (s.count = 1; s.count <= count; s.count++) {
        int64_t first = first_deadline(&tasks[s.count - 1]);
        s.blocking = blocking[s.count];
        s.least_window = windows[s.count - 1];
        demand(&s, &first);
        windows[s.count] = busy_period(&s);
    }
    bool exact = true;
    for (s.count = count; s.count > 0; s.count--) {
        const sched_task *task = &tasks[s.count - 1];
        int64_t first = first_deadline(task);
        s.blocking = blocking[s.count];
        s.least_window = windows[s.count];
        s.budget = MAX(s.budget, 0) + SCHED_BUDGET / (int64_t)count;
        search_down(&s, first, first);
        if (s.count == count)
            exact = search_up(&s, &load, excess);
        else
            search_down(&s, first + 1, first_deadline(task + 1) - 1);
        exact = exact && s.budget >= 0;
        sched_quality given_up = fits ? SCHED_IN_TIME : SCHED_AT_LEAST;
        answers[task->index] =
            (sched_answer){exact ? SCHED_EXACT : given_up, task->deadline - s.slack};
    }
}
