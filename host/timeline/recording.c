/* SPDX-License-Identifier: Apache-2.0 */
/* A stored trace with its image and watched objects. */
#include "host/timeline/recording.h"

#include "host/error.h"
#include "host/platform/platform.h"
#include "host/timeline/description.h"
#include "host/timeline/join_needs.h"
#include "host/timeline/kernel.h"

#define CHUNK_BYTES ((size_t)1 << 17)
#define ACCESSES (EVENT_BIT(EVENT_READ) | EVENT_BIT(EVENT_WRITE))

typedef struct {
    timeline_summary all; /* Of the plays so far. */
    bool saw_accesses;    /* One of them gave all. */
} findings;

struct recording {
    trace_file *file;
    recording_origin origin; /* Its strings belong to the file's description. */
    timeline_setup setup;
    filter *filter;
    kernel *kernel;
    GArray *extents;
    findings *found;
    bool stands_alone; /* It is being written, to a path, with its image. */
    image *own_image;  /* These two only if it was opened. */
    GPtrArray *own_objects;
};

static bool take_origin(recording *r)
{
    json_int_t clock_hz = 0;
    int simulated = 0;
    if (json_unpack(trace_file_description(r->file), "{s{ss ss sI sb}}", "platform", "name",
                    &r->origin.platform_name, "text", &r->origin.platform_text, "clock_hz",
                    &clock_hz, "simulated", &simulated) != 0 ||
        clock_hz <= 0 || clock_hz > UINT32_MAX)
        return false;
    r->origin.clock_hz = (uint32_t)clock_hz;
    r->origin.simulated = simulated != 0;
    return true;
}

static json_t *of_refused(const timeline_refused *refused)
{
    json_t *names = json_array();
    for (char **name = refused->names; *name != NULL; name++)
        json_array_append_new(names, description_of_text(*name));
    return json_pack("{so so}", "names", names, "reason", description_of_text(refused->reason));
}

static bool take_refused(recording *r)
{
    json_t *value = json_object_get(trace_file_description(r->file), "refused");
    json_t *names = NULL;
    const char *reason = NULL;
    if (value == NULL || json_unpack(value, "{so ss}", "names", &names, "reason", &reason) != 0)
        return value == NULL;
    r->setup.refused =
        (timeline_refused){g_new0(char *, json_array_size(names) + 1), g_strdup(reason)};
    for (size_t i = 0; i < json_array_size(names); i++) {
        r->setup.refused.names[i] = g_strdup(json_string_value(json_array_get(names, i)));
        if (r->setup.refused.names[i] == NULL)
            return false;
    }
    return true;
}

#define EXTENT_SINGLE (1U << 16)

static json_t *of_extents(const GArray *all)
{
    json_t *list = json_array();
    for (guint i = 0; i < all->len; i++) {
        const extent *e = &g_array_index(all, extent, i);
        uint32_t facts =
            e->whole_bits | (uint32_t)e->most_bits << 8 | (e->single ? EXTENT_SINGLE : 0);
        json_array_append_new(list, description_of_triple(e->first, e->last, facts));
    }
    return list;
}

static bool take_extents(recording *r)
{
    json_t *list = json_object_get(trace_file_description(r->file), "extents");
    r->setup.extents = r->extents = g_array_new(FALSE, FALSE, sizeof(extent));
    extent e = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        uint32_t before = e.last;
        uint32_t facts = 0;
        if (!description_to_triple(json_array_get(list, i), &e.first, &e.last, &facts) ||
            e.first < before || e.last < e.first || facts >= 2 * EXTENT_SINGLE)
            return false;
        e = (extent){e.first, e.last, (uint8_t)facts, (uint8_t)(facts >> 8),
                     facts >= EXTENT_SINGLE};
        g_array_append_val(r->extents, e);
    }
    return list == NULL || json_is_array(list);
}

