/* SPDX-License-Identifier: Apache-2.0 */
/* The probabilistic method. docs/wcet.md gives the steps and their levels. */
#include "host/analysis/wcet/extremes.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#define LAGS 20
#define TEST_LEVEL 0.01
#define HELD_OUT_LEVEL 0.001
/* Together, the 1% that the confidence limit may be wrong. */
#define SCALE_RISK 0.009
#define RATE_RISK 0.001

#define TAIL_SHARE 20 /* The widest tail that is fitted is the longest twentieth of the runs. */
#define LEAST_TAIL 50
#define MOST_TAIL 20000
#define LIGHTER_LEVEL 0.05
#define LEAST_DISTINCT 4

/* A shape takes more runs to show than a scale: so many, if they are within this share of all. */
#define SHAPE_TAIL 500
#define SHAPE_SHARE 5
#define NARROWEST_TAIL 4

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

static double kolmogorov_p(double lambda)
{
    double sum = 0;
    for (int j = 1; j <= 100; j++)
        sum += (j % 2 == 1 ? 2 : -2) * exp(-2.0 * j * j * lambda * lambda);
    return lambda < 0.1 ? 1 : CLAMP(sum, 0, 1);
}

/* Sorts each half, and measures the distance between them while merging. */
static void sort_and_test_halves(extremes *x, const double *samples)
{
    size_t n = x->count / 2;
    size_t m = x->count - n;
    g_autofree double *a = g_memdup2(samples, x->count * sizeof *samples);
    double *b = a + n;
    qsort(a, n, sizeof *a, compare_doubles);
    qsort(b, m, sizeof *b, compare_doubles);
    double distance = 0;
    for (size_t i = 0, j = 0; i < n || j < m;) {
        double value = j == m || (i < n && a[i] <= b[j]) ? a[i] : b[j];
        for (; i < n && a[i] == value; i++)
            x->sorted[i + j] = value;
        for (; j < m && b[j] == value; j++)
            x->sorted[i + j] = value;
        distance = fmax(distance, fabs((double)i / (double)n - (double)j / (double)m));
    }
    double size = (double)n * (double)m / (double)x->count;
    x->halves = (extremes_test){distance, kolmogorov_p(sqrt(size) * distance)};
}

static void test_lags(extremes *x, const double *samples)
{
    double mean = gsl_stats_mean(samples, 1, x->count);
    double sums[LAGS + 1] = {0};
    for (size_t i = 0; i < x->count; i++)
        for (size_t lag = 0; lag <= MIN(i, LAGS); lag++)
            sums[lag] += (samples[i] - mean) * (samples[i - lag] - mean);
    double n = (double)x->count;
    double q = 0;
    for (int lag = 1; lag <= LAGS; lag++)
        q += n * (n + 2) * pow(sums[lag] / sums[0], 2) / (n - lag);
    x->lags = (extremes_test){q, gsl_cdf_chisq_Q(q, LAGS)};
}

static void test_streaks(extremes *x, const double *samples)
{
    double median = gsl_stats_median_from_sorted_data(x->sorted, 1, x->count);
    double sides[2] = {0};
    int last = -1;
    for (size_t i = 0; i < x->count; i++) {
        if (samples[i] == median)
            continue;
        int side = samples[i] > median;
        sides[side]++;
        x->streak_count += side != last;
        last = side;
    }
    double n = sides[0] + sides[1];
    double mean = 2 * sides[0] * sides[1] / n + 1;
    double variance = (mean - 1) * (mean - 2) / (n - 1);
    double z = variance > 0 ? ((double)x->streak_count - mean) / sqrt(variance) : 0;
    x->streaks = (extremes_test){z, 2 * gsl_cdf_ugaussian_Q(fabs(z))};
}

static char *test_samples(extremes *x, const double *samples)
{
    test_lags(x, samples);
    test_streaks(x, samples);
    x->tested = true;
    if (x->halves.p_value < TEST_LEVEL)
        return g_strdup_printf("the times drift: the first and second halves are not identically "
                               "distributed (Kolmogorov-Smirnov, p = %.2g)",
                               x->halves.p_value);
    bool lags = x->lags.p_value < TEST_LEVEL;
    if (lags || x->streaks.p_value < TEST_LEVEL)
        return g_strdup_printf("the times are dependent: a run's time says something of the next "
                               "ones (%s, p = %.2g)",
                               lags ? "Ljung-Box" : "runs test",
                               lags ? x->lags.p_value : x->streaks.p_value);
    return NULL;
}

