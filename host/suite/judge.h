/* SPDX-License-Identifier: Apache-2.0 */
/* Applies a sweep's clauses to one configuration's line of results. */
#pragma once

#include "host/suite/firmware.h"

/* Checks every name and formula in the sweep's clauses, and fills in its `subjects`. */
G_GNUC_WARN_UNUSED_RESULT bool judge_prepare(const suite *s, sweep *w, GError **error);

/* Refuses a clause whose `when` holds for no configuration: it would check nothing. */
G_GNUC_WARN_UNUSED_RESULT bool judge_check_conditions(const suite *s, GError **error);

/* These append what does not hold to `note`. `outputs` is as output_take gives it. */
void judge_outputs(const firmware *fw, json_t *line, const GPtrArray *outputs, GString *note);
void judge_limits(const firmware *fw, json_t *line, GString *note);

/* Adds "metrics" to the line. `printed` is the output of the process hook, or NULL. Fails if that
 * lacks a metric. */
G_GNUC_WARN_UNUSED_RESULT bool judge_metrics(const firmware *fw, json_t *line, const char *printed,
                                             GError **error);
