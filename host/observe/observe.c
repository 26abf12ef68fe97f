/* SPDX-License-Identifier: Apache-2.0 */
/* Runs one image on a target, under the observer, into a trace. */
#include "host/observe/observe.h"

#include "host/chip/readout.h"
#include "host/chip/table.h"
#include "host/error.h"
#include "host/observe/awareness.h"
#include "host/observe/ending.h"
#include "host/observe/point_table.h"
#include "host/timeline/plan.h"
#include "host/timeline/settle/refusals.h"

#include <glib/gstdio.h>

bool observe_check_isa(const platform *p, const image *img, GError **error)
{
    if (g_str_has_prefix(p->isa, image_isa(img)))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s is built for %s, but platform %s runs %s: rebuild it, or choose another "
                "--platform",
                image_name(img), image_isa(img), p->name, p->isa);
    return false;
}

static capture *open_target(const observe_request *request, capture_capacity *capacity,
                            GError **error)
{
    size_t count = 0;
    const image_segment *own = image_segments(request->img, &count);
    g_autofree capture_segment *segments = g_new(capture_segment, count + request->patch_count);
    for (size_t i = 0; i < count; i++)
        segments[i] = (capture_segment){own[i].load_address, own[i].bytes, own[i].size_bytes};
    for (size_t i = 0; i < request->patch_count; i++)
        segments[count++] = request->patches[i];
    capture_request boot = {.platform = request->platform,
                            .monitors = request->chip != NULL ||
                                        chip_table_is_filled(request->img) ||
                                        point_table_is_filled(request->img),
                            .segments = segments,
                            .segment_count = request->wave_fd > 0 ? 0 : count,
                            .wave_fd = request->wave_fd,
                            .entry = image_entry(request->img),
                            .limit_cycles = request->limit_cycles,
                            .console_fd = request->console_fd,
                            .cancel = request->cancel};
    capture *target = capture_open(&boot, capacity, error);
    if (error != NULL && g_error_matches(*error, HOST_ERROR, HOST_ERROR_BAD_INPUT))
        g_prefix_error(error, "%s: ", image_name(request->img));
    return target;
}

static filter_core core_of(const platform *p)
{
    bool bus = p->tap == FILTER_TAP_BUS;
    return (filter_core){.unmarked = bus ? !p->marks_jumps : p->retire_pc_only,
                         .least_words = bus ? p->least_prefetch_words : 0,
                         .most_words = bus ? p->prefetch_words : 0,
                         .most_jump_words = bus ? p->jump_prefetch_words : 0,
                         .speculation_words = bus ? p->speculation_words : 0,
                         .quiet_faults = !p->no_quiet_faults,
                         .hides_sleep = !bus && !p->sleep_shows,
                         .has_trap_vector = p->has_trap_vector,
                         .trap_vector = p->trap_vector};
}

timeline_refused observe_drop_refused(const platform *p, image *img, const char *const *selectors,
                                      GPtrArray *objects)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GString) reason = g_string_new(NULL);
    for (guint i = objects->len; i-- > 0 && objects->len > 1;) {
        const object *o = objects->pdata[i];
        if (o->kind != OBJECT_INLINED || !o->uncertain)
            continue;
        g_strv_builder_add(names, o->name);
        g_string_append_printf(reason, "; %s is refused, because %s", o->name, o->caveat);
        g_ptr_array_remove_index(objects, i);
    }
    if (reason->len > 0)
        g_string_append(reason, "; to leave inlined copies out, end the selector with @calls");
    filter_core core = core_of(p);
    g_auto(GStrv) hidden =
        selectors != NULL && p->tap == FILTER_TAP_BUS && core.unmarked && !p->code_cache
            ? refusals_drop(img, &core, selectors, objects)
            : NULL;
    if (hidden != NULL) {
        g_autofree char *list = g_strjoinv(", ", hidden);
        g_strv_builder_addv(names, (const char **)hidden);
        g_string_append_printf(reason,
                               "; refused, because this core's fetches do not show how often they "
                               "run (use --tap retire): %s",
                               list);
    }
    if (reason->len == 0)
        return (timeline_refused){0};
    return (timeline_refused){g_strv_builder_end(names), g_strdup(reason->str + strlen("; "))};
}

/* A trace holds the image, and so takes the starting values from that. */
static bool check_unpatched(const observe_request *request, GError **error)
{
    for (guint i = 0; i < request->objects->len * request->patch_count; i++) {
        const object *o = request->objects->pdata[i / request->patch_count];
        const capture_segment *patch = &request->patches[i % request->patch_count];
        for (const object_piece *p = o->pieces; p < o->pieces + o->piece_count; p++) {
            if (p->address - patch->address < patch->size_bytes ||
                patch->address - p->address < p->size_bytes) {
                g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                            "%s cannot be watched, because it is patched as the image is loaded: "
                            "watch bystander_values, which gets each parameter from there",
                            o->name);
                return false;
            }
        }
    }
    return true;
}

