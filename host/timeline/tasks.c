/* SPDX-License-Identifier: Apache-2.0 */
/* Follows a kernel's tasks and their jobs by its writes. */
#include "host/timeline/tasks.h"

#include "host/timeline/task_memory.h"

#define POINTER_BYTES 4U
#define UNKNOWN_NAME "(unknown)"

typedef enum {
    JOB_NONE,
    JOB_READY,
    JOB_BLOCKED, /* On a mutex. */
    JOB_LEAVING, /* The task waits for its next release, but still has the CPU. */
    JOB_UNKNOWN, /* After a gap, until the task is seen to wait. */
} job_state;

typedef struct {
    uint32_t address;
    uint16_t index; /* In the roster; ROSTER_NONE until it is first ready or runs. */
    job_state job;
    bool covered;
    bool has_run;
    bool followed; /* A job of it has begun since the last gap. */
    bool locking;  /* Its next wait is for a mutex. */
    uint64_t release_cycle;
    uint64_t own_cycles; /* Until it last lost the CPU. */
    uint64_t own_cycles_at_release;
} task;

struct tasks {
    const kernel *kernel;
    task_memory memory;
    roster *roster;
    frames *stack;
    GPtrArray *all;
    GHashTable *by_address;
    GArray *code;  /* Of kernel_place: those that are code. */
    task *running; /* NULL before the first switch, and after a gap. */
    task *chosen;
    uint64_t chosen_cycle;
    bool chosen_in_trap;
    uint64_t clock_at_arrival;
    bool started; /* Jobs begin only once the scheduler has. */
    bool lost;
};

static task *find(const tasks *t, uint32_t address)
{
    return g_hash_table_lookup(t->by_address, GUINT_TO_POINTER(address));
}

static task *find_or_add(tasks *t, uint32_t address)
{
    task *found = find(t, address);
    if (found != NULL)
        return found;
    found = g_new(task, 1);
    *found = (task){.address = address,
                    .index = ROSTER_NONE,
                    .job = t->lost ? JOB_UNKNOWN : JOB_NONE,
                    .covered = task_memory_covers(&t->memory, address)};
    g_ptr_array_add(t->all, found);
    g_hash_table_insert(t->by_address, GUINT_TO_POINTER(address), found);
    return found;
}

static uint16_t unknown_index(tasks *t)
{
    uint16_t index = roster_enrol(t->roster, UNKNOWN_NAME, ROSTER_START, 0);
    return index != ROSTER_NONE ? index : ROSTER_MAIN;
}

static void enrol(tasks *t, task *who, bool is_main)
{
    if (who->index != ROSTER_NONE)
        return;
    g_autofree char *name = task_memory_name(&t->memory, who->address);
    roster_kind kind = task_memory_is_idle(&t->memory, name) ? ROSTER_IDLE : ROSTER_TASK;
    who->index = is_main ? roster_adopt_main(t->roster, name, kind, who->address)
                         : roster_enrol(t->roster, name, kind, who->address);
    if (who->index == ROSTER_NONE) {
        who->index = unknown_index(t);
        return;
    }
    roster_entry *entry = roster_at(t->roster, who->index);
    entry->has_jobs = kind == ROSTER_TASK && who->covered && t->kernel->state.size_bytes > 0;
    if (who->covered)
        task_memory_read_priority(&t->memory, who->address, entry);
}

static bool has_jobs(const tasks *t, const task *who)
{
    return who->index != ROSTER_NONE && roster_at(t->roster, who->index)->has_jobs;
}

static uint64_t own_cycles(const tasks *t, const task *who, uint64_t cycle)
{
    return who->own_cycles +
           (who == t->running ? frames_own_clock(t->stack, cycle) - t->clock_at_arrival : 0);
}

static void put(const tasks *t, const task *who, event e)
{
    e.object = EVENT_NO_OBJECT;
    e.task = who->index;
    if (t->started && has_jobs(t, who))
        outlet_put_as_is(t->stack->out, e);
}

/* For where a job that a gap has hidden may begin, wait or end. */
static void miss_job(const tasks *t, const task *who, uint64_t cycle)
{
    if (t->lost &&
        (who == NULL || (!who->followed && has_jobs(t, who)) || who->index == ROSTER_NONE))
        outlet_put_missed(t->stack->out, cycle, EVENT_JOBS);
}

static void release(tasks *t, task *who, uint64_t cycle)
{
    enrol(t, who, false);
    if (has_jobs(t, who))
        task_memory_read_priority(&t->memory, who->address, roster_at(t->roster, who->index));
    who->job = JOB_READY;
    who->followed = true;
    who->release_cycle = cycle;
    who->own_cycles_at_release = own_cycles(t, who, cycle);
    put(t, who, (event){.cycle = cycle, .kind = EVENT_RELEASE});
}

