/* SPDX-License-Identifier: Apache-2.0 */
/* Runs one image on a target, under the observer, into a trace. */
#pragma once

#include "host/analysis/rules/live.h"
#include "host/chip/program.h"
#include "host/platform/capture.h"
#include "host/timeline/recording.h"

typedef struct {
    const platform *platform;
    /* Both must outlive the recording. Threads may share an image once code_of has been called. */
    image *img;
    const GPtrArray *objects;
    timeline_refused refused; /* See observe_drop_refused. */
    bool flow;
    bool own_points;    /* The firmware sets the points, which must be those for `objects`. */
    const char *kernel; /* As for profile_resolve: NULL picks it by the symbols. */
    bool tasks;         /* Follow tasks and interrupts in full, or refuse. */
    const capture_segment *patches; /* Loaded over the image. */
    size_t patch_count;
    uint64_t limit_cycles;
    bool limit_is_planned; /* Reaching the limit is the plan, not a hang. */
    int console_fd;
    int wave_fd;          /* See capture_request. */
    GCancellable *cancel; /* May be NULL. */
    recording_place place;
    live_check *rules;  /* May be NULL. It is started and fed; the caller finishes it. */
    chip_program *chip; /* May be NULL. It gets its report. */
} observe_request;

/* Returns NULL, and stores nothing, if the run could not start. Otherwise returns what was traced;
 * if the firmware or a tool then failed, `failure` says how, and is set as well. `outcome` may be
 * NULL, and is left alone if a tool failed. */
G_GNUC_WARN_UNUSED_RESULT recording *observe_run(const observe_request *request,
                                                 capture_outcome *outcome, GError **failure);

/* The points that a run would use on an observer of this size. The caller owns the result. */
G_GNUC_WARN_UNUSED_RESULT filter *observe_plan(const observe_request *request,
                                               const capture_capacity *capacity, GError **error);

/* Takes out of `objects` the functions that this platform's tap cannot count, unless one of the
 * selectors that is no glob names them. So go the inlined copies whose entries are uncertain,
 * if anything else is left; with `selectors` NULL, only they go. The caller owns the result's
 * parts. */
timeline_refused observe_drop_refused(const platform *p, image *img, const char *const *selectors,
                                      GPtrArray *objects);

/* Refuses an image that was built for another processor than the platform's. */
G_GNUC_WARN_UNUSED_RESULT bool observe_check_isa(const platform *p, const image *img,
                                                 GError **error);
