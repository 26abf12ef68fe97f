/* SPDX-License-Identifier: Apache-2.0 */
/* Makes a sweep for each combination of a written sweep's variants, sizes and platforms. */
#include "host/suite/expand.h"

#include "host/suite/fault.h"

/* The blocks whose lines a sweep takes; later ones override. */
enum {
    LAYER_SUITE,
    LAYER_SWEEP,
    LAYER_VARIANTS,
    LAYER_SIZES = LAYER_VARIANTS + 2, /* Of each, the suite's and then the sweep's. */
    LAYERS = LAYER_SIZES + 2
};

typedef struct {
    suite *s;
    const suite_targets *targets;
    const block *layers[LAYERS]; /* Each may be NULL. */
    const block *variant, *size; /* Likewise. */
} expander;

static bool put(sweep *w, parameter *taken, GError **error)
{
    g_autoptr(parameter) p = taken;
    parameter *earlier = suite_sweep_find(w, p->name);
    if (earlier && earlier->role != p->role)
        return SUITE_FAULT(
            error,
            "'%s' is a parameter and, by line %u, a column of the results; give the parameter "
            "another name, such as the same in capitals",
            p->name, p->role == ROLE_USER ? earlier->line : p->line);
    g_ptr_array_add(w->parameters,
                    earlier && p->appends ? parameter_join(earlier, p) : parameter_ref(p));
    g_ptr_array_remove(w->parameters, earlier);
    return true;
}

static bool take_clause(sweep *w, const statement *st, const block *layer, GError **error)
{
    g_autoptr(clause) c = clause_parse(st->text, st->line, w->target->clock_hz, error);
    if (!c)
        return false;
    for (size_t i = 0; c->kind == CLAUSE_METRIC && i < w->clauses->len; i++) {
        clause *earlier = w->clauses->pdata[i];
        if (earlier->kind != CLAUSE_METRIC || !g_str_equal(earlier->name, c->name))
            continue;
        for (size_t j = 0; j < layer->statements->len; j++)
            if (((const statement *)layer->statements->pdata[j])->line == earlier->line)
                return SUITE_FAULT(error, "line %u has a metric %s too; rename one", earlier->line,
                                   c->name);
        clause_free(earlier);
        w->clauses->pdata[i] = g_steal_pointer(&c);
        return true;
    }
    g_ptr_array_add(w->clauses, g_steal_pointer(&c));
    return true;
}

static parameter *read_assignment(statement *st, const platform *target, GError **error)
{
    if (st->read_for != target) {
        parameter_unref(st->assignment);
        st->assignment = parameter_parse(st->text, st->line, target, error);
        st->read_for = target;
    }
    return st->assignment;
}

static bool take_statement(sweep *w, const block *layer, size_t index, GError **error)
{
    statement *st = layer->statements->pdata[index];
    if (clause_is_meant(st->text))
        return take_clause(w, st, layer, error);
    parameter *p = read_assignment(st, w->target, error);
    if (!p)
        return false;
    for (size_t i = 0; i < index && !p->appends; i++) {
        const statement *other = layer->statements->pdata[i];
        if (other->assignment && g_str_equal(other->assignment->name, p->name))
            return SUITE_FAULT(error,
                               "line %u sets %s too; remove one, or list the values as {a,b}",
                               other->line, p->name);
    }
    return p->role == ROLE_PLATFORM || put(w, parameter_ref(p), error);
}

static bool take_layers(const expander *x, sweep *w, GError **error)
{
    for (size_t i = 0; i < LAYERS; i++)
        for (size_t j = 0; x->layers[i] && j < x->layers[i]->statements->len; j++)
            if (!take_statement(w, x->layers[i], j, error))
                return SUITE_PLACE(error, x->s,
                                   ((const statement *)x->layers[i]->statements->pdata[j])->line);
    return true;
}

static const platform *open_platform(const expander *x, const char *name, GError **error)
{
    platform *p = g_hash_table_lookup(x->s->platforms, name);
    if (p)
        return p;
    g_autofree char *beside = g_canonicalize_filename(name, x->s->folder);
    p = x->targets->open(x->targets->context,
                         g_file_test(beside, G_FILE_TEST_IS_REGULAR) ? beside : name, error);
    if (p)
        g_hash_table_insert(x->s->platforms, g_strdup(name), p);
    return p;
}

