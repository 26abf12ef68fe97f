/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the shards of a suite as a Slurm job array. */
#pragma once

#include "host/results/folder.h"

#include <gio/gio.h>

/* Makes the folder for the shards. One that an earlier array left is treated as `mode` says. */
G_GNUC_WARN_UNUSED_RESULT bool slurm_prepare(const char *place, folder_mode mode, GError **error);

/* Has each of `count` tasks run `command` with "--resume --shard K/count -o PLACE/K", and waits for
 * all. Each writes its messages to PLACE/K.log. A cancellation cancels the job. */
G_GNUC_WARN_UNUSED_RESULT bool slurm_run(char **command, unsigned count, const char *place,
                                         GCancellable *cancel, GError **error);
