/* SPDX-License-Identifier: Apache-2.0 */
/* Runs a suite's host programs in a scratch folder, through no shell. */
#include "host/suite/hooks.h"

#include "host/results/draft.h"
#include "host/results/results.h"
#include "host/suite/fault.h"
#include "host/suite/output.h"
#include "host/suite/schedule.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/prctl.h>

static bool is_hook(const parameter *p)
{
    return p->role >= ROLE_PREPARE && p->role <= ROLE_CLEANUP;
}

/* Words that start with ./ or ../ name files from the suite's folder. */
static char *locate(const suite *s, const char *word)
{
    bool relative = g_str_has_prefix(word, "./") || g_str_has_prefix(word, "../");
    return relative ? g_canonicalize_filename(word, s->folder) : g_strdup(word);
}

static char **split_command(const suite *s, const parameter *p, GError **error)
{
    char **words = NULL;
    g_autoptr(GError) fault = NULL;
    if (!g_shell_parse_argv(parameter_string(p, 0), NULL, &words, &fault)) {
        (void)SUITE_FAULT_AT(error, s, p->line,
                             "%s: %s; put a command that holds ; in quotes as a whole", p->name,
                             fault->message);
        return NULL;
    }
    for (char **word = words; *word; word++) {
        g_autofree char *typed = *word;
        *word = locate(s, typed);
    }
    return words;
}

static bool require(const suite *s, const parameter *p, const char *program, GError **error)
{
    bool from_scratch = strchr(program, '/') && !g_path_is_absolute(program);
    g_autofree char *found = from_scratch ? NULL : g_find_program_in_path(program);
    if (found)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                "%s: there is no program '%s'; install it, or if it lies with the suite, make it "
                "executable and start its name with ./",
                p->name, program);
    return SUITE_PLACE(error, s, p->line);
}

static bool check_parameter(const suite *s, const parameter *p, GError **error)
{
    if (is_hook(p)) {
        g_auto(GStrv) words = split_command(s, p, error);
        return words && require(s, p, words[0], error);
    }
    g_auto(GStrv) names =
        g_strsplit(p->role == ROLE_REQUIRES ? parameter_string(p, 0) : "", ",", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *program = locate(s, g_strstrip(*name));
        if (*program && !require(s, p, program, error))
            return false;
    }
    return true;
}

bool hooks_check(const suite *s, GError **error)
{
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        for (size_t j = 0; j < w->parameters->len; j++)
            if (!check_parameter(s, w->parameters->pdata[j], error))
                return false;
    }
    return true;
}

/* `varying` also sets the parameters that have several values. */
static void set_variables(GSubprocessLauncher *launcher, const sweep *w, json_t *line, bool varying)
{
    g_subprocess_launcher_setenv(launcher, "BYSTANDER_SUITE", w->suite_name, TRUE);
    g_subprocess_launcher_setenv(launcher, "BYSTANDER_SWEEP", w->name, TRUE);
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(line, "parameters"), name, value)
    {
        g_autofree char *variable = g_strconcat("PARAM_", name, NULL);
        g_autofree char *number = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        const parameter *p = suite_sweep_find(w, name);
        if (varying || (p->count == 1 && !p->follows_seed))
            g_subprocess_launcher_setenv(launcher, variable,
                                         json_is_string(value) ? json_string_value(value) : number,
                                         TRUE);
    }
}

