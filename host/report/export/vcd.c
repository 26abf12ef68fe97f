/* SPDX-License-Identifier: Apache-2.0 */
/* A value change dump, with a signal for each thing that the window shows. */
#include "host/report/export/scene.h"

#include <inttypes.h>

/* The signals of a group share a scope, and are found by their subject. */
typedef enum {
    RUNNING,
    JOB,
    BLOCKED,
    INTERRUPT,
    VALUE,
    READ,
    WRITE,
    HIT,
    SPAN,
    LOSS,
    GROUPS
} group;
static const char *const SCOPES[GROUPS] = {"running",   "jobs",  "blocked", "interrupts",
                                           "variables", "reads", "writes",  "lines",
                                           "spans",     "loss"};
enum {
    LOSS_GAPS,
    LOSS_RECORDS
};

#define CODE_BYTES 8

typedef struct {
    char code[CODE_BYTES]; /* " ID\n"; empty if there is no such signal. */
    uint32_t code_bytes;
    uint64_t count;
} wave;

typedef struct {
    scene *scene;
    time_scale scale;
    pen_clock clock;
    GArray *groups; /* Of GArray of wave. After the fixed groups come each task's calls. */
    uint32_t waves;
    bool writing; /* Else it only learns which signals there are. */
    uint64_t cycle;
} writer;

