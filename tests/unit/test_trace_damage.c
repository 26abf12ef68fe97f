/* SPDX-License-Identifier: Apache-2.0 */
/* Each kept trace is cut at every byte, and changed in every byte. What it then gives must be in
 * the whole trace, must be all that the sound frames hold, and must be called incomplete. */
#include "host/error.h"
#include "host/timeline/recording.h"
#include "host/trace/wire_frame.h"
#include "host/version.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *name;
    size_t quick_stride; /* Without BYSTANDER_LONG, a longer trace gets only some of its bytes. */
} sample;

/* An event, with its task's address in place of an index that depends on what was seen. */
typedef struct {
    event e;
    uint32_t task_address;
} fact;

typedef struct {
    size_t end_offset; /* In the file. */
    uint64_t last_cycle;
} frame_end;

typedef struct {
    const uint8_t *bytes;
    size_t size_bytes, header_bytes;
    int fd; /* The copy that gets damaged. */
    char path[32];
    GArray *truth;  /* Of fact. */
    GArray *frames; /* Of frame_end. */
    bool has_tasks, unmarked;
} subject;

static bool collect(void *context, const event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_array_append_val(context, ((fact){.e = events[i]}));
    return true;
}

static GArray *play(const recording *r, GError **incomplete)
{
    GArray *facts = g_array_new(FALSE, FALSE, sizeof(fact));
    timeline_summary summary;
    g_autoptr(GError) error = NULL;
    if (!recording_play(r, EVENT_ALL | EVENT_FLOW, collect, facts, &summary, &error))
        g_error("%s", error->message);
    const roster *tasks = recording_setup(r)->roster;
    for (guint i = 0; i < facts->len; i++) {
        fact *f = &g_array_index(facts, fact, i);
        f->task_address =
            f->e.task < tasks->entries->len ? roster_at(tasks, f->e.task)->address : 0;
    }
    if (!timeline_check_complete(&summary, incomplete))
        g_assert_error(*incomplete, HOST_ERROR, HOST_ERROR_INCOMPLETE);
    return facts;
}

/* The other events say that something is not known. */
static bool claims(const fact *f)
{
    const event *e = &f->e;
    if (e->kind == EVENT_SWITCH)
        return f->task_address != 0;
    if (e->kind == EVENT_READ || e->kind == EVENT_WRITE)
        return !e->unknown;
    const uint32_t doubts = EVENT_BIT(EVENT_LOST) | EVENT_BIT(EVENT_END) |
                            EVENT_BIT(EVENT_ABANDON) | EVENT_BIT(EVENT_SPAN_CUT);
    bool valued = e->kind == EVENT_UNFINISHED || e->kind == EVENT_RESUME;
    return (EVENT_BIT(e->kind) & doubts) == 0 && (!valued || e->value != 0);
}

static bool agrees(const fact *given, const fact *truth)
{
    const event *a = &given->e, *b = &truth->e;
    if (a->object != b->object || (given->task_address != truth->task_address &&
                                   given->task_address != 0 && a->kind != EVENT_INTERRUPT))
        return false;
    if (a->kind == EVENT_UNFINISHED)
        return event_is_timed(b) && a->value == b->value;
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case EVENT_READ:
    case EVENT_WRITE:
        return a->field == b->field && a->element == b->element &&
               (a->unknown || a->value == b->value);
    case EVENT_EXIT:
        return a->value == b->value && a->exec_cycles == b->exec_cycles &&
               a->self_cycles == b->self_cycles;
    case EVENT_COMPLETE:
        return a->value == b->value && a->exec_cycles == b->exec_cycles;
    case EVENT_SWITCH:
    case EVENT_UNBLOCK:
        return true; /* The value is an index. */
    default:
        return a->value == b->value;
    }
}

