/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the link's bytes into events, as they come. */
#pragma once

#include "extract/selector.h"
#include "host/timeline/event.h"
#include "host/timeline/roster.h"
#include "host/trace/filter.h"

typedef struct kernel kernel;

/* What the selectors matched, but could not be counted. */
typedef struct {
    char **names; /* NULL if there are none. */
    char *reason; /* It lists them too. */
} timeline_refused;

/* What was watched, and how. All of it is borrowed. */
typedef struct {
    image *img;
    const code *code;
    const GPtrArray *objects; /* Of object. */
    const filter *filter;
    uint64_t first_cycle; /* The observer's time at the release of reset. */
    roster *roster;       /* Filled as events are made. A recording has its own; may be NULL. */
    uint32_t wait_states; /* Of memory at first: the parts of a burst are that much apart. */
    uint32_t wait_states_address; /* Where firmware changes them, or 0. */
    uint32_t dma_start;           /* A write there starts each job of another master; or 0. */
    const GArray *extents;        /* From join_needs_sources; a recording has its own. */
    uint32_t end_count;     /* Within the timeline: so many last objects are only ends of spans. */
    const kernel *kernel;   /* NULL if none is followed. */
    uint32_t claim_address; /* Its reads give interrupts their cause; or 0. */
    bool wants_interrupts;  /* For planning: though no code may be watched. */
    timeline_refused refused;
    uint64_t unsure_objects, torn_objects; /* From the summary of an earlier pass, or 0. */
} timeline_setup;

#define TIMELINE_USUAL_WAIT_STATES 10 /* For a platform that does not say. */
#define TIMELINE_POSTED_TRANSFERS 4U  /* How late a store can follow its retirement. */
#define TIMELINE_OBJECT_BIT(index) (UINT64_C(1) << (index) % 64)
#define TIMELINE_REASON_BYTES 512

/* How much of the run the events account for. timeline_add_pass must know each member. */
typedef struct {
    uint64_t end_cycle;
    uint64_t gaps;            /* Places where records were lost or damaged. */
    uint64_t lost_records;    /* In the gaps whose size is known. */
    uint64_t skipped_records; /* In the first gap, if a trigger or the flight recorder made it. */
    uint64_t damaged_gaps;    /* The gaps whose size is not. */
    uint64_t refused_calls; /* Left unfinished because control went where it cannot be followed. */
    char refusal[TIMELINE_REASON_BYTES]; /* The reason for the first of those. */
    uint64_t execless_calls;             /* Of those, the ones that lack only their exec. */
    bool ending_missing;                 /* The file does not say how the run ended. */
    uint64_t lost_frames; /* How often the places of watched locals could not be told. */
    char frame_refusal[TIMELINE_REASON_BYTES];
    uint64_t unsure_values;  /* How often the parts of a value could not be told to a statement. */
    uint64_t unsure_objects; /* The TIMELINE_OBJECT_BIT of whose they were, and of its spans. */
    uint64_t torn_objects;   /* Of those, whose earlier events may have borne torn values. */
    char value_refusal[TIMELINE_REASON_BYTES];
    /* Why the records cannot have come from this code on this platform, or "". */
    char mismatch[TIMELINE_REASON_BYTES];
    uint64_t unseen_switches; /* The kernel chose tasks, and no change of stack was seen. */
    const char *left_out;     /* The setup's reason for what it refused, or NULL. */
} timeline_summary;

typedef struct timeline timeline;

/* `wanted` holds the EVENT_BIT of each kind that the sink is to get. */
timeline *timeline_new(const timeline_setup *setup, uint32_t wanted, event_sink *sink,
                       void *context);
void timeline_free(timeline *t);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(timeline, timeline_free)

/* Takes the stream's next bytes, cut anywhere. Returns false once the sink wants no more. */
bool timeline_feed(timeline *t, const uint8_t *bytes, size_t size_bytes);

/* Says that the stream is over, and delivers the last events. Returns false, as timeline_feed
 * does, if the sink wanted no more. */
bool timeline_finish(timeline *t, timeline_summary *summary);

/* A pass learns only of what it wants, and as far as it gets. Adds what one more pass over the same
 * records has found to `all`, which starts at zero. */
void timeline_add_pass(timeline_summary *all, const timeline_summary *pass);

/* Fails with HOST_ERROR_INCOMPLETE, saying what is missing, unless the events are the whole run. */
G_GNUC_WARN_UNUSED_RESULT bool timeline_check_complete(const timeline_summary *summary,
                                                       GError **error);
