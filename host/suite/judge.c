/* SPDX-License-Identifier: Apache-2.0 */
/* Applies a sweep's clauses to one configuration's line of results. */
#include "host/suite/judge.h"

#include "host/nearest.h"
#include "host/results/results.h"
#include "host/suite/expression.h"
#include "host/suite/fault.h"
#include "host/suite/output.h"
#include "host/suite/schedule.h"

#include <math.h>

enum {
    MAX_TRIALS = 200000 /* A condition is taken on trust after that many configurations. */
};

/* What a formula's names stand for. */
typedef struct {
    const sweep *sweep;
    json_t *line;
    const firmware *fw; /* NULL while the suite is only being checked. */
    GArray *subjects;   /* Of sweep_subject, added to during that check. */
    const clause *now;
    bool with_results;
} scope;

static bool refuse_name(const scope *in, const char *name, GError **error)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_addv(list, (const char **)results_statistics);
    static const char *const groups[] = {"parameters", "metrics"};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        json_t *group = json_object_get(in->line, groups[i]);
        for (void *at = json_object_iter(group); at; at = json_object_iter_next(group, at))
            g_strv_builder_add(list, json_object_iter_key(at));
    }
    g_auto(GStrv) names = g_strv_builder_end(list);
    const char *near = nearest_name(name, (const char *const *)names);
    if (near)
        return SUITE_FAULT(error, "sweep %s has no '%s'; did you mean '%s'?", in->sweep->name, name,
                           near);
    return SUITE_FAULT(
        error,
        "sweep %s has no '%s'; use a parameter, an earlier metric, clock_hz, or samples, "
        "min, mean, p99, max, cold, baseline or normalized, and quote a string",
        in->sweep->name, name);
}

static bool add_subject(const scope *in, const char *statistic, const char *selector, bool single,
                        GError **error)
{
    if (!statistic || !*selector || g_str_equal(statistic, "baseline") ||
        g_str_equal(statistic, "normalized"))
        return SUITE_FAULT(error,
                           "write samples, min, mean, p99, max or cold, then a selector in ( )");
    sweep_subject added = {g_strdup(selector), in->now->line, single,
                           !g_str_equal(statistic, "samples")};
    g_array_append_val(in->subjects, added);
    return true;
}

static bool look_up(void *context, const char *name, const char *subject, expression_value *value,
                    GError **error)
{
    const scope *in = context;
    const json_t *own =
        subject ? NULL : json_object_get(json_object_get(in->line, "parameters"), name);
    const json_t *metric =
        subject ? NULL : json_object_get(json_object_get(in->line, "metrics"), name);
    const char *statistic = clause_statistic(name);
    if (own) {
        *value = (expression_value){json_number_value(own), json_string_value(own),
                                    json_string_length(own)};
    } else if (!subject && !g_ascii_strcasecmp(name, "clock_hz")) {
        value->number = in->sweep->target->clock_hz;
    } else if (!in->fw) {
        if (!metric && !statistic && !subject)
            return refuse_name(in, name, error);
        if (!in->with_results)
            return SUITE_FAULT(error, "'%s' is a result; use only parameters here", name);
        return !subject || add_subject(in, statistic, subject, true, error);
    } else if (statistic && !metric) {
        size_t series = subject ? g_array_index(firmware_series(in->fw, subject), size_t, 0) : 0;
        value->number = results_real(results_statistic(in->line, series, statistic));
    } else {
        value->number = json_is_number(metric) ? json_number_value(metric) : (double)NAN;
    }
    return true;
}

static bool check_formula(scope *in, const char *text, bool with_results, GError **error)
{
    double unused;
    in->with_results = with_results;
    return !text || expression_evaluate(text, look_up, in, &unused, error);
}

static bool check_metric(scope *in, const clause *c, GError **error)
{
    if (suite_sweep_find(in->sweep, c->name) || parameter_is_column(c->name) ||
        clause_statistic(c->name))
        return SUITE_FAULT(error, "'%s' is a column of the results already; rename the metric",
                           c->name);
    if (!c->formula && !suite_sweep_find(in->sweep, "process"))
        return SUITE_FAULT(
            error, "metric %s has no value; add '= FORMULA', or process=COMMAND to print %s=VALUE",
            c->name, c->name);
    if (!check_formula(in, c->formula, true, error))
        return false;
    json_object_set_new(json_object_get(in->line, "metrics"), c->name, json_null());
    return true;
}

