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

G_ALWAYS_INLINE static inline void answer(monitor *m, uint64_t cycle)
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

G_ALWAYS_INLINE static inline void judge_response(monitor *m, uint64_t cycle, uint8_t trigger,
                                                  bool fires)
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

static G_GNUC_NO_INLINE void miss_claim(monitor *m, uint64_t cycle)
{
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

static inline void judge_claim(monitor *m, uint64_t cycle, bool fires)
{
    if (fires) {
        m->triggers++;
        m->trigger_failed = false;
    }
    if (G_UNLIKELY(*m->claim != LOGIC_YES) && !m->trigger_failed)
        miss_claim(m, cycle);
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
}

static G_GNUC_NO_INLINE uint8_t doubt_trigger(monitor *m, moment_kind kind, uint8_t last)
{
    /* A local triggers nothing before it has a value. */
    if (*m->trigger == LOGIC_MAYBE && kind != MOMENT_EVENT && !m->after_gap && last == LOGIC_NO)
        return LOGIC_NO;
    if (m->form == RULE_PERIOD)
        drop_requests(m, UNKNOWN_VALUE);
    else
        monitor_doubt(m, UNKNOWN_VALUE);
    return *m->trigger;
}

G_ALWAYS_INLINE static inline void judge_triggered(monitor *m, rule_form form, uint64_t cycle,
                                                   moment_kind kind)
{
    uint8_t trigger = *m->trigger, last = m->last_trigger;
    if (trigger != LOGIC_NO && G_UNLIKELY(trigger == LOGIC_MAYBE || last == LOGIC_MAYBE))
        trigger = doubt_trigger(m, kind, last);
    if (!m->trigger_is_event)
        m->last_trigger = trigger;
    bool fires = trigger == LOGIC_YES && last == LOGIC_NO;
    if (form == RULE_RESPONSE) {
        judge_response(m, cycle, trigger, fires);
    } else if (form == RULE_PERIOD && fires) {
        answer(m, cycle);
        ring_push(&m->open, cycle, ++m->triggers);
    } else if (form != RULE_PERIOD && trigger == LOGIC_YES) {
        judge_claim(m, cycle, last != LOGIC_YES);
    }
}

/* `form` is the monitor's, or one that is judged alike. Where it is a constant, the compiler leaves
 * only that form's code. */
G_ALWAYS_INLINE static inline void step(monitor *m, rule_form form, uint64_t cycle,
                                        moment_kind kind)
{
    moment_kind as = m->settles ? MOMENT_REST : kind;
    uint64_t change = logic_step(&m->formulas, cycle, as);
    if (form == RULE_RANGE)
        measure_range(m);
    if (form != RULE_RANGE && form != RULE_ALWAYS)
        judge_triggered(m, form, cycle, kind);
    else if (kind == MOMENT_EVENT || *m->claim != LOGIC_MAYBE || m->event_count > 0)
        judge_claim(m, cycle, kind != MOMENT_REST);
    if (m->needs_rests) {
        m->rest_cycle = as == MOMENT_REST ? MAX(change, cycle + 1) : cycle;
        m->due_cycle = m->rest_cycle + 1;
    }
    if (form == RULE_RESPONSE || form == RULE_PERIOD)
        m->due_cycle = MIN(m->rest_cycle + 1, timeout_cycle(m));
}

void moments_step(monitor *m, uint64_t cycle, moment_kind kind)
{
    step(m, m->form, cycle, kind);
}

static inline bool concerns(const touch *t, const event *e)
{
    return t->field == BIND_ANY || (t->field == e->field && t->element == e->element);
}

G_ALWAYS_INLINE static inline void apply(const touch *t, const event *e)
{
    if (t->operand != NULL) {
        logic_set(t->operand, e->value, !e->unknown);
        logic_compare(t->atom);
    } else {
        *t->atom->truth = t->atom->present;
    }
}

static inline void withdraw(const touch *t)
{
    if (t->operand == NULL)
        *t->atom->truth = t->atom->absent;
}

static inline void advance(monitor *m, uint64_t cycle)
{
    if (cycle >= m->due_cycle)
        moments_advance(m, cycle);
}

/* Neither an end that was not seen, nor the rest of an interrupt that a switch cut short. */
static inline bool is_real(const situation *now, const event *e)
{
    return (e->kind != EVENT_INTERRUPT && e->kind != EVENT_RESUME) ||
           (!now->continued && (e->kind != EVENT_RESUME || e->value != 0));
}

/* Serves any hook. The takers below are short cuts through it. */
static G_GNUC_NO_INLINE void take(hook *h, const event *e)
{
    monitor *m = h->m;
    bool named = false;
    advance(m, e->cycle);
    for (size_t i = 0; i < h->count; i++) {
        if (concerns(&h->touches[i], e)) {
            named = true;
            apply(&h->touches[i], e);
        }
    }
    if (named && is_real(m->now, e)) {
        monitor_remember(m, e);
        step(m, m->form, e->cycle, MOMENT_EVENT);
    }
    for (size_t i = 0; i < h->count; i++)
        withdraw(&h->touches[i]);
}

G_ALWAYS_INLINE static inline void take_single(hook *h, const event *e, rule_form form)
{
    monitor *m = h->m;
    if (!concerns(h->touches, e))
        return;
    advance(m, e->cycle);
    apply(h->touches, e);
    monitor_remember(m, e);
    step(m, form, e->cycle, MOMENT_EVENT);
    withdraw(h->touches);
}

static void take_implication(hook *h, const event *e)
{
    take_single(h, e, RULE_IMPLIES);
}

static void take_invariant(hook *h, const event *e)
{
    take_single(h, e, RULE_ALWAYS);
}

static void take_response(hook *h, const event *e)
{
    take_single(h, e, RULE_RESPONSE);
}

/* Takes a write, and finds the values round it that would leave each comparison as it is. Those of
 * a range must also have been seen on both sides, so as to leave its margin. */
static G_GNUC_NO_INLINE void take_and_learn(hook *h, const event *e)
{
    take(h, e);
    if (!concerns(h->touches, e) || e->unknown)
        return;
    double number = h->touches->operand->number;
    if (h->m->form == RULE_RANGE) {
        if (*h->m->claim == LOGIC_YES) {
            h->least = MIN(h->least, number);
            h->most = MAX(h->most, number);
        }
        return;
    }
    h->least = -HUGE_VAL;
    h->most = HUGE_VAL;
    for (const touch *t = h->touches; t < h->touches + h->count; t++) {
        double bound = t->atom->sides[1].number;
        if (!(number < bound))
            h->least = MAX(h->least, number == bound ? bound : nextafter(bound, HUGE_VAL));
        if (!(number > bound))
            h->most = MIN(h->most, number == bound ? bound : nextafter(bound, -HUGE_VAL));
    }
}

/* The operators must know that this cycle had a moment, if a later one in it changes a value. */
static G_GNUC_NO_INLINE void note_moment(monitor *m, uint64_t cycle)
{
    logic_step(&m->formulas, cycle, MOMENT_REST);
}

/* For a scalar that is only compared with numbers. */
static void take_value(hook *h, const event *e)
{
    monitor *m = h->m;
    logic_operand *first = h->touches->operand;
    bool invariant = m->form == RULE_RANGE || m->form == RULE_ALWAYS;
    double number = value_as_double(first->type, e->value);
    if (G_UNLIKELY(!(number >= h->least && number <= h->most) || e->unknown || !first->known ||
                   e->cycle >= m->due_cycle || e->cycle >= m->rest_cycle ||
                   !concerns(h->touches, e) || (invariant && *m->claim != LOGIC_YES))) {
        take_and_learn(h, e);
        return;
    }
    if (invariant) {
        m->triggers++;
        m->trigger_failed = false;
    }
    /* A failure tells of the values. */
    for (const touch *t = h->touches, *end = t + h->count; t < end; t++)
        t->operand->bits = e->value;
    monitor_remember(m, e);
    if (m->needs_rests)
        note_moment(m, e->cycle);
}

static bool only_compares(const hook *h)
{
    for (const touch *t = h->touches; t < h->touches + h->count; t++)
        if (t->operand != t->atom->sides || t->atom->sides[1].is_variable || t->atom->wide ||
            t->field != h->touches->field || t->element != h->touches->element)
            return false;
    return true;
}

/* For `EVENT -> claim`, where nothing happens between events. */
static void take_plain_implication(hook *h, const event *e)
{
    monitor *m = h->m;
    monitor_remember(m, e);
    const logic_atom *atom = h->touches->atom;
    *atom->truth = atom->present;
    logic_step(&m->formulas, e->cycle, MOMENT_EVENT);
    if (*m->trigger != LOGIC_NO)
        judge_claim(m, e->cycle, true);
    *atom->truth = atom->absent;
}

/* For a response of bare events, which has no formula to evaluate. */
G_ALWAYS_INLINE static inline void take_bare(hook *h, const event *e, bool answers)
{
    monitor *m = h->m;
    ring *open = &m->open;
    uint64_t cycle = e->cycle;
    if (G_UNLIKELY(cycle >= m->due_cycle || !concerns(h->touches, e) ||
                   (!answers && open->count == open->capacity) ||
                   (answers && open->count > 0 &&
                    cycle - ring_at(open, open->count - 1)->first < m->window.low_cycles))) {
        take(h, e);
        return;
    }
    if (!answers) {
        ring_push_in_room(open, cycle, ++m->triggers);
        m->due_cycle = MIN(m->due_cycle, cycle + m->window.high_cycles + 1);
    } else if (open->count > 0) {
        monitor_measure(m, cycle - ring_at(open, 0)->first);
        if (open->count > 1)
            monitor_measure(m, cycle - ring_at(open, open->count - 1)->first);
        open->count = 0;
        m->due_cycle = LOGIC_NEVER;
    }
    monitor_remember(m, e);
}

static void take_request(hook *h, const event *e)
{
    take_bare(h, e, false);
}

static void take_answer(hook *h, const event *e)
{
    take_bare(h, e, true);
}

/* For a period of a bare event, which takes the place of the one before. */
static void take_beat(hook *h, const event *e)
{
    monitor *m = h->m;
    uint64_t cycle = e->cycle;
    if (G_UNLIKELY(cycle >= m->due_cycle || m->open.count != 1 || !concerns(h->touches, e) ||
                   cycle - ring_at(&m->open, 0)->first < m->window.low_cycles)) {
        take(h, e);
        return;
    }
    pair *last = ring_at(&m->open, 0);
    monitor_measure(m, cycle - last->first);
    last->first = cycle;
    last->second = ++m->triggers;
    m->due_cycle = cycle + m->window.high_cycles + 1;
    monitor_remember(m, e);
}

hook_taker *moments_taker(const hook *h, event_kind kind)
{
    const monitor *m = h->m;
    if (m->settles && only_compares(h))
        return take_value;
    if (m->form == RULE_RANGE || h->count > 1 || kind == EVENT_INTERRUPT || kind == EVENT_RESUME)
        return take;
    bool bare = m->formulas.operators == m->formulas.operators_end && m->trigger_is_event;
    if (m->form == RULE_PERIOD)
        return bare ? take_beat : take;
    if (m->form == RULE_RESPONSE && bare && m->claim_is_event)
        return h->touches->atom->truth == m->trigger ? take_request : take_answer;
    const formula *trigger = m->result.rule->trigger;
    if (m->form != RULE_RESPONSE && trigger != NULL && trigger->kind == FORMULA_EVENT &&
        !m->needs_rests && !m->settles && h->touches->operand == NULL &&
        h->touches->field == BIND_ANY)
        return take_plain_implication;
    return m->form == RULE_RESPONSE ? take_response
           : m->form == RULE_ALWAYS ? take_invariant
                                    : take_implication;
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

/* Whether the event, had it happened, could only have met a deadline. */
static bool only_answers(const hook *h, const event *e)
{
    const monitor *m = h->m;
    if (h->take != take_beat || m->window.low_cycles == 0)
        return h->take == take_answer || h->take == take_beat;
    return m->blind_cycle == LOGIC_NEVER && m->open.count > 0 &&
           e->cycle - ring_at(&m->open, 0)->first >= m->window.low_cycles;
}

void moments_take_unsure(const hook *h, const event *e)
{
    monitor *m = h->m;
    bool named = false;
    for (size_t i = 0; i < h->count; i++)
        named |= concerns(&h->touches[i], e);
    if (!named)
        return;
    advance(m, e->cycle);
    if (e->untimed || !only_answers(h, e))
        monitor_doubt(m, MONITOR_UNTOLD);
    if (e->untimed || h->take != take_request)
        monitor_blind(m, e->cycle);
    m->unmeasured |= e->untimed && (m->form == RULE_RESPONSE || m->form == RULE_PERIOD);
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
    m->last_trigger = m->trigger_is_event ? LOGIC_NO : LOGIC_MAYBE;
    m->last_claim = LOGIC_MAYBE;
    m->trigger_failed = false;
    m->rest_cycle = m->needs_rests ? cycle : LOGIC_NEVER;
    m->due_cycle = m->rest_cycle + 1;
}
