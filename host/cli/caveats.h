/* SPDX-License-Identifier: Apache-2.0 */
/* Notes on what watched objects leave out. */
#pragma once

#include <glib.h>

/* Prints each caveat of the objects once, with the names that it applies to. */
void caveats_note(const GPtrArray *objects);
