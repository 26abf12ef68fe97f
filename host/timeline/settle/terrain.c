/* SPDX-License-Identifier: Apache-2.0 */
/* What the code alone says of where each jump may land, and of what it would mean there. */
#include "host/timeline/settle/terrain.h"

#include "host/timeline/settle/vectors.h"

static uint32_t asked_at(const terrain *land, uint32_t address)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(land->asked, GUINT_TO_POINTER(address)));
}

static const code_transfer *call_before(const terrain *land, uint32_t site)
{
    return g_hash_table_lookup(land->calls, GUINT_TO_POINTER(site));
}

static int compare_landmarks(const void *a, const void *b)
{
    uint32_t x = ((const landmark *)a)->address;
    uint32_t y = ((const landmark *)b)->address;
    return (x > y) - (x < y);
}

static void add_asked(terrain *land, const GArray *asked)
{
    for (guint i = 0; i < asked->len; i++) {
        const filter_point *p = &g_array_index(asked, filter_point, i);
        uint32_t before = asked_at(land, p->address);
        g_hash_table_insert(land->asked, GUINT_TO_POINTER(p->address),
                            GUINT_TO_POINTER(before | p->flags));
        if ((p->flags & ~before & FILTER_PASS) != 0)
            g_array_append_vals(land->landmarks, &(landmark){p->address, true}, 1);
    }
}

static void add_functions(terrain *land)
{
    const reach *r = land->reach;
    for (uint32_t i = 0; i < land->code->function_count; i++) {
        const code_function *f = &land->code->functions[i];
        bool falls_in = f->falls_in_from != CODE_NONE;
        if (falls_in)
            land->leaves[reach_function_at(r, f->falls_in_from)] = true;
        if ((asked_at(land, f->entry) & FILTER_PASS) == 0 &&
            (!falls_in || r->object[i] != CODE_NONE))
            g_array_append_vals(land->landmarks, &(landmark){f->entry, falls_in}, 1);
    }
}

static void add_transfers(terrain *land)
{
    const code *c = land->code;
    for (const code_transfer *t = c->transfers; t < terrain_transfers_end(land); t++) {
        land->compressed = land->compressed || ((t->address | t->next) & 2) != 0;
        if (t->kind == TRANSFER_CALL)
            g_hash_table_insert(land->calls, GUINT_TO_POINTER(t->next), (void *)t);
        else if (t->function != CODE_NONE &&
                 (t->target != CODE_NONE ? code_function_at(c, t->target) != t->function
                                         : t->kind == TRANSFER_INDIRECT))
            land->leaves[t->function] = true;
    }
    land->leaves[c->function_count] = true;
}

terrain *terrain_new(image *img, const reach *r, const filter_core *core, const GArray *asked)
{
    terrain *land = g_new(terrain, 1);
    *land = (terrain){.code = r->code,
                      .reach = r,
                      .core = core,
                      .delay_slots = strcmp(image_isa(img), "sparcv8") == 0,
                      .vectors = vectors_find(img, r, core),
                      .calls = g_hash_table_new(NULL, NULL),
                      .asked = g_hash_table_new(NULL, NULL),
                      .landmarks = g_array_sized_new(FALSE, FALSE, sizeof(landmark), 1),
                      .leaves = g_new0(bool, r->code->function_count + 1)};
    land->cortex = cortex_new(img, r, core, land->vectors);
    land->kinds = kinds_new(img, r, land->vectors);
    add_asked(land, asked);
    add_functions(land);
    add_transfers(land);
    g_array_sort(land->landmarks, compare_landmarks);
    return land;
}

void terrain_free(terrain *land)
{
    if (land == NULL)
        return;
    kinds_free(land->kinds);
    cortex_free(land->cortex);
    g_hash_table_unref(land->vectors);
    g_hash_table_unref(land->calls);
    g_hash_table_unref(land->asked);
    g_array_unref(land->landmarks);
    g_free(land->leaves);
    g_free(land);
}

/* Of `count` items `stride_bytes` apart, how many keys lie below `address`. */
static size_t count_below(const uint32_t *keys, size_t stride_bytes, size_t count, uint32_t address)
{
    size_t below = 0;
    while (count > 0) {
        size_t half = count / 2;
        bool above = keys[(below + half) * (stride_bytes / sizeof *keys)] < address;
        below += above ? half + 1 : 0;
        count = above ? count - half - 1 : half;
    }
    return below;
}

const code_transfer *terrain_transfer_from(const terrain *land, uint32_t address)
{
    const code_transfer *all = land->code->transfers;
    uint32_t count = land->code->transfer_count;
    return count == 0 ? all : all + count_below(&all->last, sizeof *all, count, address);
}

const landmark *terrain_landmark_from(const terrain *land, uint32_t address)
{
    const landmark *all = (const landmark *)(void *)land->landmarks->data;
    return all + count_below(&all->address, sizeof *all, land->landmarks->len, address);
}

const code_transfer *terrain_transfer_near(const terrain *land, uint32_t word, uint32_t words)
{
    uint32_t first = word - MIN(word, 4 * words);
    const code_transfer *t = terrain_transfer_from(land, first - MIN(first, 4));
    while (t < terrain_transfers_end(land) && terrain_tail(land, t) < first)
        t++;
    return t;
}

