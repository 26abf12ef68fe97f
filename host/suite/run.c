/* SPDX-License-Identifier: Apache-2.0 */
/* Builds and runs a whole suite into a result folder. */
#include "host/suite/run.h"

#include "host/results/boot_files.h"
#include "host/results/collect.h"
#include "host/results/draft.h"
#include "host/suite/build.h"
#include "host/suite/execute.h"
#include "host/suite/fault.h"
#include "host/suite/jobs.h"
#include "host/suite/manifest.h"

/* A sweep, and a configuration of it that stands for one of its builds. */
typedef struct {
    const sweep *sweep;
    uint64_t configuration;
} build_use;

typedef struct {
    const run_request *request;
    GArray *builds;       /* Of build_use: the first use of each image. */
    char *builds_path;    /* In the result folder. */
    GHashTable *warnings; /* Those already told. */
    hooks hooks;
    GMutex lock;
    uint64_t done, total;
    GArray *boot_ends; /* For each sweep, the boots up to its last. */
    bool *pending;     /* For each boot: it is this shard's, and was not done when the run began. */
    uint64_t first_boot; /* Of those that the jobs are doing. */
} runner;

static GArray *list_builds(const suite *s, GError **error)
{
    g_autoptr(GArray) builds = g_array_new(FALSE, FALSE, sizeof(build_use));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t uses = 0;
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        uint64_t count = schedule_build_count(w);
        if ((uses += count) > RUN_MAX_BUILDS) {
            (void)SUITE_FAULT_AT(error, s, w->line,
                                 "this makes more than %d builds; bind some "
                                 "ranges at :load or :exe",
                                 RUN_MAX_BUILDS);
            return NULL;
        }
        for (uint64_t number = 0; number < count; number++) {
            build_use use = {w, schedule_build(w, number)};
            g_autoptr(build) b = build_new(w, use.configuration);
            if (g_hash_table_add(seen, g_steal_pointer(&b->id)))
                g_array_append_val(builds, use);
        }
    }
    return g_steal_pointer(&builds);
}

static uint64_t count_boots(const suite *s)
{
    uint64_t count = 0;
    for (size_t i = 0; i < s->sweeps->len; i++)
        count += schedule_boot_count(s->sweeps->pdata[i]);
    return count;
}

bool run_count(const suite *s, run_size *size, GError **error)
{
    g_autoptr(GArray) builds = list_builds(s, error);
    if (builds)
        *size = (run_size){builds->len, count_boots(s)};
    return builds != NULL;
}

static void advance(runner *r, run_stage stage, const char *warning)
{
    const run_request *q = r->request;
    g_mutex_lock(&r->lock);
    if (*warning && g_hash_table_add(r->warnings, g_strdup(warning)))
        q->warn(q->context, warning);
    q->progress(q->context, stage, ++r->done, r->total);
    g_mutex_unlock(&r->lock);
}

static bool do_build(void *context, uint64_t number, void **kept G_GNUC_UNUSED, GError **error)
{
    runner *r = context;
    const run_request *q = r->request;
    const build_use *use = &g_array_index(r->builds, build_use, number);
    g_autoptr(build) b = build_new(use->sweep, use->configuration);
    g_autofree char *place = g_build_filename(folder_staging(q->folder), b->id, NULL);
    g_autoptr(GString) messages = g_string_new(NULL);
    if (!build_run(b, q->suite, r->hooks.scratch, place, messages, error))
        return SUITE_PLACE(error, q->suite, suite_sweep_find(use->sweep, "code")->line);
    advance(r, RUN_BUILDING, messages->str);
    return true;
}

/* Checks that each sweep finds what it watches in each of its images, and hashes those
 * with its rules. */
