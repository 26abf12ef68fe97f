/* SPDX-License-Identifier: Apache-2.0 */
/* The call tracker. docs/architecture.md explains why its rules are exact. */
#include "host/timeline/calls.h"

#include "host/timeline/causes.h"
#include "host/timeline/parking.h"
#include "host/timeline/sites.h"
#include "host/timeline/tasks.h"

#define MOST_FRAMES_A_RECORD 2
#define LONGEST_INSTRUCTION_BYTES 4U

G_STATIC_ASSERT(CODE_NONE == EVENT_NO_OBJECT);

/* A call of setjmp. It holds while the frame that made it is on the stack. */
typedef struct {
    uint32_t back;
    size_t depth;
    uint64_t start_cycle; /* Of that frame. */
} jump_mark;

/* What is known of the calls beneath the stack. */
typedef enum {
    BENEATH_NOTHING,
    BENEATH_UNFOLLOWED, /* Any return may be theirs. */
    BENEATH_LOST,       /* So may any return from a trap. */
} beneath;

struct calls {
    image *img;
    timeline_summary *summary;
    sites sites;
    frames stack;
    beneath beneath;
    bool started;
    bool unmarked;     /* Only its resumption shows just where a trap was taken. */
    uint32_t position; /* Where the last record led, or CODE_NONE after a gap. */
    uint32_t owed; /* An entry that was run on to and resumed at, but has not run; or CODE_NONE. */
    uint32_t *suspended; /* By object: traps taken at its entry, to be resumed on another stack. */
    GArray *marks;       /* Of jump_mark, by depth. */
    size_t object_count;
    roster *own_roster; /* If the setup has none. */
    causes *causes;
    uint32_t claim_address;
    tasks *tasks; /* NULL without a kernel. */
    parking *parking;
};

static void end_stack(calls *c, uint64_t cycle)
{
    frames_unwind(&c->stack, c->stack.bottom, cycle);
    g_array_set_size(c->marks, 0);
}

/* Whether a stack that changes is known to change only with the kernel's choice. */
static bool knows_task(const calls *c)
{
    return c->tasks != NULL && tasks_sure(c->tasks);
}

static void forget_tasks(calls *c, uint64_t cycle)
{
    if (c->tasks == NULL)
        return;
    parking_drop_all(c->parking, cycle);
    tasks_lose(c->tasks, cycle);
    c->beneath = BENEATH_LOST;
}

static void remember_suspended(calls *c, const frame *trap)
{
    uint32_t object = sites_find(&c->sites, trap->resume)->entry;
    if (trap->arrived && object != CODE_NONE)
        c->suspended[object]++;
}

static void count_refused(calls *c, const record *r, uint64_t count, const char *before,
                          const char *after)
{
    if (count > 0 && c->summary->refused_calls == 0) {
        g_autofree char *place = image_describe(c->img, r->from);
        g_snprintf(c->summary->refusal, sizeof c->summary->refusal,
                   "at cycle %" G_GUINT64_FORMAT ", %s %s%s", r->cycle, before, place, after);
    }
    c->summary->refused_calls += count;
}

/* Gives up on all open calls. The reason is `before`, the place that `r` left, and `after`. */
static G_GNUC_NO_INLINE void refuse(calls *c, const record *r, const char *before,
                                    const char *after)
{
    uint64_t count = 0;
    for (const frame *fr = c->stack.bottom; fr <= c->stack.top; fr++) {
        /* The image's entry has no caller, so it was never going to finish. */
        count +=
            fr->object != EVENT_NO_OBJECT &&
            (c->beneath != BENEATH_NOTHING || fr != c->stack.bottom + 1 || fr->kind != FRAME_TAIL);
        if (frames_is_trap(fr))
            remember_suspended(c, fr);
    }
    count_refused(c, r, count, before, after);
    end_stack(c, r->cycle);
    c->beneath = MAX(c->beneath, BENEATH_UNFOLLOWED);
}

static void push_tail(calls *c, uint32_t object, uint64_t cycle)
{
    if (object != CODE_NONE)
        frames_push(&c->stack, FRAME_TAIL, c->stack.top->back, object, cycle);
}

