/* SPDX-License-Identifier: Apache-2.0 */
/* Sets the scene for a format, and holds what the formats share. */
#include "host/report/export/scene.h"

#include <errno.h>

const char *const EDGE_NAMES[] = {[EDGE_SEEN] = "seen",
                                  [EDGE_CUT] = "cut",
                                  [EDGE_UNSEEN] = "unfinished",
                                  [EDGE_CONTINUED] = "continued"};

static void add_label(const scene *s, GPtrArray *labels, const char *name)
{
    g_autofree char *escaped = s->escape(name);
    g_ptr_array_add(labels, label_new(escaped));
}

void scene_name_all(scene *s)
{
    for (guint i = s->object_labels->len; i < s->objects->len; i++)
        add_label(s, s->object_labels, ((const object *)s->objects->pdata[i])->name);
    for (guint i = s->roster_labels->len; i < s->roster->entries->len; i++)
        add_label(s, s->roster_labels, roster_at(s->roster, i)->name);
    for (guint i = s->channel_labels->len; i < s->channels->len; i++)
        add_label(s, s->channel_labels, ((const channel *)s->channels->pdata[i])->name);
}

char *scene_value_text(const scene *s, const mark *m)
{
    if (m->edge == EDGE_UNSEEN)
        return g_strdup("unknown");
    GString *text = g_string_new(NULL);
    value_append(text, ((const channel *)s->channels->pdata[m->subject])->field, m->value,
                 recording_setup(s->recording)->img);
    return g_string_free(text, FALSE);
}

char *scene_origin(const scene *s)
{
    const recording_origin *origin = recording_origin_of(s->recording);
    g_autofree char *name = g_uri_escape_string(origin->platform_name, NULL, FALSE);
    g_autoptr(GString) text = g_string_new(name);
    g_string_replace(text, "--", "-%2D", 0); /* It may stand in a comment of XML. */
    return g_strdup_printf(
        "%s; %s; %s tap; %u Hz", text->str, origin->simulated ? "simulated" : "on a board",
        FILTER_TAP_NAMES[recording_setup(s->recording)->filter->tap], origin->clock_hz);
}

time_scale time_scale_of(const scene *s, unsigned least_digits, unsigned most_digits, unsigned step)
{
    time_scale t = {.per_second = 1, .clock_hz = recording_origin_of(s->recording)->clock_hz};
    for (; t.digits < most_digits; t.digits++, t.per_second *= 10)
        if (t.digits >= least_digits && t.digits % step == 0 && t.per_second % t.clock_hz == 0)
            break;
    t.per_cycle = t.per_second % t.clock_hz == 0 ? t.per_second / t.clock_hz : 0;
    return t;
}

static guint hash_channel(const void *data)
{
    const channel *c = data;
    return g_direct_hash(c->field) * 31 + c->element;
}

static gboolean same_channel(const void *a, const void *b)
{
    const channel *x = a, *y = b;
    return x->field == y->field && x->element == y->element;
}

static void free_channel(void *data)
{
    g_free(((channel *)data)->name);
    g_free(data);
}

static void clear_task(void *data)
{
    g_free(((task_state *)data)->calls);
}

static void clear_scene(scene *s)
{
    g_free(s->pen.start);
    g_ptr_array_unref(s->object_labels);
    g_ptr_array_unref(s->roster_labels);
    g_ptr_array_unref(s->channel_labels);
    g_hash_table_unref(s->channel_set);
    g_ptr_array_unref(s->channels);
    g_array_unref(s->tasks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scene, clear_scene)

bool export_write(const recording *r, export_request *request, timeline_summary *summary,
                  GError **error)
{
    static scene_writer *const writers[] = {
        [EXPORT_PERFETTO] = perfetto_write, [EXPORT_CTF] = ctf_write,
        [EXPORT_VCD] = vcd_write,           [EXPORT_BTF] = btf_write,
        [EXPORT_GRASP] = grasp_write,       [EXPORT_CHEDDAR] = event_table_write};
    const timeline_setup *setup = recording_setup(r);
    request->first_cycle = MIN(MAX(request->first_cycle, setup->first_cycle), request->last_cycle);
    /* The code that runs from reset may get its task's name only later. */
    if (setup->kernel != NULL && recording_roster(r, error) == NULL)
        return false;
    g_auto(scene) s = {.recording = r,
                       .request = request,
                       .objects = setup->objects,
                       .roster = setup->roster,
                       .pen = {.out = request->out},
                       .object_labels = g_ptr_array_new_with_free_func(g_free),
                       .roster_labels = g_ptr_array_new_with_free_func(g_free),
                       .channel_labels = g_ptr_array_new_with_free_func(g_free),
                       .channels = g_ptr_array_new_with_free_func(free_channel),
                       .channel_set = g_hash_table_new(hash_channel, same_channel),
                       .tasks = g_array_new(FALSE, TRUE, sizeof(task_state))};
    g_array_set_clear_func(s.tasks, clear_task);
    pen_grow(&s.pen, PEN_FLUSH_BYTES);
    if (!writers[request->format](&s, summary, error))
        return false;
    pen_flush(&s.pen);
    int failure = s.pen.failure == 0 && fflush(request->out) != 0 ? errno : s.pen.failure;
    if (failure != 0)
        g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(failure),
                    "cannot write the export: %s", g_strerror(failure));
    return failure == 0;
}
