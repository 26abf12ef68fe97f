/* SPDX-License-Identifier: Apache-2.0 */
/* Ties an annotation file's places to the graph. One file can serve many functions, so a fact
 * about code that this graph lacks is passed over; a place that the image lacks is a mistake. */
#include "host/analysis/wcet/model.h"

#include "extract/source.h"
#include "host/error.h"

GArray *places_resolve(const model *m, const fact *f, guint index, GError **error)
{
    const char *const selectors[] = {fact_place(f, index), NULL};
    g_autoptr(GPtrArray) objects = selector_resolve(m->img, selectors, error);
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; objects != NULL && i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->uncertain && f->kind == FACT_FLOW &&
            !g_array_index(f->terms, fact_term, index).iterations) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s: %s is refused, because %s",
                        f->origin, o->name, o->caveat);
            return NULL;
        }
        if (o->kind == OBJECT_FUNCTION)
            g_array_append_val(addresses, o->address);
        else if (o->kind == OBJECT_LINE || o->kind == OBJECT_INLINED)
            g_array_append_vals(addresses, o->addresses, o->address_count);
    }
    if (addresses->len > 0)
        return g_steal_pointer(&addresses);
    if (objects != NULL)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "'%s' is no code: name a function, FILE:LINE or an address", selectors[0]);
    g_prefix_error(error, "%s: ", f->origin);
    return NULL;
}

static const fact *next_fact(const model *m, fact_kind kind, guint *cursor)
{
    const facts *all = m->request->facts;
    while (all != NULL && *cursor < all->len)
        if (((const fact *)all->pdata[(*cursor)++])->kind == kind)
            return all->pdata[*cursor - 1];
    return NULL;
}

/* A place names a transfer by its address, its function or its line. */
static bool names_transfer(const model *m, const fact *f, const GArray *addresses,
                           const code_transfer *t)
{
    const source_line *line = source_line_at(m->img, t->address);
    const char *colon = strrchr(fact_place(f, 0), ':');
    uint64_t number = colon != NULL ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
    bool by_address = g_ascii_isdigit(*fact_place(f, 0)) && number == 0;
    for (guint i = 0; i < addresses->len; i++) {
        uint32_t address = g_array_index(addresses, uint32_t, i);
        if (by_address ? address == t->address
                       : code_function_at(m->code, address) == t->function &&
                             (number == 0 || (line != NULL && line->number == number)))
            return true;
    }
    return false;
}

static bool bind_targets(model *m, const fact *f, GError **error)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 1; i < f->terms->len; i++) {
        g_autoptr(GArray) more = places_resolve(m, f, i, error);
        if (more == NULL)
            return false;
        /* A function's inlined copies are no targets. */
        for (guint j = 0; j < more->len; j++) {
            uint32_t address = g_array_index(more, uint32_t, j);
            uint32_t function = code_function_at(m->code, address);
            if (more->len == 1 ||
                (function != NONE && m->code->functions[function].entry == address))
                g_array_append_val(targets, address);
        }
    }
    g_autoptr(GArray) addresses = places_resolve(m, f, 0, error);
    bool found = false;
    for (uint32_t i = 0; addresses != NULL && i < m->code->transfer_count; i++) {
        const code_transfer *t = &m->code->transfers[i];
        if ((t->kind != TRANSFER_CALL && t->kind != TRANSFER_INDIRECT) || t->target != NONE ||
            t->table_count > 0 || !names_transfer(m, f, addresses, t))
            continue;
        void *key = GUINT_TO_POINTER(t->address);
        if (!g_hash_table_contains(m->targets, key))
            g_hash_table_insert(m->targets, key, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
        g_array_append_vals(g_hash_table_lookup(m->targets, key), targets->data, targets->len);
        found = true;
    }
    if (addresses != NULL && !found)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: there is no jump or call through a pointer at %s", f->origin,
                    fact_place(f, 0));
    return found;
}

bool places_bind_targets(model *m, GError **error)
{
    guint cursor = 0;
    for (const fact *f; (f = next_fact(m, FACT_TARGETS, &cursor)) != NULL;)
        if (!bind_targets(m, f, error))
            return false;
    return true;
}

/* Returns a flag for each block, and one more that says whether any is set. */
static bool *blocks_at(const model *m, const fact *f, guint index, GError **error)
{
    g_autoptr(GArray) addresses = places_resolve(m, f, index, error);
    if (addresses == NULL)
        return NULL;
    bool *named = g_new0(bool, m->block_count + 1);
    for (guint i = 0; i < addresses->len; i++) {
        uint32_t b = graph_block_at(m, g_array_index(addresses, uint32_t, i));
        if (b != NONE)
            named[b] = named[m->block_count] = true;
    }
    return named;
}

