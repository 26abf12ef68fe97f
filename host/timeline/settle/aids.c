/* SPDX-License-Identifier: Apache-2.0 */
/* The further points that settling needs. */
#include "host/timeline/settle/aids.h"

typedef struct {
    const terrain *land;
    bool flow;
    GArray *points;
} aid_list;

static void aid(aid_list *a, uint32_t address, uint32_t flags)
{
    filter_point p = {.address = address, .flags = a->flow ? flags & FILTER_PASS : flags};
    if (p.flags != 0)
        g_array_append_val(a->points, p);
}

/* Makes known, of any stretch that ends from `first` to `last`, where it began. */
static void pin(aid_list *a, uint32_t first, uint32_t last)
{
    if (a->flow)
        return;
    aid(a, TERRAIN_WORD(first), FILTER_PASS);
    for (uint32_t word = TERRAIN_WORD(last); word > first; word -= 4)
        aid(a, word, FILTER_TO);
}

/* The bus shows words, and a jump's origin late. */
static void widen(aid_list *a, const filter_point *p)
{
    const terrain *land = a->land;
    aid(a, TERRAIN_WORD(p->address), p->flags & (FILTER_TO | FILTER_PASS));
    /* A core that runs ahead must show whether a trap took the jump back. */
    if ((p->flags & FILTER_TO) != 0 && land->core->speculation_words > 0)
        aid(a, TERRAIN_WORD(p->address), FILTER_PASS);
    const code_transfer *t = code_transfer_at(land->code, p->address);
    if ((p->flags & FILTER_FROM) == 0 || t == NULL)
        return;
    for (uint32_t n = land->core->least_words; n <= terrain_most_words(land, t); n++)
        aid(a, terrain_tail(land, t) + 4 * n, FILTER_FROM);
}

/* Whether `t` can land in `word`; and, in `matters`, whether that could mean something. */
static bool lands(const terrain *land, const code_transfer *t, uint32_t word, bool *matters)
{
    landing found[2];
    bool any = false;
    for (unsigned i = 0, count = terrain_landings(land, t, word, NULL, found); i < count; i++) {
        if (found[i].rank == RANK_USUAL) {
            any = true;
            *matters = *matters || terrain_meaning(land, t, found[i].address) != MEANING_NONE;
        }
    }
    return any;
}

/* Whether a break that one of them caused might be put down to the other, and that matter. */
static bool are_rivals(const terrain *land, const code_transfer *t, const code_transfer *u)
{
    if (t->kind == TRANSFER_TRAP || u->kind == TRANSFER_TRAP)
        return false;
    if (t->target == CODE_NONE && u->target == CODE_NONE) {
        if (t->kind == TRANSFER_RETURN && u->kind == TRANSFER_RETURN)
            return reach_may_switch(land->reach, t) != reach_may_switch(land->reach, u);
        return true;
    }
    uint32_t word = TERRAIN_WORD(t->target != CODE_NONE ? t->target : u->target);
    bool matters = false;
    return lands(land, t, word, &matters) && lands(land, u, word, &matters) && matters;
}

static void pin_transfer(aid_list *a, const code_transfer *t)
{
    const terrain *land = a->land;
    const filter_core *core = land->core;
    uint32_t tail = terrain_tail(land, t);
    /* An interrupt at the next instruction resumes where this one's handler does. */
    if (t->kind == TRANSFER_TRAP && !land->delay_slots && g_hash_table_size(land->vectors) > 0)
        pin(a, t->address, t->next);
    for (const code_transfer *u = terrain_transfer_near(land, tail, core->most_words); u < t; u++)
        if (tail - terrain_tail(land, u) <= 4 * (terrain_most_words(land, u) - core->least_words) &&
            are_rivals(land, t, u))
            pin(a, u->address, tail);
    for (uint32_t n = core->least_words + 1; n <= terrain_most_words(land, t) + 1; n++) {
        bool matters = false;
        if (lands(land, t, tail + 4 * n, &matters) && matters) {
            pin(a, t->address, tail + 4 * n);
            aid(a, tail + 4 * n, FILTER_PASS);
        }
    }
}

