/* SPDX-License-Identifier: Apache-2.0 */
/* The plots of single objects: times of calls and spans, and values of variables. */
#pragma once

#include "host/analysis/stats.h"
#include "host/report/html/page.h"
#include "host/report/html/ruler.h"

#define SERIES_EVENTS                                                                              \
    (EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_SPAN) | EVENT_BIT(EVENT_READ) | EVENT_BIT(EVENT_WRITE))

typedef struct series_set series_set;

/* Picks the objects that match one of `patterns`; with NULL, those that matter most. Borrows the
 * rest. Refuses a pattern that matches nothing. */
G_GNUC_WARN_UNUSED_RESULT series_set *series_new(const recording *r, const stats_row *rows,
                                                 const ruler *run, char **patterns, GError **error);
void series_free(series_set *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(series_set, series_free)

void series_take(series_set *s, const event *events, size_t count);

/* Adds a section for times and one for values, where there are any. */
void series_draw(const series_set *s, page *p);
