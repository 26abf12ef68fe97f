/* SPDX-License-Identifier: Apache-2.0 */
/* The stages from bytes to events: decode, settle, track. */
#include "host/timeline/timeline.h"

#include "host/error.h"
#include "host/timeline/calls.h"
#include "host/timeline/passes.h"
#include "host/timeline/settle/settle.h"
#include "host/timeline/spans.h"
#include "host/trace/wire.h"

struct timeline {
    timeline_setup setup;
    GPtrArray *objects; /* Those of `setup`. */
    GByteArray *undecoded;
    wire_decoder *decoder;
    settle *settle; /* NULL on a core whose jumps are exact. */
    passes *passes; /* NULL if there is nothing to settle, or `settle` does it. */
    calls *calls;
    stage_set *stages;
    timeline_summary summary;
    outlet out;
};

timeline *timeline_new(const timeline_setup *setup, uint32_t wanted, event_sink *sink,
                       void *context)
{
    timeline *t = g_new0(timeline, 1);
    t->objects = spans_add_ends(setup, &t->setup);
    setup = &t->setup;
    t->out = (outlet){.sink = sink, .context = context, .wanted = wanted};
    t->summary.end_cycle = setup->first_cycle;
    t->summary.left_out = setup->refused.reason;
    t->out.first_end = setup->objects->len - setup->end_count;
    t->stages = stage_set_new(setup, &t->out, &t->summary);
    t->undecoded = g_byte_array_new();
    t->decoder = wire_decoder_new(setup->filter);
    wire_begin_at(t->decoder, setup->first_cycle);
    if ((wanted & EVENT_BIT(EVENT_TIME)) != 0)
        wire_tell_time(t->decoder);
    if ((wanted & EVENT_BIT(EVENT_UNTOLD)) != 0)
        wire_tell_untold(t->decoder);
    t->settle = settle_new(setup, &t->summary);
    t->calls = calls_new(setup, &t->out, &t->summary);
    const address_map *origins = stage_set_takes_jumps(t->stages) ? NULL : calls_origins(t->calls);
    t->passes = t->settle == NULL ? passes_new(setup->filter, origins) : NULL;
    return t;
}

void timeline_free(timeline *t)
{
    if (t == NULL)
        return;
    calls_free(t->calls);
    stage_set_free(t->stages);
    passes_free(t->passes);
    settle_free(t->settle);
    wire_decoder_free(t->decoder);
    g_byte_array_unref(t->undecoded);
    g_ptr_array_unref(t->objects);
    g_free(t);
}

/* Records are in order, so the first that is no gap speaks for its batch. */
static bool check_start(timeline *t, const record *r, const record *end)
{
    while (r < end && r->kind == RECORD_LOST)
        r++;
    if (r == end || r->cycle >= t->setup.first_cycle)
        return true;
    g_snprintf(t->summary.mismatch, sizeof t->summary.mismatch,
               "the run is said to begin at cycle %" G_GUINT64_FORMAT
               ", but has a record of cycle %" G_GUINT64_FORMAT
               ": if this observer cannot preset its time, leave first_cycle at 0",
               t->setup.first_cycle, r->cycle);
    return false;
}

static void decode(timeline *t, bool at_end)
{
    size_t done_bytes = 0;
    while (!t->out.closed) {
        const record *records = NULL;
        size_t count = 0;
        const uint8_t *rest = done_bytes > 0 ? t->undecoded->data + done_bytes : t->undecoded->data;
        size_t used_bytes =
            wire_decode(t->decoder, rest, t->undecoded->len - done_bytes, at_end, &records, &count);
        if (used_bytes == 0 && count == 0)
            break;
        done_bytes += used_bytes;
        if (t->summary.mismatch[0] != '\0' || !check_start(t, records, records + count))
            continue;
        if (count > 0)
            t->summary.end_cycle = MAX(t->summary.end_cycle, records[count - 1].cycle);
        if (t->settle != NULL)
            records = settle_take(t->settle, records, count, &count);
        if (t->passes != NULL)
            records = passes_settle(t->passes, records, count, &count);
        if (count > 0)
            stage_set_take(t->stages, t->calls, records, count);
    }
    g_byte_array_remove_range(t->undecoded, 0, (guint)done_bytes);
}

bool timeline_feed(timeline *t, const uint8_t *bytes, size_t size_bytes)
{
    if (t->out.closed)
        return false;
    g_byte_array_append(t->undecoded, bytes, (guint)size_bytes);
    decode(t, false);
    stage_set_flush(t->stages);
    return !t->out.closed;
}

