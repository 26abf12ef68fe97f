/* SPDX-License-Identifier: Apache-2.0 */
/* What changed from one baseline to another. All judging is in whole numbers. */
#include "host/report/compare/changes.h"

#include "host/error.h"
#include "host/units.h"

#include <math.h>

#define BILLION 1000000000U
#define MOST_NOTES 20

typedef unsigned __int128 wide;

const char *const CHANGE_VERDICT_NAMES[] = {"failed", "limit",    "vanished", "regressed", "slower",
                                            "faster", "appeared", "count",    "same"};

typedef struct {
    changes *result;
    const changes_options *options;
    json_t *old, *new;
    json_t *varying; /* Its keys: the parameters that tell runs apart on either side. */
    const char *configuration;
    uint32_t clock_hz;
    bool relative;
    wide allowed; /* Billionths of a percent, or of a cycle. */
} finder;

static bool read_allowance(finder *f, uint32_t clock_hz, GError **error)
{
    if (f->options->max_regress == NULL)
        return true;
    g_autofree char *text = g_strstrip(g_strdup(f->options->max_regress));
    f->relative = g_str_has_suffix(text, "%");
    /* A share is read as seconds at 1 Hz, which gives its billionths. */
    if (f->relative)
        text[strlen(text) - 1] = 's';
    if ((!f->relative || g_str_equal(text + strspn(text, G_CSET_DIGITS ". "), "s")) &&
        units_parse_nanocycles(text, f->relative ? 1 : clock_hz, &f->allowed, NULL))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "--max-regress is a share such as 2.5%%, or a time such as 10cycles or 1us, "
                "not '%s'",
                f->options->max_regress);
    return false;
}

/* Whether excess > base * parts / whole. */
static bool exceeds(wide excess, wide base, wide parts, uint64_t whole)
{
    wide most = 0, rest = 0;
    return !__builtin_mul_overflow(base / whole, parts, &most) &&
           !__builtin_mul_overflow(base % whole, parts, &rest) &&
           !__builtin_add_overflow(most, rest / whole, &most) && excess > most;
}

static void add(const finder *f, change c)
{
    c.configuration = f->configuration;
    c.note = c.note != NULL ? c.note : "";
    c.order = f->result->list->len;
    f->result->counts[c.verdict]++;
    g_array_append_val(f->result->list, c);
}

static change measure(const finder *f, const char *name, const char *statistic, results_figure old,
                      results_figure new)
{
    change c = {NULL, name, statistic, NULL, old, new, .clock_hz = f->clock_hz};
    __int128 excess = new.sum *old.count - old.sum *new.count;
    wide divisor = (wide)old.count * new.count;
    c.verdict = excess == 0 ? CHANGE_SAME : excess < 0 ? CHANGE_FASTER : CHANGE_SLOWER;
    if (excess > 0 && f->options->max_regress != NULL &&
        exceeds((wide)excess, f->relative ? (wide)old.sum * new.count : divisor, f->allowed,
                f->relative ? 100 * (uint64_t)BILLION : BILLION))
        c.verdict = CHANGE_REGRESSED;
    for (; divisor > UINT64_MAX; divisor /= 2)
        excess /= 2;
    c.difference = (results_figure){excess, (uint64_t)divisor};
    return c;
}

static results_figure figure_of(const json_t *series, const char *key)
{
    return (results_figure){results_integer(series, key), json_object_get(series, key) != NULL};
}

static results_figure mean_of(const json_t *series)
{
    return (results_figure){results_integer(series, "sum"),
                            (uint64_t)results_integer(series, "samples")};
}

/* Either may be NULL. */
static void compare_series(const finder *f, const json_t *old, const json_t *new)
{
    const char *name = results_text(old != NULL ? old : new, "name");
    results_figure old_max = figure_of(old, "max"), new_max = figure_of(new, "max");
    if (old_max.count != new_max.count) {
        const json_t *lacking = old_max.count > 0 ? new : old;
        add(f, (change){.name = name,
                        .statistic = "max",
                        .note = lacking == NULL                          ? NULL
                                : json_object_get(lacking, "unfinished") ? "it never finished"
                                                                         : "it never ran",
                        .old = old_max,
                        .new = new_max,
                        .verdict = old_max.count > 0 ? CHANGE_VANISHED : CHANGE_APPEARED});
        return;
    }
    if (old_max.count > 0) {
        f->result->compared++;
        add(f, measure(f, name, "max", old_max, new_max));
        add(f, measure(f, name, "mean", mean_of(old), mean_of(new)));
        /* What hangs is in no statistic, yet has taken at least its age. */
        results_figure age = figure_of(new, "unfinished");
        old_max.sum = MAX(old_max.sum, figure_of(old, "unfinished").sum);
        if (age.sum > old_max.sum && age.sum > new_max.sum)
            add(f, measure(f, name, "unfinished", old_max, age));
    }
    change count =
        measure(f, name, "samples", figure_of(old, "samples"), figure_of(new, "samples"));
    count.clock_hz = 0;
    count.verdict = CHANGE_COUNT;
    if (count.old.sum != count.new.sum)
        add(f, count);
}

