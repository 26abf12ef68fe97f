/* SPDX-License-Identifier: Apache-2.0 */
/* Perfetto's protobuf trace: track events on one sequence. */
#include "host/report/export/scene.h"
#include "host/report/markup.h"

/* The numbers of fields, by message. */
enum {
    TRACE_PACKET = 1,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
    INTERNED_EVENT_NAMES = 2,
    INTERNED_NOTE_NAMES = 3,
    ENTRY_ID = 1,
    ENTRY_NAME = 2,
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    ITEM_NOTES = 4,
    ITEM_TYPE = 9,
    ITEM_NAME_ID = 10,
    ITEM_TRACK = 11,
    ITEM_NAME = 23,
    ITEM_INTEGER = 30,
    ITEM_REAL = 44,
    NOTE_NAME_ID = 1,
    NOTE_UNSIGNED = 3,
    NOTE_TEXT = 6,
};
enum {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2
};
enum {
    STATE_CLEARED = 1,
    STATE_NEEDED = 2
};
enum {
    BEGIN = 1,
    END = 2,
    INSTANT = 3,
    COUNTER = 4
};

typedef enum {
    NOTE_CYCLES = 1,
    NOTE_CYCLE,
    NOTE_EDGE,
    NOTE_RECORDS,
    NOTE_ACCESS,
    NOTES
} note;
static const char *const NOTE_NAMES[NOTES] = {NULL, "cycles", "cycle", "edge", "records", "access"};

/* A track's uuid is 1 + its class + CLASSES * its index. */
typedef enum {
    FIXED,
    CALLS,
    JOBS,
    OBJECT,
    CHANNEL,
    CLASSES
} track_class;
enum {
    ROOT,
    CPU,
    INTERRUPTS,
    LOSS,
    UNKNOWN
};
static const char *const FIXED_NAMES[] = {NULL, "CPU", "interrupts", "lost", "unknown values"};

typedef struct {
    scene *scene;
    pen *pen;
    time_scale scale;
    GArray *declared; /* Of bool, by uuid. */
    size_t packet, item;
} writer;

static inline char *put_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static inline char *put_number(char *at, unsigned field, uint64_t value)
{
    return put_varint(put_varint(at, field << 3 | WIRE_VARINT), value);
}

/* Leaves one byte for the length. */
static inline char *put_opening(char *at, unsigned field)
{
    return put_varint(at, field << 3 | WIRE_BYTES) + 1;
}

static inline void add_number(pen *p, unsigned field, uint64_t value)
{
    p->at = put_number(pen_room(p, SCENE_MARK_BYTES), field, value);
}

/* Returns what end_message takes. */
static inline size_t begin_message(pen *p, unsigned field)
{
    p->at = put_opening(pen_room(p, SCENE_MARK_BYTES), field);
    return pen_used(p);
}

static void end_message(pen *p, size_t start)
{
    char length[10];
    size_t size_bytes = pen_used(p) - start;
    size_t more_bytes = (size_t)(put_varint(length, size_bytes) - length) - 1;
    p->at = pen_room(p, more_bytes) + more_bytes;
    if (more_bytes > 0)
        memmove(p->start + start + more_bytes, p->start + start, size_bytes);
    memcpy(p->start + start - 1, length, more_bytes + 1);
}

static void add_text(pen *p, unsigned field, const char *text)
{
    size_t start = begin_message(p, field);
    p->at = put_bytes(pen_room(p, strlen(text)), text, strlen(text));
    end_message(p, start);
}

static void add_entry(pen *p, unsigned field, uint64_t id, const char *name)
{
    size_t entry = begin_message(p, field);
    add_number(p, ENTRY_ID, id);
    add_text(p, ENTRY_NAME, name);
    end_message(p, entry);
}

static void put_names(const writer *w)
{
    pen *p = w->pen;
    size_t packet = begin_message(p, TRACE_PACKET);
    add_number(p, PACKET_SEQUENCE, 1);
    add_number(p, PACKET_FLAGS, STATE_CLEARED);
    size_t interned = begin_message(p, PACKET_INTERNED);
    for (guint i = 0; i < w->scene->objects->len; i++)
        add_entry(p, INTERNED_EVENT_NAMES, i + 1,
                  scene_label(w->scene, w->scene->object_labels, i)->bytes);
    for (note n = NOTE_CYCLES; n < NOTES; n++)
        add_entry(p, INTERNED_NOTE_NAMES, n, NOTE_NAMES[n]);
    end_message(p, interned);
    end_message(p, packet);
}