static void end_job(tasks *t, task *who, event_kind how, uint64_t cycle)
{
    if (who->job != JOB_NONE && who->job != JOB_UNKNOWN)
        put(t, who,
            (event){.cycle = cycle,
                    .value = cycle - who->release_cycle,
                    .exec_cycles = own_cycles(t, who, cycle) - who->own_cycles_at_release,
                    .kind = (uint8_t)how});
    who->job = JOB_NONE;
}

static void make_ready(tasks *t, task *who, uint64_t cycle)
{
    if (who->job == JOB_BLOCKED) {
        bool by_task = t->running != NULL && frames_interrupt(t->stack) == NULL;
        who->job = JOB_READY;
        put(t, who,
            (event){.cycle = cycle,
                    .value = by_task ? t->running->index : ROSTER_NONE,
                    .kind = EVENT_UNBLOCK});
    } else if (who->job == JOB_NONE || who->job == JOB_LEAVING) {
        end_job(t, who, EVENT_COMPLETE, cycle);
        if (t->started)
            release(t, who, cycle);
        who->job = JOB_READY;
    }
}

static void make_wait(tasks *t, task *who, bool for_mutex, uint64_t cycle)
{
    who->locking = false;
    if (who->job == JOB_UNKNOWN && !for_mutex) {
        who->job = JOB_NONE;
    } else if (who->job == JOB_READY && for_mutex) {
        who->job = JOB_BLOCKED;
        put(t, who, (event){.cycle = cycle, .kind = EVENT_BLOCK});
    } else if (who->job == JOB_READY && who == t->running) {
        who->job = JOB_LEAVING;
    } else if (who->job == JOB_READY) {
        end_job(t, who, EVENT_COMPLETE, cycle);
    }
}

static void take_state(tasks *t, task *who, uint64_t cycle)
{
    const kernel *k = t->kernel;
    uint64_t bits = 0;
    miss_job(t, who, cycle);
    if (!task_memory_read(&t->memory, who->address, k->state, &bits) ||
        kernel_test_holds(&k->unsettled, (uint32_t)bits))
        return;
    if (kernel_test_holds(&k->ready, (uint32_t)bits))
        make_ready(t, who, cycle);
    else
        make_wait(t, who, who->locking || kernel_test_holds(&k->mutex, (uint32_t)bits), cycle);
}

/* The structure may have held another task before. */
static void take_creation(tasks *t, uint32_t address, uint64_t cycle)
{
    task *who = find_or_add(t, address);
    if (who == t->running)
        return;
    end_job(t, who, EVENT_ABANDON, cycle);
    *who = (task){.address = address, .index = ROSTER_NONE, .covered = who->covered};
}

static void start(tasks *t, uint64_t cycle)
{
    if (t->started)
        return;
    t->started = true;
    for (guint i = 0; i < t->all->len; i++) {
        task *who = t->all->pdata[i];
        if (who->job == JOB_READY)
            release(t, who, cycle);
        else if (who->job != JOB_UNKNOWN)
            who->job = JOB_NONE;
    }
}

static bool take_choice(tasks *t, uint64_t cycle)
{
    uint64_t address = 0;
    if (!task_memory_read(&t->memory, t->kernel->current, (kernel_member){0, POINTER_BYTES},
                          &address) ||
        address == 0)
        return true;
    task *who = find_or_add(t, (uint32_t)address);
    bool in_trap = frames_trap(t->stack) != NULL;
    bool unseen = tasks_pending(t) && t->running != NULL && who != t->chosen && !in_trap &&
                  !t->chosen_in_trap;
    t->chosen = who;
    t->chosen_cycle = cycle;
    t->chosen_in_trap = in_trap;
    if (t->kernel->adopts_main && !t->started && !t->lost) {
        enrol(t, who, true);
        t->running = who;
        who->has_run = true;
        t->clock_at_arrival = frames_own_clock(t->stack, cycle);
        start(t, cycle);
    }
    return !unseen;
}

static bool touches(const record *r, uint32_t address, uint32_t size_bytes)
{
    return r->to - address < size_bytes || address - r->to < r->size_bytes;
}

