/* SPDX-License-Identifier: Apache-2.0 */
/* Harnesses for what is read before a run: suites, platforms, selectors, point files, profiles. */
#include "tests/fuzz/fuzz.h"

#include "extract/points.h"
#include "host/observe/observe.h"
#include "host/observe/point_file.h"
#include "host/report/summary.h"
#include "host/suite/bind.h"
#include "host/suite/hooks.h"
#include "host/suite/judge.h"
#include "host/suite/run.h"
#include "host/suite/sources.h"
#include "host/timeline/description.h"
#include "host/timeline/profile.h"

/* A short suite can rightly ask for minutes of planning, so only its ends are planned. */
#define PLANNED_SWEEPS 4
#define COUNTED_CONFIGURATIONS 2000

static platform *open_platform(void *context G_GNUC_UNUSED, const char *name, GError **error)
{
    return platform_load(name, error);
}

static const platform *platform_of(unsigned fixture)
{
    static const platform *loaded[UINT8_MAX + 1];
    if (loaded[fixture] == NULL)
        loaded[fixture] = platform_from_text(
            recording_origin_of(fixtures_recording(fixture))->platform_text, "fixture", NULL);
    g_assert_nonnull(loaded[fixture]);
    return loaded[fixture];
}

/* Selectors in clauses would need an image. */
static void judge_made_up_results(const sweep *w, json_t *row)
{
    if (w->subjects->len > 0)
        return;
    json_object_update_new(row, json_pack("{si si si s[{ss si si si si si si}]}", "periods", 2,
                                          "baseline_sum", 66, "period_sum", 712, "series", "name",
                                          "benchmarked_code", "samples", 2, "min", 0, "sum", 652,
                                          "p99", 652, "max", 652, "cold", 700));
    GError *error = NULL;
    g_autoptr(GString) note = g_string_new(NULL);
    if (fuzz_judge(judge_metrics(&(firmware){.sweep = w}, row, "a=1\n", &error), &error))
        judge_limits(&(firmware){.sweep = w}, row, note);
}

static void plan_sweep(const sweep *w, summary_table *t)
{
    json_decref(schedule_axis(w));
    g_assert_cmpuint(bind_plan_cells(w), >, 0);
    uint64_t boots = schedule_boot_count(w);
    for (uint64_t number = 0; number < boots; number += MAX(boots - 1, 1)) {
        boot b = schedule_boot(w, number);
        uint64_t last = b.first + (b.steps - 1) * b.stride;
        g_assert_cmpuint(last, <, w->count);
        g_bytes_unref(bind_plan(&b, 0x80000000));
        g_free(bind_header(w, last));
        g_autoptr(json_t) row = schedule_describe(w, last);
        g_assert_true(row != NULL && summary_add(t, row));
        judge_made_up_results(w, row);
    }
}

void fuzz_suite(const fuzz_input *in)
{
    static const platform *usual;
    usual = usual != NULL ? usual : platform_load(NULL, NULL);
    GError *error = NULL;
    g_autoptr(suite) s = suite_load(fuzz_save(in, "sources/input.suite"),
                                    &(suite_targets){usual, open_platform, NULL}, &error);
    if (!fuzz_judge(s != NULL, &error))
        return;
    /* Reading the sources is slow. Builds are counted only after it, as a dry run does. */
    bool checked = in->way % 4 == 1 && (sources_check(s, &error) || error->domain == G_FILE_ERROR);
    fuzz_judge(error == NULL, &error);
    fuzz_judge(hooks_check(s, &error), &error);
    suite_choice choice = {.sizes = in->way % 4 == 2 ? (char *[]){"all", NULL} : NULL};
    run_size size;
    if (!fuzz_judge(suite_choose(s, &choice, &error), &error) ||
        (checked && s->count <= COUNTED_CONFIGURATIONS &&
         !fuzz_judge(run_count(s, &size, &error), &error)))
        return;
    g_autoptr(json_t) columns = schedule_columns(s);
    g_autoptr(summary_table) t = summary_new_plan(
        stdout, (table_format)(in->fixture % (TABLE_DATAREF + 1)), columns, s->count);
    for (guint i = 0; i < MIN(s->sweeps->len, PLANNED_SWEEPS); i++)
        plan_sweep(s->sweeps->pdata[i], t);
    fuzz_judge(summary_finish(t, &error), &error);
}