/* Sets `found` for each true fact that was given. */
static void check_true(const subject *s, const GArray *given, bool *found, size_t offset)
{
    const fact *truth = &g_array_index(s->truth, fact, 0);
    size_t first = 0;
    uint64_t deepest = UINT64_MAX;
    for (guint i = 0; i < given->len; i++) {
        const fact *f = &g_array_index(given, fact, i);
        for (; first < s->truth->len && truth[first].e.cycle < f->e.cycle; first++)
            deepest = truth[first].e.kind == EVENT_DEEPER ? truth[first].e.value : deepest;
        if (f->e.kind == EVENT_DEEPER && f->e.value >= deepest)
            continue; /* The lowest that was seen, as `max` is the longest. */
        size_t k = first;
        while (k < s->truth->len && truth[k].e.cycle == f->e.cycle &&
               (found[k] || !agrees(f, &truth[k])))
            k++;
        if (k < s->truth->len && truth[k].e.cycle == f->e.cycle)
            found[k] = true;
        else if (claims(f))
            g_error("damage at byte %zu gives a false event of kind %d at cycle %" G_GUINT64_FORMAT
                    ", with the value %" G_GUINT64_FORMAT,
                    offset, f->e.kind, f->e.cycle, f->e.value);
    }
}

static bool is_same_access(const event *a, const event *b)
{
    return a->kind == b->kind && a->object == b->object && a->field == b->field &&
           a->element == b->element;
}

/* A part of a value stands for the true access that it led up to. None may be counted twice. */
static void check_counted_once(const subject *s, const GArray *given, size_t offset)
{
    const fact *truth = &g_array_index(s->truth, fact, 0);
    g_autofree bool *counted = g_new0(bool, s->truth->len);
    size_t first = 0;
    for (guint i = 0; i < given->len; i++) {
        const event *e = &g_array_index(given, fact, i).e;
        if (e->kind != EVENT_READ && e->kind != EVENT_WRITE)
            continue;
        while (first < s->truth->len && truth[first].e.cycle < e->cycle)
            first++;
        size_t k = first;
        while (k < s->truth->len && !is_same_access(e, &truth[k].e))
            k++;
        if (k == s->truth->len || counted[k])
            g_error("damage at byte %zu adds an access at cycle %" G_GUINT64_FORMAT, offset,
                    e->cycle);
        counted[k] = true;
    }
}

/* Only calls that touch the damaged frame may be missing. With tasks, so may those before the next
 * switch; on an unmarked core, those before the next jump whose origin is known. */
static void check_all_given(const subject *s, const bool *found, size_t offset, bool cut)
{
    uint64_t from = 0, to = UINT64_MAX;
    for (guint i = 0; i < s->frames->len && to == UINT64_MAX; i++) {
        const frame_end *f = &g_array_index(s->frames, frame_end, i);
        if (f->end_offset <= offset)
            from = f->last_cycle + (i + 1 == s->frames->len);
        else if (!cut)
            to = f->last_cycle;
    }
    uint64_t resumed = s->has_tasks || s->unmarked ? UINT64_MAX : to;
    for (guint i = 0; i < s->truth->len; i++) {
        const event *e = &g_array_index(s->truth, fact, i).e;
        uint64_t start = e->kind == EVENT_EXIT ? e->cycle - e->value : e->cycle;
        bool owed = e->kind == EVENT_ENTER || e->kind == EVENT_EXIT || e->kind == EVENT_HIT;
        if (owed && !found[i] && (e->cycle < from || start > resumed))
            g_error("damage at byte %zu loses the event of kind %d at cycle %" G_GUINT64_FORMAT,
                    offset, e->kind, e->cycle);
        if ((s->unmarked || e->kind == EVENT_SWITCH) && found[i] && e->cycle > to)
            resumed = MIN(resumed, e->cycle);
    }
}

static void check_damaged(const subject *s, size_t offset, bool cut)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(recording) r = recording_open(s->path, &error);
    if (offset < s->header_bytes) {
        g_assert_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT);
        return;
    }
    g_assert_no_error(error);
    g_autoptr(GArray) given = play(r, &error);
    g_assert_nonnull(error);
    g_assert_nonnull(strstr(error->message, "cut or damaged"));
    g_autofree bool *found = g_new0(bool, s->truth->len);
    check_true(s, given, found, offset);
    check_counted_once(s, given, offset);
    check_all_given(s, found, offset, cut);
}

