/* SPDX-License-Identifier: Apache-2.0 */
/* Gathers a function's calls, runs the three methods, and judges claims. */
#include "host/analysis/wcet/wcet.h"

#include "extract/instructions.h"
#include "host/analysis/wcet/hybrid.h"
#include "host/error.h"

#include <inttypes.h>
#include <math.h>

/* Keeps memory flat. Later calls still count for the maximum, which the bound must cover. */
#define MOST_SAMPLES (1U << 20)
#define LEAST_REPEAT 20 /* Fewer times in a row may agree by chance. */

const char *const WCET_METHOD_NAMES[] = {"observed", "hybrid", "probabilistic", NULL};

typedef struct {
    wcet *w;
    uint32_t object;
    GHashTable *open; /* By task: a GArray of the cycles at which its open calls began. */
    uint64_t entries;
    uint64_t longest_number, longest_cycle; /* In this trace; the number is 0 if it is in none. */
} gatherer;

typedef struct {
    uint64_t number, cycle;
} open_call;

static void end_call(gatherer *g, const event *e, open_call call)
{
    wcet *w = g->w;
    if (e->kind == EVENT_UNFINISHED) {
        w->unfinished++;
        w->unfinished_cycles = MAX(w->unfinished_cycles, e->cycle - call.cycle);
        return;
    }
    if (w->calls++ == 0 || e->exec_cycles > w->longest_cycles) {
        w->longest_cycles = e->exec_cycles;
        g->longest_number = call.number;
        g->longest_cycle = call.cycle;
    }
    double sample = (double)e->exec_cycles;
    if (e->outermost && w->samples->len < MOST_SAMPLES)
        g_array_append_val(w->samples, sample);
}

static bool gather(void *context, const event *events, size_t count)
{
    gatherer *g = context;
    for (const event *e = events; e < events + count; e++) {
        if (e->object != g->object)
            continue;
        GArray *open = g_hash_table_lookup(g->open, GUINT_TO_POINTER(e->task));
        if (open == NULL) {
            open = g_array_new(FALSE, FALSE, sizeof(open_call));
            g_hash_table_insert(g->open, GUINT_TO_POINTER(e->task), open);
        }
        open_call call = {g->entries, e->cycle - e->value};
        if (e->kind == EVENT_ENTER) {
            call = (open_call){++g->entries, e->cycle};
            g_array_append_val(open, call);
            continue;
        }
        if (open->len > 0) {
            call = g_array_index(open, open_call, open->len - 1);
            g_array_set_size(open, open->len - 1);
        }
        end_call(g, e, call);
    }
    return true;
}

static const char *name_of(const recording *r)
{
    return trace_file_name(recording_file(r));
}

static bool gather_trace(wcet *w, const recording *r, uint32_t entry, bool pooled, GError **error)
{
    g_autoptr(GHashTable) open =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    gatherer g = {.w = w, .object = runs_object(r, entry), .open = open};
    if (g.object == EVENT_NO_OBJECT) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s did not watch %s: observe again with -w %s --flow", name_of(r), w->function,
                    w->function);
        return false;
    }
    timeline_summary summary;
    uint32_t wanted = EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_UNFINISHED);
    if (!recording_play(r, wanted, gather, &g, &summary, error))
        return false;
    if (g.longest_number > 0) {
        g_free(w->longest_call);
        w->longest_call =
            g_strdup_printf("call %" PRIu64 "%s%s, entered at cycle %" PRIu64, g.longest_number,
                            pooled ? " in " : "", pooled ? name_of(r) : "", g.longest_cycle);
    }
    g_autoptr(GError) gap = NULL;
    /* Neither other functions nor values bear on these times. */
    summary.left_out = NULL;
    summary.lost_frames = summary.unsure_values = 0;
    if (w->incomplete == NULL && !timeline_check_complete(&summary, &gap))
        w->incomplete = g_strdup_printf("%s is %s", name_of(r), gap->message);
    return true;
}

/* A simulated run gives the same times whenever it is repeated, and they are no new evidence. So
 * the latest trace's samples lose what an earlier trace had from its start to the end of either.
 * `starts` has the index of each trace's first sample. */
static void drop_repeats(GArray *samples, const guint *starts, size_t latest)
{
    for (size_t i = 0; i < latest; i++) {
        guint count = MIN(starts[i + 1] - starts[i], samples->len - starts[latest]);
        if (count >= LEAST_REPEAT &&
            memcmp(&g_array_index(samples, double, starts[i]),
                   &g_array_index(samples, double, starts[latest]), count * sizeof(double)) == 0)
            g_array_remove_range(samples, starts[latest], count);
    }
}

static void loop_clear(void *l)
{
    g_free(((wcet_loop *)l)->note);
}

