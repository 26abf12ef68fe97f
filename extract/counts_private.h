/* SPDX-License-Identifier: Apache-2.0 */
/* What counts.c shares with instances.c, twins.c and callers.c. */
#pragma once

#include "extract/counts.h"
#include "extract/sources.h"
#include "extract/survey.h"

/* The code of a source function within one function of the image. */
typedef struct {
    survey survey;
    GPtrArray *copies; /* Of debug_function: the inlined copies that it covers. */
    bool judged, sound;
} instance;

typedef struct {
    source_file *file;
    outline *outline;
    GPtrArray *instances;
    const debug_function *described; /* Or NULL. */
    fault fault;
    bool is_split; /* The compiler made its tail a function. */
    fault callers; /* Once `judged`. */
    bool judged;
} source_function;

struct counts {
    image *img;
    const code *c;
    sources *files;
    GHashTable *functions; /* By outline. */
    GHashTable *flows;     /* By twice the function, plus 1 if they are wary. */
    GHashTable *jumpers;   /* From an address to the functions that begin by jumping there. */
};

/* Surveys each instance of a function of an open file, on first use. `k` owns the result. */
source_function *instances_of(counts *k, source_file *file, outline *o);
void instances_free(void *data);

/* With `copy` NULL, any in the host will do. Returns NULL if there is none. */
instance *instances_in(const source_function *f, uint32_t host, const dwarf_entry *copy);

/* The name as the source spells it; empty for NULL. */
const char *instances_name(const counts *k, const debug_function *f);

/* Whether the function's code may do the work of another function too. */
bool twins_exist(counts *k, const source_function *f);

/* FAULT_NONE if the function's instances run once for each call that the source makes. `depth`
 * starts at 0. */
fault callers_judge(counts *k, source_function *f, int depth);
