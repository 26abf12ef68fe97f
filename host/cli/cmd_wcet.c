/* SPDX-License-Identifier: Apache-2.0 */
/* bystander wcet */
#include "host/analysis/wcet/sample_file.h"
#include "host/cli/cli.h"
#include "host/cli/options.h"
#include "host/report/wcet_table.h"
#include "host/report/wcet_tasks.h"

typedef struct {
    char *samples, *column, *annotations, *sources, *probability, *show, *tasks, *use;
    char **claim_texts;
    int table;  /* A wcet_table, or -1 for all that people want. */
    int method; /* For --tasks: a wcet_method, or -1 for the hybrid figure if it is a bound. */
    wcet_request request;
    GPtrArray *recordings;
    facts *facts;
    GPtrArray *claim_lists;
    GArray *subjects; /* Of wcet_subject. */
} job;

static void job_clear(job *j)
{
    char *texts[] = {j->samples,     j->column, j->annotations, j->sources,
                     j->probability, j->show,   j->tasks,       j->use};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(j->claim_texts);
    for (guint i = 0; i < j->subjects->len; i++) {
        wcet_free(g_array_index(j->subjects, wcet_subject, i).result);
        g_ptr_array_unref(g_array_index(j->subjects, wcet_subject, i).claims);
    }
    g_array_unref(j->subjects);
    g_ptr_array_unref(j->claim_lists);
    g_clear_pointer(&j->facts, g_ptr_array_unref);
    g_ptr_array_unref(j->recordings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job, job_clear)

#define OPTION(name, place, help, value)                                                           \
    {name, 0, 0, G_OPTION_ARG_FILENAME, (void *)&(place), help, value}

static bool parse(cli *c, job *j, GError **error)
{
    const GOptionEntry entries[] = {
        OPTION("annotations", j->annotations, "Loop bounds, exclusions and flow constraints",
               "FILE"),
        {"covered-only", 0, 0, G_OPTION_ARG_NONE, &j->request.covered_only,
         "Estimate the longest path among the edges that some run took", NULL},
        OPTION("sources", j->sources, "Where the sources are, if they have moved", "DIR"),
        OPTION("probability", j->probability, "That a run exceeds the probabilistic limit (1e-9)",
               "P"),
        {"claim", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&j->claim_texts,
         "Check a time, a table of them, or the output of aiT, OTAWA, Heptane or platin", "BOUND"},
        OPTION(
            "show", j->show,
            "One table: summary, path, observed-path, loops, uncovered, unreached, tests or fits",
            "TABLE"),
        OPTION("samples", j->samples, "Analyse a list of times, in place of a trace", "FILE"),
        OPTION("column", j->column, "The column of that list", "NAME"),
        OPTION("tasks", j->tasks, "Print this task table with its wcet column filled, for sched",
               "FILE"),
        OPTION("use", j->use, "Fill it by this method, even if that gives no bound", "METHOD"),
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error) ||
        !options_word("--show", j->show, WCET_TABLE_NAMES, &j->table, error) ||
        !options_word("--use", j->use, WCET_METHOD_NAMES, &j->method, error))
        return false;
    if (j->samples != NULL ? c->argument_count > 0 || j->tasks != NULL || j->annotations != NULL
                           : c->argument_count == 0 || j->column != NULL)
        return options_refuse(error, "give either RUN.trace and a function, or --samples FILE");
    if (j->tasks != NULL ? j->claim_texts != NULL || j->show != NULL : j->use != NULL)
        return options_refuse(error,
                              "--tasks goes with --use, and with neither --claim nor --show");
    return wcet_take_options(&j->request, j->probability, j->sources, error);
}

/* Traces come first. Returns the functions that follow them. */
static char **open_traces(const cli *c, job *j, GError **error)
{
    char **word = c->arguments;
    for (; *word != NULL; word++) {
        bool must_be = word == c->arguments || g_str_has_suffix(*word, ".trace");
        recording *r = must_be || g_file_test(*word, G_FILE_TEST_IS_REGULAR)
                           ? recording_open(*word, must_be ? error : NULL)
                           : NULL;
        if (r == NULL && must_be)
            return NULL;
        if (r == NULL)
            break;
        g_ptr_array_add(j->recordings, r);
        bool failed = false;
        const char *ending = recording_ending(r, &failed);
        if (failed)
            cli_note("%s: in this run, %s", *word, ending);
    }
    if (j->annotations != NULL && (j->facts = facts_load(j->annotations, error)) == NULL)
        return NULL;
    j->request.recordings = (recording *const *)j->recordings->pdata;
    j->request.recording_count = j->recordings->len;
    j->request.facts = j->facts;
    return wcet_check_pool(&j->request, error) ? word : NULL;
}

static wcet_subject *add_subject(job *j, wcet *w)
{
    wcet_subject s = {w, g_ptr_array_new()};
    g_array_append_val(j->subjects, s);
    return &g_array_index(j->subjects, wcet_subject, j->subjects->len - 1);
}

static wcet_subject *find_subject(const job *j, const char *function)
{
    for (guint i = 0; i < j->subjects->len; i++)
        if (g_strcmp0(g_array_index(j->subjects, wcet_subject, i).result->function, function) == 0)
            return &g_array_index(j->subjects, wcet_subject, i);
    return NULL;
}

static wcet_subject *analyse(job *j, const char *function, GError **error)
{
    wcet_subject *known = find_subject(j, function);
    wcet *w = known == NULL ? wcet_of(&j->request, function, error) : NULL;
    return w != NULL ? add_subject(j, w) : known;
}