static char *track_name(scene *s, track_class class, uint32_t index)
{
    if (class == FIXED)
        return index == ROOT ? scene_origin(s) : g_strdup(FIXED_NAMES[index]);
    const GPtrArray *labels = class == OBJECT    ? s->object_labels
                              : class == CHANNEL ? s->channel_labels
                                                 : s->roster_labels;
    return g_strconcat(scene_label(s, labels, index)->bytes,
                       class == CALLS  ? " calls"
                       : class == JOBS ? " jobs"
                                       : "",
                       NULL);
}

static G_GNUC_NO_INLINE void declare(const writer *w, track_class class, uint32_t index,
                                     uint32_t uuid)
{
    pen *p = w->pen;
    g_autofree char *name = track_name(w->scene, class, index);
    size_t packet = begin_message(p, TRACE_PACKET);
    add_number(p, PACKET_SEQUENCE, 1);
    size_t track = begin_message(p, PACKET_TRACK);
    add_number(p, TRACK_UUID, uuid);
    add_text(p, TRACK_NAME, name);
    if (uuid != 1)
        add_number(p, TRACK_PARENT, 1);
    if (class == CHANNEL)
        add_text(p, TRACK_COUNTER, "");
    end_message(p, track);
    end_message(p, packet);
    *SCENE_AT(w->declared, bool, uuid) = true;
}

static inline char *put_note(char *at, note name, uint64_t value)
{
    char *start = put_opening(at, ITEM_NOTES);
    at = put_number(put_number(start, NOTE_NAME_ID, name), NOTE_UNSIGNED, value);
    start[-1] = (char)(at - start);
    return at;
}

static void add_words(pen *p, note name, const char *text)
{
    size_t start = begin_message(p, ITEM_NOTES);
    add_number(p, NOTE_NAME_ID, name);
    add_text(p, NOTE_TEXT, text);
    end_message(p, start);
}

/* Leaves room for numbers to follow. */
static inline char *begin_item(writer *w, uint64_t cycle, unsigned type, track_class class,
                               uint32_t index)
{
    uint32_t uuid = 1 + class + CLASSES * index;
    if (G_UNLIKELY(uuid >= w->declared->len || !g_array_index(w->declared, bool, uuid)))
        declare(w, class, index, uuid);
    char *packet = put_opening(pen_room(w->pen, SCENE_MARK_BYTES), TRACE_PACKET);
    char *at = put_number(packet, PACKET_TIMESTAMP, time_scale_apply(&w->scale, cycle));
    at = put_number(put_number(at, PACKET_SEQUENCE, 1), PACKET_FLAGS, STATE_NEEDED);
    char *item = put_opening(at, PACKET_EVENT);
    at = put_number(put_number(item, ITEM_TYPE, type), ITEM_TRACK, uuid);
    if (w->scale.per_cycle == 0)
        at = put_note(at, NOTE_CYCLE, cycle);
    w->packet = (size_t)(packet - w->pen->start);
    w->item = (size_t)(item - w->pen->start);
    return at;
}

static inline void end_item(const writer *w, char *at, mark_edge edge)
{
    pen *p = w->pen;
    p->at = at;
    char *packet = p->start + w->packet, *item = p->start + w->item;
    if (G_LIKELY(edge == EDGE_SEEN && at - packet < 0x80)) {
        item[-1] = (char)(at - item);
        packet[-1] = (char)(at - packet);
        return;
    }
    if (edge != EDGE_SEEN)
        add_words(p, NOTE_EDGE, EDGE_NAMES[edge]);
    end_message(p, w->item);
    end_message(p, w->packet);
}

static char *name_item(const writer *w, char *at, const char *name)
{
    w->pen->at = at;
    add_text(w->pen, ITEM_NAME, name);
    return pen_room(w->pen, SCENE_MARK_BYTES);
}

static void begin_slice(writer *w, const mark *m, track_class class, uint32_t index,
                        const char *name)
{
    end_item(w, name_item(w, begin_item(w, m->cycle, BEGIN, class, index), name), m->edge);
}

static inline void end_slice(writer *w, const mark *m, track_class class, uint32_t index)
{
    char *at = begin_item(w, m->cycle, END, class, index);
    bool timed = m->edge == EDGE_SEEN && m->kind != MARK_UNBLOCK && m->kind != MARK_SWITCH &&
                 m->kind != MARK_END;
    end_item(w, timed ? put_note(at, NOTE_CYCLES, m->value) : at, m->edge);
}

