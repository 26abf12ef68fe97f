/* SPDX-License-Identifier: Apache-2.0 */
/* One boot of a target under the observer: load, configure, run, and hand over the link's bytes. */
#pragma once

#include "host/platform/platform.h"
#include "host/trace/filter.h"

#include <gio/gio.h>

typedef struct capture capture;

typedef struct {
    uint32_t address;
    GBytes *bytes;       /* What the file holds. */
    uint32_t size_bytes; /* In memory, where zeros follow `bytes`. */
} capture_segment;

typedef struct {
    const platform *platform;        /* With its simulator and settings chosen. */
    const capture_segment *segments; /* Loaded in order, so a later one patches an earlier one. */
    size_t segment_count;
    uint32_t entry;
    uint64_t limit_cycles;
    bool monitors;        /* The run needs an observer that has them. */
    int console_fd;       /* Takes the firmware's own output. */
    int wave_fd;          /* If above 0, a replayer reads its rows here, and nothing is loaded. */
    GCancellable *cancel; /* Ends the run early, with a whole stream; may be NULL. */
} capture_request;

typedef struct {
    uint32_t points;
    uint32_t ranges;
    uint32_t monitors;
} capture_capacity;

typedef enum {
    CAPTURE_EXITED,    /* The firmware ended, with `exit_code`. */
    CAPTURE_TRAPPED,   /* It took a trap that has no handler: `cause`, `pc` and `trap_value`. */
    CAPTURE_LIMIT,     /* It reached limit_cycles. */
    CAPTURE_CANCELLED, /* `cancel` fired. */
    CAPTURE_STOPPED,   /* On a board with no loader, the observer's stop input rose. */
} capture_ending;

/* What a run asked of the link to a board. All zeros in a simulator. */
typedef struct {
    uint64_t stream_bytes, lost_records;
    uint32_t baud;
    double load; /* The time that the stream took on the wire, over the time of the run. */
} capture_link;

typedef struct {
    capture_ending ending;
    uint64_t cycles;
    uint32_t exit_code, cause, pc, trap_value;
    capture_link link;
} capture_outcome;

/* Reaches the target, loads it and holds it in reset. Reports the observer's sizes. */
G_GNUC_WARN_UNUSED_RESULT capture *capture_open(const capture_request *request,
                                                capture_capacity *capacity, GError **error);

/* Has capture_run send `commands` too, which ask for `trailer_bytes` after the stream. Those go to
 * `trailer`, and not to the sink. Borrows both arrays. */
void capture_add(capture *c, const GByteArray *commands, size_t trailer_bytes, GByteArray *trailer);

/* Has capture_run leave the points to the firmware, which will send `commands`. Fails unless those
 * are just what `f` needs on this observer. */
G_GNUC_WARN_UNUSED_RESULT bool capture_await(capture *c, const filter *f, GBytes *commands,
                                             GError **error);

/* Takes the next bytes of the record stream. Returning false, with an error, ends the run. */
typedef bool capture_sink(void *context, const uint8_t *bytes, size_t size_bytes, GError **error);

/* Configures the observer, releases reset and runs to the end. Once for each capture. */
G_GNUC_WARN_UNUSED_RESULT bool capture_run(capture *c, const filter *f, capture_sink *sink,
                                           void *context, capture_outcome *outcome, GError **error);

/* Leaves no process behind. */
void capture_free(capture *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(capture, capture_free)
