/* SPDX-License-Identifier: Apache-2.0 */
/* Exact worst-case response times on one preemptive processor. */
#include "host/analysis/sched_load.h"

#include <stdlib.h>

static int64_t urgency_of(const taskset *set, const task_spec *task)
{
    return set->policy == TASKSET_FP ? task->urgency
                                     : task->cycles[TASK_JITTER] - task->cycles[TASK_DEADLINE];
}

static int64_t section_of(const task_spec *task, size_t lock)
{
    return task->section_cycles != NULL ? task->section_cycles[lock] : 0;
}

/* Under a ceiling, one section blocks. Under inheritance, one of each task and of each lock can. */
static int64_t blocking_of(const taskset *set, int64_t urgency, const int64_t *ceilings,
                           sched_protocol protocol)
{
    g_autofree int64_t *of_lock = g_new0(int64_t, set->lock_count);
    int64_t longest = 0;
    int64_t by_tasks = 0;
    for (guint i = 0; i < set->tasks->len; i++) {
        const task_spec *other = taskset_at(set, i);
        int64_t of_task = 0;
        for (size_t lock = 0; lock < set->lock_count && urgency_of(set, other) < urgency; lock++) {
            int64_t section = ceilings[lock] >= urgency ? section_of(other, lock) : 0;
            of_task = MAX(of_task, section);
            of_lock[lock] = MAX(of_lock[lock], section);
        }
        longest = MAX(longest, of_task);
        by_tasks = MIN(by_tasks + of_task, SCHED_HORIZON);
    }
    int64_t by_locks = 0;
    for (size_t lock = 0; lock < set->lock_count; lock++)
        by_locks += of_lock[lock];
    return protocol == SCHED_CEILING ? longest : MIN(by_tasks, by_locks);
}

void sched_add_blocking(taskset *set, sched_protocol protocol)
{
    if (set->lock_count == 0)
        return;
    g_autofree int64_t *ceilings = g_new(int64_t, set->lock_count);
    for (size_t lock = 0; lock < set->lock_count; lock++) {
        ceilings[lock] = INT64_MIN;
        for (guint i = 0; i < set->tasks->len; i++)
            if (section_of(taskset_at(set, i), lock) > 0)
                ceilings[lock] = MAX(ceilings[lock], urgency_of(set, taskset_at(set, i)));
    }
    for (guint i = 0; i < set->tasks->len; i++) {
        task_spec *task = taskset_at(set, i);
        int64_t blocking = blocking_of(set, urgency_of(set, task), ceilings, protocol);
        task->cycles[TASK_BLOCKING] = MAX(task->cycles[TASK_BLOCKING], blocking);
    }
}

void sched_load_add(sched_load *load, const sched_task *task)
{
    load->share += (long double)task->wcet / (long double)task->period;
    int64_t divisor = task->period;
    for (int64_t rest = load->hyperperiod; rest != 0;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    __int128 hyperperiod = (__int128)load->hyperperiod * (task->period / divisor);
    load->hyperperiod = hyperperiod <= SCHED_HORIZON && !load->over ? (int64_t)hyperperiod : 0;
    if (load->hyperperiod != 0)
        load->work =
            load->work * (task->period / divisor) + hyperperiod / task->period * task->wcet;
    load->over = load->over || (load->hyperperiod != 0 ? load->work > hyperperiod
                                                       : load->share > 1 + SCHED_SHARE_ERROR);
}

static int more_urgent(const void *a, const void *b)
{
    int64_t x = ((const sched_task *)a)->urgency;
    int64_t y = ((const sched_task *)b)->urgency;
    return (x < y) - (x > y);
}

sched_answer *sched_analyse(const taskset *set)
{
    size_t count = set->tasks->len;
    g_autofree sched_task *tasks = g_new(sched_task, count);
    for (size_t i = 0; i < count; i++) {
        const int64_t *cycles = taskset_at(set, i)->cycles;
        tasks[i] = (sched_task){.wcet = cycles[TASK_WCET],
                                .period = cycles[TASK_PERIOD],
                                .deadline = cycles[TASK_DEADLINE],
                                .jitter = cycles[TASK_JITTER],
                                .blocking = cycles[TASK_BLOCKING],
                                .urgency = urgency_of(set, taskset_at(set, i)),
                                .index = i};
    }
    qsort(tasks, count, sizeof *tasks, more_urgent);
    sched_answer *answers = g_new0(sched_answer, count);
    (set->policy == TASKSET_FP ? sched_fp : sched_edf)(tasks, count, answers);
    return answers;
}

const char *sched_verdict(const task_spec *task, const sched_answer *answer)
{
    if (answer->quality == SCHED_UNBOUNDED || answer->response_cycles > task->cycles[TASK_DEADLINE])
        return "miss";
    return answer->quality == SCHED_AT_LEAST ? "undecided" : "ok";
}
