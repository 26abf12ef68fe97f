/* SPDX-License-Identifier: Apache-2.0 */
/* Judges the rules that have formulas: invariants, implications, responses and periods. */
#include "host/analysis/rules/monitor.h"

#include <inttypes.h>
#include <math.h>

#define UNKNOWN_VALUE "it depends on a value that was not seen"

void moments_init(monitor *m, const binding *bindings)
{
    const rule *r = m->result.rule;
    const uint8_t *roots[2];
    logic_init(&m->formulas, (const formula *const[]){r->trigger, r->claim}, bindings, roots);
    m->trigger = roots[0];
    m->claim = roots[1];
    m->trigger_is_event = r->trigger != NULL && formula_is_event(r->trigger);
    m->claim_is_event = r->claim != NULL && formula_is_event(r->claim);
    m->rest_cycle = LOGIC_NEVER;
    m->least_held = HUGE_VAL;
    m->most_held = -HUGE_VAL;

    bool quiet = logic_is_timeless(r->trigger) && logic_is_timeless(r->claim);
    if (r->trigger == NULL)
        quiet |= formula_holds_between_events(r->claim);
    else if (m->form == RULE_RESPONSE)
        quiet = (m->trigger_is_event || logic_is_timeless(r->trigger)) &&
                (m->claim_is_event || logic_is_timeless(r->claim));
    else
        quiet |= m->trigger_is_event;
    m->settles = (quiet && !m->formulas.remembers_events) ||
                 (logic_is_eventless(r->trigger) && logic_is_eventless(r->claim));
    m->needs_rests = !quiet || m->formulas.rests_matter;
}

static inline uint64_t timeout_cycle(const monitor *m)
{
    return m->open.count > 0 ? ring_at(&m->open, 0)->first + m->window.high_cycles + 1
                             : LOGIC_NEVER;
}

static void drop_requests(monitor *m, const char *reason)
{
    /* The time after the last event of a period is no period yet. */
    if (m->form == RULE_PERIOD)
        m->triggers -= m->open.count;
    m->open.count = 0;
    if (reason != NULL)
        monitor_doubt(m, reason);
}

static inline void answer(monitor *m, uint64_t cycle)
{
    while (m->open.count > 0) {
        pair request = ring_shift(&m->open);
        uint64_t cycles = cycle - request.first;
        monitor_measure(m, cycles);
        if (G_UNLIKELY(cycles < m->window.low_cycles))
            monitor_fail(m, cycle, request.second,
                         "too early: %" PRIu64 " cycles after cycle %" PRIu64
                         ", and the least is %" PRIu64,
                         cycles, request.first, m->window.low_cycles);
    }
}

static inline void judge_response(monitor *m, uint64_t cycle, uint8_t trigger, bool fires)
{
    uint8_t claim = *m->claim;
    bool relapse = !m->trigger_is_event && !m->claim_is_event && trigger == LOGIC_YES &&
                   claim == LOGIC_NO && m->last_claim == LOGIC_YES;
    m->last_claim = claim;
    bool request = fires || relapse;
    if (request && !m->claim_is_event)
        ring_push(&m->open, cycle, ++m->triggers);
    if (claim == LOGIC_YES)
        answer(m, cycle);
    else if (G_UNLIKELY(claim == LOGIC_MAYBE) && m->open.count > 0)
        drop_requests(m, UNKNOWN_VALUE);
    if (request && m->claim_is_event)
        ring_push(&m->open, cycle, ++m->triggers);
}

static inline void judge_claim(monitor *m, uint64_t cycle, bool fires)
{
    if (fires) {
        m->triggers++;
        m->trigger_failed = false;
    }
    if (G_LIKELY(*m->claim == LOGIC_YES) || m->trigger_failed)
        return;
    if (*m->claim == LOGIC_MAYBE) {
        monitor_doubt(m, UNKNOWN_VALUE);
        return;
    }
    m->trigger_failed = true;
    monitor_fail(m, cycle, m->triggers, "%s",
                 m->form == RULE_RANGE     ? "out of range"
                 : m->form == RULE_ORDER   ? "what must come first has not happened"
                 : m->form == RULE_IMPLIES ? "the left side holds, and the right side does not"
                                           : "it does not hold");
}

