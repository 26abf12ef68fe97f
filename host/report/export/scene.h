/* SPDX-License-Identifier: Apache-2.0 */
/* What every export is made from: the events of a window as marks, with each beginning ended. */
#pragma once

#include "host/report/export/export.h"
#include "host/report/pen.h"

/* A mark needs no more room than this, besides its names. */
#define SCENE_MARK_BYTES 256

typedef enum {
    MARK_ENTER, /* `subject` is an object, as for an exit, a hit and a span. */
    MARK_EXIT,
    MARK_INTERRUPT, /* `subject` is in the roster, as for a resumption. */
    MARK_RESUME,
    MARK_SWITCH, /* To `task` from `subject`, which is ROSTER_NONE in the window's first mark. */
    MARK_RELEASE,
    MARK_COMPLETE,
    MARK_BLOCK,
    MARK_UNBLOCK,
    MARK_READ, /* `subject` is a channel, as for a write. */
    MARK_WRITE,
    MARK_HIT,
    MARK_SPAN, /* At its end, which may lie past the window. */
    MARK_LOST,
    MARK_END, /* Of the window. Only spans follow. */
} mark_kind;

typedef enum {
    EDGE_SEEN,
    EDGE_CUT,       /* It lies outside the window. Of a write: the value as the window opens. */
    EDGE_UNSEEN,    /* An unfinished call, interrupt, job or span; an unknown value. */
    EDGE_CONTINUED, /* The rest of an interrupt that a switch cut short. */
} mark_edge;

extern const char *const EDGE_NAMES[4];

typedef struct {
    uint64_t instance; /* How many calls of its function began before it. */
    uint32_t object;
    uint16_t owner; /* The task or the interrupt that made it. */
    bool suspended; /* For the format's own use. */
} open_call;

typedef struct {
    uint64_t cycle;
    uint64_t value;  /* As in the event. A length is the whole one, whatever the window. */
    open_call *call; /* Of an entry or an exit. */
    uint32_t subject;
    uint16_t task;
    mark_kind kind;
    mark_edge edge;
} mark;

/* One scalar of a variable, or the stack's lowest address. */
typedef struct {
    const value_field *field;
    uint32_t element;
    uint32_t index;
    char *name;
    bool known;
    uint64_t value;
} channel;

typedef struct {
    open_call *calls;
    size_t depth, room;
    bool in_job, blocked;
} task_state;

typedef struct scene scene;
typedef void mark_sink(void *context, const mark *m);

struct scene {
    const recording *recording;
    export_request *request;
    const GPtrArray *objects;
    const roster *roster;
    pen pen;
    char *(*escape)(const char *name); /* Makes the labels. */
    GPtrArray *object_labels, *roster_labels, *channel_labels;
    GPtrArray *channels; /* Of channel, in the order of their first access. */
    GHashTable *channel_set;
    GArray *tasks; /* Of task_state. A sink sees calls as they were before its mark. */
};

/* A format. It may play the scene twice to learn what to declare. */
typedef bool scene_writer(scene *s, timeline_summary *summary, GError **error);
scene_writer perfetto_write, ctf_write, vcd_write, btf_write, grasp_write, event_table_write;

/* Gives the window's marks in order, and flushes the pen between them. Channels and the roster keep
 * their indexes from one play to the next. Without `calls`, there are no entries and exits. */
G_GNUC_WARN_UNUSED_RESULT bool scene_play(scene *s, bool calls, mark_sink *sink, void *context,
                                          timeline_summary *summary, GError **error);

/* Makes the labels that are missing. */
void scene_name_all(scene *s);

static inline const label *scene_label(scene *s, const GPtrArray *labels, size_t index)
{
    if (G_UNLIKELY(index >= labels->len))
        scene_name_all(s);
    return labels->pdata[index];
}

/* Lengthens an array that clears its new elements, if need be, and returns an element. */
#define SCENE_AT(array, type, index)                                                               \
    (&g_array_index((index) < (array)->len ? (array) : g_array_set_size(array, (index) + 1U),      \
                    type, index))

/* An access's value as C prints it, or "unknown". The caller frees it. */
char *scene_value_text(const scene *s, const mark *m);

/* "reference; simulated; bus tap; 50000000 Hz", with nothing that needs escaping. The caller frees
 * it. */
char *scene_origin(const scene *s);

/* Turns cycles into a decimal unit of time. */
typedef struct {
    unsigned digits;    /* The unit is 10^-digits s. */
    uint64_t per_cycle; /* 0 unless a cycle is a whole number of units. */
    uint64_t per_second;
    uint32_t clock_hz;
} time_scale;

/* The longest unit, from `least_digits` on in steps of `step`, that a cycle is a whole number of;
 * or else that of `most_digits`. */
time_scale time_scale_of(const scene *s, unsigned least_digits, unsigned most_digits,
                         unsigned step);

/* Each time is rounded by itself, so no error builds up. */
static inline uint64_t time_scale_apply(const time_scale *t, uint64_t cycle)
{
    if (t->per_cycle != 0)
        return cycle * t->per_cycle;
    return (uint64_t)(((unsigned __int128)cycle * t->per_second + t->clock_hz / 2) / t->clock_hz);
}
