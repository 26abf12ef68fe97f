/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the values of options. */
#include "host/cli/options.h"

#include "host/error.h"
#include "host/platform/values.h"

bool options_refuse(GError **error, const char *message)
{
    g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, message);
    return false;
}

static bool blame(const char *option, GError **error)
{
    g_prefix_error(error, "%s: ", option);
    return false;
}

bool options_word(const char *option, const char *text, const char *const *words, int *index,
                  GError **error)
{
    return text == NULL || values_word(text, words, index, error) || blame(option, error);
}

bool options_number(const char *option, const char *text, uint32_t least, uint32_t most,
                    uint32_t *value, GError **error)
{
    return text == NULL || values_number(text, least, most, value, error) || blame(option, error);
}

bool options_frequency(const char *option, const char *text, uint32_t *hz, GError **error)
{
    return text == NULL || values_frequency(text, hz, error) || blame(option, error);
}

bool options_time(const char *option, const char *text, uint64_t clock_hz, units_rounding rounding,
                  uint64_t *cycles, GError **error)
{
    return text == NULL || units_parse_cycles(text, clock_hz, rounding, cycles, error) ||
           blame(option, error);
}
