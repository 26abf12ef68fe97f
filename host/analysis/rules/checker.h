/* SPDX-License-Identifier: Apache-2.0 */
/* Checks rules against a stream of events, stored or live. */
#pragma once

#include "host/analysis/rules/bind.h"
#include "host/analysis/rules/verdict.h"
#include "host/timeline/recording.h"

typedef struct checker checker;

/* Borrows both, and refuses what bind_names does. */
G_GNUC_WARN_UNUSED_RESULT checker *checker_new(const rule_set *set, const timeline_setup *setup,
                                               GError **error);
void checker_free(checker *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(checker, checker_free)

/* The same for names that are bound already. It takes a reference to `bindings`. */
checker *checker_new_bound(const rule_set *set, GArray *bindings, const roster *tasks,
                           uint64_t first_cycle);

/* The EVENT_BIT of each kind that it needs. Others only tell it the time. */
uint32_t checker_wanted(const checker *c);

/* An event_sink, whose context is the checker. */
bool checker_take(void *context, const event *events, size_t count);

/* Whether a named rule has failed by the cycle of the last event taken. */
bool checker_has_failed(checker *c);

/* After EVENT_END, settles the verdicts. Refuses a task or an interrupt that the run lacked. */
G_GNUC_WARN_UNUSED_RESULT bool checker_finish(checker *c, const timeline_summary *summary,
                                              GError **error);

/* All of the above, for a stored trace. */
G_GNUC_WARN_UNUSED_RESULT checker *checker_play(const rule_set *set, const recording *r,
                                                timeline_summary *summary, GError **error);

/* Names the rules that failed or are inconclusive, and with `strict` those that are vacuous and not
 * optional. NULL if there are none. The caller owns the result. */
char *checker_faults(const checker *c, bool strict);

const rule_set *checker_rules(const checker *c);

/* Takes a verdict that was reached on the chip, with its reason, in place of its own. */
void checker_adopt(checker *c, verdict v);

/* Of the rule with this index in the set. Borrowed. */
const verdict *checker_verdict(const checker *c, size_t index);
