/* SPDX-License-Identifier: Apache-2.0 */
/* A comparison as a table, and as JUnit XML. */
#include "host/report/compare/changes_table.h"

#include "host/report/junit.h"
#include "host/report/markup.h"
#include "host/units.h"

#include <math.h>

#define PEOPLE (TABLE_ALIGNED_ONLY | TABLE_OPTIONAL)

static const table_column COLUMNS[] = {
    {.name = "name", .flags = TABLE_LEFT | TABLE_ALIGNED_ONLY},
    {.name = "configuration", .flags = TABLE_DATA_ONLY | TABLE_KEY},
    {.name = "name", .flags = TABLE_DATA_ONLY | TABLE_KEY},
    {.name = "statistic", .flags = TABLE_LEFT | TABLE_KEY | TABLE_OPTIONAL, .title = "of"},
    {.name = "old", .flags = TABLE_OPTIONAL},
    {.name = "new", .flags = TABLE_OPTIONAL},
    {.name = "change", .flags = TABLE_DATA_ONLY},
    {.name = "percent", .flags = TABLE_DATA_ONLY},
    {.name = "change", .flags = PEOPLE},
    {.name = "%", .flags = PEOPLE},
    {.name = "time", .flags = PEOPLE},
    {.name = "verdict", .flags = TABLE_LEFT},
    {.name = "note", .flags = TABLE_DATA_ONLY},
};

/* Every configuration of a suite has benchmarked_code, so people need not read that. */
static char *subject_of(const change *c)
{
    if (*c->configuration == '\0')
        return g_strdup(*c->name != '\0' ? c->name : "(run)");
    if (*c->name == '\0' || g_str_equal(c->name, "benchmarked_code"))
        return g_strdup(c->configuration);
    return g_strconcat(c->configuration, ": ", c->name, NULL);
}

/* No change is rounded to nothing. */
static char *signed_text(double value, bool whole)
{
    if (!isfinite(value))
        return NULL;
    return g_strdup_printf(whole ? "%+.0f" : fabs(value) < 0.1 ? "%+.1g" : "%+.1f", value);
}

static double percent_of(const change *c)
{
    return 100 * results_real(c->difference) / results_real(c->old);
}

static void put_figure(table *t, results_figure figure, const change *c)
{
    if (figure.count == 1 && !g_str_equal(c->statistic, "mean"))
        table_unsigned(t, (uint64_t)figure.sum);
    else
        table_mean(t, figure.sum, figure.count);
}

static void put_row(table *t, const change *c)
{
    double cycles = results_real(c->difference), percent = percent_of(c);
    g_autofree char *subject = subject_of(c);
    g_autofree char *difference = signed_text(cycles, !g_str_equal(c->statistic, "mean"));
    g_autofree char *share = signed_text(percent, false);
    g_autofree char *length = c->clock_hz != 0 && fabs(cycles) >= 1
                                  ? units_format_time((uint64_t)round(fabs(cycles)), c->clock_hz)
                                  : NULL;
    g_autofree char *time = length ? g_strconcat(cycles < 0 ? "-" : "+", length, NULL) : NULL;
    table_text(t, subject);
    table_text(t, c->configuration);
    table_text(t, c->name);
    table_text(t, c->statistic);
    put_figure(t, c->old, c);
    put_figure(t, c->new, c);
    table_mean(t, c->difference.sum, c->difference.count);
    if (isfinite(percent))
        table_float(t, (float)percent);
    else
        table_empty(t);
    table_text(t, difference);
    table_text(t, share);
    table_text(t, time);
    table_text(t, CHANGE_VERDICT_NAMES[c->verdict]);
    table_text(t, c->note);
    table_end_row(t);
}

static void put_headline(const changes *c, FILE *out, table_format format)
{
    g_autofree char *fault = changes_fault(c);
    if (format == TABLE_MARKDOWN && (fault != NULL || c->max_regress != NULL)) {
        g_autofree char *text = markup_markdown(fault != NULL ? fault : c->max_regress);
        fprintf(out,
                fault ? "**Timing check failed:** %s.\n\n" : "**Timing gate of %s passed.**\n\n",
                text);
    }
    size_t changed = c->list->len - c->counts[CHANGE_SAME];
    fprintf(out, "%zu timed object%s in both. %s\n%s", c->compared, c->compared == 1 ? "" : "s",
            changed == 0 ? "Nothing changed." : "Changes in cycles, largest first:",
            format == TABLE_MARKDOWN ? "\n" : "");
}

