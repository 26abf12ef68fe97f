/* SPDX-License-Identifier: Apache-2.0 */
/* Tries, before the run, every stretch that could hold an entry or a counted arrival, and notes
 * those that its ways disagree on. */
#include "host/timeline/settle/refusals.h"

#include "host/error.h"
#include "host/timeline/settle/walk.h"

typedef struct {
    const terrain *land;
    walk walk;
    GArray *first, *other; /* Of uint32_t. */
    GHashTable *refused;
} trial;

static void refuse(trial *x, uint32_t address)
{
    g_hash_table_add(x->refused, GUINT_TO_POINTER(address));
}

static guint count_of(const GArray *addresses, uint32_t address)
{
    guint count = 0;
    for (guint i = 0; i < addresses->len; i++)
        count += g_array_index(addresses, uint32_t, i) == address;
    return count;
}

static void refuse_extras(trial *x, const GArray *these, const GArray *those)
{
    for (guint i = 0; i < these->len; i++) {
        uint32_t address = g_array_index(these, uint32_t, i);
        if (count_of(these, address) != count_of(those, address))
            refuse(x, address);
    }
}

static void try_goal(trial *x, uint32_t start, walk_goal goal)
{
    walk *w = &x->walk;
    goal.resume = WALK_NOWHERE;
    walk_start(w, start, true);
    walk_run(w, &goal);
    if (w->ways->len < 2 || walk_way_at(w, 0)->rank != RANK_USUAL)
        return;
    g_array_set_size(x->first, 0);
    walk_arrivals(w, walk_way_at(w, 0), x->first);
    for (guint i = 1; i < w->ways->len; i++) {
        g_array_set_size(x->other, 0);
        walk_arrivals(w, walk_way_at(w, i), x->other);
        refuse_extras(x, x->first, x->other);
        refuse_extras(x, x->other, x->first);
    }
}

static void try_start(trial *x, const code_transfer *start, uint32_t place)
{
    const terrain *land = x->land;
    uint32_t most_words = land->core->most_words;
    for (uint32_t n = 0; n <= 2 * most_words + 2; n++) {
        uint32_t last = TERRAIN_WORD(place) + 4 * n;
        try_goal(x, start->address, (walk_goal){last, WALK_ANYWHERE, .stop = WALK_NOWHERE});
        try_goal(x, start->address, (walk_goal){last, .stop = {last + 4, last + 4}});
        for (const code_transfer *t = MAX(start, terrain_transfer_near(land, last, most_words));
             t < terrain_transfers_end(land) && terrain_tail(land, t) <= last; t++)
            if (t->target != CODE_NONE)
                try_goal(x, start->address,
                         (walk_goal){last, TERRAIN_WORD(t->target), .stop = WALK_NOWHERE});
    }
}

/* Ways part only at a transfer, and one further back cannot pass over `place`. */
static void try_place(trial *x, uint32_t place)
{
    const terrain *land = x->land;
    for (const code_transfer *t =
             terrain_transfer_near(land, TERRAIN_WORD(place), land->core->most_words + 1);
         t < terrain_transfers_end(land) && t->address <= place; t++)
        if (t->conditional || land->compressed)
            try_start(x, t, place);
}

/* A pointer's target is known only by its word. */
static void try_pointers(trial *x)
{
    const code *c = x->land->code;
    bool pointers = false;
    for (const code_transfer *t = c->transfers; t < terrain_transfers_end(x->land); t++) {
        if (t->target != CODE_NONE || t->table_count > 0)
            continue;
        pointers = pointers || t->kind == TRANSFER_CALL || t->kind == TRANSFER_INDIRECT;
        /* This one may also stay within its function, whose end shares a word with the next. */
        if (t->kind != TRANSFER_INDIRECT || t->function >= c->function_count - 1)
            continue;
        const code_function *next = &c->functions[t->function + 1];
        if (next->address_taken && code_function_at(c, TERRAIN_WORD(next->entry)) == t->function)
            refuse(x, next->entry);
    }
    for (uint32_t f = 1; f < c->function_count && pointers; f++) {
        const code_function *pair = &c->functions[f - 1];
        if (TERRAIN_WORD(pair[0].entry) == TERRAIN_WORD(pair[1].entry) && pair[0].address_taken &&
            pair[1].address_taken) {
            refuse(x, pair[0].entry);
            refuse(x, pair[1].entry);
        }
    }
}

/* A core that predicts branches fetches these as if they ran. */
static void try_prediction(trial *x, const code_transfer *t)
{
    const terrain *land = x->land;
    if (terrain_meaning(land, t, t->target) == MEANING_TAIL)
        refuse(x, t->target);
}