/* Fills in all of `setup` but its filter. */
static filter *plan(const observe_request *request, const code *c, const capture_capacity *capacity,
                    timeline_setup *setup, kernel **found, GError **error)
{
    const platform *p = request->platform;
    plan_target offer = {.tap = p->tap,
                         .core = core_of(p),
                         .code_cache = p->code_cache,
                         .hides_reads = p->data_cache != PLATFORM_CACHE_NONE,
                         .hides_writes = p->data_cache == PLATFORM_CACHE_WRITE_BACK,
                         .word_reads = !p->sized_reads && !p->marks_jumps,
                         .points = capacity->points,
                         .ranges = capacity->ranges};
    const platform_setting *waits = platform_find_setting(p, "wait_states");
    *setup =
        (timeline_setup){.img = request->img,
                         .code = c,
                         .objects = request->objects,
                         .refused = request->refused,
                         .wait_states = waits != NULL ? waits->value : TIMELINE_USUAL_WAIT_STATES,
                         .wait_states_address = waits != NULL ? waits->register_address : 0,
                         .dma_start = p->no_dma_chains ? p->dma_start : 0,
                         .first_cycle = platform_first_cycle(p)};
    if (!check_unpatched(request, error))
        return NULL;
    return awareness_plan(request, &offer, p->port == NULL, setup, found, error);
}

filter *observe_plan(const observe_request *request, const capture_capacity *capacity,
                     GError **error)
{
    timeline_setup setup;
    g_autoptr(kernel) found = NULL;
    const code *c = image_check_code(request->img, error) ? code_of(request->img, error) : NULL;
    return c != NULL ? plan(request, c, capacity, &setup, &found, error) : NULL;
}

static recording *start_recording(const observe_request *request, const code *c,
                                  const capture_capacity *capacity, GError **error)
{
    const platform *p = request->platform;
    timeline_setup setup;
    g_autoptr(kernel) found = NULL;
    filter *f = plan(request, c, capacity, &setup, &found, error);
    if (f == NULL)
        return NULL;
    setup.filter = f;
    g_autofree char *text = platform_to_text(p);
    recording_origin origin = {p->name, text, p->clock_hz, .simulated = p->port == NULL};
    return recording_create(&request->place, &origin, &setup, f, error);
}

static bool await_points(const observe_request *request, capture *target,
                         const capture_capacity *capacity, GError **error)
{
    g_autoptr(GBytes) commands = NULL;
    g_autoptr(filter) f = observe_plan(request, capacity, error);
    return f != NULL && point_table_read(request->img, &commands, NULL, error) &&
           capture_await(target, f, commands, error);
}

static bool stop_playing(void *context, const event *events, size_t count)
{
    (void)context, (void)events;
    return count == 0;
}

/* A trace that firmware began opens with a gap. Any other would say that nothing was called. */
static bool check_loaded(const observe_request *request, const recording *r, const char *ending,
                         GError **error)
{
    timeline_summary summary;
    if (!recording_play(r, EVENT_BIT(EVENT_LOST), stop_playing, NULL, &summary, error))
        return false;
    if (summary.gaps > 0)
        return true;
    if (request->place.path != NULL)
        (void)g_unlink(request->place.path);
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                "%s did not set its points with bystander_points_load, so nothing was traced; %s",
                image_name(request->img), ending);
    return false;
}

typedef struct {
    trace_file *file;
    live_check *rules;
} destination;

static bool store(void *context, const uint8_t *bytes, size_t size_bytes, GError **error)
{
    const destination *to = context;
    if (to->rules != NULL)
        live_check_feed(to->rules, bytes, size_bytes);
    return trace_file_append(to->file, bytes, size_bytes, error);
}

recording *observe_run(const observe_request *request, capture_outcome *outcome, GError **failure)
{
    if (!observe_check_isa(request->platform, request->img, failure) ||
        !image_check_code(request->img, failure))
        return NULL;
    const code *c = code_of(request->img, failure);
    capture_capacity capacity;
    g_autoptr(capture) target = c != NULL ? open_target(request, &capacity, failure) : NULL;
    g_autoptr(GByteArray) commands = g_byte_array_new();
    if (target != NULL && request->chip != NULL) {
        if (!chip_check_size(request->chip, capacity.monitors, failure))
            return NULL;
        capture_add(target, commands, chip_commands(request->chip, commands),
                    request->chip->report);
    }
    if (target != NULL && request->own_points && !await_points(request, target, &capacity, failure))
        return NULL;
    recording *r = target != NULL ? start_recording(request, c, &capacity, failure) : NULL;
    if (r == NULL)
        return NULL;

    destination to = {recording_file(r), request->rules};
    capture_outcome end;
    g_autoptr(GError) fault = NULL;
    if ((to.rules != NULL && !live_check_start(to.rules, recording_setup(r), &fault)) ||
        !capture_run(target, recording_setup(r)->filter, store, &to, &end, &fault)) {
        /* If the ending cannot be stored either, the first fault is still the one to tell. */
        g_autoptr(GError) second = NULL;
        if (!recording_finish(r, fault->message, true, &second))
            g_debug("%s", second->message);
        g_propagate_error(failure, g_steal_pointer(&fault));
        return r;
    }
    observe_request ended = *request;
    if (request->chip != NULL &&
        ((end.ending == CAPTURE_CANCELLED && !g_cancellable_is_cancelled(request->cancel)) ||
         (end.ending == CAPTURE_STOPPED && readout_stopped(request->chip)))) {
        end.ending = CAPTURE_LIMIT; /* The limit that a stop trigger sets. */
        ended.limit_is_planned = true;
    }
    if (outcome != NULL)
        *outcome = end;
    bool failed = false;
    g_autofree char *ending = ending_describe(&ended, &end, &failed);
    if (!recording_finish(r, ending, failed, failure))
        return r;
    if (request->own_points && !check_loaded(request, r, ending, failure)) {
        recording_free(r);
        return NULL;
    }
    if (failed)
        g_set_error_literal(failure, HOST_ERROR, HOST_ERROR_TARGET, ending);
    return r;
}
