/* SPDX-License-Identifier: Apache-2.0 */
/* The list of events that `events` prints. */
#pragma once

#include "host/report/table.h"
#include "host/timeline/recording.h"

/* Plays the recording, and writes a row for each event, in flat memory. */
G_GNUC_WARN_UNUSED_RESULT bool events_table_write(const recording *r, FILE *out,
                                                  table_format format, timeline_summary *summary,
                                                  GError **error);
