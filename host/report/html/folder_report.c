/* SPDX-License-Identifier: Apache-2.0 */
/* The report of a result folder. */
#include "host/report/html/folder_report.h"

#include "host/error.h"
#include "host/report/summary.h"
#include "host/results/trend.h"
#include "host/timeline/recording.h"

#include <math.h>

enum {
    MOST_SECTIONS = 32,
    MOST_NAMED = 5, /* Of failures, and of anomalies, at the top of the page. */
    MOST_ANOMALY_GROUPS = 64,
    MOST_FAILURES = 1000,
    MOST_CELLS = 120000, /* In the page's table of configurations. */
    FIXED_COLUMNS = 9,
};

typedef struct {
    char *label, *status, *note;
} failure;

typedef struct {
    page *p;
    const results *r;
    GPtrArray *sections;
    GHashTable *by_name, *by_entry; /* To a section, or to NULL past MOST_SECTIONS. */
    GArray *failures;
    uint64_t count, failed, incomplete, rows;
    const char *where; /* NULL until a trace has said it. */
} report;

static void clear_failure(void *place)
{
    failure *f = place;
    g_free(f->label);
    g_free(f->status);
    g_free(f->note);
}

static void report_clear(report *t)
{
    g_ptr_array_unref(t->sections);
    g_hash_table_unref(t->by_name);
    g_hash_table_unref(t->by_entry);
    g_array_unref(t->failures);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(report, report_clear)

static sweep_section *section_of(report *t, const json_t *c, json_t *entry)
{
    void *section = NULL;
    if (g_hash_table_lookup_extended(t->by_entry, entry, NULL, &section))
        return section;
    char *name = g_strdup_printf("%s\n%s", results_text(c, "suite"), results_text(c, "sweep"));
    section = g_hash_table_lookup(t->by_name, name);
    if (!section && t->sections->len < MOST_SECTIONS) {
        section = sweep_section_new(t->r, entry);
        g_ptr_array_add(t->sections, section);
    }
    g_hash_table_insert(t->by_name, name, section);
    g_hash_table_insert(t->by_entry, entry, section);
    return section;
}

static void learn_origin(report *t, const json_t *c, const json_t *entry)
{
    g_autofree char *path = results_boot_path(t->r, c, entry, "trace");
    g_autoptr(recording) boot = recording_open(path, NULL);
    if (boot)
        t->where = recording_origin_of(boot)->simulated ? "simulated" : "on a board";
}

static bool learn(void *context, json_t *c, json_t *entry)
{
    report *t = context;
    if (t->count++ == 0)
        learn_origin(t, c, entry);
    t->rows += MAX(1, json_array_size(json_object_get(c, "series")));
    sweep_section *section = section_of(t, c, entry);
    if (section)
        sweep_section_learn(section, c, entry);
    const char *status = results_text(c, "status");
    t->incomplete += g_str_equal(status, "incomplete");
    if (!g_str_equal(status, "ok") && t->failed++ < MOST_FAILURES) {
        failure f = {results_label(t->r, c, NULL), g_strdup(status),
                     g_strndup(results_text(c, "note"), 400)};
        g_array_append_val(t->failures, f);
    }
    return true;
}

static bool take(void *context, json_t *c, json_t *entry)
{
    sweep_section *section = section_of(context, c, entry);
    if (section)
        sweep_section_take(section, c);
    return true;
}

static bool check_choice(const report *t, bool (*has)(const sweep_section *, const char *),
                         const char *option, const char *choice, GError **error)
{
    for (guint i = 0; i < t->sections->len; i++)
        if (has(t->sections->pdata[i], choice))
            return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s: '%s' is not among what any sweep varies; " FOLDER_SUMMARY " lists the values",
                option, choice);
    return false;
}

static bool plan(const report *t, const sweep_section_options *o, GError **error)
{
    for (guint i = 0; i < t->sections->len; i++)
        sweep_section_plan(t->sections->pdata[i], o);
    for (char **assignment = o->fixed; assignment && *assignment; assignment++)
        if (!check_choice(t, sweep_section_has, "--fix", *assignment, error))
            return false;
    return !o->relative_to ||
           check_choice(t, sweep_section_has_variant, "--relative-to", o->relative_to, error);
}

