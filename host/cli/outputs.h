/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps a command's outputs off its other files, which not even --force may replace. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Refuses an output that is one of `count` other files. It, or any of them, may be NULL. */
G_GNUC_WARN_UNUSED_RESULT bool outputs_check_apart(const char *output, const char *const *files,
                                                   size_t count, GError **error);

#define OUTPUTS_CHECK_APART(output, error, ...)                                                    \
    outputs_check_apart(output, (const char *const[]){__VA_ARGS__},                                \
                        G_N_ELEMENTS(((const char *const[]){__VA_ARGS__})), error)
