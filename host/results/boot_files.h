/* SPDX-License-Identifier: Apache-2.0 */
/* The files that a boot leaves beside its results, and whether they are still as it left them. */
#pragma once

#include "host/results/folder.h"

/* Puts the digests of a boot's files into the line of its first configuration. `place` is the
 * sweep's folder. */
G_GNUC_WARN_UNUSED_RESULT bool boot_files_note(const char *place, json_t *line, GError **error);

/* Whether each boot of a sound file of results has the files that were noted. There are several
 * boots if a configuration failed. */
bool boot_files_are_intact(const char *results_path);
