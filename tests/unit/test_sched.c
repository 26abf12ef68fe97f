/* SPDX-License-Identifier: Apache-2.0 */
/* Holds the response-time analysis against a simulation of the schedule, a cycle at a time. */
#include "host/analysis/sched.h"

#define SETS 1000
#define MOST_TASKS 5
#define HYPERPERIOD 120
#define HORIZON (40 * HYPERPERIOD)

static const int PERIODS[] = {4, 5, 6, 8, 10, 12, 15, 20, 24, 30, 40, 60};

static int64_t time_of(const taskset *set, size_t task, task_time which)
{
    return taskset_at(set, task)->cycles[which];
}

/* Each task's first job is as late as its jitter allows, and the rest as early. `victim` starts
 * `offset` later, and loses every tie. Returns its longest response. */
static int64_t simulate(const taskset *set, size_t victim, int64_t offset)
{
    size_t count = set->tasks->len;
    int64_t due[MOST_TASKS];
    int64_t done[MOST_TASKS] = {0};
    for (size_t i = 0; i < count; i++)
        due[i] = (i == victim ? offset : 0) - time_of(set, i, TASK_JITTER);
    int64_t worst = 0;
    for (int64_t now = time_of(set, victim, TASK_BLOCKING); now < HORIZON; now++) {
        size_t best = count;
        int64_t best_key = INT64_MAX;
        for (size_t i = 0; i < count; i++) {
            int64_t key = set->policy == TASKSET_EDF ? due[i] + time_of(set, i, TASK_DEADLINE)
                                                     : -taskset_at(set, i)->urgency;
            key = 2 * key + (i == victim);
            if (due[i] <= now && key < best_key) {
                best = i;
                best_key = key;
            }
        }
        if (best == count && worst > 0 && now > HYPERPERIOD)
            break;
        if (best == count || ++done[best] < time_of(set, best, TASK_WCET))
            continue;
        if (best == victim)
            worst = MAX(worst, now + 1 - due[best]);
        done[best] = 0;
        due[best] += time_of(set, best, TASK_PERIOD);
    }
    return worst;
}

static taskset *random_set(GRand *dice, taskset_policy policy)
{
    taskset *set = taskset_new();
    set->policy = policy;
    int count = g_rand_int_range(dice, 1, MOST_TASKS + 1);
    bool jitter = g_rand_boolean(dice);
    for (int i = 0; i < count; i++) {
        task_spec *task = taskset_add(set, (char[]){(char)('a' + i), 0}, NULL);
        int period = PERIODS[g_rand_int_range(dice, 0, G_N_ELEMENTS(PERIODS))];
        task->cycles[TASK_PERIOD] = period;
        task->cycles[TASK_WCET] = g_rand_int_range(dice, 1, 2 + 3 * period / (2 * count));
        task->cycles[TASK_DEADLINE] = g_rand_int_range(dice, 1, 2 * period);
        task->cycles[TASK_JITTER] = jitter ? g_rand_int_range(dice, 0, period + 3) : 0;
        task->cycles[TASK_BLOCKING] = policy == TASKSET_FP ? g_rand_int_range(dice, 0, 4) : 0;
        task->urgency = g_rand_int_range(dice, 0, 2 * count);
    }
    return set;
}

static bool is_overloaded(const taskset *set, size_t victim)
{
    int64_t work = 0;
    for (size_t i = 0; i < set->tasks->len; i++)
        if (set->policy == TASKSET_EDF ||
            taskset_at(set, i)->urgency >= taskset_at(set, victim)->urgency)
            work += time_of(set, i, TASK_WCET) * HYPERPERIOD / time_of(set, i, TASK_PERIOD);
    return work > HYPERPERIOD;
}

static void test_random_sets(const void *policy)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(6);
    for (int compared = 0; compared < SETS;) {
        g_autoptr(taskset) set = random_set(dice, (taskset_policy)GPOINTER_TO_INT(policy));
        g_autofree sched_answer *answers = sched_analyse(set);
        bool whole = true;
        for (size_t i = 0; i < set->tasks->len; i++) {
            bool over = is_overloaded(set, i);
            whole = whole && !over;
            g_assert_cmpint(answers[i].quality, ==, over ? SCHED_UNBOUNDED : SCHED_EXACT);
            int64_t offsets = set->policy == TASKSET_EDF ? time_of(set, i, TASK_PERIOD) : 1;
            int64_t worst = 0;
            for (int64_t offset = 0; offset < offsets && !over; offset++) {
                int64_t response = simulate(set, i, offset);
                worst = MAX(worst, response);
            }
            g_assert_cmpint(answers[i].response_cycles, ==, worst);
        }
        compared += whole;
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/sched/fp", GINT_TO_POINTER(TASKSET_FP), test_random_sets);
    g_test_add_data_func("/sched/edf", GINT_TO_POINTER(TASKSET_EDF), test_random_sets);
    return g_test_run();
}
