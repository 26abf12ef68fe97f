/* SPDX-License-Identifier: Apache-2.0 */
/* The DWARF reader, at arm's length. */
#pragma once

#include "extract/dwarf_rows.h"

#include <glib.h>

/* Whatever rows the reader wrote before it ended, unchecked; or NULL. Any thread may call this. */
G_GNUC_WARN_UNUSED_RESULT GBytes *debug_child_read(GBytes *elf, dwarf_part part);
