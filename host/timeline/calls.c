/* SPDX-License-Identifier: Apache-2.0 */
/* The call tracker. docs/architecture.md explains why its rules are exact. */
#include "host/timeline/calls.h"

#include "host/timeline/switching.h"
#include "host/timeline/tracker.h"
#include "host/timeline/waking.h"

#define MOST_FRAMES_A_RECORD 2
#define ARRIVALS (EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_HIT) | EVENT_BIT(EVENT_SPAN))
#define ACCESSES (EVENT_BIT(EVENT_READ) | EVENT_BIT(EVENT_WRITE))

G_STATIC_ASSERT(CODE_NONE == EVENT_NO_OBJECT);

static void take_indirect(calls *c, const record *r)
{
    const reach *reach = c->sites.reach;
    const site *there = sites_find(&c->sites, r->to);
    if (there->entry != CODE_NONE && reach_enters(reach, r->from, r->to))
        tracker_enter_from(c, r, r->from, there->entry);
    else if (c->stack.top->back == r->to &&
             reach_function_at(reach, r->from) != reach_function_at(reach, r->to))
        frames_finish_chain(&c->stack, r->cycle);
}

#define CAUSE_UNKNOWN "the tap did not show whether the trap in"
#define CAUSE_ADVICE                                                                               \
    " was an interrupt or an exception: have its handler test mcause first, or use a retire port " \
    "with trap flags"
#define LINES_ADVICE                                                                               \
    " was an interrupt or an exception: PicoRV32 flags both alike, so use --tap bus"
#define QUIET_ADVICE ", or say quiet_faults = no in the platform file if that holds"

/* Jobs and interrupts are timed though no watched call is open. */
static bool times_traps(const calls *c)
{
    return c->tasks != NULL || c->claim_address != 0 || c->object_count == 0 ||
           (c->stack.out->wanted & EVENT_BIT(EVENT_RESUME)) != 0;
}

static const char *cause_advice(const calls *c)
{
    if (!c->quiet_faults)
        return CAUSE_ADVICE;
    return c->unmarked ? CAUSE_ADVICE QUIET_ADVICE : LINES_ADVICE QUIET_ADVICE;
}

static void doubt_exec(calls *c, const record *r, const char *doubt, const char *advice)
{
    uint64_t count = frames_doubt_exec(&c->stack);
    count = MAX(count, times_traps(c) && c->summary->refused_calls == 0);
    tracker_count_refused(c, r, count, doubt, advice);
    c->summary->execless_calls += count;
}

static void enter_on_waking(calls *c, const record *r, uint32_t object)
{
    frames_open(&c->stack, FRAME_TAIL, FRAMES_NO_ADDRESS, object, r->cycle);
    c->stack.top->early = true;
    outlet_put(c->stack.out,
               (event){.cycle = r->cycle, .untimed = true, .object = object, .kind = EVENT_ENTER});
    tracker_count_refused(c, r, object != EVENT_NO_OBJECT, WAKING_UNKNOWN, WAKING_ADVICE);
}

static inline frame *open_trap(calls *c, const record *r, frame_kind kind, bool arrived)
{
    frames_open(&c->stack, kind, FRAMES_NO_ADDRESS, EVENT_NO_OBJECT, r->cycle);
    frame *trap = c->stack.top;
    trap->arrived = arrived;
    trap->resume = r->from;
    c->owed = CODE_NONE;
    c->position = r->to;
    return trap;
}

G_ALWAYS_INLINE static inline void take_exception(calls *c, const record *r)
{
    open_trap(c, r, FRAME_EXCEPTION, true);
    tracker_push_tail(c, sites_find(&c->sites, r->to)->entry, r->cycle);
}

/* For an interrupt, or a trap that may be one. */
static G_GNUC_NO_INLINE void take_trap(calls *c, const record *r)
{
    bool woke = waking_is_hidden(c->setup, r);
    if (woke)
        doubt_exec(c, r, WAKING_UNKNOWN, WAKING_ADVICE);
    if (r->value == RECORD_TRAP_EITHER ||
        (c->quiet_faults && !c->unmarked && r->kind == RECORD_INTERRUPT))
        doubt_exec(c, r, CAUSE_UNKNOWN, cause_advice(c));
    bool interrupt = record_is_interrupt(r);
    /* An interrupt can come between running on to an entry and the fetch that shows it. */
    bool arrived = r->kind == RECORD_EXCEPTION || !sites_find(&c->sites, r->from)->falls_in ||
                   (c->position == r->from && c->owed != r->from) || c->position == CODE_NONE;
    frame *trap = open_trap(c, r, interrupt ? FRAME_INTERRUPT : FRAME_EXCEPTION, arrived);
    trap->early = woke;
    if (interrupt) {
        trap->cause = causes_of_code(c->causes, r->to);
        outlet_put_as_is(c->stack.out, (event){.cycle = r->cycle,
                                               .value = r->to,
                                               .untimed = woke,
                                               .object = EVENT_NO_OBJECT,
                                               .task = trap->cause,
                                               .kind = EVENT_INTERRUPT});
    }
    uint32_t handler = sites_find(&c->sites, r->to)->entry;
    if (woke && handler != CODE_NONE)
        enter_on_waking(c, r, handler);
    else
        tracker_push_tail(c, handler, r->cycle);
}

