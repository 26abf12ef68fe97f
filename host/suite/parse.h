/* SPDX-License-Identifier: Apache-2.0 */
/* The lines and blocks of a suite file. */
#pragma once

#include "host/suite/suite.h"

/* Turns `s->text` into `s->sweeps`, each with its own lines and its suite's defaults. */
G_GNUC_WARN_UNUSED_RESULT bool parse_suite(suite *s, const platform *p, GError **error);
