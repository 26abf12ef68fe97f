/* SPDX-License-Identifier: Apache-2.0 */
/* Checks a sweep's rules during one boot. */
#pragma once

#include "host/analysis/rules/live.h"

#include <jansson.h>

typedef struct {
    live_check live;
    GCancellable *cancel; /* For the boot: fires with the run's, or at a failure that stops it. */
    GCancellable *outer;
    gulong link;
    char *faults; /* See checker_faults. */
} boot_rules;

/* `set` may be NULL, and then there is nothing to check. */
void boot_rules_init(boot_rules *b, const rule_set *set, bool stop_on_fail, GCancellable *cancel);
void boot_rules_clear(boot_rules *b);

/* After the run, whose recording may be NULL: saves the verdicts as CSV at `path`. Fails with
 * HOST_ERROR_INCOMPLETE if a rule failed and that is to stop the suite. */
G_GNUC_WARN_UNUSED_RESULT bool boot_rules_finish(boot_rules *b, const recording *r,
                                                 const char *path, GError **error);

/* Marks a configuration's line of results, if a rule did not hold. */
void boot_rules_mark(const boot_rules *b, json_t *line);
