/* SPDX-License-Identifier: Apache-2.0 */
/* Values as they are typed in platform files and after --set. */
#include "host/platform/values.h"

#include "host/error.h"
#include "host/nearest.h"

#include <math.h>

const char *const VALUES_SIMS[] = {"verilator", "ghdl", NULL};

bool values_number(const char *text, uint32_t min, uint32_t max, uint32_t *value, GError **error)
{
    bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(hex ? text + 2 : text, hex ? 16 : 10, min, max, &number,
                                    NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "expected a whole number from %u to %u, not '%s'", min, max, text);
        return false;
    }
    *value = (uint32_t)number;
    return true;
}

bool values_switch(const char *text, bool *value, GError **error)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1", NULL};
    int index = 0;
    if (!values_word(text, words, &index, NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "expected on or off, not '%s'", text);
        return false;
    }
    *value = index % 2 == 1;
    return true;
}

bool values_range(const char *text, platform_region *range, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", -1);
    platform_region parsed = {0};
    if (g_strv_length(ends) != 2 ||
        !values_number(g_strstrip(ends[0]), 0, UINT32_MAX, &parsed.first, NULL) ||
        !values_number(g_strstrip(ends[1]), parsed.first, UINT32_MAX, &parsed.last, NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "expected FIRST..LAST, two 32-bit numbers in order, not '%s'", text);
        return false;
    }
    *range = parsed;
    return true;
}

bool values_frequency(const char *text, uint32_t *hz, GError **error)
{
    static const char *const units[] = {"", "Hz", "kHz", "MHz", "GHz", NULL};
    static const double scales[] = {1, 1, 1e3, 1e6, 1e9};
    g_autofree char *copy = g_strdup(text);
    char *unit = NULL;
    double number = g_ascii_strtod(copy, &unit);
    int index = 0;
    number = values_word(g_strstrip(unit), units, &index, NULL) ? number * scales[index] : 0;
    if (!(number >= 1 && number <= UINT32_MAX && fabs(number - round(number)) < 1e-4)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "expected a frequency such as 50MHz, in whole Hz up to 4.29GHz, not '%s'",
                    text);
        return false;
    }
    *hz = (uint32_t)round(number);
    return true;
}

bool values_word(const char *text, const char *const *words, int *index, GError **error)
{
    for (int i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0) {
            *index = i;
            return true;
        }
    }
    const char *nearest = nearest_name(text, words);
    g_autofree char *all = g_strjoinv(", ", (char **)words);
    g_autofree char *hint = nearest ? g_strdup_printf("; did you mean '%s'?", nearest) : NULL;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "'%s' is not one of %s%s", text, all,
                hint ? hint : "");
    return false;
}

bool values_setting(const char *text, const platform_setting *setting, uint32_t *value,
                    GError **error)
{
    if (setting->type == PLATFORM_SETTING_NUMBER)
        return values_number(text, setting->min, setting->max, value, error);
    bool on = false;
    if (!values_switch(text, &on, error))
        return false;
    *value = on;
    return true;
}
