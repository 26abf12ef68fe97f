/* SPDX-License-Identifier: Apache-2.0 */
/* The longest path as an integer program: how often each step is taken, where a step is an edge out
 * of a node, in one group of runs. */
#include "host/analysis/wcet/model.h"
#include "host/analysis/wcet/reduction.h"

#include <glpk.h>
#include <math.h>

#define MOST_STEPS 1000000
#define LIMIT_SECONDS 120
#define LARGEST_EXACT 0x1p53

/* Control is at the start of a node, and its time is counted in this group. */
typedef struct {
    node *node;
    uint32_t group;
    int row;
} state;

/* What a step costs, by block: the one that it leaves, the callee's and the one where it ends. */
typedef struct {
    uint32_t blocks[3];
    int64_t cycles[3];
} step;

typedef struct {
    int row;
    int64_t factor;
} entry;

typedef struct {
    model *m;
    glp_prob *problem;
    GHashTable *known; /* Of state. */
    GPtrArray *states;
    GHashTable *limits; /* The row for a loop's header node, or for a recursive instance. */
    GArray **terms;     /* By edge: an entry for each flow constraint, or NULL. */
    GArray *steps;
    GArray *column; /* Of entry: the step in the making. */
    double *counts; /* The solution, by column. */
    double longest_cycles;
} builder;

static guint hash_state(const void *key)
{
    return g_direct_hash(((const state *)key)->node) + ((const state *)key)->group;
}

static gboolean same_state(const void *a, const void *b)
{
    const state *x = a;
    const state *y = b;
    return x->node == y->node && x->group == y->group;
}

static int add_row(builder *b, int type, double bound)
{
    int row = glp_add_rows(b->problem, 1);
    glp_set_row_bnds(b->problem, row, type, bound, bound);
    return row;
}

static void put(builder *b, int row, int64_t factor)
{
    for (guint i = 0; i < b->column->len; i++) {
        if (MODEL_AT(b->column, entry, i)->row == row) {
            MODEL_AT(b->column, entry, i)->factor += factor;
            return;
        }
    }
    entry e = {row, factor};
    g_array_append_val(b->column, e);
}

/* At most `more` steps that repeat, for each one that starts afresh. */
static void limit(builder *b, void *key, bool repeats, uint64_t more)
{
    int row = GPOINTER_TO_INT(g_hash_table_lookup(b->limits, key));
    if (row == 0) {
        row = add_row(b, GLP_UP, 0);
        g_hash_table_insert(b->limits, key, GINT_TO_POINTER(row));
    }
    put(b, row, repeats ? 1 : -(int64_t)more);
}

/* `from` is NULL for a call. */
static void enter_state(builder *b, node *n, uint32_t group_index, const node *from, bool back)
{
    model *m = b->m;
    state key = {n, group_index, 0};
    state *s = g_hash_table_lookup(b->known, &key);
    if (s == NULL) {
        key.row = add_row(b, GLP_FX, 0);
        s = g_memdup2(&key, sizeof key);
        g_hash_table_add(b->known, s);
        g_ptr_array_add(b->states, s);
    }
    put(b, s->row, -1);
    uint32_t index = m->blocks[n->block].loop;
    const loop *l = index != NONE ? MODEL_AT(m->loops, loop, index) : NULL;
    if (l == NULL || l->header != n->block)
        return;
    if (l->depth >= m->peeled)
        limit(b, n, back, l->bound - 1);
    else if (back)
        limit(b, n, (from->later >> l->depth & 1) != 0, l->bound - 2);
}

static const passage *passage_at(const model *m, uint32_t group_index, uint32_t block_index)
{
    const group *g = MODEL_AT(m->groups, group, group_index);
    return &g->passages[block_index - g->first];
}

/* The cost of counting time in another group from here on. */
static int64_t change(const model *m, const state *s, uint32_t group_index)
{
    const passage *old = passage_at(m, s->group, s->node->block);
    const passage *new = passage_at(m, group_index, s->node->block);
    return old == new ? 0 : old->latest - old->likely + new->likely - new->earliest;
}

/* A context that no run was seen in gets the most of any that was. */
static int64_t land(builder *b, node *n, const node *from, bool back)
{
    const block_time *t = &b->m->times[n->block];
    enter_state(b, n, t->start_group, from, back);
    return passage_at(b->m, t->start_group, n->block)->likely - t->start +
           (n->start_cycles >= 0 ? n->start_cycles : t->start_cycles);
}

