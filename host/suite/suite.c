/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a suite file, and completes and checks each of its sweeps. */
#include "host/suite/suite.h"

#include "host/platform/values.h"
#include "host/results/folder.h"
#include "host/suite/expand.h"
#include "host/suite/fault.h"
#include "host/suite/judge.h"
#include "host/text.h"
#include "host/units.h"

#include <inttypes.h>

#define DEFAULT_LOOPS "loops=100"
#define DEFAULT_WARMUP "warmup=0"
#define DEFAULT_TIMEOUT "100000000cycles"
#define MAX_FILE_BYTES (4 << 20)

static void subject_clear(gpointer data)
{
    g_free(((sweep_subject *)data)->selector);
}

sweep *suite_sweep_new(const char *suite_name, const char *name, unsigned line)
{
    sweep *w = g_new0(sweep, 1);
    w->suite_name = g_strdup(suite_name);
    w->name = g_strdup(name);
    w->line = line;
    w->parameters = g_ptr_array_new_with_free_func((GDestroyNotify)parameter_unref);
    w->clauses = g_ptr_array_new_with_free_func((GDestroyNotify)clause_free);
    w->subjects = g_array_new(FALSE, FALSE, sizeof(sweep_subject));
    g_array_set_clear_func(w->subjects, subject_clear);
    return w;
}

void suite_sweep_free(sweep *w)
{
    if (!w)
        return;
    g_free(w->suite_name);
    g_free(w->name);
    g_free(w->results);
    g_ptr_array_unref(w->parameters);
    g_ptr_array_unref(w->clauses);
    g_array_unref(w->subjects);
    g_free(w);
}

parameter *suite_sweep_find(const sweep *w, const char *name)
{
    for (size_t i = 0; i < w->parameters->len; i++) {
        parameter *p = w->parameters->pdata[i];
        if (g_str_equal(p->name, name))
            return p;
    }
    return NULL;
}

const char *suite_sweep_label(const sweep *w, const char *kind)
{
    const parameter *p = suite_sweep_find(w, kind);
    return p && p->role == ROLE_LABEL ? parameter_string(p, 0) : NULL;
}

/* Adds what the file leaves unsaid, as line 0, so that every result states it. */
static void add_implied(sweep *w, const char *assignment, const platform *target)
{
    g_autoptr(parameter) p = parameter_parse(assignment, 0, target, NULL);
    if (p && !suite_sweep_find(w, p->name))
        g_ptr_array_add(w->parameters, g_steal_pointer(&p));
}

static void add_all_implied(sweep *w, const platform *target)
{
    add_implied(w, DEFAULT_LOOPS, target);
    add_implied(w, DEFAULT_WARMUP, target);
    add_implied(w, "timeout=" DEFAULT_TIMEOUT, target);
    for (size_t i = 0; i < target->settings->len; i++) {
        const platform_setting *s = &g_array_index(target->settings, platform_setting, i);
        g_autofree char *assignment =
            s->type == PLATFORM_SETTING_SWITCH
                ? g_strdup_printf("%s=%s", s->name, s->value ? "on" : "off")
                : g_strdup_printf("%s=%" PRIu32, s->name, s->value);
        add_implied(w, assignment, target);
    }
}

static bool number_configurations(suite *s, sweep *w, GError **error)
{
    w->first = s->count;
    w->count = 1;
    for (size_t i = 0; i < w->parameters->len; i++) {
        const parameter *p = w->parameters->pdata[i];
        w->count *= p->count;
        if (w->first + w->count > SUITE_MAX_CONFIGURATIONS)
            return SUITE_FAULT_AT(error, s, p->count > 1 ? p->line : w->line,
                                  "this makes more than 10 million configurations; use larger "
                                  "steps or fewer ranges");
    }
    s->count += w->count;
    return true;
}

static bool refuse_no_code(const suite *s, const sweep *w, const platform *target, GError **error)
{
    for (size_t i = 0; i < w->parameters->len; i++) {
        const parameter *p = w->parameters->pdata[i];
        if (p->role == ROLE_USER && p->type == TYPE_STRING &&
            !g_strcmp0(parameter_nearest_key(p->name, target), "code"))
            return SUITE_FAULT_AT(error, s, p->line, "unknown key '%s'; did you mean 'code'?",
                                  p->name);
    }
    return SUITE_FAULT_AT(error, s, w->line,
                          "sweep %s names no code; add code=NAME, for NAME.c "
                          "beside the suite",
                          w->name);
}

static bool check_seeded_settings(const suite *s, const sweep *w, GError **error)
{
    const parameter *seed = suite_sweep_find(w, "seed");
    for (size_t i = 0; i < w->parameters->len; i++) {
        const parameter *p = w->parameters->pdata[i];
        if (!p->follows_seed)
            continue;
        if (!seed || seed->role != ROLE_SEEDS)
            return SUITE_FAULT_AT(error, s, p->line,
                                  "sweep %s has no seed; add runs=N or seeds=", w->name);
        g_autoptr(platform) trial = platform_copy(w->target);
        for (uint64_t j = 0; j < seed->count; j += seed->listed ? 1 : MAX(1, seed->count - 1))
            if (!parameter_apply(seed, j, trial, p->name, error))
                return SUITE_PLACE(error, s, p->line);
    }
    return true;
}

