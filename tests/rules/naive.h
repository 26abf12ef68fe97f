/* SPDX-License-Identifier: Apache-2.0 */
/* Random rules, and their meaning straight from docs/rules.md: every moment of every cycle, and
 * every quantifier a loop. It shares no code with the checker, not even the syntax tree. */
#pragma once

#include "host/timeline/event.h"

#include <glib.h>

/* Objects: f0 to f2, then v3 and v4, whose values run from -1 to 2. */
#define NAIVE_FUNCTIONS 3
#define NAIVE_OBJECTS 5
#define NAIVE_MAX_CYCLES 64
#define NAIVE_MAX_EVENTS 64

typedef struct naive_rule naive_rule;

typedef struct {
    uint64_t cycle;
    uint64_t trigger;
} naive_failure;

typedef struct {
    uint64_t triggers;
    GArray *failures; /* Of naive_failure, in order. The caller frees it. */
    bool open;        /* A request is open at the end. */
    bool has_margin;  /* Of a response or a period. */
    int64_t margin_cycles;
    bool broken_at[NAIVE_MAX_CYCLES + 1]; /* Every cycle in which the rule is violated. */
} naive_result;

/* Appends the rule as it is typed. The caller frees the result with g_free. */
naive_rule *naive_random(GRand *random, GString *text);

naive_result naive_check(const naive_rule *r, const event *events, size_t count,
                         uint64_t end_cycle);
