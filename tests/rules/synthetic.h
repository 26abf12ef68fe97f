/* SPDX-License-Identifier: Apache-2.0 */
/* A checker with no firmware. A name is a letter and its object's index: `f0` a function, `v3` a
 * signed 32-bit variable that starts at 1, `s5` a span. The clock is 50 MHz. */
#pragma once

#include "host/analysis/rules/checker.h"

#define SYNTHETIC_INITIAL 1

/* The roster. */
enum {
    SYNTHETIC_TASK_A = 1,
    SYNTHETIC_TASK_B,
    SYNTHETIC_TIMER,
};

typedef struct {
    rule_set *set;
    roster *tasks;
    checker *checker;
} synthetic;

synthetic synthetic_new(const char *rules);

/* Takes the last events, ends the trace and settles the verdicts. */
void synthetic_finish(synthetic *s, const event *events, size_t count, uint64_t end_cycle);

void synthetic_clear(synthetic *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(synthetic, synthetic_clear)
