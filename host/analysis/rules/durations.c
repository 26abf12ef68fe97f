/* SPDX-License-Identifier: Apache-2.0 */
/* Judges the lengths of calls, jobs, spans and interrupts. */
#include "host/analysis/rules/monitor.h"

#include <inttypes.h>

#define UNFINISHED "the end of one that had begun was not seen"

static inline uint64_t deadline_cycle(const monitor *m, const lane *l)
{
    if (l->paused || l->overdue == l->calls.count)
        return LOGIC_NEVER;
    return ring_at(&l->calls, l->overdue)->first + l->paused_cycles + m->window.high_cycles + 1;
}

/* Returns the lane that is due first. */
static inline lane *find_due(monitor *m)
{
    lane *first = NULL;
    m->due_cycle = LOGIC_NEVER;
    for (size_t i = 0; i < m->lane_count; i++) {
        uint64_t cycle = deadline_cycle(m, &m->lanes[i]);
        if (cycle < m->due_cycle) {
            m->due_cycle = cycle;
            first = &m->lanes[i];
        }
    }
    return first;
}

static void fail_late(monitor *m, uint64_t cycle, uint64_t start_cycle)
{
    monitor_fail(m, cycle, ++m->triggers,
                 "too long: the one that began at cycle %" PRIu64 " passed %" PRIu64 " cycles",
                 start_cycle, m->window.high_cycles);
}

void durations_advance(monitor *m, uint64_t cycle)
{
    for (lane *l; (l = find_due(m)) != NULL && m->due_cycle <= cycle;)
        fail_late(m, m->due_cycle, ring_at(&l->calls, l->overdue++)->second);
}

static inline void reschedule(const monitor *m, lane *l, uint64_t cycle)
{
    bool paused = l->task != m->now->task || l->depth < m->now->interrupts.count;
    if (paused && !l->paused)
        l->paused_since_cycle = cycle;
    else if (!paused && l->paused)
        l->paused_cycles += cycle - l->paused_since_cycle;
    l->paused = paused;
}

void durations_reschedule(monitor *m, uint64_t cycle)
{
    for (size_t i = 0; i < m->lane_count; i++)
        reschedule(m, &m->lanes[i], cycle);
    find_due(m);
}

/* The task's innermost lane, or NULL. */
static inline lane *find_lane(const monitor *m, uint16_t task)
{
    lane *found = NULL;
    for (size_t i = 0; i < m->lane_count; i++)
        if (m->lanes[i].task == task && (found == NULL || m->lanes[i].depth > found->depth))
            found = &m->lanes[i];
    return found;
}

static inline size_t depth_of(const monitor *m, const event *e)
{
    return m->form == RULE_EXEC && e->kind == EVENT_ENTER ? m->now->interrupts.count : 0;
}

static inline lane *open_lane(monitor *m, uint16_t task, size_t depth)
{
    lane *l = &m->lanes[m->lane_count++];
    l->task = task;
    l->depth = depth;
    l->paused = false;
    return l;
}

static void begin(monitor *m, const event *e)
{
    if (m->now->task == ROSTER_NONE && e->kind == EVENT_ENTER)
        m->now->task = e->task;
    lane *l = find_lane(m, e->task);
    if (l == NULL || l->depth < depth_of(m, e)) {
        if (m->lane_count == m->lane_room) {
            m->lanes = g_renew(lane, m->lanes, ++m->lane_room);
            m->lanes[m->lane_count] = (lane){0};
        }
        l = open_lane(m, e->task, depth_of(m, e));
        if (m->form == RULE_EXEC && e->kind == EVENT_RELEASE)
            reschedule(m, l, e->cycle);
    }
    ring_push(&l->calls, (l->paused ? l->paused_since_cycle : e->cycle) - l->paused_cycles,
              e->cycle);
    m->due_cycle = MIN(m->due_cycle, deadline_cycle(m, l));
    if (m->form == RULE_EXEC && !m->enlisted) {
        m->enlisted = true;
        g_ptr_array_add(m->now->enlisted, m);
    }
}

/* Takes off the task's latest, and returns whether that has failed already. The monitor may now
 * be due too early, which does no harm. */
static bool end(monitor *m, uint16_t task)
{
    lane *l = find_lane(m, task);
    if (l == NULL)
        return false;
    bool overdue = l->overdue == l->calls.count--;
    l->overdue -= overdue;
    if (l->calls.count == 0 && l != &m->lanes[--m->lane_count]) {
        lane spare = *l;
        *l = m->lanes[m->lane_count];
        m->lanes[m->lane_count] = spare;
    }
    return overdue;
}