static int finish_step(builder *b, const step *s)
{
    int column = glp_add_cols(b->problem, 1);
    guint count = b->column->len;
    g_autofree int *rows = g_new(int, count + 1);
    g_autofree double *factors = g_new(double, count + 1);
    for (guint i = 0; i < count; i++) {
        rows[i + 1] = MODEL_AT(b->column, entry, i)->row;
        factors[i + 1] = (double)MODEL_AT(b->column, entry, i)->factor;
    }
    glp_set_mat_col(b->problem, column, (int)count, rows, factors);
    glp_set_col_kind(b->problem, column, GLP_IV);
    glp_set_col_bnds(b->problem, column, GLP_LO, 0, 0);
    glp_set_obj_coef(b->problem, column, (double)(s->cycles[0] + s->cycles[1] + s->cycles[2]));
    g_array_append_vals(b->steps, s, 1);
    g_array_set_size(b->column, 0);
    return column;
}

static int64_t land_call(builder *b, node *callee, bool recurs)
{
    uint64_t bound = b->m->call_bounds[callee->block];
    if (bound > 0) {
        limit(b, callee->instance, recurs, bound - 1);
    } else if (recurs) {
        g_autofree char *place = model_place(b->m, b->m->blocks[callee->block].first);
        model_refuse(
            b->m, "%s can recur in a way that no run did: declare 'recursion FUNCTION max CALLS'",
            place);
    }
    return land(b, callee, NULL, false);
}

static void add_step(builder *b, const state *s, uint32_t edge_index)
{
    model *m = b->m;
    const edge *e = &m->edges[edge_index];
    const block_time *t = &m->times[e->from];
    node *n = s->node;
    bool lands = e->kind == EDGE_JUMP || e->kind == EDGE_CALL;
    if (!e->covered || (lands && (e->to == NONE || m->times[e->to].start_group == NONE)) ||
        (e->kind == EDGE_CALL && m->times[e->callee].start_group == NONE))
        return;
    node *next = e->to != NONE ? contexts_follow(m, n, edge_index) : NULL;
    node *callee = e->kind == EDGE_CALL ? contexts_callee(m, n, edge_index) : NULL;
    if (m->refusal != NULL)
        return;
    step p = {{e->from, e->callee, e->to}, {0}};
    put(b, s->row, 1);
    if (e->kind == EDGE_FALL) {
        uint32_t g = MODEL_AT(m->groups, group, s->group)->last > e->from ? s->group : t->crossing;
        p.cycles[0] =
            change(m, s, g) + passage_at(m, g, e->to)->likely - passage_at(m, g, e->from)->likely;
        enter_state(b, next, g, n, e->back);
    } else {
        p.cycles[0] = change(m, s, t->end_group) + t->end -
                      passage_at(m, t->end_group, e->from)->likely +
                      (n->end_cycles >= 0 ? n->end_cycles : t->end_cycles);
        p.cycles[1] = callee != NULL ? land_call(b, callee, contexts_recurs(n, callee)) : 0;
        p.cycles[2] = next != NULL ? land(b, next, n, e->back) : 0;
    }
    for (guint i = 0; b->terms[edge_index] != NULL && i < b->terms[edge_index]->len; i++)
        put(b, MODEL_AT(b->terms[edge_index], entry, i)->row,
            MODEL_AT(b->terms[edge_index], entry, i)->factor);
    finish_step(b, &p);
}

static void add_constraints(builder *b)
{
    for (guint i = 0; i < b->m->constraints->len; i++) {
        const constraint *c = MODEL_AT(b->m->constraints, constraint, i);
        int row = add_row(b, GLP_UP, -(double)c->constant);
        for (guint j = 0; j < c->terms->len; j++) {
            const constraint_term *term = MODEL_AT(c->terms, constraint_term, j);
            if (b->terms[term->edge] == NULL)
                b->terms[term->edge] = g_array_new(FALSE, FALSE, sizeof(entry));
            entry e = {row, term->factor};
            g_array_append_val(b->terms[term->edge], e);
        }
    }
}

static void build(builder *b)
{
    model *m = b->m;
    glp_set_obj_dir(b->problem, GLP_MAX);
    add_constraints(b);
    step start = {{NONE, m->root, NONE}, {0, land_call(b, m->start, false), 0}};
    glp_set_col_bnds(b->problem, finish_step(b, &start), GLP_FX, 1, 1);
    for (guint i = 0; i < b->states->len && m->refusal == NULL; i++) {
        const state *s = b->states->pdata[i];
        const block *at = &m->blocks[s->node->block];
        for (uint32_t e = at->first_edge; e < at->first_edge + at->edge_count; e++)
            add_step(b, s, e);
        if (b->steps->len > MOST_STEPS)
            model_refuse(m, "its integer program has more than %d variables", MOST_STEPS);
    }
}