static void compare_figures(const finder *f, const json_t *old, const json_t *new)
{
    g_autoptr(json_t) unmatched = json_object();
    json_t *series = NULL;
    size_t i = 0;
    json_array_foreach(json_object_get(new, "series"), i, series)
        json_object_set(unmatched, results_text(series, "name"), series);
    json_array_foreach(json_object_get(old, "series"), i, series)
    {
        compare_series(f, series, json_object_get(unmatched, results_text(series, "name")));
        json_object_del(unmatched, results_text(series, "name"));
    }
    const char *name = NULL;
    json_object_foreach(unmatched, name, series) compare_series(f, NULL, series);
}

static char *value_text(const json_t *value)
{
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    return value != NULL ? json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))
                         : g_strdup("not set");
}

/* NULL if both have the same `key`. */
static char *difference(const json_t *old, const json_t *new, const char *key)
{
    const json_t *before = json_object_get(old, key), *after = json_object_get(new, key);
    if (before == after || json_equal(before, after))
        return NULL;
    g_autofree char *first = value_text(before), *second = value_text(after);
    return g_strdup_printf("%s was %s, and is %s", key, first, second);
}

static void note(const finder *f, const json_t *old, const json_t *new, const char *key)
{
    GPtrArray *notes = f->result->notes;
    g_autofree char *text = difference(old, new, key);
    if (text != NULL && notes->len < MOST_NOTES &&
        !g_ptr_array_find_with_equal_func(notes, text, g_str_equal, NULL))
        g_ptr_array_add(notes, g_steal_pointer(&text));
}

static json_t *target_of(const json_t *baseline, const json_t *run)
{
    return json_array_get(json_object_get(baseline, "targets"),
                          (size_t)results_integer(run, "target"));
}

static bool check_same(const finder *f, const json_t *old, const json_t *new, const char *key,
                       GError **error)
{
    g_autofree char *text = difference(old, new, key);
    if (text != NULL && !f->options->allow_unlike) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the two are not alike: %s; --allow-unlike compares their cycles anyway", text);
        return false;
    }
    note(f, old, new, key);
    return true;
}

/* Fewer wait states or a cache would hide a regression, so settings count as the platform does.
 * A configuration has the values with which it ran among its parameters. */
static bool check_settings(const finder *f, const json_t *old, const json_t *new, GError **error)
{
    json_t *settings[] = {json_object_get(target_of(f->old, old), "settings"),
                          json_object_get(target_of(f->new, new), "settings")};
    json_t *values[] = {json_object_get(old, "parameters"), json_object_get(new, "parameters")};
    for (size_t side = 0; side < 2; side++)
        values[side] = values[side] != NULL ? values[side] : settings[side];
    for (size_t side = 0; side < 2; side++) {
        const char *key = NULL;
        json_t *ignored = NULL;
        json_object_foreach(values[side], key, ignored)
        {
            if (json_object_get(settings[side], key) == NULL)
                note(f, values[0], values[1], key);
            else if (!check_same(f, values[0], values[1], key, error))
                return false;
        }
    }
    return true;
}

static bool check_alike(finder *f, const json_t *old, const json_t *new, GError **error)
{
    static const char *const keys[] = {"platform", "isa",       "tap",
                                       "clock_hz", "simulated", "triggered"};
    const json_t *before = target_of(f->old, old), *after = target_of(f->new, new);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!check_same(f, before, after, keys[i], error))
            return false;
    note(f, before, after, "compiler");
    if (baseline_is_sound(old) && baseline_is_sound(new) && !check_settings(f, old, new, error))
        return false;
    uint32_t clock_hz = (uint32_t)MAX(results_integer(after, "clock_hz"), 1);
    f->clock_hz = results_integer(before, "clock_hz") == clock_hz ? clock_hz : 0;
    return read_allowance(f, clock_hz, error);
}

/* Returns whether the run, which may be NULL, leaves a comparison possible. */
static bool check_status(const finder *f, const json_t *run, const char *side, bool is_new)
{
    bool sound = run == NULL || baseline_is_sound(run);
    if (!sound || (is_new && run != NULL && g_str_equal(results_text(run, "status"), "limit"))) {
        g_autofree char *text = g_strdup_printf("%s run: %s", side, results_text(run, "note"));
        add(f, (change){.name = "",
                        .statistic = "",
                        .note = g_string_chunk_insert(f->result->texts, text),
                        .verdict = sound ? CHANGE_LIMIT : CHANGE_FAILED});
    }
    return sound;
}

