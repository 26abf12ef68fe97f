/* SPDX-License-Identifier: Apache-2.0 */
/* A bound that each configuration's benchmarked code must keep, such as `max <= 20us`. */
#include "host/suite/limit.h"

#include "host/suite/fault.h"
#include "host/units.h"

#include <inttypes.h>

enum {
    LIMIT_MIN,
    LIMIT_MEAN,
    LIMIT_P99,
    LIMIT_MAX,
    LIMIT_COLD,
    LIMIT_NORMALIZED,
    LIMIT_COUNT
};
enum {
    BELOW,
    AT_MOST,
    ABOVE,
    AT_LEAST
};

static const char *const statistics[] = {"min", "mean", "p99", "max", "cold", "normalized"};
static const char *const relations[] = {"<", "<=", ">", ">="};

bool limit_is_meant(const char *text)
{
    const char *after = text + strcspn(text, " \t<>=");
    after += strspn(after, " \t");
    return *after == '<' || *after == '>';
}

bool limit_parse(const char *text, uint32_t clock_hz, limit *l, GError **error)
{
    const char *relation = strpbrk(text, "<>");
    g_autofree char *name = g_strchomp(g_strndup(text, (size_t)(relation - text)));
    for (l->statistic = 0; g_ascii_strcasecmp(name, statistics[l->statistic]) != 0;)
        if (++l->statistic == LIMIT_COUNT)
            return SUITE_FAULT(error,
                               "a limit is on min, mean, p99, max, cold or normalized, not "
                               "on '%s'",
                               name);
    bool equal = relation[1] == '=';
    l->relation = (uint8_t)((*relation == '<' ? BELOW : ABOVE) + equal);
    const char *rest = relation + 1 + equal;
    g_autofree char *time = g_strstrip(g_strndup(rest, strcspn(rest, ";")));
    return units_parse_cycles(time, clock_hz, UNITS_EXACT, &l->cycles, error);
}

char *limit_check(const limit *l, const measurement *m)
{
    const measure_series *code = &m->series[MEASURE_CODE];
    const struct {
        __int128 sum;
        uint64_t count;
    } values[] = {
        [LIMIT_MIN] = {code->min_cycles, 1},
        [LIMIT_MEAN] = {code->sum_cycles, code->samples},
        [LIMIT_P99] = {code->p99_cycles, 1},
        [LIMIT_MAX] = {code->max_cycles, 1},
        [LIMIT_COLD] = {code->cold_cycles, 1},
        [LIMIT_NORMALIZED] = {(__int128)m->period_sum_cycles - m->baseline_sum_cycles, m->loops},
    };
    __int128 sum = values[l->statistic].sum;
    uint64_t count = values[l->statistic].count;
    __int128 bound = (__int128)l->cycles * count;
    const bool holds[] = {[BELOW] = sum < bound,
                          [AT_MOST] = sum <= bound,
                          [ABOVE] = bound < sum,
                          [AT_LEAST] = sum >= bound};
    if (holds[l->relation])
        return NULL;
    return g_strdup_printf("%s is %.12g cycles, and must be %s %" PRIu64, statistics[l->statistic],
                           (double)sum / (double)count, relations[l->relation], l->cycles);
}
