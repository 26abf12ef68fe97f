/* SPDX-License-Identifier: Apache-2.0 */
/* Follows a kernel's tasks by its writes. */
#include "host/timeline/tasks.h"

#define POINTER_BYTES 4U

static inline jobs_task *find(const tasks *t, uint32_t address)
{
    uint32_t number = address_map_get(&t->numbers, address);
    return number != 0 ? t->all->pdata[number - 1] : NULL;
}

static void forget_habits(tasks *t)
{
    memset(t->habits, 0, sizeof t->habits);
}

static jobs_task *find_or_add(tasks *t, uint32_t address)
{
    jobs_task *who = find(t, address);
    if (who != NULL)
        return who;
    who = g_new(jobs_task, 1);
    *who = (jobs_task){.address = address,
                       .index = ROSTER_NONE,
                       .former = ROSTER_NONE,
                       .job = t->jobs.lost ? JOB_UNKNOWN : JOB_NONE,
                       .covered = task_memory_covers(&t->jobs.memory, address)};
    g_ptr_array_add(t->all, who);
    guint count = t->all->len;
    bool full = (count & (count - 1)) == 0;
    if (full) {
        g_free(t->numbers.slots);
        t->numbers = address_map_new(count);
    }
    for (guint i = full ? 0 : count - 1; i < count; i++)
        address_map_set(&t->numbers, ((const jobs_task *)t->all->pdata[i])->address, i + 1);
    forget_habits(t);
    return who;
}

static void read_state(jobs *j, jobs_task *who, uint64_t cycle)
{
    uint64_t bits = 0;
    jobs_miss(j, who, cycle);
    if (task_memory_read(&j->memory, who->address, j->memory.kernel->state, &bits))
        jobs_take_state(j, who, (uint32_t)bits, cycle);
}

/* For just before a write that points `created` as at creation. The structure may have held another
 * task. But if the member heads a list, the same write also takes the last entry out of that. */
static void take_creation(tasks *t, const record *r, uint32_t address)
{
    task_memory *memory = &t->jobs.memory;
    bool list = memory->kernel->created_target != 0 && find(t, address) != NULL;
    uint64_t head = 0;
    bool known = task_memory_read(memory, address, memory->kernel->created, &head);
    jobs_task *who = find_or_add(t, address);
    if (who == t->jobs.running || (list && head != 0 && head != r->value))
        return;
    jobs_end(&t->jobs, who, EVENT_ABANDON, r->cycle);
    *who = (jobs_task){
        .address = address, .index = ROSTER_NONE, .former = ROSTER_NONE, .covered = who->covered};
    if (list && !known && t->jobs.lost)
        who->job = JOB_UNKNOWN;
}

static inline bool choose(tasks *t, jobs_task *who, uint64_t cycle)
{
    bool in_trap = frames_trap(t->jobs.stack) != NULL;
    bool unseen = !in_trap && !t->chosen_in_trap && tasks_pending(t) && t->jobs.running != NULL &&
                  who != t->chosen;
    t->chosen = who;
    t->chosen_cycle = cycle;
    t->chosen_in_trap = in_trap;
    return !unseen;
}

/* For a task that is new, or a scheduler that has not started. */
static G_GNUC_NO_INLINE bool choose_first(tasks *t, uint32_t address, uint64_t cycle)
{
    if (address == 0)
        return true;
    jobs *j = &t->jobs;
    bool seen = choose(t, find_or_add(t, address), cycle);
    if (j->memory.kernel->adopts_main && !j->started && !j->lost) {
        if (t->chosen->index == ROSTER_NONE)
            jobs_enrol(j, t->chosen, true, cycle);
        tasks_run_chosen(t, cycle);
    }
    return seen;
}

bool tasks_choose(tasks *t, uint32_t address, uint64_t cycle)
{
    jobs_task *who = address != 0 && t->jobs.started ? find(t, address) : NULL;
    return G_LIKELY(who != NULL) ? choose(t, who, cycle) : choose_first(t, address, cycle);
}

static bool touches(const record *r, uint32_t address, uint32_t size_bytes)
{
    return r->to - address < size_bytes || address - r->to < r->size_bytes;
}

/* Whether the value written is that of the member. */
static bool fills(const record *r, uint32_t address, uint32_t size_bytes)
{
    return r->to == address && r->size_bytes == size_bytes &&
           address % SHADOW_WORD_BYTES + size_bytes <= SHADOW_WORD_BYTES;
}

/* The covered task of which a write touches this member, or NULL. */
static inline jobs_task *owner_of(const tasks *t, const record *r, kernel_member member)
{
    /* Task structures are aligned to words. */
    uint32_t word = r->to & ~(POINTER_BYTES - 1);
    uint32_t end = member.offset_bytes + member.size_bytes;
    for (uint32_t at = member.offset_bytes & ~(POINTER_BYTES - 1); at < end; at += POINTER_BYTES) {
        jobs_task *who = find(t, word - at);
        if (who != NULL && who->covered && member.size_bytes > 0 &&
            touches(r, who->address + member.offset_bytes, member.size_bytes))
            return who;
    }
    return NULL;
}

