/* SPDX-License-Identifier: Apache-2.0 */
#include "host/timeline/join_needs.h"

#include "extract/statements.h"
#include "host/timeline/spans.h"
#include "host/timeline/trail.h"
#include "host/timeline/values.h"

static bool copies_at(const code *c, uint32_t address)
{
    uint32_t function = code_function_at(c, address);
    return function != CODE_NONE && statements_copy_in(&c->functions[function]);
}

/* Asks for every way into a copying function, and out of one. */
static void need_copies(const code *c, const char *who, needs *n)
{
    for (const code_function *f = c->functions; f < c->functions + c->function_count; f++) {
        if (!statements_copy_in(f))
            continue;
        needs_code(n, who, f->entry, FILTER_TO);
        for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++) {
            for (uint32_t at = r->first; at < r->end; at += 2) {
                const code_transfer *t = code_transfer_at(c, at);
                if (t != NULL && t->table_count == 0 && !copies_at(c, t->target))
                    needs_code(n, who, t->last, FILTER_FROM);
            }
        }
    }
}

bool join_needs_plan(const timeline_setup *setup, const char *who, needs *n, GError **error)
{
    if (plan_sees_code(n->target))
        need_copies(setup->code, who, n);
    return values_plan_waits(setup, who, n, error);
}

bool join_needs_trail(const timeline_setup *setup)
{
    return statements_split_words(setup->img, setup->code, true, true) ||
           statements_split_words(setup->img, setup->code, false, true);
}

bool join_needs_any(const timeline_setup *setup)
{
    timeline_setup wider;
    g_autoptr(GPtrArray) objects = spans_add_ends(setup, &wider);
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        for (uint32_t k = 0; k < o->field_count; k++)
            if (o->fields[k].size_bytes > 1)
                return true;
    }
    return false;
}

GArray *join_needs_sources(const timeline_setup *setup)
{
    return join_needs_any(setup) && trail_is_traced(setup)
               ? statements_read_sources(setup->img, setup->code)
               : NULL;
}
