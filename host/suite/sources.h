/* SPDX-License-Identifier: Apache-2.0 */
/* Checks a suite against its source files, before anything is built. */
#pragma once

#include "host/suite/suite.h"

/* Adds to `files` those that a value of code, sources or reference names, from the suite's folder.
 */
void sources_split(const char *value, GPtrArray *files);

/* Splits a value of flags into words as a shell would, but expands nothing. */
G_GNUC_WARN_UNUSED_RESULT char **sources_split_flags(const char *value, GError **error);

/* Refuses a parameter that no source uses, and a sweep with no benchmarked_code. A source that
 * cannot be read is a G_FILE_ERROR, which is reported only if there is no other mistake. */
G_GNUC_WARN_UNUSED_RESULT bool sources_check(const suite *s, GError **error);