bool terrain_is_site_of(const open_call *call, uint32_t address)
{
    for (uint32_t i = 0; call != NULL && i < call->count; i++)
        if (call->sites[i] == address)
            return true;
    return false;
}

bool terrain_tracks(const terrain *land, const code_transfer *call)
{
    const code_transfer *other = land->compressed ? call_before(land, call->next ^ 2) : NULL;
    return reach_is_followed_call(land->reach, call) ||
           (other != NULL && !other->by_table && !call->by_table &&
            reach_is_followed_call(land->reach, other));
}

static bool has_case(const code_transfer *t, uint32_t to)
{
    for (uint32_t i = 0; i < t->table_count; i++)
        if (t->table[i] == to)
            return true;
    return false;
}

/* A switch helper returns to a case of a call of it, in the caller's function. */
static rank rank_case(const terrain *land, const code_transfer *t, uint32_t to)
{
    uint32_t function = code_function_at(land->code, to);
    if (function == CODE_NONE || !code_starts_instruction(land->code, to))
        return RANK_WILD;
    const code_function *f = &land->code->functions[function];
    for (const code_range *range = f->ranges; range < f->ranges + f->range_count; range++)
        for (const code_transfer *u = terrain_transfer_from(land, range->first);
             u < terrain_transfers_end(land) && u->address < range->end; u++)
            if (u->by_table && u->kind == TRANSFER_CALL &&
                code_function_at(land->code, u->target) == t->function &&
                (u->table_count == 0 || has_case(u, to)))
                return RANK_USUAL;
    return RANK_WILD;
}

static rank rank_return(const terrain *land, const code_transfer *t, uint32_t to,
                        const open_call *top)
{
    if (t->by_table)
        return rank_case(land, t, to);
    const code_transfer *call = call_before(land, to);
    if (call == NULL || call->by_table)
        return RANK_WILD;
    if (terrain_is_site_of(top, to) || reach_may_switch(land->reach, t))
        return RANK_USUAL;
    if (top != NULL && terrain_tracks(land, call))
        return RANK_ODD;
    uint32_t callee = reach_function_at(land->reach, call->target);
    return callee == t->function || land->leaves[callee] ? RANK_USUAL : RANK_ODD;
}

static rank rank_indirect(const terrain *land, const code_transfer *t, uint32_t to,
                          const open_call *top)
{
    if (t->table_count > 0)
        return has_case(t, to) ? RANK_USUAL : RANK_WILD;
    const code_function *f = reach_function_entered_at(land->reach, to);
    if (f != NULL)
        return f->address_taken ? RANK_USUAL : RANK_ODD;
    if (t->kind == TRANSFER_CALL)
        return RANK_WILD;
    if (code_function_at(land->code, to) == t->function)
        return RANK_USUAL;
    return terrain_is_site_of(top, to) ? RANK_REFETCH : RANK_WILD;
}

unsigned terrain_landings(const terrain *land, const code_transfer *t, uint32_t word,
                          const open_call *top, landing *found)
{
    if (t->target != CODE_NONE || t->kind == TRANSFER_TRAP) {
        found[0] = (landing){t->target, RANK_USUAL};
        return t->target != CODE_NONE && TERRAIN_WORD(t->target) == word;
    }
    unsigned count = land->compressed ? 2 : 1;
    for (unsigned i = 0; i < count; i++) {
        uint32_t to = word + 2 * i;
        found[i] = (landing){to, RANK_USUAL};
        if (t->kind == TRANSFER_RETURN)
            found[i].rank = rank_return(land, t, to, top);
        else if (t->kind != TRANSFER_TRAP_RETURN)
            found[i].rank = rank_indirect(land, t, to, top);
    }
    return count;
}

meaning terrain_meaning(const terrain *land, const code_transfer *t, uint32_t to)
{
    const reach *r = land->reach;
    if (t->kind == TRANSFER_TRAP_RETURN)
        return MEANING_TRAP_RETURN;
    if (reach_may_switch(r, t))
        return MEANING_SWITCH;
    if (t->kind == TRANSFER_CALL) {
        if (terrain_tracks(land, t) || reach_entry_at(r, to) != CODE_NONE)
            return MEANING_CALL;
    } else if (t->by_table) {
        if (r->followed[reach_function_at(r, t->last)])
            return MEANING_RETURN;
    } else {
        const code_transfer *call = t->target == CODE_NONE ? call_before(land, to) : NULL;
        if (call != NULL && terrain_tracks(land, call) &&
            (t->kind == TRANSFER_RETURN || (code_function_at(land->code, to) != t->function &&
                                            reach_function_entered_at(r, to) == NULL)))
            return MEANING_RETURN;
        if (reach_enters(r, t->last, to))
            return MEANING_TAIL;
    }
    return ((asked_at(land, t->last) & FILTER_FROM) | (asked_at(land, to) & FILTER_TO)) != 0
               ? MEANING_ASKED
               : MEANING_NONE;
}
