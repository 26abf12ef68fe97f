/* SPDX-License-Identifier: Apache-2.0 */
/* The headers that a source file includes. An image does not record the compiler's search path, so
 * they are sought in the folders of the files that it does name. */
#pragma once

#include "extract/debug.h"
#include "extract/tokens.h"

typedef struct includes includes;

/* Some files, and all that they include under any condition. */
typedef struct {
    GPtrArray *files;
    bool complete;       /* Each was found, or is a header of the language's own library. */
    guint first_definer; /* The macros of the files before this one do not count. */
} include_set;

/* How firmly the definitions that were found hold a macro. */
typedef enum {
    INCLUDES_FIXED,
    INCLUDES_CONDITIONAL, /* Each lies in an #if. */
    INCLUDES_DEFAULT,     /* And one gives way to any earlier one, as from -D. */
} includes_hold;

includes *includes_new(image *img);
void includes_free(includes *k);
image *includes_image(const includes *k);

/* As provenance_read. */
char *includes_read_text(includes *k, const char *path, bool *changed);

/* `k` owns the files, and the caller the array of them. */
include_set includes_follow(includes *k, const GPtrArray *paths);

/* Adds to `found`, which is of token, the text of each #define from its name on. */
void includes_definitions(const include_set *set, const token *name, GArray *found);

/* For the result of the above. */
includes_hold includes_hold_of(const GArray *definitions);

/* Adds to `found`, which is of token, the name of each macro that a glob matches. */
void includes_matching(const include_set *set, const char *glob, GArray *found);

/* Whether a name occurs outside the bodies of functions, as that of anything declared does. */
bool includes_declare(const include_set *set, const token *name);