static void aid_bus(aid_list *a, image *img, const GArray *points)
{
    const terrain *land = a->land;
    const code *c = land->code;
    for (guint i = 0; i < points->len; i++)
        widen(a, &g_array_index(points, filter_point, i));
    for (const code_transfer *t = c->transfers; t < terrain_transfers_end(land); t++) {
        pin_transfer(a, t);
        if (t->kind == TRANSFER_CALL && terrain_tracks(land, t) &&
            !reach_is_followed_call(land->reach, t))
            widen(a, t->target != CODE_NONE ? &(filter_point){t->target, .flags = FILTER_TO}
                                            : &(filter_point){t->last, .flags = FILTER_FROM});
    }
    for (const landmark *m = terrain_landmark_from(land, 0); m < terrain_landmarks_end(land); m++) {
        const code_transfer *t =
            terrain_transfer_near(land, TERRAIN_WORD(m->address), land->core->most_words + 1);
        if (m->counts && t < terrain_transfers_end(land) && t->address < m->address)
            pin(a, t->address, m->address);
    }
    /* Even behind a cache, whatever runs is fetched once. These show that fetch, and what follows
     * it gives the cache away. */
    for (uint32_t f = 0; f < c->function_count && !a->flow; f++)
        if (land->reach->object[f] != CODE_NONE)
            aid(a, TERRAIN_WORD(c->functions[f].entry), FILTER_PASS);
    aid(a, TERRAIN_WORD(image_entry(img)), FILTER_PASS);
}

static void aid_retire(aid_list *a, image *img)
{
    const terrain *land = a->land;
    const code *c = land->code;
    for (const code_transfer *t = c->transfers; t < terrain_transfers_end(land); t++) {
        uint32_t to = t->address + 4;
        bool matters = false;
        if (t->next < to && lands(land, t, TERRAIN_WORD(to), &matters) && matters)
            aid(a, to, FILTER_PASS);
        if (cortex_counts_call(land->cortex, t)) {
            aid(a, t->address, FILTER_FROM);
            aid(a, t->next, FILTER_TO);
        }
        if (cortex_may_end_trap(land->cortex, t, CODE_NONE))
            aid(a, t->address, FILTER_FROM);
        /* These may leave no break. */
        for (uint32_t at = t->next; at <= to; at += 2)
            if (cortex_may_end_trap(land->cortex, t, CODE_NONE) ||
                (at == t->target && cortex_counts_call(land->cortex, t)))
                aid(a, at, FILTER_PASS);
    }
    /* An Arm handler may be in a table made at run time. A jump to it gives a trap away. */
    for (uint32_t f = 0; f < c->function_count && strcmp(image_isa(img), "thumb") == 0; f++)
        if (c->functions[f].address_taken)
            aid(a, c->functions[f].entry, FILTER_TO);
}

void aids_add(const terrain *land, image *img, filter_tap tap, bool flow, const GArray *points,
              GArray *aids)
{
    aid_list a = {land, flow, aids};
    if (tap == FILTER_TAP_BUS)
        aid_bus(&a, img, points);
    else
        aid_retire(&a, img);
    g_autoptr(GArray) tested = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    kinds_add_targets(land->kinds, tested);
    for (guint i = 0; i < tested->len; i++) {
        uint32_t target = g_array_index(tested, uint32_t, i);
        aid(&a, tap == FILTER_TAP_BUS ? TERRAIN_WORD(target) : target, FILTER_TO);
    }
    /* On the retire tap, a trap that follows the instruction before its vector looks like a step.
     */
    GHashTableIter at;
    void *vector = NULL;
    for (g_hash_table_iter_init(&at, land->vectors); g_hash_table_iter_next(&at, &vector, NULL);)
        aid(&a, GPOINTER_TO_UINT(vector), tap == FILTER_TAP_BUS ? FILTER_TO : FILTER_PASS);
}
