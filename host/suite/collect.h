/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the boots' results into one file, in the order of the configurations. */
#pragma once

#include "host/results/folder.h"
#include "host/suite/suite.h"

/* Writes FOLDER_CONFIGURATIONS. Every boot must be done. */
G_GNUC_WARN_UNUSED_RESULT bool collect_results(const suite *s, const folder *f, GError **error);