bool tasks_take_write(tasks *t, const record *r)
{
    const kernel *k = t->kernel;
    shadow_store(shadow_at(t->memory.shadow, r->to), r, t->memory.big_endian);
    if (touches(r, k->current, POINTER_BYTES))
        return take_choice(t, r->cycle);
    uint32_t created = r->to - k->created.offset_bytes;
    if (k->created.size_bytes > 0 && r->value == created + k->created_target &&
        task_memory_covers(&t->memory, created))
        take_creation(t, created, r->cycle);
    /* Task structures are aligned to words. */
    uint32_t word = r->to & ~(POINTER_BYTES - 1);
    task *who = find(t, word - (k->state.offset_bytes & ~(POINTER_BYTES - 1)));
    if (who != NULL && who->covered && k->state.size_bytes > 0 &&
        touches(r, who->address + k->state.offset_bytes, k->state.size_bytes))
        take_state(t, who, r->cycle);
    return true;
}

bool tasks_take_jump(tasks *t, const record *r)
{
    for (guint i = 0; i < t->code->len; i++) {
        const kernel_place *p = &g_array_index(t->code, kernel_place, i);
        if (p->first != (p->kind == KERNEL_MUTEX_EXIT ? r->from : r->to))
            continue;
        if (p->kind == KERNEL_HANDLER)
            return true;
        if (t->running != NULL)
            t->running->locking = p->kind == KERNEL_MUTEX_ENTRY;
    }
    return false;
}

bool tasks_sure(const tasks *t)
{
    return t->running != NULL || !t->lost;
}

bool tasks_pending(const tasks *t)
{
    return t->chosen != NULL && t->chosen != t->running;
}

bool tasks_chosen_since(const tasks *t, uint64_t cycle)
{
    return t->chosen_cycle >= cycle;
}

tasks_choice tasks_chosen(tasks *t)
{
    enrol(t, t->chosen, false);
    return (tasks_choice){t->chosen->index, !t->chosen->has_run};
}

void tasks_leave(tasks *t, uint64_t cycle)
{
    task *who = t->running;
    miss_job(t, who, cycle);
    if (who == NULL)
        return;
    if (who->job == JOB_LEAVING)
        end_job(t, who, EVENT_COMPLETE, cycle);
    who->own_cycles = own_cycles(t, who, cycle);
}

static void hand_over(tasks *t, uint16_t index, uint64_t cycle)
{
    outlet *out = t->stack->out;
    uint16_t old = out->task;
    out->task = index;
    if (index != old)
        outlet_put(
            out,
            (event){.cycle = cycle, .value = old, .object = EVENT_NO_OBJECT, .kind = EVENT_SWITCH});
}

void tasks_arrive(tasks *t, uint64_t cycle)
{
    t->running = t->chosen;
    t->running->has_run = true;
    t->clock_at_arrival = frames_own_clock(t->stack, cycle);
    start(t, cycle);
    hand_over(t, t->running->index, cycle);
}

void tasks_end(tasks *t, uint64_t cycle)
{
    for (guint i = 0; i < t->all->len; i++)
        end_job(t, t->all->pdata[i], EVENT_ABANDON, cycle);
}

void tasks_lose(tasks *t, uint64_t cycle)
{
    tasks_end(t, cycle);
    for (guint i = 0; i < t->all->len; i++) {
        task *who = t->all->pdata[i];
        who->job = JOB_UNKNOWN;
        who->has_run = who->locking = who->followed = false;
    }
    t->running = t->chosen = NULL;
    t->lost = true;
    shadow_forget(t->memory.shadow);
    hand_over(t, unknown_index(t), cycle);
}

tasks *tasks_new(const timeline_setup *setup, roster *all, frames *stack)
{
    const kernel *k = setup->kernel;
    tasks *t = g_new(tasks, 1);
    *t = (tasks){.kernel = k,
                 .memory = {k, setup->img, shadow_new(setup->img), image_is_big_endian(setup->img)},
                 .roster = all,
                 .stack = stack,
                 .all = g_ptr_array_new_with_free_func(g_free),
                 .by_address = g_hash_table_new(NULL, NULL),
                 .code = g_array_new(FALSE, FALSE, sizeof(kernel_place))};
    for (guint i = 0; i < k->places->len; i++) {
        const kernel_place *p = &g_array_index(k->places, kernel_place, i);
        if (p->kind > KERNEL_POOL)
            g_array_append_vals(t->code, p, 1);
        else if (p->kind == KERNEL_TASK && k->created.size_bytes == 0)
            take_state(t, find_or_add(t, p->first), setup->first_cycle);
    }
    return t;
}

void tasks_free(tasks *t)
{
    if (t == NULL)
        return;
    shadow_free(t->memory.shadow);
    g_hash_table_unref(t->by_address);
    g_ptr_array_unref(t->all);
    g_array_unref(t->code);
    g_free(t);
}
