/* SPDX-License-Identifier: Apache-2.0 */
/* What a trace must hold, so that the parts of its values can be joined. */
#pragma once

#include "extract/extents.h"
#include "host/timeline/stage.h"

/* Asks for what shows the parts of memcpy and its kin, and of other masters. */
G_GNUC_WARN_UNUSED_RESULT bool join_needs_plan(const timeline_setup *setup, const char *who,
                                               needs *n, GError **error);

/* Whether the parts of a word can be told to their statement only if accesses are traced. */
bool join_needs_trail(const timeline_setup *setup);

/* Whether any scalar that is watched, or that ends a span, can move in parts. */
bool join_needs_any(const timeline_setup *setup);

/* Of extent: what the trace must keep of the sources, which may change or be gone by the time that
 * it is read. NULL if it needs nothing. The caller owns the result. */
GArray *join_needs_sources(const timeline_setup *setup);
