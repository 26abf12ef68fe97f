/* SPDX-License-Identifier: Apache-2.0 */
/* The textbook models of extremes, by maximum likelihood. No bound rests on them. */
#include "host/analysis/wcet/extremes.h"

#include <gsl/gsl_multimin.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#define BLOCK_RUNS 50
#define MOST_STEPS 2000
#define IMPOSSIBLE 1e300

/* The search is over offsets from `start`, in units of its scale. */
typedef struct {
    const double *values;
    size_t count;
    bool blocks; /* GEV, whose location is free; else GPD. */
    extremes_model start;
} problem;

static extremes_model model_at(const problem *p, const gsl_vector *v)
{
    extremes_model m = p->start;
    size_t next = 0;
    m.scale *= exp(gsl_vector_get(v, next++));
    if (p->blocks)
        m.location += p->start.scale * gsl_vector_get(v, next++);
    if (next < v->size)
        m.shape = gsl_vector_get(v, next);
    return m;
}

static double negative_likelihood(const gsl_vector *v, void *context)
{
    const problem *p = context;
    extremes_model m = model_at(p, v);
    double sum = (double)p->count * log(m.scale);
    for (size_t i = 0; i < p->count; i++) {
        double z = (p->values[i] - m.location) / m.scale;
        double y = m.shape == 0 ? z : log1p(m.shape * z) / m.shape;
        sum += (1 + m.shape) * y + (p->blocks ? exp(-y) : 0);
    }
    /* Below a shape of -1 the likelihood has no maximum. */
    return isfinite(sum) && m.shape > -1 ? sum : IMPOSSIBLE;
}

static extremes_model fit(problem *p, size_t parameter_count)
{
    gsl_multimin_function f = {negative_likelihood, parameter_count, p};
    gsl_vector *start = gsl_vector_calloc(parameter_count);
    gsl_vector *steps = gsl_vector_alloc(parameter_count);
    gsl_vector_set_all(steps, 0.1);
    gsl_multimin_fminimizer *s =
        gsl_multimin_fminimizer_alloc(gsl_multimin_fminimizer_nmsimplex2, parameter_count);
    gsl_multimin_fminimizer_set(s, &f, start, steps);
    for (int i = 0; i < MOST_STEPS && gsl_multimin_fminimizer_size(s) > 1e-7; i++)
        gsl_multimin_fminimizer_iterate(s);
    extremes_model m = model_at(p, gsl_multimin_fminimizer_x(s));
    gsl_multimin_fminimizer_free(s);
    gsl_vector_free(start);
    gsl_vector_free(steps);
    return m;
}

static extremes_model finish(extremes_model m, const char *name, double depth)
{
    m.name = name;
    m.quantile = m.location + m.scale * (m.shape == 0 ? depth : expm1(m.shape * depth) / m.shape);
    return m;
}

void extremes_compare(const extremes *x, const double *samples,
                      extremes_model models[EXTREMES_MODELS])
{
    size_t count = x->count / BLOCK_RUNS;
    g_autofree double *maxima = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        maxima[i] = gsl_stats_max(samples + i * BLOCK_RUNS, 1, BLOCK_RUNS);
    problem blocks = {maxima,
                      count,
                      true,
                      {.location = gsl_stats_mean(maxima, 1, count),
                       .scale = gsl_stats_sd(maxima, 1, count) + x->fit.scale / BLOCK_RUNS}};
    double depth = -log(-BLOCK_RUNS * log1p(-x->probability));
    blocks.start = models[0] = finish(fit(&blocks, 2), "Gumbel", depth);
    models[1] = finish(fit(&blocks, 3), "GEV", depth);

    problem tail = {x->sorted + x->count - x->tail_count,
                    x->tail_count,
                    false,
                    {.location = x->fit.threshold, .scale = x->fit.scale}};
    depth = log(x->fit.rate) - log(x->probability);
    models[2] = finish(fit(&tail, 2), "GPD", depth);
    models[3] = finish(tail.start, "exponential", depth);
}