static void end_with_host(gpointer unused G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool launch(const hooks *h, GSubprocessLauncher *launcher, const parameter *p,
                   GCancellable *cancel, GError **error)
{
    g_auto(GStrv) words = split_command(h->suite, p, error);
    g_subprocess_launcher_set_cwd(launcher, h->scratch);
    g_subprocess_launcher_set_child_setup(launcher, end_with_host, NULL, NULL);
    g_subprocess_launcher_setenv(launcher, "PWD", h->scratch, TRUE);
    g_autoptr(GSubprocess) child =
        words ? g_subprocess_launcher_spawnv(launcher, (const char *const *)words, error) : NULL;
    if (!child)
        return false;
    if (g_subprocess_wait_check(child, cancel, error))
        return true;
    g_subprocess_force_exit(child);
    return false;
}

static bool run_plain(const hooks *h, const sweep *w, const parameter *p, GError **error)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
    g_subprocess_launcher_take_stdout_fd(launcher, dup(STDERR_FILENO));
    if (p->role != ROLE_PREPARE && p->role != ROLE_CLEANUP) {
        g_autoptr(json_t) line = schedule_describe(w, 0);
        set_variables(launcher, w, line, false);
    }
    bool tidies = p->role == ROLE_CLEANUP || p->role == ROLE_AFTER_VARIANT;
    g_autoptr(GError) fault = NULL;
    if (launch(h, launcher, p, tidies ? NULL : h->cancel, &fault))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "the %s hook failed: %s", p->name,
                fault->message);
    return SUITE_PLACE(error, h->suite, p->line);
}

bool hooks_run(const hooks *h, const sweep *w, const char *key, GError **error)
{
    const parameter *p = suite_sweep_find(w, key);
    return !p || run_plain(h, w, p, error);
}

static bool run_distinct(const hooks *h, const char *key, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < h->suite->sweeps->len; i++) {
        const sweep *w = h->suite->sweeps->pdata[i];
        const parameter *p = suite_sweep_find(w, key);
        if (p && g_hash_table_add(seen, (char *)parameter_string(p, 0)) &&
            !run_plain(h, w, p, error))
            return false;
    }
    return true;
}

bool hooks_begin(hooks *h, const char *scratch, GError **error)
{
    bool wanted = false;
    for (size_t i = 0; i < h->suite->sweeps->len; i++) {
        const sweep *w = h->suite->sweeps->pdata[i];
        for (size_t j = 0; j < w->parameters->len; j++)
            wanted |= is_hook(w->parameters->pdata[j]);
    }
    if (!wanted)
        return true;
    if (g_mkdir(scratch, 0700) != 0)
        return host_fail_errno(scratch, "make the folder", error);
    h->scratch = g_strdup(scratch);
    return run_distinct(h, "prepare", error);
}

bool hooks_end(hooks *h, GError **error)
{
    if (!h->scratch)
        return true;
    bool cleaned = run_distinct(h, "cleanup", error);
    cleaned &= folder_remove_tree(h->scratch, cleaned ? error : NULL);
    g_clear_pointer(&h->scratch, g_free);
    return cleaned;
}

static bool save_outputs(const char *place, json_t *line, const GPtrArray *outputs, GError **error)
{
    if (g_mkdir(place, 0777) != 0)
        return host_fail_errno(place, "make the folder", error);
    for (size_t i = 0; i < outputs->len; i++) {
        const output *o = outputs->pdata[i];
        g_autofree char *path = g_build_filename(place, o->name, NULL);
        if (!draft_save(path, o->bytes->len ? o->bytes->data : (const uint8_t *)"", o->bytes->len,
                        error))
            return false;
    }
    g_autofree char *path = g_build_filename(place, "result.json", NULL);
    return draft_save_json(path, line, error);
}

char *hooks_process(const hooks *h, const sweep *w, json_t *line, const GPtrArray *outputs,
                    GError **error)
{
    g_autofree char *place = g_strdup_printf("%s/.output-%" JSON_INTEGER_FORMAT, h->scratch,
                                             results_integer(line, "configuration"));
    g_autofree char *input = g_build_filename(place, OUTPUT_CONSOLE, NULL);
    g_autofree char *answer = g_build_filename(place, "printed.txt", NULL);
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
    g_subprocess_launcher_set_stdin_file_path(launcher, input);
    g_subprocess_launcher_set_stdout_file_path(launcher, answer);
    g_subprocess_launcher_setenv(launcher, "BYSTANDER_OUTPUT", place, TRUE);
    set_variables(launcher, w, line, true);
    char *printed = NULL;
    if (save_outputs(place, line, outputs, error) &&
        launch(h, launcher, suite_sweep_find(w, "process"), h->cancel, error))
        g_file_get_contents(answer, &printed, NULL, error);
    folder_remove_tree(place, NULL);
    return printed;
}
