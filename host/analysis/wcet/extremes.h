/* SPDX-License-Identifier: Apache-2.0 */
/* The probabilistic method: the heaviest tail that the longest of independent runs allow. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define EXTREMES_LEAST_COUNT 1000
#define EXTREMES_MOST_PROBABILITY 1e-3
#define EXTREMES_CONFIDENCE_PERCENT 99

typedef struct {
    double statistic;
    double p_value;
} extremes_test;

/* P(X > x) = rate * (1 + shape * z)^(-1 / shape), with z = (x - threshold) / scale. With a shape of
 * 0, that is rate * exp(-z). */
typedef struct {
    double threshold;
    double rate;
    double scale;
    double shape;
} extremes_tail;

typedef struct {
    size_t count;
    double *sorted; /* The samples, ascending. */

    bool tested;           /* The next four hold. */
    extremes_test halves;  /* Kolmogorov-Smirnov D, between the first and the second half. */
    extremes_test lags;    /* Ljung-Box Q, over 20 lags. */
    extremes_test streaks; /* z of the number of streaks above and below the median. */
    size_t streak_count;

    size_t tail_count;       /* Above the threshold; if it is not 0, the next five hold. */
    extremes_tail fit;       /* Exponential, of maximum likelihood. */
    extremes_tail fit_limit; /* Its upper confidence limit, if the tail is exponential. */
    extremes_test variation; /* The excesses' coefficient of variation; 1 if exponential. */
    extremes_test held_out;  /* How many of the last quarter passed a level fitted to the rest. */
    extremes_test maximum;   /* The longest run, against `fit_limit`. */

    double probability;
    char *refusal;       /* Why there is no bound, or NULL. */
    extremes_tail limit; /* With no refusal: the plausible tail that is longest at `probability`. */
} extremes;

/* Takes the samples in the order of their runs. The caller owns the result. */
extremes *extremes_of(const double *samples, size_t count, double probability);
void extremes_free(extremes *x);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(extremes, extremes_free)

/* The time that a run exceeds with this probability, which is below the tail's rate. */
double extremes_quantile(const extremes_tail *tail, double probability);

/* Puts `other` in the place of `limit`, if it gives the longer time at this probability. */
void extremes_raise(extremes_tail *limit, extremes_tail other, double probability);

/* Of the generalised Pareto tails that these runs above the threshold do not rule out, the one with
 * the longest time at this probability. A shape below 0 is never believed. */
extremes_tail extremes_pareto_limit(const double *tail, size_t count, double threshold, double rate,
                                    double probability);

/* Another model of the same samples. These are point estimates, to compare with other tools. */
typedef struct {
    const char *name;
    double location, scale, shape;
    double quantile; /* At the chosen probability for each run. */
} extremes_model;

#define EXTREMES_MODELS 4

/* Fits Gumbel and GEV to blocks of 50, and GPD and exponential to the tail, which must exist. */
void extremes_compare(const extremes *x, const double *samples,
                      extremes_model models[EXTREMES_MODELS]);
