/* SPDX-License-Identifier: Apache-2.0 */
/* The version that each stored format carries. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Refuses a file whose format, of the `kind` "trace" for example, is not one from 1 to `latest`. */
G_GNUC_WARN_UNUSED_RESULT bool format_check(const char *path, const char *kind, uint64_t version,
                                            unsigned latest, GError **error);
