/* SPDX-License-Identifier: Apache-2.0 */
/* Takes a condition apart at its && and ||. */
#pragma once

#include "extract/includes.h"

/* The branches of a condition that is compiled as it is written. */
typedef struct {
    guint count;
    guint exits[2]; /* How many lead to where it holds, and to where it fails. */
} conditions_branches;

/* Of the tokens in [first, end). What a macro, a call or another operator holds counts as one. */
conditions_branches conditions_branches_of(const tokens *t, guint first, guint end);

/* Whether the macros that the image records show that an #if or #ifdef failed. */
bool conditions_failed(const include_set *set, const token *directive);
