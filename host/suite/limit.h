/* SPDX-License-Identifier: Apache-2.0 */
/* A bound that each configuration's benchmarked code must keep, such as `max <= 20us`. */
#pragma once

#include "host/suite/measure.h"

typedef struct {
    uint8_t statistic, relation;
    uint64_t cycles;
} limit;

/* Whether a line of a suite is meant as a limit. */
bool limit_is_meant(const char *text);

/* The caller adds the place to an error. */
G_GNUC_WARN_UNUSED_RESULT bool limit_parse(const char *text, uint32_t clock_hz, limit *l,
                                           GError **error);

/* NULL if the limit holds; else the caller owns a message that says how it is broken. */
char *limit_check(const limit *l, const measurement *m);