/* Chooses the points as `observe` does. What it would store in the trace must read back. */
static void plan_points(observe_request request, unsigned way)
{
    GError *error = NULL;
    capture_capacity capacity = {.points = 1024U >> way % 4 * 2, .ranges = 4 - way % 4};
    g_autoptr(filter) f = observe_plan(&request, &capacity, &error);
    if (!fuzz_judge(f != NULL, &error))
        return;
    g_autoptr(json_t) stored_filter = description_of_filter(f);
    g_autoptr(json_t) stored_objects = description_of_objects(request.objects);
    g_autoptr(filter) f_again = description_to_filter(stored_filter);
    g_autoptr(GPtrArray) objects_again = description_to_objects(stored_objects);
    g_assert_true(f_again != NULL && objects_again != NULL);
}

void fuzz_platform(const fuzz_input *in)
{
    GError *error = NULL;
    g_autoptr(platform) p = platform_load(fuzz_save(in, "sources/input.platform"), &error);
    if (!fuzz_judge(p != NULL, &error))
        return;
    /* Its canonical text goes into traces, and must read back as itself. */
    g_autoptr(platform) copy = platform_copy(p);
    g_autofree char *text = platform_to_text(copy);
    g_autoptr(platform) again = platform_from_text(text, "canonical", &error);
    g_assert_no_error(error);
    g_autofree char *text_again = platform_to_text(again);
    g_assert_cmpstr(text, ==, text_again);

    /* Its last line doubles as the value of --set. */
    g_autofree char *typed = g_strchomp(fuzz_text(in));
    const char *last = strrchr(typed, '\n');
    fuzz_judge(platform_apply(p, last != NULL ? last + 1 + (last[1] == '#') : typed, &error),
               &error);
    fuzz_judge(platform_choose_tap(p, in->way & 4 ? "retire" : NULL, &error), &error);
    const char *setting = NULL;
    platform_timing_is_fixed(p, &setting);
    const timeline_setup *setup = recording_setup(fixtures_recording(in->fixture));
    if (in->way & 8 && fuzz_judge(observe_check_isa(p, setup->img, &error), &error))
        plan_points((observe_request){.platform = p,
                                      .img = setup->img,
                                      .objects = setup->objects,
                                      .kernel = PROFILE_NONE},
                    in->way);
}

static void use_objects(const fuzz_input *in, GPtrArray *objects)
{
    image *img = fixtures_image(in->fixture);
    g_free(point_file_text(img, objects));
    if (in->way & 8)
        plan_points((observe_request){.platform = platform_of(in->fixture),
                                      .img = img,
                                      .objects = objects,
                                      .kernel = PROFILE_NONE,
                                      .flow = in->way & 4},
                    in->way);
}

/* A selector on each line. */
void fuzz_selectors(const fuzz_input *in)
{
    g_autofree char *text = fuzz_text(in);
    g_auto(GStrv) selectors = g_strsplit(text, "\n", 4);
    GError *error = NULL;
    g_autoptr(GPtrArray) objects =
        selector_resolve(fixtures_image(in->fixture), (const char *const *)selectors, &error);
    if (fuzz_judge(objects != NULL, &error))
        use_objects(in, objects);
}

void fuzz_points(const fuzz_input *in)
{
    GError *error = NULL;
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)object_free);
    bool loaded =
        point_file_load(fuzz_save(in, "input.cfg"), fixtures_image(in->fixture), objects, &error);
    if (fuzz_judge(loaded, &error))
        use_objects(in, objects);
}

void fuzz_profile(const fuzz_input *in)
{
    const timeline_setup *setup = recording_setup(fixtures_recording(in->fixture));
    GError *error = NULL;
    g_autoptr(kernel) k = NULL;
    const char *path = fuzz_save(in, "input.profile");
    if (!fuzz_judge(profile_resolve(setup->img, path, &k, &error), &error))
        return;
    g_autoptr(json_t) stored = kernel_to_json(k);
    g_autoptr(kernel) again = kernel_from_json(stored);
    g_assert_nonnull(again);
    plan_points((observe_request){.platform = platform_of(in->fixture),
                                  .img = setup->img,
                                  .objects = setup->objects,
                                  .kernel = path,
                                  .tasks = true},
                in->way);
}
