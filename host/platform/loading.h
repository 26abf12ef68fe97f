/* SPDX-License-Identifier: Apache-2.0 */
/* Gets firmware into a board: through its loader, or by the platform's own commands. */
#pragma once

#include "host/platform/capture.h"

typedef struct loading loading;

/* Copies what it needs of the request, but borrows its platform. Refuses a setting that the board
 * cannot take. */
G_GNUC_WARN_UNUSED_RESULT loading *loading_new(const capture_request *request, GError **error);

/* Ends a command that is still running. */
void loading_free(loading *l);

/* Appends what a loader needs: erasing, the image, the settings and the entry point. */
void loading_commands(const loading *l, GByteArray *commands);

/* Starts the platform's `load` or `reset` command, if it has one. */
G_GNUC_WARN_UNUSED_RESULT bool loading_start(loading *l, platform_command which, GError **error);

/* Sets `*running` without waiting. Fails if the command has. */
G_GNUC_WARN_UNUSED_RESULT bool loading_poll(loading *l, bool *running, GError **error);
