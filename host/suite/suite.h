/* SPDX-License-Identifier: Apache-2.0 */
/* A suite file, read and checked: its sweeps, each with its defaults filled in. */
#pragma once

#include "host/suite/limit.h"
#include "host/suite/parameter.h"

#define SUITE_MAX_CONFIGURATIONS 10000000

typedef struct {
    char *suite_name, *name;
    unsigned line;
    GPtrArray *parameters; /* Of parameter. The last varies fastest. */
    GArray *limits;        /* Of limit. */
    char *results;         /* Its folder within the result folder. */
    uint64_t timeout_cycles;
    uint64_t first; /* The number, in the whole file, of its first configuration. */
    uint64_t count;
} sweep;

typedef struct {
    char *path;
    char *folder; /* Absolute. Sources are found from here. */
    GBytes *text;
    GPtrArray *sweeps; /* Of sweep. */
    uint64_t count;    /* Of configurations. */
} suite;

/* Every error names the file, the line and the remedy. It opens no source. */
G_GNUC_WARN_UNUSED_RESULT suite *suite_load(const char *path, const platform *p, GError **error);
void suite_free(suite *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(suite, suite_free)

/* Drops all sweeps but those named, as SWEEP or SUITE.SWEEP. The rest keep their numbers. */
G_GNUC_WARN_UNUSED_RESULT bool suite_choose(suite *s, char **names, GError **error);

sweep *suite_sweep_new(const char *suite_name, const char *name, unsigned line);
void suite_sweep_free(sweep *w);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sweep, suite_sweep_free)

/* NULL if the sweep has no such parameter. It always has code, loops and warmup. */
parameter *suite_sweep_find(const sweep *w, const char *name);
