/* SPDX-License-Identifier: Apache-2.0 */
/* The table of call statistics that `stats` and `observe` print. */
#pragma once

#include "host/analysis/stats.h"
#include "host/report/table.h"

/* Plays the recording, and writes a row for each watched function. */
G_GNUC_WARN_UNUSED_RESULT bool calls_table_write(const recording *r, FILE *out, table_format format,
                                                 timeline_summary *summary, GError **error);

/* The same from the rows that stats_of gave. */
G_GNUC_WARN_UNUSED_RESULT bool calls_table_write_rows(const recording *r, const stats_row *rows,
                                                      FILE *out, table_format format,
                                                      GError **error);
