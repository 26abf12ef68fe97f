/* SPDX-License-Identifier: Apache-2.0 */
/* A task set as a table. */
#pragma once

#include "host/analysis/taskset.h"

/* Adds the table's tasks. An error names the cell, and the caller adds the file. */
G_GNUC_WARN_UNUSED_RESULT bool taskset_table_read(taskset *set, const char *text,
                                                  const taskset_options *options, GError **error);
