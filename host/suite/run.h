/* SPDX-License-Identifier: Apache-2.0 */
/* Builds and runs a whole suite into a result folder. */
#pragma once

#include "host/platform/capture.h"
#include "host/results/folder.h"
#include "host/suite/suite.h"

#include <gio/gio.h>

#define RUN_MAX_BUILDS 100000

/* A suite's work. */
typedef struct {
    uint64_t builds, boots;
} run_size;

typedef enum {
    RUN_BUILDING,
    RUN_BOOTING,
} run_stage;

typedef struct {
    const suite *suite;
    folder *folder;
    unsigned jobs;
    unsigned shard,
        shards; /* Only every `shards`th boot, from number `shard` on; 0 and 0 for all. */
    GCancellable *cancel;
    /* Called from any thread, but from one at a time. `done` and `total` leave out the boots that
     * an earlier run did. */
    void (*progress)(void *context, run_stage stage, uint64_t done, uint64_t total);
    void (*warn)(void *context, const char *compiler_output);
    void *context;
    bool stop_on_fail;     /* A rule's failure ends the run, with HOST_ERROR_INCOMPLETE. */
    capture_link *busiest; /* Of the runs on a board; see execute_boot. */
} run_request;

/* Counts an image once, however many sweeps share it. Refuses more than RUN_MAX_BUILDS. */
G_GNUC_WARN_UNUSED_RESULT bool run_count(const suite *s, run_size *size, GError **error);

/* Builds every image before it touches earlier results, then does the boots that the folder lacks,
 * and, unless it is a shard, writes FOLDER_CONFIGURATIONS. A configuration that fails is a result,
 * and no error. */
G_GNUC_WARN_UNUSED_RESULT bool run_suite(const run_request *request, GError **error);
