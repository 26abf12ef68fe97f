/* SPDX-License-Identifier: Apache-2.0 */
/* Checks a sweep's rules during one boot. */
#include "host/suite/boot_rules.h"

#include "host/error.h"
#include "host/report/verdicts.h"
#include "host/results/draft.h"
#include "host/suite/verdict.h"

static void pass_on(GCancellable *outer G_GNUC_UNUSED, void *inner)
{
    g_cancellable_cancel(inner);
}

void boot_rules_init(boot_rules *b, const rule_set *set, bool stop_on_fail, GCancellable *cancel)
{
    *b = (boot_rules){.live = {.set = set}, .cancel = g_cancellable_new(), .outer = cancel};
    b->live.stop = stop_on_fail ? b->cancel : NULL;
    if (cancel != NULL)
        b->link = g_cancellable_connect(cancel, G_CALLBACK(pass_on), b->cancel, NULL);
}

void boot_rules_clear(boot_rules *b)
{
    g_cancellable_disconnect(b->outer, b->link);
    g_clear_object(&b->cancel);
    g_free(b->faults);
}

static bool conclude(boot_rules *b, const recording *r, const char *path, GError **error)
{
    checker *c = b->live.checker;
    g_autoptr(draft) file = live_check_finish(&b->live, error) ? draft_new(path, error) : NULL;
    if (file == NULL || !verdicts_write(c, recording_setup(r), file->file, TABLE_CSV, error) ||
        !draft_publish(file, error))
        return false;
    b->faults = checker_faults(c, true);
    if (b->live.stop == NULL || !checker_has_failed(c))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                "%s, so the run was stopped; see %s, or go on with --resume", b->faults, path);
    return false;
}

bool boot_rules_finish(boot_rules *b, const recording *r, const char *path, GError **error)
{
    bool done = b->live.checker == NULL || conclude(b, r, path, error);
    live_check_clear(&b->live);
    return done;
}

void boot_rules_mark(const boot_rules *b, json_t *line)
{
    const char *status = json_string_value(json_object_get(line, "status"));
    const char *note = json_string_value(json_object_get(line, "note"));
    if (b->faults == NULL || (!g_str_equal(status, "ok") && !g_str_equal(status, "limit")))
        return;
    g_autofree char *both = g_strconcat(note, *note ? "; " : "", "in its boot, ", b->faults, NULL);
    verdict_set(line, "limit", both);
}
