/* SPDX-License-Identifier: Apache-2.0 */
/* Two rules, in turn: columns that a row makes equal become one, and of columns that differ only in
 * their gain, the best serves for all. */
#include "host/analysis/wcet/reduction.h"

#include <stdbool.h>
#include <stdlib.h>

#define MOST_ENTRIES 32 /* Longer columns are left alone. */
#define MOST_ROUNDS 64  /* Each takes off a level of nested branches. */

typedef struct {
    int gone, kept;
} merge;

/* GLPK counts from 1. */
typedef struct {
    int count;
    int rows[2 * MOST_ENTRIES + 1];
    double factors[2 * MOST_ENTRIES + 1];
} entries;

/* Only a short column that may take any value from 0 up. */
static bool read_column(glp_prob *p, int column, entries *e)
{
    if (glp_get_col_type(p, column) != GLP_LO || glp_get_col_lb(p, column) != 0 ||
        glp_get_mat_col(p, column, NULL, NULL) > MOST_ENTRIES)
        return false;
    e->count = glp_get_mat_col(p, column, e->rows, e->factors);
    return true;
}

static void drop(glp_prob *p, int column)
{
    glp_set_mat_col(p, column, 0, NULL, NULL);
    glp_set_col_bnds(p, column, GLP_FX, 0, 0);
}

static bool merge_at(glp_prob *p, int row, GArray *merges)
{
    int columns[3];
    double factors[3];
    entries sum, more;
    if (glp_get_row_type(p, row) != GLP_FX || glp_get_row_ub(p, row) != 0 ||
        glp_get_mat_row(p, row, NULL, NULL) != 2)
        return false;
    glp_get_mat_row(p, row, columns, factors);
    merge m = {columns[1], columns[2]};
    if (factors[1] != -factors[2] || !read_column(p, m.kept, &sum) ||
        !read_column(p, m.gone, &more))
        return false;
    for (int i = 1; i <= more.count; i++) {
        int at = 1;
        while (at <= sum.count && sum.rows[at] != more.rows[i])
            at++;
        sum.factors[at] = more.factors[i] + (at <= sum.count ? sum.factors[at] : 0);
        sum.rows[at] = more.rows[i];
        sum.count = MAX(sum.count, at);
    }
    glp_set_mat_col(p, m.kept, sum.count, sum.rows, sum.factors);
    glp_set_obj_coef(p, m.kept, glp_get_obj_coef(p, m.kept) + glp_get_obj_coef(p, m.gone));
    drop(p, m.gone);
    g_array_append_val(merges, m);
    return true;
}

static int by_row(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Equal for equal columns. */
static GBytes *key_of(const entries *e)
{
    double pairs[MOST_ENTRIES][2];
    for (int i = 0; i < e->count; i++) {
        pairs[i][0] = e->rows[i + 1];
        pairs[i][1] = e->factors[i + 1];
    }
    qsort(pairs, (size_t)e->count, sizeof *pairs, by_row);
    return g_bytes_new(pairs, (size_t)e->count * sizeof *pairs);
}

static bool drop_lesser_twins(glp_prob *p)
{
    g_autoptr(GHashTable) best =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    bool dropped = false;
    for (int column = 1; column <= glp_get_num_cols(p); column++) {
        entries e;
        if (!read_column(p, column, &e))
            continue;
        GBytes *key = key_of(&e);
        int twin = GPOINTER_TO_INT(g_hash_table_lookup(best, key));
        bool wins = twin == 0 || glp_get_obj_coef(p, column) > glp_get_obj_coef(p, twin);
        g_hash_table_insert(best, key, GINT_TO_POINTER(wins ? column : twin));
        if (twin != 0)
            drop(p, wins ? twin : column);
        dropped |= twin != 0;
    }
    return dropped;
}

GArray *reduction_apply(glp_prob *problem)
{
    GArray *merges = g_array_new(FALSE, FALSE, sizeof(merge));
    bool changed = true;
    for (int round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        for (int row = 1; row <= glp_get_num_rows(problem); row++)
            changed |= merge_at(problem, row, merges);
        changed |= drop_lesser_twins(problem);
    }
    return merges;
}

double *reduction_values(glp_prob *problem, const GArray *merges)
{
    double *values = g_new0(double, (size_t)glp_get_num_cols(problem) + 1);
    for (int column = 1; column <= glp_get_num_cols(problem); column++)
        values[column] = glp_mip_col_val(problem, column);
    for (guint i = merges->len; i-- > 0;)
        values[g_array_index(merges, merge, i).gone] = values[g_array_index(merges, merge, i).kept];
    return values;
}