static GArray *find_frames(const subject *s, const recording *r)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(frame_end));
    size_t end = s->header_bytes + trace_file_stream_bytes(recording_file(r));
    wire_hints *hints = wire_hints_new(recording_setup(r)->filter);
    g_autofree record *records = g_new(record, WIRE_FRAME_RECORDS);
    for (frame_end at = {s->header_bytes, 0}; at.end_offset < end;) {
        wire_frame frame;
        g_assert_true(wire_frame_read(hints, s->bytes + at.end_offset, records, &frame));
        at.end_offset += frame.size_bytes;
        for (size_t i = 0; i < frame.count; i++)
            at.last_cycle = MAX(at.last_cycle, records[i].cycle);
        g_array_append_val(frames, at);
    }
    wire_hints_free(hints);
    return frames;
}

/* The first line, and two blocks. */
static size_t measure_header(const uint8_t *bytes)
{
    size_t offset = strcspn((const char *)bytes, "\n") + 1;
    for (int i = 0; i < 2; i++) {
        uint32_t length = 0;
        memcpy(&length, bytes + offset, sizeof length);
        offset += sizeof length + GUINT32_FROM_LE(length);
    }
    return offset;
}

static void put_byte(const subject *s, size_t offset, uint8_t byte)
{
    g_assert_cmpint(pwrite(s->fd, &byte, 1, (off_t)offset), ==, 1);
}

static void test_every_byte(const void *data)
{
    const sample *which = data;
    g_autofree char *name = g_strconcat(which->name, ".trace", NULL);
    const char *path = g_test_get_filename(G_TEST_DIST, "kept", BYSTANDER_VERSION, name, NULL);
    subject s = {.fd = memfd_create("trace", MFD_CLOEXEC)};
    g_autofree char *content = NULL;
    g_assert_true(g_file_get_contents(path, &content, &s.size_bytes, NULL));
    s.bytes = (const uint8_t *)content;
    s.header_bytes = measure_header(s.bytes);
    g_snprintf(s.path, sizeof s.path, "/proc/self/fd/%d", s.fd);
    g_assert_cmpint(write(s.fd, content, s.size_bytes), ==, (ssize_t)s.size_bytes);

    g_autoptr(recording) r = recording_open(path, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) truth = s.truth = play(r, &error);
    g_assert_no_error(error);
    g_autoptr(GArray) frames = s.frames = find_frames(&s, r);
    g_assert_cmpuint(frames->len, >=, 3);
    s.unmarked = recording_setup(r)->filter->core.unmarked;
    s.has_tasks = recording_setup(r)->kernel != NULL;

    bool all = g_strcmp0(g_getenv("BYSTANDER_LONG"), "1") == 0;
    size_t stride = all ? 1 : which->quick_stride;
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (size_t offset = 0; offset < s.size_bytes; offset += stride) {
        int bits = offset % 2 ? 1 << g_rand_int_range(dice, 0, 8) : g_rand_int_range(dice, 1, 256);
        put_byte(&s, offset, (uint8_t)(s.bytes[offset] ^ bits));
        check_damaged(&s, offset, false);
        put_byte(&s, offset, s.bytes[offset]);
    }
    for (size_t offset = s.size_bytes; offset >= stride;) {
        offset -= stride;
        g_assert_cmpint(ftruncate(s.fd, (off_t)offset), ==, 0);
        check_damaged(&s, offset, true);
    }
    close(s.fd);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    static const sample samples[] = {
        {"calls", 1}, {"values", 1}, {"tasks", 3}, {"locals", 29}, {"flow", 7}, {"unmarked", 7},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autofree char *name = g_strconcat("/trace-damage/", samples[i].name, NULL);
        g_test_add_data_func(name, &samples[i], test_every_byte);
    }
    return g_test_run();
}
