/* SPDX-License-Identifier: Apache-2.0 */
/* Reports a mistake in a suite. */
#pragma once

#include "host/error.h"

/* Sets HOST_ERROR_BAD_INPUT, and is false. */
#define SUITE_FAULT(error, ...)                                                                    \
    (g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, __VA_ARGS__), false)

/* Puts the file and line before an error that is already set, and is false. */
#define SUITE_PLACE(error, s, line) (g_prefix_error(error, "%s:%u: ", (s)->path, line), false)

#define SUITE_FAULT_AT(error, s, line, ...)                                                        \
    ((void)SUITE_FAULT(error, __VA_ARGS__), SUITE_PLACE(error, s, line))
