/* SPDX-License-Identifier: Apache-2.0 */
/* Notes on what watched objects, or a slow link, leave out. */
#pragma once

#include "host/platform/capture.h"

/* Prints each caveat of the objects once, with the names that it applies to. `refusals` adds those
 * of uncertain objects, which a run reports itself. */
void caveats_note(const GPtrArray *objects, bool refusals);

/* Prints the load of a board's link, under the name `what`, and the remedies if it was too slow. */
void caveats_note_link(const capture_link *link, const char *what);
