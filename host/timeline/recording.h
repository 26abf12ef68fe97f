/* SPDX-License-Identifier: Apache-2.0 */
/* A stored trace with its image and watched objects, ready to be played any number of times. */
#pragma once

#include "host/timeline/timeline.h"
#include "host/trace/trace_file.h"

typedef struct recording recording;

/* Where a trace was taken. */
typedef struct {
    const char *platform_name;
    const char *platform_text; /* With its tap and settings, as a platform file. */
    uint32_t clock_hz;
    bool simulated;
} recording_origin;

typedef struct {
    const char *path; /* NULL for a nameless temporary file. */
    bool replace;
    /* NULL stores the image in the trace. Else the caller stores it, at this path from the
     * trace's folder, so that many traces can share it. */
    const char *image_file;
} recording_place;

/* Starts a trace, to be filled through recording_file. `setup`'s image and objects stay borrowed,
 * and must outlive the result; `f` is `setup`'s filter, and is taken over even on failure. */
G_GNUC_WARN_UNUSED_RESULT recording *recording_create(const recording_place *place,
                                                      const recording_origin *origin,
                                                      const timeline_setup *setup, filter *f,
                                                      GError **error);

/* How the ending of a run begins if its user cut it short. */
#define RECORDING_INTERRUPTED "the run was interrupted"

/* Stores how the run ended, in words. `failed` means that the firmware or a tool did. A trace that
 * has a path and holds its image is then on the disk; a result folder sees to its own. */
G_GNUC_WARN_UNUSED_RESULT bool recording_finish(recording *r, const char *ending, bool failed,
                                                GError **error);

G_GNUC_WARN_UNUSED_RESULT recording *recording_open(const char *path, GError **error);
void recording_free(recording *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recording, recording_free)

trace_file *recording_file(const recording *r);
const recording_origin *recording_origin_of(const recording *r);
const timeline_setup *recording_setup(const recording *r);

/* How the run ended, or NULL if the trace does not say. `failed` may be NULL. */
const char *recording_ending(const recording *r, bool *failed);

/* Streams the events into `sink`, in flat memory. It fails only if the file cannot be read, or its
 * records do not follow the code: loss and damage are events, and are counted in `summary`. That
 * holds all that any play of this recording has found, so a later one never loses a refusal. */
G_GNUC_WARN_UNUSED_RESULT bool recording_play(const recording *r, uint32_t wanted, event_sink *sink,
                                              void *context, timeline_summary *summary,
                                              GError **error);

/* The same, for a reader that shows single values or spans. A later record can put one in doubt, so
 * this looks ahead, at the cost of a pass, and gives those with no value and as unfinished. */
G_GNUC_WARN_UNUSED_RESULT bool recording_play_in_hindsight(const recording *r, uint32_t wanted,
                                                           event_sink *sink, void *context,
                                                           timeline_summary *summary,
                                                           GError **error);

/* Plays the trace once to learn all of its tasks and interrupts. A sink needs no such pass: the
 * setup's roster holds every index that an event has named so far. */
G_GNUC_WARN_UNUSED_RESULT const roster *recording_roster(const recording *r, GError **error);
