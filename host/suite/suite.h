/* SPDX-License-Identifier: Apache-2.0 */
/* A suite file, read and checked: its sweeps, each with its defaults filled in. */
#pragma once

#include "host/suite/clause.h"
#include "host/suite/parameter.h"

#define SUITE_MAX_CONFIGURATIONS 10000000
#define SUITE_MAX_SWEEPS 10000

/* A selector in a limit or a formula. */
typedef struct {
    char *selector;
    unsigned line;
    bool single; /* It must match just one object. */
    bool timed;  /* Its objects must have times. */
} sweep_subject;

/* A sweep as written, with one of its variants, sizes and platforms. */
typedef struct {
    char *suite_name, *name;
    unsigned line;
    GPtrArray *parameters; /* Of parameter. The last varies fastest. */
    GPtrArray *clauses;    /* Of clause. */
    GArray *subjects;      /* Of sweep_subject. */
    const platform *target;
    bool framed;   /* The host needs each configuration's output. */
    char *results; /* Its folder within the result folder. */
    uint64_t timeout_cycles;
    bool flow;      /* Its traces hold every jump. */
    uint64_t first; /* The number, in the whole file, of its first configuration. */
    uint64_t count;
} sweep;

typedef struct {
    char *path;
    char *folder; /* Absolute. Sources are found from here. */
    GBytes *text;
    GPtrArray *sweeps;     /* Of sweep. */
    uint64_t count;        /* Of configurations. */
    GHashTable *platforms; /* Those that the file names. */
} suite;

typedef struct {
    const platform *usual; /* Of the sweeps that name none. It must outlive the suite. */
    platform *(*open)(void *context, const char *name_or_path, GError **error);
    void *context;
} suite_targets;

/* Every error names the file, the line and the remedy. It opens no source. */
G_GNUC_WARN_UNUSED_RESULT suite *suite_load(const char *path, const suite_targets *targets,
                                            GError **error);
void suite_free(suite *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(suite, suite_free)

/* Each is a NULL-terminated list of names, or NULL. */
typedef struct {
    char **sweeps; /* As SWEEP or SUITE.SWEEP. */
    char **variants;
    char *
        *sizes; /* "all" is every size. NULL is the one named "default", in sweeps that have it. */
} suite_choice;

/* Drops the sweeps that are not chosen. The rest keep their numbers. */
G_GNUC_WARN_UNUSED_RESULT bool suite_choose(suite *s, const suite_choice *choice, GError **error);

/* The name of the sweep's "variant", "size" or "platform", or NULL. */
const char *suite_sweep_label(const sweep *w, const char *kind);

sweep *suite_sweep_new(const char *suite_name, const char *name, unsigned line);
void suite_sweep_free(sweep *w);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sweep, suite_sweep_free)

/* NULL if the sweep has no such parameter. It always has code, loops and warmup. */
parameter *suite_sweep_find(const sweep *w, const char *name);