bool tasks_learn_write(tasks *t, const record *r)
{
    task_memory *memory = &t->jobs.memory;
    const kernel *k = memory->kernel;
    uint32_t created = r->to - k->created.offset_bytes;
    if (k->created.size_bytes > 0 && r->value - r->to == t->creation_bytes &&
        task_memory_covers(memory, created) && !touches(r, k->current, POINTER_BYTES))
        take_creation(t, r, created);
    tasks_habit lesson = {r->to, r->size_bytes, .word = shadow_at(memory->shadow, r->to)};
    shadow_store(lesson.word, r, memory->big_endian);
    if (touches(r, k->current, POINTER_BYTES)) {
        lesson.meaning = TASKS_WRITES_CURRENT;
        if (fills(r, k->current, POINTER_BYTES))
            *tasks_habit_at(t, r->to) = lesson;
        uint64_t address = 0;
        return !task_memory_read(memory, k->current, (kernel_member){0, POINTER_BYTES}, &address) ||
               tasks_choose(t, (uint32_t)address, r->cycle);
    }
    jobs_task *ranked = owner_of(t, r, k->priority);
    if (ranked != NULL)
        jobs_take_priority(&t->jobs, ranked, t->all, r->cycle);
    jobs_task *who = lesson.who = owner_of(t, r, k->state);
    if (who != NULL) {
        read_state(&t->jobs, who, r->cycle);
        if (!fills(r, who->address + k->state.offset_bytes, k->state.size_bytes))
            return true;
        lesson.meaning = TASKS_WRITES_STATE;
    }
    if (ranked == NULL)
        *tasks_habit_at(t, r->to) = lesson;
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
        if (t->jobs.running != NULL)
            t->jobs.running->locking = p->kind == KERNEL_MUTEX_ENTRY;
    }
    return false;
}

void tasks_end(tasks *t, uint64_t cycle)
{
    for (guint i = 0; i < t->all->len; i++)
        jobs_end(&t->jobs, t->all->pdata[i], EVENT_ABANDON, cycle);
}

void tasks_lose(tasks *t, uint64_t cycle)
{
    tasks_end(t, cycle);
    for (guint i = 0; i < t->all->len; i++) {
        jobs_task *who = t->all->pdata[i];
        who->job = JOB_UNKNOWN;
        who->has_run = who->locking = who->followed = false;
    }
    t->jobs.running = t->chosen = NULL;
    t->jobs.lost = true;
    tasks_hand_over(t->jobs.out, jobs_unknown_index(&t->jobs), cycle);
}

/* The gap may hide the creation of another task in any structure, but for the idle task's. */
void tasks_lose_writes(tasks *t)
{
    for (guint i = 0; i < t->all->len; i++) {
        jobs_task *who = t->all->pdata[i];
        who->has_priority = who->inheriting = false;
        const roster_entry *entry =
            who->index != ROSTER_NONE ? roster_at(t->jobs.roster, who->index) : NULL;
        if (entry == NULL || entry->kind != ROSTER_TASK || entry->nameless ||
            t->jobs.memory.kernel->created.size_bytes == 0)
            continue;
        who->former = who->index;
        who->index = ROSTER_NONE;
        who->entry = NULL;
        who->priority_told = false;
    }
    shadow_forget(t->jobs.memory.shadow);
    forget_habits(t);
}

tasks *tasks_new(const timeline_setup *setup, roster *all, frames *stack)
{
    const kernel *k = setup->kernel;
    tasks *t = g_new0(tasks, 1);
    t->jobs =
        (jobs){.memory = {k, setup->img, shadow_new(setup->img), image_is_big_endian(setup->img)},
               .roster = all,
               .stack = stack,
               .out = stack->out};
    t->all = g_ptr_array_new_with_free_func(g_free);
    t->numbers = address_map_new(1);
    t->code = g_array_new(FALSE, FALSE, sizeof(kernel_place));
    t->creation_bytes = k->created_target - k->created.offset_bytes;
    for (guint i = 0; i < k->places->len; i++) {
        const kernel_place *p = &g_array_index(k->places, kernel_place, i);
        if (p->kind > KERNEL_POOL)
            g_array_append_vals(t->code, p, 1);
        else if (p->kind == KERNEL_TASK && k->created.size_bytes == 0)
            read_state(&t->jobs, find_or_add(t, p->first), setup->first_cycle);
    }
    return t;
}

void tasks_free(tasks *t)
{
    if (t == NULL)
        return;
    shadow_free(t->jobs.memory.shadow);
    g_free(t->numbers.slots);
    g_ptr_array_unref(t->all);
    g_array_unref(t->code);
    g_free(t);
}
