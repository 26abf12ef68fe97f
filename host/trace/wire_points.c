/* SPDX-License-Identifier: Apache-2.0 */
/* How the observer holds a filter's points. */
#include "host/trace/wire_points.h"

#include "host/trace/wire_format.h"

uint32_t wire_points_origin(const filter *f, size_t index)
{
    const filter_point *point = &g_array_index(f->points, filter_point, index);
    if (!f->flow && (point->flags & FILTER_FROM) == 0)
        return 0;
    if ((point->flags & FILTER_CALL) == 0)
        return WIRE_ORIGIN_JUMP;
    return (point->flags & FILTER_SHORT) != 0 ? WIRE_ORIGIN_CALL_2 : WIRE_ORIGIN_CALL_4;
}

bool wire_points_upper_half(const filter *f, const filter_point *point)
{
    return f->tap == FILTER_TAP_BUS && (point->flags & FILTER_PASS) != 0 &&
           (point->address & 2) != 0;
}
