/* SPDX-License-Identifier: Apache-2.0 */
/* The result folder. Every file in it appears whole, by a rename. */
#pragma once

#include "host/trace/trace_file.h"

#include <stdio.h>

#define FOLDER_VERSION 1
#define FOLDER_MAX_SHARDS 100000
#define FOLDER_MANIFEST "result.json"
#define FOLDER_SUITE "suite.txt"
#define FOLDER_HOST "host.json"
#define FOLDER_CONTENTS "contents_sha1" /* The member of a shard's FOLDER_HOST that covers it. */
#define FOLDER_CONFIGURATIONS "configurations.jsonl"
#define FOLDER_SUMMARY "summary.csv"
#define FOLDER_ANOMALIES "anomalies.csv"
#define FOLDER_BUILDS "builds"

/* What becomes of results that are there already. */
typedef enum {
    FOLDER_KEEP, /* They are an error. */
    FOLDER_REPLACE,
    FOLDER_RESUME,
} folder_mode;

typedef struct folder folder;

/* Refuses a name for a sweep's folder that is taken, or would lead out of the result folder. */
G_GNUC_WARN_UNUSED_RESULT bool folder_check_name(const char *name, GError **error);

/* Makes or finds the folder, and locks it against other runs. Earlier results stay untouched until
 * folder_commit. A folder that holds anything else and no results is refused in every mode. */
G_GNUC_WARN_UNUSED_RESULT folder *folder_open(const char *path, folder_mode mode, GError **error);

/* Unlocks it, and removes it if it was made for nothing. */
void folder_free(folder *f);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(folder, folder_free)

/* The path of a file in it, or its own for NULL. The caller frees it. */
char *folder_path(const folder *f, const char *name);

/* The path of a file of the boot that starts at `configuration`, in the result folder `path`. */
char *folder_boot_path(const char *path, const char *sweep_folder, uint64_t configuration,
                       const char *suffix);

/* Removes a folder and all in it, and follows no link. */
bool folder_remove_tree(const char *path, GError **error);

/* An empty folder, by its absolute path, that folder_commit turns into FOLDER_BUILDS. */
const char *folder_staging(const folder *f);

/* The absolute path for a scratch folder. What a killed run left there has been removed. */
const char *folder_scratch(const folder *f);

/* Starts the results that `manifest` describes; each of its "sweeps" names its "results" folder.
 * To be resumed, earlier results must have the same manifest. */
G_GNUC_WARN_UNUSED_RESULT bool folder_commit(folder *f, json_t *manifest, GError **error);

/* Waits until all that was written to it is on the disk. */
G_GNUC_WARN_UNUSED_RESULT bool folder_sync(const folder *f, GError **error);

/* Reads the manifest of the result folder at `path`. Refuses a later version, and any change. */
G_GNUC_WARN_UNUSED_RESULT json_t *folder_read_manifest(const char *path, GError **error);

/* The first member in which two manifests differ, or NULL. */
const char *folder_difference(json_t *manifest, json_t *other);

/* The sweeps' folders that a manifest names, each once. The strings stay the manifest's. */
GPtrArray *folder_sweep_names(const json_t *manifest);