static void measure_range(monitor *m)
{
    const logic *l = &m->formulas;
    for (const logic_atom *a = l->atoms; a < l->atoms + l->atom_count && a->sides[0].known; a++) {
        long double below = logic_difference(a);
        if (!(a->relation & RULE_GREATER) && below < m->margin_value)
            m->margin_value = below;
        if (!(a->relation & RULE_LESS) && -below < m->margin_value)
            m->margin_value = 0 - below;
    }
    if (*m->claim == LOGIC_YES && !l->atoms->wide) {
        m->least_held = MIN(m->least_held, l->atoms->sides[0].number);
        m->most_held = MAX(m->most_held, l->atoms->sides[0].number);
    }
}

static inline void judge_triggered(monitor *m, uint64_t cycle, moment_kind kind)
{
    uint8_t trigger = *m->trigger, last = m->trigger_is_event ? LOGIC_NO : m->last_trigger;
    /* A local triggers nothing before it has a value. */
    if (G_UNLIKELY(trigger == LOGIC_MAYBE) && kind != MOMENT_EVENT && !m->after_gap &&
        last == LOGIC_NO)
        trigger = LOGIC_NO;
    m->last_trigger = trigger;
    bool fires = trigger == LOGIC_YES && last == LOGIC_NO;
    bool may_fire =
        G_UNLIKELY(trigger == LOGIC_MAYBE || (trigger != LOGIC_NO && last == LOGIC_MAYBE));
    if (may_fire && m->form == RULE_PERIOD)
        drop_requests(m, UNKNOWN_VALUE);
    else if (may_fire)
        monitor_doubt(m, UNKNOWN_VALUE);

    if (m->form == RULE_RESPONSE) {
        judge_response(m, cycle, trigger, fires);
    } else if (m->form == RULE_PERIOD && fires) {
        answer(m, cycle);
        ring_push(&m->open, cycle, ++m->triggers);
    } else if (m->form != RULE_PERIOD && trigger == LOGIC_YES) {
        judge_claim(m, cycle, last != LOGIC_YES);
    }
}

void moments_step(monitor *m, uint64_t cycle, moment_kind kind)
{
    moment_kind as = m->settles ? MOMENT_REST : kind;
    uint64_t change =
        m->formulas.operator_count > 0 ? logic_step(&m->formulas, cycle, as) : LOGIC_NEVER;
    if (m->form == RULE_RANGE)
        measure_range(m);
    if (m->form != RULE_RANGE && m->form != RULE_ALWAYS)
        judge_triggered(m, cycle, kind);
    else if (kind == MOMENT_EVENT || *m->claim != LOGIC_MAYBE || m->event_count > 0)
        judge_claim(m, cycle, kind != MOMENT_REST);
    if (m->needs_rests)
        m->rest_cycle = as == MOMENT_REST ? MAX(change, cycle + 1) : cycle;
    m->due_cycle = MIN(m->rest_cycle + 1, timeout_cycle(m));
}

void moments_advance(monitor *m, uint64_t cycle)
{
    while (m->due_cycle <= cycle && m->due_cycle < LOGIC_NEVER) {
        if (m->rest_cycle < m->due_cycle) {
            moments_step(m, m->rest_cycle, MOMENT_REST);
            continue;
        }
        pair request = ring_shift(&m->open);
        monitor_fail(m, m->due_cycle, request.second,
                     "too late: no %s within %" PRIu64 " cycles of cycle %" PRIu64,
                     m->form == RULE_PERIOD ? "next one" : "response", m->window.high_cycles,
                     request.first);
        m->due_cycle = MIN(m->rest_cycle + 1, timeout_cycle(m));
    }
}

void moments_abandon(monitor *m, const char *reason)
{
    drop_requests(m, m->form == RULE_RESPONSE && m->open.count > 0 ? reason : NULL);
    m->rest_cycle = m->due_cycle = LOGIC_NEVER;
}

void moments_resume(monitor *m, uint64_t cycle)
{
    logic_forget(&m->formulas, cycle);
    m->after_gap = true;
    m->last_trigger = m->last_claim = LOGIC_MAYBE;
    m->trigger_failed = false;
    m->rest_cycle = m->needs_rests ? cycle : LOGIC_NEVER;
    m->due_cycle = m->rest_cycle + 1;
}
