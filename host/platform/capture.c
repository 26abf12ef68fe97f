/* SPDX-License-Identifier: Apache-2.0 */
/* One boot of a target under the observer, over any transport. */
#include "host/platform/capture.h"

#include "host/error.h"
#include "host/platform/transport.h"
#include "host/trace/observer.h"

#define CHUNK_BYTES (64 * 1024)
#define MAX_BYTES_BEFORE_IDENTITY (1024 * 1024)

struct capture {
    transport *transport;
    GCancellable *cancel; /* May be NULL. */
    int cancel_fd;        /* -1 without `cancel`. */
    uint64_t first_cycle;
    observer_identity identity;
    const GByteArray *more_commands; /* NULL, like `trailer`, without capture_add. */
    GByteArray *trailer;
    size_t trailer_bytes;
    bool awaiting;
    uint8_t chunk[CHUNK_BYTES];
};

/* The first address from `address` on that is not RAM. Regions may adjoin, in any order. */
static uint64_t end_of_ram(const platform *p, uint64_t address)
{
    for (guint pass = 0; pass < p->ram->len; pass++) {
        for (guint i = 0; i < p->ram->len; i++) {
            platform_region region = g_array_index(p->ram, platform_region, i);
            if (address >= region.first && address <= region.last)
                address = (uint64_t)region.last + 1;
        }
    }
    return address;
}

static bool check_in_ram(const platform *p, const char *what, uint32_t address, size_t size_bytes,
                         GError **error)
{
    if (address + (uint64_t)size_bytes <= end_of_ram(p, address))
        return true;
    g_autoptr(GString) regions = g_string_new(p->ram->len ? "" : "it declares none");
    for (guint i = 0; i < p->ram->len; i++) {
        platform_region region = g_array_index(p->ram, platform_region, i);
        g_string_append_printf(regions, "%s0x%08x..0x%08x", i ? ", " : "", region.first,
                               region.last);
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "the %s at 0x%08x (%zu bytes) is outside RAM on platform %s (%s); link the program "
                "for that RAM, or choose another --platform",
                what, address, size_bytes, p->name, regions->str);
    return false;
}

static bool check_image(const capture_request *request, GError **error)
{
    for (size_t i = 0; i < request->segment_count; i++) {
        const capture_segment *segment = &request->segments[i];
        size_t file_bytes = segment->bytes ? g_bytes_get_size(segment->bytes) : 0;
        if (!check_in_ram(request->platform, "segment", segment->address,
                          MAX(file_bytes, segment->size_bytes), error))
            return false;
    }
    return check_in_ram(request->platform, "entry point", request->entry, 2, error);
}

static bool identify(capture *c, GError **error)
{
    transport *t = c->transport;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    observer_identify(bytes);
    if (!t->send(t, bytes->data, bytes->len, error))
        return false;

    g_byte_array_set_size(bytes, 0);
    bool ended = false;
    while (!ended && bytes->len < MAX_BYTES_BEFORE_IDENTITY) {
        size_t size_bytes = sizeof c->chunk;
        size_t used_bytes = 0;
        if (!t->receive(t, c->chunk, &size_bytes, -1, &ended, error))
            return false;
        if (size_bytes == 0)
            continue;
        g_byte_array_append(bytes, c->chunk, (guint)size_bytes);
        if (!observer_parse_identity(bytes->data, bytes->len, &c->identity, &used_bytes, error))
            return false;
        if (used_bytes > 0)
            return true;
    }
    capture_outcome outcome;
    if (!ended || t->finish(t, &outcome, error))
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "no observer answers on the target");
    return false;
}

/* The host reads records by what the platform says, so a mismatch would give wrong numbers. */
static bool check_identity(const observer_identity *identity, const platform *p, GError **error)
{
    if (p->has_tap[FILTER_TAP_RETIRE] && identity->retire_tap &&
        identity->pc_only != p->retire_pc_only) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "platform %s does not match its observer; set 'retire_port = %s' in its file",
                    p->name, identity->pc_only ? "pc" : "full");
        return false;
    }
    if (!p->has_tap[FILTER_TAP_BUS] || identity->marked_jumps == p->marks_jumps)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "platform %s does not match its observer; set 'marks_jumps = %s' in its file",
                p->name, identity->marked_jumps ? "yes" : "no");
    return false;
}

