/* SPDX-License-Identifier: Apache-2.0 */
/* Runs a suite's host programs in a scratch folder, through no shell. */
#pragma once

#include "host/suite/suite.h"

#include <gio/gio.h>

/* Refuses a malformed command, and with HOST_ERROR_TARGET a program that is not there. */
G_GNUC_WARN_UNUSED_RESULT bool hooks_check(const suite *s, GError **error);

typedef struct {
    const suite *suite;
    char *scratch; /* NULL if the suite has no hook. */
    GCancellable *cancel;
} hooks;

/* Makes the scratch folder, and runs each distinct `prepare`. Call hooks_end whatever it returns.
 */
G_GNUC_WARN_UNUSED_RESULT bool hooks_begin(hooks *h, const char *scratch, GError **error);

/* Runs each distinct `cleanup`, even after a cancellation, and removes the scratch folder. */
bool hooks_end(hooks *h, GError **error);

/* Runs the sweep's "before_variant" or "after_variant", if it has one. */
bool hooks_run(const hooks *h, const sweep *w, const char *key, GError **error);

/* Runs the sweep's `process` on a configuration's outputs and line of results, and returns what it
 * printed. Any thread may call it. A non-zero exit is a G_SPAWN_EXIT_ERROR. */
G_GNUC_WARN_UNUSED_RESULT char *hooks_process(const hooks *h, const sweep *w, json_t *line,
                                              const GPtrArray *outputs, GError **error);
