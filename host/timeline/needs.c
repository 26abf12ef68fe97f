/* SPDX-License-Identifier: Apache-2.0 */
/* Gathers what the stages need, and fits their data into points and range comparators. */
#include "host/timeline/needs.h"

#include "host/error.h"

#define WORD_BYTES 4U

needs *needs_new(const plan_target *target)
{
    needs *n = g_new0(needs, 1);
    n->target = target;
    n->code = g_array_new(FALSE, FALSE, sizeof(filter_point));
    n->data = g_array_new(FALSE, FALSE, sizeof(filter_range));
    return n;
}

void needs_free(needs *n)
{
    if (n == NULL)
        return;
    g_array_unref(n->code);
    g_array_unref(n->data);
    g_free(n);
}

void needs_traps(needs *n, const char *who)
{
    if (n->code_user == NULL)
        n->code_user = who;
}

void needs_code(needs *n, const char *who, uint32_t address, uint32_t flags)
{
    needs_traps(n, who);
    filter_point p = {.address = address, .flags = flags};
    g_array_append_val(n->code, p);
}

void needs_flow(needs *n, const char *who)
{
    needs_traps(n, who);
    n->flow = true;
}

bool needs_data(needs *n, const char *who, uint32_t first, uint32_t last, uint32_t flags,
                GError **error)
{
    bool writes_hidden = (flags & FILTER_WRITE) != 0 && n->target->hides_writes;
    if (writes_hidden || ((flags & FILTER_READ) != 0 && n->target->hides_reads)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s cannot be watched on this platform, because its data cache hides %s from "
                    "the bus: %sturn the cache off and say data_cache = none in the platform file",
                    who, writes_hidden ? "writes" : "reads",
                    n->target->hides_writes ? "" : "watch only writes, or ");
        return false;
    }
    filter_range r = {first & ~(WORD_BYTES - 1), last | (WORD_BYTES - 1), flags};
    g_array_append_val(n->data, r);
    return true;
}

static uint32_t words_in(const filter_range *r)
{
    return (r->last - r->first) / WORD_BYTES + 1;
}

static int by_address(const void *a, const void *b)
{
    uint32_t x = ((const filter_range *)a)->first;
    uint32_t y = ((const filter_range *)b)->first;
    return (x > y) - (x < y);
}

static int largest_first(const void *a, const void *b)
{
    uint32_t x = words_in(a);
    uint32_t y = words_in(b);
    return x != y ? (x < y) - (x > y) : by_address(a, b);
}

/* Joins the blocks that overlap, or are less than `gap_bytes` apart. With no gap, blocks with
 * different flags stay apart. */
static void join(GArray *blocks, uint64_t gap_bytes)
{
    g_array_sort(blocks, by_address);
    guint kept = 0;
    for (guint i = 0; i < blocks->len; i++) {
        filter_range r = g_array_index(blocks, filter_range, i);
        filter_range *open = kept > 0 ? &g_array_index(blocks, filter_range, kept - 1) : NULL;
        if (open != NULL && r.first <= (uint64_t)open->last + 1 + gap_bytes &&
            (gap_bytes > 0 || r.flags == open->flags)) {
            open->last = MAX(open->last, r.last);
            open->flags |= r.flags;
        } else {
            g_array_index(blocks, filter_range, kept++) = r;
        }
    }
    g_array_set_size(blocks, kept);
}

bool needs_fit_data(const needs *n, uint32_t most_points, uint32_t most_ranges, GArray *points,
                    GArray *ranges)
{
    g_autoptr(GArray) blocks = g_array_copy(n->data);
    for (uint64_t gap_bytes = 0; gap_bytes <= 1ULL << 32; gap_bytes = MAX(1, 2 * gap_bytes)) {
        join(blocks, gap_bytes);
        g_array_sort(blocks, largest_first);
        guint wide = MIN(most_ranges, blocks->len);
        uint64_t words = 0;
        for (guint i = wide; i < blocks->len; i++)
            words += words_in(&g_array_index(blocks, filter_range, i));
        if (words > most_points)
            continue;
        /* A comparator is spent only where it saves points. */
        while (wide > 0 && words < most_points &&
               words_in(&g_array_index(blocks, filter_range, wide - 1)) == 1) {
            wide--;
            words++;
        }
        g_array_append_vals(ranges, blocks->data, wide);
        for (guint i = wide; i < blocks->len; i++) {
            const filter_range *r = &g_array_index(blocks, filter_range, i);
            for (uint32_t w = 0; w < words_in(r); w++) {
                filter_point p = {.address = r->first + w * WORD_BYTES, .flags = r->flags};
                g_array_append_val(points, p);
            }
        }
        return true;
    }
    return false;
}
