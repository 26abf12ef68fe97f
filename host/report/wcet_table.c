/* SPDX-License-Identifier: Apache-2.0 */
/* The tables of bystander wcet. */
#include "host/report/wcet_table.h"

#include "host/units.h"

#include <math.h>

const char *const WCET_TABLE_NAMES[] = {"summary",   "path",  "observed-path", "loops", "uncovered",
                                        "unreached", "tests", "fits",          NULL};

/* The aligned form names the function first, and only if there are several; data names it last. */
typedef struct {
    table *t;
    const char *function;
    bool several;
} writer;

static table *begin_row(const writer *w)
{
    table_text(w->t, w->several ? w->function : NULL);
    return w->t;
}

static void end_row(const writer *w)
{
    table_text(w->t, w->function);
    table_end_row(w->t);
}

static void take_text(table *t, char *text)
{
    table_text(t, text);
    g_free(text);
}

static void figure_row(const writer *out, const wcet *w, const char *method, const wcet_figure *f,
                       const char *status)
{
    table *t = begin_row(out);
    table_text(t, method);
    if (f->known)
        table_unsigned(t, f->cycles);
    else
        table_empty(t);
    take_text(t, f->known && w->clock_hz > 0 ? units_format_time(f->cycles, w->clock_hz) : NULL);
    table_text(t, f->note);
    table_text(t, f->known ? status : "none");
    end_row(out);
}

static void summary_rows(const writer *out, const wcet_subject *s)
{
    static const char *const verdicts[] = {"not refuted", "refuted", "undecided"};
    const wcet *w = s->result;
    const char *const statuses[] = {"maximum", w->is_bound ? "bound" : "estimate", "limit"};
    for (int m = 0; m < WCET_METHODS; m++)
        figure_row(out, w, WCET_METHOD_NAMES[m], &w->figures[m], statuses[m]);
    for (guint i = 0; i < s->claims->len; i++) {
        const claim *c = s->claims->pdata[i];
        g_autofree char *note = NULL;
        wcet_verdict verdict = wcet_judge(w, c, &note);
        figure_row(out, w, "claim", &(wcet_figure){true, c->cycles, note}, verdicts[verdict]);
    }
}

char *wcet_table_place(const wcet_line *line)
{
    g_autofree char *file = line->file != NULL ? g_path_get_basename(line->file) : NULL;
    return file != NULL ? g_strdup_printf("%s:%u", file, line->number)
                        : g_strdup_printf("0x%08x", line->address);
}

static void line_cells(table *t, const wcet_line *line)
{
    take_text(t, wcet_table_place(line));
    table_text(t, line->function);
    table_text(t, line->file);
}

static void line_rows(const writer *out, const GArray *lines)
{
    double total = 0;
    for (guint i = 0; i < lines->len; i++)
        total += g_array_index(lines, wcet_line, i).cycles;
    for (guint i = 0; i < lines->len; i++) {
        const wcet_line *line = &g_array_index(lines, wcet_line, i);
        table *t = begin_row(out);
        line_cells(t, line);
        table_unsigned(t, line->count);
        table_signed(t, llround(line->cycles));
        table_real(t, round(1000 * line->cycles / total) / 10);
        end_row(out);
    }
}

static void path_rows(const writer *out, const wcet_subject *s)
{
    line_rows(out, s->result->worst_path);
}

static void observed_path_rows(const writer *out, const wcet_subject *s)
{
    line_rows(out, s->result->observed_path);
}

static void loop_rows(const writer *out, const wcet_subject *s)
{
    for (guint i = 0; i < s->result->loops->len; i++) {
        const wcet_loop *l = &g_array_index(s->result->loops, wcet_loop, i);
        table *t = begin_row(out);
        take_text(t, image_describe(s->result->img, l->address));
        table_address(t, l->address);
        table_text(t, l->recursion ? "recursion" : "loop");
        table_unsigned(t, l->observed);
        table_unsigned(t, l->bound);
        table_text(t, l->declared ? "declared" : "observed");
        table_text(t, l->note);
        end_row(out);
    }
}

static void uncovered_rows(const writer *out, const wcet_subject *s)
{
    for (guint i = 0; i < s->result->coverage.gaps->len; i++) {
        const wcet_gap *gap = &g_array_index(s->result->coverage.gaps, wcet_gap, i);
        bool returns = gap->to == CODE_NONE;
        table *t = begin_row(out);
        take_text(t, image_describe(s->result->img, gap->from));
        take_text(t, returns ? g_strdup("return") : image_describe(s->result->img, gap->to));
        take_text(t, returns ? g_strdup_printf("exclude 0x%08x -> return", gap->from)
                             : g_strdup_printf("exclude 0x%08x -> 0x%08x", gap->from, gap->to));
        end_row(out);
    }
}

static void unreached_rows(const writer *out, const wcet_subject *s)
{
    for (guint i = 0; i < s->result->coverage.unreached->len; i++) {
        line_cells(begin_row(out), &g_array_index(s->result->coverage.unreached, wcet_line, i));
        end_row(out);
    }
}

