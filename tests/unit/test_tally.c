/* SPDX-License-Identifier: Apache-2.0 */
/* Percentiles equal those of the sorted values, whatever the memory budget. */
#include "host/analysis/tally.h"

#include <stdlib.h>

#define SERIES 5
#define MOST_VALUES 20000

static int ascending(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a;
    uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static uint64_t draw(GRand *rand, size_t series)
{
    uint64_t wide = (uint64_t)g_rand_int(rand) << 32 | g_rand_int(rand);
    switch (series) {
    case 0:
        return 7;
    case 1:
        return wide % 300;
    case 2:
        return wide; /* Up to the largest that there is. */
    case 3:
        return wide >> (wide % 64);
    default:
        return wide % 5000 * 4096;
    }
}

/* Returns the number of passes that it took. */
static unsigned check(guint32 seed, size_t budget_bytes)
{
    static const unsigned percents[] = {1, 50, 99, 100};
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    size_t count = seed < 4 ? seed + 1 : (size_t)g_rand_int_range(rand, 100, MOST_VALUES);
    g_autofree uint64_t *values = g_new(uint64_t, SERIES *count);
    for (size_t i = 0; i < SERIES * count; i++)
        values[i] = draw(rand, i / count);

    g_autoptr(tally) t = tally_new(SERIES + 1, percents, G_N_ELEMENTS(percents), budget_bytes);
    unsigned passes = 0;
    do {
        for (size_t i = 0; i < SERIES * count; i++)
            tally_add(t, i / count, values[i]);
        g_assert_cmpuint(++passes, <, 32);
    } while (!tally_settle(t));

    for (size_t series = 0; series < SERIES; series++) {
        uint64_t *sorted = values + series * count;
        qsort(sorted, count, sizeof *sorted, ascending);
        for (size_t i = 0; i < G_N_ELEMENTS(percents); i++)
            g_assert_cmpuint(tally_percentile(t, series, i), ==,
                             sorted[(count * percents[i] + 99) / 100 - 1]);
    }
    return passes;
}

static void test_one_pass_when_values_fit(void)
{
    for (guint32 seed = 0; seed < 10; seed++)
        g_assert_cmpuint(check(seed, TALLY_DEFAULT_BUDGET_BYTES), ==, 1);
}

static void test_more_passes_when_they_do_not(void)
{
    for (guint32 seed = 4; seed < 14; seed++)
        g_assert_cmpuint(check(seed, seed % 2 * 20000), >, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tally/one-pass", test_one_pass_when_values_fit);
    g_test_add_func("/tally/more-passes", test_more_passes_when_they_do_not);
    return g_test_run();
}