/* The call counts, but its end cannot be told from that of another. */
static void refuse_entry(calls *c, const record *r, uint32_t object)
{
    if (object == CODE_NONE)
        return;
    frames_push(&c->stack, FRAME_CALL, FRAMES_NO_ADDRESS, object, r->cycle);
    refuse(c, r, "a watched function was entered from",
           c->sites.all_seen && sites_find(&c->sites, r->from)->kind == SITE_UNKNOWN
               ? ", where the image has no jump"
               : ", in a way that the points do not cover: observe with --flow");
}

/* Enters with no call. The top frame is the origin's only if the origin is followed. */
static void enter_from(calls *c, const record *r, uint32_t origin, uint32_t object)
{
    const reach *reach = c->sites.reach;
    if (c->sites.all_seen && reach->followed[reach_function_at(reach, origin)])
        push_tail(c, object, r->cycle);
    else
        refuse_entry(c, r, object);
}

/* Control reached `to` from the instruction before it. */
static void run_on(calls *c, const record *r)
{
    const site *there = sites_find(&c->sites, r->to);
    if (there->entry != CODE_NONE)
        enter_from(c, r, r->to - 2, there->entry);
}

/* Control reached `to` on a stack of which nothing is known. */
static void start_or_resume(calls *c, const record *r, bool from_trap)
{
    uint32_t object = sites_find(&c->sites, r->to)->entry;
    if (object == CODE_NONE)
        return;
    if (from_trap && c->suspended[object] > 0) {
        c->suspended[object]--;
    } else if (!from_trap || c->beneath != BENEATH_LOST) {
        if (c->stack.top != c->stack.bottom)
            frames_push(&c->stack, FRAME_BASE, FRAMES_NO_ADDRESS, EVENT_NO_OBJECT, r->cycle);
        push_tail(c, object, r->cycle);
    }
}

static void switch_task(calls *c, const record *r, const frame *trap);

static bool mark_holds(const calls *c, const jump_mark *m)
{
    return c->stack.bottom + m->depth <= c->stack.top &&
           c->stack.bottom[m->depth].start_cycle == m->start_cycle;
}

static void add_mark(calls *c, uint32_t back)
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

/* A longjmp, if just one open frame can have set it up; otherwise another stack. */
static G_GNUC_NO_INLINE void take_switch(calls *c, const record *r)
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
        refuse(c, r, "a longjmp in", " could have gone to any of several recursive calls");
    else
        refuse(c, r, "the firmware changed stacks in", "");
    start_or_resume(c, r, false);
}

/* A return to a followed call site, which the top frame did not expect. */
static void return_past(calls *c, const record *r)
{
    frame *found = NULL;
    unsigned count = 0;
    bool skips_watched = false; /* When such a call really ended is unknown, and so is `self`. */
    for (frame *fr = c->stack.top; fr > c->stack.bottom && count < 2; fr--) {
        if (fr->back == r->to && (fr == c->stack.top || fr[1].kind != FRAME_TAIL)) {
            found = fr;
            count++;
        }
        skips_watched = skips_watched || (count == 0 && fr->object != EVENT_NO_OBJECT);
    }
    if (count == 1 && skips_watched) {
        refuse(c, r, "a return from", " passed a watched call that was not seen to return");
    } else if (count == 1) {
        frames_unwind(&c->stack, found, r->cycle);
        frames_finish_chain(&c->stack, r->cycle);
    } else if (c->beneath != BENEATH_NOTHING &&
               frames_chain_start(c->stack.top) == c->stack.bottom) {
        frames_finish_chain(&c->stack, r->cycle);
    } else {
        refuse(c, r, "a return from", " matched no single open call");
    }
}

static G_GNUC_NO_INLINE void take_other_return(calls *c, const record *r)
{
    const site *there = sites_find(&c->sites, r->to);
    if (there->return_site)
        return_past(c, r);
    if (there->entry != CODE_NONE)
        enter_from(c, r, there->falls_in ? r->to - 2 : r->from, there->entry);
}

static void take_indirect(calls *c, const record *r)
{
    const reach *reach = c->sites.reach;
    const site *there = sites_find(&c->sites, r->to);
    if (there->entry != CODE_NONE && reach_enters(reach, r->from, r->to))
        enter_from(c, r, r->from, there->entry);
    else if (c->stack.top->back == r->to &&
             reach_function_at(reach, r->from) != reach_function_at(reach, r->to))
        frames_finish_chain(&c->stack, r->cycle);
}

