/* SPDX-License-Identifier: Apache-2.0 */
/* The parameters that a sweep varies, learnt from its configurations in bounded memory. */
#pragma once

#include "host/results/results.h"

#define SPACE_MOST_VALUES 1024
#define SPACE_VARIANT "variant"

typedef struct {
    char *name;
    GPtrArray *values; /* Of json_t: ascending if `numeric`, else as they came. */
    bool overflowed;   /* It has more values than those. */
    bool numeric;
    double low, high;
    bool varies;  /* By itself, and not because the variant or the size does. */
    bool is_seed; /* It always equals the seed. */
} dimension;

typedef struct {
    GPtrArray *dimensions; /* After space_finish, only those that vary: the one with the most values
                              first. */
    json_t *entry, *first_parameters; /* The latest sweep entry, and its first configuration's. */
    /* What is compared: the variant, or without one the code, sources or flags. May be NULL. */
    const dimension *variant;
} space;

space *space_new(void);
void space_free(space *s);
void space_learn(space *s, const json_t *configuration, json_t *entry);

/* Leaves seeds out, unless nothing else varies: repeats belong to one point. */
void space_finish(space *s);

/* Which of `bins` a configuration falls in, or -1 if it lacks the parameter. With as many bins as
 * values, each has its own. */
int space_bin(const dimension *d, const json_t *parameters, unsigned bins);

/* These give text for people, which the caller frees. */
char *space_bin_text(const dimension *d, unsigned bin, unsigned bins);
char *space_value_text(const json_t *value);

/* Whether its values grow by factors rather than by steps. */
bool space_is_geometric(const dimension *d);