static bool add_facts(const report *t, GError **error)
{
    json_t *manifest = results_manifest(t->r), *sweeps = json_object_get(manifest, "sweeps");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) limits = g_string_new(NULL);
    for (size_t i = 0; i <= json_array_size(sweeps); i++) {
        const json_t *entry = i == 0 ? manifest : json_array_get(sweeps, i - 1);
        const char *text = results_text(entry, "platform");
        if (text && g_hash_table_add(seen, (char *)text) &&
            !page_platform(t->p, text,
                           t->where ? t->where
                                    : "simulated or on a board: the trace that says so is missing",
                           error))
            return false;
        const json_t *stated = json_object_get(entry, "limits");
        for (size_t k = 0; k < json_array_size(stated); k++) {
            const char *limit = json_string_value(json_array_get(stated, k));
            if (limit && g_hash_table_add(seen, (char *)limit))
                g_string_append_printf(limits, "%s%s", limits->len ? "; " : "", limit);
        }
    }
    page_fact(t->p, "Configurations", "%s", page_count(t->p, t->count, NULL));
    page_fact(t->p, "Loss", "%s%s", t->incomplete ? "in " : "none",
              t->incomplete ? page_count(t->p, t->incomplete, "configuration") : "");
    if (limits->len > 0)
        page_fact(t->p, "Limits", "%s", limits->str);
    if (results_text(manifest, "compiler"))
        page_fact(t->p, "Compiler", "%s", results_text(manifest, "compiler"));
    if (t->failed == 0)
        page_finding(t->p, PAGE_GOOD, "%s ran%s.", page_count(t->p, t->count, "configuration"),
                     limits->len ? ", and every limit held" : ", and none failed");
    return true;
}

static bool write_failures(const void *context, FILE *out, table_format format, GError **error)
{
    static const table_column columns[] = {{.name = "configuration", .flags = TABLE_LEFT},
                                           {.name = "status", .flags = TABLE_LEFT},
                                           {.name = "note", .flags = TABLE_LEFT}};
    const GArray *failures = context;
    g_autoptr(table) t = table_new(out, format, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < failures->len; i++) {
        const failure *f = &g_array_index(failures, failure, i);
        table_text(t, f->label);
        table_text(t, f->status);
        table_text(t, f->note);
        table_end_row(t);
    }
    return table_finish(t, error);
}

static bool add_failures(const report *t, GError **error)
{
    if (t->failed == 0)
        return true;
    page_finding(t->p, PAGE_FAILURE, "%s of %s did not pass%s", page_count(t->p, t->failed, NULL),
                 page_count(t->p, t->count, "configuration"),
                 t->failed > MOST_NAMED ? ". The first are:" : ":");
    for (guint i = 0; i < MIN(t->failures->len, MOST_NAMED); i++) {
        const failure *f = &g_array_index(t->failures, failure, i);
        page_finding(t->p, PAGE_FAILURE, "%s: %s", f->label, f->note);
    }
    if (t->failed <= MOST_NAMED)
        return true;
    page_section(t->p, "Failures");
    if (t->failed > t->failures->len)
        page_text(t->p, "These are the first %u; " FOLDER_SUMMARY " has them all.",
                  t->failures->len);
    return page_table(t->p, "Configurations that did not pass", write_failures, t->failures, error);
}

/* Curves that leave their trend at the same place make one finding. */
typedef struct {
    char *place, *words; /* The words are of the greatest. */
    double size;
    uint64_t curves;
} anomaly_group;

typedef struct {
    anomaly_group groups[MOST_ANOMALY_GROUPS];
    uint64_t count;
} anomalies;

static void take_anomaly(void *context, const trend_anomaly *a)
{
    anomalies *all = context;
    all->count++;
    g_autofree char *place = g_strdup_printf("%.*s %s %s %.17g", (int)strcspn(a->label, " "),
                                             a->label, a->name, a->axis, a->value);
    anomaly_group *g = all->groups, *least = g, *end = g + MOST_ANOMALY_GROUPS;
    for (; g < end && g->place && !g_str_equal(g->place, place); g++)
        least = g->size < least->size ? g : least;
    double size = fabs(a->mean_cycles - a->trend_cycles) / fmax(a->trend_cycles, 1);
    if (g == end) {
        if (size <= least->size)
            return;
        g = least;
        g->curves = 0;
    }
    if (g->curves++ > 0 && size <= g->size)
        return;
    bool named = !g_str_equal(a->name, "benchmarked_code");
    g_free(g->place);
    g_free(g->words);
    g->place = g_steal_pointer(&place);
    g->words = g_strdup_printf("%s%s%s: %s at %s.", a->label, named ? " " : "",
                               named ? a->name : "", a->kind, a->words);
    g->size = size;
}

static int greater_anomaly(const void *a, const void *b)
{
    double x = ((const anomaly_group *)a)->size, y = ((const anomaly_group *)b)->size;
    return (x < y) - (x > y);
}

