/* SPDX-License-Identifier: Apache-2.0 */
/* The files that boots leave in a result folder, and whether they are still as they were left. */
#pragma once

#include "host/results/folder.h"

/* Puts the digests of a boot's files into the line of its first configuration. `place` is the
 * sweep's folder. */
G_GNUC_WARN_UNUSED_RESULT bool boot_files_note(const char *place, json_t *line, GError **error);

/* The path of a file that is not as this sound file of results noted, or NULL. That file itself
 * counts if it is another boot's. It has several boots if a configuration failed. */
char *boot_files_find_hurt(const char *results_path);

/* One digest of the suite's text, the builds and the boots' results in the result folder `path`,
 * with their names. Those results hold the digests of all other files of the boots. */
G_GNUC_WARN_UNUSED_RESULT char *boot_files_digest_all(const char *path, const json_t *manifest,
                                                      GError **error);
