/* SPDX-License-Identifier: Apache-2.0 */
/* A comparison as a table, and as JUnit XML. */
#pragma once

#include "host/report/compare/changes.h"
#include "host/report/table.h"

/* The forms for people leave out what is the same; Markdown leads with the verdict. */
G_GNUC_WARN_UNUSED_RESULT bool changes_table_write(const changes *c, FILE *out, table_format format,
                                                   GError **error);

/* A case for each object of each configuration. */
G_GNUC_WARN_UNUSED_RESULT bool changes_save_junit(const changes *c, const char *path,
                                                  GError **error);
