/* SPDX-License-Identifier: Apache-2.0 */
/* Fixed priorities: every job of the busy period at each task's level (Lehoczky, Tindell). */
#include "host/analysis/sched_load.h"

/* The work of the other tasks in a window that only grows. */
typedef struct {
    const sched_task *tasks;
    size_t count;
    int64_t *jobs;  /* By task. */
    int64_t *until; /* By task: the longest window that holds no more jobs than that. */
    int64_t work;
    int64_t steady_until; /* The least of `until`. */
    int64_t budget;
} interference;

static void widen(interference *in, int64_t window)
{
    in->steady_until = SCHED_HORIZON;
    for (size_t j = 0; j < in->count; j++) {
        if (in->until[j] < window) {
            const sched_task *other = &in->tasks[j];
            int64_t jobs = sched_releases(other, window);
            in->work += (jobs - in->jobs[j]) * other->wcet;
            in->jobs[j] = jobs;
            in->until[j] = jobs * other->period - other->jitter;
            in->budget -= 4;
        }
        in->steady_until = MIN(in->steady_until, in->until[j]);
    }
    in->budget -= (int64_t)in->count + 4;
}

static sched_answer respond(interference *in, const sched_task *task, const sched_load *load)
{
    for (size_t j = 0; j < in->count; j++) {
        in->jobs[j] = 0;
        in->until[j] = &in->tasks[j] == task ? INT64_MAX : 0;
    }
    in->work = in->steady_until = 0;
    int64_t worst = 0;
    for (int64_t job = 0;; job++) {
        int64_t own = task->blocking + (job + 1) * task->wcet;
        int64_t due = job * task->period - task->jitter;
        while (own + in->work > in->steady_until) {
            if (in->budget < 0 || own + in->work > SCHED_HORIZON)
                return (sched_answer){SCHED_AT_LEAST, MAX(worst, own + in->work - due)};
            widen(in, own + in->work);
        }
        int64_t response = own + in->work - due;
        worst = MAX(worst, response);
        /* Until another task arrives, each job answers sooner than the one before. */
        int64_t quiet_jobs = (in->steady_until - own - in->work) / task->wcet;
        __int128 last_response = response - (__int128)quiet_jobs * (task->period - task->wcet);
        if (last_response <= task->period)
            return (sched_answer){SCHED_EXACT, worst};
        job += quiet_jobs;
        /* No job fares worse than the one a hyperperiod before it. */
        if (load->hyperperiod != 0 && job + 1 >= load->hyperperiod / task->period)
            return (sched_answer){SCHED_EXACT, worst};
    }
}

void sched_fp(const sched_task *tasks, size_t count, sched_answer *answers)
{
    g_autofree int64_t *jobs = g_new(int64_t, count);
    g_autofree int64_t *until = g_new(int64_t, count);
    interference in = {.tasks = tasks, .jobs = jobs, .until = until};
    sched_load load = SCHED_NO_LOAD;
    int64_t spare = SCHED_BUDGET;
    for (const sched_task *task = tasks; task < tasks + count; task++) {
        /* Tasks of one priority may each go before the other. */
        for (; in.count < count && tasks[in.count].urgency >= task->urgency; in.count++)
            sched_load_add(&load, &tasks[in.count]);
        /* A hard task must leave something for the rest. */
        spare /= 2;
        in.budget = spare + SCHED_BUDGET / (int64_t)count;
        answers[task->index] =
            load.over ? (sched_answer){SCHED_UNBOUNDED, 0} : respond(&in, task, &load);
        spare += MAX(in.budget, 0);
    }
}
