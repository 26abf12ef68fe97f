/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that check rules share. */
#include "host/cli/rules.h"

#include "host/cli/outputs.h"
#include "host/report/verdicts.h"

bool rules_check_junit_place(const rules_options *o, bool force, const char *const *files,
                             GError **error)
{
    return o->junit == NULL ||
           (outputs_check_apart(o->junit, files, g_strv_length((char **)files), error) &&
            trace_file_check_place(o->junit, force, error));
}

bool rules_report(const checker *c, const timeline_setup *setup, const rules_options *o, FILE *out,
                  table_format format, GError **error)
{
    if ((o->junit != NULL && !verdicts_save_junit(c, setup, o->junit, error)) ||
        !verdicts_write(c, setup, out, format, error))
        return false;
    g_autofree char *faults = checker_faults(c, true);
    if (faults != NULL)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, faults);
    return faults == NULL;
}
