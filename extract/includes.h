/* SPDX-License-Identifier: Apache-2.0 */
/* The headers that a source file includes. An image does not record the compiler's search path, so
 * they are sought in the folders of the files that it does name. */
#pragma once

#include "extract/debug.h"
#include "extract/provenance.h"
#include "extract/tokens.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"
/* The words whose string gives a function another name. */
#define INCLUDES_RENAMING "alias __alias__ weakref __weakref__ asm __asm __asm__"

typedef struct includes includes;

/* Some files, and all that they include under any condition. */
typedef struct {
    GPtrArray *files;
    bool complete;       /* Each was found, or is a header of the language's own library. */
    bool recorded;       /* The image has all its macros, as they were compiled. */
    bool has_one_root;   /* The first file includes all others. */
    guint first_record;  /* The files from here on are what the image has of them. */
    guint first_definer; /* The macros of the files before this one do not count. */
} include_set;

includes *includes_new(image *img);
void includes_free(includes *k);
image *includes_image(const includes *k);

/* As provenance_read. */
char *includes_read_text(includes *k, const char *path, provenance_verdict *verdict);

/* `k` owns the files, and the caller the array of them. */
include_set includes_follow(includes *k, const GPtrArray *paths);

/* The text of one of a set's files, or NULL if it is missing. */
const char *includes_text(const include_set *set, guint i);

/* Adds to `found`, which is of token, the text of each #define from its name on. */
void includes_definitions(const include_set *set, const token *name, GArray *found);

/* Of token, as above: all that one of a set's files has. The caller owns the result. */
GArray *includes_definitions_in(const include_set *set, guint i);

/* A copy of one, for tokens_read: @ stands for #, and no line is continued. The caller owns it. */
char *includes_definition_text(const token *definition);

/* Whether a token of such a copy is pasted to the third after it. */
bool includes_is_pasted(const tokens *t, guint i);

/* Whether the image shows what a name meant to the preprocessor. */
bool includes_know(const include_set *set, const token *name);

/* For the result of includes_definitions: whether each lies in an #if, and one gives way to any
 * earlier one. */
bool includes_are_defaults(const GArray *definitions);

/* Adds to `found`, which is of token, the name of each macro that a glob matches. */
void includes_matching(const include_set *set, const char *glob, GArray *found);

/* Whether a name occurs outside the bodies of functions, as that of anything declared does. */
bool includes_declare(const include_set *set, const token *name);

/* Whether the body of some function plainly declares it, or has a goto to it. */
bool includes_declare_locally(const include_set *set, const token *name);
