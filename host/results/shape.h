/* SPDX-License-Identifier: Apache-2.0 */
/* Checks that a result folder's JSON has the members and types that docs/results.md gives it, so
 * that its readers need not. Members that a later release adds are let through. */
#pragma once

#include <jansson.h>

/* Each returns the name of the first member that is missing or unfit, or NULL. */
const char *shape_of_manifest(const json_t *manifest);
const char *shape_of_configuration(const json_t *configuration);
