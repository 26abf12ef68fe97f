/* SPDX-License-Identifier: Apache-2.0 */
/* What the observer is asked to report. */
#include "host/trace/filter.h"

#include <stdlib.h>

const char *const FILTER_TAP_NAMES[] = {
    [FILTER_TAP_BUS] = "bus", [FILTER_TAP_RETIRE] = "retire", NULL};

filter *filter_new(filter_tap tap)
{
    filter *f = g_new0(filter, 1);
    f->tap = tap;
    f->points = g_array_new(FALSE, FALSE, sizeof(filter_point));
    f->ranges = g_array_new(FALSE, FALSE, sizeof(filter_range));
    f->asked = g_array_new(FALSE, FALSE, sizeof(filter_point));
    return f;
}

void filter_free(filter *f)
{
    if (f == NULL)
        return;
    g_array_unref(f->points);
    g_array_unref(f->ranges);
    g_array_unref(f->asked);
    g_free(f);
}

int filter_point_compare(const void *a, const void *b)
{
    uint32_t x = ((const filter_point *)a)->address;
    uint32_t y = ((const filter_point *)b)->address;
    return (x > y) - (x < y);
}

uint32_t filter_flags_at(const filter *f, uint32_t address)
{
    uint32_t flags = f->flow ? FILTER_TO | FILTER_FROM : 0;
    for (guint i = 0; i < f->ranges->len; i++) {
        const filter_range *r = &g_array_index(f->ranges, filter_range, i);
        if (address >= r->first && address <= r->last)
            flags |= r->flags;
    }
    filter_point key = {.address = address};
    const filter_point *p = f->points->len == 0 ? NULL
                                                : bsearch(&key, f->points->data, f->points->len,
                                                          sizeof key, filter_point_compare);
    return p != NULL ? flags | p->flags : flags;
}

address_map filter_pass_points(const filter *f)
{
    address_map map = {0};
    for (guint i = 0; i < f->points->len; i++) {
        const filter_point *point = &g_array_index(f->points, filter_point, i);
        if ((point->flags & FILTER_PASS) == 0)
            continue;
        if (map.slots == NULL)
            map = address_map_new(f->points->len - i);
        address_map_set(&map, point->address, 1);
    }
    return map;
}