static inline void follow_rare_jump(calls *c, const record *r, const site *here)
{
    if (record_ends_trap(r)) {
        switching_take_trap_return(c, r, here);
        return;
    }
    if (here->may_switch && here->kind != SITE_TRAP_RETURN) {
        switching_take_jump(c, r);
        return;
    }
    const site *there = sites_find(&c->sites, r->to);
    switch ((site_kind)here->kind) {
    case SITE_SETJMP:
        switching_add_mark(c, here->next);
        G_GNUC_FALLTHROUGH;
    case SITE_CALL:
        frames_push(&c->stack, FRAME_CALL, here->next, there->entry, r->cycle);
        break;
    case SITE_TAIL:
        tracker_enter_from(c, r, r->from, there->entry);
        break;
    case SITE_INDIRECT:
        take_indirect(c, r);
        break;
    case SITE_RETURN:
        tracker_take_other_return(c, r);
        break;
    case SITE_TABLE_RETURN:
        if (sites_find(&c->sites, c->stack.top->back)->table_site)
            frames_finish_chain(&c->stack, r->cycle);
        break;
    case SITE_TRAP_RETURN:
        switching_take_trap_return(c, r, here);
        break;
    case SITE_STRAY_CALL:
        tracker_refuse_entry(c, r, there->entry);
        break;
    case SITE_UNKNOWN: /* Code that the image does not hold, or a refetch such as fence.i's. */
        if (r->to - r->from <= LONGEST_INSTRUCTION_BYTES)
            tracker_run_on(c, r);
        else if (c->stack.top->back == r->to)
            frames_finish_chain(&c->stack, r->cycle);
        else
            tracker_refuse_entry(c, r, there->entry);
        break;
    case SITE_LOCAL:
        break;
    }
}

/* What a jump may do, with no event, to the calls, traps and tasks that a gap has hidden. */
static uint32_t missed_kinds(const calls *c, const record *r, const site *here)
{
    if (c->beneath != BENEATH_LOST)
        return 0;
    bool ends_trap = record_ends_trap(r) || here->kind == SITE_TRAP_RETURN;
    if (ends_trap ? frames_trap(&c->stack) == NULL
                  : here->may_switch && c->tasks != NULL && !tasks_sure(c->tasks))
        return ~(uint32_t)ACCESSES;
    bool may_return = here->kind == SITE_RETURN || here->kind == SITE_TABLE_RETURN ||
                      here->kind == SITE_INDIRECT || here->kind == SITE_UNKNOWN;
    return may_return && !ends_trap && frames_chain_start(c->stack.top)->kind == FRAME_BASE
               ? EVENT_BIT(EVENT_EXIT)
               : 0;
}

static G_GNUC_NO_INLINE void grow_stack(calls *c, const record *r)
{
    if (!frames_grow(&c->stack))
        tracker_refuse(c, r, "calls and tail calls were nested more than a million deep in", "");
}

static inline void make_room(calls *c, const record *r)
{
    if (G_UNLIKELY(c->stack.top + MOST_FRAMES_A_RECORD > c->stack.last))
        grow_stack(c, r);
}

static G_GNUC_NO_INLINE void take_rare_jump(calls *c, const record *r, const site *here)
{
    uint32_t missed = missed_kinds(c, r, here);
    follow_rare_jump(c, r, here);
    if (missed != 0)
        outlet_put_missed(c->stack.out, r->cycle, missed);
}

static G_GNUC_NO_INLINE void take_other_jump(calls *c, const record *r, const site *here)
{
    make_room(c, r);
    if (here->kind == SITE_RETURN && c->stack.top->back == r->to && !here->may_switch) {
        frames_finish_chain(&c->stack, r->cycle);
        if (c->sites.returns_into_entries)
            tracker_run_on(c, r);
    } else if (here->kind != SITE_LOCAL) {
        take_rare_jump(c, r, here);
    }
}

