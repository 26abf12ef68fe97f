/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a finished result folder, in flat memory. docs/results.md specifies every member. */
#pragma once

#include "host/results/folder.h"

typedef struct results results;

/* Refuses what is no result folder, is of a later version, is unfinished or is a single shard. */
G_GNUC_WARN_UNUSED_RESULT results *results_open(const char *path, GError **error);
void results_free(results *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(results, results_free)

/* FOLDER_MANIFEST. Borrowed. */
json_t *results_manifest(const results *r);
uint64_t results_count(const results *r);

/* Takes a line of FOLDER_CONFIGURATIONS, and the manifest's entry for its sweep. Both are borrowed.
 * Returning false says that it wants no more. */
typedef bool results_sink(void *context, json_t *configuration, json_t *sweep_entry);

/* Gives each configuration in order. It may be called any number of times. */
G_GNUC_WARN_UNUSED_RESULT bool results_each(const results *r, results_sink *sink, void *context,
                                            GError **error);

/* The path of a file of the configuration's boot: "trace", "samples.csv" or "console.txt". */
char *results_boot_path(const results *r, const json_t *configuration, const json_t *sweep_entry,
                        const char *suffix);

/* A member of an object: NULL or 0 if it is missing. */
const char *results_text(const json_t *object, const char *key);
json_int_t results_integer(const json_t *object, const char *key);

/* "suite.sweep SIZE=64 cache=on", with the parameters that vary, `except` (or NULL) aside. */
char *results_label(const results *r, const json_t *configuration, const char *except);

/* One parameter's part of that: " SIZE=64". */
void results_append_parameter(GString *label, const char *name, const json_t *value);

/* An exact statistic: sum / count. A count of 0 means that there is none. */
typedef struct {
    __extension__ __int128 sum;
    uint64_t count;
} results_figure;

/* samples, min, mean, p99, max, cold, baseline and normalized; ends with NULL. */
extern const char *const results_statistics[];

/* One of those, for the configuration's `series`; 0 is benchmarked_code. */
results_figure results_statistic(const json_t *configuration, size_t series, const char *name);

/* NAN if there is none. */
double results_real(results_figure figure);
