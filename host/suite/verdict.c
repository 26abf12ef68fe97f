/* SPDX-License-Identifier: Apache-2.0 */
/* Makes a configuration's line of results, and gives it its status. */
#include "host/suite/verdict.h"

#include "host/suite/judge.h"
#include "host/suite/schedule.h"
#include "host/timeline/description.h"

json_t *verdict_new(const firmware *fw, uint64_t configuration, uint64_t boot_start)
{
    json_t *line = schedule_describe(fw->sweep, configuration);
    uint64_t boot_number = fw->sweep->first + boot_start;
    json_object_update_new(line,
                           json_pack("{ss sI}", "build", fw->id, "boot", (json_int_t)boot_number));
    verdict_set(line, "ok", "");
    return line;
}

void verdict_set(json_t *line, const char *status, const char *note)
{
    g_autofree char *valid = g_utf8_make_valid(note, -1);
    json_object_update_new(line, json_pack("{ss ss}", "status", status, "note", valid));
}

static json_t *describe_series(const object *watched, const measure_series *s)
{
    json_t *row = json_pack("{so sI}", "name", description_of_text(watched->name), "samples",
                            (json_int_t)s->samples);
    if (s->timed)
        json_object_update_new(row, json_pack("{sI sI sI sI}", "min", (json_int_t)s->min_cycles,
                                              "sum", (json_int_t)s->sum_cycles, "p99",
                                              (json_int_t)s->p99_cycles, "max",
                                              (json_int_t)s->max_cycles));
    if (s->has_cold)
        json_object_set_new(row, "cold", json_integer((json_int_t)s->cold_cycles));
    return row;
}

static json_t *describe_figures(const firmware *fw, const measurement *m)
{
    json_t *series = json_array();
    for (size_t i = MEASURE_CODE; i < fw->objects->len; i++)
        json_array_append_new(series, describe_series(fw->objects->pdata[i], &m->series[i]));
    return json_pack("{sI sI sI sI so}", "periods", (json_int_t)m->loops, "baseline_sum",
                     (json_int_t)m->baseline_sum_cycles, "period_sum",
                     (json_int_t)m->period_sum_cycles, "samples_crc32",
                     (json_int_t)m->samples_crc32, "series", series);
}

bool verdict_reach(json_t *line, const firmware *fw, const measurement *m, const GPtrArray *outputs,
                   const hooks *h, GError **error)
{
    g_autoptr(GString) note = g_string_new(NULL);
    if (outputs)
        judge_outputs(fw, line, outputs, note);
    if (note->len) {
        verdict_set(line, "invalid", note->str);
        return true;
    }
    g_autoptr(GError) fault = NULL;
    if (!measure_check(m, &fault)) {
        verdict_set(line, "incomplete", fault->message);
        return true;
    }
    g_autoptr(json_t) full = json_copy(line);
    json_object_update_new(full, describe_figures(fw, m));
    g_autofree char *printed = NULL;
    if (suite_sweep_find(fw->sweep, "process") &&
        !(printed = hooks_process(h, fw->sweep, full, outputs, &fault))) {
        if (g_cancellable_set_error_if_cancelled(h->cancel, error))
            return false;
        if (fault->domain != G_SPAWN_EXIT_ERROR) {
            g_propagate_prefixed_error(error, g_steal_pointer(&fault), "the process hook: ");
            return false;
        }
        g_string_printf(note, "the process hook exited with %d", fault->code);
        verdict_set(line, "failed", note->str);
    } else if (!judge_metrics(fw, full, printed, &fault)) {
        verdict_set(line, "failed", fault->message);
    } else {
        json_object_update(line, full);
        judge_limits(fw, line, note);
        verdict_set(line, note->len ? "limit" : "ok", note->str);
    }
    return true;
}
