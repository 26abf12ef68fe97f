/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the values of options. Each reader leaves its result alone if `text` is NULL, as it is for
 * an option that was not given, and names `option` in its error. */
#pragma once

#include "host/units.h"

/* Sets HOST_ERROR_BAD_INPUT, and returns false. */
bool options_refuse(GError **error, const char *message);

/* `words` ends with NULL. */
G_GNUC_WARN_UNUSED_RESULT bool options_word(const char *option, const char *text,
                                            const char *const *words, int *index, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool options_number(const char *option, const char *text, uint32_t least,
                                              uint32_t most, uint32_t *value, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool options_frequency(const char *option, const char *text, uint32_t *hz,
                                                 GError **error);
G_GNUC_WARN_UNUSED_RESULT bool options_time(const char *option, const char *text, uint64_t clock_hz,
                                            units_rounding rounding, uint64_t *cycles,
                                            GError **error);