static bool bind_exclusion(model *m, const fact *f, bool *excluded, GError **error)
{
    g_autofree bool *from = blocks_at(m, f, 0, error);
    bool returning = f->terms->len == 2 && g_str_equal(fact_place(f, 1), "return");
    g_autofree bool *to = from == NULL ? NULL
                          : returning  ? g_new0(bool, m->block_count)
                                       : blocks_at(m, f, f->terms->len - 1, error);
    for (uint32_t i = 0; to != NULL && i < m->edge_count; i++) {
        const edge *e = &m->edges[i];
        bool arrives = (e->to != NONE && to[e->to]) || (e->callee != NONE && to[e->callee]) ||
                       (returning && e->kind == EDGE_RETURN);
        if (f->terms->len == 1 ? !from[e->from] && !arrives : !from[e->from] || !arrives)
            continue;
        excluded[i] = true;
        bool ran = e->covered && (e->kind != EDGE_CALL || graph_switches(&m->blocks[e->from]) ||
                                  to[e->callee] || to[e->from]);
        if (ran) {
            g_autofree char *place = model_place(m, graph_decision(&m->blocks[e->from]) & ~1U);
            model_violate(m, "%s excludes what a run did, by way of %s", f->origin, place);
        }
    }
    return to != NULL;
}

bool places_bind_exclusions(model *m, bool *excluded, GError **error)
{
    guint cursor = 0;
    for (const fact *f; (f = next_fact(m, FACT_EXCLUDE, &cursor)) != NULL;)
        if (!bind_exclusion(m, f, excluded, error))
            return false;
    return true;
}

static void add_term(constraint *c, uint32_t edge_index, int64_t factor)
{
    constraint_term term = {edge_index, factor};
    g_array_append_val(c->terms, term);
}

static void count_block(const model *m, constraint *c, uint32_t b, int64_t factor)
{
    for (uint32_t i = 0; i < m->blocks[b].edge_count; i++)
        add_term(c, m->blocks[b].first_edge + i, factor);
}

static uint32_t function_of(const model *m, uint32_t b)
{
    return code_function_at(m->code, m->blocks[b].first);
}

static void count_calls(const model *m, constraint *c, uint32_t function, int64_t factor)
{
    uint32_t entry =
        function != NONE ? graph_block_at(m, m->code->functions[function].entry) : m->root;
    c->constant += entry == m->root ? factor : 0;
    for (uint32_t i = 0; entry != NONE && i < m->edge_count; i++) {
        const edge *e = &m->edges[i];
        if (e->callee == entry)
            add_term(c, i, factor);
        if (e->to == entry && function_of(m, e->from) != function)
            add_term(c, i, factor);
    }
}

/* Where the header may run once more than the body, this errs to the side that allows more. */
static void count_iterations(const model *m, constraint *c, const loop *l, int64_t factor)
{
    if (!l->tests_first || factor < 0) {
        count_block(m, c, l->header, factor);
        return;
    }
    for (uint32_t i = 0; i < m->edge_count; i++)
        if (m->edges[i].back && m->edges[i].to == l->header)
            add_term(c, i, factor);
}

/* Sets `*where` to a block of the term, if this graph has one. */
static bool bind_term(model *m, constraint *c, guint index, uint32_t *where, GError **error)
{
    const fact_term *term = MODEL_AT(c->fact->terms, fact_term, index);
    if (term->iterations) {
        g_autoptr(GArray) found = bounds_loops_at(m, c->fact, index, error);
        for (guint i = 0; found != NULL && i < found->len; i++) {
            const loop *l = MODEL_AT(m->loops, loop, g_array_index(found, uint32_t, i));
            count_iterations(m, c, l, term->factor);
            *where = l->header;
        }
        return found != NULL;
    }
    g_autofree bool *named = blocks_at(m, c->fact, index, error);
    for (uint32_t b = 0; named != NULL && b < m->block_count; b++) {
        if (!named[b])
            continue;
        uint32_t function = function_of(m, b);
        if (function != NONE && g_str_equal(m->code->functions[function].name, term->place))
            count_calls(m, c, function, term->factor);
        else
            count_block(m, c, b, term->factor);
        *where = b;
    }
    return named != NULL;
}

static bool bind_constraint(model *m, const fact *f, GError **error)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(constraint_term));
    constraint c = {.fact = f, .terms = terms};
    uint32_t first = NONE;
    int64_t each_call = 0;
    bool applies = true;
    for (guint i = 0; i < f->terms->len; i++) {
        uint32_t where = NONE;
        if (fact_place(f, i) == NULL) {
            each_call += MODEL_AT(f->terms, fact_term, i)->factor;
            continue;
        }
        if (!bind_term(m, &c, i, &where, error))
            return false;
        applies = applies && where != NONE;
        first = first == NONE ? where : first;
    }
    if (applies) {
        count_calls(m, &c, function_of(m, first), each_call);
        g_array_ref(terms);
        g_array_append_val(m->constraints, c);
    }
    return true;
}

bool places_bind_limits(model *m, GError **error)
{
    guint cursor = 0;
    for (const fact *f; (f = next_fact(m, FACT_RECURSION, &cursor)) != NULL;) {
        g_autofree bool *named = blocks_at(m, f, 0, error);
        if (named == NULL)
            return false;
        for (uint32_t b = 0; b < m->block_count; b++) {
            const fact *old = g_hash_table_lookup(m->recursions, GUINT_TO_POINTER(b));
            if (named[b] && (old == NULL || f->max < old->max))
                g_hash_table_insert(m->recursions, GUINT_TO_POINTER(b), (void *)f);
        }
    }
    cursor = 0;
    for (const fact *f; (f = next_fact(m, FACT_FLOW, &cursor)) != NULL;)
        if (!bind_constraint(m, f, error))
            return false;
    return true;
}
