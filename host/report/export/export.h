/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a trace in the formats of other tools, in flat memory. docs/exports.md describes each. */
#pragma once

#include "host/analysis/taskset.h"
#include "host/timeline/recording.h"

#include <stdio.h>

typedef enum {
    EXPORT_PERFETTO,
    EXPORT_CTF,
    EXPORT_VCD,
    EXPORT_BTF,
    EXPORT_GRASP,
    EXPORT_CHEDDAR,
} export_format;

typedef struct {
    export_format format;
    FILE *out;
    FILE *metadata;                   /* For CTF. The caller checks it for errors. */
    uint64_t first_cycle, last_cycle; /* The window; both belong to it. */
    uint64_t unit_cycles;             /* For Cheddar. If it is 0, it gets the unit chosen. */
    const taskset *tasks;             /* For Cheddar; NULL for all of the trace's. */
} export_request;

G_GNUC_WARN_UNUSED_RESULT bool export_write(const recording *r, export_request *request,
                                            timeline_summary *summary, GError **error);
