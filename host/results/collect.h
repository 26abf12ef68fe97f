/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the boots' results into one file, in the order of the configurations. */
#pragma once

#include "host/results/folder.h"

/* Writes FOLDER_CONFIGURATIONS. Fails, naming the first, if a configuration has no result. */
G_GNUC_WARN_UNUSED_RESULT bool collect_results(const folder *f, const json_t *manifest,
                                               GError **error);