G_ALWAYS_INLINE static inline void take_jump(calls *c, const record *r, const site *here)
{
    if (here->kind == SITE_CALL && G_LIKELY(here->target == r->to)) {
        make_room(c, r);
        frames_push(&c->stack, FRAME_CALL, here->next, here->object, r->cycle);
    } else if (here->kind == SITE_RETURN && frames_ends_plainly(&c->stack, r->to) &&
               G_LIKELY(!here->may_switch && !c->sites.returns_into_entries)) {
        uint32_t object = c->stack.top->object;
        frames_times times = frames_close(&c->stack, r->cycle, c->stack.out->first_end);
        if (object != EVENT_NO_OBJECT)
            frames_put_call(c->stack.out, EVENT_EXIT, object, r->cycle, times);
    } else if (here->kind == SITE_TRAP_RETURN && G_LIKELY(c->beneath != BENEATH_LOST)) {
        make_room(c, r);
        switching_take_trap_return(c, r, here);
    } else {
        take_other_jump(c, r, here);
    }
}

static void take_doubt(calls *c, const record *r)
{
    static const char *const reasons[][2] = {
        [RECORD_DOUBT_AMBIGUOUS] = {"the tap did not show which way control went in",
                                    ": use --tap retire, on a port with trap flags"},
        [RECORD_DOUBT_TRAP] = {"a trap went unseen near",
                               ": give the handler's address with --set trap_vector"},
        [RECORD_DOUBT_CAUSE] = {CAUSE_UNKNOWN, CAUSE_ADVICE},
        [RECORD_DOUBT_LONG_TRAP] = {"a trap had not returned after a million records, in", ""},
    };
    uint32_t object = r->to != CODE_NONE ? sites_find(&c->sites, r->to)->entry : CODE_NONE;
    if (object != CODE_NONE)
        frames_push(&c->stack, FRAME_CALL, FRAMES_NO_ADDRESS, object, r->cycle);
    bool timed = r->value == RECORD_DOUBT_CAUSE && times_traps(c);
    tracker_refuse(c, r, reasons[r->value][0], reasons[r->value][1]);
    if (timed && c->summary->refused_calls == 0)
        tracker_count_refused(c, r, 1, reasons[r->value][0], reasons[r->value][1]);
    if (r->to != CODE_NONE && object == CODE_NONE && c->summary->refused_calls++ == 0)
        g_snprintf(c->summary->refusal, sizeof c->summary->refusal,
                   "at cycle %" G_GUINT64_FORMAT ", the tap did not show whether 0x%08x ran",
                   r->cycle, r->to);
}

static G_GNUC_NO_INLINE void take_claim(calls *c, const record *r)
{
    frame *interrupt = frames_interrupt(&c->stack);
    if (interrupt != NULL && c->claim_address != 0 && r->value != 0 && r->master == 0)
        interrupt->cause = causes_of_claim(c->causes, r->value);
}

static G_GNUC_NO_INLINE void take_unseen_switch(calls *c, const record *r)
{
    c->summary->unseen_switches++;
    tracker_end_stack(c, r->cycle);
    switching_forget_tasks(c, r->cycle);
}