recording *recording_create(const recording_place *place, const recording_origin *origin,
                            const timeline_setup *setup, filter *f, GError **error)
{
    g_autoptr(recording) r = g_new0(recording, 1);
    r->found = g_new0(findings, 1);
    r->stands_alone = place->path != NULL && place->image_file == NULL;
    r->filter = f;
    r->setup = *setup;
    r->setup.refused = (timeline_refused){0}; /* It gets its own copy. */
    r->setup.roster = roster_new();

    GBytes *elf = image_bytes(setup->img);
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, elf);
    g_autofree char *name = g_path_get_basename(image_name(setup->img));
    g_autoptr(json_t) description = json_pack(
        "{s{so so sI sb} s{so ss so*} sI so so}", "platform", "name",
        description_of_text(origin->platform_name), "text",
        description_of_text(origin->platform_text), "clock_hz", (json_int_t)origin->clock_hz,
        "simulated", origin->simulated, "image", "name", description_of_text(name), "sha256", hash,
        "file", place->image_file != NULL ? description_of_text(place->image_file) : NULL,
        "first_cycle", (json_int_t)setup->first_cycle, "objects",
        description_of_objects(setup->objects), "filter", description_of_filter(f));
    json_object_set_new(
        description, "wait_states",
        json_pack("[II]", (json_int_t)setup->wait_states, (json_int_t)setup->wait_states_address));
    if (setup->kernel != NULL) {
        r->setup.kernel = r->kernel = kernel_copy(setup->kernel);
        json_object_set_new(description, "kernel", kernel_to_json(setup->kernel));
    }
    if (setup->refused.names != NULL)
        json_object_set_new(description, "refused", of_refused(&setup->refused));
    if (setup->claim_address != 0)
        json_object_set_new(description, "claim", json_integer(setup->claim_address));
    if (setup->dma_start != 0)
        json_object_set_new(description, "dma_start", json_integer(setup->dma_start));
    r->setup.filter = f;
    r->setup.extents = r->extents = join_needs_sources(&r->setup);
    if (r->extents != NULL)
        json_object_set_new(description, "extents", of_extents(r->extents));
    r->file = trace_file_create(place->path, place->replace, description,
                                place->image_file == NULL ? elf : NULL, error);
    if (r->file == NULL)
        return NULL;
    bool sound = take_origin(r) && take_refused(r);
    g_assert(sound);
    return g_steal_pointer(&r);
}

bool recording_finish(recording *r, const char *ending, bool failed, GError **error)
{
    g_autoptr(json_t) value =
        json_pack("{so sb}", "ending", description_of_text(ending), "failed", failed);
    return trace_file_finish(r->file, value, error) &&
           (!r->stands_alone || trace_file_sync(r->file, error));
}

static image *load_shared_image(const char *trace_path, const char *file, const char *hash,
                                GError **error)
{
    g_autofree char *folder = g_path_get_dirname(trace_path);
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autoptr(image) img = image_load(path, error);
    if (img == NULL) {
        g_prefix_error(error, "%s keeps its image in its result folder: ", trace_path);
        return NULL;
    }
    g_autofree char *found = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, image_bytes(img));
    if (strcmp(found, hash) != 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is not the image that %s was taken from: restore it, or run again", path,
                    trace_path);
        return NULL;
    }
    return g_steal_pointer(&img);
}

/* The numbers that the setup takes as they are. */
static bool take_numbers(recording *r)
{
    json_int_t first_cycle = 0, waits = 0, waits_address = 0, claim = 0, dma_start = 0;
    if (json_unpack(trace_file_description(r->file), "{sI s[II] s?I s?I}", "first_cycle",
                    &first_cycle, "wait_states", &waits, &waits_address, "claim", &claim,
                    "dma_start", &dma_start) != 0 ||
        (uint64_t)(first_cycle | waits | waits_address | claim | dma_start) > UINT32_MAX)
        return false;
    r->setup.first_cycle = (uint64_t)first_cycle;
    r->setup.wait_states = (uint32_t)waits;
    r->setup.wait_states_address = (uint32_t)waits_address;
    r->setup.claim_address = (uint32_t)claim;
    r->setup.dma_start = (uint32_t)dma_start;
    return true;
}

/* The member that the platform's text contradicts, or NULL. Only the commands that need more of
 * that text refuse one that they cannot read. */
static const char *against_platform(const recording *r)
{
    g_autoptr(platform) p = platform_from_text(r->origin.platform_text, "", NULL);
    if (p == NULL)
        return NULL;
    const platform_setting *waits = platform_find_setting(p, "wait_states");
    if (r->setup.first_cycle != platform_first_cycle(p))
        return "first_cycle";
    if (r->origin.clock_hz != p->clock_hz)
        return "clock_hz";
    if (r->filter->tap != p->tap)
        return "tap";
    if (r->setup.claim_address != 0 && r->setup.claim_address != p->claim_address)
        return "claim";
    if (r->setup.dma_start != 0 && r->setup.dma_start != p->dma_start)
        return "dma_start";
    return waits != NULL && r->setup.wait_states != waits->value ? "wait_states" : NULL;
}

/* A watched function that the image does not have, and that would seem never to run; or NULL. */
static const char *against_image(const recording *r)
{
    const code *c = r->setup.code;
    for (guint i = 0; i < r->own_objects->len; i++) {
        const object *o = r->own_objects->pdata[i];
        uint32_t holder = o->kind == OBJECT_FUNCTION ? code_function_at(c, o->address) : CODE_NONE;
        if (o->kind == OBJECT_FUNCTION &&
            (holder == CODE_NONE || c->functions[holder].entry != o->address))
            return o->name;
    }
    return NULL;
}

static bool check_agreement(const recording *r, const char *path, GError **error)
{
    const char *member = against_platform(r);
    const char *function = member == NULL ? against_image(r) : NULL;
    if (member == NULL && function == NULL)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s: the header's '%s' is not that of its %s: take the trace again", path,
                member != NULL ? member : function, member != NULL ? "platform" : "image");
    return false;
}

