/* SPDX-License-Identifier: Apache-2.0 */
/* The jobs of a kernel's tasks. */
#include "host/timeline/jobs.h"

#define UNKNOWN_NAME "(unknown)"

uint16_t jobs_unknown_index(jobs *j)
{
    uint16_t index = roster_enrol(j->roster, UNKNOWN_NAME, ROSTER_START, 0);
    return index != ROSTER_NONE ? index : ROSTER_MAIN;
}

static void read_priority(jobs *j, jobs_task *who)
{
    if (who->covered && !who->inheriting)
        who->has_priority = task_memory_read_priority(&j->memory, who->address, &who->priority);
    who->priority_told = false;
}

static void tell_priority(jobs *j, jobs_task *who, uint64_t cycle)
{
    who->priority_told = true;
    if (!who->has_priority)
        return;
    roster_entry *entry = roster_at(j->roster, who->index);
    int32_t urgency = j->memory.kernel->low_is_urgent ? -who->priority : who->priority;
    entry->least_urgency = entry->has_priority ? MIN(entry->least_urgency, urgency) : urgency;
    entry->most_urgency = entry->has_priority ? MAX(entry->most_urgency, urgency) : urgency;
    entry->has_priority = true;
    entry->priority = who->priority;
    entry->urgency = urgency;
    jobs_put(j->out, EVENT_URGENCY, who->index, cycle, (uint64_t)urgency, 0);
}

/* Some kernels keep no priority but the inherited one. A task lends its own on its way to wait for
 * a mutex, and the holder inherits for as long as it has that of some task that waits. */
static bool inherits(jobs *j, const jobs_task *who, const GPtrArray *all)
{
    const jobs_task *writer = j->stack->interrupts == 0 ? j->running : NULL;
    if (writer != NULL && writer != who && (writer->locking || writer->job == JOB_BLOCKED))
        return true;
    int32_t written = 0;
    if (!who->inheriting || !task_memory_read_priority(&j->memory, who->address, &written))
        return false;
    for (guint i = 0; i < all->len && !(who->has_priority && written == who->priority); i++) {
        const jobs_task *other = all->pdata[i];
        int32_t lent = 0;
        if (other != who && other->job == JOB_BLOCKED &&
            task_memory_read_priority(&j->memory, other->address, &lent) && lent == written)
            return true;
    }
    return false;
}

/* Between jobs it is not told: the task may have ended, and its memory be another's. */
void jobs_take_priority(jobs *j, jobs_task *who, const GPtrArray *all, uint64_t cycle)
{
    who->inheriting = inherits(j, who, all);
    read_priority(j, who);
    if (jobs_has_job(who) && jobs_are_told(j, who))
        tell_priority(j, who, cycle);
}

void jobs_enrol(jobs *j, jobs_task *who, bool is_main, uint64_t cycle)
{
    bool nameless = false;
    g_autofree char *name = task_memory_name(&j->memory, who->address, &nameless);
    roster_kind kind = task_memory_is_idle(&j->memory, name) ? ROSTER_IDLE : ROSTER_TASK;
    who->index = is_main    ? roster_adopt_main(j->roster, name, kind, who->address)
                 : nameless ? roster_enrol_nameless(j->roster, name, kind, who->address)
                            : roster_enrol(j->roster, name, kind, who->address);
    if (who->index == ROSTER_NONE) {
        who->index = jobs_unknown_index(j);
        return;
    }
    roster_entry *entry = roster_at(j->roster, who->index);
    entry->nameless = nameless;
    entry->has_jobs = kind == ROSTER_TASK && who->covered && j->memory.kernel->state.size_bytes > 0;
    who->entry = entry->has_jobs ? entry : NULL;
    if (nameless && who->former != ROSTER_NONE)
        entry->former = who->former;
    read_priority(j, who);
    tell_priority(j, who, cycle);
}

static G_GNUC_NO_INLINE void update(jobs *j, jobs_task *who, uint64_t cycle)
{
    if (who->index == ROSTER_NONE)
        jobs_enrol(j, who, false, cycle);
    else if (who->entry != NULL)
        tell_priority(j, who, cycle);
}

static inline void put(const jobs *j, const jobs_task *who, event_kind kind, uint64_t cycle,
                       uint64_t value)
{
    if (jobs_are_told(j, who))
        jobs_put(j->out, kind, who->index, cycle, value, 0);
}

static G_GNUC_NO_INLINE void release(jobs *j, jobs_task *who, uint64_t cycle)
{
    if (G_UNLIKELY(!who->priority_told))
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