static char *examine_images(const run_request *q, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < q->suite->sweeps->len; i++) {
        const sweep *w = q->suite->sweeps->pdata[i];
        for (uint64_t number = 0; number < schedule_build_count(w); number++) {
            g_autoptr(build) b = build_new(w, schedule_build(w, number));
            g_autoptr(firmware) fw =
                firmware_load(q->suite, w, folder_staging(q->folder), b->id, error);
            if (!fw)
                return NULL;
            size_t size_bytes;
            const uint8_t *bytes = g_bytes_get_data(image_bytes(fw->img), &size_bytes);
            g_checksum_update(sum, bytes, (gssize)size_bytes);
            for (size_t j = 0; fw->rules && j < fw->rules->rules->len; j++) {
                const rule *r = fw->rules->rules->pdata[j];
                g_autofree char *line =
                    g_strconcat(r->text, ":", r->name, r->optional ? "?\n" : "\n", NULL);
                g_checksum_update(sum, (const guchar *)line, -1);
            }
        }
    }
    return g_strdup(g_checksum_get_string(sum));
}

static bool start_results(const run_request *q, json_t *manifest, GError **error)
{
    g_autofree char *images = examine_images(q, error);
    if (!images)
        return false;
    json_object_set_new(manifest, "images_sha256", json_string(images));
    if (q->shards)
        json_object_set_new(manifest, "shard",
                            json_pack("{si si}", "number", (int)q->shard, "count", (int)q->shards));
    g_autofree char *copy = folder_path(q->folder, FOLDER_SUITE);
    size_t size_bytes;
    const void *text = g_bytes_get_data(q->suite->text, &size_bytes);
    return folder_commit(q->folder, manifest, error) && draft_save(copy, text, size_bytes, error);
}

static uint64_t boots_before(const runner *r, size_t sweep_index)
{
    return sweep_index ? g_array_index(r->boot_ends, uint64_t, sweep_index - 1) : 0;
}

static boot boot_at(const runner *r, uint64_t number)
{
    size_t i = 0;
    while (boots_before(r, i + 1) <= number)
        i++;
    return schedule_boot(r->request->suite->sweeps->pdata[i], number - boots_before(r, i));
}

static bool examine_boot(void *context, uint64_t number, void **kept G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
    runner *r = context;
    const run_request *q = r->request;
    if (q->shards && number % q->shards + 1 != q->shard)
        return true;
    boot b = boot_at(r, number);
    r->pending[number] = !execute_is_done(q->folder, &b);
    return true;
}

static uint64_t count_pending(const runner *r, uint64_t first, uint64_t end)
{
    uint64_t count = 0;
    for (; first < end; first++)
        count += r->pending[first];
    return count;
}

static bool do_boot(void *context, uint64_t number, void **kept, GError **error)
{
    runner *r = context;
    const run_request *q = r->request;
    if (!r->pending[r->first_boot + number])
        return true;
    boot b = boot_at(r, r->first_boot + number);
    g_autoptr(build) wanted = build_new(b.sweep, b.first);
    firmware *fw = *kept;
    if (!fw || fw->sweep != b.sweep || !g_str_equal(fw->id, wanted->id)) {
        firmware_free(fw);
        *kept = fw = firmware_load(q->suite, b.sweep, r->builds_path, wanted->id, error);
    }
    if (!fw || !execute_boot(&b, fw, q->folder, &r->hooks, q->stop_on_fail, q->busiest, error))
        return false;
    advance(r, RUN_BOOTING, "");
    return true;
}

static bool has_variant_hooks(const sweep *w)
{
    return suite_sweep_find(w, "before_variant") || suite_sweep_find(w, "after_variant");
}

/* Whether two neighbours' boots may run side by side: no hook stands between them. */
static bool run_together(const sweep *a, const sweep *b)
{
    if (!has_variant_hooks(a) && !has_variant_hooks(b))
        return true;
    return a->line == b->line &&
           !g_strcmp0(suite_sweep_label(a, "variant"), suite_sweep_label(b, "variant")) &&
           suite_sweep_find(a, "before_variant") == suite_sweep_find(b, "before_variant") &&
           suite_sweep_find(a, "after_variant") == suite_sweep_find(b, "after_variant");
}

