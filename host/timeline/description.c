/* SPDX-License-Identifier: Apache-2.0 */
/* The filter as a trace stores it, in JSON. */
#include "host/timeline/description.h"

int description_index_of(const char *const *names, const char *name)
{
    for (int i = 0; names[i] != NULL; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

json_t *description_of_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *description_of_triple(uint32_t a, uint32_t b, uint32_t c)
{
    return json_pack("[III]", (json_int_t)a, (json_int_t)b, (json_int_t)c);
}

bool description_to_triple(json_t *value, uint32_t *a, uint32_t *b, uint32_t *c)
{
    json_int_t x = 0;
    json_int_t y = 0;
    json_int_t z = 0;
    if (json_unpack(value, "[III!]", &x, &y, &z) != 0 || (uint64_t)(x | y | z) > UINT32_MAX)
        return false;
    *a = (uint32_t)x;
    *b = (uint32_t)y;
    *c = (uint32_t)z;
    return true;
}

static json_t *of_points(const GArray *all)
{
    json_t *points = json_array();
    for (guint i = 0; i < all->len; i++) {
        const filter_point *p = &g_array_index(all, filter_point, i);
        json_array_append_new(points, description_of_triple(p->address, p->target, p->flags));
    }
    return points;
}

static json_t *of_core(const filter *f)
{
    const filter_core *c = &f->core;
    if (!c->unmarked)
        return NULL;
    return json_pack("{sI so sI so}", "jump_words", (json_int_t)c->most_jump_words, "words",
                     description_of_triple(c->least_words, c->most_words, c->speculation_words),
                     "trap_vector", c->has_trap_vector ? (json_int_t)c->trap_vector : -1, "asked",
                     of_points(f->asked));
}

static bool to_core(json_t *value, filter *f)
{
    filter_core *c = &f->core;
    json_t *words = NULL;
    json_t *asked = NULL;
    json_int_t vector = 0;
    json_int_t jump_words = 0;
    c->unmarked = value != NULL;
    if (value == NULL)
        return true;
    if (json_unpack(value, "{sI so sI so}", "jump_words", &jump_words, "words", &words,
                    "trap_vector", &vector, "asked", &asked) != 0 ||
        !description_to_triple(words, &c->least_words, &c->most_words, &c->speculation_words))
        return false;
    c->most_jump_words = (uint32_t)CLAMP(jump_words, c->least_words, c->most_words);
    c->has_trap_vector = vector >= 0;
    c->trap_vector = (uint32_t)vector;
    for (size_t i = 0; i < json_array_size(asked); i++) {
        filter_point p;
        if (!description_to_triple(json_array_get(asked, i), &p.address, &p.target, &p.flags))
            return false;
        g_array_append_val(f->asked, p);
    }
    return c->least_words <= c->most_words &&
           MAX(c->most_words, c->speculation_words) <= FILTER_MOST_PREFETCH_WORDS;
}

json_t *description_of_filter(const filter *f)
{
    json_t *points = of_points(f->points);
    json_t *ranges = json_array();
    for (guint i = 0; i < f->ranges->len; i++) {
        const filter_range *r = &g_array_index(f->ranges, filter_range, i);
        json_array_append_new(ranges, description_of_triple(r->first, r->last, r->flags));
    }
    return json_pack("{ss sb so so so* so* so*}", "tap", FILTER_TAP_NAMES[f->tap], "flow", f->flow,
                     "points", points, "ranges", ranges, "unmarked", of_core(f), "quiet_faults",
                     f->core.quiet_faults ? json_true() : NULL, "hides_sleep",
                     f->core.hides_sleep ? json_true() : NULL);
}

filter *description_to_filter(json_t *value)
{
    const char *tap = NULL;
    int flow = 0;
    json_t *points = NULL;
    json_t *ranges = NULL;
    if (json_unpack(value, "{ss sb so so}", "tap", &tap, "flow", &flow, "points", &points, "ranges",
                    &ranges) != 0 ||
        description_index_of(FILTER_TAP_NAMES, tap) < 0)
        return NULL;

    g_autoptr(filter) f = filter_new((filter_tap)description_index_of(FILTER_TAP_NAMES, tap));
    f->flow = flow != 0;
    f->core.quiet_faults = json_is_true(json_object_get(value, "quiet_faults"));
    f->core.hides_sleep = json_is_true(json_object_get(value, "hides_sleep"));
    for (size_t i = 0; i < json_array_size(points); i++) {
        filter_point p;
        if (!description_to_triple(json_array_get(points, i), &p.address, &p.target, &p.flags) ||
            (i > 0 && p.address <= g_array_index(f->points, filter_point, i - 1).address))
            return NULL;
        g_array_append_val(f->points, p);
    }
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        filter_range r;
        if (!description_to_triple(json_array_get(ranges, i), &r.first, &r.last, &r.flags))
            return NULL;
        g_array_append_val(f->ranges, r);
    }
    return to_core(json_object_get(value, "unmarked"), f) ? g_steal_pointer(&f) : NULL;
}