static bool compare_runs(finder *f, const char *label, const json_t *old, const json_t *new,
                         GError **error)
{
    f->configuration = g_string_chunk_insert(f->result->texts, label);
    if (old != NULL && new != NULL && !check_alike(f, old, new, error))
        return false;
    bool old_sound = check_status(f, old, "old", false);
    if (check_status(f, new, "new", true) && old_sound)
        compare_figures(f, old, new);
    return true;
}

/* From each run's label to the run. A label that repeats gets #2, #3 and so on. */
static json_t *index_runs(const finder *f, const json_t *baseline)
{
    json_t *index = json_object(), *run = NULL, *ignored = NULL;
    g_autoptr(json_t) uses = json_object();
    size_t i = 0;
    json_array_foreach(json_object_get(baseline, "runs"), i, run)
    {
        g_autoptr(GString) label = g_string_new(results_text(run, "sweep"));
        const char *name = NULL;
        json_object_foreach(f->varying, name, ignored)
        {
            const json_t *value = json_object_get(json_object_get(run, "parameters"), name);
            if (value != NULL)
                results_append_parameter(label, name, value);
        }
        json_int_t count = results_integer(uses, label->str) + 1;
        json_object_set_new(uses, label->str, json_integer(count));
        if (count > 1)
            g_string_append_printf(label, " #%" JSON_INTEGER_FORMAT, count);
        json_object_set(index, label->str, run);
    }
    return index;
}

static int rank(const change *c)
{
    return c->verdict == CHANGE_FASTER ? CHANGE_SLOWER : (int)c->verdict;
}

static int listed_first(const void *first, const void *second)
{
    const change *a = first, *b = second;
    double x = fabs(results_real(a->difference)), y = fabs(results_real(b->difference));
    if (rank(a) != rank(b))
        return rank(a) - rank(b);
    return x > y ? -1 : x < y ? 1 : (a->order > b->order) - (a->order < b->order);
}

static void add_varying(json_t *varying, const json_t *baseline)
{
    json_t *name = NULL;
    size_t i = 0;
    json_array_foreach(json_object_get(baseline, "varying"), i, name)
        json_object_set_new(varying, json_string_value(name), json_null());
}

changes *changes_find(json_t *old, json_t *new, const changes_options *options, GError **error)
{
    if (!g_str_equal(results_text(old, "kind"), results_text(new, "kind"))) {
        g_set_error(
            error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
            "one comes from a trace and the other from a result folder: give two of a kind");
        return NULL;
    }
    g_autoptr(changes) c = g_new(changes, 1);
    *c = (changes){.list = g_array_new(FALSE, FALSE, sizeof(change)),
                   .notes = g_ptr_array_new_with_free_func(g_free),
                   .max_regress = options->max_regress,
                   .texts = g_string_chunk_new(4096)};
    g_autoptr(json_t) varying = json_object();
    add_varying(varying, old);
    add_varying(varying, new);
    finder f = {.result = c, .options = options, .old = old, .new = new, .varying = varying};
    g_autoptr(json_t) before = index_runs(&f, old), after = index_runs(&f, new);
    const char *label = NULL;
    json_t *run = NULL;
    json_object_foreach(before, label, run)
    {
        if (!compare_runs(&f, label, run, json_object_get(after, label), error))
            return NULL;
    }
    json_object_foreach(after, label, run)
    {
        if (json_object_get(before, label) == NULL && !compare_runs(&f, label, NULL, run, error))
            return NULL;
    }
    g_array_sort(c->list, listed_first);
    return g_steal_pointer(&c);
}

void changes_free(changes *c)
{
    if (c == NULL)
        return;
    g_array_unref(c->list);
    g_ptr_array_unref(c->notes);
    g_string_chunk_free(c->texts);
    g_free(c);
}

bool changes_fails(const changes *c, change_verdict verdict)
{
    return verdict == CHANGE_FAILED || (c->max_regress != NULL && verdict <= CHANGE_REGRESSED);
}

char *changes_fault(const changes *c)
{
    static const char *const words[][2] = {
        [CHANGE_FAILED] = {"run failed or is incomplete", "runs failed or are incomplete"},
        [CHANGE_LIMIT] = {"configuration broke a limit", "configurations broke a limit"},
        [CHANGE_VANISHED] = {"timed object vanished", "timed objects vanished"},
        [CHANGE_REGRESSED] = {"figure regressed by more than ", "figures regressed by more than "}};
    g_autoptr(GString) text = g_string_new(NULL);
    for (change_verdict v = 0; v <= CHANGE_REGRESSED; v++)
        if (c->counts[v] > 0 && changes_fails(c, v))
            g_string_append_printf(text, "; %zu %s%s", c->counts[v], words[v][c->counts[v] > 1],
                                   v == CHANGE_REGRESSED ? c->max_regress : "");
    if (text->len == 0 && c->max_regress != NULL && c->compared == 0)
        g_string_append(text, "; nothing was timed in both, so the gate cannot be decided");
    return text->len > 0 ? g_strdup(text->str + 2) : NULL;
}
