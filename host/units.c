/* SPDX-License-Identifier: Apache-2.0 */
/* Times as users type them, turned into cycles without floating point. */
#include "host/units.h"

#include "host/error.h"

#include <string.h>

typedef unsigned __int128 wide;

typedef struct {
    const char *name;
    uint64_t nanoseconds; /* 0 for cycles. */
} unit;

#define SECOND_NS 1000000000ULL

static const unit units[] = {
    {"", 0},
    {"cycle", 0},
    {"cycles", 0},
    {"ns", 1},
    {"us", 1000},
    {"\u00b5s", 1000},
    {"\u03bcs", 1000},
    {"ms", 1000000},
    {"s", SECOND_NS},
    {"min", 60 * SECOND_NS},
    {"h", 3600 * SECOND_NS},
};

static const unit *find_unit(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(name, units[i].name) == 0)
            return &units[i];
    return NULL;
}

static bool refuse(const char *text, const char *reason, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "'%s' %s", text, reason);
    return false;
}

/* `part` takes what is left of a cycle, in billionths; with it, nothing is rounded. */
static bool parse(const char *text, uint64_t clock_hz, units_rounding rounding, uint64_t *cycles,
                  uint64_t *part, GError **error)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    wide top = 0, bottom = 1;
    bool fraction = false, digits = false, overflow = false;
    const char *at = copy;
    for (; g_ascii_isdigit(*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        digits = true;
        overflow |= __builtin_mul_overflow(top, 10, &top);
        overflow |= __builtin_add_overflow(top, *at - '0', &top);
        overflow |= __builtin_mul_overflow(bottom, fraction ? 10 : 1, &bottom);
    }
    const unit *u = find_unit(at + strspn(at, " \t"));
    if (!digits || !u)
        return refuse(text, "is not a time; write it like 800us, 1.5ms, 2s or 1200cycles", error);
    if (u->nanoseconds) {
        if (clock_hz == 0)
            return refuse(text, "needs a clock rate, and none is known; give it in cycles", error);
        overflow |= __builtin_mul_overflow(top, (wide)u->nanoseconds * clock_hz, &top);
        overflow |= __builtin_mul_overflow(bottom, SECOND_NS, &bottom);
    }
    wide whole = overflow ? 0 : top / bottom + (top % bottom != 0 && rounding == UNITS_UP);
    if (overflow || whole > UINT64_MAX)
        return refuse(text, "has too many digits or is more than 2^64 cycles", error);
    if (top % bottom != 0 && (rounding == UNITS_EXACT || !u->nanoseconds))
        return refuse(text, "is not a whole number of cycles", error);
    wide rest = 0;
    if (part != NULL) {
        if (__builtin_mul_overflow(top % bottom, SECOND_NS, &rest) || rest % bottom != 0)
            return refuse(text, "has too many digits; give whole nanoseconds", error);
        *part = (uint64_t)(rest / bottom);
    }
    *cycles = (uint64_t)whole;
    return true;
}

bool units_parse_cycles(const char *text, uint64_t clock_hz, units_rounding rounding,
                        uint64_t *cycles, GError **error)
{
    return parse(text, clock_hz, rounding, cycles, NULL, error);
}

bool units_parse_nanocycles(const char *text, uint64_t clock_hz, wide *nanocycles, GError **error)
{
    uint64_t cycles = 0, part = 0;
    if (!parse(text, clock_hz, UNITS_DOWN, &cycles, &part, error))
        return false;
    *nanocycles = (wide)cycles * SECOND_NS + part;
    return true;
}

char *units_format_time(uint64_t cycles, uint64_t clock_hz)
{
    static const char *const names[] = {"s", "ms", "us", "ns"};
    double time = (double)cycles / (double)clock_hz;
    size_t i = 0;
    for (; cycles != 0 && time < 1 && i + 1 < G_N_ELEMENTS(names); i++)
        time *= 1000;
    return g_strdup_printf(time < 1000 ? "%.4g %s" : "%.0f %s", time, names[i]);
}
