/* SPDX-License-Identifier: Apache-2.0 */
/* Makes a sweep for each combination of a written sweep's variants, sizes and platforms. */
#pragma once

#include "host/suite/parse.h"

/* Fills `s->sweeps`, each with its own lines and those that it inherits. */
G_GNUC_WARN_UNUSED_RESULT bool expand_suite(suite *s, const block *file,
                                            const suite_targets *targets, GError **error);
