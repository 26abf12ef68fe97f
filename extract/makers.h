/* SPDX-License-Identifier: Apache-2.0 */
/* The macros whose expansion may hold a name, under any condition. */
#pragma once

#include "extract/includes.h"

/* The later, the less the text tells of what becomes of the name. */
typedef enum {
    MAKER_CALLS,
    MAKER_NAMES,
    MAKER_SPELLS, /* It pastes the name together, or has it in an attribute's string. */
} maker_way;

typedef struct {
    const char *name;
    maker_way way;
} maker;

typedef struct makers makers;

makers *makers_new(void);
void makers_free(makers *m);

/* Of maker. The caller owns the array, and `m` the names. */
GArray *makers_of(makers *m, const include_set *set, const char *name);
