/* SPDX-License-Identifier: Apache-2.0 */
/* Follows a kernel's tasks and their jobs by its writes. */
#include "host/timeline/tasks.h"

#define POINTER_BYTES 4U
#define UNKNOWN_NAME "(unknown)"

typedef enum {
    JOB_NONE,
    JOB_READY,
    JOB_BLOCKED, /* On a mutex. */
    JOB_LEAVING, /* The task waits for its next release, but still has the CPU. */
    JOB_UNKNOWN, /* After a gap, until the task is seen to wait. */
} job_state;

typedef struct task {
    uint32_t address;
    uint16_t index;      /* In the roster; ROSTER_NONE until it is first ready or runs. */
    roster_entry *entry; /* NULL unless it has jobs. */
    job_state job;
    bool covered;
    bool has_run;
    bool followed; /* A job of it has begun since the last gap. */
    bool locking;  /* Its next wait is for a mutex. */
    uint64_t release_cycle;
    uint64_t own_cycles; /* Until it last lost the CPU. */
    uint64_t own_cycles_at_release;
} task;

static inline task *find(const tasks *t, uint32_t address)
{
    uint32_t number = address_map_get(&t->numbers, address);
    return number != 0 ? t->all->pdata[number - 1] : NULL;
}

static G_GNUC_NO_INLINE task *add(tasks *t, uint32_t address)
{
    task *who = g_new(task, 1);
    *who = (task){.address = address,
                  .index = ROSTER_NONE,
                  .job = t->lost ? JOB_UNKNOWN : JOB_NONE,
                  .covered = task_memory_covers(&t->memory, address)};
    g_ptr_array_add(t->all, who);
    guint count = t->all->len;
    bool full = (count & (count - 1)) == 0;
    if (full) {
        g_free(t->numbers.slots);
        t->numbers = address_map_new(count);
    }
    for (guint i = full ? 0 : count - 1; i < count; i++)
        address_map_set(&t->numbers, ((const task *)t->all->pdata[i])->address, i + 1);
    return who;
}

static inline task *find_or_add(tasks *t, uint32_t address)
{
    task *found = find(t, address);
    return G_LIKELY(found != NULL) ? found : add(t, address);
}

static uint16_t unknown_index(tasks *t)
{
    uint16_t index = roster_enrol(t->roster, UNKNOWN_NAME, ROSTER_START, 0);
    return index != ROSTER_NONE ? index : ROSTER_MAIN;
}

static G_GNUC_NO_INLINE void enrol_new(tasks *t, task *who, bool is_main)
{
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
    who->entry = entry->has_jobs ? entry : NULL;
    if (who->covered)
        task_memory_read_priority(&t->memory, who->address, entry);
}

static inline void enrol(tasks *t, task *who, bool is_main)
{
    if (G_UNLIKELY(who->index == ROSTER_NONE))
        enrol_new(t, who, is_main);
}

static inline uint64_t own_cycles(const tasks *t, const task *who, uint64_t cycle)
{
    return who->own_cycles +
           (who == t->running ? frames_own_clock(t->stack, cycle) - t->clock_at_arrival : 0);
}

G_ALWAYS_INLINE static inline void put_event(outlet *out, event_kind kind, uint16_t index,
                                             uint64_t cycle, uint64_t value, uint64_t exec_cycles)
{
    event *e = outlet_claim(out, kind);
    if (e == NULL)
        return;
    *e = (event){.cycle = cycle,
                 .value = value,
                 .exec_cycles = exec_cycles,
                 .object = EVENT_NO_OBJECT,
                 .task = index,
                 .kind = (uint8_t)kind};
    outlet_send(out);
}

G_ALWAYS_INLINE static inline void put(const tasks *t, const task *who, event_kind kind,
                                       uint64_t cycle, uint64_t value, uint64_t exec_cycles)
{
    if (t->started && who->entry != NULL)
        put_event(t->stack->out, kind, who->index, cycle, value, exec_cycles);
}

/* For where a job that a gap has hidden may begin, wait or end. */
static inline void miss_job(const tasks *t, const task *who, uint64_t cycle)
{
    if (G_UNLIKELY(t->lost) &&
        (who == NULL || (!who->followed && who->entry != NULL) || who->index == ROSTER_NONE))
        outlet_put_missed(t->stack->out, cycle, EVENT_JOBS);
}

static inline void release(tasks *t, task *who, uint64_t cycle)
{
    enrol(t, who, false);
    if (who->entry != NULL)
        task_memory_read_priority(&t->memory, who->address, who->entry);
    who->job = JOB_READY;
    who->followed = true;
    who->release_cycle = cycle;
    who->own_cycles_at_release = own_cycles(t, who, cycle);
    put(t, who, EVENT_RELEASE, cycle, 0, 0);
}

G_ALWAYS_INLINE static inline void end_job(tasks *t, task *who, event_kind how, uint64_t cycle)
{
    if (who->job != JOB_NONE && who->job != JOB_UNKNOWN)
        put(t, who, how, cycle, cycle - who->release_cycle,
            own_cycles(t, who, cycle) - who->own_cycles_at_release);
    who->job = JOB_NONE;
}

static void make_ready(tasks *t, task *who, uint64_t cycle)
{
    if (who->job == JOB_BLOCKED) {
        bool by_task = t->running != NULL && t->stack->interrupts == 0;
        who->job = JOB_READY;
        put(t, who, EVENT_UNBLOCK, cycle, by_task ? t->running->index : ROSTER_NONE, 0);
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
        put(t, who, EVENT_BLOCK, cycle, 0, 0);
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
static G_GNUC_NO_INLINE void take_creation(tasks *t, uint32_t address, uint64_t cycle)
{
    task *who = find_or_add(t, address);
    if (who == t->running)
        return;
    end_job(t, who, EVENT_ABANDON, cycle);
    *who = (task){.address = address, .index = ROSTER_NONE, .covered = who->covered};
}

static G_GNUC_NO_INLINE void start(tasks *t, uint64_t cycle)
{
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

tasks_choice tasks_chosen(tasks *t)
{
    enrol(t, t->chosen, false);
    return (tasks_choice){t->chosen->index, !t->chosen->has_run};
}

tasks_choice tasks_leave(tasks *t, uint64_t cycle)
{
    task *who = t->running;
    if (who != NULL) {
        miss_job(t, who, cycle);
        if (who->job == JOB_LEAVING)
            end_job(t, who, EVENT_COMPLETE, cycle);
        who->own_cycles = own_cycles(t, who, cycle);
    }
    return tasks_chosen(t);
}

static inline void hand_over(tasks *t, uint16_t index, uint64_t cycle)
{
    outlet *out = t->stack->out;
    uint16_t old = out->task;
    out->task = index;
    if (index != old)
        put_event(out, EVENT_SWITCH, index, cycle, old, 0);
}

void tasks_arrive(tasks *t, uint64_t cycle)
{
    t->running = t->chosen;
    t->running->has_run = true;
    t->clock_at_arrival = frames_own_clock(t->stack, cycle);
    if (G_UNLIKELY(!t->started))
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
                 .numbers = address_map_new(1),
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
    g_free(t->numbers.slots);
    g_ptr_array_unref(t->all);
    g_array_unref(t->code);
    g_free(t);
}
