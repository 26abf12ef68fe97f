/* SPDX-License-Identifier: Apache-2.0 */
/* A rule file as a typed tree, with every time in cycles. docs/rules.md gives the meanings. */
#pragma once

#include "host/timeline/event.h"

#include <glib.h>

#define RULES_MAX_RULES 10000
#define RULES_MAX_NESTING 64
#define RULES_MAX_NODES 256 /* In one rule. */
#define RULES_MAX_QUOTA 1000000
#define RULES_FOREVER (UINT64_C(1) << 62) /* Above every time in a rule or a trace. */

/* Both ends belong to it, and it is not empty. */
typedef struct {
    uint64_t low_cycles;
    uint64_t high_cycles; /* RULES_FOREVER if it has no upper end. */
} rule_window;

typedef enum {
    RULE_NAME_FUNCTION,
    RULE_NAME_TIMED, /* A function or a span. */
    RULE_NAME_LINE,
    RULE_NAME_READ,
    RULE_NAME_WRITTEN,
    RULE_NAME_VALUE, /* A scalar variable, or an enumerator. */
    RULE_NAME_TASK,
    RULE_NAME_INTERRUPT,
} rule_name_kind;

/* One mention of something in the firmware. bind.h finds what it stands for. */
typedef struct rule_name {
    rule_name_kind kind;
    char *text;   /* NULL for "any interrupt". */
    size_t index; /* In the set's `names`. */
    unsigned line, column;
    const struct rule_name *peer; /* Of a value: the name that it is compared with, or NULL. */
} rule_name;

/* A comparison holds if the bit of its outcome is set. */
enum {
    RULE_LESS = 1,
    RULE_EQUAL = 2,
    RULE_GREATER = 4,
    RULE_UNORDERED = 8, /* One side is a NaN. */
};

typedef enum {
    FORMULA_TRUE,
    FORMULA_EVENT,   /* `event` of `name`. */
    FORMULA_COMPARE, /* `name` `relation` `other`, or `number` if that is NULL. */
    FORMULA_NOT,     /* Of `left`, as are the other unary ones. */
    FORMULA_AND,
    FORMULA_OR,
    FORMULA_IMPLIES,
    FORMULA_PREVIOUS, /* These four have a `window`. */
    FORMULA_ONCE,
    FORMULA_HISTORICALLY,
    FORMULA_SINCE,
} formula_kind;

typedef struct formula {
    formula_kind kind;
    const struct formula *left, *right;
    rule_window window;
    event_kind event;
    const rule_name *name, *other;
    unsigned relation;
    long double number; /* Exact for every integer of 64 bits. */
} formula;

typedef enum {
    RULE_ELAPSED,  /* Each call, span or interrupt of `subject` takes a time in `window`. */
    RULE_EXEC,     /* Each call or job of `subject` runs for a time in `window`. */
    RULE_JOB,      /* Each job of the task `subject` has a response time in `window`. */
    RULE_PERIOD,   /* From each `trigger` to the next is a time in `window`. */
    RULE_RESPONSE, /* From each `trigger` to the first `claim` after it is a time in `window`. */
    RULE_RANGE,    /* Always `claim`: a comparison of `subject` with a number, or an AND of such. */
    RULE_ALWAYS,   /* Always `claim`, of any other shape. */
    RULE_ORDER,    /* Never `trigger` before `claim->left`; `claim` is a FORMULA_ONCE. */
    RULE_IMPLIES,  /* `claim` holds whenever `trigger` does. */
    RULE_QUOTA,    /* At most `most` of any `among` triggers of `base` in a row fail. */
} rule_form;

typedef struct rule {
    char *name; /* NULL for one written inside a quota, which has no verdict of its own. */
    char *text; /* As typed. */
    unsigned line;
    size_t index;  /* In the set's `rules`. */
    bool optional; /* It may go untriggered. */
    rule_form form;
    const rule_name *subject;
    const formula *trigger, *claim;
    rule_window window;
    const struct rule *base; /* Never a quota. */
    uint32_t most, among;
} rule;

typedef struct {
    char *path;
    uint64_t clock_hz;
    GPtrArray *rules;    /* Of rule, in the file's order. */
    GPtrArray *names;    /* Of rule_name. */
    GPtrArray *formulas; /* Owns every node. */
} rule_set;

/* Errors are HOST_ERROR_BAD_INPUT, and begin "PATH:LINE:COLUMN: ". */
G_GNUC_WARN_UNUSED_RESULT rule_set *rule_set_load(const char *path, uint64_t clock_hz,
                                                  GError **error);
G_GNUC_WARN_UNUSED_RESULT rule_set *rule_set_parse(const char *text, const char *path,
                                                   uint64_t clock_hz, GError **error);
void rule_set_free(rule_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rule_set, rule_set_free)

/* Sets an error at the place of a name, and returns false. */
G_GNUC_PRINTF(4, 5)
bool rule_set_refuse(const rule_set *set, const rule_name *name, GError **error, const char *format,
                     ...);

/* Whether it can hold only at an event, by its shape. Any other formula is a *condition*. */
bool formula_is_event(const formula *f);

/* Whether, by its shape, it holds at every moment that is no event. */
bool formula_holds_between_events(const formula *f);

/* The word that stands for this kind of event in a rule, or NULL. */
const char *formula_event_word(event_kind kind);
