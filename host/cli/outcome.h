/* SPDX-License-Identifier: Apache-2.0 */
/* The end of `run` and `merge`: a result folder's tables, and its verdict. */
#pragma once

#include "host/report/table.h"
#include "host/results/folder.h"

/* Stores the tables and prints the summary. Fails if any configuration did not pass. */
G_GNUC_WARN_UNUSED_RESULT bool outcome_report(const folder *f, table_format format, GError **error);
