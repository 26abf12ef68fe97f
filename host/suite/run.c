/* SPDX-License-Identifier: Apache-2.0 */
/* Builds and runs a whole suite into a result folder. */
#include "host/suite/run.h"

#include "host/results/draft.h"
#include "host/suite/build.h"
#include "host/suite/collect.h"
#include "host/suite/execute.h"
#include "host/suite/fault.h"
#include "host/suite/jobs.h"
#include "host/version.h"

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
    GMutex lock;
    uint64_t done, total;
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
    if (!build_run(b, q->suite, q->platform, place, messages, error))
        return SUITE_PLACE(error, q->suite, suite_sweep_find(use->sweep, "code")->line);
    advance(r, RUN_BUILDING, messages->str);
    return true;
}

/* Checks that each sweep finds what it watches in each of its images, and hashes those. */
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
        }
    }
    return g_strdup(g_checksum_get_string(sum));
}

static json_t *describe_sweeps(const suite *s)
{
    json_t *sweeps = json_array();
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        const parameter *words = suite_sweep_find(w, "description");
        json_array_append_new(sweeps, json_pack("{ss ss ss ss sI sI}", "suite", w->suite_name,
                                                "sweep", w->name, "description",
                                                words ? parameter_string(words, 0) : "", "results",
                                                w->results, "first", (json_int_t)w->first,
                                                "configurations", (json_int_t)w->count));
    }
    return sweeps;
}

static bool start_results(const run_request *q, const char *compiler, GError **error)
{
    g_autofree char *images = examine_images(q, error);
    if (!images)
        return false;
    g_autofree char *suite_hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, q->suite->text);
    g_autofree char *platform_text = platform_to_text(q->platform);
    g_autofree char *valid_text = g_utf8_make_valid(platform_text, -1);
    g_autoptr(json_t) manifest =
        json_pack("{ss ss ss sI ss so so ss}", "bystander", BYSTANDER_VERSION, "suite_sha256",
                  suite_hash, "platform", valid_text, "clock_hz", (json_int_t)q->platform->clock_hz,
                  "compiler", compiler, "sweeps", describe_sweeps(q->suite), "parameters",
                  schedule_columns(q->suite), "images_sha256", images);

    g_autofree char *copy = folder_path(q->folder, FOLDER_SUITE);
    size_t size_bytes;
    const void *text = g_bytes_get_data(q->suite->text, &size_bytes);
    return folder_commit(q->folder, manifest, error) && draft_save(copy, text, size_bytes, error);
}

static boot find_boot(const suite *s, uint64_t number)
{
    for (size_t i = 0;; i++) {
        const sweep *w = s->sweeps->pdata[i];
        uint64_t count = schedule_boot_count(w);
        if (number < count)
            return schedule_boot(w, number);
        number -= count;
    }
}

static bool is_done(const run_request *q, const boot *b)
{
    g_autofree char *path = execute_results_path(q->folder, b);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool do_boot(void *context, uint64_t number, void **kept, GError **error)
{
    runner *r = context;
    const run_request *q = r->request;
    boot b = find_boot(q->suite, number);
    if (is_done(q, &b))
        return true;
    g_autoptr(build) wanted = build_new(b.sweep, b.first);
    firmware *fw = *kept;
    if (!fw || fw->sweep != b.sweep || !g_str_equal(fw->id, wanted->id)) {
        firmware_free(fw);
        *kept = fw = firmware_load(q->suite, b.sweep, r->builds_path, wanted->id, error);
    }
    if (!fw || !execute_boot(&b, fw, q->platform, q->folder, q->cancel, error))
        return false;
    advance(r, RUN_BOOTING, "");
    return true;
}

static bool run_stages(runner *r, const char *compiler, GError **error)
{
    const run_request *q = r->request;
    r->total = r->builds->len;
    q->progress(q->context, RUN_BUILDING, 0, r->total);
    if (!jobs_run(q->jobs, r->total, do_build, r, NULL, q->cancel, error) ||
        !start_results(q, compiler, error))
        return false;

    uint64_t boots = count_boots(q->suite);
    r->done = r->total = 0;
    for (uint64_t number = 0; number < boots; number++) {
        boot b = find_boot(q->suite, number);
        r->total += !is_done(q, &b);
    }
    q->progress(q->context, RUN_BOOTING, 0, r->total);
    return jobs_run(q->jobs, boots, do_boot, r, (GDestroyNotify)firmware_free, q->cancel, error) &&
           collect_results(q->suite, q->folder, error);
}

/* All that differs between two runs of one suite. */
static bool save_host(const run_request *q, GDateTime *start, GError **error)
{
    g_autoptr(GDateTime) end = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format_iso8601(start);
    g_autofree char *ended = g_date_time_format_iso8601(end);
    g_autoptr(json_t) host = json_pack("{ss ss ss si}", "host", g_get_host_name(), "started",
                                       started, "ended", ended, "jobs", (int)q->jobs);
    g_autofree char *path = folder_path(q->folder, FOLDER_HOST);
    return draft_save_json(path, host, error);
}

bool run_suite(const run_request *request, GError **error)
{
    g_autoptr(GDateTime) start = g_date_time_new_now_utc();
    g_autofree char *compiler = build_compiler_version(request->platform, error);
    g_autoptr(GArray) builds = compiler ? list_builds(request->suite, error) : NULL;
    if (!builds)
        return false;
    g_autofree char *builds_path = folder_path(request->folder, FOLDER_BUILDS);
    g_autoptr(GHashTable) warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    runner r = {
        .request = request, .builds = builds, .builds_path = builds_path, .warnings = warnings};
    g_mutex_init(&r.lock);
    bool ran = run_stages(&r, compiler, error);
    g_mutex_clear(&r.lock);
    return ran && save_host(request, start, error);
}
