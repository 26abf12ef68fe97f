/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the name that a mistyped one was meant to be. */
#pragma once

/* The one of the NULL-terminated `names` closest to `typed`, or NULL when none is close. */
const char *nearest_name(const char *typed, const char *const *names);
