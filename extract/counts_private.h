/* SPDX-License-Identifier: Apache-2.0 */
/* What counts.c shares with the files that judge a function as a whole. */
#pragma once

#include "extract/counts.h"
#include "extract/mentions.h"
#include "extract/sources.h"
#include "extract/survey.h"

/* The code of a source function within one function of the image. */
typedef struct {
    survey survey;
    GPtrArray *copies; /* Of debug_function: the inlined copies that it covers. */
    bool judged, sound;
} instance;

/* Where a function may be called, though no call can be sought there. Either may be NULL. */
typedef struct {
    source_file *unread;
    const char *undescribed; /* From undescribed_find. */
} unsearched;

typedef struct {
    source_file *file;
    outline *outline;
    GPtrArray *instances;
    const debug_function *described; /* Or NULL. */
    uint32_t shared_line; /* Up to this one, what looks like its head defines others; or 0. */
    fault fault;
    bool is_split;         /* The compiler made its tail a function. */
    bool is_abstract;      /* DWARF describes it apart from any code. */
    fault callers;         /* Once `judged`. */
    unsearched unsearched; /* With FAULT_NO_SOURCE there. */
    bool judged;
} source_function;

typedef struct suspects suspects;
typedef struct losses losses;

struct counts {
    image *img;
    const code *c;
    sources *files;
    GHashTable *functions; /* By outline. */
    GHashTable *flows;     /* By twice the function, plus 1 if they are wary. */
    GHashTable *jumpers;   /* From an address to the functions that begin by jumping there. */
    mentions *mentions;
    suspects *suspects;
    losses *losses;
    const char *undescribed; /* For undescribed_find; "" if it found none. */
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

/* FAULT_NONE if the function's instances run once for each call that the source makes. */
fault callers_judge(counts *k, source_function *f);

/* The two halves of that: each inlined copy runs just when its call does, and no call is gone. */
bool callers_are_sound(counts *k, source_function *f);
fault losses_judge(counts *k, source_function *f);

/* The name of a file or a function of the program, and not of the compiler's libraries, that seems
 * to be C or C++ with no DWARF; or NULL. */
const char *undescribed_find(counts *k);

losses *losses_new(void);
void losses_free(losses *l);

/* Some statements that call a function. */
typedef struct {
    GArray *points; /* Those of each statement, once for each of its calls. */
    uint64_t flow;
    bool have_points, have_flows;
} callsites;

void callsites_add(callsites *all, const verdict *v, uint32_t times);

/* Whether each of `points` lies in one straight run with one of `others`. */
bool callsites_are_paired(const survey *s, const GArray *points, const GArray *others);

/* Of uint32_t: the addresses at which a survey's host really calls a function, or with NULL a
 * pointer. */
GArray *callsites_real(const counts *k, const source_function *callee, const survey *s);

/* Whether the host of `s` calls or enters a function once for each run of a statement, in any of
 * `surveys`, that names it. */
bool callsites_balance(const counts *k, const source_function *callee, const char *name,
                       const GPtrArray *surveys, const survey *s);

/* The same for the calls through a pointer that each node of one survey has `named`. */
bool callsites_keep_pace(const counts *k, const survey *s, const uint32_t *named);

/* Whether each node has left as many real calls or inlined copies as it has `named`, in each copy
 * of one instance of the caller. With `callee` NULL, they are calls through a pointer. */
bool callsites_remain(counts *k, const source_function *callee, const source_function *caller,
                      const instance *i, const uint32_t *named);
