/* SPDX-License-Identifier: Apache-2.0 */
/* The host's error domain. The code decides the exit status; other domains count as bad input. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define HOST_ERROR (g_quark_from_static_string("bystander-host-error"))

typedef enum {
    HOST_ERROR_INCOMPLETE = 1, /* A check did not hold, or the result is incomplete. */
    HOST_ERROR_BAD_INPUT = 2,  /* Bad usage or input. */
    HOST_ERROR_TARGET = 3,     /* The target or a tool failed. */
} host_error_code;

/* Sets a G_FILE_ERROR from errno, as "PATH: cannot ACTION: reason", and returns false. */
bool host_fail_errno(const char *path, const char *action, GError **error);