static void put_notes(const changes *c, FILE *out, table_format format)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < c->list->len; i++) {
        const change *row = &g_array_index(c->list, change, i);
        g_autofree char *subject = *row->note != '\0' ? subject_of(row) : NULL;
        if (subject != NULL)
            g_ptr_array_add(lines, g_strconcat(subject, ": ", row->note, NULL));
    }
    for (guint i = 0; format == TABLE_MARKDOWN && i < c->notes->len; i++)
        g_ptr_array_add(lines, g_strdup(c->notes->pdata[i]));
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *text =
            (format == TABLE_MARKDOWN ? markup_markdown : markup_visible)(lines->pdata[i]);
        g_autofree char *line =
            g_strconcat(i == 0 ? "\n" : "", format == TABLE_MARKDOWN ? "- " : "", text, "\n", NULL);
        table_write_prose(out, line);
    }
}

bool changes_table_write(const changes *c, FILE *out, table_format format, GError **error)
{
    bool prose = format == TABLE_ALIGNED || format == TABLE_MARKDOWN;
    size_t count = c->list->len - (table_is_for_people(format) ? c->counts[CHANGE_SAME] : 0);
    if (prose)
        put_headline(c, out, format);
    g_autoptr(table) t = table_new(out, format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (size_t i = 0; i < count; i++)
        put_row(t, &g_array_index(c->list, change, i));
    if ((count > 0 || !prose) && !table_finish(t, error))
        return false;
    if (prose)
        put_notes(c, out, format);
    return true;
}

typedef struct {
    change_verdict worst;
    GString *lines;
} test_case;

static void free_case(void *data)
{
    g_string_free(((test_case *)data)->lines, TRUE);
    g_free(data);
}

static void describe(GString *text, const change *c)
{
    g_string_append(text, CHANGE_VERDICT_NAMES[c->verdict]);
    if (c->difference.count > 0)
        g_string_append_printf(text, ": %s from %.15g to %.15g (%+.3g%%)", c->statistic,
                               results_real(c->old), results_real(c->new), percent_of(c));
    g_string_append_printf(text, "%s%s\n", *c->note != '\0' ? ": " : "", c->note);
}

static gboolean add_case(void *name, void *value, void *context)
{
    const test_case *t = value;
    const changes *c = ((void **)context)[0];
    bool fails = changes_fails(c, t->worst);
    g_autofree char *message = g_strndup(t->lines->str, strcspn(t->lines->str, "\n"));
    junit_add(((void **)context)[1], name,
              !fails                      ? JUNIT_PASSED
              : t->worst == CHANGE_FAILED ? JUNIT_ERROR
                                          : JUNIT_FAILED,
              fails ? message : NULL, t->lines->str);
    return FALSE;
}

static int by_name(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

bool changes_save_junit(const changes *c, const char *path, GError **error)
{
    g_autoptr(GTree) cases = g_tree_new_full(by_name, NULL, g_free, free_case);
    for (guint i = 0; i < c->list->len; i++) {
        const change *row = &g_array_index(c->list, change, i);
        g_autofree char *subject = subject_of(row);
        test_case *t = g_tree_lookup(cases, subject);
        if (t == NULL) { /* The worst is listed first. */
            t = g_memdup2(&(test_case){row->verdict, g_string_new(NULL)}, sizeof *t);
            g_tree_insert(cases, g_steal_pointer(&subject), t);
        }
        describe(t->lines, row);
    }
    g_autoptr(junit) suite = junit_new("timing");
    g_tree_foreach(cases, add_case, (void *[]){(void *)c, suite});
    g_autofree char *fault = changes_fault(c);
    if (fault != NULL && c->compared == 0)
        junit_add(suite, "(comparison)", JUNIT_ERROR, fault, NULL);
    return junit_save(suite, path, error);
}