recording *recording_open(const char *path, GError **error)
{
    g_autoptr(recording) r = g_new0(recording, 1);
    r->found = g_new0(findings, 1);
    r->file = trace_file_open(path, error);
    if (r->file == NULL)
        return NULL;

    const char *name = NULL;
    const char *hash = NULL;
    const char *file = NULL;
    json_t *objects = NULL;
    json_t *f = NULL;
    GBytes *elf = trace_file_image(r->file);
    if (json_unpack(trace_file_description(r->file), "{s{ss ss s?s} so so}", "image", "name", &name,
                    "sha256", &hash, "file", &file, "objects", &objects, "filter", &f) == 0) {
        r->own_objects = description_to_objects(objects);
        r->filter = description_to_filter(f);
    }
    json_t *stored_kernel = json_object_get(trace_file_description(r->file), "kernel");
    r->kernel = stored_kernel != NULL ? kernel_from_json(stored_kernel) : NULL;
    if ((stored_kernel != NULL && r->kernel == NULL) || r->own_objects == NULL ||
        r->filter == NULL || !take_origin(r) || !take_numbers(r) || !take_refused(r) ||
        !take_extents(r) || (elf == NULL && file == NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: the header does not describe a run: take the trace again", path);
        return NULL;
    }
    r->own_image = elf != NULL ? image_from_bytes(elf, name, error)
                               : load_shared_image(path, file, hash, error);
    if (r->own_image == NULL)
        return NULL;
    r->setup.img = r->own_image;
    r->setup.code = code_of(r->own_image, error);
    r->setup.objects = r->own_objects;
    r->setup.filter = r->filter;
    r->setup.kernel = r->kernel;
    r->setup.roster = roster_new();
    return r->setup.code != NULL && check_agreement(r, path, error) ? g_steal_pointer(&r) : NULL;
}

void recording_free(recording *r)
{
    if (r == NULL)
        return;
    g_clear_pointer(&r->own_objects, g_ptr_array_unref);
    g_strfreev(r->setup.refused.names);
    g_free(r->setup.refused.reason);
    roster_free(r->setup.roster);
    image_free(r->own_image);
    kernel_free(r->kernel);
    g_clear_pointer(&r->extents, g_array_unref);
    filter_free(r->filter);
    trace_file_free(r->file);
    g_free(r->found);
    g_free(r);
}

trace_file *recording_file(const recording *r)
{
    return r->file;
}

const recording_origin *recording_origin_of(const recording *r)
{
    return &r->origin;
}

const timeline_setup *recording_setup(const recording *r)
{
    return &r->setup;
}

const char *recording_ending(const recording *r, bool *failed)
{
    const char *ending = NULL;
    int fault = 0;
    bool sound = json_unpack(trace_file_ending(r->file), "{sb ss}", "failed", &fault, "ending",
                             &ending) == 0;
    if (failed != NULL)
        *failed = sound && fault != 0;
    return sound ? ending : NULL;
}

static bool play(const recording *r, const timeline_setup *setup, uint32_t wanted, event_sink *sink,
                 void *context, timeline_summary *summary, GError **error)
{
    g_autoptr(timeline) t = timeline_new(setup, wanted, sink, context);
    g_autofree uint8_t *chunk = g_malloc(CHUNK_BYTES);
    uint64_t stream_bytes = trace_file_stream_bytes(r->file);
    for (uint64_t offset = 0; offset < stream_bytes; offset += CHUNK_BYTES) {
        size_t size_bytes = MIN(CHUNK_BYTES, stream_bytes - offset);
        if (!trace_file_read(r->file, offset, chunk, size_bytes, error))
            return false;
        if (!timeline_feed(t, chunk, size_bytes))
            break;
    }
    if (timeline_finish(t, summary) && (wanted & ACCESSES) == ACCESSES)
        r->found->saw_accesses = true;
    summary->ending_missing = recording_ending(r, NULL) == NULL;
    timeline_add_pass(&r->found->all, summary);
    *summary = r->found->all;
    return summary->mismatch[0] == '\0' || timeline_check_complete(summary, error);
}

bool recording_play(const recording *r, uint32_t wanted, event_sink *sink, void *context,
                    timeline_summary *summary, GError **error)
{
    return play(r, &r->setup, wanted, sink, context, summary, error);
}

static bool pass_over(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const event *events,
                      G_GNUC_UNUSED size_t count)
{
    return true;
}

bool recording_play_in_hindsight(const recording *r, uint32_t wanted, event_sink *sink,
                                 void *context, timeline_summary *summary, GError **error)
{
    if (!r->found->saw_accesses && join_needs_any(&r->setup) &&
        !recording_play(r, ACCESSES, pass_over, NULL, summary, error))
        return false;
    timeline_setup setup = r->setup;
    setup.unsure_objects = r->found->all.unsure_objects;
    setup.torn_objects = r->found->all.torn_objects;
    return play(r, &setup, wanted, sink, context, summary, error);
}

const roster *recording_roster(const recording *r, GError **error)
{
    timeline_summary summary;
    return recording_play(r, 0, NULL, NULL, &summary, error) ? r->setup.roster : NULL;
}
