/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the shards of one run into the result folder that one machine would have made. */
#pragma once

#include "host/results/folder.h"

/* `shards` ends with NULL. Before it touches `path`, it names any shard that is missing, repeated,
 * unfinished or of another run. Returns the folder, still locked, with all but its tables. */
G_GNUC_WARN_UNUSED_RESULT folder *merge_shards(char **shards, const char *path, folder_mode mode,
                                               GError **error);
