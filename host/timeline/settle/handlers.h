/* SPDX-License-Identifier: Apache-2.0 */
/* What a RISC-V trap handler can do, for each cause, over all of its paths. */
#pragma once

#include "host/timeline/settle/effects.h"

/* A set of causes has the exceptions in its lower half, and the interrupts above. */
#define HANDLERS_EXCEPTIONS 0xffffffffULL
#define HANDLERS_CODES 32U
#define HANDLERS_MOST_TESTS 32U /* Each has a bit in a record's value. */

/* A branch that the cause decides. */
typedef struct {
    const code_transfer *branch;
    uint64_t taking, passing; /* The causes that may do so. */
    uint64_t bound;           /* Those that cannot end without taking it. */
    bool in_callee;
} handler_test;

typedef struct {
    handler_test tests[HANDLERS_MOST_TESTS];
    uint32_t test_count;
    /* The causes for which it may: */
    uint64_t enter;
    uint64_t come_back; /* By a return from the trap. */
    uint64_t move;      /* Resume elsewhere than at the instruction that trapped. */
    uint64_t stay;      /* Resume elsewhere than just after it. */
    uint64_t mend;      /* Have EFFECT_MENDS. */
    uint64_t enable;    /* Have EFFECT_STATUS. */
    uint32_t may_change[HANDLERS_CODES]; /* By exception: a mask of registers. */
    uint32_t must_change;                /* For every interrupt. */
} handler;

/* The caller frees the result with g_free. */
handler *handlers_study(image *img, const reach *r, effects *e, uint32_t vector);
