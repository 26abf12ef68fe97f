/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the observer's RTL over a waveform, into a trace. */
#pragma once

#include "host/observe/observe.h"

typedef struct {
    char *path;
    char *scope;    /* May be NULL. */
    char **choices; /* Each PIN=PATH. May be NULL. */
} replay_source;

/* As observe_run, with the waveform in the place of the target. A waveform that ends early gives
 * what it holds, and HOST_ERROR_INCOMPLETE. */
G_GNUC_WARN_UNUSED_RESULT recording *replay_run(const observe_request *request,
                                                const replay_source *source, GError **failure);
