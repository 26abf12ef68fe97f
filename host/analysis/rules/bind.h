/* SPDX-License-Identifier: Apache-2.0 */
/* Finds what the names in rules stand for, in an image and among a trace's watched objects. */
#pragma once

#include "extract/selector.h"
#include "host/analysis/rules/syntax.h"

#define BIND_ANY UINT32_MAX

typedef struct {
    uint32_t object;         /* An index into the watched objects. */
    uint32_t field, element; /* Of a variable; BIND_ANY if the name stands for all of it. */
} bind_source;

/* Tasks and interrupts have an empty one: the roster names them as the run goes. */
typedef struct {
    GArray *sources; /* Of bind_source: several for a function with clones, none for a constant. */
    bool is_span, is_local;
    /* The rest is for RULE_NAME_VALUE. */
    const value_field *type; /* The watched object's. An enumerator has its peer's. */
    bool known;              /* It has `initial` at reset; a local has not. */
    uint64_t initial;        /* As value_decode gives it. */
} binding;

/* As selector_resolve, with all that the rules name after `selectors`. Refuses what bind_names
 * would. */
G_GNUC_WARN_UNUSED_RESULT GPtrArray *bind_watch(const rule_set *set, image *img,
                                                const char *const *selectors, GError **error);

/* A binding for each of the set's names, by its index. Refuses a name that `objects` do not cover,
 * and one of the wrong kind or type. The result borrows from `objects`. */
G_GNUC_WARN_UNUSED_RESULT GArray *bind_names(const rule_set *set, image *img,
                                             const GPtrArray *objects, GError **error);
