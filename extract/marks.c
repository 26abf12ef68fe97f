/* SPDX-License-Identifier: Apache-2.0 */
/* A mark is no instruction, so GCC's scheduler lifts it over branches at no cost. It also sinks
 * code below branches, and leaves the mark behind. The two look alike, and differ in their count.
 */
#include "extract/marks.h"

#include "extract/image_private.h"

#define MOST_BLOCKS 16

static bool overlaps(const GArray *own, uint32_t first, uint32_t end)
{
    const code_range *all = ITEMS(own, code_range);
    for (const code_range *r = all; r < all + own->len; r++)
        if (MAX(r->first, first) < MIN(r->end, end))
            return true;
    return false;
}

static const code_transfer *transfer_from(const code *c, uint32_t address)
{
    uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, last, address);
    return n < c->transfer_count ? &c->transfers[n] : NULL;
}

/* Whether the straight run from `first` holds some of the code, but no mark for it. */
static bool is_unmarked(const code *c, uint32_t first, const GArray *own, const GArray *marks)
{
    const code_transfer *t = transfer_from(c, first);
    if (t == NULL)
        return false;
    for (guint i = 0; i < marks->len; i++)
        if (g_array_index(marks, uint32_t, i) - first < t->next - first)
            return false;
    return overlaps(own, first, t->next);
}

/* A mark at the end of one way has the address of the place where others join it. */
static bool is_joined(const code *c, uint32_t address)
{
    uint32_t function = code_function_at(c, address);
    if (function == CODE_NONE)
        return false;
    const code_function *f = &c->functions[function];
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++)
        for (const code_transfer *t = transfer_from(c, r->first);
             t != NULL && t < c->transfers + c->transfer_count && t->last < r->end; t++)
            if (t->target == address && t->kind != TRANSFER_CALL)
                return true;
    return false;
}

bool marks_is_astray(const code *c, uint32_t address, const GArray *own, const GArray *marks)
{
    const code_transfer *t = transfer_from(c, address);
    uint32_t first = t != NULL && t > c->transfers ? t[-1].next : address;
    if (t != NULL && !overlaps(own, address, t->next) && is_joined(c, address))
        return true;
    bool met = false;
    for (unsigned i = 0; t != NULL && i < MOST_BLOCKS; i++, t = transfer_from(c, first)) {
        if (overlaps(own, t->address, t->next))
            return false;
        met = met || overlaps(own, first, t->next);
        if (t->conditional || t->table_count > 0)
            return !met ? overlaps(own, 0, UINT32_MAX)
                        : is_unmarked(c, t->next, own, marks) ||
                              (t->target > address && is_unmarked(c, t->target, own, marks));
        if (t->kind == TRANSFER_JUMP && code_function_at(c, t->target) == t->function)
            first = t->target;
        else if (t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP)
            first = t->next;
        else
            return false;
    }
    return !met;
}