static bool check_clause(scope *in, const clause *c, GError **error)
{
    if (!check_formula(in, c->condition, false, error))
        return false;
    if (c->kind == CLAUSE_EXPECT)
        return check_formula(in, c->expected[CLAUSE_BYTES], false, error) &&
               check_formula(in, c->expected[CLAUSE_LINES], false, error);
    if (c->subject && !add_subject(in, clause_statistic(c->name), c->subject, false, error))
        return false;
    if (!clause_statistic(c->name) &&
        !json_object_get(json_object_get(in->line, "metrics"), c->name))
        return SUITE_FAULT(error,
                           "a limit is on samples, min, mean, p99, max, cold, baseline, normalized "
                           "or a metric, not on '%s'",
                           c->name);
    return c->is_time || check_formula(in, c->formula, true, error);
}

bool judge_prepare(const suite *s, sweep *w, GError **error)
{
    g_autoptr(json_t) line = schedule_describe(w, 0);
    json_object_set_new(line, "metrics", json_object());
    scope in = {.sweep = w, .line = line, .subjects = w->subjects};
    for (int metrics = 1; metrics >= 0; metrics--) {
        for (size_t i = 0; i < w->clauses->len; i++) {
            const clause *c = in.now = w->clauses->pdata[i];
            if ((c->kind == CLAUSE_METRIC) == metrics &&
                !(metrics ? check_metric : check_clause)(&in, c, error))
                return SUITE_PLACE(error, s, c->line);
            w->framed |= c->kind == CLAUSE_EXPECT;
        }
    }
    w->framed |= suite_sweep_find(w, "process") != NULL;
    return true;
}

static bool ever_holds(const sweep *w, const clause *c, uint64_t *trials)
{
    for (uint64_t i = 0; i < w->count; i++) {
        g_autoptr(json_t) line = schedule_describe(w, i);
        scope in = {.sweep = w, .line = line};
        double value;
        if (++*trials > MAX_TRIALS ||
            !expression_evaluate(c->condition, look_up, &in, &value, NULL) || value != 0)
            return true;
    }
    return false;
}

bool judge_check_conditions(const suite *s, GError **error)
{
    g_autoptr(GHashTable) held = g_hash_table_new(g_int_hash, g_int_equal);
    g_autoptr(GPtrArray) doubtful = g_ptr_array_new();
    uint64_t trials = 0;
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        for (size_t j = 0; j < w->clauses->len; j++) {
            clause *c = w->clauses->pdata[j];
            if (!c->condition || g_hash_table_contains(held, &c->line))
                continue;
            if (ever_holds(w, c, &trials))
                g_hash_table_add(held, &c->line);
            else
                g_ptr_array_add(doubtful, c);
        }
    }
    for (size_t i = 0; i < doubtful->len; i++) {
        const clause *c = doubtful->pdata[i];
        if (!g_hash_table_contains(held, &c->line))
            return SUITE_FAULT_AT(error, s, c->line,
                                  "'when%s' holds for no configuration, so this checks nothing; "
                                  "correct it, or remove the line",
                                  c->condition);
    }
    return true;
}

static double evaluate(const firmware *fw, json_t *line, const char *text)
{
    scope in = {.sweep = fw->sweep, .line = line, .fw = fw};
    double result;
    return expression_evaluate(text, look_up, &in, &result, NULL) ? result : (double)NAN;
}

static bool applies(const firmware *fw, json_t *line, const clause *c, clause_kind kind)
{
    return c->kind == kind && (!c->condition || evaluate(fw, line, c->condition) != 0);
}

static GString *next_note(GString *note)
{
    return g_string_append(note, note->len ? "; " : "");
}

static bool check_output(const firmware *fw, json_t *line, const clause *c, const output *o,
                         GString *note)
{
    g_autoptr(json_t) found = output_describe(o);
    size_t before = note->len;
    const char *digest = c->expected[CLAUSE_SHA1];
    if (digest && !g_str_equal(digest, results_text(found, "sha1")))
        g_string_append_printf(next_note(note), "%s has sha1=%s, not %s", o->name,
                               results_text(found, "sha1"), digest);
    for (size_t i = CLAUSE_BYTES; i < CLAUSE_ATTRIBUTES; i++) {
        double count = (double)results_integer(found, clause_attributes[i]);
        double wanted = c->expected[i] ? evaluate(fw, line, c->expected[i]) : count;
        if (count != wanted)
            g_string_append_printf(next_note(note), "%s has %s=%.15g, not %.15g", o->name,
                                   clause_attributes[i], count, wanted);
    }
    return note->len == before;
}

