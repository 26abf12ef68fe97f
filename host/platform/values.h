/* SPDX-License-Identifier: Apache-2.0 */
/* Values as they are typed in platform files and after --set. Errors quote the text and say what
 * was expected; the caller adds the place. */
#pragma once

#include "host/platform/platform.h"

/* Decimal, or hexadecimal after 0x. */
bool values_number(const char *text, uint32_t min, uint32_t max, uint32_t *value, GError **error);

/* on, yes, true or 1, and their opposites. */
bool values_switch(const char *text, bool *value, GError **error);

/* FIRST..LAST. */
bool values_range(const char *text, platform_region *range, GError **error);

/* A whole number of Hz, perhaps typed with kHz, MHz or GHz. */
bool values_frequency(const char *text, uint32_t *hz, GError **error);

/* One of the NULL-terminated `words`, in any letter case. */
bool values_word(const char *text, const char *const *words, int *index, GError **error);

bool values_setting(const char *text, const platform_setting *setting, uint32_t *value,
                    GError **error);

/* The words for platform_sim. */
extern const char *const VALUES_SIMS[];
