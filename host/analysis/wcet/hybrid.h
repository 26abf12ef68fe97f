/* SPDX-License-Identifier: Apache-2.0 */
/* All that a flow trace adds: coverage, paths and the hybrid figure. */
#pragma once

#include "host/analysis/wcet/runs.h"

/* Fills those parts of `w`, for the function at `entry`. It fails only for a mistake in the
 * annotations, or if a trace cannot be read. */
G_GNUC_WARN_UNUSED_RESULT bool hybrid_analyse(const wcet_request *request, uint32_t entry, wcet *w,
                                              GError **error);
