/* SPDX-License-Identifier: Apache-2.0 */
/* Checks rules while the target runs. */
#pragma once

#include "host/analysis/rules/checker.h"

#include <gio/gio.h>

/* Set the first two, and leave the rest zero. */
typedef struct {
    const rule_set *set;
    GCancellable *stop; /* Cancelled at the first failure, unless it is NULL. */
    bool stopped;
    checker *checker;
    timeline *events;
} live_check;

/* Before the run. Refuses what checker_new does. */
G_GNUC_WARN_UNUSED_RESULT bool live_check_start(live_check *l, const timeline_setup *setup,
                                                GError **error);
void live_check_feed(live_check *l, const uint8_t *bytes, size_t size_bytes);

/* Settles the checker's verdicts. The setup must still exist. */
G_GNUC_WARN_UNUSED_RESULT bool live_check_finish(live_check *l, GError **error);

void live_check_clear(live_check *l);
