/* SPDX-License-Identifier: Apache-2.0 */
/* The DWARF reader, at arm's length. */
#pragma once

#include "extract/dwarf_tables.h"

#include <glib.h>

/* Every index in these tables is in range, and every text is printable. */
typedef struct {
    GBytes *bytes;
    const dwarf_entry *entries;
    const dwarf_place *places;
    const dwarf_row *rows;
    char *texts;
    uint32_t entry_count, place_count, row_count, text_bytes;
} debug_tables;

typedef struct debug_child debug_child;

/* Any thread may call this. The result, which may be NULL, must go to debug_child_finish. */
G_GNUC_WARN_UNUSED_RESULT debug_child *debug_child_start(GBytes *elf, const dwarf_request *request);

/* Waits for the reader. NULL if it failed in any way. */
G_GNUC_WARN_UNUSED_RESULT debug_tables *debug_child_finish(debug_child *child);
void debug_tables_free(debug_tables *t);
