/* SPDX-License-Identifier: Apache-2.0 */
/* A rule's score: failures, quotas over them, and the verdict. */
#include "host/analysis/rules/monitor.h"

#include <inttypes.h>
#include <math.h>

void monitor_init(monitor *m, const rule *r, const binding *bindings, situation *now)
{
    *m = (monitor){.due_cycle = LOGIC_NEVER,
                   .blind_cycle = LOGIC_NEVER,
                   .early_failures = UINT64_MAX,
                   .form = r->form,
                   .window = r->window,
                   .margin_cycles = INT64_MAX,
                   .margin_value = r->form == RULE_QUOTA ? (long double)r->most : HUGE_VALL,
                   .now = now,
                   .result = {.rule = r}};
    if (monitor_has_formulas(m))
        moments_init(m, bindings);
}

void monitor_clear(monitor *m)
{
    logic_clear(&m->formulas);
    for (size_t i = 0; i < m->lane_room; i++)
        g_free(m->lanes[i].calls.items);
    g_free(m->lanes);
    g_free(m->open.items);
    g_free(m->result.reason);
}

/* Counts a failure. If it is the earliest, takes the events that `witness` saw before it. */
static bool count_failure(verdict *v, const monitor *witness, uint64_t cycle)
{
    if (v->failures++ > 0 && cycle >= v->cycle)
        return false;
    v->cycle = cycle;
    v->leading_count = MIN(witness->event_count, VERDICT_LEADING_EVENTS);
    for (size_t i = 0; i < v->leading_count; i++)
        v->leading[i] =
            witness->recent[(witness->event_count - v->leading_count + i) % VERDICT_LEADING_EVENTS];
    g_clear_pointer(&v->reason, g_free);
    return true;
}

static void charge_quota(monitor *q, const monitor *base, uint64_t cycle, uint64_t number)
{
    const rule *r = q->result.rule;
    while (q->open.count > 0 && number - ring_at(&q->open, 0)->second >= r->among)
        ring_shift(&q->open);
    ring_push(&q->open, cycle, number);
    q->margin_value = MIN(q->margin_value, (long double)r->most - (long double)q->open.count);
    if (q->open.count > r->most && count_failure(&q->result, base, cycle))
        q->result.reason = g_strdup_printf(
            "%zu of %" PRIu64 " in a row failed, from cycle %" PRIu64, q->open.count,
            number - ring_at(&q->open, 0)->second + 1, ring_at(&q->open, 0)->first);
}

void monitor_fail(monitor *m, uint64_t cycle, uint64_t number, const char *format, ...)
{
    /* A timeout comes before the events of its cycle, and a formula is judged among them. */
    if (cycle + monitor_has_formulas(m) > m->blind_cycle) {
        monitor_doubt(m, MONITOR_UNTOLD);
        return;
    }
    for (monitor *q = m->quotas; q != NULL; q = q->next_quota)
        charge_quota(q, m, cycle, number);
    if (!count_failure(&m->result, m, cycle))
        return;
    g_autoptr(GString) values = g_string_new(NULL);
    logic_describe(&m->formulas, values);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    m->result.reason = g_strconcat(text, values->len > 0 ? "; " : "", values->str, NULL);
}

void monitor_doubt(monitor *m, const char *reason)
{
    m->doubt = m->doubt != NULL ? m->doubt : reason;
    /* Failures on both sides of a doubt may not be neighbours. */
    for (monitor *q = m->quotas; q != NULL; q = q->next_quota) {
        q->doubt = m->doubt;
        q->open.count = 0;
    }
}

void monitor_retract(monitor *m, const char *reason)
{
    for (monitor *q = m->quotas; q != NULL; q = q->next_quota)
        monitor_retract(q, reason);
    g_free(m->result.reason);
    m->result = (verdict){.rule = m->result.rule};
    m->doubt = reason;
    m->unmeasured = true;
}

void monitor_retract_late(monitor *m, const char *reason)
{
    for (monitor *q = m->quotas; q != NULL; q = q->next_quota)
        monitor_retract_late(q, reason);
    if (m->result.failures <= m->early_failures)
        return;
    if (m->early_failures == 0)
        monitor_retract(m, reason);
    m->result.failures = m->early_failures;
    m->unmeasured = true;
}

bool monitor_relies_on(const monitor *m, uint32_t kinds)
{
    uint32_t averting = m->kinds;
    if (!monitor_has_formulas(m))
        averting &= ~(EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_RELEASE));
    if (m->form == RULE_EXEC)
        averting |= EVENT_BIT(EVENT_INTERRUPT);
    return (averting & kinds) != 0;
}

void monitor_blind(monitor *m, uint64_t cycle)
{
    monitor_advance(m, cycle);
    if (m->result.failures > 0 && m->result.cycle > cycle)
        monitor_retract(m, MONITOR_UNTOLD);
    m->blind_cycle = MIN(m->blind_cycle, cycle);
}

void monitor_conclude(monitor *m)
{
    for (monitor *q = m->quotas; q != NULL; q = q->next_quota) {
        q->triggers = m->triggers;
        monitor_conclude(q);
    }
    verdict *v = &m->result;
    v->triggers = m->triggers;
    v->kind = v->failures > 0    ? VERDICT_FAIL
              : m->doubt != NULL ? VERDICT_INCONCLUSIVE
              : m->triggers > 0  ? VERDICT_PASS
                                 : VERDICT_VACUOUS;
    if (v->kind == VERDICT_INCONCLUSIVE)
        v->reason = g_strdup(m->doubt);
    bool timed = m->margin_cycles != INT64_MAX;
    v->margin = timed ? (long double)m->margin_cycles : m->margin_value;
    /* A request that timed out was never measured, so no margin is known to be the worst. */
    bool awaited = m->form == RULE_RESPONSE || m->form == RULE_PERIOD;
    v->has_margin = !m->unmeasured && isfinite(v->margin) && m->triggers > 0 &&
                    (v->failures == 0 || (!awaited && v->margin < 0));
}