/* Fits the samples above a threshold, and returns how many they are. */
static size_t fit_above(const double *samples, size_t count, double threshold, extremes_tail *fit,
                        extremes_tail *limit)
{
    size_t above = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        above += samples[i] > threshold;
        sum += fmax(samples[i] - threshold, 0);
    }
    if (above == 0)
        return 0;
    double k = (double)above;
    *fit = (extremes_tail){threshold, k / (double)count, sum / k, 0};
    /* The Poisson limit lies above the binomial one. */
    *limit =
        (extremes_tail){threshold, gsl_cdf_chisq_Qinv(RATE_RISK, 2 * k + 2) / 2 / (double)count,
                        2 * sum / gsl_cdf_chisq_Pinv(SCALE_RISK, 2 * k), 0};
    return above;
}

/* Where a tail of about `wanted` samples starts. It never splits equal values. */
static size_t tail_start(const extremes *x, size_t wanted)
{
    size_t start = x->count - wanted;
    while (start < x->count && x->sorted[start] == x->sorted[start - 1])
        start++;
    while (start > 0 &&
           (x->count - start < MIN(wanted, LEAST_TAIL) || x->sorted[start] == x->sorted[start - 1]))
        start--;
    return start;
}

static size_t distinct_from(const extremes *x, size_t start)
{
    size_t distinct = 1;
    for (size_t i = start + 1; i < x->count; i++)
        distinct += x->sorted[i] != x->sorted[i - 1];
    return distinct;
}

static extremes_test test_variation(const extremes *x, size_t start)
{
    size_t k = x->count - start;
    double mean = gsl_stats_mean(x->sorted + start, 1, k);
    double variation =
        gsl_stats_sd_m(x->sorted + start, 1, k, mean) / (mean - x->sorted[start - 1]);
    return (extremes_test){variation, gsl_cdf_ugaussian_Q((variation - 1) * sqrt((double)k))};
}

/* Takes the widest tail that is not shown to be heavier than exponential, and has no narrower one
 * that is. A narrow tail shows little, so two that are too wide to fit are tested as well, and once
 * one has failed, a narrower one must be shown to be lighter, and is `hemmed_in`. */
static char *choose_tail(extremes *x, bool *hemmed_in)
{
    static const struct {
        double width, level;
    } tails[] = {{4, 0.1}, {2, 0.05}, {1, 0.05}, {0.5, 0.01}, {0.25, 0.01}};
    size_t widest = MIN(x->count / TAIL_SHARE, MOST_TAIL);
    size_t chosen = 0;
    g_autofree char *heavy = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(tails); i++) {
        size_t start = tail_start(x, MAX((size_t)((double)widest * tails[i].width), LEAST_TAIL));
        if (start < x->count / 2 || distinct_from(x, start) < LEAST_DISTINCT)
            continue;
        extremes_test variation = test_variation(x, start);
        if (variation.p_value < tails[i].level) {
            chosen = 0;
            g_free(heavy);
            heavy =
                g_strdup_printf("the tail is heavier than exponential (the longest %zu runs "
                                "vary by %.2f times their mean excess); a rare path can do that",
                                x->count - start, variation.statistic);
        } else if (chosen == 0 && tails[i].width <= 1 &&
                   (heavy == NULL || variation.p_value > 1 - LIGHTER_LEVEL)) {
            chosen = start;
            x->variation = variation;
        }
    }
    if (chosen == 0)
        return g_strdup(
            heavy != NULL ? heavy : "the longest runs take too few distinct times to have a tail");
    *hemmed_in = heavy != NULL;
    x->tail_count = fit_above(x->sorted, x->count, x->sorted[chosen - 1], &x->fit, &x->fit_limit);
    return NULL;
}

/* A lighter tail lies above the exponential one near the threshold, so the levels are deep. */
static void test_held_out(extremes *x, const double *samples)
{
    static const double depths[] = {2.5, 4, 6}; /* In scales above the threshold. */
    size_t kept = x->count - x->count / 4;
    extremes_tail fit;
    extremes_tail limit;
    if (fit_above(samples, kept, x->fit.threshold, &fit, &limit) == 0)
        return;
    x->held_out.p_value = 1;
    for (size_t d = 0; d < G_N_ELEMENTS(depths); d++) {
        unsigned passed = 0;
        for (size_t i = kept; i < x->count; i++)
            passed += samples[i] > limit.threshold + depths[d] * limit.scale;
        double p = passed == 0 ? 1
                               : gsl_cdf_binomial_Q(passed - 1, limit.rate * exp(-depths[d]),
                                                    (unsigned)(x->count - kept));
        if (p < x->held_out.p_value)
            x->held_out = (extremes_test){passed, p};
    }
}

