/* SPDX-License-Identifier: Apache-2.0 */
/* A built image, with what a sweep watches in it. */
#include "host/suite/firmware.h"

#include "host/analysis/rules/bind.h"
#include "host/platform/platform.h"
#include "host/suite/build.h"
#include "host/suite/fault.h"
#include "host/suite/measure.h"

static GPtrArray *resolve(image *img, const sweep *w, const parameter *watch, const rule_set *rules,
                          GError **error)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_add_many(list, MEASURE_SELECTORS, NULL);
    g_auto(GStrv) more = g_strsplit(watch ? parameter_string(watch, 0) : "", ",", -1);
    for (char **selector = more; *selector; selector++)
        if (*g_strstrip(*selector))
            g_strv_builder_add(list, *selector);
    for (size_t i = 0; i < w->subjects->len; i++)
        g_strv_builder_add(list, g_array_index(w->subjects, sweep_subject, i).selector);
    g_auto(GStrv) selectors = g_strv_builder_end(list);
    if (rules)
        return bind_watch(rules, img, (const char *const *)selectors, error);
    return selector_resolve(img, (const char *const *)selectors, error);
}

static GPtrArray *resolve_subject(image *img, const sweep_subject *subject, GError **error)
{
    g_autoptr(GPtrArray) matches =
        selector_resolve(img, (const char *const[]){subject->selector, NULL}, error);
    if (matches && subject->single && matches->len != 1) {
        (void)SUITE_FAULT(error, "'%s' matches %u objects; name one in a formula",
                          subject->selector, matches->len);
        return NULL;
    }
    g_autofree char *missed = matches ? selector_passed_over(img, subject->selector) : NULL;
    if (missed) {
        (void)SUITE_FAULT(error,
                          "'%s' would miss %s, which exists only inlined; declare it "
                          "__attribute__((noinline))",
                          subject->selector, missed);
        return NULL;
    }
    for (size_t i = 0; matches && subject->timed && i < matches->len; i++) {
        const object *o = matches->pdata[i];
        if (o->kind == OBJECT_INLINED) {
            (void)SUITE_FAULT(error,
                              "%s stands for inlined copies, which have no times; count them with "
                              "samples(), or declare the function __attribute__((noinline))",
                              o->name);
            return NULL;
        }
        if (o->kind != OBJECT_FUNCTION && o->kind != OBJECT_SPAN) {
            (void)SUITE_FAULT(
                error,
                "%s is no function and no span, so it has no times; count it with samples(%s), or "
                "bound its value with 'bystander check'",
                o->name, subject->selector);
            return NULL;
        }
    }
    return g_steal_pointer(&matches);
}

static bool place_subject(firmware *f, const char *selector, const GPtrArray *matches,
                          GError **error)
{
    GArray *series = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_hash_table_insert(f->subjects, (char *)selector, series);
    for (size_t i = 0; i + MEASURE_CODE < f->objects->len; i++) {
        const object *watched = f->objects->pdata[i + MEASURE_CODE];
        for (size_t j = 0; j < matches->len; j++)
            if (g_str_equal(watched->name, ((const object *)matches->pdata[j])->name))
                g_array_append_val(series, i);
    }
    return series->len ||
           SUITE_FAULT(error, "%s is part of the benchmark loop; name your own code", selector);
}

const GArray *firmware_series(const firmware *f, const char *selector)
{
    return g_hash_table_lookup(f->subjects, selector);
}

static rule_set *load_rules(const suite *s, const sweep *w, const parameter *p, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(parameter_string(p, 0), s->folder);
    return rule_set_load(path, w->target->clock_hz, error);
}

static bool examine(firmware *f, const suite *s, GError **error)
{
    const GArray *subjects = f->sweep->subjects;
    g_autoptr(GPtrArray) matches =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < subjects->len; i++) {
        const sweep_subject *subject = &g_array_index(subjects, sweep_subject, i);
        GPtrArray *found = resolve_subject(f->img, subject, error);
        if (!found)
            return SUITE_PLACE(error, s, subject->line);
        g_ptr_array_add(matches, found);
    }
    const parameter *watch = suite_sweep_find(f->sweep, "watch");
    unsigned code_line = suite_sweep_find(f->sweep, "code")->line;
    const parameter *rules = suite_sweep_find(f->sweep, "rules");
    if (rules && !(f->rules = load_rules(s, f->sweep, rules, error)))
        return SUITE_PLACE(error, s, rules->line);
    f->objects = resolve(f->img, f->sweep, watch, f->rules, error);
    if (!f->objects)
        return SUITE_PLACE(error, s, watch ? watch->line : rules ? rules->line : code_line);
    uint32_t address;
    if (f->objects->len <= MEASURE_CODE ||
        !image_symbol(f->img, "benchmarked_code", &address, NULL) ||
        address != ((const object *)f->objects->pdata[MEASURE_CODE])->address ||
        !image_symbol(f->img, "bystander_plan", &f->plan_address, NULL))
        return SUITE_FAULT_AT(error, s, code_line,
                              "the image lacks symbols of the benchmark loop; "
                              "use no flags that strip or merge them");
    for (size_t i = 0; i < subjects->len; i++) {
        const sweep_subject *subject = &g_array_index(subjects, sweep_subject, i);
        if (!place_subject(f, subject->selector, matches->pdata[i], error))
            return SUITE_PLACE(error, s, subject->line);
    }
    return true;
}

firmware *firmware_load(const suite *s, const sweep *w, const char *builds, const char *id,
                        GError **error)
{
    g_autoptr(firmware) f = g_new0(firmware, 1);
    f->sweep = w;
    f->subjects =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    f->id = g_strdup(id);
    g_autofree char *path = g_build_filename(builds, id, BUILD_IMAGE, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return NULL;
    /* Traces and messages hold this name, which is the same wherever the folder is. */
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    f->img = image_from_bytes(bytes, BUILD_IMAGE, error);
    g_autofree char *header = f->img ? platform_data_path("target/bystander.h", error) : NULL;
    if (!header)
        return NULL;
    g_autofree char *target_folder = g_path_get_dirname(header);
    image_add_header_folder(f->img, target_folder);
    image_add_header_folder(f->img, s->folder);
    return examine(f, s, error) ? g_steal_pointer(&f) : NULL;
}

void firmware_free(firmware *f)
{
    if (!f)
        return;
    g_clear_pointer(&f->objects, g_ptr_array_unref);
    g_hash_table_unref(f->subjects);
    rule_set_free(f->rules);
    image_free(f->img);
    g_free(f->id);
    g_free(f);
}