static bool complete(suite *s, sweep *w, GError **error)
{
    const platform *target = w->target;
    add_all_implied(w, target);
    if (!suite_sweep_find(w, "code"))
        return refuse_no_code(s, w, target, error);

    const parameter *results = suite_sweep_find(w, "results");
    w->results = results ? g_strdup(parameter_string(results, 0))
                         : g_strconcat(w->suite_name, "-", w->name, NULL);
    if (!folder_check_name(w->results, error))
        return SUITE_PLACE(error, s, results ? results->line : w->line);

    const parameter *flow = suite_sweep_find(w, "flow");
    if (flow && !values_switch(parameter_string(flow, 0), &w->flow, error)) {
        g_prefix_error(error, "flow: ");
        return SUITE_PLACE(error, s, flow->line);
    }

    const parameter *timeout = suite_sweep_find(w, "timeout");
    if (!units_parse_cycles(parameter_string(timeout, 0), target->clock_hz, UNITS_UP,
                            &w->timeout_cycles, error))
        return SUITE_PLACE(error, s, timeout->line);
    if (w->timeout_cycles == 0)
        return SUITE_FAULT_AT(error, s, timeout->line, "the timeout is zero; raise it");
    return number_configurations(s, w, error) && check_seeded_settings(s, w, error) &&
           judge_prepare(s, w, error);
}

suite *suite_load(const char *path, const suite_targets *targets, GError **error)
{
    g_autoptr(suite) s = g_new0(suite, 1);
    g_autofree char *folder = g_path_get_dirname(path);
    s->path = g_strdup(path);
    s->folder = realpath(folder, NULL);
    s->sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)suite_sweep_free);
    GString *bytes = text_read_bytes(path, MAX_FILE_BYTES, error);
    s->text = bytes ? g_string_free_to_bytes(bytes) : NULL;
    s->platforms =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)platform_free);
    g_autoptr(block) file = s->text ? parse_suite(s, error) : NULL;
    if (!file || !expand_suite(s, file, targets, error))
        return NULL;
    for (size_t i = 0; i < s->sweeps->len; i++)
        if (!complete(s, s->sweeps->pdata[i], error))
            return NULL;
    return judge_check_conditions(s, error) ? g_steal_pointer(&s) : NULL;
}

void suite_free(suite *s)
{
    if (!s)
        return;
    g_free(s->path);
    free(s->folder);
    g_bytes_unref(s->text);
    g_ptr_array_unref(s->sweeps);
    g_hash_table_unref(s->platforms);
    g_free(s);
}

/* What the sweep is called as a "sweep", a "variant" or a "size"; NULL if it has no such label. */
static char *name_as(const sweep *w, const char *kind)
{
    return g_str_equal(kind, "sweep") ? g_strconcat(w->suite_name, ".", w->name, NULL)
                                      : g_strdup(suite_sweep_label(w, kind));
}

static bool is_named(const sweep *w, const char *kind, const char *name)
{
    g_autofree char *own = name_as(w, kind);
    return own && (!g_ascii_strcasecmp(name, own) ||
                   (g_str_equal(kind, "sweep") && !g_ascii_strcasecmp(name, w->name)) ||
                   (g_str_equal(kind, "size") && !g_ascii_strcasecmp(name, "all")));
}

static void drop(suite *s, const bool *kept)
{
    for (unsigned i = s->sweeps->len; i-- > 0;) {
        if (!kept[i]) {
            s->count -= ((sweep *)s->sweeps->pdata[i])->count;
            g_ptr_array_remove_index(s->sweeps, i);
        }
    }
}

/* A sweep with no variants, or no sizes, is not subject to a choice among them. */
static bool keep_named(suite *s, const char *kind, char **names, GError **error)
{
    if (!names)
        return true;
    g_autofree bool *kept = g_new0(bool, s->sweeps->len);
    for (; *names; names++) {
        bool found = false;
        g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_autoptr(GString) known = g_string_new(NULL);
        for (size_t i = 0; i < s->sweeps->len; i++) {
            const sweep *w = s->sweeps->pdata[i];
            g_autofree char *own = name_as(w, kind);
            if (own && g_hash_table_add(seen, g_strdup(own)))
                g_string_append_printf(known, " %s", own);
            bool named = is_named(w, kind, *names);
            found |= named;
            kept[i] |= named || !own;
        }
        if (!found)
            return SUITE_FAULT(error, "%s has no %s '%s'; it has%s", s->path, kind, *names,
                               known->len ? known->str : " none");
    }
    drop(s, kept);
    return true;
}

static void keep_default_sizes(suite *s)
{
    g_autoptr(GHashTable) with_default = g_hash_table_new(g_int_hash, g_int_equal);
    for (size_t i = 0; i < s->sweeps->len; i++) {
        sweep *w = s->sweeps->pdata[i];
        if (is_named(w, "size", "default"))
            g_hash_table_add(with_default, &w->line);
    }
    g_autofree bool *kept = g_new0(bool, s->sweeps->len);
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        kept[i] = is_named(w, "size", "default") || !g_hash_table_contains(with_default, &w->line);
    }
    drop(s, kept);
}

bool suite_choose(suite *s, const suite_choice *choice, GError **error)
{
    if (!choice->sizes)
        keep_default_sizes(s);
    return keep_named(s, "sweep", choice->sweeps, error) &&
           keep_named(s, "variant", choice->variants, error) &&
           keep_named(s, "size", choice->sizes, error);
}