capture *capture_open(const capture_request *request, capture_capacity *capacity, GError **error)
{
    /* A board's own load command knows its memory, unless the platform declares some. */
    const platform *p = request->platform;
    bool unknown_ram = p->port && !p->has_loader && p->ram->len == 0;
    if (request->wave_fd <= 0 && !unknown_ram && !check_image(request, error))
        return NULL;
    g_autoptr(capture) c = g_new0(capture, 1);
    c->cancel = request->cancel ? g_object_ref(request->cancel) : NULL;
    c->cancel_fd = g_cancellable_get_fd(c->cancel);
    c->first_cycle = platform_first_cycle(p);

    c->transport = request->platform->port ? transport_open_board(request, error)
                                           : transport_open_simulator(request, error);
    if (!c->transport || !identify(c, error) ||
        !check_identity(&c->identity, request->platform, error))
        return NULL;
    *capacity = (capture_capacity){.points = c->identity.points,
                                   .ranges = c->identity.ranges,
                                   .monitors = c->identity.monitors};
    return g_steal_pointer(&c);
}

void capture_add(capture *c, const GByteArray *commands, size_t trailer_bytes, GByteArray *trailer)
{
    c->more_commands = commands;
    c->trailer_bytes = trailer_bytes;
    c->trailer = trailer;
}

bool capture_await(capture *c, const filter *f, GBytes *commands, GError **error)
{
    if (!c->identity.has_slave) {
        g_set_error(
            error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
            "this observer has no bus slave, so firmware cannot set its points; write it with "
            "`bystander rtl --firmware-points`, or say what to watch with -w");
        return false;
    }
    g_autoptr(GByteArray) needed = g_byte_array_new();
    if (!observer_set_points(needed, &c->identity, f, error))
        return false;
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(g_steal_pointer(&needed));
    c->awaiting = g_bytes_equal(bytes, commands);
    if (!c->awaiting)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the firmware's point table was made for other code, or another target, tap or "
                    "observer; make it again with `bystander points -o`, this run's --platform and "
                    "--tap, and "
                    "--slots %u --ranges %u",
                    c->identity.points, c->identity.ranges);
    return c->awaiting;
}

/* Passes the chunk on, but for the bytes that may turn out to be the trailer. */
static bool deliver(capture *c, size_t size_bytes, capture_sink *sink, void *context,
                    GError **error)
{
    if (c->trailer == NULL)
        return sink(context, c->chunk, size_bytes, error);
    g_byte_array_append(c->trailer, c->chunk, (guint)size_bytes);
    if (c->trailer->len <= c->trailer_bytes)
        return true;
    guint sure_bytes = c->trailer->len - (guint)c->trailer_bytes;
    bool taken = sink(context, c->trailer->data, sure_bytes, error);
    g_byte_array_remove_range(c->trailer, 0, sure_bytes);
    return taken;
}

bool capture_run(capture *c, const filter *f, capture_sink *sink, void *context,
                 capture_outcome *outcome, GError **error)
{
    transport *t = c->transport;
    g_autoptr(GByteArray) commands = g_byte_array_new();
    if (c->awaiting)
        observer_await(commands);
    else if (!observer_configure(commands, &c->identity, f, error))
        return false;
    if (c->more_commands != NULL)
        g_byte_array_append(commands, c->more_commands->data, c->more_commands->len);
    observer_start(commands, c->first_cycle);
    if (t->start ? !t->start(t, f, commands, error)
                 : !t->send(t, commands->data, commands->len, error))
        return false;

    bool stopping = false;
    for (bool ended = false; !ended;) {
        if (!stopping && g_cancellable_is_cancelled(c->cancel)) {
            t->stop(t);
            stopping = true;
        }
        size_t size_bytes = sizeof c->chunk;
        if (!t->receive(t, c->chunk, &size_bytes, stopping ? -1 : c->cancel_fd, &ended, error) ||
            (size_bytes > 0 && !deliver(c, size_bytes, sink, context, error)))
            return false;
    }
    return t->finish(t, outcome, error);
}

void capture_free(capture *c)
{
    if (!c)
        return;
    if (c->transport)
        c->transport->free(c->transport);
    if (c->cancel_fd >= 0)
        g_cancellable_release_fd(c->cancel);
    g_clear_object(&c->cancel);
    g_free(c);
}