/* An escaped identifier holds any printable ASCII but a space. */
static char *identifier(const char *name)
{
    if (*name != '\0' && !g_ascii_isdigit(*name) &&
        name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")] == '\0')
        return g_strdup(name);
    g_autofree char *escaped = g_uri_escape_string(name, "[]():@", FALSE);
    return g_strconcat("\\", escaped, NULL);
}

static G_GNUC_NO_INLINE wave *add_wave(writer *w, guint number, guint subject)
{
    GArray **waves = SCENE_AT(w->groups, GArray *, number);
    if (*waves == NULL)
        *waves = g_array_new(FALSE, TRUE, sizeof(wave));
    wave *v = SCENE_AT(*waves, wave, subject);
    v->code[v->code_bytes++] = ' ';
    /* From % on, so that no code looks like a keyword or a time. */
    for (uint32_t rest = ++w->waves; rest > 0; rest /= '~' - '%' + 1)
        v->code[v->code_bytes++] = (char)('%' + rest % ('~' - '%' + 1));
    v->code[v->code_bytes++] = '\n';
    return v;
}

static inline wave *find_wave(const writer *w, guint number, guint subject)
{
    const GArray *waves =
        number < w->groups->len ? g_array_index(w->groups, GArray *, number) : NULL;
    wave *v = waves != NULL && subject < waves->len ? &g_array_index(waves, wave, subject) : NULL;
    return v != NULL && v->code_bytes > 0 ? v : NULL;
}

static inline wave *wave_at(writer *w, guint number, guint subject)
{
    wave *v = find_wave(w, number, subject);
    return G_LIKELY(v != NULL) ? v : add_wave(w, number, subject);
}

static inline void put_bits(const writer *w, const wave *v, uint64_t value)
{
    if (!w->writing)
        return;
    char *at = pen_room(&w->scene->pen, SCENE_MARK_BYTES);
    *at++ = 'b';
    for (int bit = 63 - __builtin_clzll(value | 1); bit >= 0; bit--)
        *at++ = (char)('0' + (value >> bit & 1));
    memcpy(at, v->code, CODE_BYTES);
    w->scene->pen.at = at + v->code_bytes;
}

static inline void count(writer *w, guint number, guint subject, uint64_t step)
{
    wave *v = wave_at(w, number, subject);
    v->count += w->writing ? step : 0;
    put_bits(w, v, v->count);
}

static void put_unknown(const writer *w, const wave *v, const channel *c)
{
    if (w->writing)
        pen_printf(&w->scene->pen, "%s%s", c != NULL && value_is_real(c->field) ? "rnan" : "bx",
                   v->code);
}

static unsigned width_of(const channel *c)
{
    return c->field->scale != 0 ? 64 : CLAMP(c->field->width_bits, 1, 64);
}

static void put_access(writer *w, const mark *m)
{
    const channel *c = w->scene->channels->pdata[m->subject];
    wave *v = wave_at(w, VALUE, m->subject);
    v->count = w->writing && m->edge != EDGE_UNSEEN;
    if (m->edge == EDGE_UNSEEN)
        put_unknown(w, v, c);
    else if (!value_is_real(c->field))
        put_bits(w, v, m->value & UINT64_MAX >> (64 - width_of(c)));
    else if (w->writing)
        pen_printf(&w->scene->pen, "r%.17g%s", value_as_double(c->field, m->value), v->code);
    if (m->edge != EDGE_CUT)
        count(w, m->kind == MARK_READ ? READ : WRITE, m->subject, 1);
}

static void put_loss(writer *w, const mark *m)
{
    count(w, LOSS, LOSS_GAPS, 1);
    count(w, LOSS, LOSS_RECORDS, m->value);
    for (guint i = 0; i < w->scene->channels->len; i++) {
        wave *v = find_wave(w, VALUE, i);
        if (v != NULL && v->count != 0) {
            put_unknown(w, v, w->scene->channels->pdata[i]);
            v->count = 0;
        }
    }
}

/* What the window's end cuts is left as it is. */
static G_GNUC_NO_INLINE void put_other(writer *w, const mark *m)
{
    bool begins = m->kind == MARK_INTERRUPT || m->kind == MARK_RELEASE || m->kind == MARK_BLOCK;
    uint64_t step = begins ? 1 : m->edge == EDGE_CUT ? 0 : UINT64_MAX;
    if (m->kind == MARK_INTERRUPT || m->kind == MARK_RESUME) {
        count(w, INTERRUPT, m->subject, step);
    } else if (m->kind == MARK_RELEASE || m->kind == MARK_COMPLETE) {
        count(w, JOB, m->task, step);
    } else if (m->kind == MARK_BLOCK || m->kind == MARK_UNBLOCK) {
        count(w, BLOCKED, m->task, step);
    } else if (m->kind == MARK_SWITCH) {
        if (m->subject != ROSTER_NONE)
            count(w, RUNNING, m->subject, UINT64_MAX);
        count(w, RUNNING, m->task, 1);
    } else if (m->kind == MARK_READ || m->kind == MARK_WRITE) {
        put_access(w, m);
    } else if (m->kind == MARK_HIT) {
        count(w, HIT, m->subject, 1);
    } else if (m->kind == MARK_SPAN && m->edge == EDGE_SEEN) {
        put_bits(w, wave_at(w, SPAN, m->subject), m->value);
    } else if (m->kind == MARK_SPAN) {
        put_unknown(w, wave_at(w, SPAN, m->subject), NULL);
    } else if (m->kind == MARK_LOST) {
        put_loss(w, m);
    }
}

static void put_mark(void *context, const mark *m)
{
    writer *w = context;
    if (m->cycle > w->scene->request->last_cycle)
        return;
    if (w->writing && m->cycle != w->cycle) {
        char *at = PUT(pen_room(&w->scene->pen, SCENE_MARK_BYTES), "#");
        w->scene->pen.at =
            PUT(put_time(at, &w->clock, time_scale_apply(&w->scale, m->cycle)), "\n");
        w->cycle = m->cycle;
    }
    if (m->kind > MARK_EXIT)
        put_other(w, m);
    else if (m->kind == MARK_ENTER || m->edge != EDGE_CUT)
        count(w, GROUPS + (guint)m->task, m->subject, m->kind == MARK_ENTER ? 1 : UINT64_MAX);
}

static void declare(const writer *w, guint number, guint subject, const wave *v)
{
    scene *s = w->scene;
    const GPtrArray *labels = number <= INTERRUPT ? s->roster_labels
                              : number <= WRITE   ? s->channel_labels
                                                  : s->object_labels;
    const char *name = number != LOSS         ? scene_label(s, labels, subject)->bytes
                       : subject == LOSS_GAPS ? "gaps"
                                              : "records";
    const channel *c = number == VALUE ? s->channels->pdata[subject] : NULL;
    unsigned width = c != NULL ? width_of(c) : number < INTERRUPT ? 1 : 64;
    bool real = c != NULL && value_is_real(c->field);
    pen_printf(&s->pen, "$var %s %u%.*s %s $end\n",
               real                                             ? "real"
               : (c != NULL ? c->field->is_signed : width != 1) ? "integer"
                                                                : "reg",
               real                                      ? 64
               : number == INTERRUPT || number >= GROUPS ? 32
                                                         : width,
               (int)v->code_bytes - 1, v->code, name);
}

static void put_header(writer *w)
{
    static const char *const units[] = {"s", "ms", "us", "ns", "ps"};
    scene *s = w->scene;
    g_autofree char *origin = scene_origin(s);
    unsigned unit = (w->scale.digits + 2) / 3;
    pen_printf(&s->pen,
               "$version Bystander $end\n$comment %s $end\n$timescale %.*s %s $end\n"
               "$scope module firmware $end\n",
               origin, (int)(3 * unit - w->scale.digits + 1), "100", units[unit]);
    for (guint number = 0; number < w->groups->len; number++) {
        const GArray *waves = g_array_index(w->groups, GArray *, number);
        if (waves == NULL)
            continue;
        if (number >= GROUPS)
            pen_printf(&s->pen, "$scope module calls $end\n");
        pen_printf(&s->pen, "$scope module %s $end\n",
                   number < GROUPS ? SCOPES[number]
                                   : scene_label(s, s->roster_labels, number - GROUPS)->bytes);
        for (guint i = 0; i < waves->len; i++)
            if (find_wave(w, number, i) != NULL)
                declare(w, number, i, find_wave(w, number, i));
        pen_printf(&s->pen, "$upscope $end\n%s", number >= GROUPS ? "$upscope $end\n" : "");
    }
    pen_printf(&s->pen, "$upscope $end\n$enddefinitions $end\n#%" PRIu64 "\n$dumpvars\n",
               time_scale_apply(&w->scale, w->cycle));
    for (guint number = 0; number < w->groups->len; number++) {
        const GArray *waves = g_array_index(w->groups, GArray *, number);
        for (guint i = 0; waves != NULL && i < waves->len; i++) {
            const wave *v = find_wave(w, number, i);
            if (v != NULL && (number == VALUE || number == SPAN))
                put_unknown(w, v, number == VALUE ? s->channels->pdata[i] : NULL);
            else if (v != NULL)
                put_bits(w, v, 0);
        }
    }
    pen_printf(&s->pen, "$end\n");
}

static void clear_group(void *element)
{
    g_clear_pointer((GArray **)element, g_array_unref);
}

bool vcd_write(scene *s, timeline_summary *summary, GError **error)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, TRUE, sizeof(GArray *));
    g_array_set_clear_func(groups, clear_group);
    writer w = {.scene = s,
                .scale = time_scale_of(s, 0, 12, 1),
                .groups = groups,
                .cycle = s->request->first_cycle};
    s->escape = identifier;
    /* With one task, the first play can do without the calls. */
    bool has_kernel = recording_setup(s->recording)->kernel != NULL;
    for (guint i = 0; !has_kernel && i < s->objects->len; i++)
        if (((const object *)s->objects->pdata[i])->kind == OBJECT_FUNCTION)
            add_wave(&w, GROUPS + ROSTER_MAIN, i);
    if (!scene_play(s, has_kernel, put_mark, &w, summary, error))
        return false;
    w.writing = true;
    put_header(&w);
    return scene_play(s, true, put_mark, &w, summary, error);
}
