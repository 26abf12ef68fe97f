/* SPDX-License-Identifier: Apache-2.0 */
/* Expands source text with the macros that its file, and the headers that can be found, define. */
#pragma once

#include "extract/sources.h"

/* A token of expanded text. An operator is one word, however many characters it has. */
typedef struct {
    const char *text; /* Equal texts have one address. */
    guint origin;     /* The file's token: its own, or the name of the outermost macro. */
    bool spent;       /* The name of a macro, inside that macro. */
} macros_word;

typedef struct macros macros;

macros *macros_new(void);
void macros_free(macros *m);

/* Makes an open file, as part of the file `unit` that was compiled, the one to expand. `m` owns the
 * result. */
const include_set *macros_choose(macros *m, const source_file *f, const char *unit);

/* Of macros_word: the tokens in [first, end) of the chosen file. Conditions
 * are not evaluated, so a macro with several definitions becomes "( one @ another )". One that
 * was not found stays a name. NULL if the result is too long. The texts last as long as `m`. */
GArray *macros_expand(macros *m, guint first, guint end);
