/* SPDX-License-Identifier: Apache-2.0 */
/* JUnit XML, as CI systems read it: one suite of cases. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    JUNIT_PASSED,
    JUNIT_FAILED,
    JUNIT_ERROR, /* It could not be decided. */
    JUNIT_SKIPPED,
} junit_outcome;

typedef struct junit junit;

junit *junit_new(const char *suite_name);
void junit_free(junit *j);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(junit, junit_free)

/* Texts may hold any bytes. `message` is one line and `details` any number; either may be NULL. */
void junit_add(junit *j, const char *name, junit_outcome outcome, const char *message,
               const char *details);

/* Writes the whole file at once, over any that is there. */
G_GNUC_WARN_UNUSED_RESULT bool junit_save(const junit *j, const char *path, GError **error);