static bool optimise(builder *b)
{
    glp_iocp options;
    glp_init_iocp(&options);
    options.msg_lev = GLP_MSG_OFF;
    options.presolve = GLP_ON;
    options.tm_lim = LIMIT_SECONDS * 1000;
    /* The defaults would pass over a path that is a ten-millionth longer. */
    options.tol_obj = 1e-14;
    options.tol_int = 1e-9;
    int shown = glp_term_out(GLP_OFF);
    glp_prob *small = glp_create_prob();
    glp_copy_prob(small, b->problem, GLP_OFF);
    g_autoptr(GArray) merges = reduction_apply(small);
    int failure = glp_intopt(small, &options);
    glp_term_out(shown);
    if (failure == GLP_ETMLIM)
        model_refuse(b->m, "its integer program was not solved in %d s", LIMIT_SECONDS);
    else if (failure != 0 || glp_mip_status(small) != GLP_OPT)
        model_refuse(b->m, "its integer program has no exact solution: check the size of the "
                           "declared bounds");
    b->counts = reduction_values(small, merges);
    b->longest_cycles = glp_mip_obj_val(small);
    glp_delete_prob(small);
    return b->m->refusal == NULL;
}

/* The solver works in floating point, so its answer is checked and summed in integers. */
static bool holds_exactly(const builder *b)
{
    glp_prob *problem = b->problem;
    size_t room = (size_t)glp_get_num_cols(problem) + 1;
    g_autofree int *columns = g_new(int, room);
    g_autofree double *factors = g_new(double, room);
    for (int column = 1; column < (int)room; column++)
        if (b->counts[column] > LARGEST_EXACT)
            return false;
    for (int row = 1; row <= glp_get_num_rows(problem); row++) {
        __int128 sum = -llround(glp_get_row_ub(problem, row));
        for (int i = glp_get_mat_row(problem, row, columns, factors); i > 0; i--)
            sum += (__int128)llround(factors[i]) * llround(b->counts[columns[i]]);
        if (sum > 0 || (sum < 0 && glp_get_row_type(problem, row) == GLP_FX))
            return false;
    }
    return fabs(b->longest_cycles) <= LARGEST_EXACT;
}

static uint64_t read_path(const builder *b)
{
    const model *m = b->m;
    g_autofree uint64_t *counts = g_new0(uint64_t, m->block_count);
    g_autofree double *cycles = g_new0(double, m->block_count);
    __int128 total = 0;
    for (guint i = 0; i < b->steps->len; i++) {
        const step *s = MODEL_AT(b->steps, step, i);
        int64_t count = llround(b->counts[i + 1]);
        for (size_t part = 0; part < G_N_ELEMENTS(s->blocks); part++) {
            if (s->blocks[part] == NONE)
                continue;
            counts[s->blocks[part]] += part == 0 ? (uint64_t)count : 0;
            cycles[s->blocks[part]] += (double)count * (double)s->cycles[part];
            total += (__int128)count * s->cycles[part];
        }
    }
    coverage_path(m, counts, cycles, m->result->worst_path);
    return (uint64_t)MAX(total, 0);
}

bool program_solve(model *m, uint64_t *cycles)
{
    g_autoptr(GHashTable) known = g_hash_table_new(hash_state, same_state);
    g_autoptr(GPtrArray) states = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) limits = g_hash_table_new(NULL, NULL);
    g_autofree GArray **terms = g_new0(GArray *, m->edge_count);
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(step));
    g_autoptr(GArray) column = g_array_new(FALSE, FALSE, sizeof(entry));
    builder b = {m, glp_create_prob(), known, states, limits, terms, steps, column, NULL, 0};
    build(&b);
    if (m->refusal == NULL && optimise(&b) && !holds_exactly(&b))
        model_refuse(m, "its bounds multiply to more than the solver can count exactly");
    if (m->refusal == NULL)
        *cycles = read_path(&b);
    for (uint32_t i = 0; i < m->edge_count; i++)
        g_clear_pointer(&terms[i], g_array_unref);
    glp_delete_prob(b.problem);
    g_free(b.counts);
    return m->refusal == NULL;
}