bool timeline_finish(timeline *t, timeline_summary *summary)
{
    decode(t, true);
    calls_end(t->calls, t->summary.end_cycle);
    outlet_put(
        &t->out,
        (event){.cycle = t->summary.end_cycle, .object = EVENT_NO_OBJECT, .kind = EVENT_END});
    stage_set_flush(t->stages);
    *summary = t->summary;
    return !t->out.closed;
}

/* Takes a count with its reason, if it is the greater. */
static void keep_refusal(uint64_t *count, char *reason, uint64_t new_count, const char *new_reason)
{
    if (new_count > *count) {
        *count = new_count;
        g_strlcpy(reason, new_reason, TIMELINE_REASON_BYTES);
    }
}

void timeline_add_pass(timeline_summary *all, const timeline_summary *pass)
{
    all->end_cycle = MAX(all->end_cycle, pass->end_cycle);
    all->gaps = MAX(all->gaps, pass->gaps);
    all->lost_records = MAX(all->lost_records, pass->lost_records);
    all->skipped_records = MAX(all->skipped_records, pass->skipped_records);
    all->damaged_gaps = MAX(all->damaged_gaps, pass->damaged_gaps);
    all->execless_calls = MAX(all->execless_calls, pass->execless_calls);
    all->unseen_switches = MAX(all->unseen_switches, pass->unseen_switches);
    all->unsure_objects |= pass->unsure_objects;
    all->torn_objects |= pass->torn_objects;
    all->ending_missing |= pass->ending_missing;
    all->left_out = pass->left_out;
    keep_refusal(&all->refused_calls, all->refusal, pass->refused_calls, pass->refusal);
    keep_refusal(&all->lost_frames, all->frame_refusal, pass->lost_frames, pass->frame_refusal);
    keep_refusal(&all->unsure_values, all->value_refusal, pass->unsure_values, pass->value_refusal);
    if (all->mismatch[0] == '\0')
        g_strlcpy(all->mismatch, pass->mismatch, sizeof all->mismatch);
}

bool timeline_check_complete(const timeline_summary *summary, GError **error)
{
    if (summary->mismatch[0] != '\0') {
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, summary->mismatch);
        return false;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t gaps = summary->gaps - (summary->skipped_records > 0);
    if (summary->lost_records > summary->skipped_records)
        g_string_append_printf(
            text,
            "; the observer's buffer was full, and %" G_GUINT64_FORMAT
            " records were lost in %" G_GUINT64_FORMAT " gaps (watch less, or use a faster link)",
            summary->lost_records - summary->skipped_records, gaps - summary->damaged_gaps);
    if (summary->damaged_gaps > 0)
        g_string_append_printf(text, "; the trace is cut or damaged in %" G_GUINT64_FORMAT " %s",
                               summary->damaged_gaps,
                               summary->damaged_gaps == 1 ? "place" : "places");
    else if (summary->ending_missing)
        g_string_append(text, "; the trace is cut or damaged where it says how the run ended");
    if (gaps > 0)
        g_string_append(text, "; calls inside a gap are missing, and those across one unfinished");
    if (summary->refused_calls > 0 && summary->refused_calls == summary->execless_calls)
        g_string_append_printf(text,
                               "; some exec times are not known, and those calls count only in "
                               "calls and elapsed times: %s",
                               summary->refusal);
    else if (summary->refused_calls > 0)
        g_string_append_printf(
            text, "; %" G_GUINT64_FORMAT " %s unfinished: %s", summary->refused_calls,
            summary->refused_calls == 1 ? "call could not be followed to its end and is"
                                        : "calls could not be followed to their end and are",
            summary->refusal);
    if (summary->lost_frames > 0)
        g_string_append_printf(text, "; accesses to locals may be missing (make them static): %s",
                               summary->frame_refusal);
    if (summary->unsure_values > 0)
        g_string_append_printf(text,
                               "; values and counts are left empty where they could be torn: %s",
                               summary->value_refusal);
    if (summary->unseen_switches > 0)
        g_string_append(
            text,
            "; the kernel changed its current task with no change of stack that could be seen, so "
            "tasks and calls round there are not to be trusted: check the profile's 'current'");
    if (summary->left_out != NULL)
        g_string_append_printf(text, "; %s", summary->left_out);
    if (text->len == 0)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, "incomplete:%s", text->str + 1);
    return false;
}
