/* SPDX-License-Identifier: Apache-2.0 */
/* A sweep in a report, with all of its variants and sizes. It takes its configurations twice:
 * sweep_section_learn, then sweep_section_plan, then sweep_section_take. */
#pragma once

#include "host/report/html/page.h"
#include "host/results/results.h"

typedef struct sweep_section sweep_section;

/* Borrowed; each may be NULL. */
typedef struct {
    char **fixed; /* NAME=VALUE: where to hold a parameter, in place of the worst case's value. */
    const char *relative_to; /* The variant that others are divided by, in place of the first. */
} sweep_section_options;

/* Borrows the results, and their first entry for this sweep. */
sweep_section *sweep_section_new(const results *r, json_t *entry);
void sweep_section_free(sweep_section *s);

void sweep_section_learn(sweep_section *s, json_t *configuration, json_t *entry);
void sweep_section_plan(sweep_section *s, const sweep_section_options *o);
void sweep_section_take(sweep_section *s, const json_t *configuration);

/* After the plan: whether the sweep varies NAME, and gives it VALUE. */
bool sweep_section_has(const sweep_section *s, const char *assignment);
bool sweep_section_has_variant(const sweep_section *s, const char *name);

G_GNUC_WARN_UNUSED_RESULT bool sweep_section_add(const sweep_section *s, page *p, GError **error);