static char *test_fit(extremes *x, const double *samples)
{
    test_held_out(x, samples);
    double longest = x->sorted[x->count - 1];
    double beyond =
        x->fit_limit.rate * exp((x->fit_limit.threshold - longest) / x->fit_limit.scale);
    x->maximum = (extremes_test){longest, -expm1(-beyond * (double)x->count)};
    if (x->held_out.p_value < HELD_OUT_LEVEL)
        return g_strdup_printf("a fit to the first three quarters of the runs does not hold for "
                               "the last quarter (p = %.2g)",
                               x->held_out.p_value);
    if (x->maximum.p_value < TEST_LEVEL)
        return g_strdup_printf("the longest run is too long for the fitted tail (p = %.2g); a rare "
                               "path or a heavy tail can do that",
                               x->maximum.p_value);
    if (x->probability > x->fit.rate * exp(-2))
        return g_strdup_printf("the fit holds only for probabilities below %.1g",
                               x->fit.rate * exp(-2));
    return NULL;
}

static extremes_tail exponential_limit(const extremes *x, size_t start)
{
    extremes_tail fit;
    extremes_tail limit = {0};
    fit_above(x->sorted, x->count, x->sorted[start - 1], &fit, &limit);
    return limit;
}

/* To pass the tests is not to be exponential. The tail may be mildly heavier all along, or a rare
 * slow mode may take over in the last few runs, which a fit to many hardly feels. */
static void find_limit(extremes *x, bool hemmed_in)
{
    x->limit = x->fit_limit;
    size_t start = x->count - x->tail_count;
    size_t wider = tail_start(x, MIN(x->count / SHAPE_SHARE, SHAPE_TAIL));
    if (!hemmed_in && wider >= x->count / 2)
        start = MIN(start, wider);
    /* Where times come in steps, each stands for those within half a step of it. */
    double threshold = (x->sorted[start - 1] + x->sorted[start]) / 2;
    extremes_raise(&x->limit,
                   extremes_pareto_limit(x->sorted + start, x->count - start, threshold,
                                         exponential_limit(x, start).rate, x->probability),
                   x->probability);
    for (size_t width = NARROWEST_TAIL; width < x->tail_count; width *= 2)
        extremes_raise(&x->limit, exponential_limit(x, tail_start(x, width)), x->probability);
}

extremes *extremes_of(const double *samples, size_t count, double probability)
{
    extremes *x = g_new0(extremes, 1);
    x->count = count;
    x->probability = probability;
    x->sorted = g_memdup2(samples, count * sizeof *samples);
    if (count > 1)
        sort_and_test_halves(x, samples);
    if (count > 1 && x->sorted[0] == x->sorted[count - 1])
        x->refusal = g_strdup_printf("the time is constant over all %zu runs, so there is no tail "
                                     "to fit",
                                     count);
    else if (count < EXTREMES_LEAST_COUNT)
        x->refusal = g_strdup_printf("too few runs: %zu, and it takes at least %d", count,
                                     EXTREMES_LEAST_COUNT);
    if (x->refusal == NULL)
        x->refusal = test_samples(x, samples);
    bool hemmed_in = false;
    if (x->refusal == NULL)
        x->refusal = choose_tail(x, &hemmed_in);
    if (x->refusal == NULL)
        x->refusal = test_fit(x, samples);
    if (x->refusal == NULL)
        find_limit(x, hemmed_in);
    return x;
}

void extremes_free(extremes *x)
{
    if (x == NULL)
        return;
    g_free(x->sorted);
    g_free(x->refusal);
    g_free(x);
}

double extremes_quantile(const extremes_tail *tail, double probability)
{
    double depth = log(tail->rate) - log(probability);
    return tail->threshold +
           tail->scale * (tail->shape == 0 ? depth : expm1(tail->shape * depth) / tail->shape);
}

void extremes_raise(extremes_tail *limit, extremes_tail other, double probability)
{
    if (other.rate > probability &&
        extremes_quantile(&other, probability) > extremes_quantile(limit, probability))
        *limit = other;
}
