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
    parking_drop_all(c->parking, cycle);
    tasks_lose(c->tasks, cycle);
    c->beneath = BENEATH_LOST;
}

static bool resumes(const frame *trap, uint32_t address)
{
    return address - trap->resume <=
           (trap->kind == FRAME_EXCEPTION ? LONGEST_INSTRUCTION_BYTES : 0);
}

/* On an unmarked core, a trap in which tasks changed shows only roughly where it was taken. */
static void place_trap(const calls *c, frame *trap, uint32_t resumption)
{
    if (!c->unmarked || resumes(trap, resumption) || sites_find(&c->sites, resumption)->falls_in)
        return;
    if (resumption - trap->resume + PIPELINE_BYTES <= 2 * PIPELINE_BYTES ||
        reach_function_at(c->sites.reach, resumption) ==
            reach_function_at(c->sites.reach, trap->resume))
        trap->resume = resumption;
}

/* Control is back on the stack that `trap` was taken on, unless there is `doubt`. */
static void resume(calls *c, const record *r, const frame *trap, bool doubt)
{
    if (doubt || !resumes(trap, r->to)) {
        /* The code need not show it. Later switches can be between tasks at one address. */
        sites_find(&c->sites, r->from)->may_switch = true;
        tracker_remember_suspended(c, trap);
        tracker_refuse(c, r, "the trap that ended in", " may have resumed another task");
        tracker_start_or_resume(c, r, true);
    } else if (r->to != trap->resume) {
        tracker_run_on(c, r);
    } else if (!trap->arrived) {
        c->owed = r->to;
    }
}

/* Gives the CPU to the kernel's choice, as `trap` ends or, if that is NULL, within a call. */
static void switch_task(calls *c, const record *r, const frame *trap)
{
    outlet *out = c->stack.out;
    parked state = {c->stack, c->beneath, c->marks, trap != NULL, trap ? *trap : (frame){0},
                    r->cycle};
    bool after_gap = c->summary->gaps + c->summary->unseen_switches > 0;
    parking_put(c->parking, out->task, &state);
    if (!tasks_sure(c->tasks))
        parking_drop(c->parking, out->task, r->cycle);
    else
        tasks_leave(c->tasks, r->cycle);
    tasks_choice next = tasks_chosen(c->tasks);
    if (next.fresh)
        parking_drop(c->parking, next.index, r->cycle);
    bool known = parking_find(c->parking, next.index) != NULL;
    if (known) {
        state = parking_take(c->parking, next.index, r->cycle);
    } else {
        frames_init(&state.stack, c->object_count, out);
        state.marks = g_array_new(FALSE, FALSE, sizeof(jump_mark));
        state.beneath = after_gap ? BENEATH_LOST : BENEATH_UNFOLLOWED;
    }
    c->stack = state.stack;
    c->beneath = (beneath)state.beneath;
    c->marks = state.marks;
    c->owed = CODE_NONE;
    c->switch_cycle = r->cycle;
    tasks_arrive(c->tasks, r->cycle);
    parking_continue(&c->stack, r->cycle);
    if (known && state.by_trap)
        place_trap(c, &state.trap, r->to);
    if (!known)
        tracker_start_or_resume(c, r, after_gap);
    else if (state.by_trap)
        resume(c, r, &state.trap, false);
    else if (c->stack.top->back == r->to)
        frames_finish_chain(&c->stack, r->cycle);
    else
        tracker_take_other_return(c, r);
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
        switch_task(c, r, NULL);
        return;
    }
    if (count > 1)
        tracker_refuse(c, r, "a longjmp in", " could have gone to any of several recursive calls");
    else
        tracker_refuse(c, r, "the firmware changed stacks in", "");
    tracker_start_or_resume(c, r, false);
}

/* Start-up code and kernels use a return from a trap as a jump. */
static void return_from_no_trap(calls *c, const record *r, const site *here)
{
    if (c->tasks != NULL && tasks_pending(c->tasks)) {
        switch_task(c, r, NULL);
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
static bool switches(calls *c, const record *r, const frame *trap, const site *here)
{
    if (c->tasks == NULL || !tasks_pending(c->tasks))
        return false;
    if (!resumes(trap, r->to))
        return true;
    if (tasks_chosen_since(c->tasks, trap->start_cycle))
        return frames_interrupt(&c->stack) == NULL;
    if (!here->may_switch || frames_trap(&c->stack) != NULL)
        return false;
    const parked *other = parking_find(c->parking, tasks_chosen(c->tasks).index);
    return other != NULL && other->by_trap && resumes(&other->trap, r->to);
}

void switching_take_trap_return(calls *c, const record *r, const site *here)
{
    frame *top = frames_trap(&c->stack);
    if (top == NULL) {
        return_from_no_trap(c, r, here);
        return;
    }
    frame trap = *top;
    while (top < c->stack.top && top[1].kind == FRAME_TAIL)
        top++;
    frames_unwind(&c->stack, top, r->cycle);
    frames_finish_chain(&c->stack, r->cycle);
    if (trap.start_cycle <= c->switch_cycle && knows_task(c) && !tasks_pending(c->tasks))
        place_trap(c, &trap, r->to); /* It was away, by a switch within the handler. */
    if (switches(c, r, &trap, here))
        switch_task(c, r, &trap);
    else
        resume(c, r, &trap, here->may_switch && !knows_task(c) && may_hold_another_task(c, r->to));
}