static bool run_group(runner *r, size_t first_sweep, size_t end_sweep, GError **error)
{
    const run_request *q = r->request;
    const sweep *w = q->suite->sweeps->pdata[first_sweep];
    uint64_t end = boots_before(r, end_sweep);
    r->first_boot = boots_before(r, first_sweep);
    if (has_variant_hooks(w) && count_pending(r, r->first_boot, end) == 0)
        return true;
    if (!hooks_run(&r->hooks, w, "before_variant", error))
        return false;
    bool ran = jobs_run(q->jobs, end - r->first_boot, do_boot, r, (GDestroyNotify)firmware_free,
                        q->cancel, error);
    return hooks_run(&r->hooks, w, "after_variant", ran ? error : NULL) && ran;
}

static bool run_stages(runner *r, json_t *manifest, GError **error)
{
    const run_request *q = r->request;
    const GPtrArray *sweeps = q->suite->sweeps;
    r->total = r->builds->len;
    q->progress(q->context, RUN_BUILDING, 0, r->total);
    if (!jobs_run(q->jobs, r->total, do_build, r, NULL, q->cancel, error) ||
        !start_results(q, manifest, error))
        return false;

    uint64_t boots = 0;
    for (size_t i = 0; i < sweeps->len; i++) {
        boots += schedule_boot_count(sweeps->pdata[i]);
        g_array_append_val(r->boot_ends, boots);
    }
    if (!jobs_run(q->jobs, boots, examine_boot, r, NULL, q->cancel, error))
        return false;
    r->done = 0;
    r->total = count_pending(r, 0, boots);
    q->progress(q->context, RUN_BOOTING, 0, r->total);
    for (size_t first = 0, end = 1; end <= sweeps->len; end++) {
        if (end < sweeps->len && run_together(sweeps->pdata[end - 1], sweeps->pdata[end]))
            continue;
        if (!run_group(r, first, end, error))
            return false;
        first = end;
    }
    return q->shards || collect_results(q->folder, manifest, error);
}

/* All that differs between two runs of one suite. */
static bool save_host(const run_request *q, const json_t *manifest, GDateTime *start,
                      GError **error)
{
    g_autoptr(GDateTime) end = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format_iso8601(start);
    g_autofree char *ended = g_date_time_format_iso8601(end);
    g_autoptr(json_t) host = json_pack("{ss ss ss si}", "host", g_get_host_name(), "started",
                                       started, "ended", ended, "jobs", (int)q->jobs);
    g_autofree char *root = folder_path(q->folder, NULL),
                    *path = folder_path(q->folder, FOLDER_HOST);
    if (q->shards) {
        g_autofree char *digest = boot_files_digest_all(root, manifest, error);
        if (!digest)
            return false;
        json_object_set_new(host, FOLDER_CONTENTS, json_string(digest));
    }
    return draft_save_json(path, host, error);
}

bool run_suite(const run_request *request, GError **error)
{
    g_autoptr(GDateTime) start = g_date_time_new_now_utc();
    g_autoptr(json_t) manifest = manifest_describe(request->suite, error);
    g_autoptr(GArray) builds = manifest ? list_builds(request->suite, error) : NULL;
    if (!builds)
        return false;
    g_autofree char *builds_path = folder_path(request->folder, FOLDER_BUILDS);
    g_autoptr(GHashTable) warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) boot_ends = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autofree bool *pending = g_new0(bool, count_boots(request->suite));
    runner r = {.request = request,
                .builds = builds,
                .builds_path = builds_path,
                .warnings = warnings,
                .hooks = {.suite = request->suite, .cancel = request->cancel},
                .boot_ends = boot_ends,
                .pending = pending};
    g_mutex_init(&r.lock);
    bool ran = hooks_begin(&r.hooks, folder_scratch(request->folder), error) &&
               run_stages(&r, manifest, error);
    g_mutex_clear(&r.lock);
    return hooks_end(&r.hooks, ran ? error : NULL) && ran &&
           save_host(request, manifest, start, error) && folder_sync(request->folder, error);
}
