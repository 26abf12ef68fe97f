/* SPDX-License-Identifier: Apache-2.0 */
/* Follows the jumps that may change stacks: longjmp, returns from traps, and task switches. */
#include "host/timeline/switching.h"

#define PIPELINE_BYTES 32U /* How far the last fetch may be from where a trap is taken. */

/* Whether a stack that changes is known to change only with the kernel's choice. */
static bool knows_task(const calls *c)
{
    return c->tasks != NULL && tasks_sure(c->tasks);
}

void switching_forget_tasks(calls *c, uint64_t cycle)
{
    if (c->tasks == NULL)
        return;
    parking_drop_all(&c->parking, cycle);
    tasks_lose(c->tasks, cycle);
    c->beneath = BENEATH_LOST;
}

static inline bool resumes(frames_ended trap, uint32_t address)
{
    return address - trap.resume <= (trap.kind == FRAME_EXCEPTION ? LONGEST_INSTRUCTION_BYTES : 0);
}

/* On an unmarked core, a trap in which tasks changed shows only roughly where it was taken. */
static uint32_t place_trap(const calls *c, frames_ended trap, uint32_t resumption)
{
    if (resumes(trap, resumption) || sites_find(&c->sites, resumption)->falls_in)
        return trap.resume;
    bool near = resumption - trap.resume + PIPELINE_BYTES <= 2 * PIPELINE_BYTES ||
                reach_function_at(c->sites.reach, resumption) ==
                    reach_function_at(c->sites.reach, trap.resume);
    return near ? resumption : trap.resume;
}

static G_GNUC_NO_INLINE void resume_elsewhere(calls *c, const record *r, frames_ended trap)
{
    /* The code need not show it. Later switches can be between tasks at one address. */
    sites_find(&c->sites, r->from)->may_switch = true;
    tracker_remember_suspended(c, trap);
    tracker_refuse(c, r, "the trap that ended in", " may have resumed another task");
    tracker_start_or_resume(c, r, true);
}

/* Control is back on the stack that `trap` was taken on, unless there is `doubt`. */
static inline void resume(calls *c, const record *r, frames_ended trap, bool doubt)
{
    if (G_UNLIKELY(doubt || !resumes(trap, r->to)))
        resume_elsewhere(c, r, trap);
    else if (r->to != trap.resume)
        tracker_run_on(c, r);
    else if (!trap.arrived)
        c->owed = r->to;
}

G_ALWAYS_INLINE static inline void park(calls *c, frames_ended trap, uint64_t cycle)
{
    uint16_t task = c->stack.out->task;
    parked *place = parking_claim(&c->parking, task, cycle);
    place->stack = c->stack;
    place->beneath = c->beneath;
    place->marks = c->marks;
    place->trap = trap;
    place->cycle = cycle;
    if (c->stack.interrupts > 0)
        parking_suspend(&c->stack, cycle);
    if (G_UNLIKELY(!tasks_sure(c->tasks)))
        parking_drop(&c->parking, task, cycle);
}

G_ALWAYS_INLINE static inline void take_cpu(calls *c, uint64_t cycle)
{
    c->owed = CODE_NONE;
    c->switch_cycle = cycle;
    tasks_arrive(c->tasks, cycle);
}

/* For a task of whose stack nothing is known. */
static G_GNUC_NO_INLINE void start_task(calls *c, const record *r)
{
    bool after_gap = c->summary->gaps + c->summary->unseen_switches > 0;
    frames_init(&c->stack, c->object_count, c->stack.out);
    c->marks = g_array_new(FALSE, FALSE, sizeof(jump_mark));
    c->beneath = after_gap ? BENEATH_LOST : BENEATH_UNFOLLOWED;
    take_cpu(c, r->cycle);
    tracker_start_or_resume(c, r, after_gap);
}

/* Its time away counts as stolen. */
G_ALWAYS_INLINE static inline void continue_task(calls *c, const record *r, parked *place)
{
    frames_ended trap = place->trap;
    c->stack = place->stack;
    c->stack.stolen_cycles += r->cycle - place->cycle;
    c->beneath = (beneath)place->beneath;
    c->marks = g_steal_pointer(&place->marks);
    take_cpu(c, r->cycle);
    if (c->stack.interrupts > 0)
        parking_continue(&c->stack, r->cycle);
    if (trap.kind != FRAME_BASE) {
        if (c->unmarked)
            trap.resume = place_trap(c, trap, r->to);
        resume(c, r, trap, false);
    } else if (c->stack.top->back == r->to) {
        frames_finish_chain(&c->stack, r->cycle);
    } else {
        tracker_take_other_return(c, r);
    }
}

/* Gives the CPU to the kernel's choice, as `trap` ends or, if that is none, within a call. */
G_ALWAYS_INLINE static inline void switch_task(calls *c, const record *r, frames_ended trap)
{
    park(c, trap, r->cycle);
    tasks_leave(c->tasks, r->cycle);
    tasks_choice next = tasks_chosen(c->tasks, r->cycle);
    if (G_UNLIKELY(next.fresh))
        parking_drop(&c->parking, next.index, r->cycle);
    parked *place = parking_find(&c->parking, next.index);
    if (G_LIKELY(place != NULL))
        continue_task(c, r, place);
    else
        start_task(c, r);
}