static void take_trap(calls *c, const record *r)
{
    bool interrupt = record_is_interrupt(r);
    uint16_t cause = interrupt ? causes_of_code(c->causes, r->to) : ROSTER_NONE;
    if (interrupt)
        outlet_put_as_is(c->stack.out, (event){.cycle = r->cycle,
                                               .value = r->to,
                                               .object = EVENT_NO_OBJECT,
                                               .task = cause,
                                               .kind = EVENT_INTERRUPT});
    frame *trap = frames_push(&c->stack, interrupt ? FRAME_INTERRUPT : FRAME_EXCEPTION,
                              FRAMES_NO_ADDRESS, EVENT_NO_OBJECT, r->cycle);
    trap->resume = r->from;
    trap->cause = cause;
    /* An interrupt can come between running on to an entry and the fetch that shows it. */
    trap->arrived = r->kind == RECORD_EXCEPTION || !sites_find(&c->sites, r->from)->falls_in ||
                    (c->position == r->from && c->owed != r->from) || c->position == CODE_NONE;
    c->owed = CODE_NONE;
    push_tail(c, sites_find(&c->sites, r->to)->entry, r->cycle);
}

/* Start-up code and kernels use a return from a trap as a jump. */
static void return_from_no_trap(calls *c, const record *r, const site *here)
{
    if (c->tasks != NULL && tasks_pending(c->tasks)) {
        switch_task(c, r, NULL);
        return;
    }
    if (c->beneath == BENEATH_LOST) {
        end_stack(c, r->cycle);
    } else if (here->may_switch || c->beneath == BENEATH_UNFOLLOWED) {
        refuse(c, r, "the firmware changed stacks in", "");
    } else if (c->stack.top->back == r->to) {
        frames_finish_chain(&c->stack, r->cycle);
        return;
    }
    start_or_resume(c, r, true);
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

static bool resumes(const frame *trap, uint32_t address)
{
    return address - trap->resume <=
           (trap->kind == FRAME_EXCEPTION ? LONGEST_INSTRUCTION_BYTES : 0);
}

/* Control is back on the stack that `trap` was taken on, unless there is `doubt`. */
static void resume(calls *c, const record *r, const frame *trap, bool doubt)
{
    if (doubt || !resumes(trap, r->to)) {
        /* The code need not show it. Later switches can be between tasks at one address. */
        sites_find(&c->sites, r->from)->may_switch = true;
        remember_suspended(c, trap);
        refuse(c, r, "the trap that ended in", " may have resumed another task");
        start_or_resume(c, r, true);
    } else if (r->to != trap->resume) {
        run_on(c, r);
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
    tasks_arrive(c->tasks, r->cycle);
    parking_continue(&c->stack, r->cycle);
    if (known && state.by_trap && c->unmarked && !resumes(&state.trap, r->to) &&
        !sites_find(&c->sites, r->to)->falls_in &&
        reach_function_at(c->sites.reach, r->to) ==
            reach_function_at(c->sites.reach, state.trap.resume))
        state.trap.resume = r->to;
    if (!known)
        start_or_resume(c, r, after_gap);
    else if (state.by_trap)
        resume(c, r, &state.trap, false);
    else if (c->stack.top->back == r->to)
        frames_finish_chain(&c->stack, r->cycle);
    else
        take_other_return(c, r);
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

static void take_trap_return(calls *c, const record *r, const site *here)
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
    if (switches(c, r, &trap, here))
        switch_task(c, r, &trap);
    else
        resume(c, r, &trap, here->may_switch && !knows_task(c) && may_hold_another_task(c, r->to));
}

static G_GNUC_NO_INLINE void take_rare_jump(calls *c, const record *r, const site *here)
{
    if (here->may_switch && here->kind != SITE_TRAP_RETURN) {
        take_switch(c, r);
        return;
    }
    const site *there = sites_find(&c->sites, r->to);
    switch ((site_kind)here->kind) {
    case SITE_SETJMP:
        add_mark(c, here->next);
        G_GNUC_FALLTHROUGH;
    case SITE_CALL:
        frames_push(&c->stack, FRAME_CALL, here->next, there->entry, r->cycle);
        break;
    case SITE_TAIL:
        enter_from(c, r, r->from, there->entry);
        break;
    case SITE_INDIRECT:
        take_indirect(c, r);
        break;
    case SITE_RETURN:
        take_other_return(c, r);
        break;
    case SITE_TABLE_RETURN:
        if (sites_find(&c->sites, c->stack.top->back)->table_site)
            frames_finish_chain(&c->stack, r->cycle);
        break;
    case SITE_TRAP_RETURN:
        take_trap_return(c, r, here);
        break;
    case SITE_STRAY_CALL:
        refuse_entry(c, r, there->entry);
        break;
    case SITE_UNKNOWN: /* Code that the image does not hold, or a refetch such as fence.i's. */
        if (r->to - r->from <= LONGEST_INSTRUCTION_BYTES)
            run_on(c, r);
        else if (c->stack.top->back == r->to)
            frames_finish_chain(&c->stack, r->cycle);
        else
            refuse_entry(c, r, there->entry);
        break;
    case SITE_LOCAL:
        break;
    }
}

static inline void take_jump(calls *c, const record *r)
{
    const site *here = sites_find(&c->sites, r->from);
    if (here->kind == SITE_CALL && here->target == r->to) {
        frames_push(&c->stack, FRAME_CALL, here->next, here->object, r->cycle);
    } else if (here->kind == SITE_RETURN && c->stack.top->back == r->to && !here->may_switch) {
        frames_finish_chain(&c->stack, r->cycle);
        if (G_UNLIKELY(c->sites.returns_into_entries))
            run_on(c, r);
    } else if (here->kind != SITE_LOCAL) {
        take_rare_jump(c, r, here);
    }
}

static void take_doubt(calls *c, const record *r)
{
    static const char *const reasons[][2] = {
        [RECORD_DOUBT_AMBIGUOUS] = {"the tap did not show which way control went in",
                                    ": use --tap retire, on a port with trap flags"},
        [RECORD_DOUBT_TRAP] = {"a trap went unseen near",
                               ": give the handler's address with --set trap_vector"},
        [RECORD_DOUBT_CAUSE] = {"the tap did not show whether the trap in",
                                " was an interrupt or an exception: use --tap retire, or give "
                                "exceptions a handler of their own"},
        [RECORD_DOUBT_LONG_TRAP] = {"a trap had not returned after a million records, in", ""},
    };
    uint32_t object = r->to != CODE_NONE ? sites_find(&c->sites, r->to)->entry : CODE_NONE;
    if (object != CODE_NONE)
        frames_push(&c->stack, FRAME_CALL, FRAMES_NO_ADDRESS, object, r->cycle);
    /* Jobs and interrupts are timed though no watched call is open. */
    bool timed = r->value == RECORD_DOUBT_CAUSE &&
                 (c->tasks != NULL || c->claim_address != 0 || c->object_count == 0);
    refuse(c, r, reasons[r->value][0], reasons[r->value][1]);
    if (timed && c->summary->refused_calls == 0)
        count_refused(c, r, 1, reasons[r->value][0], reasons[r->value][1]);
    if (r->to != CODE_NONE && object == CODE_NONE && c->summary->refused_calls++ == 0)
        g_snprintf(c->summary->refusal, sizeof c->summary->refusal,
                   "at cycle %" G_GUINT64_FORMAT ", the tap did not show whether 0x%08x ran",
                   r->cycle, r->to);
}

static void take_access(calls *c, const record *r)
{
    if (r->kind == RECORD_READ) {
        frame *interrupt = r->to == c->claim_address ? frames_interrupt(&c->stack) : NULL;
        if (interrupt != NULL && c->claim_address != 0 && r->value != 0 && r->master == 0)
            interrupt->cause = causes_of_claim(c->causes, r->value);
    } else if (c->tasks != NULL && !tasks_take_write(c->tasks, r)) {
        c->summary->unseen_switches++;
        end_stack(c, r->cycle);
        forget_tasks(c, r->cycle);
    }
}

/* The kernel's own points. */
static void take_kernel_jump(calls *c, const record *r)
{
    frame *interrupt = tasks_take_jump(c->tasks, r) ? frames_interrupt(&c->stack) : NULL;
    if (interrupt != NULL)
        interrupt->cause = causes_of_code(c->causes, r->to);
}

static G_GNUC_NO_INLINE void take_rare(calls *c, const record *r)
{
    if (r->kind == RECORD_STEP && r->from == r->to) {
        if (c->owed == r->to)
            run_on(c, r);
        c->owed = CODE_NONE;
    } else if (r->kind == RECORD_STEP) {
        /* A jump to the very next instruction breaks nothing. */
        const site *here = sites_find(&c->sites, r->from);
        if (here->kind == SITE_UNKNOWN || here->kind == SITE_LOCAL || here->conditional)
            run_on(c, r);
        else
            take_rare_jump(c, r, here);
    } else if (r->kind == RECORD_INTERRUPT || r->kind == RECORD_EXCEPTION) {
        take_trap(c, r);
    } else if (r->kind == RECORD_DOUBT) {
        take_doubt(c, r);
        return;
    } else if (r->kind == RECORD_WRITE || r->kind == RECORD_READ) {
        take_access(c, r);
        return;
    } else if (r->kind == RECORD_LOST) {
        end_stack(c, r->cycle);
        forget_tasks(c, r->cycle);
        c->beneath = BENEATH_LOST;
        c->position = c->owed = CODE_NONE;
        c->summary->gaps++;
        c->summary->damaged_gaps += r->value == 0;
        c->summary->lost_records += r->value;
        outlet_put(c->stack.out, (event){.cycle = r->cycle,
                                         .value = r->value,
                                         .object = EVENT_NO_OBJECT,
                                         .kind = EVENT_LOST});
        return;
    } else {
        return;
    }
    c->position = r->to;
}

void calls_take(calls *c, const record *records, size_t count)
{
    /* The jump out of reset is reported only if the filter wants it; calls_new has taken it. */
    bool from_reset = !c->started && records->kind == RECORD_JUMP && records->from == 0 &&
                      records->to == c->position;
    /* A full buffer has sent something, so a stream that opens with a count was meant to. */
    if (!c->started && records->kind == RECORD_LOST)
        c->summary->skipped_records = records->value;
    c->started = true;
    const bool has_kernel = c->tasks != NULL;
    for (const record *r = records + from_reset; r < records + count; r++) {
        if (G_UNLIKELY(c->stack.last - c->stack.top < MOST_FRAMES_A_RECORD) &&
            !frames_grow(&c->stack))
            refuse(c, r, "calls and tail calls were nested more than a million deep in", "");
        if (G_LIKELY(r->kind == RECORD_JUMP)) {
            take_jump(c, r);
            if (G_UNLIKELY(has_kernel))
                take_kernel_jump(c, r);
            c->position = r->to;
        } else {
            take_rare(c, r);
        }
    }
}

void calls_end(calls *c, uint64_t cycle)
{
    end_stack(c, cycle);
    parking_drop_all(c->parking, cycle);
    if (c->tasks != NULL)
        tasks_end(c->tasks, cycle);
}

calls *calls_new(const timeline_setup *setup, outlet *out, timeline_summary *summary)
{
    calls *c = g_new0(calls, 1);
    c->img = setup->img;
    c->summary = summary;
    c->unmarked = setup->filter->core.unmarked;
    sites_init(&c->sites, setup);
    frames_init(&c->stack, setup->objects->len, out);
    c->position = image_entry(setup->img);
    c->owed = CODE_NONE;
    c->suspended = g_new0(uint32_t, setup->objects->len);
    c->marks = g_array_new(FALSE, FALSE, sizeof(jump_mark));
    c->object_count = setup->objects->len;
    roster *all = setup->roster != NULL ? setup->roster : (c->own_roster = roster_new());
    c->causes = causes_new(setup, all);
    c->claim_address = setup->claim_address;
    c->tasks = setup->kernel != NULL ? tasks_new(setup, all, &c->stack) : NULL;
    c->parking = parking_new();
    push_tail(c, sites_find(&c->sites, c->position)->entry, setup->first_cycle);
    return c;
}

void calls_free(calls *c)
{
    if (c == NULL)
        return;
    parking_free(c->parking);
    tasks_free(c->tasks);
    causes_free(c->causes);
    roster_free(c->own_roster);
    sites_clear(&c->sites);
    frames_clear(&c->stack);
    g_free(c->suspended);
    g_array_unref(c->marks);
    g_free(c);
}