static void take_untold(calls *c, const record *r)
{
    static const uint32_t kinds[] = {
        [RECORD_UNTOLD_TRAP] = ARRIVALS | EVENT_BIT(EVENT_INTERRUPT),
        [RECORD_UNTOLD_MOVE] = ~(uint32_t)ACCESSES,
        [RECORD_UNTOLD_ARRIVAL] = ARRIVALS,
        [RECORD_UNTOLD_ACCESS] = ACCESSES | EVENT_JOBS | EVENT_BIT(EVENT_SPAN),
    };
    if (r->size_bytes == RECORD_UNTOLD_STEP) {
        const site *there = sites_find(&c->sites, r->to);
        event entry = {.cycle = r->cycle, .object = there->entry, .kind = EVENT_ENTER};
        if (there->entry != CODE_NONE && (r->from == r->to ? c->owed == r->to : there->falls_in))
            outlet_put(c->stack.out, event_unsure(entry));
        return;
    }
    outlet_put(c->stack.out, (event){.cycle = r->cycle,
                                     .value = r->value < UINT32_MAX ? r->cycle - r->value : 0,
                                     .untold_kinds = kinds[r->size_bytes],
                                     .object = EVENT_NO_OBJECT,
                                     .kind = EVENT_UNTOLD});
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
            tracker_run_on(c, r);
        c->owed = CODE_NONE;
    } else if (r->kind == RECORD_STEP) {
        /* A jump to the very next instruction breaks nothing. */
        const site *here = sites_find(&c->sites, r->from);
        if (here->kind == SITE_UNKNOWN || here->kind == SITE_LOCAL || here->conditional)
            tracker_run_on(c, r);
        else
            take_rare_jump(c, r, here);
    } else if (r->kind == RECORD_DOUBT) {
        take_doubt(c, r);
        return;
    } else if (r->kind == RECORD_TIME) {
        outlet_put(c->stack.out,
                   (event){.cycle = r->cycle, .object = EVENT_NO_OBJECT, .kind = EVENT_TIME});
        return;
    } else if (r->kind == RECORD_UNTOLD) {
        take_untold(c, r);
        return;
    } else if (r->kind == RECORD_LOST) {
        tracker_end_stack(c, r->cycle);
        switching_forget_tasks(c, r->cycle);
        if (c->tasks != NULL)
            tasks_lose_writes(c->tasks);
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

/* Takes the leading jumps that are local, or plain calls and returns, as take_jump would. They are
 * nearly all there is, so this works on copies that stay in registers, and gives up before the
 * stack or the batch is full. Returns the first record that it left. */
G_ALWAYS_INLINE static inline const record *take_plain(calls *c, const record *r, const record *end,
                                                       bool entries, bool exits)
{
    outlet *out = c->stack.out;
    const sites s = c->sites;
    frames f = c->stack;
    const frame *highest = f.last - MOST_FRAMES_A_RECORD;
    event *e = &out->batch[out->count];
    for (; r < end && r->kind == RECORD_JUMP; r++) {
        const site *here = sites_find(&s, r->from);
        if (here->kind == SITE_CALL) {
            uint32_t object = here->object;
            if (here->target != r->to || f.top >= highest)
                break;
            frames_open(&f, FRAME_CALL, here->next, object, r->cycle);
            if (entries && object != EVENT_NO_OBJECT) {
                frames_time_call(e, (frames_times){0});
                frames_name_call(e++, EVENT_ENTER, object, out->task, r->cycle);
            }
        } else if (here->kind == SITE_RETURN) {
            uint32_t object = f.top->object;
            if (!frames_ends_plainly(&f, r->to) || here->may_switch)
                break;
            frames_times times = frames_close(&f, r->cycle, out->first_end);
            if (exits && object != EVENT_NO_OBJECT) {
                frames_time_call(e, times);
                frames_name_call(e++, EVENT_EXIT, object, out->task, r->cycle);
            }
        } else if (here->kind != SITE_LOCAL) {
            break;
        }
    }
    c->stack.top = f.top;
    out->count = (size_t)(e - out->batch);
    return r;
}

static G_GNUC_NO_INLINE const record *take_plain_jumps(calls *c, const record *first,
                                                       const record *end)
{
    const outlet *out = c->stack.out;
    end = first + MIN((size_t)(end - first), OUTLET_BATCH_EVENTS - 1 - out->count);
    bool entries = (out->wanted & EVENT_BIT(EVENT_ENTER)) != 0;
    bool exits = (out->wanted & EVENT_BIT(EVENT_EXIT)) != 0;
    const record *r = entries && exits ? take_plain(c, first, end, true, true)
                      : exits          ? take_plain(c, first, end, false, true)
                                       : take_plain(c, first, end, entries, false);
    if (r > first)
        c->position = r[-1].to;
    return r;
}

/* Whether take_rare would find nothing in a step. */
static inline bool is_idle_step(const calls *c, const sites *s, const record *r)
{
    if (r->from == r->to)
        return c->owed == CODE_NONE;
    site_kind kind = sites_find(s, r->from)->kind;
    return (kind == SITE_LOCAL || kind == SITE_UNKNOWN) &&
           (!s->has_entries || sites_find(s, r->to)->entry == CODE_NONE);
}

/* Fewer jumps do not repay setting out. */
static inline bool begins_plain_jumps(const record *r, const record *end)
{
    return end - r > 4 && r[2].kind == RECORD_JUMP && r[1].kind == RECORD_JUMP &&
           r[3].kind == RECORD_JUMP && r[4].kind == RECORD_JUMP;
}

/* Tells the listener of the records before `r`. */
G_ALWAYS_INLINE static inline void tell(const calls_listener *listener, const record **untold,
                                        const record *r)
{
    if (listener != NULL && *untold < r)
        listener->take(listener->context, *untold, r);
    *untold = r;
}

/* Records that mean nothing to the tracker only lengthen the listener's run. */
G_ALWAYS_INLINE static inline void take_all(calls *c, const record *r, const record *end,
                                            const calls_listener *listener)
{
    tasks *const kernel = c->tasks;
    const bool kernel_jumps = kernel != NULL && tasks_heed_jumps(kernel);
    const bool plain = !kernel_jumps && !c->sites.returns_into_entries;
    /* On the bus, a step is never a jump, so it can only run on into a watched function. */
    const bool steps_idle =
        c->sites.origins.slots != NULL && c->setup->filter->tap == FILTER_TAP_BUS;
    const sites s = c->sites;
    const record *untold = r;
    for (; r < end; r++) {
        if (G_LIKELY(r->kind == RECORD_JUMP)) {
            const site *here = sites_find(&s, r->from);
            if (here->kind != SITE_LOCAL || kernel_jumps) {
                tell(listener, &untold, r);
                if (here->kind == SITE_CALL && plain && begins_plain_jumps(r, end) &&
                    (listener == NULL || (*listener->records & RECORD_BIT(RECORD_JUMP)) == 0))
                    untold = take_plain_jumps(c, r, end);
                if (untold > r) {
                    r = untold - 1;
                    continue;
                }
                take_jump(c, r, here);
                if (G_UNLIKELY(kernel_jumps))
                    take_kernel_jump(c, r);
            }
            c->position = r->to;
        } else if (r->kind == RECORD_WRITE) {
            if (kernel != NULL) {
                tell(listener, &untold, r);
                if (G_UNLIKELY(!tasks_take_write(kernel, r)))
                    take_unseen_switch(c, r);
            }
        } else if (r->kind == RECORD_STEP && steps_idle) {
            while (r + 1 < end && r[1].kind == RECORD_STEP)
                r++;
        } else if (r->kind == RECORD_STEP && is_idle_step(c, &s, r)) {
            c->position = r->to;
        } else if (r->kind == RECORD_READ) {
            if (G_UNLIKELY(r->to == c->claim_address))
                take_claim(c, r);
        } else {
            tell(listener, &untold, r);
            make_room(c, r);
            if (G_LIKELY(r->kind == RECORD_EXCEPTION && r->value != RECORD_TRAP_EITHER))
                take_exception(c, r);
            else if (r->kind == RECORD_INTERRUPT || r->kind == RECORD_EXCEPTION)
                take_trap(c, r);
            else
                take_rare(c, r);
        }
    }
    tell(listener, &untold, end);
}

void calls_take(calls *c, const record *records, size_t count, calls_listener listener)
{
    /* The jump out of reset is reported only if the filter wants it; calls_new has taken it. */
    bool from_reset = !c->started && records->kind == RECORD_JUMP && records->from == 0 &&
                      records->to == c->position;
    /* A full buffer has sent something, so a stream that opens with a count was meant to. */
    if (!c->started && records->kind == RECORD_LOST)
        c->summary->skipped_records = records->value;
    c->started = true;
    if (listener.take == NULL) {
        take_all(c, records + from_reset, records + count, NULL);
        return;
    }
    if (from_reset)
        listener.take(listener.context, records, records + 1);
    take_all(c, records + from_reset, records + count, &listener);
}

const address_map *calls_origins(const calls *c)
{
    bool few = c->sites.origins.slots != NULL && (c->tasks == NULL || !tasks_heed_jumps(c->tasks));
    return few ? &c->sites.origins : NULL;
}

void calls_end(calls *c, uint64_t cycle)
{
    tracker_end_stack(c, cycle);
    parking_drop_all(&c->parking, cycle);
    if (c->tasks != NULL)
        tasks_end(c->tasks, cycle);
}

calls *calls_new(const timeline_setup *setup, outlet *out, timeline_summary *summary)
{
    calls *c = g_new0(calls, 1);
    c->img = setup->img;
    c->summary = summary;
    c->unmarked = setup->filter->core.unmarked;
    c->quiet_faults = setup->filter->core.quiet_faults;
    c->setup = setup;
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
    tracker_push_tail(c, sites_find(&c->sites, c->position)->entry, setup->first_cycle);
    return c;
}

void calls_free(calls *c)
{
    if (c == NULL)
        return;
    parking_clear(&c->parking);
    tasks_free(c->tasks);
    causes_free(c->causes);
    roster_free(c->own_roster);
    sites_clear(&c->sites);
    frames_clear(&c->stack);
    g_free(c->suspended);
    g_array_unref(c->marks);
    g_free(c);
}
