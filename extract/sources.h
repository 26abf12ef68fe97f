/* SPDX-License-Identifier: Apache-2.0 */
/* The source files of an image, each with what DWARF says of it. */
#pragma once

#include "extract/code_private.h"
#include "extract/outline.h"

typedef struct sources sources;

typedef struct {
    char *path;
    GHashTable *paths;    /* The image's own pointers to names for it. */
    GPtrArray *described; /* Of debug_function: what it defines, by line. */
    sources *owner;
    GArray *runs;
    char *text;   /* NULL if it cannot be read; then so are the five below. */
    GArray *rows; /* Of pairs, by the first: a line, and a function that has code of it. */
    tokens tokens;
    GArray *outlines;
    hidden *macros;
    claims *claims;
    includes *includes;      /* Shared by all files. */
    GPtrArray *codeless;     /* The outlines without code, once its user has listed them. */
    GHashTable *substitutes; /* With them: the entries that are called in their place. */
    GHashTable *callers;     /* Made by sources_callers. */
    GHashTable *defined;     /* Made by sources_define. */
    uint32_t misfit; /* If not 0: a line that is not as DWARF has it, so it has `changed`. */
    bool opened;
    bool changed;    /* It has no text, because it is not the one that was compiled. */
    bool has_pragma; /* That changes GCC's optimisation. */
} source_file;

sources *sources_new(image *img, const code *c);
void sources_free(sources *k);

/* `name` must last as long as `k`, which owns the result. */
source_file *sources_file(sources *k, const char *name);

/* Reads the file where it was compiled, or else by the longest end of that path that exists in the
 * current folder. The two functions below need that done. */
bool sources_open(source_file *f);

/* The function that holds a token, or NULL. */
outline *sources_outline_at(const source_file *f, guint token_index);
uint32_t sources_rows_below(const source_file *f, uint64_t line);

/* Whether a file can be opened, and has a function of this name. */
bool sources_define(source_file *f, const char *name);

/* Of outline: the functions in an open file that may call a name; or NULL. The file owns the
 * result. */
const GPtrArray *sources_callers(source_file *f, const char *name);
