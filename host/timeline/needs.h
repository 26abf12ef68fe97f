/* SPDX-License-Identifier: Apache-2.0 */
/* What the stages need to see. The planner may report more, so a stage must ignore the rest.
 * Each `who` names, in a refusal, what the user asked for; it is borrowed. */
#pragma once

#include "host/timeline/plan.h"

typedef struct {
    const plan_target *target;
    const char *code_user; /* The first that needs code records, or NULL. */
    bool flow;
    GArray *code; /* Of filter_point, in any order, with repeats. */
    GArray *data; /* Of filter_range, likewise. */
} needs;

needs *needs_new(const plan_target *target);
void needs_free(needs *n);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(needs, needs_free)

/* Every trap, and every return from one. */
void needs_traps(needs *n, const char *who);

/* Those, and FILTER_TO, FILTER_FROM or FILTER_PASS at an address. */
void needs_code(needs *n, const char *who, uint32_t address, uint32_t flags);

/* Every jump. */
void needs_flow(needs *n, const char *who);

/* FILTER_READ, FILTER_WRITE or both, for the bytes from first to last. Refuses what a data cache
 * hides. */
G_GNUC_WARN_UNUSED_RESULT bool needs_data(needs *n, const char *who, uint32_t first, uint32_t last,
                                          uint32_t flags, GError **error);

/* Covers the data with at most so many points and ranges, and as little else as it can. Fills
 * `points` (of filter_point) and `ranges` (of filter_range), or fails and leaves them empty. */
bool needs_fit_data(const needs *n, uint32_t most_points, uint32_t most_ranges, GArray *points,
                    GArray *ranges);