static bool add_anomalies(const report *t, GError **error)
{
    anomalies all = {0};
    bool read = trend_find(t->r, take_anomaly, &all, error);
    qsort(all.groups, MOST_ANOMALY_GROUPS, sizeof *all.groups, greater_anomaly);
    uint64_t named = 0;
    for (anomaly_group *g = all.groups; g < all.groups + MOST_ANOMALY_GROUPS; g++) {
        if (g->words && named < MOST_NAMED) {
            named++;
            page_finding(t->p, PAGE_WARNING, "%s%s%s%s", g->words,
                         g->curves > 1 ? " The same place stands out on " : "",
                         g->curves > 1 ? page_count(t->p, g->curves - 1, "more curve") : "",
                         g->curves > 1 ? "." : "");
        }
        g_free(g->place);
        g_free(g->words);
    }
    if (all.count > named)
        page_finding(t->p, PAGE_WARNING, FOLDER_ANOMALIES " lists all %s steps and outliers.",
                     page_count(t->p, all.count, NULL));
    return read;
}

/* Of each block of configurations, only those in which some object took longest get rows. */
typedef struct {
    summary_table *table;
    uint64_t block, seen;
    json_t *longest; /* From an object's name to its time and configuration. */
    json_t *entry;
} thinner;

static void end_block(thinner *th)
{
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    const char *name = NULL;
    json_t *pair = NULL;
    json_object_foreach(th->longest, name, pair)
    {
        if (g_hash_table_add(added, json_array_get(pair, 1)))
            summary_add(th->table, json_array_get(pair, 1));
    }
    json_object_clear(th->longest);
    th->seen = 0;
}

static bool take_row(void *context, json_t *c, json_t *entry)
{
    thinner *th = context;
    if (th->block == 1)
        return summary_add(th->table, c);
    if (th->seen == th->block || entry != th->entry)
        end_block(th);
    th->entry = entry;
    th->seen++;
    const json_t *all = json_object_get(c, "series");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *name = results_text(json_array_get(all, i), "name");
        json_int_t max = results_integer(json_array_get(all, i), "max");
        const json_t *pair = name ? json_object_get(th->longest, name) : NULL;
        if (name && (!pair || max > json_integer_value(json_array_get(pair, 0))))
            json_object_set_new(th->longest, name, json_pack("[IO]", max, c));
    }
    return true;
}

static uint64_t block_of(const report *t)
{
    const json_t *manifest = results_manifest(t->r);
    uint64_t columns = FIXED_COLUMNS + json_object_size(json_object_get(manifest, "parameters")) +
                       json_array_size(json_object_get(manifest, "metrics"));
    uint64_t cells = t->rows * columns;
    return cells <= MOST_CELLS ? 1
                               : (cells / MOST_CELLS + 1) * ((t->rows + t->count - 1) / t->count);
}

static bool write_summary(const void *context, FILE *out, table_format format, GError **error)
{
    const report *t = context;
    uint64_t block = format == TABLE_HTML ? block_of(t) : 1;
    g_autoptr(summary_table) rows = summary_new(t->r, out, format, t->count / block);
    g_autoptr(json_t) longest = json_object();
    thinner th = {.table = rows, .block = block, .longest = longest};
    if (!results_each(t->r, take_row, &th, error))
        return false;
    end_block(&th);
    return summary_finish(rows, error);
}

bool folder_report(page *p, const results *r, const sweep_section_options *options, GString *faults,
                   GError **error)
{
    g_auto(report)
        t = {.p = p,
             .r = r,
             .sections = g_ptr_array_new_with_free_func((GDestroyNotify)sweep_section_free),
             .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
             .by_entry = g_hash_table_new(NULL, NULL),
             .failures = g_array_new(FALSE, FALSE, sizeof(failure))};
    g_array_set_clear_func(t.failures, clear_failure);
    if (!results_each(r, learn, &t, error) || !plan(&t, options, error) ||
        !results_each(r, take, &t, error) || !add_facts(&t, error) || !add_failures(&t, error) ||
        !add_anomalies(&t, error))
        return false;
    for (guint i = 0; i < t.sections->len; i++)
        if (!sweep_section_add(t.sections->pdata[i], p, error))
            return false;
    page_section(p, "Configurations");
    if (g_hash_table_size(t.by_name) > t.sections->len)
        page_text(p, "Only the first %u of %u sweeps have plots.", t.sections->len,
                  g_hash_table_size(t.by_name));
    if (block_of(&t) > 1)
        page_text(p,
                  "Of every %s, the table has those in which a watched object took "
                  "longest. " FOLDER_SUMMARY " has them all.",
                  page_count(p, block_of(&t), "configuration"));
    if (t.incomplete > 0)
        g_string_append_printf(faults, "events are missing from %s\n",
                               page_count(p, t.incomplete, "configuration"));
    return page_table(p, "Summary, in cycles", write_summary, &t, error);
}