static wcet *wcet_new(GArray *samples)
{
    wcet *w = g_new0(wcet, 1);
    w->samples = samples;
    w->coverage.unreached = g_array_new(FALSE, FALSE, sizeof(wcet_line));
    w->coverage.gaps = g_array_new(FALSE, FALSE, sizeof(wcet_gap));
    w->observed_path = g_array_new(FALSE, FALSE, sizeof(wcet_line));
    w->worst_path = g_array_new(FALSE, FALSE, sizeof(wcet_line));
    w->loops = g_array_new(FALSE, FALSE, sizeof(wcet_loop));
    g_array_set_clear_func(w->loops, loop_clear);
    return w;
}

/* A measurement says nothing of code that never ran, so this stands beside each. */
static char *coverage_in_words(const wcet *w)
{
    const wcet_coverage *c = &w->coverage;
    if (c->blocks == 0)
        return g_strdup("coverage unknown");
    return g_strdup_printf("covered %u of %u blocks and %u of %u branches", c->blocks_covered,
                           c->blocks, c->branches_covered, c->branches);
}

static void conclude(wcet *w, double probability)
{
    g_autofree char *coverage = coverage_in_words(w);
    g_autofree char *unfinished =
        g_strdup_printf(w->unfinished > 0 ? " and %" PRIu64 " unfinished" : "", w->unfinished);
    w->figures[WCET_OBSERVED] =
        (wcet_figure){true, w->longest_cycles,
                      g_strdup_printf("the longest of %" PRIu64 "%s: %s; %s", w->calls, unfinished,
                                      w->longest_call, coverage)};

    extremes *x = extremes_of(&g_array_index(w->samples, double, 0), w->samples->len, probability);
    w->extremes = x;
    double limit = x->refusal == NULL ? ceil(extremes_quantile(&x->limit, probability)) : 0;
    if (x->refusal == NULL && limit >= 0x1p63)
        x->refusal = g_strdup("the limit is beyond 2^63 cycles");
    else if (x->refusal == NULL && limit < (double)w->longest_cycles &&
             probability * (double)w->calls < 0.01)
        x->refusal = g_strdup("a run has already exceeded the fitted limit");
    if (x->refusal != NULL) {
        w->figures[WCET_PROBABILISTIC].note = g_strdup(x->refusal);
        return;
    }
    w->figures[WCET_PROBABILISTIC] = (wcet_figure){
        true, (uint64_t)limit,
        g_strdup_printf("%d%% upper confidence limit at %g a run, from %zu runs; assumes no "
                        "slow mode that they do not show; %s",
                        EXTREMES_CONFIDENCE_PERCENT, probability, x->count, coverage)};
}

static const code_function *find_function(const timeline_setup *setup, const char *selector,
                                          GError **error)
{
    const char *const selectors[] = {selector, NULL};
    g_autoptr(GPtrArray) objects = selector_resolve(setup->img, selectors, error);
    if (objects == NULL)
        return NULL;
    uint32_t found = CODE_NONE;
    guint count = 0;
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->kind == OBJECT_FUNCTION && count++ == 0)
            found = code_function_at(setup->code, o->address);
    }
    if (count == 1 && found != CODE_NONE)
        return &setup->code->functions[found];
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                count > 1 ? "'%s' stands for several functions; 'bystander points' lists them"
                          : "'%s' is no function that is called (an inlined one has no calls: "
                            "build with -fno-inline)",
                selector);
    return NULL;
}

static char *explain_no_call(const wcet *w)
{
    if (w->unfinished > 0)
        return g_strdup_printf("no call of %s finished", w->function);
    g_autofree char *copies = g_strconcat(w->function, ".inlined", NULL);
    g_autoptr(GPtrArray) found =
        selector_resolve(w->img, (const char *const[]){copies, NULL}, NULL);
    return g_strdup_printf("%s was never called%s", w->function,
                           found != NULL ? ", and its inlined copies cannot be timed: mark it "
                                           "__attribute__((noinline)), or build with -fno-inline"
                                         : "");
}

wcet *wcet_of(const wcet_request *request, const char *function, GError **error)
{
    const timeline_setup *setup = recording_setup(request->recordings[0]);
    const code_function *f = find_function(setup, function, error);
    if (f == NULL)
        return NULL;
    g_autoptr(wcet) w = wcet_new(g_array_new(FALSE, FALSE, sizeof(double)));
    w->function = g_strdup(f->name);
    w->img = setup->img;
    w->clock_hz = recording_origin_of(request->recordings[0])->clock_hz;
    g_autofree guint *starts = g_new(guint, request->recording_count);
    for (size_t i = 0; i < request->recording_count; i++) {
        starts[i] = w->samples->len;
        if (!gather_trace(w, request->recordings[i], f->entry, request->recording_count > 1, error))
            return NULL;
        drop_repeats(w->samples, starts, i);
    }
    if (w->incomplete == NULL && w->calls == 0)
        w->incomplete = explain_no_call(w);
    if (w->incomplete != NULL) {
        for (int m = 0; m < WCET_METHODS; m++)
            w->figures[m].note = g_strdup(w->incomplete);
        return g_steal_pointer(&w);
    }
    if (!hybrid_analyse(request, f->entry, w, error))
        return NULL;
    conclude(w, request->probability);
    return g_steal_pointer(&w);
}

