/* SPDX-License-Identifier: Apache-2.0 */
/* The end of `run` and `merge`: a result folder's tables, and its verdict. */
#include "host/cli/outcome.h"

#include "host/cli/cli.h"
#include "host/report/summary.h"
#include "host/results/draft.h"

#include <inttypes.h>

static bool store_anomalies(const folder *f, const results *r, GString *notes, GError **error)
{
    g_autofree char *path = folder_path(f, FOLDER_ANOMALIES);
    g_autoptr(draft) csv = draft_new(path, error);
    return csv && summary_write_anomalies(r, csv->file, notes, error) && draft_publish(csv, error);
}

bool outcome_report(const folder *f, table_format format, GError **error)
{
    g_autofree char *root = folder_path(f, NULL), *path = folder_path(f, FOLDER_SUMMARY);
    g_autoptr(results) r = results_open(root, error);
    g_autoptr(draft) csv = r ? draft_new(path, error) : NULL;
    g_autoptr(GString) notes = g_string_new(NULL), anomalies = g_string_new(NULL);
    summary_verdict verdict = {.notes = notes}, again = {0};
    if (!csv || !store_anomalies(f, r, anomalies, error) ||
        !summary_write(r, csv->file, TABLE_CSV, &verdict, error) || !draft_publish(csv, error) ||
        !summary_write(r, stdout, format, &again, error))
        return false;
    cli_note("times are in cycles; all columns are in %s", path);
    if (anomalies->len)
        cli_note("the mean leaves its trend here:%s", anomalies->str);
    uint64_t bad = verdict.failed + verdict.unsound;
    if (bad)
        g_set_error(error, HOST_ERROR, verdict.failed ? HOST_ERROR_TARGET : HOST_ERROR_INCOMPLETE,
                    "%" PRIu64 " of %" PRIu64 " configuration%s did not pass:%s", bad,
                    verdict.configurations, verdict.configurations == 1 ? "" : "s", notes->str);
    return bad == 0;
}
