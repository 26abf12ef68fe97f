/* SPDX-License-Identifier: Apache-2.0 */
/* The upper confidence limit of a generalised Pareto tail, by profile likelihood.
 *
 * With bend = shape / scale, log1p(bend * excess) / bend is exponential. So for each bend the best
 * scale is a mean, and a scale that is `ratio` times that loses log(ratio) + 1 / ratio - 1 of
 * log-likelihood for each run. That leaves a search over the bend alone. */
#include "host/analysis/wcet/extremes.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_lambert.h>
#include <math.h>

/* Half of what the limit may be wrong, since no real tail has exactly this form. */
#define RISK 0.005
#define STEPS_PER_ERROR 25 /* Of the search, in one standard error of the shape. */
#define MOST_SHAPE 4

typedef struct {
    double bend, scale;
    double likelihood; /* Its logarithm for each run, less a constant. */
} candidate;

static candidate best_with(double bend, const double *tail, size_t count, double threshold)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += bend > 0 ? log1p(bend * (tail[i] - threshold)) / bend : tail[i] - threshold;
    double scale = sum / (double)count;
    return (candidate){bend, scale, -log(scale) - bend * scale};
}

/* The ratio above 1 that loses so much. GSL's function needs to be kept off its branch point. */
static double ratio_for(double loss)
{
    return -1 / gsl_sf_lambert_W0(-exp(-1 - fmax(loss, 1e-12)));
}

extremes_tail extremes_pareto_limit(const double *tail, size_t count, double threshold, double rate,
                                    double probability)
{
    double allowance = pow(gsl_cdf_ugaussian_Qinv(RISK), 2) / 2 / (double)count;
    double step = 1 / (STEPS_PER_ERROR * sqrt((double)count));
    g_autoptr(GArray) plausible = g_array_new(FALSE, FALSE, sizeof(candidate));
    candidate c = best_with(0, tail, count, threshold);
    double least = c.likelihood - allowance;
    while (c.likelihood >= least && c.bend * c.scale < MOST_SHAPE) {
        g_array_append_val(plausible, c);
        least = fmax(least, c.likelihood - allowance);
        c = best_with(c.bend + step * (1 + c.bend * c.scale) / c.scale, tail, count, threshold);
    }
    extremes_tail limit = {threshold, rate, 0, 0};
    for (guint i = 0; i < plausible->len; i++) {
        c = g_array_index(plausible, candidate, i);
        if (c.likelihood < least)
            continue;
        double scale = c.scale * ratio_for(c.likelihood - least);
        extremes_raise(&limit, (extremes_tail){threshold, rate, scale, c.bend * scale},
                       probability);
    }
    return limit;
}