wcet *wcet_of_samples(GArray *samples, double probability)
{
    wcet *w = wcet_new(g_array_ref(samples));
    const double *values = &g_array_index(samples, double, 0);
    guint longest = 0;
    for (guint i = 1; i < samples->len; i++)
        longest = values[i] > values[longest] ? i : longest;
    w->calls = samples->len;
    w->longest_cycles = (uint64_t)ceil(values[longest]);
    w->longest_call = g_strdup_printf("sample %u", longest + 1);
    w->figures[WCET_HYBRID].note = g_strdup("it needs a flow trace, and samples have no paths");
    conclude(w, probability);
    return w;
}

void wcet_free(wcet *w)
{
    if (w == NULL)
        return;
    for (int m = 0; m < WCET_METHODS; m++)
        g_free(w->figures[m].note);
    g_free(w->function);
    g_free(w->longest_call);
    g_free(w->incomplete);
    g_free(w->violation);
    g_array_unref(w->coverage.unreached);
    g_array_unref(w->coverage.gaps);
    g_array_unref(w->observed_path);
    g_array_unref(w->worst_path);
    g_array_unref(w->loops);
    g_array_unref(w->samples);
    extremes_free(w->extremes);
    g_free(w);
}

bool wcet_take_options(wcet_request *request, const char *probability, const char *sources,
                       GError **error)
{
    char *end = "";
    request->probability =
        probability != NULL ? g_ascii_strtod(probability, &end) : WCET_DEFAULT_PROBABILITY;
    request->source_folder = sources;
    const char *fault = NULL;
    if (*end != '\0' ||
        !(request->probability > 0 && request->probability <= EXTREMES_MOST_PROBABILITY))
        fault = "--probability: expected a number above 0 and at most 1e-3, such as 1e-9";
    else if (sources != NULL && !g_file_test(sources, G_FILE_TEST_IS_DIR))
        fault = "--sources: expected a folder";
    if (fault != NULL)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, fault);
    return fault == NULL;
}

bool wcet_check_pool(const wcet_request *request, GError **error)
{
    const recording *first = request->recordings[0];
    const timeline_setup *a = recording_setup(first);
    for (size_t i = 1; i < request->recording_count; i++) {
        const recording *r = request->recordings[i];
        const timeline_setup *b = recording_setup(r);
        const char *difference =
            !instructions_equal(a->img, b->img) ? "images' instructions"
            : a->filter->tap != b->filter->tap  ? "taps"
            : recording_origin_of(first)->clock_hz != recording_origin_of(r)->clock_hz ? "clocks"
                                                                                       : NULL;
        if (difference != NULL) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "%s and %s cannot be pooled: their %s differ", name_of(first), name_of(r),
                        difference);
            return false;
        }
        for (size_t j = 0; j < i; j++) {
            if (g_str_equal(name_of(r), name_of(request->recordings[j]))) {
                g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                            "%s is given twice, and its runs would count double", name_of(r));
                return false;
            }
        }
    }
    return true;
}

static double percent_above(uint64_t cycles, uint64_t base_cycles)
{
    return 100 * ((double)cycles / (double)MAX(base_cycles, 1) - 1);
}

wcet_verdict wcet_judge(const wcet *w, const claim *c, char **note)
{
    wcet_verdict verdict = WCET_UNDECIDED;
    GString *text = g_string_new(NULL);
    const wcet_figure *hybrid = &w->figures[WCET_HYBRID];
    if (w->calls > 0 && w->longest_cycles > c->cycles) {
        verdict = WCET_REFUTED;
        g_string_printf(text, "refuted by %s, which took %" PRIu64 " cycles", w->longest_call,
                        w->longest_cycles);
    } else if (w->incomplete != NULL) {
        g_string_printf(text, "undecided: %s", w->incomplete);
    } else if (w->unfinished_cycles > c->cycles) {
        g_string_printf(text, "undecided: a call that never finished lasted %" PRIu64 " cycles",
                        w->unfinished_cycles);
    } else {
        verdict = WCET_NOT_REFUTED;
        g_string_printf(text, "not refuted: pessimism %.1f%% over the observed maximum",
                        percent_above(c->cycles, w->longest_cycles));
        if (hybrid->known)
            g_string_append_printf(text, ", and %.1f%% %s the hybrid %s",
                                   fabs(percent_above(c->cycles, hybrid->cycles)),
                                   c->cycles < hybrid->cycles ? "below" : "over",
                                   w->is_bound ? "bound" : "estimate");
    }
    if (c->source != NULL)
        g_string_append_printf(text, " (from %s)", c->source);
    *note = g_string_free(text, FALSE);
    return verdict;
}
