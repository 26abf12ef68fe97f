/* SPDX-License-Identifier: Apache-2.0 */
/* What checking one rule came to. */
#pragma once

#include "host/analysis/rules/syntax.h"

#define VERDICT_LEADING_EVENTS 8

typedef enum {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_VACUOUS,
    VERDICT_INCONCLUSIVE,
} verdict_kind;

typedef struct {
    const rule *rule;
    verdict_kind kind;
    uint64_t triggers, failures;
    /* The least distance to a bound, negative beyond it: in cycles, in a range's own unit, or in
     * failures that a quota had to spare. */
    bool has_margin;
    long double margin;
    /* Of the first failure. */
    uint64_t cycle;
    event leading[VERDICT_LEADING_EVENTS]; /* The rule's last events before it, oldest first. */
    size_t leading_count;
    char *reason; /* In words; also of an inconclusive verdict. Else NULL. */
} verdict;
