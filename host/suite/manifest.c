/* SPDX-License-Identifier: Apache-2.0 */
/* Describes a run for its result folder. */
#include "host/suite/manifest.h"

#include "host/results/folder.h"
#include "host/suite/build.h"
#include "host/suite/schedule.h"
#include "host/version.h"

static json_t *describe_platform(const platform *p, GError **error)
{
    g_autofree char *compiler = build_compiler_version(p, error);
    g_autofree char *text = platform_to_text(p);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return compiler ? json_pack("{ss sI ss}", "platform", valid, "clock_hz",
                                (json_int_t)p->clock_hz, "compiler", compiler)
                    : NULL;
}

/* Adds the names of the sweep's metrics to `metrics`. */
static json_t *describe_sweep(const sweep *w, json_t *metrics)
{
    json_t *limits = json_array();
    for (size_t i = 0; i < w->clauses->len; i++) {
        const clause *c = w->clauses->pdata[i];
        if (c->kind == CLAUSE_LIMIT)
            json_array_append_new(limits, json_string(c->text));
        else if (c->kind == CLAUSE_METRIC)
            json_object_set_new(metrics, c->name, json_null());
    }
    const parameter *words = suite_sweep_find(w, "description");
    return json_pack("{ss ss ss ss sI sI so sI so*}", "suite", w->suite_name, "sweep", w->name,
                     "description", words ? parameter_string(words, 0) : "", "results", w->results,
                     "first", (json_int_t)w->first, "configurations", (json_int_t)w->count,
                     "limits", limits, "boot_stride", (json_int_t)schedule_boot(w, 0).stride,
                     "axis", schedule_axis(w));
}

json_t *manifest_describe(const suite *s, GError **error)
{
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, s->text);
    g_autoptr(json_t) manifest =
        json_pack("{ss ss}", "bystander", BYSTANDER_VERSION, "suite_sha256", hash);
    g_autoptr(json_t) sweeps = json_array(), metrics = json_object();
    g_autoptr(GHashTable) platforms =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
    const platform *usual = ((const sweep *)s->sweeps->pdata[0])->target;
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        json_t *target = g_hash_table_lookup(platforms, w->target);
        if (!target) {
            if (!(target = describe_platform(w->target, error)))
                return NULL;
            g_hash_table_insert(platforms, (platform *)w->target, target);
        }
        json_t *entry = describe_sweep(w, metrics);
        json_object_update(w->target == usual ? manifest : entry, target);
        json_array_append_new(sweeps, entry);
    }
    json_t *names = json_array();
    for (void *at = json_object_iter(metrics); at; at = json_object_iter_next(metrics, at))
        json_array_append_new(names, json_string(json_object_iter_key(at)));
    json_object_update_new(manifest, json_pack("{sO so so}", "sweeps", sweeps, "parameters",
                                               schedule_columns(s), "metrics", names));
    return g_steal_pointer(&manifest);
}