/* Returns a set of addresses. */
static GHashTable *find_refused(const terrain *land)
{
    g_autoptr(GArray) first = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) other = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    trial x = {land, .first = first, .other = other, .refused = g_hash_table_new(NULL, NULL)};
    walk_init(&x.walk, land);
    for (const code_transfer *t = land->code->transfers; t < terrain_transfers_end(land); t++) {
        bool may_enter = t->target == CODE_NONE
                             ? t->kind == TRANSFER_CALL || t->kind == TRANSFER_INDIRECT
                             : reach_entry_at(land->reach, t->target) != CODE_NONE;
        /* With whole words, a jump's ways part only at some depths, which the run may never have.
         */
        if (may_enter && land->compressed)
            try_place(&x, t->address);
        if (t->conditional && t->target != CODE_NONE && land->core->speculation_words > 0)
            try_prediction(&x, t);
    }
    for (const landmark *m = terrain_landmark_from(land, 0); m < terrain_landmarks_end(land); m++) {
        if (!m->counts)
            continue;
        try_place(&x, m->address);
        /* A trap resumes at a word, which does not show whether its first half has run. */
        if (land->compressed && g_hash_table_size(land->vectors) > 0)
            refuse(&x, m->address);
    }
    if (land->compressed)
        try_pointers(&x);
    walk_clear(&x.walk);
    return x.refused;
}

static bool is_refused(GHashTable *refused, const object *o)
{
    for (uint32_t i = 0; i < o->address_count; i++)
        if (g_hash_table_contains(refused, GUINT_TO_POINTER(o->addresses[i])))
            return true;
    return o->kind == OBJECT_FUNCTION &&
           g_hash_table_contains(refused, GUINT_TO_POINTER(o->address));
}

bool refusals_check(const terrain *land, image *img, const GPtrArray *objects, GError **error)
{
    g_autoptr(GHashTable) refused = find_refused(land);
    g_autofree char *name = NULL;
    for (guint i = 0; i < objects->len && name == NULL; i++)
        if (is_refused(refused, objects->pdata[i]))
            name = g_strdup(((const object *)objects->pdata[i])->name);
    for (const landmark *m = terrain_landmark_from(land, 0);
         m < terrain_landmarks_end(land) && name == NULL; m++)
        if (m->counts && g_hash_table_contains(refused, GUINT_TO_POINTER(m->address)))
            name = image_describe(img, m->address);
    if (name != NULL)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is refused on this platform's bus tap, because the core's fetches do not "
                    "show how often it runs: use --tap retire%s",
                    name, land->compressed ? ", or build without compressed instructions" : "");
    return name == NULL;
}

/* Forgets the functions that a selector names outright. */
static void spare_named(image *img, const char *const *selectors, GHashTable *refused)
{
    for (; *selectors != NULL; selectors++) {
        if (strpbrk(*selectors, "*?") != NULL)
            continue;
        g_autoptr(GPtrArray) named =
            selector_resolve(img, (const char *const[]){*selectors, NULL}, NULL);
        for (guint i = 0; named != NULL && i < named->len; i++)
            g_hash_table_remove(refused,
                                GUINT_TO_POINTER(((const object *)named->pdata[i])->address));
    }
}

char **refusals_drop(image *img, const filter_core *core, const char *const *selectors,
                     GPtrArray *objects)
{
    const code *c = code_of(img, NULL);
    if (c == NULL)
        return NULL;
    g_autoptr(reach) r = reach_new(c, objects, false);
    g_autoptr(GArray) asked = g_array_new(FALSE, FALSE, sizeof(filter_point));
    g_autoptr(terrain) land = terrain_new(img, r, core, asked);
    g_autoptr(GHashTable) refused = find_refused(land);
    spare_named(img, selectors, refused);
    guint kept = 0;
    for (guint i = 0; i < objects->len; i++)
        kept += !is_refused(refused, objects->pdata[i]);
    if (kept == 0 || kept == objects->len)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < objects->len;) {
        const object *o = objects->pdata[i];
        if (is_refused(refused, o)) {
            g_strv_builder_add(names, o->name);
            g_ptr_array_remove_index(objects, i);
        } else {
            i++;
        }
    }
    return g_strv_builder_end(names);
}

static bool edge_is_seen(const terrain *land, const code_transfer *t)
{
    const filter_core *core = land->core;
    uint32_t tail = terrain_tail(land, t);
    landing found[2];
    for (uint32_t n = core->least_words + 1; n <= terrain_most_words(land, t) + 1; n++)
        for (unsigned i = terrain_landings(land, t, tail + 4 * n, NULL, found); i-- > 0;)
            if (found[i].rank == RANK_USUAL &&
                terrain_meaning(land, t, found[i].address) == MEANING_NONE)
                return false;
    for (const code_transfer *u =
             terrain_transfer_near(land, tail, core->most_words - core->least_words);
         u < t; u++)
        if (u->conditional && t->target != CODE_NONE &&
            terrain_landings(land, u, TERRAIN_WORD(t->target), NULL, found) > 0)
            return false;
    return !t->conditional || core->speculation_words == 0;
}

bool refusals_check_edges(const timeline_setup *setup, uint32_t function, GError **error)
{
    const filter *f = setup->filter;
    if (!f->core.unmarked || f->tap != FILTER_TAP_BUS)
        return true;
    g_autoptr(reach) r = reach_new(setup->code, setup->objects, f->flow);
    g_autoptr(terrain) land = terrain_new(setup->img, r, &f->core, f->asked);
    for (const code_transfer *t = land->code->transfers; t < terrain_transfers_end(land); t++) {
        if (t->function != function || edge_is_seen(land, t))
            continue;
        g_autofree char *place = image_describe(setup->img, t->address);
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the jump at 0x%08x in %s cannot be followed on this platform's bus tap, "
                    "because the core's fetches are the same with and without it: use --tap retire",
                    t->address, place);
        return false;
    }
    return true;
}
