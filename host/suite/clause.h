/* SPDX-License-Identifier: Apache-2.0 */
/* The lines of a suite that judge a configuration or add to its results. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    CLAUSE_LIMIT,  /* max(filter) <= 20us */
    CLAUSE_METRIC, /* metric per_byte = mean / SIZE */
    CLAUSE_EXPECT, /* expect console sha1=... lines=3 */
} clause_kind;

enum {
    CLAUSE_SHA1,
    CLAUSE_BYTES,
    CLAUSE_LINES,
    CLAUSE_ATTRIBUTES
};
extern const char *const clause_attributes[CLAUSE_ATTRIBUTES];

typedef struct {
    clause_kind kind;
    unsigned line;
    char *text;      /* As typed, without its comment. */
    char *name;      /* Of a statistic, a metric or an output. */
    char *subject;   /* A limit's selector, or NULL. */
    char *relation;  /* A limit's <, <=, > or >=. */
    char *formula;   /* A metric's, or NULL if the process hook gives it; a limit's bound. */
    char *condition; /* What follows `when`, or NULL. */
    char *expected[CLAUSE_ATTRIBUTES]; /* A digest and two formulas; each may be NULL. */
    bool is_time;                      /* The limit's bound is `nanocycles`, and no formula. */
    unsigned __int128 nanocycles;
} clause;

/* Whether a line of a suite is meant as one. */
bool clause_is_meant(const char *text);

/* The caller adds the place to an error. */
G_GNUC_WARN_UNUSED_RESULT clause *clause_parse(const char *text, unsigned line, uint32_t clock_hz,
                                               GError **error);
void clause_free(clause *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(clause, clause_free)

/* The entry of results_statistics that `name` spells in any letter case, or NULL. */
const char *clause_statistic(const char *name);
