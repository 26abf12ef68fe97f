/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the observer's RTL over a waveform, into a trace. */
#include "host/observe/replay.h"

#include "host/error.h"
#include "host/platform/wave/feed.h"

#include <unistd.h>

#define DATA_FLAGS (FILTER_READ | FILTER_WRITE)
#define CHUNK_BYTES 16384

/* Only what is watched has to be in the waveform. */
static bool find_wants(const observe_request *request, wiring_request *wants, GError **error)
{
    g_autoptr(filter) f =
        observe_plan(request, &(capture_capacity){.points = UINT16_MAX, .ranges = 1}, error);
    if (f == NULL)
        return false;
    wants->code = f->flow;
    wants->data = f->ranges->len > 0;
    for (guint i = 0; i < f->points->len; i++) {
        uint32_t flags = g_array_index(f->points, filter_point, i).flags;
        wants->code = wants->code || (flags & ~(uint32_t)DATA_FLAGS) != 0;
        wants->data = wants->data || (flags & DATA_FLAGS) != 0;
    }
    return true;
}

static wiring *wire(const observe_request *request, const replay_source *source, vcd *v,
                    GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (request->platform->signals != NULL)
        g_strv_builder_addv(builder, (const char **)request->platform->signals);
    if (source->choices != NULL)
        g_strv_builder_addv(builder, (const char **)source->choices);
    g_auto(GStrv) choices = g_strv_builder_end(builder);
    wiring_request wants = {request->platform, source->scope, (const char *const *)choices, 0, 0};
    return find_wants(request, &wants, error) ? wiring_new(v, &wants, error) : NULL;
}

/* Unknown bits of data become those of `fill`, and `filled` says whether there were any. */
static recording *replay_once(observe_request request, const replay_source *source, uint32_t fill,
                              bool *filled, GError **failure)
{
    g_autoptr(platform) p = platform_copy(request.platform);
    request.platform = p;
    p->retire_pc_only = true;
    g_autoptr(vcd) v = vcd_open(source->path, failure);
    g_autoptr(wiring) w = v != NULL ? wire(&request, source, v, failure) : NULL;
    if (w == NULL)
        return NULL;
    p->marks_jumps = w->marks_jumps;
    g_free(p->simulators[p->sim]);
    p->simulators[p->sim] = platform_data_path(w->replayer, failure);
    feed *f = p->simulators[p->sim] != NULL ? feed_start(v, w, fill, failure) : NULL;
    if (f == NULL)
        return NULL;

    request.wave_fd = feed_fd(f);
    g_autoptr(GError) fault = NULL;
    recording *r = observe_run(&request, NULL, &fault);
    g_autoptr(GError) in_wave = NULL;
    if (!feed_finish(f, filled, &in_wave) && r != NULL &&
        (fault == NULL || in_wave->code == HOST_ERROR_BAD_INPUT)) {
        g_clear_error(&fault);
        fault = g_steal_pointer(&in_wave);
    }
    if (fault != NULL)
        g_propagate_error(failure, g_steal_pointer(&fault));
    return r;
}

static bool same_records(const recording *a, const recording *b, GError **error)
{
    uint64_t stream_bytes = trace_file_stream_bytes(recording_file(a));
    bool same = stream_bytes == trace_file_stream_bytes(recording_file(b));
    for (uint64_t offset = 0; same && offset < stream_bytes; offset += CHUNK_BYTES) {
        uint8_t these[CHUNK_BYTES];
        uint8_t those[CHUNK_BYTES];
        size_t size_bytes = MIN(CHUNK_BYTES, stream_bytes - offset);
        if (!trace_file_read(recording_file(a), offset, these, size_bytes, error) ||
            !trace_file_read(recording_file(b), offset, those, size_bytes, error))
            return false;
        same = memcmp(these, those, size_bytes) == 0;
    }
    if (!same)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "a watched access carries x or z bits, so its value is unknown: initialise "
                    "that memory or register, or leave the variable out");
    return same;
}

/* Only the observer knows which bits it takes. If it takes none that is unknown, it reports the
 * same with ones in their place as with zeros. */
static bool check_values(observe_request request, const replay_source *source, const recording *r,
                         GError **error)
{
    if (!g_file_test(source->path, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "its data has x or z bits, and a pipe cannot be read again to see whether a "
                    "watched access carries them: replay a file");
        return false;
    }
    request.place = (recording_place){0};
    request.rules = NULL;
    bool filled = false;
    g_autoptr(GError) fault = NULL;
    g_autoptr(recording) other = replay_once(request, source, UINT32_MAX, &filled, &fault);
    if (fault == NULL || fault->code == HOST_ERROR_INCOMPLETE)
        return same_records(r, other, error);
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

recording *replay_run(const observe_request *request, const replay_source *source, GError **failure)
{
    bool filled = false;
    g_autoptr(GError) fault = NULL;
    g_autoptr(recording) r = replay_once(*request, source, 0, &filled, &fault);
    bool sound = fault == NULL || fault->code == HOST_ERROR_INCOMPLETE;
    if (r != NULL && sound && filled && !g_cancellable_is_cancelled(request->cancel) &&
        !check_values(*request, source, r, failure)) {
        g_prefix_error(failure, "%s: ", source->path);
        sound = false;
    } else if (fault != NULL) {
        g_propagate_error(failure, g_steal_pointer(&fault));
    } else if (g_cancellable_is_cancelled(request->cancel)) {
        g_set_error_literal(failure, HOST_ERROR, HOST_ERROR_INCOMPLETE, recording_ending(r, NULL));
    }
    if (r != NULL && !sound && request->place.path != NULL)
        unlink(request->place.path);
    return sound ? g_steal_pointer(&r) : NULL;
}