static G_GNUC_NO_INLINE void switch_in_call(calls *c, const record *r)
{
    switch_task(c, r, (frames_ended){.kind = FRAME_BASE});
}

static bool mark_holds(const calls *c, const jump_mark *m)
{
    return c->stack.bottom + m->depth <= c->stack.top &&
           c->stack.bottom[m->depth].start_cycle == m->start_cycle;
}

void switching_add_mark(calls *c, uint32_t back)
{
    const jump_mark *marks = (const jump_mark *)(void *)c->marks->data;
    while (c->marks->len > 0 && !mark_holds(c, &marks[c->marks->len - 1]))
        g_array_set_size(c->marks, c->marks->len - 1);
    jump_mark m = {back, (size_t)(c->stack.top - c->stack.bottom), c->stack.top->start_cycle};
    for (guint i = c->marks->len; i > 0 && marks[i - 1].depth == m.depth; i--)
        if (marks[i - 1].back == back)
            return;
    g_array_append_val(c->marks, m);
}

void switching_take_jump(calls *c, const record *r)
{
    const jump_mark *found = NULL;
    unsigned count = 0;
    for (guint i = 0; i < c->marks->len; i++) {
        const jump_mark *m = &g_array_index(c->marks, jump_mark, i);
        if (m->back == r->to && mark_holds(c, m)) {
            found = m;
            count++;
        }
    }
    if (count == 1) {
        frames_unwind(&c->stack, c->stack.bottom + found->depth, r->cycle);
        return;
    }
    if (c->tasks != NULL && tasks_pending(c->tasks)) {
        switch_in_call(c, r);
        return;
    }
    if (count > 1)
        tracker_refuse(c, r, "a longjmp in", " could have gone to any of several recursive calls");
    else
        tracker_refuse(c, r, "the firmware changed stacks in", "");
    tracker_start_or_resume(c, r, false);
}

/* Start-up code and kernels use a return from a trap as a jump. */
static G_GNUC_NO_INLINE void return_from_no_trap(calls *c, const record *r, const site *here)
{
    if (c->tasks != NULL && tasks_pending(c->tasks)) {
        switch_in_call(c, r);
        return;
    }
    if (c->beneath == BENEATH_LOST) {
        tracker_end_stack(c, r->cycle);
    } else if (here->may_switch || c->beneath == BENEATH_UNFOLLOWED) {
        tracker_refuse(c, r, "the firmware changed stacks in", "");
    } else if (c->stack.top->back == r->to) {
        frames_finish_chain(&c->stack, r->cycle);
        return;
    }
    tracker_start_or_resume(c, r, true);
}

/* Whether another task may be waiting at `address`, where a trap that just ended was taken. A
 * second task has to be started: by a switch, which leaves calls beneath the stack; from a handler
 * that is still open; or right now, at a function whose address it was given. */
static bool may_hold_another_task(const calls *c, uint32_t address)
{
    if (c->beneath != BENEATH_NOTHING)
        return true;
    if (frames_trap(&c->stack) != NULL)
        return true;
    const code_function *f = reach_function_entered_at(c->sites.reach, address);
    return f != NULL && f->address_taken;
}

/* Whether the trap that just ended gave the CPU to the kernel's choice. Where its address would
 * suit either task, it did if the choice was made in it, or if it was raised to that end. */
static bool switches(calls *c, const record *r, frames_ended trap, uint64_t start_cycle,
                     const site *here)
{
    if (c->tasks == NULL || !tasks_pending(c->tasks))
        return false;
    if (!resumes(trap, r->to))
        return true;
    if (tasks_chosen_since(c->tasks, start_cycle))
        return c->stack.interrupts == 0;
    if (!here->may_switch || frames_trap(&c->stack) != NULL)
        return false;
    const parked *other = parking_find(&c->parking, tasks_chosen(c->tasks, r->cycle).index);
    return other != NULL && other->trap.kind != FRAME_BASE && resumes(other->trap, r->to);
}

/* The handler and its tail calls end with the trap; calls that they left open do not. */
static G_GNUC_NO_INLINE void end_handler(calls *c, const frame *trap, uint64_t cycle)
{
    const frame *last = trap;
    while (last < c->stack.top && last[1].kind == FRAME_TAIL)
        last++;
    frames_unwind(&c->stack, last, cycle);
    while (c->stack.top > trap)
        frames_pop(&c->stack, cycle, true);
}

void switching_take_trap_return(calls *c, const record *r, const site *here)
{
    c->stack.out->trap_unseen = false;
    frame *top = frames_trap(&c->stack);
    if (top == NULL) {
        return_from_no_trap(c, r, here);
        return;
    }
    frames_ended trap = frames_ended_of(top);
    uint64_t start_cycle = top->start_cycle;
    if (top < c->stack.top)
        end_handler(c, top, r->cycle);
    if (trap.kind == FRAME_EXCEPTION)
        frames_close_unwatched(&c->stack);
    else
        frames_pop(&c->stack, r->cycle, true);
    /* It may have been away, by a switch within the handler. */
    if (c->unmarked && start_cycle <= c->switch_cycle && knows_task(c) && !tasks_pending(c->tasks))
        trap.resume = place_trap(c, trap, r->to);
    if (switches(c, r, trap, start_cycle, here))
        switch_task(c, r, trap);
    else
        resume(c, r, trap, here->may_switch && !knows_task(c) && may_hold_another_task(c, r->to));
}
