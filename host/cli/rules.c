/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that check rules share. */
#include "host/cli/rules.h"

#include "host/report/verdicts.h"

#include <stdlib.h>

static char *real_path(const char *path)
{
    char resolved[PATH_MAX];
    return g_canonicalize_filename(realpath(path, resolved) != NULL ? resolved : path, NULL);
}

bool rules_check_apart(const char *output, const char *const *files, GError **error)
{
    g_autofree char *place = real_path(output);
    for (; *files != NULL; files++) {
        g_autofree char *other = real_path(*files);
        if (g_str_equal(place, other)) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "this command uses %s already: choose another name for the output", output);
            return false;
        }
    }
    return true;
}

bool rules_check_junit_place(const rules_options *o, bool force, const char *const *files,
                             GError **error)
{
    return o->junit == NULL || (rules_check_apart(o->junit, files, error) &&
                                trace_file_check_place(o->junit, force, error));
}

bool rules_report(const checker *c, const timeline_setup *setup, const rules_options *o, FILE *out,
                  table_format format, GError **error)
{
    if (!verdicts_write(c, setup, out, format, error) ||
        (o->junit != NULL && !verdicts_save_junit(c, setup, o->junit, error)))
        return false;
    g_autofree char *faults = checker_faults(c, true);
    if (faults != NULL)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, faults);
    return faults == NULL;
}
