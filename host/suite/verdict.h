/* SPDX-License-Identifier: Apache-2.0 */
/* Makes a configuration's line of results, and gives it its status. */
#pragma once

#include "host/suite/firmware.h"
#include "host/suite/hooks.h"
#include "host/suite/measure.h"

/* A line with no figures. Both numbers count within the sweep. */
json_t *verdict_new(const firmware *fw, uint64_t configuration, uint64_t boot_start);
void verdict_set(json_t *line, const char *status, const char *note);

/* Validates the outputs (NULL unless the sweep is framed), adds the figures and metrics, and checks
 * the limits. Fails only when the disk does, or on cancellation. */
G_GNUC_WARN_UNUSED_RESULT bool verdict_reach(json_t *line, const firmware *fw, const measurement *m,
                                             const GPtrArray *outputs, const hooks *h,
                                             GError **error);