static void rounded(table *t, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    table_real(t, g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.9g", value), NULL));
}

static void test_row(const writer *out, const char *name, extremes_test test, size_t count)
{
    table *t = begin_row(out);
    table_text(t, name);
    rounded(t, test.statistic);
    rounded(t, test.p_value);
    table_unsigned(t, count);
    end_row(out);
}

static void test_rows(const writer *out, const wcet_subject *s)
{
    const extremes *x = s->result->extremes;
    if (x == NULL || !x->tested)
        return;
    test_row(out, "Kolmogorov-Smirnov", x->halves, x->count);
    test_row(out, "Ljung-Box", x->lags, x->count);
    test_row(out, "runs", x->streaks, x->streak_count);
    if (x->tail_count == 0)
        return;
    test_row(out, "variation", x->variation, x->tail_count);
    test_row(out, "held-out", x->held_out, x->count / 4);
    test_row(out, "maximum", x->maximum, x->count);
}

static void fit_rows(const writer *out, const wcet_subject *s)
{
    const extremes *x = s->result->extremes;
    if (x == NULL || x->refusal != NULL)
        return;
    extremes_model models[EXTREMES_MODELS + 1];
    extremes_compare(x, &g_array_index(s->result->samples, double, 0), models);
    models[EXTREMES_MODELS] =
        (extremes_model){"upper limit", x->limit.threshold, x->limit.scale, x->limit.shape,
                         extremes_quantile(&x->limit, x->probability)};
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++) {
        table *t = begin_row(out);
        table_text(t, models[i].name);
        rounded(t, models[i].location);
        rounded(t, models[i].scale);
        rounded(t, models[i].shape);
        rounded(t, models[i].quantile);
        end_row(out);
    }
}

#define MOST_COLUMNS 7
#define TEXT(n) {.name = (n), .flags = TABLE_LEFT}
#define DATA(n) {.name = (n), .flags = TABLE_DATA_ONLY}
#define NUMBER(n) {.name = (n)}
#define LINE TEXT("line"), TEXT("in"), DATA("file")
#define PATH LINE, NUMBER("count"), NUMBER("cycles"), NUMBER("percent")

static const struct {
    const char *heading;
    void (*rows)(const writer *out, const wcet_subject *s);
    table_column columns[MOST_COLUMNS + 1];
} layouts[] = {
    [WCET_TABLE_SUMMARY] = {NULL,
                            summary_rows,
                            {TEXT("method"),
                             NUMBER("cycles"),
                             {.name = "time", .flags = TABLE_ALIGNED_ONLY | TABLE_OPTIONAL},
                             TEXT("note"),
                             DATA("status")}},
    [WCET_TABLE_PATH] = {"The worst path", path_rows, {PATH}},
    [WCET_TABLE_OBSERVED_PATH] = {"The path of the longest call", observed_path_rows, {PATH}},
    [WCET_TABLE_LOOPS] = {"Loops, by how often their first block runs",
                          loop_rows,
                          {TEXT("place"), TEXT("address"), TEXT("kind"), NUMBER("seen"),
                           NUMBER("bound"), TEXT("label"), TEXT("note")}},
    [WCET_TABLE_UNCOVERED] = {"Edges to cover, or to exclude if no input can take them",
                              uncovered_rows,
                              {TEXT("from"), TEXT("to"), TEXT("annotation")}},
    [WCET_TABLE_UNREACHED] = {"Lines never reached", unreached_rows, {LINE}},
    [WCET_TABLE_TESTS] = {NULL,
                          test_rows,
                          {TEXT("test"), NUMBER("statistic"), NUMBER("p"), NUMBER("count")}},
    [WCET_TABLE_FITS] = {NULL,
                         fit_rows,
                         {TEXT("model"), NUMBER("location"), NUMBER("scale"), NUMBER("shape"),
                          NUMBER("quantile")}},
};

bool wcet_table_write(FILE *out, table_format format, wcet_table which,
                      const wcet_subject *subjects, size_t count, GError **error)
{
    table_column columns[MOST_COLUMNS + 2] = {
        {.name = "function", .flags = TABLE_LEFT | TABLE_ALIGNED_ONLY | TABLE_OPTIONAL}};
    size_t column_count = 1;
    for (const table_column *c = layouts[which].columns; c->name != NULL; c++)
        columns[column_count++] = *c;
    columns[column_count++] = (table_column)DATA("function");
    g_autoptr(table) t = table_new(out, format, columns, column_count);
    for (size_t i = 0; i < count; i++)
        layouts[which].rows(&(writer){t, subjects[i].result->function, count > 1}, &subjects[i]);
    return table_finish(t, error);
}

bool wcet_table_write_all(FILE *out, const wcet_subject *subject, GError **error)
{
    const wcet *w = subject->result;
    const GArray *rows[WCET_TABLES] = {[WCET_TABLE_PATH] = w->worst_path,
                                       [WCET_TABLE_OBSERVED_PATH] = w->observed_path,
                                       [WCET_TABLE_LOOPS] = w->loops,
                                       [WCET_TABLE_UNCOVERED] = w->coverage.gaps,
                                       [WCET_TABLE_UNREACHED] = w->coverage.unreached};
    for (wcet_table which = 0; which < WCET_TABLES; which++) {
        if (which != WCET_TABLE_SUMMARY && (rows[which] == NULL || rows[which]->len == 0))
            continue;
        if (layouts[which].heading != NULL)
            fprintf(out, "\n%s:\n", layouts[which].heading);
        if (!wcet_table_write(out, TABLE_ALIGNED, which, subject, 1, error))
            return false;
    }
    return true;
}
