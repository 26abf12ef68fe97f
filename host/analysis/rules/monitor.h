/* SPDX-License-Identifier: Apache-2.0 */
/* The state of one rule during a check. monitor.c keeps the score; moments.c judges the rules that
 * have formulas, and durations.c those on calls, jobs, spans and interrupts.
 *
 * A monitor lags: only its own events, and a sweep now and then, bring it up to the present. */
#pragma once

#include "host/analysis/rules/logic.h"
#include "host/analysis/rules/verdict.h"
#include "host/timeline/roster.h"

#define MONITOR_UNTOLD "the trace breaks off before the tap could show whether it held"

/* What the CPU is doing. */
typedef struct {
    uint16_t task;
    ring interrupts;        /* The open ones: first cycle, and the vector's roster index or
                             * ROSTER_NONE for the rest of one that a switch cut short. */
    bool continued;         /* The latest to begin or end was such a rest. */
    uint64_t closed_cycles; /* How long the latest to end was open, even if its end was unseen. */
    GPtrArray *enlisted;    /* The exec monitors that may have open calls. */
} situation;

/* The open calls of one task at one depth of interrupts, which all run and pause together. */
typedef struct {
    uint16_t task;
    size_t depth;
    ring calls;     /* Outermost first: the lane's clock, and the cycle, at which each began. */
    size_t overdue; /* So many of them have failed already. */
    bool paused;
    uint64_t paused_since_cycle;
    uint64_t paused_cycles; /* The lane's clock is the cycle less this. */
} lane;

typedef struct monitor monitor;
struct monitor {
    uint64_t due_cycle; /* From this cycle on, monitor_advance may have work. */
    rule_form form;
    rule_window window;
    uint64_t triggers;
    int64_t margin_cycles; /* INT64_MAX for none. */
    size_t event_count;

    logic formulas;
    const uint8_t *trigger, *claim;
    bool trigger_is_event, claim_is_event, needs_rests;
    bool settles; /* The end of an event's cycle has nothing to add to that event. */
    uint8_t last_trigger, last_claim;
    bool trigger_failed; /* The latest trigger has been counted as a failure. */
    uint64_t rest_cycle; /* The next cycle whose end must be looked at. */
    /* Open requests: cycle and number of the trigger. Of a quota: its base's recent failures. */
    ring open;
    long double margin_value; /* Of a range or a quota; infinite for none. */

    lane *lanes; /* Those past `lane_count` are spare. */
    size_t lane_count, lane_room;
    situation *now;
    bool enlisted; /* The checker tells it when `now` changes. */

    monitor *quotas, *next_quota; /* A list of those that count this one's failures. */
    const char *doubt;            /* Why it cannot pass, or NULL. */
    bool after_gap;
    bool unmeasured;      /* Some trigger may lie further out than the margin says. */
    uint64_t blind_cycle; /* Events that it needs may be missing from here on; or LOGIC_NEVER. */
    uint32_t kinds;       /* The EVENT_BIT of each kind that it takes. */
    uint64_t joined;      /* The TIMELINE_OBJECT_BIT of each variable and span that it names. */
    bool names_locals;
    uint64_t early_failures; /* Before the first gap that follows a record; or UINT64_MAX. */
    event recent[VERDICT_LEADING_EVENTS];
    verdict result;
};

/* What an event does to one atom. */
typedef struct {
    logic_atom *atom;
    logic_operand *operand;  /* The side of a comparison that it sets, or NULL. */
    uint32_t field, element; /* BIND_ANY, or the only scalar that counts. */
} touch;

typedef struct hook hook;
typedef void hook_taker(hook *h, const event *e);

/* What the events of one kind and object do to one monitor. */
struct hook {
    hook_taker *take;
    monitor *m;
    hook *next;         /* Another monitor's. */
    double least, most; /* Of one that compares: values that change nothing lie between these. */
    size_t count;       /* 0 for a duration. */
    touch touches[];
};

void monitor_init(monitor *m, const rule *r, const binding *bindings, situation *now);
void monitor_clear(monitor *m);

/* The trigger of this number failed. The reason is formatted only for the first failure. */
G_GNUC_PRINTF(4, 5)
void monitor_fail(monitor *m, uint64_t cycle, uint64_t number, const char *format, ...);
void monitor_doubt(monitor *m, const char *reason);

/* Takes back its failures, and those of its quotas: its events cannot be trusted. */
void monitor_retract(monitor *m, const char *reason);

/* The same, but only for the failures that are not early. */
void monitor_retract_late(monitor *m, const char *reason);

/* Fails nothing after this cycle, until the next gap or the end. */
void monitor_blind(monitor *m, uint64_t cycle);

/* Whether events of these kinds could avert a failure. */
bool monitor_relies_on(const monitor *m, uint32_t kinds);

/* Gives the verdict its kind and figures, and likewise its quotas' verdicts. */
void monitor_conclude(monitor *m);

static inline void monitor_remember(monitor *m, const event *e)
{
    m->recent[m->event_count++ % VERDICT_LEADING_EVENTS] = *e;
}

static inline void monitor_measure(monitor *m, uint64_t cycles)
{
    int64_t below = (int64_t)(m->window.high_cycles - cycles);
    int64_t above = m->window.low_cycles > 0 ? (int64_t)(cycles - m->window.low_cycles) : below;
    m->margin_cycles = MIN(m->margin_cycles, MIN(below, above));
}

static inline bool monitor_has_formulas(const monitor *m)
{
    return m->form >= RULE_PERIOD && m->form != RULE_QUOTA;
}

void moments_init(monitor *m, const binding *bindings);

/* Each `advance` does all that happens before the events of this cycle. */
void moments_advance(monitor *m, uint64_t cycle);
void moments_step(monitor *m, uint64_t cycle, moment_kind kind);

/* Each `taker` picks the shortest code that serves a hook. */
hook_taker *moments_taker(const hook *h, event_kind kind);

/* Each `take_unsure` takes an EVENT_UNSURE in place of the hook's event. */
void moments_take_unsure(const hook *h, const event *e);

/* Gives up the open requests, and waits. */
void moments_abandon(monitor *m, const char *reason);
void moments_resume(monitor *m, uint64_t cycle);

void durations_advance(monitor *m, uint64_t cycle);
hook_taker *durations_taker(event_kind kind);
void durations_take_unsure(const hook *h, const event *e);

/* Pauses and restarts the lanes, by `now`. */
void durations_reschedule(monitor *m, uint64_t cycle);
void durations_abandon(monitor *m, const char *reason);

static inline void monitor_advance(monitor *m, uint64_t cycle)
{
    if (cycle < m->due_cycle)
        return;
    if (monitor_has_formulas(m))
        moments_advance(m, cycle);
    else
        durations_advance(m, cycle);
}
