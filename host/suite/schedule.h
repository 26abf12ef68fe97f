/* SPDX-License-Identifier: Apache-2.0 */
/* Divides a sweep's configurations into builds and boots, by arithmetic alone. Configurations are
 * numbered from 0 within their sweep. */
#pragma once

#include "host/suite/suite.h"

#define SCHEDULE_MAX_STEPS 1024

/* One configuration, or one pass of the innermost `exe` range, up to SCHEDULE_MAX_STEPS of it. */
typedef struct {
    const sweep *sweep;
    const parameter *stepped; /* NULL if the sweep has no `exe` range. */
    uint64_t first;           /* A configuration; each step adds `stride` to it. */
    uint64_t stride;
    uint64_t steps;
} boot;

/* Which of its values `p` has in a configuration. */
uint64_t schedule_index(const sweep *w, const parameter *p, uint64_t configuration);

/* The parameter that has the values of `p`: the seed, or else itself. */
const parameter *schedule_source(const sweep *w, const parameter *p);

/* The innermost range or list of numbers that can show a trend, as the manifest has it, or NULL. */
json_t *schedule_axis(const sweep *w);

uint64_t schedule_boot_count(const sweep *w);
boot schedule_boot(const sweep *w, uint64_t number);

/* The combinations of `comp` values, and a configuration that has the given one. */
uint64_t schedule_build_count(const sweep *w);
uint64_t schedule_build(const sweep *w, uint64_t number);

/* An object with the configuration's number in the whole file, its suite, sweep and parameters. */
json_t *schedule_describe(const sweep *w, uint64_t configuration);

/* The parameters that tables show: an object from each name to whether its value varies. */
json_t *schedule_columns(const suite *s);