static void put_access(writer *w, const mark *m)
{
    const channel *c = w->scene->channels->pdata[m->subject];
    pen *p = w->pen;
    if (m->edge == EDGE_UNSEEN) {
        const label *name = scene_label(w->scene, w->scene->channel_labels, m->subject);
        end_item(w, name_item(w, begin_item(w, m->cycle, INSTANT, FIXED, UNKNOWN), name->bytes),
                 EDGE_SEEN);
        return;
    }
    char *at = begin_item(w, m->cycle, COUNTER, CHANNEL, m->subject);
    if (value_is_real(c->field) || (!c->field->is_signed && m->value > INT64_MAX)) {
        double real = value_as_double(c->field, m->value);
        uint64_t bits = 0;
        memcpy(&bits, &real, sizeof bits);
        bits = GUINT64_TO_LE(bits);
        p->at = put_bytes(put_varint(at, ITEM_REAL << 3 | WIRE_64_BITS), &bits, sizeof bits);
    } else {
        p->at = put_number(at, ITEM_INTEGER, m->value);
    }
    if (m->kind == MARK_READ)
        add_words(p, NOTE_ACCESS, "read");
    end_item(w, p->at, m->edge);
}

/* Readers sort by time. Spans that overlap end together, so they nest. */
static void put_span(writer *w, const mark *m)
{
    const export_request *request = w->scene->request;
    uint64_t start = m->cycle - m->value;
    char *at = begin_item(w, MAX(start, request->first_cycle), BEGIN, OBJECT, m->subject);
    end_item(w, put_number(at, ITEM_NAME_ID, m->subject + 1U),
             start < request->first_cycle ? EDGE_CUT : EDGE_SEEN);
    mark end = *m;
    end.cycle = MIN(m->cycle, request->last_cycle);
    end.edge = end.cycle < m->cycle ? EDGE_CUT : m->edge;
    end_slice(w, &end, OBJECT, m->subject);
}

static G_GNUC_NO_INLINE void put_other(writer *w, const mark *m)
{
    scene *s = w->scene;
    char *at = NULL;
    switch (m->kind) {
    case MARK_INTERRUPT:
        begin_slice(w, m, FIXED, INTERRUPTS, scene_label(s, s->roster_labels, m->subject)->bytes);
        break;
    case MARK_RESUME:
        end_slice(w, m, FIXED, INTERRUPTS);
        break;
    case MARK_SWITCH:
        if (m->subject != ROSTER_NONE)
            end_slice(w, m, FIXED, CPU);
        begin_slice(w, m, FIXED, CPU, scene_label(s, s->roster_labels, m->task)->bytes);
        break;
    case MARK_END:
        end_slice(w, m, FIXED, CPU);
        break;
    case MARK_RELEASE:
    case MARK_BLOCK:
        begin_slice(w, m, JOBS, m->task, m->kind == MARK_BLOCK ? "blocked" : "job");
        break;
    case MARK_COMPLETE:
    case MARK_UNBLOCK:
        end_slice(w, m, JOBS, m->task);
        break;
    case MARK_HIT:
        at = begin_item(w, m->cycle, INSTANT, OBJECT, m->subject);
        end_item(w, put_number(at, ITEM_NAME_ID, m->subject + 1U), EDGE_SEEN);
        break;
    case MARK_SPAN:
        put_span(w, m);
        break;
    case MARK_LOST:
        at = name_item(w, begin_item(w, m->cycle, INSTANT, FIXED, LOSS), "lost");
        end_item(w, m->value > 0 ? put_note(at, NOTE_RECORDS, m->value) : at, EDGE_SEEN);
        break;
    default:
        put_access(w, m);
    }
}

static void put_mark(void *context, const mark *m)
{
    writer *w = context;
    if (m->kind == MARK_ENTER)
        end_item(w,
                 put_number(begin_item(w, m->cycle, BEGIN, CALLS, m->task), ITEM_NAME_ID,
                            m->subject + 1U),
                 m->edge);
    else if (m->kind == MARK_EXIT)
        end_slice(w, m, CALLS, m->task);
    else
        put_other(w, m);
}

bool perfetto_write(scene *s, timeline_summary *summary, GError **error)
{
    g_autoptr(GArray) declared = g_array_new(FALSE, TRUE, sizeof(bool));
    writer w = {s, &s->pen, time_scale_of(s, 9, 9, 1), declared, 0, 0};
    s->escape = markup_visible;
    put_names(&w);
    declare(&w, FIXED, ROOT, 1);
    return scene_play(s, true, put_mark, &w, summary, error);
}
