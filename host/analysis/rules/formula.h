/* SPDX-License-Identifier: Apache-2.0 */
/* The parser of formulas. The set owns the nodes; after a fault they mean nothing. */
#pragma once

#include "host/analysis/rules/scan.h"

/* An operator with no bounds. */
formula *formula_new(scanner *s, formula_kind kind, const formula *left, const formula *right);

/* Never returns NULL. */
const formula *formula_parse(scanner *s);

/* Reads a name that must be there, unless it is an interrupt's. */
const rule_name *formula_parse_name(scanner *s, rule_name_kind kind);
