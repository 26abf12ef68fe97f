/* SPDX-License-Identifier: Apache-2.0 */
/* The right-hand side of an assignment: one value, a list or a range, and a phase. */
#pragma once

#include "host/suite/parameter.h"

/* Fills in the values and phase of `p`, whose name and role are set, and its type if unknown. */
G_GNUC_WARN_UNUSED_RESULT bool values_parse(parameter *p, const char *text, GError **error);