/* Where the user named the functions, claims about others are passed over. */
static bool assign_claims(job *j, const char *typed, bool named, GError **error)
{
    GArray *claims = claims_read(
        typed, j->samples == NULL ? recording_origin_of(j->recordings->pdata[0])->clock_hz : 0,
        error);
    if (claims == NULL)
        return false;
    g_ptr_array_add(j->claim_lists, claims);
    bool any = false;
    for (guint i = 0; i < claims->len; i++) {
        claim *c = &g_array_index(claims, claim, i);
        wcet_subject *s = NULL;
        if (c->function == NULL || j->samples != NULL) {
            if (!named || j->subjects->len != 1 || (c->function != NULL && claims->len > 1))
                return options_refuse(error,
                                      "--claim: it is unclear which function a bound is for: name "
                                      "one function, and give only its bound");
            s = &g_array_index(j->subjects, wcet_subject, 0);
        } else if (named) {
            s = find_subject(j, c->function);
        } else if ((s = analyse(j, c->function, error)) == NULL) {
            g_prefix_error(error, "%s: ", typed);
            return false;
        }
        if (s != NULL)
            g_ptr_array_add(s->claims, c);
        any = any || s != NULL;
    }
    if (!any)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "--claim: %s has no bound for %s; its first is for %s", typed,
                    g_array_index(j->subjects, wcet_subject, 0).result->function,
                    g_array_index(claims, claim, 0).function);
    return any;
}

static bool time_for_task(void *context, const char *function, uint64_t *cycles, GError **error)
{
    job *j = context;
    const wcet_subject *s = analyse(j, function, error);
    if (s == NULL)
        return false;
    const wcet *w = s->result;
    const wcet_figure *f = &w->figures[j->method >= 0 ? j->method : WCET_HYBRID];
    if (w->violation == NULL && f->known && (j->method >= 0 || w->is_bound)) {
        *cycles = f->cycles;
        return true;
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, "%s%s",
                w->violation != NULL ? w->violation : f->note,
                f->known && w->violation == NULL ? "; --use hybrid accepts that" : "");
    return false;
}

/* Every failed check is a line on standard error; the last is the command's error. */
static bool conclude(const job *j, GError **error)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < j->subjects->len; i++) {
        const wcet_subject *s = &g_array_index(j->subjects, wcet_subject, i);
        const wcet *w = s->result;
        if (w->incomplete != NULL || w->violation != NULL)
            g_ptr_array_add(faults, g_strdup(w->incomplete != NULL ? w->incomplete : w->violation));
        for (guint k = 0; k < s->claims->len; k++) {
            const claim *c = s->claims->pdata[k];
            g_autofree char *note = NULL;
            if (wcet_judge(w, c, &note) != WCET_NOT_REFUTED)
                g_ptr_array_add(
                    faults, g_strdup_printf(
                                "the claim of %" G_GUINT64_FORMAT " cycles for %s is %s", c->cycles,
                                w->function != NULL ? w->function : j->samples, note));
        }
    }
    for (guint i = 0; i + 1 < faults->len; i++)
        cli_note("%s", (char *)faults->pdata[i]);
    if (faults->len > 0)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                            faults->pdata[faults->len - 1]);
    return faults->len == 0;
}

static bool gather(const cli *c, job *j, GError **error)
{
    if (j->samples != NULL) {
        g_autoptr(GArray) samples = sample_file_load(j->samples, j->column, error);
        return samples != NULL && add_subject(j, wcet_of_samples(samples, j->request.probability));
    }
    char **functions = open_traces(c, j, error);
    if (functions == NULL)
        return false;
    if (j->tasks != NULL ? *functions != NULL : *functions == NULL && j->claim_texts == NULL)
        return options_refuse(error, j->tasks != NULL
                                         ? "with --tasks, the table names the functions"
                                         : "name a function after the trace");
    for (; *functions != NULL; functions++)
        if (analyse(j, *functions, error) == NULL)
            return false;
    return true;
}

static bool run(cli *c, GError **error)
{
    g_auto(job) j = {.table = -1,
                     .method = -1,
                     .recordings = g_ptr_array_new_with_free_func((GDestroyNotify)recording_free),
                     .claim_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                     .subjects = g_array_new(FALSE, FALSE, sizeof(wcet_subject))};
    if (!parse(c, &j, error) || !gather(c, &j, error))
        return false;
    if (j.tasks != NULL)
        return wcet_tasks_write(stdout, j.tasks, time_for_task, &j, error);
    bool named = j.subjects->len > 0;
    for (char **typed = j.claim_texts; typed != NULL && *typed != NULL; typed++)
        if (!assign_claims(&j, *typed, named, error))
            return false;
    const wcet_subject *subjects = &g_array_index(j.subjects, wcet_subject, 0);
    bool written = j.table < 0 && c->format == TABLE_ALIGNED && named && j.subjects->len == 1
                       ? wcet_table_write_all(stdout, subjects, error)
                       : wcet_table_write(stdout, c->format, (wcet_table)MAX(j.table, 0), subjects,
                                          j.subjects->len, error);
    return written && conclude(&j, error);
}

const cli_command cmd_wcet = {
    .summary = "Bound a function's exec time in three ways, and check claimed bounds",
    .usage = "RUN.trace... FUNCTION... | --samples FILE",
    .example = "bystander observe fw.elf -w control --flow -o run.trace\n"
               "bystander wcet run.trace control --claim 80us",
    .options = CLI_FORMAT,
    .min_arguments = 0,
    .max_arguments = -1,
    .run = run,
};
