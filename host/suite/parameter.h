/* SPDX-License-Identifier: Apache-2.0 */
/* One assignment in a suite: a name, its values, and when they are bound. */
#pragma once

#include "host/platform/platform.h"

#include <jansson.h>

typedef enum {
    ROLE_USER,    /* A macro in the benchmark's source. */
    ROLE_SETTING, /* Of the platform. */
    ROLE_LABEL,   /* The name of the sweep's variant, size or platform. */
    ROLE_LOOPS,
    ROLE_WARMUP,
    ROLE_SEEDS,
    ROLE_RUNS, /* Becomes ROLE_SEEDS. */
    ROLE_PLATFORM,
    ROLE_CODE,
    ROLE_SOURCES,
    ROLE_REFERENCE,
    ROLE_FLAGS,
    ROLE_WATCH, /* From here on, roles have one value and no column. */
    ROLE_RULES,
    ROLE_FLOW,
    ROLE_RESULTS,
    ROLE_TIMEOUT,
    ROLE_DESCRIPTION,
    ROLE_REQUIRES,
    ROLE_PREPARE,
    ROLE_BEFORE_VARIANT,
    ROLE_PROCESS,
    ROLE_AFTER_VARIANT,
    ROLE_CLEANUP,
    ROLE_COUNT,
} parameter_role;

typedef enum {
    TYPE_INT,
    TYPE_UNSIGNED,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_STRING,
    TYPE_UNKNOWN,
} parameter_type;

typedef enum {
    PHASE_COMP,
    PHASE_LOAD,
    PHASE_EXE,
} parameter_phase;

typedef struct {
    char *name; /* Keywords and settings in their own spelling, whatever was typed. */
    unsigned line;
    parameter_role role;
    parameter_type type;
    parameter_phase phase;
    bool appends;      /* It was typed with +=. */
    bool follows_seed; /* A setting that takes the value of `seed`, and has none of its own. */
    uint64_t count;
    int64_t first, step; /* Of an arithmetic range. */
    json_t *listed;      /* Otherwise, an array of the values. */
} parameter;

/* Reads "NAME=VALUES[:PHASE]" or "NAME TYPE VALUES[:PHASE]", and a comment after it. The caller
 * adds the place to an error. */
G_GNUC_WARN_UNUSED_RESULT parameter *parameter_parse(const char *text, unsigned line,
                                                     const platform *p, GError **error);
parameter *parameter_new_label(const char *name, const char *value, unsigned line);

/* Each value of `earlier` with that of `more` appended. */
parameter *parameter_join(const parameter *earlier, const parameter *more);
parameter *parameter_ref(parameter *p);
void parameter_unref(parameter *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(parameter, parameter_unref)

/* The value at `index`: an integer, a real or a string. The caller owns a reference. */
json_t *parameter_value(const parameter *p, uint64_t index);

/* The same, for integer types and for strings. */
int64_t parameter_integer(const parameter *p, uint64_t index);
const char *parameter_string(const parameter *p, uint64_t index);

/* Gives the value at `index` to the platform's setting `name`. */
G_GNUC_WARN_UNUSED_RESULT bool parameter_apply(const parameter *p, uint64_t index, platform *target,
                                               const char *name, GError **error);

/* Whether a line assigns to `platform`. */
bool parameter_is_platform(const char *text);

/* Whether summary.csv has such a column, whatever the suite. */
bool parameter_is_column(const char *name);

/* As C and suites spell it. */
const char *parameter_type_name(parameter_type type);

/* The keyword or setting that `typed` may have been meant for, or NULL. */
const char *parameter_nearest_key(const char *typed, const platform *p);
