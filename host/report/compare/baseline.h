/* SPDX-License-Identifier: Apache-2.0 */
/* The few figures of a trace or a result folder that a comparison needs. Saved, they are a baseline
 * file, which docs/gating.md specifies; in memory they are the same JSON. */
#pragma once

#include "host/results/results.h"

#define BASELINE_VERSION 1

/* Reads a trace, a result folder or a baseline file, by its content. */
G_GNUC_WARN_UNUSED_RESULT json_t *baseline_load(const char *path, GError **error);

/* Refuses figures that failed or are incomplete, and those with no time at all. */
G_GNUC_WARN_UNUSED_RESULT bool baseline_save(json_t *baseline, const char *path, GError **error);

/* Whether a member of "runs" has figures that can be trusted. */
bool baseline_is_sound(const json_t *run);
