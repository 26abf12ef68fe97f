/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that read a stored trace share. */
#include "host/cli/traces.h"

#include "host/cli/cli.h"

bool traces_conclude(const recording *r, const timeline_summary *summary, GError **error)
{
    const char *name = trace_file_name(recording_file(r));
    bool failed = false;
    const char *ending = recording_ending(r, &failed);
    if (failed)
        cli_note("%s: in this run, %s", name, ending);
    if (timeline_check_complete(summary, error))
        return true;
    g_prefix_error(error, "%s is ", name);
    return false;
}
