/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the boots' results into one file, in the order of the configurations. */
#pragma once

#include "host/results/folder.h"

/* How many results a boot's file holds: 0 if it is missing, or if any of them is damaged. */
uint64_t collect_count(const char *path);

/* Writes FOLDER_CONFIGURATIONS. Fails, naming the first, if a configuration has no sound result. */
G_GNUC_WARN_UNUSED_RESULT bool collect_results(const folder *f, const json_t *manifest,
                                               GError **error);
