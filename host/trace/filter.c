/* SPDX-License-Identifier: Apache-2.0 */
/* What the observer is asked to report. */
#include "host/trace/filter.h"

filter *filter_new(filter_tap tap)
{
    filter *f = g_new0(filter, 1);
    f->tap = tap;
    f->points = g_array_new(FALSE, FALSE, sizeof(filter_point));
    f->ranges = g_array_new(FALSE, FALSE, sizeof(filter_range));
    return f;
}

void filter_free(filter *f)
{
    if (f == NULL)
        return;
    g_array_unref(f->points);
    g_array_unref(f->ranges);
    g_free(f);
}
