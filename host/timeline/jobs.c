/* SPDX-License-Identifier: Apache-2.0 */
/* The jobs of a kernel's tasks. */
#include "host/timeline/jobs.h"

#define UNKNOWN_NAME "(unknown)"

uint16_t jobs_unknown_index(jobs *j)
{
    uint16_t index = roster_enrol(j->roster, UNKNOWN_NAME, ROSTER_START, 0);
    return index != ROSTER_NONE ? index : ROSTER_MAIN;
}

static void read_priority(jobs *j, const jobs_task *who, uint64_t cycle)
{
    roster_entry *entry = roster_at(j->roster, who->index);
    if (task_memory_read_priority(&j->memory, who->address, entry))
        jobs_put(j->out, EVENT_URGENCY, who->index, cycle, (uint64_t)entry->urgency, 0);
}

void jobs_enrol(jobs *j, jobs_task *who, bool is_main, uint64_t cycle)
{
    bool nameless = false;
    g_autofree char *name = task_memory_name(&j->memory, who->address, &nameless);
    roster_kind kind = task_memory_is_idle(&j->memory, name) ? ROSTER_IDLE : ROSTER_TASK;
    who->index = is_main ? roster_adopt_main(j->roster, name, kind, who->address)
                         : roster_enrol(j->roster, name, kind, who->address);
    if (who->index == ROSTER_NONE) {
        who->index = jobs_unknown_index(j);
        return;
    }
    roster_entry *entry = roster_at(j->roster, who->index);
    entry->nameless = nameless;
    entry->has_jobs = kind == ROSTER_TASK && who->covered && j->memory.kernel->state.size_bytes > 0;
    who->entry = entry->has_jobs ? entry : NULL;
    if (who->covered)
        read_priority(j, who, cycle);
}

/* Whether the roster has the task, with its latest priority. */
static inline bool is_up_to_date(const jobs_task *who)
{
    return who->priority_word != NULL &&
           memcmp(who->priority_word, &who->priority_read, sizeof(shadow_word)) == 0;
}

static G_GNUC_NO_INLINE void update(jobs *j, jobs_task *who, uint64_t cycle)
{
    if (who->index == ROSTER_NONE)
        jobs_enrol(j, who, false, cycle);
    if (who->entry != NULL)
        read_priority(j, who, cycle);
    kernel_member priority = j->memory.kernel->priority;
    uint32_t address = who->address + priority.offset_bytes;
    if (address % SHADOW_WORD_BYTES + priority.size_bytes <= SHADOW_WORD_BYTES) {
        who->priority_word = shadow_at(j->memory.shadow, address);
        who->priority_read = *who->priority_word;
    }
}

static inline void put(const jobs *j, const jobs_task *who, event_kind kind, uint64_t cycle,
                       uint64_t value)
{
    if (jobs_are_told(j, who))
        jobs_put(j->out, kind, who->index, cycle, value, 0);
}

static G_GNUC_NO_INLINE void release(jobs *j, jobs_task *who, uint64_t cycle)
{
    if (G_UNLIKELY(!is_up_to_date(who)))
        update(j, who, cycle);
    who->job = JOB_READY;
    who->followed = true;
    who->release_cycle = cycle;
    who->own_cycles_at_release = jobs_own_cycles(j, who, cycle);
    put(j, who, EVENT_RELEASE, cycle, 0);
}

void jobs_start(jobs *j, const GPtrArray *all, uint64_t cycle)
{
    j->started = true;
    for (guint i = 0; i < all->len; i++) {
        jobs_task *who = all->pdata[i];
        if (who->job == JOB_READY)
            release(j, who, cycle);
        else if (who->job != JOB_UNKNOWN)
            who->job = JOB_NONE;
    }
}

/* Its wait was over before it had lost the CPU. */
static G_GNUC_NO_INLINE void release_at_once(jobs *j, jobs_task *who, uint64_t cycle)
{
    jobs_end(j, who, EVENT_COMPLETE, cycle);
    release(j, who, cycle);
}

static inline void make_ready(jobs *j, jobs_task *who, uint64_t cycle)
{
    if (who->job == JOB_NONE && j->started) {
        release(j, who, cycle);
    } else if (who->job == JOB_LEAVING && j->started) {
        release_at_once(j, who, cycle);
    } else if (who->job == JOB_BLOCKED) {
        bool by_task = j->running != NULL && j->stack->interrupts == 0;
        who->job = JOB_READY;
        put(j, who, EVENT_UNBLOCK, cycle, by_task ? j->running->index : ROSTER_NONE);
    } else if (who->job != JOB_UNKNOWN) {
        who->job = JOB_READY;
    }
}

static inline void make_wait(jobs *j, jobs_task *who, bool for_mutex, uint64_t cycle)
{
    who->locking = false;
    if (who->job == JOB_READY && for_mutex) {
        who->job = JOB_BLOCKED;
        put(j, who, EVENT_BLOCK, cycle, 0);
    } else if (who->job == JOB_READY && who == j->running) {
        who->job = JOB_LEAVING;
    } else if (who->job == JOB_READY) {
        jobs_end(j, who, EVENT_COMPLETE, cycle);
    } else if (who->job == JOB_UNKNOWN && !for_mutex) {
        who->job = JOB_NONE;
    }
}

void jobs_take_state(jobs *j, jobs_task *who, uint32_t bits, uint64_t cycle)
{
    const kernel *k = j->memory.kernel;
    if (kernel_test_holds(&k->unsettled, bits))
        return;
    if (kernel_test_holds(&k->ready, bits))
        make_ready(j, who, cycle);
    else
        make_wait(j, who, who->locking || kernel_test_holds(&k->mutex, bits), cycle);
}