void judge_outputs(const firmware *fw, json_t *line, const GPtrArray *outputs, GString *note)
{
    json_t *described = json_object();
    for (size_t i = 0; i < outputs->len; i++) {
        const output *o = outputs->pdata[i];
        json_object_set_new(described, o->name, output_describe(o));
    }
    json_object_set_new(line, "outputs", described);
    for (size_t i = 0; i < fw->sweep->clauses->len; i++) {
        const clause *c = fw->sweep->clauses->pdata[i];
        if (!applies(fw, line, c, CLAUSE_EXPECT))
            continue;
        if (!json_object_get(described, c->name))
            g_string_append_printf(next_note(note),
                                   "the firmware never called bystander_output(\"%s\", ...)",
                                   c->name);
        for (size_t j = 0; j < outputs->len; j++) {
            const output *o = outputs->pdata[j];
            if (g_str_equal(o->name, c->name) && !check_output(fw, line, c, o, note))
                break;
        }
    }
}

/* The last line "NAME=NUMBER". */
static bool find_printed(const char *printed, const char *name, double *value)
{
    g_auto(GStrv) lines = g_strsplit(printed ? printed : "", "\n", -1);
    bool found = false;
    for (char **text = lines; *text; text++) {
        g_auto(GStrv) sides = g_strsplit(*text, "=", 2);
        if (!sides[0] || !sides[1] || !g_str_equal(g_strstrip(sides[0]), name))
            continue;
        char *end;
        *value = g_ascii_strtod(g_strstrip(sides[1]), &end);
        found = end != sides[1] && !*end;
    }
    return found;
}

bool judge_metrics(const firmware *fw, json_t *line, const char *printed, GError **error)
{
    for (size_t i = 0; i < fw->sweep->clauses->len; i++) {
        const clause *c = fw->sweep->clauses->pdata[i];
        if (c->kind != CLAUSE_METRIC)
            continue;
        double value = c->formula ? evaluate(fw, line, c->formula) : 0;
        if (!c->formula && !find_printed(printed, c->name, &value))
            return SUITE_FAULT(error, "the process hook printed no line %s=NUMBER", c->name);
        if (!json_object_get(line, "metrics"))
            json_object_set_new(line, "metrics", json_object());
        if (isfinite(value))
            json_object_set_new(json_object_get(line, "metrics"), c->name, json_real(value));
    }
    return true;
}

static void check_limit(const firmware *fw, json_t *line, const clause *c, size_t series,
                        GString *note)
{
    bool statistic = clause_statistic(c->name) != NULL;
    results_figure figure = results_statistic(line, series, c->name);
    double value = statistic ? results_real(figure) : evaluate(fw, line, c->name);
    double bound = c->is_time ? (double)c->nanocycles / 1e9 : evaluate(fw, line, c->formula);
    __int128 exact_bound = (__int128)c->nanocycles * figure.count;
    __int128 exact_value = (__int128)figure.sum * 1000000000;
    int order = c->is_time ? (exact_value > exact_bound) - (exact_value < exact_bound)
                           : (value > bound) - (value < bound);
    bool holds = order == 0 ? c->relation[1] == '=' : (order < 0) == (c->relation[0] == '<');
    if (holds && !isnan(value) && !isnan(bound))
        return;
    g_string_append(next_note(note), c->name);
    if (c->subject)
        g_string_append_printf(
            note, "(%s)",
            results_text(json_array_get(json_object_get(line, "series"), series), "name"));
    if (isnan(value) || isnan(bound))
        g_string_append_printf(note, " %s %s cannot be decided, for want of a value", c->relation,
                               c->formula);
    else
        g_string_append_printf(note, " is %.12g%s, and must be %s %.15g", value,
                               statistic && !g_str_equal(c->name, "samples") ? " cycles" : "",
                               c->relation, bound);
}

void judge_limits(const firmware *fw, json_t *line, GString *note)
{
    for (size_t i = 0; i < fw->sweep->clauses->len; i++) {
        const clause *c = fw->sweep->clauses->pdata[i];
        if (!applies(fw, line, c, CLAUSE_LIMIT))
            continue;
        const GArray *series = c->subject ? firmware_series(fw, c->subject) : NULL;
        for (size_t j = 0; j < (series ? series->len : 1); j++)
            check_limit(fw, line, c, series ? g_array_index(series, size_t, j) : 0, note);
    }
}
