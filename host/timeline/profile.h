/* SPDX-License-Identifier: Apache-2.0 */
/* Kernel profiles: small files that say where a kernel keeps its tasks. docs/tasks.md has the keys.
 */
#pragma once

#include "host/timeline/kernel.h"

#define PROFILE_NONE "none"

/* `choice` is a built-in profile's name, a file, PROFILE_NONE, or NULL for the built-in profile
 * whose symbols the image has. `*found` is NULL if there is no kernel; the caller owns it. Threads
 * may share the image. */
G_GNUC_WARN_UNUSED_RESULT bool profile_resolve(image *img, const char *choice, kernel **found,
                                               GError **error);