static inline void judge(monitor *m, const event *e, uint64_t cycles, bool finished)
{
    if (G_UNLIKELY(cycles > m->window.high_cycles)) {
        m->unmeasured |= !finished;
        fail_late(m, e->cycle - (cycles - m->window.high_cycles - 1), e->cycle - cycles);
        return;
    }
    m->triggers++;
    if (G_UNLIKELY(!finished))
        monitor_doubt(m, UNFINISHED);
    else if (G_UNLIKELY(cycles < m->window.low_cycles))
        monitor_fail(m, e->cycle, m->triggers,
                     "too short: %" PRIu64 " cycles, and the least is %" PRIu64, cycles,
                     m->window.low_cycles);
}

static G_GNUC_NO_INLINE void take(hook *h, const event *e)
{
    monitor *m = h->m;
    monitor_advance(m, e->cycle);
    monitor_remember(m, e);
    if (e->kind == EVENT_ENTER || e->kind == EVENT_RELEASE) {
        begin(m, e);
    } else if (e->kind == EVENT_EXIT || e->kind == EVENT_COMPLETE) {
        uint64_t cycles = m->form == RULE_EXEC ? e->exec_cycles : e->value;
        monitor_measure(m, cycles);
        if (!end(m, e->task))
            judge(m, e, cycles, true);
    } else if (e->kind == EVENT_UNFINISHED || e->kind == EVENT_ABANDON) {
        if (end(m, e->task))
            m->unmeasured = true;
        else
            judge(m, e, 0, false);
    } else if (e->kind == EVENT_SPAN || (e->kind == EVENT_RESUME && e->value != 0)) {
        monitor_measure(m, e->value);
        judge(m, e, e->value, true);
    } else {
        judge(m, e, e->kind == EVENT_RESUME ? m->now->closed_cycles : e->value, false);
    }
}

/* Whether nothing is due, and no lane is open but one of the event's own task. The two functions
 * below are short cuts through `take` for that state. */
static inline bool is_calm(const monitor *m, const event *e)
{
    return e->cycle < m->due_cycle && m->lane_room > 0 &&
           (m->lane_count == 0 || (m->lane_count == 1 && m->lanes->task == e->task));
}

static void take_entry(hook *h, const event *e)
{
    monitor *m = h->m;
    lane *l = m->lanes;
    if (G_UNLIKELY(!is_calm(m, e) || l->calls.count == l->calls.capacity ||
                   m->now->task == ROSTER_NONE || m->now->interrupts.count > 0 ||
                   m->enlisted != (m->form == RULE_EXEC) || (l->paused && m->lane_count > 0))) {
        take(h, e);
        return;
    }
    if (m->lane_count == 0)
        open_lane(m, e->task, 0);
    ring_push_in_room(&l->calls, e->cycle - l->paused_cycles, e->cycle);
    m->due_cycle = MIN(m->due_cycle, e->cycle + m->window.high_cycles + 1);
    monitor_remember(m, e);
}

static void take_exit(hook *h, const event *e)
{
    monitor *m = h->m;
    lane *l = m->lanes;
    uint64_t cycles = m->form == RULE_EXEC ? e->exec_cycles : e->value;
    if (G_UNLIKELY(m->lane_count != 1 || !is_calm(m, e) || l->overdue == l->calls.count ||
                   cycles > m->window.high_cycles || cycles < m->window.low_cycles)) {
        take(h, e);
        return;
    }
    if (--l->calls.count == 0) {
        m->lane_count = 0;
        m->due_cycle = LOGIC_NEVER;
    }
    m->triggers++;
    monitor_measure(m, cycles);
    monitor_remember(m, e);
}

/* The exec of a job begins paused. */
static void take_release(hook *h, const event *e)
{
    (h->m->form == RULE_EXEC ? take : take_entry)(h, e);
}

hook_taker *durations_taker(event_kind kind)
{
    if (kind == EVENT_EXIT || kind == EVENT_COMPLETE)
        return take_exit;
    return kind == EVENT_ENTER ? take_entry : kind == EVENT_RELEASE ? take_release : take;
}

void durations_take_unsure(const hook *h, const event *e)
{
    monitor_advance(h->m, e->cycle);
    if (e->untold_kinds == EVENT_BIT(EVENT_SPAN))
        monitor_blind(h->m, e->cycle);
    else
        monitor_doubt(h->m, MONITOR_UNTOLD);
}

void durations_abandon(monitor *m, const char *reason)
{
    while (m->lane_count > 0) {
        if (end(m, m->lanes[0].task)) {
            m->unmeasured = true;
        } else {
            m->triggers++;
            monitor_doubt(m, reason);
        }
    }
}
