/* SPDX-License-Identifier: Apache-2.0 */
/* The functions whose calls may be missing from the code, and what a compiler may do to those. */
#pragma once

#include "extract/counts_private.h"

typedef struct {
    char *name;
    source_function *function; /* NULL if it lies in a header that left no code. */
    GPtrArray *callers;        /* Of suspect, once it is examined. */
    bool is_weighed, is_weighty;
    fault fault; /* For the calls of this one alone. */
    unsearched unsearched;
} suspect;

/* What a compiler may do to the calls of a suspect. */
typedef struct {
    bool drops;      /* It may leave nothing of one. */
    bool thins;      /* It may do so in one copy of a statement, and not in another. */
    bool moves;      /* It may also merge them, or take one out of a loop. */
    bool everywhere; /* In other files than those compiled with its own. */
    bool always;     /* Without optimisation too. */
} licence;

suspects *suspects_new(void);
void suspects_free(suspects *l);

/* `k` owns the results of these three. */
suspect *suspects_get(counts *k, source_function *f);
suspect *suspects_named(counts *k, const char *name);
const include_set *suspects_headers(counts *k, source_file *file);

/* Of source_file: those that were compiled together with this one, or with NULL all. The caller
 * owns the array. */
GPtrArray *suspects_files(counts *k, source_file *own);

/* Whether a file has functions that were compiled as part of another. */
bool suspects_in_header(counts *k, const source_file *file);

licence suspects_licence(counts *k, const suspect *s);

/* Whether each run of a function leaves an instruction, wherever it is inlined: it never returns,
 * or it always traps or makes such a call. */
bool suspects_is_weighty(counts *k, suspect *s);
