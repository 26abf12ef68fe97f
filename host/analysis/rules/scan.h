/* SPDX-License-Identifier: Apache-2.0 */
/* The words, names, numbers and times in one line of a rule file.
 *
 * The first fault stays in `error`, and after it nothing more matches. */
#pragma once

#include "host/analysis/rules/syntax.h"

#define SCAN_TICKS_PER_CYCLE 1000000000 /* Times are exact in these, until they are rounded. */

typedef struct {
    rule_set *set;
    const char *line;    /* Valid UTF-8. */
    const char *at;      /* Never at a space. */
    const char *counted; /* The last place whose column was asked for, and that column. */
    unsigned counted_column;
    unsigned line_number, indent; /* `line` starts after `indent` blanks. */
    unsigned nesting, nodes;
    GError *error;
} scanner;

void scan_move(scanner *s, const char *to);
unsigned scan_column(scanner *s, const char *place);
bool scan_at_end(const scanner *s);
G_GNUC_PRINTF(3, 4) void scan_fail(scanner *s, const char *place, const char *format, ...);

/* Fails with "expected WHAT, but found ...". */
void scan_expected(scanner *s, const char *what);

/* Each of these takes its item and returns true, or takes nothing. A word matches in any case, and
 * not before a comparison, where it is a variable's name. */
bool scan_word(scanner *s, const char *word);
bool scan_sign(scanner *s, const char *sign);
bool scan_relation(scanner *s, unsigned *relation);
bool scan_number(scanner *s, long double *number);

void scan_need_word(scanner *s, const char *word);
void scan_need_sign(scanner *s, const char *sign);

/* Adds a name to the set, which owns it. Its text is NULL if none stands here. */
rule_name *scan_name(scanner *s, rule_name_kind kind);

/* The relation with its sides exchanged. */
unsigned scan_mirror(unsigned relation);

/* In ticks. */
__int128 scan_time(scanner *s);

/* The whole cycles from `low` to `high`, in ticks; a `high` of SCAN_NO_END is none. Fails, at
 * `place`, if there are none. */
#define SCAN_NO_END ((__int128)RULES_FOREVER * SCAN_TICKS_PER_CYCLE)
rule_window scan_window(scanner *s, const char *place, __int128 low, __int128 high);
