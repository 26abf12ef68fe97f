/* SPDX-License-Identifier: Apache-2.0 */
/* The table of call statistics that `stats` and `observe` print. */
#pragma once

#include "host/report/table.h"
#include "host/timeline/recording.h"

/* Plays the recording, and writes a row for each watched function. */
G_GNUC_WARN_UNUSED_RESULT bool calls_table_write(const recording *r, FILE *out, table_format format,
                                                 timeline_summary *summary, GError **error);
