/* SPDX-License-Identifier: Apache-2.0 */
/* The Common Trace Format 1.8: one stream, whose clock counts cycles. */
#include "host/report/export/scene.h"
#include "host/report/markup.h"

#define MAGIC 0xC1FC1FC1U
#define HEADER_BYTES 44

/* An event's id is its mark_kind; the other forms of access follow those. */
enum {
    ID_SIGNED = MARK_END + 1,
    ID_REAL = ID_SIGNED + 2,
    IDS = ID_REAL + 2
};
enum {
    HAS_NAME = 1,
    HAS_VALUE = 2,
    HAS_EDGE = 4,
    HAS_ALL = 7
};

static const struct {
    const char *name;
    unsigned parts;
    const char *value; /* Its declaration. */
} EVENTS[IDS] = {
    [MARK_ENTER] = {"enter", HAS_NAME | HAS_EDGE, NULL},
    [MARK_EXIT] = {"exit", HAS_ALL, "u64 cycles"},
    [MARK_INTERRUPT] = {"interrupt", HAS_NAME | HAS_EDGE, NULL},
    [MARK_RESUME] = {"resume", HAS_ALL, "u64 cycles"},
    [MARK_SWITCH] = {"switch", HAS_EDGE, NULL},
    [MARK_RELEASE] = {"release", HAS_EDGE, NULL},
    [MARK_COMPLETE] = {"complete", HAS_VALUE | HAS_EDGE, "u64 cycles"},
    [MARK_BLOCK] = {"block", HAS_EDGE, NULL},
    [MARK_UNBLOCK] = {"unblock", HAS_EDGE, NULL},
    [MARK_READ] = {"read", HAS_ALL, "u64 value"},
    [MARK_WRITE] = {"write", HAS_ALL, "u64 value"},
    [MARK_HIT] = {"hit", HAS_NAME, NULL},
    [MARK_SPAN] = {"span", HAS_ALL, "u64 cycles"},
    [MARK_LOST] = {"lost", HAS_VALUE, "u64 records"},
    [MARK_END] = {"end", 0, NULL},
    [ID_SIGNED] = {"read", HAS_ALL, "s64 value"},
    [ID_SIGNED + 1] = {"write", HAS_ALL, "s64 value"},
    [ID_REAL] = {"read", HAS_ALL, "f64 value"},
    [ID_REAL + 1] = {"write", HAS_ALL, "f64 value"},
};

typedef struct {
    scene *scene;
    uint64_t first_cycle; /* Of the packet, which is all that the pen holds. */
    uint64_t discarded;
} writer;

static void write_metadata(const scene *s, FILE *out)
{
    g_autofree char *origin = scene_origin(s);
    fprintf(out,
            "/* CTF 1.8 */\n"
            "typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
            "typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
            "typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
            "typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
            "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
            "trace { major = 1; minor = 8; byte_order = le;\n"
            "    packet.header := struct { u32 magic; }; };\n"
            "env { tracer_name = \"bystander\"; origin = \"%s\"; };\n"
            "clock { name = soc; freq = %u; };\n"
            "typealias integer { size = 64; align = 8; signed = false; map = clock.soc.value; }"
            " := cycle;\n"
            "stream {\n"
            "    packet.context := struct { cycle timestamp_begin; cycle timestamp_end;\n"
            "        u64 content_size; u64 packet_size; u64 events_discarded; };\n"
            "    event.header := struct { u8 id; cycle timestamp; };\n"
            "};\n",
            origin, recording_origin_of(s->recording)->clock_hz);
    for (unsigned id = 0; id < IDS; id++) {
        unsigned parts = EVENTS[id].parts;
        bool access = id == MARK_READ || id == MARK_WRITE || id >= ID_SIGNED;
        fprintf(out, "event { name = \"%s\"; id = %u; fields := struct { string task;%s",
                EVENTS[id].name, id, parts & HAS_NAME ? " string name;" : "");
        if (parts & HAS_VALUE)
            fprintf(out, " %s;", EVENTS[id].value);
        if (parts & HAS_EDGE)
            fprintf(out, " enum : u8 { %s, %s, %s, %s } edge;", EDGE_NAMES[EDGE_SEEN],
                    EDGE_NAMES[EDGE_CUT], access ? "unknown" : EDGE_NAMES[EDGE_UNSEEN],
                    EDGE_NAMES[EDGE_CONTINUED]);
        fputs(" }; };\n", out);
    }
}

static inline char *put_64(char *at, uint64_t value)
{
    value = GUINT64_TO_LE(value);
    return put_bytes(at, &value, sizeof value);
}

static void end_packet(writer *w, uint64_t cycle)
{
    pen *p = &w->scene->pen;
    uint32_t magic = GUINT32_TO_LE(MAGIC);
    char *at = put_64(put_64(put_bytes(p->start, &magic, sizeof magic), w->first_cycle), cycle);
    put_64(put_64(put_64(at, 8 * pen_used(p)), 8 * pen_used(p)), w->discarded);
    pen_flush(p);
    w->first_cycle = cycle;
}

/* Returns the event's id. */
static unsigned type_access(const scene *s, const mark *m, uint64_t *value)
{
    const channel *c = s->channels->pdata[m->subject];
    unsigned write = m->kind == MARK_WRITE;
    if (!value_is_real(c->field))
        return c->field->is_signed ? ID_SIGNED + write : m->kind;
    double real = value_as_double(c->field, *value);
    memcpy(value, &real, sizeof real);
    return ID_REAL + write;
}

static void put_mark(void *context, const mark *m)
{
    writer *w = context;
    scene *s = w->scene;
    pen *p = &s->pen;
    if (m->cycle > s->request->last_cycle)
        return;
    unsigned id = m->kind, parts = EVENTS[id].parts;
    uint64_t value = m->edge == EDGE_UNSEEN ? 0 : m->value;
    const GPtrArray *labels = s->object_labels;
    if (id == MARK_INTERRUPT || id == MARK_RESUME) {
        labels = s->roster_labels;
    } else if (id == MARK_READ || id == MARK_WRITE) {
        labels = s->channel_labels;
        id = type_access(s, m, &value);
    }
    const label *task = scene_label(s, s->roster_labels, m->task);
    const label *name = parts & HAS_NAME ? scene_label(s, labels, m->subject) : task;
    char *at = pen_room(p, SCENE_MARK_BYTES + task->size_bytes + name->size_bytes);
    at += at == p->start ? HEADER_BYTES : 0;
    *at++ = (char)id;
    at = put_label(put_64(at, m->cycle), task);
    *at++ = '\0';
    if (parts & HAS_NAME) {
        at = put_label(at, name);
        *at++ = '\0';
    }
    if (parts & HAS_VALUE)
        at = put_64(at, value);
    if (parts & HAS_EDGE)
        *at++ = (char)m->edge;
    p->at = at;
    /* Readers place a loss between the end of one packet and that of the next. */
    if (G_UNLIKELY(m->kind >= MARK_LOST || pen_used(p) >= PEN_FLUSH_BYTES))
        end_packet(w, m->cycle);
    if (G_UNLIKELY(m->kind == MARK_LOST))
        w->discarded += MAX(m->value, 1);
}

bool ctf_write(scene *s, timeline_summary *summary, GError **error)
{
    writer w = {s, s->request->first_cycle, 0};
    s->escape = markup_visible;
    write_metadata(s, s->request->metadata);
    return scene_play(s, true, put_mark, &w, summary, error);
}
