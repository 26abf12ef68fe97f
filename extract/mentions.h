/* SPDX-License-Identifier: Apache-2.0 */
/* What a file and its headers do with a function's name, under any condition. */
#pragma once

#include "extract/outline.h"

enum {
    MENTION_PURE = 1 << 0,     /* A declaration promises that it has no effects. */
    MENTION_NOINLINE = 1 << 1, /* One forbids inlining it. */
    MENTION_TAKEN = 1 << 2,    /* It is named and not called, as to take its address. */
    MENTION_HIDDEN = 1 << 3,   /* It is called in a way that no outline shows. */
    MENTION_ALIASED = 1 << 4,  /* A declaration gives it another name. */
};

typedef struct mentions mentions;

mentions *mentions_new(void);
void mentions_free(mentions *m);

/* Returns MENTION_ flags. To `users`, unless that is NULL, it adds the name of each function whose
 * body has the name, or a macro that has it; the caller owns those. With NULL, only what
 * declarations say is sure. */
unsigned mentions_of(mentions *m, const include_set *set, const char *name, GPtrArray *users);

/* Adds to `users`, as above, the functions that may call through a pointer. */
void mentions_of_pointers(mentions *m, const include_set *set, hidden *macros, GPtrArray *users);

/* Whether one function may do that. */
bool mentions_calls_pointer(hidden *macros, const outline *o);

/* A quick test that is false only if nothing in the files can be MENTION_PURE. */
bool mentions_may_promise(mentions *m, const include_set *set);

/* The name in the head of a function, which the caller owns; empty if none is plain to see. */
char *mentions_name_in(const tokens *t, guint first, guint open);