/* `platforms` is NULL for the default one. */
static bool add_sweep(const expander *x, const parameter *platforms, uint64_t index, GError **error)
{
    const block *written = x->layers[LAYER_SWEEP];
    if (x->s->sweeps->len == SUITE_MAX_SWEEPS)
        return SUITE_FAULT_AT(error, x->s, written->line,
                              "with variants, sizes and platforms, this makes more "
                              "than %d sweeps; use ranges and lists, or split the file",
                              SUITE_MAX_SWEEPS);
    sweep *w = suite_sweep_new(written->parent->name, written->name, written->line);
    g_ptr_array_add(x->s->sweeps, w);
    w->target = x->targets->usual;
    const block *const labels[] = {x->variant, x->size};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (labels[i])
            g_ptr_array_add(w->parameters, parameter_new_label(block_words[labels[i]->kind],
                                                               labels[i]->name, labels[i]->line));
    if (platforms) {
        const char *name = parameter_string(platforms, index);
        g_ptr_array_add(w->parameters, parameter_new_label("platform", name, platforms->line));
        if (!(w->target = open_platform(x, name, error)))
            return SUITE_PLACE(error, x->s, platforms->line);
    }
    return take_layers(x, w, error);
}

static bool expand_platforms(const expander *x, GError **error)
{
    const statement *last = NULL;
    for (size_t i = 0; i < LAYERS; i++) {
        for (size_t j = 0; x->layers[i] && j < x->layers[i]->statements->len; j++) {
            const statement *st = x->layers[i]->statements->pdata[j];
            if (parameter_is_platform(st->text))
                last = st;
        }
    }
    if (!last)
        return add_sweep(x, NULL, 0, error);
    g_autoptr(parameter) platforms =
        parameter_parse(last->text, last->line, x->targets->usual, error);
    if (!platforms)
        return SUITE_PLACE(error, x->s, last->line);
    for (uint64_t i = 0; i < platforms->count; i++)
        if (!add_sweep(x, platforms, i, error))
            return false;
    return true;
}

/* The suite's blocks of a kind, then the sweep's that have other names; or else one NULL. */
static GPtrArray *list_choices(const block *written, block_kind kind)
{
    GPtrArray *choices = g_ptr_array_new();
    const block *const owners[] = {written->parent, written};
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
        for (size_t j = 0; j < owners[i]->children->len; j++) {
            block *b = owners[i]->children->pdata[j];
            if (b->kind == kind && (i == 0 || !parse_child(owners[0], kind, b->name)))
                g_ptr_array_add(choices, b);
        }
    }
    if (choices->len == 0)
        g_ptr_array_add(choices, NULL);
    return choices;
}

static const block *choose(expander *x, size_t layer, const block *choice)
{
    for (size_t i = LAYER_SUITE; i <= LAYER_SWEEP; i++)
        x->layers[layer + i] =
            choice ? parse_child(x->layers[i], choice->kind, choice->name) : NULL;
    return choice;
}

static bool expand_sweep(suite *s, const block *written, const suite_targets *targets,
                         GError **error)
{
    expander x = {.s = s, .targets = targets, .layers = {written->parent, written}};
    g_autoptr(GPtrArray) variants = list_choices(written, BLOCK_VARIANT);
    g_autoptr(GPtrArray) sizes = list_choices(written, BLOCK_SIZE);
    for (size_t i = 0; i < variants->len; i++) {
        x.variant = choose(&x, LAYER_VARIANTS, variants->pdata[i]);
        for (size_t j = 0; j < sizes->len; j++) {
            x.size = choose(&x, LAYER_SIZES, sizes->pdata[j]);
            if (!expand_platforms(&x, error))
                return false;
        }
    }
    return true;
}

bool expand_suite(suite *s, const block *file, const suite_targets *targets, GError **error)
{
    for (size_t i = 0; i < file->children->len; i++) {
        const block *group = file->children->pdata[i];
        for (size_t j = 0; j < group->children->len; j++) {
            const block *b = group->children->pdata[j];
            if (b->kind == BLOCK_SWEEP && !expand_sweep(s, b, targets, error))
                return false;
        }
    }
    return true;
}
